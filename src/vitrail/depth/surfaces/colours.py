"""The colours of surfaces: their means, and histograms that a little more or less light hardly changes."""

import functools
import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vitrail.core.arrays import Array
from vitrail.regions.label_operations import totals

BINS = (8, 13, 13)  # Of lightness, and of the two axes of chroma.
CHROMA_KNEE = 8.0  # Lab units. Bins widen beyond it.
BINS_PER_KNEE = 2.2
BLUR = 0.6  # Bins.
LAB_BLACK = 16  # Lightness plus this is proportional to the cube root of the light, as chroma is.
SAME_TINT = 0.05  # A difference in chroma over that, between two greys.
TINT_GROWTH = 0.22  # And what is added for each unit of tint.
MAX_SHADING = 1.7  # The ratio of that between a lit and a shaded side: five times the light.


def mean_colours(labels: Array, lab: Array) -> Array:
    """Each label's mean in Lab, with lightness halved, since shading changes it within one object."""
    sums = np.column_stack([totals(labels, lab[..., channel]) for channel in range(3)])
    colours: Array = sums / totals(labels).clip(1)[:, None] * [0.5, 1, 1]
    return colours


def same_material(first: Array, second: Array) -> Array:
    """Whether colours from `mean_colours` could be one paint in more and less light."""
    lights = [2 * colour[..., 0] + LAB_BLACK for colour in (first, second)]
    tints = [
        colour[..., 1:] / light[..., None] for colour, light in zip((first, second), lights, strict=True)
    ]
    first_tint, second_tint = (np.linalg.norm(tint, axis=-1) for tint in tints)
    # Cameras give dark things less colour, so a change of saturation counts half as much as one of hue.
    squared = ((tints[0] - tints[1]) ** 2).sum(axis=-1) - 0.75 * (first_tint - second_tint) ** 2
    tolerance = SAME_TINT + TINT_GROWTH * (first_tint + second_tint) / 2
    shading = np.maximum(*lights) / np.minimum(*lights)
    same: Array = (squared < tolerance**2) & (shading < MAX_SHADING)
    return same


def colour_bins(lab: Array) -> Array:
    """Each cell's place in a histogram."""
    chroma = np.arcsinh(lab[..., 1:] / CHROMA_KNEE) * BINS_PER_KNEE + BINS[1] / 2
    a, b = np.moveaxis(chroma.clip(0, BINS[1] - 1).astype(np.int32), -1, 0)
    lightness = (lab[..., 0] * (BINS[0] / 100)).astype(np.int32).clip(0, BINS[0] - 1)
    bins: Array = (lightness * BINS[1] + a) * BINS[2] + b
    return bins


def histograms(owner: Array, bins: Array, count: int) -> Array:
    """(count, bins): how many of each owner's cells are in each of `colour_bins`, smoothed."""
    return smoothed_counts(owner, bins, count, BINS)


def smoothed_counts(owner: Array, bins: Array, count: int, shape: tuple[int, int, int]) -> Array:
    """(count, bins): each owner's histogram of flat places in a cube of that shape, slightly blurred."""
    size = math.prod(shape)
    counts = np.bincount(owner * size + bins, minlength=count * size).astype(np.float32)
    planes = _blur(shape[1]) @ (counts.reshape(-1, shape[2]) @ _blur(shape[2])).reshape(-1, *shape[1:])
    smoothed: Array = _blur(shape[0]) @ planes.reshape(count, shape[0], size // shape[0])
    return smoothed.reshape(count, size)


@functools.cache
def _blur(size: int) -> Array:
    matrix: Array = gaussian_filter1d(np.eye(size, dtype=np.float32), BLUR)
    return matrix


def shares(counts: Array) -> Array:
    """Histograms that sum to 1, or to 0 if they are empty."""
    normalised: Array = counts / counts.sum(axis=-1, keepdims=True).clip(1e-9)
    return normalised
