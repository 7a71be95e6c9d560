"""Finding the points in a box, in time that does not grow with the picture.

Points are kept group by group, in upright strips within each group, and top to bottom within each strip.
"""

import math
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline
from vitrail.regions.union_find import counting_order

STRIP = 64  # pixels across a strip, unless there would be too many
MAX_STRIPS = 256


class Sweep(NamedTuple):
    """Points, arranged for `points_within`."""

    order: Array  # their indices, uint32
    xs: Array  # in that order, float32
    ys: Array
    starts: Array  # of each strip of each group
    strips: int  # per group
    width: float  # of a strip, in pixels


def sweep_of(points: Array, groups: Array | None = None, group_count: int = 1) -> Sweep:
    """Arrange (n, 2) finite points, each of which belongs to one of `group_count` groups."""
    xs, ys = points.astype(np.float32, copy=False).T
    extent = float(xs.max(initial=0)) + 1
    strips = min(math.ceil(extent / STRIP), MAX_STRIPS)
    width = extent / strips
    keys = np.minimum(xs.clip(0) / np.float64(width), strips - 1).astype(np.uint32)
    if groups is not None:
        keys += groups.astype(np.uint32) * np.uint32(strips)
    by_height = np.argsort(ys).astype(np.uint32)
    order, starts = counting_order(keys.take(by_height), group_count * strips)
    order = by_height.take(order)
    return Sweep(order, xs.take(order), ys.take(order), starts, strips, width)


@inline
def points_within(sweep: Sweep, group: int, x: float, y: float, reach: float, found: Array) -> int:
    """List in `found` a group's points within `reach` of (x, y) along both axes, and return their number.

    `found` needs room for every point.
    """
    last = sweep.strips - 1.0
    left = int(min(max(0.0, (x - reach) / sweep.width), last))
    right = int(min(max(0.0, (x + reach) / sweep.width), last))
    count = 0
    for strip in range(group * sweep.strips + left, group * sweep.strips + right + 1):
        for place in range(_first_below(sweep, strip, y - reach), sweep.starts[strip + 1]):
            if sweep.ys[place] > y + reach:
                break
            found[np.uint64(count)] = sweep.order[place]
            count += int(abs(sweep.xs[place] - x) <= reach)
    return count


@inline
def _first_below(sweep: Sweep, strip: int, y: float) -> int:
    """Where the part of a strip from this height down starts."""
    low = sweep.starts[strip]
    high = sweep.starts[strip + 1]
    while low < high:
        middle = (low + high) >> 1
        above = sweep.ys[middle] < y
        low = middle + 1 if above else low
        high = high if above else middle
    return int(low)
