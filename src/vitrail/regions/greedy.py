"""Greedy partition of the pixel graph: one pass over the sorted arcs, for the classic and the energy rule."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import kernel
from vitrail.regions.arcs import KEYS_PER_UNIT, NO_ARC, STEPS
from vitrail.regions.union_find import counting_order, find_root


def partition(keys: Array, *, k: float, min_size: int, mask: Array | None) -> Array:
    height, width, directions = keys.shape
    order, starts = counting_order(keys.ravel(), NO_ARC + 1)
    offsets = np.array([y * width + x for x, y in STEPS[:directions]], np.uint32)
    inside = np.ones(height * width, bool) if mask is None else mask.flatten()
    return _merge(order, starts, offsets, k * KEYS_PER_UNIT, min_size, inside).reshape(height, width)


@kernel
def _merge(order: Array, starts: Array, offsets: Array, k: float, min_size: int, inside: Array) -> Array:
    count, directions = len(inside), len(offsets)
    parent, size, limit = np.arange(count).astype(np.uint32), np.ones(count, np.int32), np.full(count, k)
    for last in range(2):
        for level in range(NO_ARC):
            for arc in order[starts[level] : starts[level + 1]]:
                pixel = np.uint32(arc // directions)
                a, b = (
                    find_root(parent, pixel),
                    find_root(parent, np.uint32(pixel + offsets[arc % directions])),
                )
                if a != b and (
                    min(size[a], size[b]) < min_size if last else level <= min(limit[a], limit[b])
                ):
                    if size[a] < size[b]:
                        a, b = b, a
                    parent[b] = a
                    size[a] += size[b]
                    limit[a] = level + k / size[a]
    labels, regions = np.full(count, -1, np.int32), 0
    for index in range(count):
        if inside[index]:
            root = find_root(parent, np.uint32(index))
            if labels[root] < 0:
                labels[root] = regions
                regions += 1
            labels[index] = labels[root]
    return labels
