"""The graph of a picture's pixels: one 16-bit weight for each pair of neighbours.

Arc `pixel * directions + direction` leads from a pixel to its neighbour at `STEPS[direction]`, where
`directions` is 2 for four neighbours and 4 for eight.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel

Metric: TypeAlias = Literal["grey", "rgb", "hsi", "lab"]

STEPS = ((1, 0), (0, 1), (1, 1), (-1, 1))  # x, y
# A key is a small float: the exponent and leading bits of the weight plus 2. Light arcs, which are many and
# whose order decides the most, are thus told apart the most finely.
FRACTION_BITS = 12
_SINGLE_FRACTION = 23  # bits
_DOUBLE_FRACTION = 52
_SINGLE_TWO = 128 << _SINGLE_FRACTION  # the bits of 2.0
_DOUBLE_TWO = 1024 << _DOUBLE_FRACTION
NO_ARC = 0xFFFF  # The key of an arc that leaves the picture or the mask.
_STRIP_PIXELS = 1 << 17  # Floats exist for one strip of rows at a time, which stays in the cache.


def arc_keys(rgb: Array, *, sigma: float, metric: Metric, connectivity: int, mask: Array | None) -> Array:
    """(h, w, directions) uint16: the distance between the blurred colours of each arc's ends."""
    height, width = rgb.shape[:2]
    keys = np.empty((height, width, connectivity // 2), np.uint16)
    radius = round(4 * float(sigma))
    taps = cv2.getGaussianKernel(2 * radius + 1, float(sigma), cv2.CV_32F)
    rows = max(_STRIP_PIXELS // width, 8 * radius, 16)
    for top in range(0, height, rows):
        first = max(top - radius, 0)
        blurred = cv2.sepFilter2D(rgb[first : top + rows + 1 + radius], cv2.CV_32F, taps, taps)
        colours = METRICS[metric](blurred[top - first : top - first + rows + 1])
        _weigh(colours.reshape(len(colours), -1), keys[top : top + rows])
    if mask is not None:
        inside = np.pad(mask, 1)
        for direction, (x, y) in enumerate(STEPS[: keys.shape[2]]):
            keys[..., direction][~(mask & inside[1 + y : 1 + y + height, 1 + x : 1 + x + width])] = NO_ARC
    return keys


@inline
def weight_of(key: int) -> float:
    """The colour distance that a key stands for."""
    return float(
        np.int64(_DOUBLE_TWO + (np.int64(key) << (_DOUBLE_FRACTION - FRACTION_BITS))).view(np.float64) - 2
    )


@inline
def key_below(weight: float) -> int:
    """The highest key that stands for no more than a weight."""
    bits = int(np.float64(weight + 2).view(np.int64))
    return min((bits - _DOUBLE_TWO) >> (_DOUBLE_FRACTION - FRACTION_BITS), NO_ARC)


@inline
def _nearest_key(weight: np.float32) -> np.int32:
    bits = np.float32(weight + np.float32(2)).view(np.int32)
    dropped = _SINGLE_FRACTION - FRACTION_BITS
    return np.int32(np.int32(bits - _SINGLE_TWO + (1 << (dropped - 1))) >> dropped)


def _grey(rgb: Array) -> Array:
    return cv2.transform(rgb, np.array([[0.299, 0.587, 0.114], [0, 0, 0], [0, 0, 0]]))


def _hsi(rgb: Array) -> Array:
    """Points in a cylinder 255 high and 255 across: intensity along it, saturation outwards, hue around."""
    points = cv2.transform(
        rgb, np.array([[1 / 3, 1 / 3, 1 / 3], [1, -0.5, -0.5], [0, 0.75**0.5, -(0.75**0.5)]])
    )
    intensity = points[..., 0]
    chroma = np.hypot(points[..., 1], points[..., 2])
    lowest = np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    points[..., 1:] *= (127.5 * (intensity - lowest) / np.maximum(intensity * chroma, 1e-3))[..., None]
    return points


def _lab(rgb: Array) -> Array:
    return cv2.cvtColor(rgb / 255, cv2.COLOR_RGB2Lab)


# Each metric is the Euclidean distance after a map from float RGB.
METRICS: dict[str, Callable[[Array], Array]] = {"grey": _grey, "rgb": np.asarray, "hsi": _hsi, "lab": _lab}


@kernel
def _weigh(colours: Array, keys: Array) -> None:
    """Fill in a strip's keys. `colours` has flat rows of three channels, and one more row if there is one."""
    rows, width, directions = keys.shape
    line = np.empty(width, np.uint16)
    for y in range(rows):
        for direction in range(directions):
            right, down = STEPS[direction]
            line[:] = NO_ARC
            if y + down < len(colours):
                first = max(-right, 0)
                here = colours[y, 3 * first :]
                there = colours[y + down, 3 * (first + right) :]
                out = line[first:]
                for x in range(width - abs(right)):
                    square = np.float32(0)
                    for channel in range(3):
                        difference = here[3 * x + channel] - there[3 * x + channel]
                        square += difference * difference
                    out[x] = _nearest_key(np.sqrt(square))
            for x in range(width):
                keys[y, x, direction] = line[x]
