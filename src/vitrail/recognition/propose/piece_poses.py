"""Which of the poses that pieces of contour give are worth verifying."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import kernel
from vitrail.recognition.features.edges import EdgeMap
from vitrail.recognition.features.sweep import Sweep, points_within, sweep_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.propose.contour_fit import fit_contours
from vitrail.recognition.propose.proposals import Proposals
from vitrail.recognition.query import Query

CHANCE = 0.42  # the share of a contour that can be fitted to clutter
FIT_WEIGHT = 2.5  # log odds for each share beyond that, times the root of the number of points
GRAPH_WEIGHT = 0.3  # of the score that the graph gave
UPRIGHT = 0.95  # the cosine of a rotation that counts as none
UPRIGHT_BONUS = 2.0  # log odds
WORTH_TURNING = -1.0  # the score of a fit from which it is also tried upright
MIN_FIT = -2.0  # the score of a fit under which a doubtful pose of regions is dropped
SURE = 5.5  # the score from which a pose is kept however many others there are
CLEAR = 9.0  # the score from which a pose shows how large its model is in this picture
SEEN_BONUS = 3.5  # towards SURE, for another pose of that size
SAME_SCALE = 0.1  # relative difference
PER_MODEL = 4  # poses that are kept at any rate, in each megapixel
PER_PICTURE = 80  # the same for all models together
PER_PLACE = 16
TURNS_PER_PLACE = 3  # of one model
SAME_PLACE = 0.25  # of an object's size: how far its centre, and its size, may differ
SAME_POSE = 0.08  # the same for any point of it


class _Quota(NamedTuple):
    per_model: int
    per_picture: int
    per_place: int
    turns: int
    sure: float


def best_fitted(query: Query, rough: Proposals, edges: EdgeMap) -> Proposals:
    """Fit each pose's whole contour, and keep the best of each model and of each place."""
    catalogue = query.catalogue
    rough["score"] *= GRAPH_WEIGHT
    fits = fit_scores(query, rough, edges)
    # A ring or a frame fits at several rotations, and most objects stand upright.
    upright = _stood_upright(
        rough.compress((fits > WORTH_TURNING) & (_cosines(rough) < UPRIGHT)), catalogue.hulls
    )
    fits = np.r_[fits, fit_scores(query, upright, edges)]
    rough = joined([rough, upright])
    rough["score"] += fits + UPRIGHT_BONUS * (_cosines(rough) >= UPRIGHT)
    order = np.flatnonzero(np.isfinite(rough["pose"]).all(axis=(1, 2)))
    rough = rough.take(order[np.argsort(-rough["score"][order], kind="stable")])
    points = posed(catalogue.hulls[:, ::6][rough["model"]], rough["pose"])
    megapixels = max(query.pyramid.megapixels, 1)
    quota = _Quota(
        round(PER_MODEL * megapixels), round(PER_PICTURE * megapixels), PER_PLACE, TURNS_PER_PLACE, SURE
    )
    centres = points.mean(axis=1)
    sizes = 2 * np.sqrt(((points - centres[:, None]) ** 2).sum(axis=2).mean(axis=1))
    scores = rough["score"].copy()
    rough["score"] += SEEN_BONUS * _at_seen_scale(rough, sizes, len(catalogue.hulls))
    kept = _within_quota(rough, points, centres, sizes, sweep_of(centres), quota, len(catalogue.hulls))
    rough["score"] = scores
    return rough.compress(kept)


def _at_seen_scale(proposals: Proposals, sizes: Array, models: int) -> Array:
    """Which poses are as large as a clear one of their model: parts on a tray, or symbols on a sheet."""
    seen, best = np.unique(proposals["model"], return_index=True)  # The best come first.
    seen_sizes = np.zeros(models)
    seen_sizes[seen] = sizes[best] * (proposals["score"][best] >= CLEAR)
    alike: Array = np.abs(sizes - seen_sizes[proposals["model"]]) < SAME_SCALE * sizes
    return alike


def with_contours(query: Query, proposals: Proposals, edges: EdgeMap) -> Array:
    """Which of some poses have much of their model's contour in the scene. Letters of text seldom do."""
    return fit_scores(query, proposals.copy(), edges) >= MIN_FIT


def fit_scores(query: Query, proposals: Proposals, edges: EdgeMap) -> Array:
    """Fit whole contours in place, and say how well, about as log odds."""
    contours = query.catalogue.pieces.contours
    shares, counts = fit_contours(proposals, contours, edges, query.pyramid, query.limits.rigid).T
    scores: Array = FIT_WEIGHT * (shares - CHANCE) * np.sqrt(counts)
    return scores


def _rotations(proposals: Proposals) -> Array:
    """In radians."""
    pose = proposals["pose"]
    angles: Array = np.arctan2(pose[:, 1, 0] - pose[:, 0, 1], pose[:, 0, 0] + pose[:, 1, 1])
    return angles


def _cosines(proposals: Proposals) -> Array:
    cosines: Array = np.cos(_rotations(proposals))
    return cosines


def _stood_upright(proposals: Proposals, hulls: Array) -> Proposals:
    """The poses with each model turned about its middle until it is upright, in place."""
    angles = _rotations(proposals)
    turns = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
    middles = hulls.mean(axis=1)[proposals["model"], :, None]
    linear = proposals["pose"][:, :2, :2]
    proposals["pose"][:, :2, 2:] += linear @ (middles - turns @ middles)
    proposals["pose"][:, :2, :2] = linear @ turns
    proposals["count"] = 0
    return proposals


@kernel
def _within_quota(
    proposals: Proposals,
    points: Array,
    centres: Array,
    sizes: Array,
    sweep: Sweep,
    quota: _Quota,
    models: int,
) -> Array:
    kept = np.zeros(len(proposals), np.bool_)
    counts = np.zeros(models, np.int64)
    found = np.empty(len(proposals) + 1, np.uint32)
    total = 0
    for i in range(len(proposals)):
        model = proposals[i]["model"]
        owed = counts[model] < quota.per_model
        if not (owed or total < quota.per_picture or proposals[i]["score"] >= quota.sure):
            continue
        rivals = turns = 0
        for k in range(points_within(sweep, 0, centres[i, 0], centres[i, 1], SAME_PLACE * sizes[i], found)):
            j = found[k]
            if kept[j] and abs(sizes[j] - sizes[i]) < SAME_PLACE * sizes[i]:
                rivals += 1
                if proposals[j]["model"] == model:
                    farthest = 0.0
                    for point in range(points.shape[1]):
                        farthest = max(
                            farthest,
                            np.hypot(
                                points[i, point, 0] - points[j, point, 0],
                                points[i, point, 1] - points[j, point, 1],
                            ),
                        )
                    turns += quota.turns if farthest < SAME_POSE * sizes[i] else 1
        if turns < quota.turns and (owed or rivals < quota.per_place):
            kept[i] = True
            counts[model] += 1
            total += 1
    return kept
