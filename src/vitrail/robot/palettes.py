"""The colours of an object, apart from the light in which it is seen."""

import math

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.colours import LAB_BLACK, shares, smoothed_counts

DARK = 8  # Lab units that are added to the lightness under a tint, since black has only noise for a hue.
BINS = (6, 15, 15)  # Of brightness, and of the two axes of tint.
BRIGHTNESS_RANGE = math.log(20), math.log(100 + LAB_BLACK)
TINT_KNEE = 0.2  # Bins widen beyond it.
BINS_PER_KNEE = 3.6
DITHER = np.sqrt([2, 3, 5])  # Their multiples fill a cube evenly.
# Steps in the light, as what they add to a reflectance.
BRIGHTER = np.array([0.2, 0, 0])  # Nearly twice the light.
WARMER = np.array([0, 0.035, 0.075])
PINKER = np.array([0, 0.05, -0.03])

# The lights that are allowed for, in those steps. The first is the one in which the object was taught.
LIGHT_STEPS = np.array(
    [
        (exposure, *cast)
        for exposure in (0, -1, 1)
        for cast in ((0, 0), (1, 0), (-1, 0), (2, 0), (-2, 0), (0, 1), (0, -1), (1, -1), (-1, 1))
    ]
)
LIGHTS = (LIGHT_STEPS @ [BRIGHTER, WARMER, PINKER]).astype(np.float32)


def reflectance_of(lab: Array) -> Array:
    """Log brightness and two tints. A change of exposure or white balance adds about the same to all."""
    light = lab[..., :1] + LAB_BLACK
    return np.concatenate([np.log(light), lab[..., 1:] / (light + DARK)], axis=-1)


def palette_bins(colours: Array) -> Array:
    """Each of (n, 3) reflectances' place in a palette."""
    low, high = BRIGHTNESS_RANGE
    saturation = np.hypot(colours[:, 1:2], colours[:, 2:]) + 1e-6
    tints = colours[:, 1:] * (np.arcsinh(saturation / TINT_KNEE) * BINS_PER_KNEE / saturation) + BINS[1] // 2
    places = np.column_stack([(colours[:, 0] - low) * ((BINS[0] - 1) / (high - low)), tints])
    # Dithering shares a plain colour between the bins around it, so a small change stays a small one.
    places += np.arange(len(places))[:, None] * DITHER % 1
    bins: Array = np.ravel_multi_index(tuple(places.astype(np.int64).T), BINS, mode="clip")
    return bins


def palette_counts(owner: Array, colours: Array, count: int) -> Array:
    """(count, bins): each owner's smoothed histogram."""
    return smoothed_counts(owner, palette_bins(colours), count, BINS)


def palette_of(colours: Array) -> Array:
    """The shares of (n, 3) reflectances in each bin."""
    palette: Array = shares(palette_counts(np.zeros(len(colours), np.int64), colours, 1))[0]
    return palette


def palettes_in_each_light(colours: Array) -> Array:
    """(lights, bins)."""
    light = np.arange(len(LIGHTS)).repeat(len(colours))
    return shares(palette_counts(light, (LIGHTS[:, None] + colours).reshape(-1, 3), len(LIGHTS)))
