"""The fusion of colour regions and depth, step by step: section 3 of Sanfeliu et al. (2002).

Label maps are (h, w) int32 over the cloud's grid, and -1 where a cell has no label.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.depth.surfaces.cloud import Cloud, jump_limit
from vitrail.regions.label_operations import (
    DOWN,
    RIGHT,
    areas_and_perimeters,
    relabel,
    totals,
)
from vitrail.regions.union_find import counting_order

MIN_MEASURED = 0.25  # The share of a region that must have depth.
MIN_AREA = 40  # t_a, in cells.
MAX_COMPACTNESS = 150.0  # t_c: perimeter squared over area, which is 16 for a square.
MAX_VOTES = 24  # At most about this many points of a detail region vote.


def prune(regions: Array, w: Array, depth_range: tuple[float, float], min_measured: float) -> Array:
    """Drop the regions with too little measured depth, and those whose mean disparity is out of range."""
    area = totals(regions)
    measured = totals(regions, w > 0)
    summed = totals(regions, w)
    depth = measured / np.maximum(summed, 1e-30)
    kept = (measured >= min_measured * area) & (measured > 0)
    kept &= (depth >= depth_range[0]) & (depth <= depth_range[1])
    return relabel(regions, np.where(kept, np.arange(len(area)), -1))


def is_smooth(regions: Array, min_area: Array | float = MIN_AREA) -> Array:
    """Which regions are smooth (the paper's Omega), and not detail (its Gamma)."""
    area, perimeter = areas_and_perimeters(regions, int(regions.max()) + 1)
    smooth: Array = (area > min_area) & (perimeter**2 < MAX_COMPACTNESS * area)
    return smooth


@kernel
def fill(w: Array, regions: Array) -> Array:
    """Give unknown cells the mean of the known ones around them in their own region, ring by ring."""
    height, width = w.shape
    filled = w.copy()
    queued = np.zeros((height, width), np.bool_)
    queue = np.empty(w.size, np.int64)
    values = np.empty(w.size, np.float32)
    end = 0
    for row in range(height):
        for column in range(width):
            if w[row, column] == 0 and regions[row, column] >= 0 and _mean_around(w, regions, row, column):
                queue[end] = row * width + column
                queued[row, column] = True
                end += 1
    start = 0
    while start < end:
        ring = range(start, end)
        start = end
        for place in ring:
            values[place] = _mean_around(filled, regions, queue[place] // width, queue[place] % width)
        for place in ring:
            row, column = divmod(queue[place], width)
            filled[row, column] = values[place]
            for r in range(max(row - 1, 0), min(row + 2, height)):
                for c in range(max(column - 1, 0), min(column + 2, width)):
                    if w[r, c] == 0 and not queued[r, c] and regions[r, c] == regions[row, column]:
                        queue[end] = r * width + c
                        queued[r, c] = True
                        end += 1
    return filled


@inline
def _mean_around(w: Array, regions: Array, row: int, column: int) -> float:
    total = 0.0
    count = 0
    for r in range(max(row - 1, 0), min(row + 2, w.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, w.shape[1])):
            if w[r, c] > 0 and regions[r, c] == regions[row, column]:
                total += w[r, c]
                count += 1
    return total / count if count else 0.0


@kernel
def links(cloud: Cloud, normals: Array, max_curvature: float) -> tuple[Array, Array]:
    """Each cell's links that pass the jump criterion, and those that also pass the curvature criterion.

    `max_curvature` is the paper's t_U, in radians per cell width of distance in space.
    """
    height, width = cloud.w.shape
    unbroken = np.zeros((height, width), np.uint8)
    smooth = np.zeros((height, width), np.uint8)
    for row in range(height):
        for column in range(width):
            w = cloud.w[row, column]
            for bit in range(RIGHT, DOWN + 1):
                r = row + bit - 1
                c = column + 2 - bit
                if w == 0 or r == height or c == width or cloud.w[r, c] == 0:
                    continue
                change = abs(cloud.w[r, c] - w)
                if change > jump_limit(cloud, row, column):
                    continue
                unbroken[row, column] |= bit
                squared_distance = 1 + (change / (w * cloud.pitch)) ** 2
                squared_angle = 0.0
                for axis in range(3):  # The chord stands for the angle, which is small.
                    squared_angle += (normals[row, column, axis] - normals[r, c, axis]) ** 2
                if squared_angle <= max_curvature**2 * squared_distance:
                    smooth[row, column] |= bit
    return unbroken, smooth


def attach_detail(cloud: Cloud, regions: Array, smooth: Array, family: Array) -> Array:
    """Each region's parent: itself if it is smooth, or the smooth one that most of its points are nearest.

    Distances are Mahalanobis distances in (u, v, disparity). A region votes only for those of its own
    `family` number, and has the parent -1 if none of them is smooth.
    """
    order, starts = counting_order(regions.ravel() + np.int32(1), len(smooth) + 1)
    cells = order[starts[1] :]
    points = np.column_stack([channel.ravel()[cells] for channel in (cloud.x, cloud.y, cloud.w)])
    starts = starts[1:] - starts[1]
    classes = np.flatnonzero(smooth)
    classes = classes[np.argsort(family[classes], kind="stable")]
    means, covariances = _means_and_covariances(points, starts, classes)
    # A flat region has next to no extent along its normal: a cell's width and the noise are the least.
    noise = cloud.noise.ravel()[cells[starts[classes]]]
    covariances += np.diag([1.0, 1.0, 0]) * cloud.pitch**2 + np.diag([0, 0, 1.0]) * noise[:, None, None] ** 2
    rivals = np.stack([np.searchsorted(family[classes], family, side) for side in ("left", "right")], axis=1)
    rivals[smooth] = 0
    winners = _vote(points, starts, rivals, means, np.linalg.inv(covariances))
    return np.where(smooth, np.arange(len(smooth)), np.append(classes, -1)[winners])


@kernel
def _means_and_covariances(points: Array, starts: Array, classes: Array) -> tuple[Array, Array]:
    means = np.zeros((len(classes), 3))
    covariances = np.zeros((len(classes), 3, 3))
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
    winners = np.full(len(rivals), -1, np.int64)
    votes = np.zeros(len(means), np.int64)
    for region in range(len(rivals)):
        first = rivals[region, 0]
        last = rivals[region, 1]
        most = 0
        if first == last:
            continue
        votes[first:last] = 0
        stride = 1 + (starts[region + 1] - starts[region]) // MAX_VOTES
        for point in range(starts[region], starts[region + 1], stride):
            nearest = first
            least = np.inf
            for rival in range(first, last):
                u = points[point, 0] - means[rival, 0]
                v = points[point, 1] - means[rival, 1]
                d = points[point, 2] - means[rival, 2]
                p = precisions[rival]
                distance = p[0, 0] * u * u + p[1, 1] * v * v + p[2, 2] * d * d
                distance += 2 * (p[0, 1] * u * v + p[0, 2] * u * d + p[1, 2] * v * d)
                if distance < least:
                    nearest = rival
                    least = distance
            votes[nearest] += 1
            if votes[nearest] > most:
                winners[region] = nearest
                most = votes[nearest]
    return winners
