"""Undoing a lens's distortion at single points."""

from collections.abc import Sequence

import cv2
import numpy as np

from vitrail.core.arrays import Array

TOLERANCE = 1e-4  # Focal lengths by which a ray may miss its pixel: a twentieth of a pixel at 500.
# OpenCV stops after five iterations, which leaves a wide lens tens of pixels off.
_UNTIL_SETTLED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 300, TOLERANCE / 100
_BATCH = 20_000  # Points. Projecting them also makes a Jacobian of 240 bytes each.


def undistorted(seen: Array, distortion: Sequence[float], fisheye: bool) -> Array:
    """(n, 2) points in focal lengths from the axis, as an ideal camera sees them; NaN where it would not.

    OpenCV returns some point even where there is none, so each is projected again to check it.
    """
    ideal = np.full_like(seen, np.nan)
    matrix = np.eye(3)
    still = np.zeros(3)
    coefficients = np.array(distortion, np.float64)
    for start in range(0, len(seen), _BATCH):
        given = seen[start : start + _BATCH, None]
        if fisheye:
            found = cv2.fisheye.undistortPoints(given, matrix, coefficients, criteria=_UNTIL_SETTLED)
            again = cv2.fisheye.distortPoints(found, matrix, coefficients)
        else:
            found = cv2.undistortImagePoints(given, matrix, coefficients, None, _UNTIL_SETTLED)
            rays = np.dstack([found, np.ones((len(found), 1))])
            again = cv2.projectPoints(rays, still, still, matrix, coefficients)[0]
        sound = np.abs(again - given).max(axis=2) < TOLERANCE
        ideal[start : start + _BATCH] = np.where(sound, found.reshape(-1, 2), np.nan)
    return ideal
