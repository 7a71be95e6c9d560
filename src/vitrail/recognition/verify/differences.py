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
    MODEL_LIGHT,
    SEEN,
    WITHIN_HULL,
    Comparison,
)

PLAIN = 1.1  # of the comparison's difference, in which a part that is wholly absent has 2 to 4
BLUR = 0.8  # pixels, so that an edge that is slightly off does not count
OWN = 0.9  # cover
CLEAR_EDGE = 0.8  # of the model's light, which runs from -1 to 1
FADED = 0.25  # of such an edge that is left in the prediction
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
    differs = (along**2 + off_axis**2 > PLAIN**2) & (detail[..., COVER] > WITHIN_HULL)
    expected_off = detail[..., EXPECTED_OFF_AXIS] / 2
    expected = _steps(detail[..., EXPECTED]) + _steps(expected_off)
    # The fit of colours can paint a part away, if no other has its colour.
    known = _steps(detail[..., MODEL_LIGHT]) * (cv2.erode(detail[..., COVER], _NEIGHBOURS) > OWN)
    painted_away = (known > CLEAR_EDGE) & (expected < FADED * known)
    contours = cv2.findContours(
        (differs | painted_away).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    areas = [cv2.contourArea(contour) + len(contour) / 2 for contour in contours]
    least = max(MIN_AREA, MIN_SHARE * differs.size)
    large = [index for index in np.argsort(areas)[::-1] if areas[index] >= least]
    if not large:
        return Differences((), ())
    seen = _steps(detail[..., SEEN]) + _steps(np.abs(expected_off - detail[..., DIFFERENCE_OFF_AXIS] / 2))
    excess = np.where(painted_away, known, expected) - seen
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
