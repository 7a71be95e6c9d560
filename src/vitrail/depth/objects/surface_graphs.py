"""One attributed graph and one oriented box for each object."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.fusion import (
    MIN_AREA,
    attach_detail,
    is_smooth,
)
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.adjacency import trace_borders
from vitrail.regions.label_operations import (
    areas_and_perimeters,
    connected_pieces,
    links_within,
    relabel,
    totals,
)

MIN_PART = 0.02  # The share of its object that a smooth region needs to be a vertex.
MIN_COSINE = 0.2  # A surface that is seen more obliquely is not taken to be any larger.


def object_graphs(
    cloud: Cloud, lab: Array, regions: Array, smooth_links: Array, objects: Array
) -> list[AttributedGraph]:
    """A graph for each object, whose vertices are its smooth regions with their detail attached."""
    count = int(objects.max()) + 1
    if count == 0:
        return []
    pieces = connected_pieces(objects, smooth_links & links_within(regions))
    area = totals(pieces)
    owner = np.rint(totals(pieces, objects) / area).astype(np.int64)
    smooth = is_smooth(pieces, np.maximum(MIN_AREA / 2, MIN_PART * totals(objects)[owner]))
    by_area = np.argsort(-area, kind="stable")
    smooth[by_area[np.unique(owner[by_area], return_index=True)[1]]] = True  # No object is all detail.
    parent = attach_detail(cloud, pieces, smooth, owner)
    vertices = by_area[smooth[by_area]]
    numbers = np.zeros(len(area), np.int64)
    numbers[vertices] = np.arange(len(vertices))
    parts = relabel(pieces, numbers[parent])
    attributes = _attributes(cloud, lab, parts, owner[vertices])
    attributes["detail"] = 1 - area[vertices] / totals(parts)
    whole = _graph(parts, attributes)
    return [whole.subgraph(owner[vertices] == label) for label in range(count)]


def _attributes(cloud: Cloud, lab: Array, parts: Array, owner: Array) -> dict[str, Array]:
    cells = np.flatnonzero(parts >= 0)
    part = parts.ravel()[cells].astype(np.intp)
    points = points_of(cloud, cells)
    size, perimeter = areas_and_perimeters(parts, len(owner))

    def means(*columns: Array) -> Array:
        return np.column_stack([np.bincount(part, column) / size for column in columns])

    centre = means(*points.T)
    offsets = (points - centre[part]).T
    products = means(*(offsets[i] * offsets[j] for i in range(3) for j in range(i, 3)))
    spread, axes = np.linalg.eigh(products[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3))
    facing = (axes[:, :, 0] * centre).sum(axis=1)
    slant = np.maximum(np.abs(facing) / centre[:, 2], MIN_COSINE)
    noise = means(cloud.noise.ravel()[cells])[:, 0] * centre[:, 2] * np.abs(facing)
    width = cloud.pitch * centre[:, 2]
    middle = (
        np.column_stack([np.bincount(owner, size * axis) for axis in centre.T])
        / np.bincount(owner, size)[:, None]
    )
    return {
        "position": centre - middle[owner],
        "normal": axes[:, :, 0] * np.where(facing > 0, -1, 1)[:, None],
        # An arc of curvature k, with the variance s along it, has the variance (k s)^2 / 5 across.
        "curvature": np.sqrt(5 * np.maximum(spread[:, 0] - noise**2, 0)) / (spread[:, 2] + width**2),
        "area": size * width**2 / slant,
        "compactness": perimeter**2 / size,
        "lab": means(*lab.reshape(-1, 3)[cells].T),
    }


def _graph(parts: Array, attributes: dict[str, Array]) -> AttributedGraph:
    count = len(attributes["area"])
    borders = trace_borders(parts, np.zeros((*parts.shape, 1), np.uint8), count)
    position, normal = (attributes[name][borders.arcs] for name in ("position", "normal"))
    apart = position[:, 0] - position[:, 1]
    change = normal[:, 0] - normal[:, 1]
    angle = 2 * np.degrees(np.arcsin(np.minimum(np.linalg.norm(change, axis=1) / 2, 1)))
    return AttributedGraph(
        count,
        borders.arcs,
        vertex_attributes=attributes,
        arc_attributes={
            "distance": np.linalg.norm(apart, axis=1),
            "bend": np.copysign(angle, (apart * change).sum(axis=1)),
        },
        arc_order=borders.order,
    )
