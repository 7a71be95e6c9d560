"""Binary attributes: how well two candidates on neighbouring regions agree about one model.

The paper compares `Bi Bj^-1` in scene and model. The two are equal exactly when both candidates imply
the same pose, so that is what is measured here, in units that say how precise each frame is.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel, vector_kernel
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.descriptors import Regions
from vitrail.recognition.features.outlines import COPY_DISTANCE, separation
from vitrail.recognition.models.model_regions import ModelRegions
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
STRIP, MAX_STRIPS = 64, 64  # The sweep takes a picture in upright strips of so many pixels, or wider ones.
PARTS = 4  # of the sweep, whatever the number of threads

_PLACE = np.dtype([("x", "f4"), ("y", "f4"), ("radius", "f4"), ("scale", "f4"), ("strong", "?")], align=True)
_PAIR = np.dtype([("one", "u4"), ("other", "u4"), ("compatibility", "f4")])


class Links(NamedTuple):
    """For each candidate, the compatible candidates of neighbouring regions."""

    starts: Array
    other: Array
    compatibility: Array


class _Sweep(NamedTuple):
    """The candidates model by model, strip by strip within each, and top to bottom within those."""

    order: Array
    places: Array  # in that order
    starts: Array  # of each model's strips
    strips: int
    width: float  # of one, in pixels


def links_between(
    candidates: Array, regions: Regions, labels: ModelRegions, parallel_map: ParallelMap = serially
) -> Links:
    """Link every two candidates that are neighbours and agree. Regions must be sorted top to bottom."""
    sweep = _sweep_of(candidates, regions, labels)
    parts = list(pairwise(len(candidates) * part // PARTS for part in range(PARTS + 1)))
    pairs = parallel_map(lambda part: _pairs(candidates, regions, labels, sweep, *part), parts)
    return _both_ways(joined(pairs), len(candidates))


def _sweep_of(candidates: Array, regions: Regions, labels: ModelRegions) -> _Sweep:
    places, region, label = np.empty(len(candidates), _PLACE), candidates["region"], candidates["label"]
    places["x"], places["y"] = regions.outlines["centre"].take(region, axis=0).T
    places["radius"] = regions.outlines["radius"].take(region)
    places["scale"] = places["radius"] / labels.outlines["radius"].take(label)
    places["strong"] = candidates["log_ratio"] > MIN_IGNITION
    extent = float(places["x"].max(initial=0)) + 1
    strips = min(math.ceil(extent / STRIP), MAX_STRIPS)
    strip = (places["x"].clip(0) / (extent / strips)).astype(np.int32)
    keys = (labels.facts["model"].take(label) * strips + strip).astype(np.uint32)
    order, starts = counting_order(keys, (int(labels.facts["model"][-1]) + 1) * strips)
    return _Sweep(order, places.take(order), starts, strips, extent / strips)


@kernel
def _both_ways(pairs: Array, count: int) -> Links:
    owners = np.empty(2 * len(pairs), np.uint32)
    for i in range(len(pairs)):
        owners[2 * i], owners[2 * i + 1] = pairs[i]["one"], pairs[i]["other"]
    order, starts = counting_order(owners, count)
    other, compatibility = np.empty(len(order), np.int32), np.empty(len(order), np.float32)
    for i, end in enumerate(order):
        other[i], compatibility[i] = owners[end ^ 1], pairs[end >> 1]["compatibility"]
    return Links(starts, other, compatibility)


def no_links(candidates: Array) -> Links:
    """A graph without arcs."""
    return Links(np.zeros(len(candidates) + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


@vector_kernel
def _pairs(
    candidates: Array, regions: Regions, labels: ModelRegions, sweep: _Sweep, first: int, last: int
) -> Array:
    """The links from a part of the sweep to smaller regions."""
    pairs, count = np.empty(MAX_LINKS * (last - first + _HEAD_START), _PAIR), 0
    for i in range(first, last):
        here, large = sweep.places[i], candidates[sweep.order[i]]
        reach, room = NEIGHBOURHOOD * here["radius"], MAX_LINKS * (i - first + _HEAD_START)
        own = labels.facts[large["label"]]["model"] * sweep.strips
        left, right = int((here["x"] - reach) / sweep.width), int((here["x"] + reach) / sweep.width)
        for strip in range(own + max(left, 0), own + min(right + 1, sweep.strips)):
            for j in range(_first_below(sweep, strip, here["y"] - reach), sweep.starts[strip + 1]):
                there = sweep.places[j]
                if there["y"] > here["y"] + reach:
                    break
                smaller = (there["radius"] < here["radius"]) | ((there["radius"] == here["radius"]) & (j > i))
                smaller &= (abs(there["x"] - here["x"]) <= reach) & (here["strong"] | there["strong"])
                if smaller & (0.6 * here["scale"] < there["scale"]) & (there["scale"] < 1.65 * here["scale"]):
                    disagreement = _disagreement(large, candidates[sweep.order[j]], regions, labels)
                    if disagreement < MAX_DISAGREEMENT and count < room:
                        pair, count = pairs[count], count + 1
                        pair["one"], pair["other"] = sweep.order[i], sweep.order[j]
                        pair["compatibility"] = PERFECT * np.exp(-disagreement / 2)
    return pairs[:count]


@inline
def _first_below(sweep: _Sweep, strip: int, y: float) -> int:
    """Where the part of a strip from this height down starts."""
    low, high = sweep.starts[strip], sweep.starts[strip + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if sweep.places[middle]["y"] < y else (low, middle)
    return int(low)


@inline
def _disagreement(large: Record, small: Record, regions: Regions, labels: ModelRegions) -> Scalar:
    """Chi squared of the relation between two scene regions, about the relation between their labels."""
    if labels.facts[large["label"]]["round"] and not labels.facts[small["label"]]["round"]:
        large, small = small, large  # Measure in the frame that fixes a rotation.
    here, there = regions.outlines[large["region"]], regions.outlines[small["region"]]
    own, other = labels.outlines[large["label"]], labels.outlines[small["label"]]
    p, q = large["pose"], small["pose"]
    determinant = p[0, 0] * p[1, 1] - p[0, 1] * p[1, 0]
    dx, dy = there["centre"][0] - here["centre"][0], there["centre"][1] - here["centre"][1]
    seen_x, seen_y = (p[1, 1] * dx - p[0, 1] * dy) / determinant, (p[0, 0] * dy - p[1, 0] * dx) / determinant
    known_x, known_y = other["centre"][0] - own["centre"][0], other["centre"][1] - own["centre"][1]
    distance = np.sqrt(known_x**2 + known_y**2)
    if labels.facts[large["label"]]["round"]:
        miss = (np.sqrt(seen_x**2 + seen_y**2) - distance) ** 2
    else:
        miss = (seen_x - known_x) ** 2 + (seen_y - known_y) ** 2
    spread = distance**2 + own["radius"] * other["radius"] / 2
    total = miss / (PLACE_NOISE**2 * spread + PIXEL_NOISE**2 / determinant)
    if total > MAX_DISAGREEMENT:
        return np.inf
    if separation(here, there) < COPY_DISTANCE or separation(own, other) < COPY_DISTANCE:
        return np.inf  # One region seen twice is no neighbour of itself.
    a, b = (p[1, 1] * q[0, 0] - p[0, 1] * q[1, 0]), (p[1, 1] * q[0, 1] - p[0, 1] * q[1, 1])
    c, d = (p[0, 0] * q[1, 0] - p[1, 0] * q[0, 0]), (p[0, 0] * q[1, 1] - p[1, 0] * q[0, 1])
    blur = (PIXEL_NOISE / min(here["radius"], there["radius"])) ** 2
    ratio = np.sqrt(a * d - b * c) / determinant
    total += (ratio - 1) ** 2 / ratio / (AREA_NOISE**2 + blur)
    size = np.sqrt((a + d) ** 2 + (c - b) ** 2)
    twist = ((a - d) ** 2 + (b + c) ** 2) / size**2
    twist += 0.0 if labels.facts[small["label"]]["round"] else 2 - 2 * (a + d) / size
    total += twist / (FRAME_NOISE**2 + blur)
    if not (labels.facts[large["label"]]["open"] or labels.facts[small["label"]]["open"]):
        seen = _colour_relation(regions.attributes[large["region"]], regions.attributes[small["region"]])
        known = _colour_relation(labels.attributes[large["label"]], labels.attributes[small["label"]])
        total += ((seen - known) / COLOUR_NOISE) ** 2 / 2
    return total


@inline
def _colour_relation(one: Record, other: Record) -> Scalar:
    """The cosine between two regions' steps in colour, which survives printing both in other colours."""
    product, one_size, other_size = 0.0, 1e-4, 1e-4
    for channel in range(3):
        a, b = one["step"][channel], other["step"][channel]
        product, one_size, other_size = product + a * b, one_size + a * a, other_size + b * b
    return product / np.sqrt(one_size * other_size)
