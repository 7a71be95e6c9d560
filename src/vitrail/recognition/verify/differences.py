"""Where a detection differs from its model: parts that are missing, and content that is unexplained."""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.geometry import posed
from vitrail.recognition.verify.comparison import (
    COVER,
    DIFFERENCE,
    DIFFERENCE_OFF_AXIS,
    EXPECTED,
    EXPECTED_OFF_AXIS,
    SEEN,
    Comparison,
)

PLAIN = 1.1  # of the comparison's difference, in which a part that is wholly absent has 2 to 4
BLUR = 0.8  # pixels, so that an edge that is slightly off does not count
MIN_AREA = 4  # pixels
MIN_SHARE = 0.001  # of the comparison
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Differences(NamedTuple):
    """Outlines, as (k, 2) points, the largest first."""

    missing: tuple[Array, ...]
    unexplained: tuple[Array, ...]


def differences_of(comparison: Comparison, pose: Array) -> Differences:
    """The patches that plainly differ, in the scene.

    A patch is missing if the model draws more of its outline than the scene does, and else unexplained.
    """
    detail = comparison.detail
    along = cv2.GaussianBlur(detail[..., DIFFERENCE], (0, 0), BLUR)
    off_axis = cv2.GaussianBlur(detail[..., DIFFERENCE_OFF_AXIS], (0, 0), BLUR)
    differs = (along**2 + off_axis**2 > PLAIN**2) & (detail[..., COVER] > -0.3)
    contours = cv2.findContours(differs.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    areas = [cv2.contourArea(contour) + len(contour) / 2 for contour in contours]
    large = [
        index for index in np.argsort(areas)[::-1] if areas[index] >= max(MIN_AREA, MIN_SHARE * differs.size)
    ]
    if not large:
        return Differences((), ())
    expected_off = detail[..., EXPECTED_OFF_AXIS] / 2
    seen_off = np.abs(expected_off - detail[..., DIFFERENCE_OFF_AXIS] / 2)
    excess = (
        _steps(detail[..., EXPECTED]) + _steps(expected_off) - _steps(detail[..., SEEN]) - _steps(seen_off)
    )
    missing = []
    unexplained = []
    for index in large:
        points = contours[index].reshape(-1, 2)
        outline = posed(cv2.approxPolyDP(points, 0.5, True).reshape(-1, 2) + 0.5, pose @ comparison.to_model)
        if excess[points[:, 1], points[:, 0]].sum() > 0:
            missing.append(outline)
        else:
            unexplained.append(outline)
    return Differences(tuple(missing), tuple(unexplained))


def _steps(plane: Array) -> Array:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _NEIGHBOURS)
