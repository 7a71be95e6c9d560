"""Non-maximum suppression: one name and one pose for each object in the scene."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.recognition.features.sweep import Sweep, points_within, sweep_of
from vitrail.recognition.geometry import boxes_around, overlaps, posed
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.models.templates import edges_of
from vitrail.recognition.verify.refinement import Checked

SAME_POSE = 0.08  # of an object's size: how far its extreme points may differ
BETTER_ALIGNED = 0.04  # in the agreement of edges, by which a pose is no mere twin of a more promising one
NEAR_PLACE = 0.25  # the same for the sides of the boxes of two poses at one place
UPRIGHT = 0.92  # the cosine of 23 degrees
HOPELESS = 3.5  # by which a promise may trail the best at its place; an upright one by twice that
SAME_PLACE = 0.6  # intersection over union of two rivals' boxes
ONE_PLACE = 0.8  # the same, above which two objects cannot both be there
CLASH = 0.55  # of the smaller of two hulls that lies in the other
SPECK = 0.03  # of an object's area: anything smaller is another object, in front of it
BORROWED = 0.6  # of an object's edges that lie on another's, from which they are that one's
CONTAINED = 0.8  # the same, from which it is a part of that one
SAME_EDGES = 0.95  # the same both ways, from which two models are one picture
ROTATION_LAG = 4.0  # by which the network's logit for one may trail that for the other
KIN_LEAD = 2.0  # in the logit of kin
CLEAR_LEAD = 3.0  # in identity
CONTAINER_LAG = 4.0  # by which the logit of a whole may trail that of its part, and still win


class Winner(NamedTuple):
    """The verdict on one place."""

    pose: int  # an index into the checked proposals
    logit: float  # that the object is there and has this name
    runner_up: int  # the best pose of another name, or -1
    runner_up_logit: float


def shortlist(checked: Checked, catalogue: Catalogue, rivals: int) -> Array:
    """The indices of the most promising pose at each place and of a few of its rivals, best first.

    Upright rivals have room of their own, since among models that are rotations of each other the least wins.
    """
    order = _best_first(checked["promise"])
    poses = checked[["model", "pose", "promise", "upright", "direction"]][order]
    points = catalogue.hulls_of(poses)
    boxes = boxes_around(points)
    return order[_thin(poses, points, boxes, sweep_of(boxes[:, :2]), rivals)]


@kernel
def _thin(poses: Checked, points: Array, boxes: Array, corners: Sweep, rivals: int) -> Array:
    """Which poses have at most `rivals` better ones at their place, no better twin, and some hope."""
    kept = np.zeros(len(poses), np.bool_)
    near = np.empty(len(poses) + 1, np.uint32)
    for i, pose in enumerate(poses):
        size = max(boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1])
        upright = rivals > 0 and pose["upright"] > UPRIGHT
        better = 0
        runner_up = True  # while all that are better are of one other model
        previous = -1
        hopeless = False
        for j in near[: points_within(corners, 0, boxes[i, 0], boxes[i, 1], NEAR_PLACE * size, near)]:
            if kept[j] and _farthest(boxes[i], boxes[j]) < NEAR_PLACE * size:
                other = poses[j]
                twin = pose["model"] == other["model"] and _farthest(points[i], points[j]) < SAME_POSE * size
                twin &= other["direction"] > pose["direction"] - BETTER_ALIGNED
                better += rivals + 1 if twin else not upright or other["upright"] > UPRIGHT
                hopeless |= other["promise"] > pose["promise"] + HOPELESS * (1 + upright)
                runner_up &= other["model"] != pose["model"] and (previous < 0 or previous == other["model"])
                previous = other["model"]
        kept[i] = better <= rivals and (runner_up or not hopeless)
    return kept


@inline
def _farthest(one: Array, other: Array) -> float:
    distance = 0.0
    for k in range(one.size):
        distance = max(distance, abs(one.flat[k] - other.flat[k]))
    return distance


class Contest(NamedTuple):
    """The poses at one place, as indices into the checked proposals."""

    rivals: Array  # by falling identity
    runner_up: int  # the first of those that has another name than the first, or -1
    named: int  # the first, or a model that is a rotation of it and stands more upright


def suppress(checked: Checked, catalogue: Catalogue, rivalry: Array) -> list[Winner]:
    """The winner of each place, best first. `rivalry` weighs the `rivalry_terms`."""
    winners = []
    for contest in contests(checked, catalogue):
        logit = float(checked["logit"][contest.rivals[0]] + rivalry @ rivalry_terms(checked, contest))
        winners.append(
            Winner(contest.named, logit, contest.runner_up, min(logit, 0) - _lead(checked, contest))
        )
    return sorted(winners, key=lambda winner: -winner.logit)


def rivalry_terms(checked: Checked, contest: Contest) -> tuple[float, float]:
    """Whether a look-alike in the library was tried at the place too, and whether it clearly lost.

    Both are 0 without one, so unrelated models change nothing.
    """
    alike = 0.0 if contest.runner_up < 0 else min(max(checked["kin"][contest.runner_up] / 2, 0), 1)
    return alike, alike * math.tanh(_lead(checked, contest) / CLEAR_LEAD)


def _lead(checked: Checked, contest: Contest) -> float:
    identity = checked["identity"]
    return (
        math.inf
        if contest.runner_up < 0
        else float(identity[contest.rivals[0]] - identity[contest.runner_up])
    )


def contests(checked: Checked, catalogue: Catalogue) -> Iterator[Contest]:
    """Give each place to its likeliest pose, or to a whole of which that is a part, and to its rivals."""
    order = _best_first(checked["logit"])
    places = _Places(checked.take(order), catalogue)
    identity = places.checked["identity"]
    classes = catalogue.classes[places.checked["model"]]
    free = np.ones(len(order), bool)
    for start in range(len(order)):
        while free[start]:
            best = places.whole_around(places.best_aligned(start, free), free)
            free[best] = False
            beaten = np.array([other for other in places.near(best, free) if places.clash(best, other)], int)
            free[beaten] = False
            alike = overlaps(places.boxes[best], places.boxes[beaten]) > SAME_PLACE
            rivals = np.array([best, *beaten[alike & (beaten > best)]])
            rivals = rivals[np.argsort(-identity[rivals], kind="stable")]
            rotations = [other for other in rivals[1:] if places.is_rotation(rivals[0], other)]
            named = max([rivals[0], *rotations], key=lambda pose: places.checked["upright"][pose])
            rivals = np.array([other for other in rivals if other not in rotations])
            others = rivals[(classes[rivals] != classes[rivals[0]]) & (classes[rivals] != classes[named])]
            yield Contest(order[rivals], order[others[0]] if len(others) else -1, order[named])


class _Places:
    """How poses, which are sorted best first, lie on each other."""

    def __init__(self, checked: Checked, catalogue: Catalogue) -> None:
        self.checked = checked
        self.foregrounds = catalogue.foregrounds
        points = catalogue.hulls_of(checked)
        self.boxes = boxes_around(points)
        self.hulls = [cv2.convexHull(hull) for hull in points.astype(np.float32)]
        self.areas = [cv2.contourArea(hull) for hull in self.hulls]
        pairs = np.array(_overlapping(self.boxes, sweep_of(self.boxes[:, :2])), int).reshape(-1, 2)
        self.owners, self.others = np.divmod(
            np.unique(pairs @ [[len(checked), 1], [1, len(checked)]]), len(checked)
        )

    def near(self, one: int, free: Array) -> list[int]:
        """The free poses whose boxes overlap this one's, best first."""
        others = self.others[slice(*np.searchsorted(self.owners, [one, one + 1]))]
        return list(others[free[others]])

    def best_aligned(self, one: int, free: Array) -> int:
        """A pose of the same model here that is far surer of the model's kin, if there is one; else this one.

        A look-alike is told by the pose that fits it well, not by one that is too far off to show it.
        """
        kin = self.checked["kin"]
        models = self.checked["model"]
        own = [other for other in self.near(one, free) if models[other] == models[one]]
        if self.checked["logit"][one] > 0:
            own = [other for other in own if overlaps(self.boxes[one], self.boxes[other]) > SAME_PLACE]
        best = max(own, key=lambda other: kin[other], default=one)
        return best if kin[best] > max(kin[one] + KIN_LEAD, 0) else one

    def whole_around(self, part: int, free: Array) -> int:
        """The likely pose that shows all that this one does and more, if there is one; else this one."""
        bar = max(self.checked["logit"][part] - CONTAINER_LAG, 0)
        for other in self.near(part, free):
            if self.checked["logit"][other] <= bar:
                break
            larger = self.areas[other] > 0.9 * self.areas[part]
            if larger and self.shared(part, other) > CONTAINED > self.shared(other, part) + 0.1:
                return other
        return part

    def is_rotation(self, one: int, other: int) -> bool:
        """Whether two poses show the same picture from two models, as those of two arrows do."""
        first = self.checked[one]
        second = self.checked[other]
        if first["model"] == second["model"] or abs(first["upright"] - second["upright"]) < 1 - UPRIGHT:
            return False
        plausible = second["kin"] > 0 and second["same"] > first["same"] - ROTATION_LAG
        return bool(plausible and min(self.shared(one, other), self.shared(other, one)) > SAME_EDGES)

    def clash(self, winner: int, other: int) -> bool:
        """Whether another pose lies on the winner, and is either unlikely or made of the winner's edges."""
        if self.areas[other] <= SPECK * self.areas[winner]:
            return False
        overlap = overlaps(self.boxes[winner], self.boxes[other])
        unrelated = self.checked["model"][winner] != self.checked["model"][other] and overlap < SAME_PLACE
        if unrelated and self.checked["logit"][winner] < 0:  # What is probably not there hides nothing.
            return False
        common = cv2.intersectConvexConvex(self.hulls[winner], self.hulls[other])[0]
        if 0 <= common <= CLASH * min(self.areas[winner], self.areas[other]):  # Negative if edges coincide.
            return False
        if self.checked["logit"][other] < 0 or overlap > ONE_PLACE:
            return True
        return max(self.shared(other, winner), self.shared(winner, other)) > BORROWED

    def shared(self, one: int, other: int) -> float:
        """The share of one pose's edges that lie on another's."""
        points = edges_of(self.foregrounds[self.checked["model"][one]]).points
        edges = edges_of(self.foregrounds[self.checked["model"][other]])
        between = np.linalg.solve(self.checked["pose"][other], self.checked["pose"][one])
        x, y = posed(points, edges.to_mask @ between).T
        inside = (x >= 0) & (y >= 0) & (x < edges.mask.shape[1]) & (y < edges.mask.shape[0])
        return float(edges.mask[y[inside].astype(int), x[inside].astype(int)].sum() / len(points))


@kernel
def _overlapping(boxes: Array, corners: Sweep) -> list[int]:
    """Pairs of boxes that overlap, one index after the other. Each is listed at least from the larger."""
    pairs = []
    near = np.empty(len(boxes) + 1, np.uint32)
    for i in range(len(boxes)):
        size = max(boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1])
        for j in near[: points_within(corners, 0, boxes[i, 0], boxes[i, 1], size, near)].astype(np.int64):
            across = min(boxes[i, 2], boxes[j, 2]) > max(boxes[i, 0], boxes[j, 0])
            down = min(boxes[i, 3], boxes[j, 3]) > max(boxes[i, 1], boxes[j, 1])
            if across and down and i != j:
                pairs.append(i)
                pairs.append(j)
    return pairs


def _best_first(logits: Array) -> Array:
    """The indices of the poses that are allowed, by falling logit."""
    return np.argsort(-logits, kind="stable")[: np.isfinite(logits).sum()]
