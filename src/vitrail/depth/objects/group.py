"""`group`: from colour and depth to one graph per object."""

import math
import os
from typing import Literal, NamedTuple

import cv2
import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array, contiguous
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.depth.camera import Camera, Unit
from vitrail.depth.inputs import MapLike, as_metres, sized_map
from vitrail.depth.objects.bodies import facet_colours, join_convex
from vitrail.depth.objects.boxes import Box, oriented_boxes
from vitrail.depth.objects.cloud import Cloud, cloud_of, grid_rays, grid_step, inverse_depth, normals
from vitrail.depth.objects.convexity import contacts_of
from vitrail.depth.objects.facets import Facets, facets_of, find_facets
from vitrail.depth.objects.fusion import (
    MIN_MEASURED,
    attach_detail,
    fill,
    is_smooth,
    links,
    prune,
)
from vitrail.depth.objects.occlusion import Bodies, reunite
from vitrail.depth.objects.scene import Scene, SceneArrays, SceneObject
from vitrail.depth.objects.supports import Plane, find_supports, without_ripples
from vitrail.depth.objects.surface_graphs import object_graphs
from vitrail.depth.objects.upsampling import to_pixels
from vitrail.formats.label_maps import read_labels
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.label_operations import (
    bounding_boxes,
    connected_pieces,
    links_within,
    relabel,
    totals,
)
from vitrail.regions.result import Segmentation
from vitrail.regions.segmenting import segment

MIN_OBJECT = 0.001  # The share of the picture that an object needs by default.
LEAST_OBJECT = 12  # And the pixels that it needs in a tiny one.
MAJORITY = 0.8  # The share of a region's measured cells that one object needs to be given its holes.


class GridObjects(NamedTuple):
    """A method's result on the grid."""

    objects: Array
    facets: Facets
    smooth_links: Array
    supports: list[Plane]


@checked_keywords
def group(
    colour: ImageLike,
    depth: MapLike,
    camera: Camera,
    *,
    depth_unit: Unit | None = None,
    regions: Segmentation | MapLike | None = None,
    depth_range: tuple[float, float] = (0, math.inf),
    min_pixels: int | None = None,
    method: Literal["convex", "paper"] = "convex",
) -> Scene:
    """Find the objects in a picture with depth, and describe each by a graph of its surfaces.

    Args:
        depth: (h, w) distances along the optical axis, registered to the picture, as an array or a file.
            0, negative, NaN and infinite values are unknown.
        depth_unit: "m", "cm", "mm", or the metres in one unit. By default floats are metres and integers
            are millimetres.
        regions: Your own segmentation of the picture. Pixels with a negative label are left out.
        depth_range: The nearest and farthest mean depth of an object, in metres.
        min_pixels: The least size of an object. By default, a thousandth of the picture.
        method: "paper" stops after the fusion of Sanfeliu et al. (2002), so each smooth region with its
            detail is an object. "convex" also takes out supporting planes and joins surfaces into bodies.
    """
    _check(camera, depth_range, min_pixels, method)
    rgb = as_rgb(colour)
    camera.check_size(rgb)
    metres = as_metres(depth, rgb.shape, depth_unit, camera.depth_unit)
    step = grid_step(rgb.shape, min_pixels or MIN_OBJECT * metres.size)
    rays = grid_rays(camera, rgb.shape, step)
    if (blind := np.isnan(rays[0])).any():
        metres[blind.repeat(step, 0).repeat(step, 1)[: len(metres), : metres.shape[1]]] = 0
    measured = inverse_depth(metres, camera, step)
    small = _reduced(rgb, step)
    lab = cv2.cvtColor(small * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
    colour_regions, wanted = _colour_regions(small, regions, rgb.shape, step)
    colour_regions[blind] = -1
    kept = prune(colour_regions, measured, depth_range if method == "paper" else (0, math.inf), MIN_MEASURED)
    filled = cloud_of(fill(measured, kept), measured, rays, camera, step)
    least = (min_pixels or max(MIN_OBJECT * metres.size, LEAST_OBJECT)) / step**2
    if method == "paper":
        found = _fused_regions(filled, kept)
    else:
        found = _convex_bodies(measured, filled, colour_regions, lab, least)
    objects = _selected(found, filled, depth_range, least)
    labels, metres = to_pixels(metres, filled, found.facets, objects, step)
    if wanted is not None:
        labels *= wanted
    graphs = object_graphs(filled, lab, colour_regions, found.smooth_links, objects)
    boxes = oriented_boxes(
        filled, found.facets, objects, found.supports[0].normal if found.supports else None
    )
    return _scene(SceneArrays(rgb.copy(), metres, labels, camera), graphs, boxes, found.supports)


def _fused_regions(cloud: Cloud, regions: Array) -> GridObjects:
    """The paper's steps: split smooth regions at jumps and curvature, sort again, and attach the detail."""
    _, smooth_links = _links(cloud)
    whole = relabel(regions, is_smooth(regions)) == 0
    pieces = connected_pieces(regions, np.where(whole, links_within(regions), smooth_links))
    smooth = is_smooth(pieces)
    parent = attach_detail(cloud, pieces, smooth, np.zeros(len(smooth), np.int64))
    return GridObjects(relabel(pieces, parent), facets_of(cloud, pieces), smooth_links, [])


def _convex_bodies(measured: Array, filled: Cloud, regions: Array, lab: Array, least: float) -> GridObjects:
    """Facets, less the supporting planes, joined into bodies, to which the detail is attached."""
    # A wide hole is filled with depth that continues no plane, so it gets its label only afterwards.
    narrow = cv2.morphologyEx(np.sign(measured), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cloud = filled._replace(w=filled.w * narrow)
    unbroken, smooth_links = _links(cloud)
    facets = find_facets(cloud, np.where(cloud.w > 0, regions, np.int32(-1)), unbroken, smooth_links)
    contacts = contacts_of(cloud, facets)
    supports, background = find_supports(cloud, facets, contacts)
    colours = facet_colours(facets, lab)
    body, curved = join_convex(facets, contacts.among(~background), colours)
    body = _with_detail(cloud, facets, body, background, unbroken, least)
    body = reunite(Bodies(body, background, facets, colours), cloud, contacts, curved)
    body = without_ripples(body, facets, supports, least)
    holes = (filled.w > 0) & (cloud.w == 0)
    objects = _with_holes(relabel(facets.labels, body), regions, cloud.w > 0, holes)
    beside_holes = cv2.dilate(holes.view(np.uint8), np.ones((3, 3), np.uint8))
    return GridObjects(objects, facets, smooth_links | beside_holes * links_within(objects), supports)


def _with_detail(
    cloud: Cloud, facets: Facets, body: Array, background: Array, unbroken: Array, least: float
) -> Array:
    """Let the facets of bodies too small to stand alone vote among those that no jump parts them from."""
    own = np.arange(len(body))
    labels = relabel(facets.labels, np.where(background, -1, own))
    family = np.rint(totals(facets.labels, connected_pieces(np.minimum(labels, 0), unbroken)) / facets.area)
    large = ~background & (np.bincount(body, facets.area)[body] >= least)
    parent = attach_detail(cloud, labels, large, family)
    # Where there is nothing but detail, as on a plant, the whole cluster is one body.
    _, first, cluster = np.unique(family, return_index=True, return_inverse=True)
    return np.where(background, own, np.where(parent >= 0, body[parent], first[cluster]))


def _with_holes(objects: Array, regions: Array, known: Array, holes: Array) -> Array:
    """Give the filled cells of a region to the object that holds nearly all of its measured ones."""
    inside = (objects >= 0) & (regions >= 0)
    span = int(objects.max()) + 1
    keys, votes = np.unique(regions[inside].astype(np.int64) * span + objects[inside], return_counts=True)
    region, label = np.divmod(keys, max(span, 1))
    measured = totals(regions, known)
    clear = votes >= MAJORITY * measured[region]
    owner = np.full(len(measured), -1)
    owner[region[clear]] = label[clear]
    return np.where(holes, relabel(regions, owner), objects)


def _links(cloud: Cloud) -> tuple[Array, Array]:
    known = cloud.w > 0
    roughness = cloud.noise[known].sum() / max(cloud.w[known].sum() * cloud.pitch, 1e-30)
    return links(cloud, normals(cloud, 2), 0.15 + 0.3 * float(roughness))


def _selected(found: GridObjects, cloud: Cloud, depth_range: tuple[float, float], least: float) -> Array:
    """The objects that are large enough and in range, numbered from the largest."""
    objects = prune(found.objects, cloud.w, depth_range, 0)
    area = totals(objects)
    order = np.argsort(-area, kind="stable")[: np.count_nonzero(area >= max(least, 1))]
    numbers = np.full(len(area), -1)
    numbers[order] = np.arange(len(order))
    return relabel(objects, numbers)


def _scene(
    frame: SceneArrays,
    graphs: list[AttributedGraph],
    boxes: list[Box],
    supports: list[Plane],
) -> Scene:
    windows = bounding_boxes(frame.labels, len(graphs))
    present = windows[:, 2] > 0
    if not present.all():  # Each pixel of a tiny object can go to a neighbour.
        frame.labels[...] = np.cumsum([False, *present])[frame.labels]
    objects = [
        SceneObject(label, tuple(windows[index].tolist()), *boxes[index], graphs[index], frame)
        for label, index in enumerate(np.flatnonzero(present).tolist(), 1)
    ]
    planes = np.array([[*plane.normal, plane.distance] for plane in supports]).reshape(-1, 4)
    return Scene(tuple(objects), frame.labels, planes, frame.colour, frame.depth, frame.camera)


def _reduced(rgb: Array, step: int) -> Array:
    padded = cv2.copyMakeBorder(rgb, 0, -rgb.shape[0] % step, 0, -rgb.shape[1] % step, cv2.BORDER_REPLICATE)
    return cv2.resize(
        padded, (padded.shape[1] // step, padded.shape[0] // step), interpolation=cv2.INTER_AREA
    )


def _colour_regions(
    small: Array, given: Segmentation | MapLike | None, shape: tuple[int, ...], step: int
) -> tuple[Array, Array | None]:
    """Regions on the grid, from 0, and the mask of the pixels that the user's own regions cover."""
    if given is None:
        return segment(small, method="felzenszwalb", k=100, sigma=0.5, min_size=12).labels, None
    given = read_labels(given) if isinstance(given, str | os.PathLike) else given
    labels, name = sized_map(
        given.labels if isinstance(given, Segmentation) else given, shape, "the segmentation"
    )
    if labels.dtype.kind == "f":
        raise InputError(f"{name} holds floats, and must hold integer labels: use labels.astype(int)")
    rows, columns = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in labels.shape)
    cells = labels[np.ix_(rows, columns)]
    numbers = np.unique(cells, return_inverse=True)[1].reshape(cells.shape)
    return connected_pieces(
        contiguous(np.where(cells < 0, -1, numbers), np.int32), links_within(cells)
    ), labels >= 0


def _check(camera: Camera, depth_range: tuple[float, float], min_pixels: int | None, method: str) -> None:
    if not isinstance(camera, Camera):
        raise InputError(f"camera must be a Camera, not a {type(camera).__name__}: see Camera.from_file")
    if not 0 <= depth_range[0] < depth_range[1]:
        raise InputError(f"depth_range must be the nearest and then the farthest metres, not {depth_range}")
    if min_pixels is not None and min_pixels < 1:
        raise InputError(f"min_pixels must be at least 1, not {min_pixels}")
    check_choice("method", method, ["convex", "paper"])
