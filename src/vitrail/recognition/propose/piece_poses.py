"""Which of the poses that pieces of contour give are worth verifying."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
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
SURE = 5.0  # the score from which a pose is kept however many others there are
PER_MODEL = 3  # poses that are kept at any rate, in each megapixel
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
    shares, counts = fit_contours(
        rough, catalogue.pieces.contours, edges, query.pyramid, query.limits.rigid
    ).T
    rough["score"] = FIT_WEIGHT * (shares - CHANCE) * np.sqrt(counts) + GRAPH_WEIGHT * rough["score"]
    order = np.flatnonzero(np.isfinite(rough["pose"]).all(axis=(1, 2)))
    rough = rough.take(order[np.argsort(-rough["score"][order], kind="stable")])
    points = posed(catalogue.hulls[:, ::6][rough["model"]], rough["pose"])
    megapixels = max(query.pyramid.megapixels, 1)
    quota = _Quota(
        round(PER_MODEL * megapixels), round(PER_PICTURE * megapixels), PER_PLACE, TURNS_PER_PLACE, SURE
    )
    centres = points.mean(axis=1)
    sizes = 2 * np.sqrt(((points - centres[:, None]) ** 2).sum(axis=2).mean(axis=1))
    kept = _within_quota(rough, points, centres, sizes, sweep_of(centres), quota, len(catalogue.hulls))
    return rough.compress(kept)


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
