"""One attributed graph and one oriented box for each object."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.objects.cloud import Cloud
from vitrail.depth.objects.facets import Facets
from vitrail.depth.objects.fusion import (
    MIN_AREA,
    attach_detail,
    is_smooth,
    links_within,
    outlines,
    relabel,
    split,
    totals,
)
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.adjacency import trace_borders

MIN_PART = 0.02  # The share of its object that a smooth region needs to be a vertex.
BOX_POINTS = 600  # About how many points a box is fitted to.
STRAYS = 0.015  # The share of them that may lie beyond each of its sides.


def object_graphs(
    cloud: Cloud, lab: Array, regions: Array, smooth_links: Array, objects: Array
) -> list[AttributedGraph]:
    """A graph for each object, whose vertices are its smooth regions with their detail attached."""
    count = int(objects.max()) + 1
    if count == 0:
        return []
    pieces = split(objects, smooth_links & links_within(regions))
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


def points_of(cloud: Cloud, cells: Array) -> Array:
    """(n, 3) metres at flat indices of the grid."""
    x, y, w = (channel.ravel()[cells].astype(np.float64) for channel in (cloud.x, cloud.y, cloud.w))
    return np.column_stack([x / w, y / w, 1 / w])


def _attributes(cloud: Cloud, lab: Array, parts: Array, owner: Array) -> dict[str, Array]:
    cells = np.flatnonzero(parts >= 0)
    part, points = parts.ravel()[cells].astype(np.intp), points_of(cloud, cells)
    size, perimeter = outlines(parts, len(owner))

    def means(*columns: Array) -> Array:
        return np.column_stack([np.bincount(part, column) / size for column in columns])

    centre = means(*points.T)
    offsets = (points - centre[part]).T
    products = means(*(offsets[i] * offsets[j] for i in range(3) for j in range(i, 3)))
    spread, axes = np.linalg.eigh(products[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3))
    facing = (axes[:, :, 0] * centre).sum(axis=1)
    slant = np.maximum(np.abs(facing) / centre[:, 2], 0.2)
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
    apart, turn = position[:, 0] - position[:, 1], normal[:, 0] - normal[:, 1]
    angle = 2 * np.degrees(np.arcsin(np.minimum(np.linalg.norm(turn, axis=1) / 2, 1)))
    return AttributedGraph(
        count,
        borders.arcs,
        vertex_attributes=attributes,
        arc_attributes={
            "distance": np.linalg.norm(apart, axis=1),
            "bend": np.copysign(angle, (apart * turn).sum(axis=1)),
        },
        arc_order=borders.order,
    )


def oriented_boxes(
    cloud: Cloud, facets: Facets, objects: Array, ups: list[Array]
) -> list[tuple[Array, Array, Array]]:
    """Each object's centre, extent (longest first) and axes, upright on a support or its largest face."""
    cells = np.flatnonzero((objects >= 0) & (facets.labels >= 0))
    owner, facet = objects.ravel()[cells], facets.labels.ravel()[cells]
    # On their facets' planes the points are free of the noise that would swell the box.
    points, planes = points_of(cloud, cells), facets.planes[facet]
    points /= np.clip((points * planes[:, :3]).sum(axis=1, keepdims=True), 0.98, 1.02)
    boxes, normals = [], facets.normals
    for label in range(int(objects.max()) + 1):
        own = np.flatnonzero(owner == label)
        face = normals[np.bincount(facet[own]).argmax()]
        up = next((up for up in ups[:1] if not 0.15 < abs(up @ face) < 0.99), face)
        boxes.append(_box(points[own], up))
    return boxes


def _box(points: Array, up: Array) -> tuple[Array, Array, Array]:
    """The box on `up` with the least ground area, around all but the few outermost points on each side."""
    points = points[:: 1 + len(points) // BOX_POINTS]
    ends, level = (
        np.array([0, -1]) + int(STRAYS * len(points)) * np.array([1, -1]),
        np.linalg.svd(up[None])[2][1:],
    )
    turns = np.linspace(0, np.pi, 90, endpoint=False)
    directions = np.column_stack([np.cos(turns), np.sin(turns)]) @ level
    widths = np.diff(np.sort((directions @ points.T).astype(np.float32))[:, ends]).reshape(2, 45)
    best = widths.prod(axis=0).argmin()
    axes = np.stack([directions[best], directions[best + 45], up])
    low, high = np.sort(axes @ points.T)[:, ends].T
    order = np.argsort(low - high)
    return (low + high) / 2 @ axes, (high - low)[order], axes[order] * np.sign(np.linalg.det(axes[order]))
