"""Finding the few labels that a region could be, in time that grows far slower than the library.

Labels with like descriptors share a block. A region is compared with each block's mean, and then only with
the labels of the nearest blocks.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, vector_kernel
from vitrail.core.jit.simd import WIDTH, aligned, filled, if_less, load, lowest, store
from vitrail.recognition.features.descriptors import DESCRIPTOR_SIZE, Regions
from vitrail.recognition.models.model_regions import ModelRegions

BLOCK = 4 * WIDTH
DESCRIPTOR_NOISE = 0.03  # squared distance that a true match has anyway
MIN_OBJECT = 13.0  # pixels along the longer side

_BLOCK = np.dtype(
    [
        ("descriptors", "f4", (DESCRIPTOR_SIZE, BLOCK)),
        ("squares", "f4", BLOCK),  # of the descriptors' lengths
        ("factor", "f4", BLOCK),  # of cost: high for plain and small parts, which clutter imitates
        ("least_radius", "f4", BLOCK),  # of a scene region that could be this
        ("items", "i4", BLOCK),
        ("zone", "i4", WIDTH),  # repeated, to keep blocks aligned
    ]
)


class LabelIndex(NamedTuple):
    """Two levels of blocks."""

    leaves: Array  # whose items are labels
    roots: Array  # whose items are leaves


def index_of(labels: ModelRegions, descriptors: Array) -> LabelIndex:
    """Arrange the labels for `shortlists`, by the descriptor of each in its zone."""
    facts = labels.facts
    if not len(facts):
        return LabelIndex(aligned(0, _BLOCK), aligned(0, _BLOCK))
    factor = np.exp(-(facts["bias"] + np.log(facts["share"])) / 8)
    least = MIN_OBJECT * labels.outlines["radius"] / facts["extent"]
    points = np.c_[descriptors, 0.3 * np.log(factor)]
    groups = [group for zone in range(2) for group in _split(np.flatnonzero(facts["zone"] == zone), points)]
    zones = np.array([facts["zone"][group[0]] for group in groups])
    summaries = [
        (descriptors[group].mean(0), factor[group].mean() ** 0.5, least[group].min()) for group in groups
    ]
    means, factors, leasts = map(np.array, zip(*summaries, strict=True))
    tops = [group for zone in range(2) for group in _split(np.flatnonzero(zones == zone), means)]
    return LabelIndex(
        _blocks(groups, descriptors, factor, least, facts["zone"]),
        _blocks(tops, means, factors, leasts, zones),
    )


def _split(members: Array, points: Array) -> Iterator[Array]:
    """Halve a set across its widest direction until each part fits a block."""
    if len(members) > BLOCK:
        widest = np.linalg.eigh(np.cov(points[members].T))[1][:, -1]
        order = members[np.argsort(points[members] @ widest)]
        half = BLOCK * ((len(members) + BLOCK - 1) // BLOCK // 2)
        yield from _split(order[:half], points)
        yield from _split(order[half:], points)
    elif len(members):
        yield members


def _blocks(groups: list[Array], descriptors: Array, factor: Array, least: Array, zones: Array) -> Array:
    blocks = aligned(len(groups), _BLOCK)
    blocks["least_radius"] = np.inf
    for block, group in zip(blocks, groups, strict=True):
        size = len(group)
        block["descriptors"][:, :size] = descriptors[group].T
        block["items"][:size] = group
        block["zone"] = zones[group[0]]
        block["factor"][:size] = factor[group]
        block["least_radius"][:size] = least[group]
    blocks["squares"] = (blocks["descriptors"] ** 2).sum(1)
    return blocks


@vector_kernel
def shortlists(index: LabelIndex, regions: Regions, length: int, visits: int, max_cost: float) -> Array:
    """For each region the cheapest labels in the `visits` nearest blocks, cheapest first, padded with -1.

    `max_cost` holds for a region of radius 8. Larger ones are rarer, and get more room.
    """
    found = np.empty((len(regions.outlines), length), np.int32)
    leaves = np.empty(visits, np.int32)
    costs = np.empty(max(length, visits), np.float32)
    scratch = np.empty(WIDTH, np.float32)
    for region in range(len(found)):
        descriptors = regions.attributes[region]["descriptor"]
        radius = regions.outlines[region]["radius"]
        for i in range(visits):
            leaves[i] = -1
            costs[i] = np.inf
        for root in range(len(index.roots)):
            _scan(index.roots[root], descriptors, radius, costs, leaves, scratch)
        for i in range(length):
            found[region, i] = -1
            costs[i] = max_cost * np.sqrt(np.sqrt(min(radius, 30.0) / 8))
        for leaf in leaves:
            if leaf >= 0:
                _scan(index.leaves[leaf], descriptors, radius, costs, found[region], scratch)
    return found


@inline
def _scan(
    block: Record, descriptors: Array, radius: float, costs: Array, items: Array, scratch: Array
) -> None:
    """Enter a block's items in a list that is sorted by cost."""
    descriptor = descriptors[block["zone"][0]]
    last = len(items) - 1
    a = b = c = d = filled(0)
    square = np.float32(DESCRIPTOR_NOISE)
    for k in range(DESCRIPTOR_SIZE):
        row = block["descriptors"][k]
        value = descriptor[k]
        a = a + value * load(row, 0)
        b = b + value * load(row, WIDTH)
        c = c + value * load(row, 2 * WIDTH)
        d = d + value * load(row, 3 * WIDTH)
        square += value * value
    for part, product in enumerate((a, b, c, d)):
        start = part * WIDTH
        cost = (load(block["squares"], start) + square - 2 * product) * load(block["factor"], start)
        cost = if_less(load(block["least_radius"], start), radius, cost, np.inf)
        if lowest(cost) < costs[last]:
            store(scratch, 0, cost)
            for i in range(WIDTH):
                if scratch[i] < costs[last]:
                    place = last
                    while place and costs[place - 1] > scratch[i]:
                        costs[place] = costs[place - 1]
                        items[place] = items[place - 1]
                        place -= 1
                    costs[place] = scratch[i]
                    items[place] = block["items"][start + i]
