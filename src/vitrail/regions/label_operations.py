"""Measuring, renumbering and cutting label maps, which are (h, w) int32, and -1 where there is no label."""

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel
from vitrail.regions.union_find import find_root

# The bits of a pixel's links to its neighbours.
RIGHT = 1
DOWN = 2


def totals(labels: Array, values: Array | None = None, count: int = 0) -> Array:
    """The sum of the values under each label, or each label's area."""
    return np.bincount(labels.ravel() + 1, None if values is None else values.ravel(), count + 1)[1:]


def relabel(labels: Array, numbers: Array) -> Array:
    """The label map with each label replaced by its number."""
    return np.append(numbers, -1).astype(np.int32).take(labels)


@kernel
def areas_and_perimeters(labels: Array, count: int) -> Array:
    """(2, count): each label's area and perimeter, in pixels. Holes and the frame count as outline."""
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


def links_within(labels: Array) -> Array:
    """The links between all neighbours that have the same label."""
    bits = np.zeros(labels.shape, np.uint8)
    bits[:, :-1] = (labels[:, :-1] == labels[:, 1:]) * np.uint8(RIGHT)
    bits[:-1] |= (labels[:-1] == labels[1:]) * np.uint8(DOWN)
    return bits


@kernel
def connected_pieces(regions: Array, linked: Array) -> Array:
    """The pieces of each region that hang together by links, numbered from 0 in reading order."""
    width = regions.shape[1]
    labels = regions.ravel()
    bits = linked.ravel()
    parent = np.empty(labels.size, np.uint32)
    for pixel in range(labels.size):
        parent[pixel] = pixel
        if labels[pixel] < 0:
            continue
        if pixel > 0 and bits[pixel - 1] & RIGHT and labels[pixel - 1] == labels[pixel]:
            parent[pixel] = parent[pixel - 1]
        if pixel >= width and bits[pixel - width] & DOWN and labels[pixel - width] == labels[pixel]:
            here = find_root(parent, np.uint32(pixel))  # type: ignore[arg-type]
            above = find_root(parent, np.uint32(pixel - width))  # type: ignore[arg-type]
            parent[max(here, above)] = min(here, above)
    pieces = np.full(labels.size, -1, np.int32)
    count = 0
    for pixel in range(labels.size):
        if labels[pixel] >= 0:
            pieces[pixel] = count if parent[pixel] == pixel else pieces[parent[pixel]]
            count += parent[pixel] == pixel
    return pieces.reshape(regions.shape)


@kernel
def bounding_boxes(labels: Array, count: int) -> Array:
    """x0, y0, x1, y1 of the labels 1..count. A label that does not occur has an x1 of 0."""
    boxes = np.zeros((count, 4), np.int64)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            index = labels[y, x] - 1
            if index >= 0:
                if boxes[index, 2] == 0:
                    boxes[index, 0] = x
                    boxes[index, 1] = y
                boxes[index, 0] = min(boxes[index, 0], x)
                boxes[index, 2] = max(boxes[index, 2], x + 1)
                boxes[index, 3] = y + 1
    return boxes


def border_pairs(labels: Array) -> tuple[Array, Array]:
    """The flat indices of each labelled pixel beside another label or none, and of that neighbour."""
    width = labels.shape[1]
    flat = labels.ravel()
    across = np.flatnonzero(flat[:-1] != flat[1:])
    across = across[across % width != width - 1]
    down = np.flatnonzero(flat[:-width] != flat[width:])
    here = np.concatenate([across, down, across + 1, down + width])
    there = np.concatenate([across + 1, down + width, across, down])
    labelled = flat[here] >= 0
    return here[labelled], there[labelled]


def nearest_labels(labels: Array) -> tuple[Array, Array]:
    """Each pixel's nearest label, and about how far that is. Some pixel must have one."""
    distance, index = cv2.distanceTransformWithLabels(
        (labels < 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels[labels >= 0].take(np.asarray(index, np.int32) - 1), distance


def renumbered(labels: Array, kept: Array) -> Array:
    """The label map with only the labels that a mask chooses, numbered from 0 in their order."""
    return relabel(labels, np.where(kept, np.cumsum(kept) - 1, -1))


def convex_hull(mask: Array) -> Array:
    """The filled convex hull of a mask that is not empty."""
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), (1,))
    return hull.view(bool)


def touching_labels(labels: Array, reach: int) -> Array:
    """(n, 2): the pairs of labels, lower first, that occur with `reach` pixels between them."""
    count = int(labels.max()) + 1
    keys = []
    for first, second in (
        (labels[:, : -reach - 1], labels[:, reach + 1 :]),
        (labels[: -reach - 1], labels[reach + 1 :]),
    ):
        meet = (first != second) & (first >= 0) & (second >= 0)
        low, high = np.sort([first[meet], second[meet]], axis=0).astype(np.int64)
        keys.append(low * count + high)
    return np.column_stack(np.divmod(np.unique(np.concatenate(keys)), max(count, 1)))
