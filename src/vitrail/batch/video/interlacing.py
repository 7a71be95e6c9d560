"""Mending the combs of interlaced video. OpenCV does not say which frames are interlaced."""

import cv2
import numpy as np

from vitrail.core.arrays import Array

INTERLACED_HEIGHTS = (480, 486, 576, 1080, 1088)  # those of broadcast standards
TOOTH_CONTRAST = 12  # grey levels by which a row differs, in one direction, from both its neighbours
COMB = np.ones((8, 2), np.uint8)  # rows and columns of teeth. Text and icons have fewer such rows.
REACH = 32  # pixels around a comb that are mended with it: the rest of what moves


def without_combs(rgb: Array) -> Array:
    """The frame, with one field alone wherever the two show different moments. Still parts keep both."""
    if len(rgb) not in INTERLACED_HEIGHTS:
        return rgb
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    above = grey[:-2]
    row = grey[1:-1]
    below = grey[2:]
    peaks = cv2.subtract(row, cv2.max(above, below))
    troughs = cv2.subtract(cv2.min(above, below), row)
    teeth = (cv2.max(peaks, troughs) > TOOTH_CONTRAST).view(np.uint8)
    combs = cv2.erode(teeth, COMB, borderValue=(0,))
    if not combs.any():
        return rgb
    moving = cv2.dilate(combs, np.ones((2 * REACH + 1, 2 * REACH + 1), np.uint8))[::2]
    between = cv2.addWeighted(rgb[:-2:2], 0.5, rgb[2::2], 0.5, 0)
    mended = rgb.copy()
    np.copyto(mended[1:-1:2], between, where=moving[..., None] > 0)
    return mended
