"""From the working grid back to the picture's own pixels."""

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.depth.surfaces.facets import Facets


def to_pixels(depth: Array, cloud: Cloud, facets: Facets, objects: Array, step: int) -> tuple[Array, Array]:
    """Labels from 1, and metres, at full size. A pixel on a border joins the plane that it is nearest.

    `objects` labels the cells. Where a pixel has no depth, it takes its cell's if it is part of an object.
    """
    window = np.ones((3, 3), np.uint8)
    wide = objects.astype(np.float32)
    border = cv2.morphologyEx(wide, cv2.MORPH_GRADIENT, window) > 0
    # Beside cells that stay unknown, a pixel without depth may belong to their region: it gets none.
    filled = np.where(cv2.erode(cloud.w, window) > 0, cloud.w, np.float32(0))
    return _paint(depth, cloud, facets.labels, facets.planes, objects, border, filled, step)


@kernel
def _paint(
    depth: Array,
    cloud: Cloud,
    facets: Array,
    planes: Array,
    objects: Array,
    border: Array,
    filled: Array,
    step: int,
) -> tuple[Array, Array]:
    labels = np.zeros(depth.shape, np.int32)
    metres = np.empty_like(depth)
    for v in range(depth.shape[0]):
        row = v // step
        for column in range(objects.shape[1]):
            own = objects[row, column]
            for u in range(column * step, min(column * step + step, depth.shape[1])):
                z = depth[v, np.uint64(u)]
                label = own
                if z == 0:
                    known = own >= 0 and filled[row, column] > 0
                    z, label = (1 / filled[row, column], own) if known else (np.nan, -1)
                elif border[row, column]:
                    middle = (step - 1) / 2
                    label = _nearest(
                        cloud, facets, planes, objects, (v - middle) / step, (u - middle) / step, 1 / z
                    )
                labels[v, np.uint64(u)] = label + 1
                metres[v, np.uint64(u)] = z
    return labels, metres


@inline
def _nearest(
    cloud: Cloud, facets: Array, planes: Array, objects: Array, row: float, column: float, w: float
) -> int:
    """The object of whichever of the four cells around a point best predicts its inverse depth."""
    label = -1
    least = np.inf
    for r in range(max(int(row), 0), min(int(row + 2), objects.shape[0])):
        for c in range(max(int(column), 0), min(int(column + 2), objects.shape[1])):
            expected = cloud.w[r, c]
            facet = facets[r, c]
            if facet >= 0:
                expected += (planes[facet, 0] * (column - c) + planes[facet, 1] * (row - r)) * cloud.pitch
            cost = abs(w - expected) + cloud.noise[r, c] * (abs(row - r) + abs(column - c))
            if cost < least:
                label = objects[r, c]
                least = cost
    return label
