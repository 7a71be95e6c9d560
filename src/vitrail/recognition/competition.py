"""Competition: one name and one pose for each place in the scene."""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import kernel
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.confidence import overruled
from vitrail.recognition.geometry import boxes_around, posed

SAME_POSE = 0.08  # of an object's size: how far its extreme points may differ
SAME_PLACE = 0.6  # intersection over union of two rivals' boxes
RIVAL_MARGIN = 8.0  # log odds behind the best explanation of a place
CLASH = 0.55  # of the smaller object, when it lies in a better one
SPECK = 0.03  # of that one's area: anything smaller is another object, in front of it


class Winner(NamedTuple):
    """The verdict on one place."""

    pose: int  # an index into the checked proposals
    odds: float  # log odds that the object is there and has this name
    runner_up: int  # the best pose of another name, or -1
    runner_up_odds: float


def shortlist(checked: Array, catalogue: Catalogue, per_place: int) -> Array:
    """The indices of the best few distinct poses at each place, best first."""
    order = _best_first(checked)
    models = checked["model"][order]
    points = posed(catalogue.hulls[models], checked["pose"][order])
    return order[_thin(models, points, boxes_around(points), per_place)]


@kernel
def _thin(models: Array, points: Array, boxes: Array, per_place: int) -> Array:
    kept, count = np.empty(len(models), np.int64), 0
    for i in range(len(models)):
        width, height, better = boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1], 0
        for j in kept[:count]:
            distance = 0.0
            for side in range(4):
                distance = max(distance, abs(boxes[i, side] - boxes[j, side]))
            if distance < 0.25 * max(width, height):
                for point in range(points.shape[1]):
                    for axis in range(2):
                        distance = max(distance, abs(points[i, point, axis] - points[j, point, axis]))
                twin = models[i] == models[j] and distance < SAME_POSE * max(width, height)
                better += per_place if twin else 1
        if better < per_place:
            kept[count], count = i, count + 1
    return kept[:count]


def compete(checked: Array, catalogue: Catalogue, objection: Array) -> list[Winner]:
    """The best explanation says that a place holds an object; the closest fit among its rivals says which."""
    order = _best_first(checked)
    odds, fit, classes = (
        checked["odds"][order],
        checked["fit"][order],
        catalogue.classes[checked["model"][order]],
    )
    hulls = posed(catalogue.hulls[checked["model"][order]], checked["pose"][order]).astype(np.float32)
    boxes, hearts = boxes_around(hulls), checked["heart"][order]
    areas, free, winners = (boxes[:, 2:] - boxes[:, :2]).prod(1), np.ones(len(order), bool), []
    for best in range(len(order)):
        if not free[best]:
            continue
        sides = np.minimum(boxes[best, 2:], boxes[:, 2:]) - np.maximum(boxes[best, :2], boxes[:, :2])
        shared = np.maximum(sides, 0).prod(1) * free
        free[best] = False
        near = np.flatnonzero(shared > 0.1 * np.minimum(areas, areas[best]))
        near = near[[i == best or _clash(hulls[best], hulls[i], hearts[i]) for i in near]]
        free[near] = False
        alike = shared[near] > SAME_PLACE * (areas[near] + areas[best] - shared[near])
        alike = np.union1d(near[alike], best)
        rivals = alike[np.lexsort((-fit[alike], odds[alike] < odds[best] - RIVAL_MARGIN))]
        first, others = rivals[0], rivals[classes[rivals] != classes[rivals[0]]]
        lead = abs(fit[first] - fit[others[0]]) if len(others) else np.inf
        sure = overruled(odds[best] - np.logaddexp(0, -lead), objection[order[first]])
        winners.append(
            Winner(order[first], sure, order[others[0]] if len(others) else -1, min(sure, 0) - lead)
        )
    return sorted(winners, key=lambda winner: -winner.odds)


def _best_first(checked: Array) -> Array:
    """The indices of the poses that are allowed, by falling odds."""
    return np.argsort(-checked["odds"])[: np.isfinite(checked["odds"]).sum()]


def _clash(better: Array, worse: Array, heart: Array) -> bool:
    """Whether one hull lies mostly in a better one, or rests on regions that do."""
    one, other = cv2.convexHull(better), cv2.convexHull(worse)
    area, other_area = cv2.contourArea(one), cv2.contourArea(other)
    if other_area <= SPECK * area:
        return False
    shared = cv2.intersectConvexConvex(one, other)[0]
    if shared < 0:  # OpenCV did not converge, as on edges that nearly coincide: go by the middle.
        heart = worse.mean(0)
    borrowed = np.isfinite(heart).all() and cv2.pointPolygonTest(one, heart.tolist(), False) > 0
    return bool(borrowed or shared > CLASH * min(area, other_area))
