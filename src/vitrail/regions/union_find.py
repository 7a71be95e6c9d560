"""Sorting by small keys and disjoint sets: the two passes under every way to regions."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.core.jit.prefetch import prefetch

_CACHE_LINE = 16  # entries of an order


@kernel
def counting_order(keys: Array, levels: int) -> tuple[Array, Array]:
    """The stable order (uint32) of flat integer keys below `levels`, and where each level starts in it."""
    order = np.empty(len(keys), np.uint32)
    return order, fill_order(keys, levels, order)


@kernel
def fill_order(keys: Array, levels: int, order: Array) -> Array:
    """`counting_order` into a given array. One from NumPy has huge pages: twice as fast for many millions."""
    starts = np.zeros(levels + 1, np.int64)
    for key in keys:
        starts[key + 1] += 1
    for level in range(levels):
        starts[level + 1] += starts[level]
    ahead = starts.copy()
    for index in range(len(keys)):
        key = keys[index]
        order[np.uint64(ahead[key])] = index
        ahead[key] += 1
        # The processor does not follow thousands of streams by itself.
        prefetch(order, ahead[key] + _CACHE_LINE)
    return starts


@inline
def find_root(parent: Array, item: int) -> int:
    """The root of an item's set, halving the path on the way. A root is its own parent.

    Keep `parent` and `item` uint32: Numba tests every signed index for being negative.
    """
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


def roots_of(parent: Array) -> Array:
    """Every item's root at once, outside a kernel."""
    while (parent != (above := parent[parent])).any():
        parent = above
    return parent
