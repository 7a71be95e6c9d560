"""The second stage: neighbouring regions merge, cheapest in energy first, until one is left.

    energy = |A| |B| / (|A| + |B|) * difference(A, B) * contrast of their border / sqrt(its length)

The first two factors are Ward's criterion with the Hellinger distance between histograms: what is lost by
describing both regions as one. As in Mumford and Shah's energy, a long border is worth removing, but less
so if it runs along an edge.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel, vector_kernel
from vitrail.regions.adjacency import trace_borders
from vitrail.regions.appearance import TEXTURE_START, exposed_lab, histograms
from vitrail.regions.arcs import arc_keys
from vitrail.regions.greedy import partition, sort_arcs
from vitrail.regions.hierarchy import Hierarchy, regions_after

# A larger picture's colours, texture and contrast are measured on a copy of this size.
WORKING_PIXELS = 160_000
LEAF_PIXELS = 20  # the least area of a leaf at that size
UNIT_ENERGY = 2100.0  # of a merge at level 1
SIZE_EXPONENT = 0.65  # Energy grows with this power of a picture's area, as measured on rescaled photos.
GREY_SHARE = 0.55  # of that energy, for a picture without colour, whose regions differ less
COLOURFUL = 4.0  # the spread of a and b, in Lab units, from which a picture counts as fully coloured
TEXTURE_WEIGHT = 0.35  # against colour
CONTRAST_FLOOR = 0.5  # Lab units: an invisible border does not make a merge free
FLAT_BOOST = 50.0  # Between two perfectly flat regions, as in a drawing, any clear step is meant.
CLEAR_STEP = 3.0  # Lab units, well above the steps within a smooth sky

_FLATTEN = (5, 25.0, 1.5)  # The bilateral filter's width in pixels, and its sigmas in colour and space.
_HALF_LIGHTNESS = np.diag([0.5, 1, 1])  # 8-bit Lab stretches L by 2.55


class _Regions(NamedTuple):
    area: Array  # pixels
    roots: Array  # (n, bins) float32, the square roots of the normalised histograms
    min_size: int


class _Borders(NamedTuple):
    ends: Array  # Border i lies between regions ends[2i] and ends[2i + 1].
    length: Array
    contrast: Array  # summed along the border


class _Queue(NamedTuple):
    """A tournament tree over the borders, whose winner is at place 1."""

    energy: Array  # infinite once a border is gone
    winner: Array


def build_hierarchy(
    rgb: Array, *, sigma: float, min_size: int, connectivity: int, mask: Array | None
) -> Hierarchy:
    """Split a picture into small basins at its full size, and merge them. No leaf is below `min_size`."""
    height, width = rgb.shape[:2]
    scale = height * width / WORKING_PIXELS  # in area
    lab = exposed_lab(rgb)
    leaf_size = max(min(min_size, LEAF_PIXELS), round(LEAF_PIXELS * scale))
    basins = _basins(lab, sigma, leaf_size, connectivity, mask)
    if scale > 1:
        size = [max(round(side / scale**0.5), 1) for side in (width, height)]
        lab = cv2.resize(lab, size, interpolation=cv2.INTER_AREA)
    count = int(basins.max()) + 1
    sums = histograms(basins, lab, count)
    borders = trace_borders(basins, cv2.transform(lab, _HALF_LIGHTNESS), count)
    area = sums[:, TEXTURE_START:].sum(axis=1, dtype=float).round()
    roots = np.sqrt(np.divide(sums, area[:, None].astype(np.float32), out=sums), out=sums)
    merges, energies = _merge_all(
        _Regions(area, roots, min(int(min_size), basins.size)),
        _Borders(borders.arcs.ravel(), borders.length.astype(float), borders.contrast * borders.length),
    )
    levels = np.maximum.accumulate(energies) / _unit_energy(lab, scale)
    forced = int(np.count_nonzero(levels < 0))
    leaf = regions_after(merges[:forced], count)
    return Hierarchy(leaf[basins] if forced else basins, leaf[merges[forced:]], levels[forced:])


def _unit_energy(lab: Array, scale: float) -> float:
    spread = np.hypot(*cv2.meanStdDev(lab)[1][1:, 0])
    return float(UNIT_ENERGY * scale**SIZE_EXPONENT * np.interp(spread, (0, COLOURFUL), (GREY_SHARE, 1)))


def _basins(lab: Array, sigma: float, size: int, connectivity: int, mask: Array | None) -> Array:
    """With no energy at all, the greedy partition is a watershed whose small basins are filled."""
    flattened = cv2.bilateralFilter(cv2.transform(lab, _HALF_LIGHTNESS), *_FLATTEN)
    arcs = sort_arcs(arc_keys(flattened, sigma=sigma, metric="rgb", connectivity=connectivity, mask=mask))
    del flattened
    return partition(arcs, min_size=size, mask=mask)


@vector_kernel
def _merge_all(regions: _Regions, borders: _Borders) -> tuple[Array, Array]:
    """The pairs that merge, in order, and their energies. The arguments are used up."""
    count = len(regions.area)
    ends = borders.ends
    queue = _Queue(np.full(len(borders.length), np.inf), np.zeros(len(ends), np.int64))
    first = np.full(count, -1)  # With `following`, each region's linked list of ends.
    following = np.empty(len(ends), np.int64)
    for end in range(len(ends)):
        following[end] = first[ends[end]]
        first[ends[end]] = end
    for place in range(len(ends) - 1, 0, -1):
        leaf = place - len(queue.energy)
        queue.winner[place] = leaf if leaf >= 0 else queue.winner[2 * place]
    for border in range(len(queue.energy)):
        _enter(queue, border, _energy(regions, borders, border))
    merges = np.empty((count, 2), np.int64)
    energies = np.empty(count)
    done = 0
    border_with = np.full(count, -1)
    while len(ends) and queue.energy[queue.winner[1]] < np.inf:
        border = queue.winner[1]
        a = min(ends[2 * border], ends[2 * border + 1])
        b = max(ends[2 * border], ends[2 * border + 1])
        merges[done, 0] = a
        merges[done, 1] = b
        energies[done] = queue.energy[border]
        done = done + 1
        _enter(queue, border, np.inf)
        _pool(regions, a, b)
        _join_borders(borders, queue, first, following, border_with, a, b)
        end = first[a]
        while end >= 0:
            _enter(queue, end >> 1, _energy(regions, borders, end >> 1))
            border_with[ends[end ^ 1]] = -1
            end = following[end]
    return merges[:done], energies[:done]


@inline
def _join_borders(
    borders: _Borders, queue: _Queue, first: Array, following: Array, border_with: Array, a: int, b: int
) -> None:
    """Give b's borders to a, as one border for each neighbour, which is noted in `border_with`."""
    joined = -1
    for region in (a, b):
        after = first[region]
        while after >= 0:
            end = after
            after = following[after]
            border = end >> 1
            neighbour = borders.ends[end ^ 1]
            if queue.energy[border] == np.inf:
                continue
            if border_with[neighbour] < 0:
                border_with[neighbour] = border
                borders.ends[end] = a
                following[end] = joined
                joined = end
            else:
                borders.length[border_with[neighbour]] += borders.length[border]
                borders.contrast[border_with[neighbour]] += borders.contrast[border]
                _enter(queue, border, np.inf)
    first[a] = joined


@inline
def _pool(regions: _Regions, a: int, b: int) -> None:
    share = np.float32(regions.area[a] / (regions.area[a] + regions.area[b]))
    regions.area[a] += regions.area[b]
    here = regions.roots[a]
    there = regions.roots[b]
    for place in range(len(here)):
        here[place] = np.sqrt(share * here[place] ** 2 + (np.float32(1) - share) * there[place] ** 2)


@vector_kernel
def _energy(regions: _Regions, borders: _Borders, border: int) -> float:
    """What it costs to remove a border. It is negative, in the same order, if a region is too small."""
    a = borders.ends[2 * border]
    b = borders.ends[2 * border + 1]
    length = borders.length[border]
    here = regions.roots[a]
    there = regions.roots[b]
    area = regions.area
    colour = np.float32(0)
    texture = np.float32(0)
    for place in range(TEXTURE_START):
        colour += (here[place] - there[place]) ** 2
    for place in range(TEXTURE_START, len(here)):
        texture += (here[place] - there[place]) ** 2
    step = borders.contrast[border] / length
    drawn = (here[TEXTURE_START] * there[TEXTURE_START] * min(step / CLEAR_STEP, 1.0)) ** 4
    difference = (colour + TEXTURE_WEIGHT * texture) / 2 * (1 + FLAT_BOOST * drawn)
    contrast = step + CONTRAST_FLOOR
    energy = float(area[a] * area[b] / (area[a] + area[b]) * difference * contrast / np.sqrt(length))
    return energy if min(area[a], area[b]) >= regions.min_size else -1 / (1 + energy)


@kernel
def _enter(queue: _Queue, border: int, energy: float) -> None:
    """Set a border's energy, and replay its matches for as long as their winners may change."""
    queue.energy[border] = energy
    place = (border + len(queue.energy)) >> 1
    while place:
        left = queue.winner[2 * place]
        right = queue.winner[2 * place + 1]
        winner = left if queue.energy[left] <= queue.energy[right] else right
        if winner == queue.winner[place] != border:
            break
        queue.winner[place] = winner
        place = place >> 1
