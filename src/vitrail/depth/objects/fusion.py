"""The fusion of colour regions and depth, step by step: section 3 of Sanfeliu et al. (2002).

Label maps are (h, w) int32 over the cloud's grid, and -1 where a cell has no label.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.depth.objects.cloud import Cloud, jump_limit
from vitrail.regions.union_find import counting_order, find_root

MIN_MEASURED = 0.25  # The share of a region that must have depth.
MIN_AREA = 40  # t_a, in cells.
MAX_COMPACTNESS = 150.0  # t_c: perimeter squared over area, which is 16 for a square.
VOTERS = 24  # At most about this many points of a detail region vote.
RIGHT, DOWN = 1, 2  # The bits of a cell's links to its neighbours.


def totals(labels: Array, values: Array | None = None, count: int = 0) -> Array:
    """The sum of the values under each label, or each label's area."""
    return np.bincount(labels.ravel() + 1, None if values is None else values.ravel(), count + 1)[1:]


def relabel(labels: Array, numbers: Array) -> Array:
    """The label map with each label replaced by its number."""
    return np.append(numbers, -1).astype(np.int32).take(labels)


def prune(regions: Array, w: Array, depth_range: tuple[float, float], min_measured: float) -> Array:
    """Drop the regions with too little measured depth, and those whose mean disparity is out of range."""
    area, measured, summed = totals(regions), totals(regions, w > 0), totals(regions, w)
    depth = measured / np.maximum(summed, 1e-30)
    kept = (measured >= min_measured * area) & (measured > 0)
    kept &= (depth >= depth_range[0]) & (depth <= depth_range[1])
    return relabel(regions, np.where(kept, np.arange(len(area)), -1))


def is_smooth(regions: Array, min_area: Array | float = MIN_AREA) -> Array:
    """Which regions are smooth (the paper's Omega), and not detail (its Gamma)."""
    area, perimeter = outlines(regions, int(regions.max()) + 1)
    smooth: Array = (area > min_area) & (perimeter**2 < MAX_COMPACTNESS * area)
    return smooth


@kernel
def outlines(labels: Array, count: int) -> Array:
    """(2, count): each label's area and perimeter, in cells."""
    height, width = labels.shape
    found = np.zeros((2, count), np.int64)
    for row in range(height):
        for column in range(width):
            label = labels[row, column]
            if label >= 0:
                shared = int(row > 0 and labels[row - 1, column] == label)
                shared += int(column > 0 and labels[row, column - 1] == label)
                found[0, label] += 1
                found[1, label] += 4 - 2 * shared
    return found


@kernel
def fill(w: Array, regions: Array) -> Array:
    """Give unknown cells the mean of the known ones around them in their own region, ring by ring."""
    height, width = w.shape
    filled, queued = w.copy(), np.zeros((height, width), np.bool_)
    queue, values, end = np.empty(w.size, np.int64), np.empty(w.size, np.float32), 0
    for row in range(height):
        for column in range(width):
            if w[row, column] == 0 and regions[row, column] >= 0 and _mean_around(w, regions, row, column):
                queue[end], queued[row, column], end = row * width + column, True, end + 1
    start = 0
    while start < end:
        ring, start = range(start, end), end
        for place in ring:
            values[place] = _mean_around(filled, regions, queue[place] // width, queue[place] % width)
        for place in ring:
            row, column = divmod(queue[place], width)
            filled[row, column] = values[place]
            for r in range(max(row - 1, 0), min(row + 2, height)):
                for c in range(max(column - 1, 0), min(column + 2, width)):
                    if w[r, c] == 0 and not queued[r, c] and regions[r, c] == regions[row, column]:
                        queue[end], queued[r, c], end = r * width + c, True, end + 1
    return filled


@inline
def _mean_around(w: Array, regions: Array, row: int, column: int) -> float:
    total, count = 0.0, 0
    for r in range(max(row - 1, 0), min(row + 2, w.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, w.shape[1])):
            if w[r, c] > 0 and regions[r, c] == regions[row, column]:
                total, count = total + w[r, c], count + 1
    return total / count if count else 0.0


@kernel
def links(cloud: Cloud, normals: Array, max_turn: float) -> tuple[Array, Array]:
    """Each cell's links that pass the jump criterion, and those that also pass the curvature criterion.

    `max_turn` is the paper's t_U, in radians per cell width of distance in space.
    """
    height, width = cloud.w.shape
    unbroken, smooth = np.zeros((height, width), np.uint8), np.zeros((height, width), np.uint8)
    for row in range(height):
        for column in range(width):
            w = cloud.w[row, column]
            for bit in range(RIGHT, DOWN + 1):
                r, c = row + bit - 1, column + 2 - bit
                if w == 0 or r == height or c == width or cloud.w[r, c] == 0:
                    continue
                change = abs(cloud.w[r, c] - w)
                if change > jump_limit(cloud, row, column):
                    continue
                unbroken[row, column] |= bit
                squared_distance, squared_turn = 1 + (change / (w * cloud.pitch)) ** 2, 0.0
                for axis in range(3):  # The chord stands for the angle, which is small.
                    squared_turn += (normals[row, column, axis] - normals[r, c, axis]) ** 2
                if squared_turn <= max_turn**2 * squared_distance:
                    smooth[row, column] |= bit
    return unbroken, smooth


def links_within(labels: Array) -> Array:
    """The links between all neighbours that have the same label."""
    bits = np.zeros(labels.shape, np.uint8)
    bits[:, :-1] = (labels[:, :-1] == labels[:, 1:]) * np.uint8(RIGHT)
    bits[:-1] |= (labels[:-1] == labels[1:]) * np.uint8(DOWN)
    return bits


@kernel
def split(regions: Array, linked: Array) -> Array:
    """The pieces of each region that hang together by links, numbered from 0 in reading order."""
    width, labels, bits = regions.shape[1], regions.ravel(), linked.ravel()
    parent = np.empty(labels.size, np.uint32)
    for cell in range(labels.size):
        parent[cell] = cell
        if labels[cell] < 0:
            continue
        if cell > 0 and bits[cell - 1] & RIGHT and labels[cell - 1] == labels[cell]:
            parent[cell] = parent[cell - 1]
        if cell >= width and bits[cell - width] & DOWN and labels[cell - width] == labels[cell]:
            here, above = find_root(parent, np.uint32(cell)), find_root(parent, np.uint32(cell - width))  # type: ignore[arg-type]
            parent[max(here, above)] = min(here, above)
    pieces, count = np.full(labels.size, -1, np.int32), 0
    for cell in range(labels.size):
        if labels[cell] >= 0:
            pieces[cell] = count if parent[cell] == cell else pieces[parent[cell]]
            count += parent[cell] == cell
    return pieces.reshape(regions.shape)


def attach_detail(cloud: Cloud, regions: Array, smooth: Array, family: Array) -> Array:
    """Each region's parent: itself if it is smooth, or the smooth one that most of its points are nearest.

    Distances are Mahalanobis distances in (u, v, disparity). A region votes only for those of its own
    `family` number, and has the parent -1 if none of them is smooth.
    """
    order, starts = counting_order(regions.ravel() + np.int32(1), len(smooth) + 1)
    cells = order[starts[1] :]
    points = np.column_stack([channel.ravel()[cells] for channel in (cloud.x, cloud.y, cloud.w)])
    starts, classes = starts[1:] - starts[1], np.flatnonzero(smooth)
    classes = classes[np.argsort(family[classes], kind="stable")]
    means, covariances = _spread(points, starts, classes)
    # A flat region has next to no extent along its normal: a cell's width and the noise are the least.
    noise = cloud.noise.ravel()[cells[starts[classes]]]
    covariances += np.diag([1.0, 1.0, 0]) * cloud.pitch**2 + np.diag([0, 0, 1.0]) * noise[:, None, None] ** 2
    rivals = np.stack([np.searchsorted(family[classes], family, side) for side in ("left", "right")], axis=1)
    rivals[smooth] = 0
    winners = _vote(points, starts, rivals, means, np.linalg.inv(covariances))
    return np.where(smooth, np.arange(len(smooth)), np.append(classes, -1)[winners])


@kernel
def _spread(points: Array, starts: Array, classes: Array) -> tuple[Array, Array]:
    means, covariances = np.zeros((len(classes), 3)), np.zeros((len(classes), 3, 3))
    for index in range(len(classes)):
        members = range(starts[classes[index]], starts[classes[index] + 1])
        share = 1 / len(members)
        for point in members:
            for i in range(3):
                means[index, i] += share * points[point, i]
        for point in members:
            for i in range(3):
                for j in range(3):
                    product = (points[point, i] - means[index, i]) * (points[point, j] - means[index, j])
                    covariances[index, i, j] += share * product
    return means, covariances


@kernel
def _vote(points: Array, starts: Array, rivals: Array, means: Array, precisions: Array) -> Array:
    winners, votes = np.full(len(rivals), -1, np.int64), np.zeros(len(means), np.int64)
    for region in range(len(rivals)):
        first, last, most = rivals[region, 0], rivals[region, 1], 0
        if first == last:
            continue
        votes[first:last] = 0
        for point in range(
            starts[region], starts[region + 1], 1 + (starts[region + 1] - starts[region]) // VOTERS
        ):
            nearest, least = first, np.inf
            for rival in range(first, last):
                u, v = points[point, 0] - means[rival, 0], points[point, 1] - means[rival, 1]
                d, p = points[point, 2] - means[rival, 2], precisions[rival]
                distance = p[0, 0] * u * u + p[1, 1] * v * v + p[2, 2] * d * d
                distance += 2 * (p[0, 1] * u * v + p[0, 2] * u * d + p[1, 2] * v * d)
                if distance < least:
                    nearest, least = rival, distance
            votes[nearest] += 1
            if votes[nearest] > most:
                winners[region], most = nearest, votes[nearest]
    return winners
