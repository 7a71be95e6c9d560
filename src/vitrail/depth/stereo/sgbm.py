"""Measured disparities: OpenCV's semi-global matcher, run from both sides and checked."""

import math

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel

BLOCK = 3  # Pixels.
SUBPIXELS = 16  # The matcher gives disparities in sixteenths of a pixel.
SLANT_PENALTY = 27  # SGBM's P1, for a pair with little noise.
JUMP_PENALTY = 108  # Its P2.
MAX_PENALTY_GAIN = 4
MIN_ROWS = 16
GRADIENT_CAP = 15
UNIQUENESS = 5  # Percent.
SPECKLE = 100  # Pixels: smaller islands of disparity are dropped.
MARGIN = 3  # Pixels of the right picture's border, where the matcher sees padding.
LOUD = 3.0  # Grey levels of noise, above which a pair is smoothed.
SMOOTHING = 0.8  # Pixels: the deviation of that blur.
QUIET = 1.5  # Grey levels of noise, above which the penalties rise with it.


def measure(left: Array, right: Array, low: int, high: int, speckle: int = SPECKLE) -> Array:
    """Disparities of the left grey picture in low..high, as float32; NaN where the two views disagree."""
    levels = 16 * math.ceil((high - low + 1) / 16)
    firmness = float(np.clip(_noise(left) / QUIET, 1, MAX_PENALTY_GAIN))
    matcher = cv2.StereoSGBM.create(
        low,
        levels,
        BLOCK,
        P1=round(SLANT_PENALTY * firmness),
        P2=round(JUMP_PENALTY * firmness),
        disp12MaxDiff=levels,
        preFilterCap=GRADIENT_CAP,
        uniquenessRatio=UNIQUENESS,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    height, width = left.shape
    before = max(low + levels, 0)

    def match(*pair: Array) -> Array:
        # The matcher skips the columns where part of the range falls outside, and needs a few rows.
        margins = 0, max(MIN_ROWS - height, 0), before, max(-low, 0) + BLOCK
        first, second = (cv2.copyMakeBorder(grey, *margins, cv2.BORDER_REPLICATE) for grey in pair)
        return matcher.compute(first, second)[:height, before : before + width]

    unknown = SUBPIXELS * (low - 1)
    mirrored = match(cv2.flip(right, 1), cv2.flip(left, 1))
    sixteenths = left_right_check(match(left, right).copy(), cv2.flip(mirrored, 1), unknown)
    cv2.filterSpeckles(sixteenths, unknown, min(speckle, left.size // 100), SUBPIXELS)
    known = (sixteenths > unknown) & (sixteenths <= SUBPIXELS * high + SUBPIXELS // 2)
    return np.where(known, sixteenths / np.float32(SUBPIXELS), np.float32(np.nan))


@kernel
def left_right_check(left: Array, right: Array, unknown: int) -> Array:
    """Keep the disparities, in sixteenths, that the right picture's own give back to within a pixel."""
    checked = left.copy()
    for y in range(left.shape[0]):
        for x in range(left.shape[1]):
            there = x - (left[y, x] + SUBPIXELS // 2) // SUBPIXELS
            inside = MARGIN <= there < left.shape[1]
            if not inside or right[y, there] == unknown or abs(right[y, there] - left[y, x]) > SUBPIXELS:
                checked[y, x] = unknown
    return checked


def denoised(left: Array, right: Array) -> tuple[Array, Array]:
    """A grey pair, slightly smoothed if it is noisy."""
    if _noise(left) < LOUD:
        return left, right
    return cv2.GaussianBlur(left, (0, 0), SMOOTHING), cv2.GaussianBlur(right, (0, 0), SMOOTHING)


def _noise(grey: Array) -> float:
    """The deviation of the sensor's noise, from the quieter part of a second difference along both axes."""
    taps = np.array([1, -2, 1], np.float32)
    response = np.abs(cv2.sepFilter2D(grey, cv2.CV_32F, taps, taps)[::3, ::3])
    # The filter multiplies white noise by 6, and 40% of a normal variable lies within 0.524 deviations.
    return float(np.quantile(response, 0.4)) / (6 * 0.524)
