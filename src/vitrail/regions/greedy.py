"""Greedy partition of the pixel graph: one sweep over sorted arcs serves the classic and the energy rule.

An arc of weight w between components A and B changes the energy by dU = w - min(Sim(A), Sim(B)), where
Sim(C) = max(the heaviest arc that built C + k / |C|, threshold). They merge if dU <= 0, and otherwise with
probability exp(-dU / temperature). Without threshold and temperature that is Felzenszwalb and Huttenlocher's
rule. Equal weights are taken in the order of the arcs' numbers.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.core.jit.prefetch import prefetch
from vitrail.regions.arcs import NO_ARC, STEPS, key_below, weight_of
from vitrail.regions.union_find import fill_order, find_root

_BLOCK = 128  # arcs screened at once
_ONE, _OTHER, _ARC = range(3)  # the columns of a block: an ancestor of each end, and the arc's number
_LARGE = 1 << 15  # pixels
_LOOKAHEAD = 32  # arcs between asking for a pixel's parent and using it


class SortedArcs(NamedTuple):
    """A picture's arcs, lightest first."""

    order: Array  # uint32 arc numbers
    starts: Array  # where each key starts in the order
    offsets: Array  # uint32, from a pixel to its neighbour in each direction
    shape: tuple[int, int]


class _Forest(NamedTuple):
    """Eight bytes a pixel, since the sweep's time goes into waiting for memory.

    To fit 16 bits, a size is a ticket for `sizes`. Below `_LARGE` it is the size itself, and the few larger
    components draw one of their own.
    """

    parent: Array  # uint32
    state: Array  # uint16. For root r, Sim rounded down to a key is at 2r, and the ticket at 2r + 1.
    sizes: Array  # uint32
    next_ticket: Array  # one number


class _Rule(NamedTuple):
    k: float
    threshold: float
    temperature: float
    min_size: int
    absorbing: bool  # Ignore the energy, and merge wherever a component is below `min_size`.


def sort_arcs(keys: Array) -> SortedArcs:
    """Sort the result of `arc_keys`, which is not needed afterwards."""
    height, width, directions = keys.shape
    order = np.empty(keys.size, np.uint32)
    starts = fill_order(keys.ravel(), NO_ARC + 1, order)
    offsets = np.array([y * width + x for x, y in STEPS[:directions]], np.uint32)
    return SortedArcs(order, starts[:-1], offsets, (height, width))


def partition(
    arcs: SortedArcs,
    *,
    k: float = 0,
    threshold: float = 0,
    temperature: float = 0,
    min_size: int = 1,
    seed: int = 0,
    mask: Array | None = None,
) -> Array:
    """(h, w) int32 labels, numbered in reading order. The arcs are used up, to save memory."""
    pixels = arcs.shape[0] * arcs.shape[1]
    k = float(k)
    threshold = float(threshold)
    temperature = float(temperature)
    rule = _Rule(k, threshold, temperature, min(int(min_size), pixels), False)
    random = np.random.default_rng(seed)
    alone = np.array([key_below(max(k, threshold)), 1]).astype(np.uint16)
    labels = np.full(pixels, alone.view(np.int32)[0])  # Until the end, this memory holds the roots' state.
    sizes = np.arange(2 * _LARGE, dtype=np.uint32)
    forest = _Forest(np.arange(pixels, dtype=np.uint32), labels.view(np.uint16), sizes, np.array([_LARGE]))
    refused = _sweep(arcs, forest, rule, random)
    _sweep(arcs._replace(starts=np.array([0, refused])), forest, rule._replace(absorbing=True), random)
    _number(forest.parent, np.empty(0, bool) if mask is None else mask.ravel(), labels)
    return labels.reshape(arcs.shape)


@kernel
def _sweep(arcs: SortedArcs, forest: _Forest, rule: _Rule, random: np.random.Generator) -> int:
    """Offer each arc to the rule. Refused arcs of small components move to the front; returns their count."""
    block = np.empty((_BLOCK, 3), np.uint32)
    refused = 0
    for key in range(len(arcs.starts) - 1):
        for first in range(arcs.starts[key], arcs.starts[key + 1], _BLOCK):
            for row in range(_screen(arcs, first, min(first + _BLOCK, arcs.starts[key + 1]), forest, block)):
                a = find_root(forest.parent, block[row, _ONE])
                b = find_root(forest.parent, block[row, _OTHER])
                if a == b:
                    continue
                small = min(_size(forest, a), _size(forest, b)) < rule.min_size
                if small if rule.absorbing else _accepts(forest, a, b, key, rule, random):
                    _unite(forest, a, b, key, rule)
                elif small:
                    arcs.order[refused] = block[row, _ARC]
                    refused += 1
    return refused


@inline
def _screen(arcs: SortedArcs, first: int, stop: int, forest: _Forest, block: Array) -> int:
    """List two ancestors and the number of each arc that may join two components. Returns how many.

    Half of all arcs lie inside a component. Dropping them here, without a branch and with many loads in
    flight, makes the sweep more than twice as fast.
    """
    parent = forest.parent
    count = np.uint32(0)
    for place in range(np.uint64(first), np.uint64(stop)):
        p, q = _ends(arcs, arcs.order[min(place + np.uint64(_LOOKAHEAD), np.uint64(len(arcs.order) - 1))])
        prefetch(parent, p)
        prefetch(parent, q)
        p, q = _ends(arcs, arcs.order[place])
        a = _climb(forest, p)
        b = _climb(forest, q)
        block[count, _ONE] = a
        block[count, _OTHER] = b
        block[count, _ARC] = arcs.order[place]
        count = np.uint32(count + np.uint32(a != b))
    return int(count)


@inline
def _ends(arcs: SortedArcs, arc: int) -> tuple[np.uint32, np.uint32]:
    directions = len(arcs.offsets)
    pixel = np.uint32(arc >> (directions >> 1))  # two or four directions take one or two bits
    return pixel, np.uint32(pixel + arcs.offsets[np.uint32(arc & (directions - 1))])


@inline
def _climb(forest: _Forest, pixel: np.uint32) -> np.uint32:
    """A pixel's ancestor three steps up, which is nearly always its root."""
    ancestor: np.uint32 = forest.parent[forest.parent[forest.parent[pixel]]]
    forest.parent[pixel] = ancestor
    prefetch(forest.state, 2 * ancestor)
    return ancestor


@inline
def _accepts(forest: _Forest, a: int, b: int, key: int, rule: _Rule, random: np.random.Generator) -> bool:
    """The Metropolis test."""
    limit = min(forest.state[2 * a], forest.state[2 * b])
    if key <= limit or rule.temperature == 0:
        return bool(key <= limit)
    return bool(random.random() < np.exp((weight_of(limit) - weight_of(key)) / rule.temperature))


@inline
def _size(forest: _Forest, root: int) -> int:
    return int(forest.sizes[forest.state[2 * root + 1]])


@inline
def _unite(forest: _Forest, a: int, b: int, key: int, rule: _Rule) -> None:
    root = a if _size(forest, a) >= _size(forest, b) else b
    size = np.int64(_size(forest, a) + _size(forest, b))
    ticket = size
    if size >= _LARGE:
        ticket = np.int64(forest.state[2 * root + 1])
        if ticket < _LARGE:
            ticket = forest.next_ticket[0]
            forest.next_ticket[0] += 1
        forest.sizes[ticket] = size
    forest.parent[a] = root
    forest.parent[b] = root
    forest.state[2 * root] = key_below(max(weight_of(key) + rule.k / size, rule.threshold))
    forest.state[2 * root + 1] = ticket


@kernel
def _number(parent: Array, inside: Array, labels: Array) -> None:
    """Label each pixel by its root's first appearance. An empty `inside` stands for every pixel."""
    labels.fill(-1)
    count = 0
    for pixel in range(np.uint32(len(parent))):
        if len(inside) == 0 or inside[pixel]:
            root = find_root(parent, parent[parent[parent[pixel]]])
            if labels[root] < 0:
                labels[root] = count
                count += 1
            labels[pixel] = labels[root]
