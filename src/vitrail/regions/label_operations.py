"""Measuring, renumbering and cutting label maps, which are (h, w) int32, and -1 where there is no label."""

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
