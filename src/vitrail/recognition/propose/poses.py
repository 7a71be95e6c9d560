"""Poses from regions that agree."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, kernel
from vitrail.recognition.features.nodes import Nodes
from vitrail.recognition.features.sweep import Sweep, points_within, sweep_of
from vitrail.recognition.geometry import apply, jacobian
from vitrail.recognition.propose.candidates import Candidates
from vitrail.recognition.propose.proposals import MAX_MEMBERS, PROPOSAL, Proposals, Source
from vitrail.recognition.propose.relations import Links
from vitrail.recognition.propose.relaxation import SHARE_WEIGHT, Ranking

MIN_COMPATIBILITY = 2.0  # of a link along which a group grows
MIN_PROBABILITY = 0.01  # of a member
MAX_DRIFT = 0.22  # by which a piece's frame may differ from the first of its group, relatively
AXES_WEIGHT = 0.5  # of each of a member's axes in the fit of a pose, where its centre has 1
ROUND_AXES_WEIGHT = 0.001
MEMBER_MISS = 0.35  # radii by which a region may lie off the place that a pose gives its label

_REGIONS = int(Source.REGIONS)
_PIECES = int(Source.PIECES)


def lone_proposals(candidates: Candidates, labels: Nodes) -> Proposals:
    """The pose that each candidate implies by itself."""
    proposals = np.zeros(len(candidates), PROPOSAL)
    facts = labels[candidates["label"]]
    proposals["model"] = facts["model"]
    proposals["pose"][:, :2] = candidates["pose"]
    proposals["pose"][:, 2, 2] = 1
    proposals["score"] = candidates["log_ratio"] + SHARE_WEIGHT * np.log(facts["share"])
    proposals["source"] = Source.REGIONS
    return proposals


@kernel
def grouped_proposals(
    candidates: Candidates, ranking: Ranking, links: Links, labels: Nodes, most: int
) -> Array:
    """Grow a group around each of the best candidates that is in none yet, and fit it an affine pose."""
    proposals = np.zeros(min(most, len(candidates)), PROPOSAL)
    count = 0
    used = np.zeros(len(candidates), np.bool_)
    sums = np.empty((2, 2, 2))
    for seed in ranking.order:
        if count == most:
            break
        if used[seed]:
            continue
        proposal = proposals[count]
        count = count + 1
        reached = 0
        used[seed] = True
        proposal["model"] = labels[candidates[seed]["label"]]["model"]
        proposal["source"] = _PIECES if labels[candidates[seed]["label"]]["piece"] else _REGIONS
        proposal["score"] = ranking.score[seed]
        _admit(proposal, seed, candidates)
        while reached < proposal["count"]:
            member = proposal["members"][reached]
            reached = reached + 1
            for link in range(links.starts[member], links.starts[member + 1]):
                other = links.other[link]
                trusted = (
                    links.compatibility[link] >= MIN_COMPATIBILITY
                    and ranking.probability[other] >= MIN_PROBABILITY
                )
                if trusted and not used[other] and _may_join(candidates[seed], candidates[other], labels):
                    used[other] = True
                    _admit(proposal, other, candidates)
        _fit(proposal, candidates, labels, sums)
    return proposals[:count]


@inline
def _may_join(seed: Record, other: Record, labels: Nodes) -> bool:
    """A group has one kind of node. Pieces must agree with the first, or they would chain round a ring."""
    is_piece = labels[seed["label"]]["piece"]
    difference = size = 0.0
    for k in range(4):
        difference += (seed["pose"][k // 2, k % 2] - other["pose"][k // 2, k % 2]) ** 2
        size += seed["pose"][k // 2, k % 2] ** 2
    return bool(
        labels[other["label"]]["piece"] == is_piece and (not is_piece or difference < MAX_DRIFT**2 * size)
    )


def gather_members(
    proposals: Proposals, boxes: Array, candidates: Candidates, nodes: Nodes, labels: Nodes
) -> None:
    """Make each proposal's members the candidates that agree with its pose, as it now stands."""
    models = labels["model"].take(candidates["label"])
    points = nodes["centre"].take(candidates["region"], axis=0)
    sweep = sweep_of(points, models, int(max(models.max(initial=0), proposals["model"].max(initial=0))) + 1)
    _gather(proposals, boxes, candidates, sweep, labels)


@kernel
def _gather(
    proposals: Proposals,
    boxes: Array,
    candidates: Candidates,
    sweep: Sweep,
    labels: Nodes,
) -> None:
    found = np.empty(len(candidates) + 1, np.uint32)
    for index, proposal in enumerate(proposals):
        left, top, right, bottom = boxes[index]
        reach = (0.5 + MEMBER_MISS) * max(right - left, bottom - top)
        proposal["count"] = 0
        for i in range(
            points_within(sweep, proposal["model"], (left + right) / 2, (top + bottom) / 2, reach, found)
        ):
            if _agrees(candidates[found[i]], labels, proposal["pose"]):
                _admit(proposal, found[i], candidates)


@inline
def _agrees(candidate: Record, labels: Nodes, pose: Array) -> bool:
    """Whether a pose puts a label's centre and axes where the candidate's own frame does."""
    shape = labels[candidate["label"]]
    own = candidate["pose"]
    x = np.float64(shape["centre"][0])
    y = np.float64(shape["centre"][1])
    u, v = apply(pose, x, y)
    a, b, c, d = jacobian(pose, x, y)
    miss = (u - own[0, 0] * x - own[0, 1] * y - own[0, 2]) ** 2 + (
        v - own[1, 0] * x - own[1, 1] * y - own[1, 2]
    ) ** 2
    scale = np.sqrt(own[0, 0] * own[1, 1] - own[0, 1] * own[1, 0])
    if labels[candidate["label"]]["round"]:
        miss += (2 * (np.sqrt(a * d - b * c) - scale) * shape["radius"]) ** 2
    else:
        for axis in range(2):
            x = shape["axes"][0, axis]
            y = shape["axes"][1, axis]
            miss += ((a - own[0, 0]) * x + (b - own[0, 1]) * y) ** 2 / 2
            miss += ((c - own[1, 0]) * x + (d - own[1, 1]) * y) ** 2 / 2
    return bool(miss < (MEMBER_MISS * shape["radius"] * scale + 0.5) ** 2)


@inline
def _admit(proposal: Record, candidate: int, candidates: Candidates) -> None:
    """Add a member, unless there is no room or its region is in the group already."""
    for i in range(proposal["count"]):
        if candidates[proposal["members"][i]]["region"] == candidates[candidate]["region"]:
            return
    if proposal["count"] < MAX_MEMBERS:
        proposal["members"][proposal["count"]] = candidate
        proposal["count"] += 1


@inline
def _fit(proposal: Record, candidates: Candidates, labels: Nodes, sums: Array) -> None:
    """Least squares on the members' centres and axes. A round member's axes hardly count."""
    total = model_x = model_y = scene_x = scene_y = 0.0
    for i in range(proposal["count"]):
        member = candidates[proposal["members"][i]]
        x, y = labels[member["label"]]["centre"]
        pose = member["pose"]
        total = total + 1
        model_x = model_x + x
        model_y = model_y + y
        scene_x += pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]
        scene_y += pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]
    model_x = model_x / total
    model_y = model_y / total
    scene_x = scene_x / total
    scene_y = scene_y / total
    sums[:] = 0
    for i in range(proposal["count"]):
        member = candidates[proposal["members"][i]]
        shape = labels[member["label"]]
        pose = member["pose"]
        weight = ROUND_AXES_WEIGHT if labels[member["label"]]["round"] else AXES_WEIGHT
        for point in range(3):
            if point < 2:
                x = shape["axes"][0, point] * 1.0
                y = shape["axes"][1, point] * 1.0
                u = pose[0, 0] * x + pose[0, 1] * y
                v = pose[1, 0] * x + pose[1, 1] * y
            else:
                x = shape["centre"][0] * 1.0
                y = shape["centre"][1] * 1.0
                weight = 1.0
                u = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] - scene_x
                v = pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] - scene_y
                x = x - model_x
                y = y - model_y
            for column, along in enumerate((weight * x, weight * y)):
                sums[0, 0, column] += x * along
                sums[0, 1, column] += y * along
                sums[1, 0, column] += u * along
                sums[1, 1, column] += v * along
    pose = proposal["pose"]
    determinant = sums[0, 0, 0] * sums[0, 1, 1] - sums[0, 0, 1] ** 2
    for row, centre in enumerate((scene_x, scene_y)):
        pose[row, 0] = (sums[1, row, 0] * sums[0, 1, 1] - sums[1, row, 1] * sums[0, 0, 1]) / determinant
        pose[row, 1] = (sums[1, row, 1] * sums[0, 0, 0] - sums[1, row, 0] * sums[0, 0, 1]) / determinant
        pose[row, 2] = centre - pose[row, 0] * model_x - pose[row, 1] * model_y
    pose[2, 2] = 1
