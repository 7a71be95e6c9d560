"""Poses from regions that agree."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, kernel
from vitrail.recognition.attributes import Regions
from vitrail.recognition.labels import Labels
from vitrail.recognition.relations import Links

MAX_MEMBERS = 24
MIN_COMPATIBILITY = 2.0  # of a link along which a group grows
MIN_PROBABILITY = 0.01  # of a member

PROPOSAL = np.dtype(
    [
        ("model", "i4"),
        ("pose", "f8", (3, 3)),
        ("merit", "f8"),
        ("size", "i4"),
        ("members", "i4", MAX_MEMBERS),  # candidates, the seed first
    ],
    align=True,
)


class Ranking(NamedTuple):
    """What relaxation made of the candidates."""

    probability: Array
    merit: Array
    order: Array  # of those that may seed a pose, best first


@kernel
def propose(candidates: Array, ranking: Ranking, links: Links, regions: Regions, labels: Labels, most: int) -> Array:
    """Grow a group around each of the best candidates that is in none yet, and fit it an affine pose."""
    proposals, count = np.zeros(most, PROPOSAL), 0
    used, taken_by = np.zeros(len(candidates), np.bool_), np.zeros(len(regions.outlines), np.int64)
    sums = np.empty((2, 2, 2))
    for seed in ranking.order:
        if count == most:
            break
        if used[seed]:
            continue
        proposal, count = proposals[count], count + 1
        members, size, reached = proposal["members"], 1, 0
        members[0], used[seed], taken_by[candidates[seed]["region"]] = seed, True, count
        while reached < size:
            member, reached = members[reached], reached + 1
            for link in range(links.starts[member], links.starts[member + 1]):
                other = links.other[link]
                trusted = links.compatibility[link] >= MIN_COMPATIBILITY and ranking.probability[other] >= MIN_PROBABILITY
                if trusted and not used[other] and size < MAX_MEMBERS:
                    used[other] = True
                    if taken_by[candidates[other]["region"]] != count:
                        members[size], size, taken_by[candidates[other]["region"]] = other, size + 1, count
        proposal["model"], proposal["size"] = labels.facts[candidates[seed]["label"]]["model"], size
        proposal["merit"] = ranking.merit[seed]
        _fit(proposal, candidates, labels, sums)
    return proposals[:count]


@inline
def _fit(proposal: Array, candidates: Array, labels: Labels, sums: Array) -> None:
    """Least squares on the members' centres and axes. A round member's axes hardly count."""
    total = model_x = model_y = scene_x = scene_y = 0.0
    for i in range(proposal["size"]):
        member = candidates[proposal["members"][i]]
        x, y = labels.outlines[member["label"]]["centre"]
        pose = member["pose"]
        total, model_x, model_y = total + 1, model_x + x, model_y + y
        scene_x += pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]
        scene_y += pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]
    model_x, model_y, scene_x, scene_y = model_x / total, model_y / total, scene_x / total, scene_y / total
    sums[:] = 0
    for i in range(proposal["size"]):
        member = candidates[proposal["members"][i]]
        shape, pose = labels.outlines[member["label"]], member["pose"]
        weight = 0.001 if labels.facts[member["label"]]["round"] else 0.5
        for point in range(3):
            if point < 2:
                x, y = shape["axes"][0, point] * 1.0, shape["axes"][1, point] * 1.0
                u, v = pose[0, 0] * x + pose[0, 1] * y, pose[1, 0] * x + pose[1, 1] * y
            else:
                x, y, weight = shape["centre"][0] * 1.0, shape["centre"][1] * 1.0, 1.0
                u = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] - scene_x
                v = pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] - scene_y
                x, y = x - model_x, y - model_y
            for column, along in enumerate((weight * x, weight * y)):
                sums[0, 0, column] += x * along
                sums[0, 1, column] += y * along
                sums[1, 0, column] += u * along
                sums[1, 1, column] += v * along
    pose, determinant = proposal["pose"], sums[0, 0, 0] * sums[0, 1, 1] - sums[0, 0, 1] ** 2
    for row, centre in enumerate((scene_x, scene_y)):
        pose[row, 0] = (sums[1, row, 0] * sums[0, 1, 1] - sums[1, row, 1] * sums[0, 0, 1]) / determinant
        pose[row, 1] = (sums[1, row, 1] * sums[0, 0, 0] - sums[1, row, 0] * sums[0, 0, 1]) / determinant
        pose[row, 2] = centre - pose[row, 0] * model_x - pose[row, 1] * model_y
    pose[2, 2] = 1
