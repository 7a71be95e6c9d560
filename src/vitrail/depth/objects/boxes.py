"""An oriented box around what is seen of each object."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.facets import Facets

BOX_POINTS = 600  # About how many points a box is fitted to.
STRAYS = 0.015  # The share of them that may lie beyond each of its sides.
MAX_CORRECTION = 0.02  # The share of its depth by which a point may be moved onto its facet.
LEANING = 0.15, 0.99  # The cosines between the vertical and a face that is neither upright nor level.
ROTATIONS = 45  # How many are tried in a quarter of a circle.


class OrientedBox(NamedTuple):
    """A centre, the sides (longest first), and their directions as rows."""

    centre: Array
    extent: Array
    axes: Array


def oriented_boxes(cloud: Cloud, facets: Facets, objects: Array, up: Array | None) -> list[OrientedBox]:
    """Each object's box, which stands on the support whose normal is `up`, or else on its largest face."""
    cells = np.flatnonzero((objects >= 0) & (facets.labels >= 0))
    owner = objects.ravel()[cells]
    facet = facets.labels.ravel()[cells]
    # On their facets' planes the points are free of the noise that would swell the box.
    points = points_of(cloud, cells)
    overshoot = (points * facets.planes[facet, :3]).sum(axis=1, keepdims=True)
    points /= overshoot.clip(1 - MAX_CORRECTION, 1 + MAX_CORRECTION)
    normals = facets.normals
    boxes = []
    for label in range(int(objects.max()) + 1):
        own = np.flatnonzero(owner == label)
        face = normals[np.bincount(facet[own]).argmax()]
        base = face if up is None or LEANING[0] < abs(up @ face) < LEANING[1] else up
        boxes.append(upright_box(points[own], base))
    return boxes


def upright_box(points: Array, up: Array) -> OrientedBox:
    """The box along `up` with the least base, around all but the few outermost points on each side."""
    points = points[:: 1 + len(points) // BOX_POINTS]
    strays = int(STRAYS * len(points))
    ends = [strays, -1 - strays]
    level = np.linalg.svd(up[None])[2][1:]
    angles = np.linspace(0, np.pi, 2 * ROTATIONS, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ level
    widths = np.diff(np.sort((directions @ points.T).astype(np.float32))[:, ends]).reshape(2, ROTATIONS)
    best = widths.prod(axis=0).argmin()
    axes = np.stack([directions[best], directions[best + ROTATIONS], up])
    low, high = np.sort(axes @ points.T)[:, ends].T
    order = np.argsort(low - high)
    handedness = np.sign(np.linalg.det(axes[order]))
    return OrientedBox((low + high) / 2 @ axes, (high - low)[order], axes[order] * handedness)
