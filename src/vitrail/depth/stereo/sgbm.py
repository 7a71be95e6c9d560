"""Measured disparities: OpenCV's semi-global matcher, run from both sides and checked."""

import math

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel

BLOCK = 3  # Pixels.
SLOPE_PENALTY, JUMP_PENALTY = 27, 108  # SGBM's P1 and P2, for a pair with little noise.
GRADIENT_CAP = 15
UNIQUENESS = 5  # Percent.
SPECKLE = 100  # Pixels: smaller islands of disparity are dropped.
MARGIN = 3  # Pixels of the right picture's border, where the matcher sees padding.
LOUD = 3.0  # Grey levels of noise, above which a pair is smoothed.
QUIET = 1.5  # Grey levels of noise, above which the penalties rise with it.


def measure(left: Array, right: Array, low: int, high: int, speckle: int = SPECKLE) -> Array:
    """Disparities of the left grey picture in low..high, as float32; NaN where the two views disagree."""
    levels = 16 * math.ceil((high - low + 1) / 16)
    firmness = float(np.clip(_noise(left) / QUIET, 1, 4))
    matcher = cv2.StereoSGBM.create(
        low,
        levels,
        BLOCK,
        P1=round(SLOPE_PENALTY * firmness),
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
        margins = 0, max(16 - height, 0), before, max(-low, 0) + BLOCK
        first, second = (cv2.copyMakeBorder(grey, *margins, cv2.BORDER_REPLICATE) for grey in pair)
        return matcher.compute(first, second)[:height, before : before + width]

    unknown = 16 * (low - 1)
    mirrored = match(cv2.flip(right, 1), cv2.flip(left, 1))
    sixteenths = left_right_check(match(left, right).copy(), cv2.flip(mirrored, 1), unknown)
    cv2.filterSpeckles(sixteenths, unknown, min(speckle, left.size // 100), 16)
    known = (sixteenths > unknown) & (sixteenths <= 16 * high + 8)
    return np.where(known, sixteenths / np.float32(16), np.float32(np.nan))


@kernel
def left_right_check(left: Array, right: Array, unknown: int) -> Array:
    """Keep the disparities, in sixteenths, that the right picture's own give back to within a pixel."""
    checked = left.copy()
    for y in range(left.shape[0]):
        for x in range(left.shape[1]):
            there = x - ((left[y, x] + 8) >> 4)
            inside = MARGIN <= there < left.shape[1]
            if not inside or right[y, there] == unknown or abs(right[y, there] - left[y, x]) > 16:
                checked[y, x] = unknown
    return checked


def denoised(left: Array, right: Array) -> tuple[Array, Array]:
    """A grey pair, slightly smoothed if it is noisy."""
    if _noise(left) < LOUD:
        return left, right
    return cv2.GaussianBlur(left, (0, 0), 0.8), cv2.GaussianBlur(right, (0, 0), 0.8)


def _noise(grey: Array) -> float:
    """The deviation of the sensor's noise, from the quieter part of a second difference along both axes."""
    taps = np.array([1, -2, 1], np.float32)
    response = np.abs(cv2.sepFilter2D(grey, cv2.CV_32F, taps, taps)[::3, ::3])
    return float(np.quantile(response, 0.4)) / (6 * 0.524)
