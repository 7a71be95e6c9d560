"""Binary attributes: how well two candidates on neighbouring regions agree about one model.

The paper compares `Bi Bj^-1` in scene and model. The two are equal exactly when both candidates imply
the same pose, so that is what is measured here, in units that say how precise each frame is.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel, vector_kernel
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.nodes import Nodes
from vitrail.recognition.features.outlines import COPY_DISTANCE, separation
from vitrail.recognition.features.sweep import Sweep, points_within, sweep_of
from vitrail.recognition.propose.candidates import Candidates
from vitrail.regions.union_find import counting_order

NEIGHBOURHOOD = 4.5  # radii of the larger region, within which the other's centre lies
PLACE_NOISE = 0.09  # of the distance between the two, and of their radii
AREA_NOISE = 0.13  # of the log ratio of sizes
FRAME_NOISE = 0.13  # of rotation and slant
COLOUR_NOISE = 0.5  # of the cosine between two steps in colour
PIXEL_NOISE = 0.5
PERFECT = 60.0  # compatibility of a pair that agrees exactly
MAX_DISAGREEMENT = 11.0  # chi squared
MIN_IGNITION = -2.0  # log likelihood ratio: two weaker candidates cannot lift each other above the null label
MAX_LINKS = 48  # per candidate, on average
_HEAD_START = 200  # candidates' worth of links, so that the first in the sweep are not cut short
SCALE_RATIO = 1.65  # between the scales that two linked candidates imply, at most
PARTS = 4  # of the sweep, whatever the number of threads

_PLACE = np.dtype([("model", "i4"), ("radius", "f4"), ("scale", "f4"), ("strong", "?")], align=True)
_PAIR = np.dtype([("one", "u4"), ("other", "u4"), ("compatibility", "f4")])


class Links(NamedTuple):
    """For each candidate, the compatible candidates of neighbouring regions."""

    starts: Array
    other: Array
    compatibility: Array


def links_between(
    candidates: Candidates, nodes: Nodes, labels: Nodes, parallel_map: ParallelMap = serially
) -> Links:
    """Link every two candidates that are neighbours and agree."""
    places = _places_of(candidates, nodes, labels)
    points = nodes["centre"].take(candidates["region"], axis=0)
    sweep = sweep_of(points, places["model"], int(places["model"].max(initial=0)) + 1)
    parts = list(pairwise(len(candidates) * part // PARTS for part in range(PARTS + 1)))
    pairs = parallel_map(lambda part: _pairs(candidates, places, nodes, labels, sweep, *part), parts)
    return _both_ways(joined(pairs), len(candidates))


def _places_of(candidates: Candidates, nodes: Nodes, labels: Nodes) -> Array:
    """The few numbers that rule out most pairs, close together in memory."""
    places = np.empty(len(candidates), _PLACE)
    places["model"] = labels["model"].take(candidates["label"])
    places["radius"] = nodes["radius"].take(candidates["region"])
    places["scale"] = places["radius"] / labels["radius"].take(candidates["label"])
    places["strong"] = candidates["log_ratio"] > MIN_IGNITION
    return places


@kernel
def _both_ways(pairs: Array, count: int) -> Links:
    owners = np.empty(2 * len(pairs), np.uint32)
    for i in range(len(pairs)):
        owners[2 * i] = pairs[i]["one"]
        owners[2 * i + 1] = pairs[i]["other"]
    order, starts = counting_order(owners, count)
    other = np.empty(len(order), np.int32)
    compatibility = np.empty(len(order), np.float32)
    for i, end in enumerate(order):
        other[i] = owners[end ^ 1]
        compatibility[i] = pairs[end >> 1]["compatibility"]
    return Links(starts, other, compatibility)


def no_links(candidates: Candidates) -> Links:
    """A graph without arcs."""
    return Links(np.zeros(len(candidates) + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


@vector_kernel
def _pairs(
    candidates: Candidates,
    places: Array,
    nodes: Nodes,
    labels: Nodes,
    sweep: Sweep,
    first: int,
    last: int,
) -> Array:
    """The links from a part of the sweep to smaller regions."""
    pairs = np.empty(MAX_LINKS * (last - first + _HEAD_START), _PAIR)
    found = np.empty(len(candidates) + 1, np.uint32)
    count = 0
    for place in range(first, last):
        i = sweep.order[place]
        here = places[i]
        reach = NEIGHBOURHOOD * here["radius"]
        room = MAX_LINKS * (place - first + _HEAD_START)
        for k in range(points_within(sweep, here["model"], sweep.xs[place], sweep.ys[place], reach, found)):
            j = found[k]
            there = places[j]
            smaller = (there["radius"] < here["radius"]) | ((there["radius"] == here["radius"]) & (j > i))
            alike = (here["scale"] < SCALE_RATIO * there["scale"]) & (
                there["scale"] < SCALE_RATIO * here["scale"]
            )
            if smaller & alike & (here["strong"] | there["strong"]):
                disagreement = _disagreement(candidates[i], candidates[j], nodes, labels)
                if disagreement < MAX_DISAGREEMENT and count < room:
                    pairs[count]["one"] = i
                    pairs[count]["other"] = j
                    pairs[count]["compatibility"] = PERFECT * np.exp(-disagreement / 2)
                    count += 1
    return pairs[:count]


@inline
def _disagreement(large: Record, small: Record, nodes: Nodes, labels: Nodes) -> Scalar:
    """Chi squared of the relation between two scene regions, about the relation between their labels."""
    if labels[large["label"]]["round"] and not labels[small["label"]]["round"]:
        large, small = small, large  # Measure in the frame that fixes a rotation.
    here = nodes[large["region"]]
    there = nodes[small["region"]]
    own = labels[large["label"]]
    other = labels[small["label"]]
    p = large["pose"]
    q = small["pose"]
    determinant = p[0, 0] * p[1, 1] - p[0, 1] * p[1, 0]
    dx = there["centre"][0] - here["centre"][0]
    dy = there["centre"][1] - here["centre"][1]
    seen_x = (p[1, 1] * dx - p[0, 1] * dy) / determinant
    seen_y = (p[0, 0] * dy - p[1, 0] * dx) / determinant
    known_x = other["centre"][0] - own["centre"][0]
    known_y = other["centre"][1] - own["centre"][1]
    distance = np.sqrt(known_x**2 + known_y**2)
    if labels[large["label"]]["round"]:
        miss = (np.sqrt(seen_x**2 + seen_y**2) - distance) ** 2
    else:
        miss = (seen_x - known_x) ** 2 + (seen_y - known_y) ** 2
    spread = distance**2 + own["radius"] * other["radius"] / 2
    total = miss / (PLACE_NOISE**2 * spread + PIXEL_NOISE**2 / determinant)
    if total > MAX_DISAGREEMENT:
        return np.inf
    if separation(here, there) < COPY_DISTANCE or separation(own, other) < COPY_DISTANCE:
        return np.inf  # One region seen twice is no neighbour of itself.
    a = p[1, 1] * q[0, 0] - p[0, 1] * q[1, 0]
    b = p[1, 1] * q[0, 1] - p[0, 1] * q[1, 1]
    c = p[0, 0] * q[1, 0] - p[1, 0] * q[0, 0]
    d = p[0, 0] * q[1, 1] - p[1, 0] * q[0, 1]
    blur = (PIXEL_NOISE / min(here["radius"], there["radius"])) ** 2
    ratio = np.sqrt(a * d - b * c) / determinant
    total += (ratio - 1) ** 2 / ratio / (AREA_NOISE**2 + blur)
    size = np.sqrt((a + d) ** 2 + (c - b) ** 2)
    twist = ((a - d) ** 2 + (b + c) ** 2) / size**2
    twist += 0.0 if labels[small["label"]]["round"] else 2 - 2 * (a + d) / size
    total += twist / (FRAME_NOISE**2 + blur)
    if not (labels[large["label"]]["open"] or labels[small["label"]]["open"]):
        seen = _colour_relation(nodes[large["region"]], nodes[small["region"]])
        known = _colour_relation(labels[large["label"]], labels[small["label"]])
        total += ((seen - known) / COLOUR_NOISE) ** 2 / 2
    return total


@inline
def _colour_relation(one: Record, other: Record) -> Scalar:
    """The cosine between two regions' steps in colour, which survives printing both in other colours."""
    product = 0.0
    one_size = 1e-4
    other_size = 1e-4
    for channel in range(3):
        a = one["step"][channel]
        b = other["step"][channel]
        product = product + a * b
        one_size = one_size + a * a
        other_size = other_size + b * b
    return product / np.sqrt(one_size * other_size)
