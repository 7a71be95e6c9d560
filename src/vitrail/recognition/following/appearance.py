"""How an object looked in one frame, to find it again in another.

Alignment reaches about a tenth of an object's size, and compares with a model that is never blurred. A small
patch of the video itself reaches further, and still matches when the frame is too poor to be judged.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.motion import Place

SIDE = 24  # pixels of a patch along the object's longer side
MARGIN = 1  # pixels of a patch around the object, so that a plain shape has its rim
PULL = 0.25  # correlation that a match forfeits for each object's size between it and the predicted place
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Patch(NamedTuple):
    """A small picture of an object."""

    pixels: Array  # RGB
    mask: Array  # 1 on the object and its rim


class Recurrence(NamedTuple):
    """Where a patch fits best."""

    place: Place
    correlation: float  # on the object alone
    sharpness: float  # as a share of the patch's own


def patch_of(pyramid: Pyramid, hull: Array, place: Place) -> Patch:
    """The patch of the object that has this convex hull and this place."""
    spacing = float(place.size) / SIDE
    sides = np.rint(np.ptp(hull, axis=0) / spacing).astype(int) + 2 * MARGIN
    mask = np.zeros(sides[::-1], np.uint8)
    cv2.fillConvexPoly(mask, np.rint((hull - place.centre) / spacing + (sides - 1) / 2).astype(np.int32), [1])
    return Patch(_view(pyramid, place, sides), cv2.dilate(mask, _NEIGHBOURS))


def recurrence(patch: Patch, pyramid: Pyramid, expected: Place, reach: float) -> Recurrence:
    """The best match within `reach` times the object's size of where it is expected."""
    height, width = patch.mask.shape
    radius = round(reach * SIDE)
    window = _view(pyramid, expected, np.array([width, height]) + 2 * radius)
    offsets = np.arange(-radius, radius + 1, dtype=np.float32)
    scores = cv2.matchTemplate(window, patch.pixels, cv2.TM_CCOEFF_NORMED)
    scores = scores - PULL / SIDE * np.hypot(offsets, offsets[:, None])
    x, y = cv2.minMaxLoc(scores)[3]
    shift = np.array([_summit(scores[y], x), _summit(scores[:, x], y)]) - radius
    place = Place(expected.centre + shift * expected.size / SIDE, expected.size)
    seen = _view(pyramid, place, np.array([width, height]))
    sharpness = _sharpness(seen, patch.mask) / _sharpness(patch.pixels, patch.mask)
    return Recurrence(place, _correlation(seen, patch), sharpness)


def _view(pyramid: Pyramid, place: Place, sides: Array) -> Array:
    """So many pixels around a place, at the scale of its patch."""
    spacing = float(place.size) / SIDE
    octave = min(int(np.log2(max(spacing, 1))), len(pyramid.layout) - 1)
    step = spacing / 2**octave
    x, y = place.centre / 2**octave - 0.5 - step * (sides - 1) / 2
    view = cv2.warpAffine(
        pyramid.octave(octave),
        np.array([[step, 0, x], [0, step, y]]),
        sides.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.cvtColor(view, cv2.COLOR_RGBA2RGB)


def _summit(scores: Array, peak: int) -> float:
    """The top of the parabola through a peak and its neighbours."""
    if not 0 < peak < len(scores) - 1:
        return peak
    before, top, after = scores[peak - 1 : peak + 2].tolist()
    return float(peak + (after - before) / (2 * (2 * top - before - after) + 1e-9))


def _correlation(seen: Array, patch: Patch) -> float:
    one, other = (
        pixels[patch.mask > 0] - cv2.mean(pixels, patch.mask)[:3] for pixels in (seen, patch.pixels)
    )
    return float(np.vdot(one, other) / np.sqrt(np.vdot(one, one) * np.vdot(other, other) + 1))


def _sharpness(pixels: Array, mask: Array) -> float:
    return cv2.norm(cv2.Laplacian(pixels, cv2.CV_16S), cv2.NORM_L2, mask) + 1
