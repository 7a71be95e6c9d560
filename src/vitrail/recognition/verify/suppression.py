"""Competition: one name and one pose for each place in the scene."""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.recognition.geometry import boxes_around
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.verify.scoring import overruled

SAME_POSE = 0.08  # of an object's size: how far its extreme points may differ
NEAR_PLACE = 0.25  # the same for the sides of the boxes of two poses at one place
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
    points = catalogue.hulls_of(checked[["model", "pose"]][order])
    boxes = boxes_around(points)
    return order[_thin(checked["model"][order], points, boxes, np.argsort(boxes[:, 1]), per_place)]


@kernel
def _thin(models: Array, points: Array, boxes: Array, by_top: Array, per_place: int) -> Array:
    """Which poses have fewer than `per_place` better ones at their place, and no better twin."""
    kept, rank = np.zeros(len(models), np.bool_), np.empty(len(models), np.int64)
    for place in range(len(models)):
        rank[by_top[place]] = place
    for i in range(len(models)):
        size, better = max(boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1]), 0
        for step in (-1, 1):
            for place in range(rank[i] + step, len(models) if step > 0 else -1, step):
                j = by_top[place]
                if not abs(boxes[j, 1] - boxes[i, 1]) < NEAR_PLACE * size:
                    break
                if kept[j] and _farthest(boxes[i], boxes[j]) < NEAR_PLACE * size:
                    twin = models[i] == models[j] and _farthest(points[i], points[j]) < SAME_POSE * size
                    better += per_place if twin else 1
        kept[i] = better < per_place
    return kept


@inline
def _farthest(one: Array, other: Array) -> float:
    distance = 0.0
    for k in range(one.size):
        distance = max(distance, abs(one.flat[k] - other.flat[k]))
    return distance


def compete(checked: Array, catalogue: Catalogue, objection: Array) -> list[Winner]:
    """The best explanation says that a place holds an object; the closest fit among its rivals says which."""
    order = _best_first(checked)
    odds, fit, classes = (
        checked["odds"][order],
        checked["fit"][order],
        catalogue.classes[checked["model"][order]],
    )
    hulls = catalogue.hulls_of(checked[["model", "pose"]][order]).astype(np.float32)
    boxes, hearts = boxes_around(hulls), checked["centroid"][order]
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
