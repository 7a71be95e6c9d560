"""The adjacency graph of a label map."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array, contiguous
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.jit.decorators import inline, kernel
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.label_operations import areas_and_perimeters
from vitrail.regions.masks import Mask, as_mask

_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # x, y; each a right turn from the one before
_REGION, _NEIGHBOUR, _LENGTH, _CONTRAST = range(4)  # the columns of a stretch of border
_AREA, _X, _Y, _XX, _XY, _YY, _RED, _GREEN, _BLUE = range(9)  # the columns of a region's sums


class Borders(NamedTuple):
    """What lies between regions, measured in sides of pixels."""

    arcs: Array  # (m, 2), the lower region first, sorted
    length: Array  # (m,)
    contrast: Array  # (m,) the mean distance between the values on the two sides
    order: Array  # (m, 2) rising clockwise around each end


@checked_keywords
def region_graph(labels: ArrayLike, image: ImageLike, mask: Mask | None = None) -> AttributedGraph:
    """The graph whose vertices are the regions of a label map, joined where they share a pixel's side.

    Vertices follow the labels that occur, in rising order, so with labels 0..n-1 vertex i is region i.
    They have `area`, `centroid` (x, y; the first pixel's centre is 0, 0), `colour` (mean RGB), `moments`
    (the variances xx, xy, yy of position) and `perimeter`. Arcs have `length` and `contrast` (the mean RGB
    distance across the border), and `arc_order` ranks them clockwise along each region's outline.

    Args:
        labels: (h, w) integers. Negative ones belong to no region.
        image: The picture that was labelled.
        mask: (h, w); pixels where it is zero belong to no region.

    Returns:
        An undirected graph with one vertex for each region.

    >>> graph = region_graph([[0, 0, 1], [2, 2, 1]], np.zeros((2, 3, 3), np.uint8))
    >>> graph.arcs.tolist(), graph.arc_attributes["length"].tolist()
    ([[0, 1], [0, 2], [1, 2]], [1, 2, 1])
    """
    rgb = as_rgb(image)
    regions, count = _numbered(np.asarray(labels), rgb.shape[:2], mask)
    sums = _sums(regions, rgb, count)
    area = sums[:, _AREA]
    means = sums / area[:, None]
    centroid = means[:, [_X, _Y]]
    borders = trace_borders(regions, rgb, count)
    return AttributedGraph(
        count,
        borders.arcs,
        vertex_attributes={
            "area": area,
            "centroid": centroid,
            "colour": means[:, [_RED, _GREEN, _BLUE]],
            "moments": means[:, [_XX, _XY, _YY]] - means[:, [_X, _X, _Y]] * means[:, [_X, _Y, _Y]],
            "perimeter": areas_and_perimeters(regions, count)[1],
        },
        arc_attributes={"length": borders.length, "contrast": borders.contrast},
        arc_order=borders.order,
    )


def trace_borders(labels: Array, values: Array, count: int) -> Borders:
    """Walk around `count` regions of int32 labels, comparing (h, w, channels) uint8 values across borders.

    `values` may be a smaller copy of the picture: then its own neighbouring pixels are compared.
    A neighbour that is met more than once takes its place in the order from its longest stretch.
    """
    sides = np.count_nonzero(labels[1:] != labels[:-1]) + np.count_nonzero(labels[:, 1:] != labels[:, :-1])
    room = np.empty((2 * (sides + sum(labels.shape)), 4))  # What stays unused is never paged in.
    region, other, length, contrast = room[: _walk_all(labels, values, room)].T
    region = region.astype(np.int64)
    other = other.astype(np.int64)
    region, other, length, contrast = (column[other >= 0] for column in (region, other, length, contrast))
    pairs, arc = np.unique(np.minimum(region, other) * count + np.maximum(region, other), return_inverse=True)
    arcs = np.stack(np.divmod(pairs, max(count, 1)), axis=1)
    twice = np.bincount(arc, length, len(arcs))
    order = _ranks(2 * arc + (region > other), length.copy(), arcs.ravel(), count)
    contrast = np.bincount(arc, contrast, len(arcs)) / twice
    return Borders(arcs, (twice // 2).astype(np.int64), contrast, order.reshape(-1, 2))


def _numbered(labels: Array, shape: tuple[int, ...], mask: Mask | None) -> tuple[Array, int]:
    """The labels as int32 from 0 without gaps, and -1 outside; and how many there are."""
    if labels.dtype.kind not in "iub" or labels.shape != shape:
        raise InputError(
            f"labels must be {shape} integers like the picture, not {labels.shape} of {labels.dtype}"
        )
    if labels.max() >= labels.size or labels.min() < -1:
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1].reshape(shape))
    regions = contiguous(labels, np.int32)
    if mask is not None:
        regions = contiguous(np.where(as_mask(mask, shape), regions, -1), np.int32)
    present = np.zeros(int(regions.max()) + 2, bool)  # The last place takes the -1s.
    present[regions] = True
    numbers = np.append(np.cumsum(present[:-1]) - 1, -1).astype(np.int32)
    return regions if present[:-1].all() else numbers[regions], int(present[:-1].sum())


@kernel
def _sums(labels: Array, rgb: Array, count: int) -> Array:
    """Each region's sums of 1, x, y, xx, xy, yy, red, green and blue."""
    sums = np.zeros((count, _BLUE + 1), np.int64)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            if region >= 0:
                for place, term in enumerate((1, x, y, x * x, x * y, y * y)):
                    sums[region, place] += term
                for channel in range(3):
                    sums[region, _RED + channel] += rgb[y, x, channel]
    return sums


@inline
def _label_at(labels: Array, x: int, y: int) -> int:
    return int(labels[y, x]) if 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] else -1


@kernel
def _walk_all(labels: Array, values: Array, stretches: Array) -> int:
    """Fill in rows of region, neighbour, length and summed contrast along every outline. Returns how many."""
    height, width = labels.shape
    walked = np.zeros((height, width), np.bool_)  # along the pixel's top: every outline has such a side
    used = 0
    for y in range(height):
        for x in range(width):
            if labels[y, x] >= 0 and (y == 0 or labels[y - 1, x] != labels[y, x]) and not walked[y, x]:
                used = _walk(labels, values, walked, x, y, stretches, used)
    return used


@inline
def _walk(labels: Array, values: Array, walked: Array, x0: int, y0: int, stretches: Array, first: int) -> int:
    """Follow one outline with its region on the right. Returns the rows now in use."""
    region = labels[y0, x0]
    x = x0
    y = y0
    heading = 0
    row = first - 1
    while row < first or (x, y, heading) != (x0, y0, 0):
        dx, dy = _HEADINGS[heading]
        other = _label_at(labels, x + dy, y - dx)
        if row < first or stretches[row, _NEIGHBOUR] != other:
            row += 1
            stretches[row, _REGION] = region
            stretches[row, _NEIGHBOUR] = other
            stretches[row, _LENGTH] = 0
            stretches[row, _CONTRAST] = 0
        stretches[row, _LENGTH] += 1
        if other >= 0:
            stretches[row, _CONTRAST] += _step_across(labels, values, x, y, dy, -dx)
        walked[y, x] |= heading == 0
        if _label_at(labels, x + dx, y + dy) != region:
            heading = (heading + 1) % 4
        elif _label_at(labels, x + dx + dy, y + dy - dx) != region:
            x = x + dx
            y = y + dy
        else:
            x = x + dx + dy
            y = y + dy - dx
            heading = (heading + 3) % 4
    began_inside_a_stretch = row > first and stretches[row, _NEIGHBOUR] == stretches[first, _NEIGHBOUR]
    if began_inside_a_stretch:
        stretches[first, _LENGTH] += stretches[row, _LENGTH]
        stretches[first, _CONTRAST] += stretches[row, _CONTRAST]
        return row
    return row + 1


@inline
def _step_across(labels: Array, values: Array, x: int, y: int, dx: int, dy: int) -> float:
    """The distance between the values on the two sides of a pixel's side that faces dx, dy."""
    rows, columns, channels = values.shape
    u = (x + 0.5 + dx / 2) * (columns / labels.shape[1])
    v = (y + 0.5 + dy / 2) * (rows / labels.shape[0])
    here = values[min(int(v - dy / 2), rows - 1), min(int(u - dx / 2), columns - 1)]
    there = values[min(int(v + dy / 2), rows - 1), min(int(u + dx / 2), columns - 1)]
    square = 0.0
    for channel in range(channels):
        square += (float(here[channel]) - float(there[channel])) ** 2
    return float(np.sqrt(square))


@kernel
def _ranks(end: Array, length: Array, region_of_end: Array, count: int) -> Array:
    """The rank of each arc's end around its region, given the end that each stretch belongs to."""
    longest = np.full(len(region_of_end), -1)
    for stretch in range(len(end)):
        if longest[end[stretch]] < 0 or length[stretch] > length[longest[end[stretch]]]:
            longest[end[stretch]] = stretch
    ranks = np.empty_like(longest)
    taken = np.zeros(count, np.int64)
    for stretch in range(len(end)):
        if longest[end[stretch]] == stretch:
            region = region_of_end[end[stretch]]
            ranks[end[stretch]] = taken[region]
            taken[region] += 1
    return ranks
