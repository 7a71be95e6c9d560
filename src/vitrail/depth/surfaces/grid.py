"""A frame of colour and depth, checked and reduced to the working grid."""

import os
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, contiguous
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.depth.camera import Camera, Unit
from vitrail.depth.inputs import MapLike, as_metres, check_registered, sized_map
from vitrail.depth.surfaces.cloud import Cloud, cloud_of, grid_rays, grid_step, inverse_depth
from vitrail.depth.surfaces.fusion import MIN_MEASURED, fill, prune
from vitrail.formats.label_maps import read_labels
from vitrail.regions.label_operations import connected_pieces, links_within
from vitrail.regions.result import Segmentation
from vitrail.regions.segmenting import segment

MIN_OBJECT = 0.001  # The share of the picture that an object needs by default.
LEAST_OBJECT = 12  # And the pixels that it needs in a tiny one.


class Grid(NamedTuple):
    """A frame in pixels and in cells."""

    rgb: Array
    metres: Array  # 0 where unknown.
    wanted: Array | None  # The pixels that the user's own regions cover.
    camera: Camera
    step: int  # Pixels along the side of a cell. The other fields are in cells.
    lab: Array
    regions: Array  # Of colour.
    measured: Array  # Inverse depth, 0 where unknown.
    cloud: Cloud  # The same, filled in each region that is measured well enough.
    min_area: float  # Of an object.


def grid_of(
    colour: ImageLike,
    depth: MapLike,
    camera: Camera,
    *,
    depth_unit: Unit | None = None,
    regions: Segmentation | MapLike | None = None,
    min_pixels: int | None = None,
) -> Grid:
    """Read and reduce a frame. The arguments are those of `group`."""
    if not isinstance(camera, Camera):
        raise InputError(f"camera must be a Camera, not a {type(camera).__name__}: see Camera.from_file")
    if min_pixels is not None and min_pixels < 1:
        raise InputError(f"min_pixels must be at least 1, not {min_pixels}")
    check_registered(colour, depth)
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
    filled = fill(measured, prune(colour_regions, measured, (0, np.inf), MIN_MEASURED))
    cloud = cloud_of(filled, measured, rays, camera, step)
    min_area = (min_pixels or max(MIN_OBJECT * metres.size, LEAST_OBJECT)) / step**2
    return Grid(rgb, metres, wanted, camera, step, lab, colour_regions, measured, cloud, min_area)


def at_cells(pixels: Array, step: int) -> Array:
    """A map's values at the middle of each cell."""
    rows, columns = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in pixels.shape)
    cells: Array = pixels[np.ix_(rows, columns)]
    return cells


def _reduced(rgb: Array, step: int) -> Array:
    padded = cv2.copyMakeBorder(rgb, 0, -rgb.shape[0] % step, 0, -rgb.shape[1] % step, cv2.BORDER_REPLICATE)
    size = padded.shape[1] // step, padded.shape[0] // step
    return cv2.resize(padded, size, interpolation=cv2.INTER_AREA)


def _colour_regions(
    small: Array, given: Segmentation | MapLike | None, shape: tuple[int, ...], step: int
) -> tuple[Array, Array | None]:
    """Regions on the grid, from 0, and the mask of the pixels that the user's own regions cover."""
    if given is None:
        return segment(small, method="felzenszwalb", k=100, sigma=0.5, min_size=12).labels, None
    given = read_labels(given) if isinstance(given, str | os.PathLike) else given
    given = given.labels if isinstance(given, Segmentation) else given
    labels, name = sized_map(given, shape, "the segmentation")
    if labels.dtype.kind == "f":
        raise InputError(f"{name} holds floats, and must hold integer labels: use labels.astype(int)")
    cells = at_cells(labels, step)
    numbers = np.unique(cells, return_inverse=True)[1].reshape(cells.shape)
    numbered = contiguous(np.where(cells < 0, -1, numbers), np.int32)
    return connected_pieces(numbered, links_within(cells)), labels >= 0
