"""What the second stage knows of a region: histograms of its colour and of its texture."""

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel

COLOUR_BINS = (7, 8, 8)  # L, a, b, jointly
TEXTURE_BINS = 16
TEXTURE_START = COLOUR_BINS[0] * COLOUR_BINS[1] * COLOUR_BINS[2]  # A region's row has colour, then texture.

_CHROMA_KNEE = 10.0  # Lab units. Bins widen beyond it, so that muted colours are told apart.
_BINS_PER_KNEE = 1.9
_GREY_BIN = (3.5, 3.0)  # a, b. Scenes hold more yellow than blue.
_TEXTURE_SIGMA = 1.5  # pixels over which the gradient of lightness is averaged
_TEXTURE_KNEE = 0.3  # L units per pixel. Bins are logarithmic beyond it.
_BINS_PER_E_FOLD = 3.5
_FULL_RANGE = 230  # of 255: a picture whose values span this much is left as it is
_RANGE_PERCENTILES = (0.2, 99.8)
_MAX_GAIN = 4.0
_SAMPLES_PER_SIDE = 128


def exposed_lab(rgb: Array) -> Array:
    """8-bit Lab, with a dim or hazy picture stretched first, so that it splits like a well exposed one."""
    down, across = (max(side // _SAMPLES_PER_SIDE, 1) for side in rgb.shape[:2])
    low, high = np.percentile(rgb[::down, ::across], _RANGE_PERCENTILES)
    span = high - low
    if span < _FULL_RANGE:
        gain = _FULL_RANGE / max(span, _FULL_RANGE / _MAX_GAIN)
        new_low = low * (255 - gain * span) / (255 - span)  # The room that is left is shared as before.
        rgb = cv2.LUT(rgb, np.rint(new_low + gain * (np.arange(256) - low)).clip(0, 255).astype(np.uint8))
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)


def histograms(labels: Array, lab: Array, count: int) -> Array:
    """(count, bins) float32 sums over each region's pixels, from an 8-bit Lab picture that may be smaller."""
    lightness = lab[..., 0] * np.float32(100 / 255)
    gradient = cv2.magnitude(*(cv2.Sobel(lightness, -1, x, 1 - x, scale=1 / 8) for x in (0, 1)))
    texture = np.log1p(cv2.GaussianBlur(gradient, (0, 0), _TEXTURE_SIGMA) / _TEXTURE_KNEE) * _BINS_PER_E_FOLD
    byte = np.arange(256)
    chroma = np.arcsinh((byte - 128) / _CHROMA_KNEE) * _BINS_PER_KNEE
    places = np.stack([byte / 255 * (COLOUR_BINS[0] - 1), chroma + _GREY_BIN[0], chroma + _GREY_BIN[1]])
    sums = np.zeros((count, TEXTURE_START + TEXTURE_BINS), np.float32)
    cells = [np.arange(whole) * small // whole for whole, small in zip(labels.shape, lab.shape, strict=False)]
    _accumulate(labels, cells[0], cells[1], lab, places, texture, sums)
    return sums


@kernel
def _accumulate(
    labels: Array, rows: Array, columns: Array, lab: Array, places: Array, texture: Array, sums: Array
) -> None:
    """Add each run of pixels that share a region and a cell of the smaller picture."""
    height, width = labels.shape
    for y in range(height):
        run = 0
        for x in range(width):
            run += 1
            if x + 1 < width and columns[x + 1] == columns[x] and labels[y, x + 1] == labels[y, x]:
                continue
            if labels[y, x] >= 0:
                histogram = sums[labels[y, x]]
                colour = lab[rows[y], columns[x]]
                _add_colour(histogram, places[0, colour[0]], places[1, colour[1]], places[2, colour[2]], run)
                low, share = _between(texture[rows[y], columns[x]], TEXTURE_BINS)
                _add_pair(histogram, TEXTURE_START + low, share, run)
            run = 0


@inline
def _add_colour(histogram: Array, lightness: float, a: float, b: float, weight: float) -> None:
    """Share a weight among the eight bins around a place, so that no bin's edge splits a region."""
    i, up_l = _between(lightness, COLOUR_BINS[0])
    j, up_a = _between(a, COLOUR_BINS[1])
    k, up_b = _between(b, COLOUR_BINS[2])
    for di in range(2):
        for dj in range(2):
            share = (up_l if di else 1 - up_l) * (up_a if dj else 1 - up_a)
            _add_pair(
                histogram, ((i + di) * COLOUR_BINS[1] + j + dj) * COLOUR_BINS[2] + k, up_b, weight * share
            )


@inline
def _between(place: float, bins: int) -> tuple[int, float]:
    """The bin below a place, and the share of the one above."""
    place = min(max(place, 0.0), bins - 1.0)
    low = min(int(place), bins - 2)
    return low, place - low


@inline
def _add_pair(histogram: Array, low: int, upper_share: float, weight: float) -> None:
    histogram[np.uint32(low)] += weight * (1 - upper_share)
    histogram[np.uint32(low + 1)] += weight * upper_share
