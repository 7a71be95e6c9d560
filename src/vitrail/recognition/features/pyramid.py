"""A picture at every octave, packed so that kernels can sample it at any scale."""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline

SMALLEST_SIDE = 8  # pixels: no octave is made below this
GREY_TOLERANCE = 4  # grey levels between the channels, which a codec may leave in a grey picture


class Pyramid(NamedTuple):
    """Octave k shows the picture's point (x, y) at (x, y) / 2**k, measured from the top left corner."""

    pixels: Array  # uint32: the R, G, B, A bytes of every octave, row after row
    layout: Array  # (octaves, 3) int64: offset, width, height

    @property
    def megapixels(self) -> float:
        return float(self.layout[0, 1] * self.layout[0, 2] / 1e6)

    @property
    def has_colour(self) -> bool:
        """False for a grey picture, as from a monochrome camera or a scanner."""
        red, green, blue, _ = cv2.split(self.octave(min(2, len(self.layout) - 1)))
        return max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF)) > GREY_TOLERANCE

    def octave(self, index: int) -> Array:
        """A view of one octave as (h, w, 4) uint8."""
        offset, width, height = self.layout[index]
        return self.pixels[offset : offset + width * height].view(np.uint8).reshape(height, width, 4)


def pyramid_of(picture: Array) -> Pyramid:
    """The pyramid of an RGB or RGBA uint8 picture."""
    height, width = picture.shape[:2]
    layout = [(0, width, height)]
    while min(width, height) >= 2 * SMALLEST_SIDE:
        layout.append((layout[-1][0] + width * height, width // 2, height // 2))
        _, width, height = layout[-1]
    # A spare row lets interpolation read past the last pixel, with zero weight.
    size = layout[-1][0] + width * height + picture.shape[1] + 2
    pyramid = Pyramid(np.zeros(size, np.uint32), np.array(layout, np.int64))
    if picture.shape[2] == 3:
        cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA, dst=pyramid.octave(0))
    else:
        pyramid.octave(0)[:] = picture
    for index, (_, width, height) in enumerate(layout[1:], 1):
        finer = pyramid.octave(index - 1)[: 2 * height, : 2 * width]
        cv2.resize(finer, (width, height), dst=pyramid.octave(index), interpolation=cv2.INTER_AREA)
    return pyramid


def probe_type(capacity: int) -> np.dtype[np.void]:
    """Room for `sample` to read this many points. Fixed offsets let its loops vectorise."""
    return np.dtype(
        [
            ("x", "f4", capacity),
            ("y", "f4", capacity),
            ("yuv", "f4", (3, capacity)),
            ("inside", "f4", capacity),  # 1 in the picture, 0 beyond its frame
            ("index", "u4", capacity),
            ("corners", "u4", (4, capacity)),
        ]
    )


@inline
def octave_for(pyramid: Pyramid, spacing: float) -> int:
    """The octave in which points this many pixels apart are at most 1.5 pixels apart."""
    octave = 0
    while spacing > 1.5 and octave + 1 < len(pyramid.layout):
        spacing = spacing / 2
        octave = octave + 1
    return octave


@inline
def yuv_of(red: Scalar, green: Scalar, blue: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Brightness, blue against yellow, and red against green, in grey levels."""
    quarter = np.float32(0.25)
    half = np.float32(0.5)
    return (red + green + green + blue) * quarter, (blue - (red + green) * half) * half, (red - green) * half


@inline
def sample(pyramid: Pyramid, octave: int, probe: Record, count: int) -> None:
    """Interpolate the colour at a probe's first `count` points, and use up their coordinates."""
    offset = pyramid.layout[octave, 0]
    width = pyramid.layout[octave, 1]
    height = pyramid.layout[octave, 2]
    scale = np.float32(1 / (1 << octave))
    half = np.float32(0.5)
    zero = np.float32(0)
    right = np.float32(width - 1)
    bottom = np.float32(height - 1)
    for i in range(count):
        x = probe["x"][i] * scale - half
        y = probe["y"][i] * scale - half
        probe["inside"][i] = (x >= -half) & (y >= -half) & (x <= right + half) & (y <= bottom + half)
        x = x if x > zero else zero  # written so that NaN becomes 0
        y = y if y > zero else zero
        x = x if x < right else right
        y = y if y < bottom else bottom
        column = np.int32(x)
        row = np.int32(y)
        probe["index"][i] = offset + row * width + column
        probe["x"][i] = x - np.float32(column)
        probe["y"][i] = y - np.float32(row)
    for i in range(count):
        above = np.uint64(probe["index"][i])
        below = above + np.uint64(width)
        probe["corners"][0, i] = pyramid.pixels[above]
        probe["corners"][1, i] = pyramid.pixels[above + np.uint64(1)]
        probe["corners"][2, i] = pyramid.pixels[below]
        probe["corners"][3, i] = pyramid.pixels[below + np.uint64(1)]
    for i in range(count):
        colour = yuv_of(_blend(probe, i, 0), _blend(probe, i, 8), _blend(probe, i, 16))
        probe["yuv"][0, i], probe["yuv"][1, i], probe["yuv"][2, i] = colour


@inline
def byte_of(pixel: int, shift: int) -> Scalar:
    """One channel of a packed pixel."""
    return np.float32(np.int32((pixel >> shift) & 255))


@inline
def _blend(probe: Record, i: int, shift: int) -> Scalar:
    top = byte_of(probe["corners"][0, i], shift)
    top_right = byte_of(probe["corners"][1, i], shift)
    low = byte_of(probe["corners"][2, i], shift)
    low_right = byte_of(probe["corners"][3, i], shift)
    top += (top_right - top) * probe["x"][i]
    low += (low_right - low) * probe["x"][i]
    return top + (low - top) * probe["y"][i]
