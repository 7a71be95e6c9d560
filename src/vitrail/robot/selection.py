"""Which part of a frame is meant when an object is shown: a mask, a box, a point, or the middle."""

import math
from collections.abc import Sequence

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.depth.objects.extraction import GridObjects, standing_objects
from vitrail.depth.room.limits import ObjectLimits
from vitrail.depth.surfaces.fusion import fill
from vitrail.depth.surfaces.grid import Grid, at_cells
from vitrail.regions.label_operations import relabel, totals
from vitrail.regions.masks import Mask, as_mask
from vitrail.robot.object_views import MIN_CELLS

MIN_MEASURED = 0.1  # The share of a mask that needs depth.
IN_BOX = 0.75  # The share of an object that is in the box, if it is a piece of what is meant.
MIN_FILL = 0.15  # The share of the box that what is meant fills.
# Shares of the picture's diagonal.
POINT_REACH = 0.02  # How far from its object a point may be.
MIDDLE_REACH = 0.25  # And the middle of the picture from the object that is meant by default.
MIDDLE_DECAY = 4  # Over that reach, what a cell counts falls by this power of e.


def selected(
    grid: Grid, mask: Mask | None, box: Sequence[float] | None, point: Sequence[float] | None
) -> GridObjects:
    """The grouping of a frame whose only object is the one that is meant."""
    check_one_choice(mask, box, point)
    if mask is not None:
        return _masked(grid, at_cells(as_mask(mask, grid.metres.shape), grid.step))
    height, width = grid.metres.shape
    corners = None if box is None else _checked("box", box, "x0, y0, x1, y1", grid)
    place = np.array([width, height]) / 2 if point is None else _checked("point", point, "x, y", grid)
    reach = (MIDDLE_REACH if point is None else POINT_REACH) * math.hypot(width, height)
    # What is held up to the camera stands on nothing, so in the end all bodies are tried.
    for anywhere in False, True:
        found = standing_objects(grid, anywhere)
        objects = ObjectLimits().select(found.objects, found.cloud, max(grid.min_area, MIN_CELLS))
        if corners is not None:
            meant = _in_box(objects, corners / grid.step)
        else:
            meant = _nearest(objects, place / grid.step, reach / grid.step, by_middle=point is None)
        if (meant & (found.facets.labels >= 0)).sum() >= MIN_CELLS:
            return _only(found, meant)
        if box is None and point is None and found.up is not None:
            break  # On an empty table, the furniture behind it is not what is meant.
    where = (
        "in the box"
        if box is not None
        else "in the middle of the picture"
        if point is None
        else "at the point"
    )
    raise InputError(
        f"there is no object {where}: stand it on a table where its depth is measured, or give a mask"
    )


def check_one_choice(*choices: object) -> None:
    """Refuse more than one way of saying which object is meant."""
    if sum(choice is not None for choice in choices) > 1:
        raise InputError("give one of a mask, a box and a point, and not several")


def _checked(name: str, values: Sequence[float], form: str, grid: Grid) -> Array:
    height, width = grid.metres.shape
    problem = InputError(f"the {name} must be {form} in the {width}x{height} picture, not {values}")
    try:
        corners = np.array(values, float).reshape(len(form.split()) // 2, 2)
    except (TypeError, ValueError) as error:
        raise problem from error
    in_picture = (corners[-1] >= 0).all() and (corners[0] < [width, height]).all()
    if not (in_picture and np.isfinite(corners).all() and (np.diff(corners, axis=0) > 0).all()):
        raise problem
    return corners.ravel()


def _masked(grid: Grid, mask: Array) -> GridObjects:
    found = standing_objects(grid)
    measured = mask & (found.facets.labels >= 0)
    if measured.sum() < max(MIN_CELLS, MIN_MEASURED * mask.sum()):
        raise InputError(
            "the mask is empty or tiny, or almost none of it has depth: "
            "show the object where its depth is measured"
        )
    filled = fill(grid.measured, mask.astype(np.int32) - 1)
    return _only(
        found._replace(cloud=found.cloud._replace(w=np.where(mask, filled, found.cloud.w))),
        mask & (filled > 0),
    )


def _in_box(objects: Array, corners: Array) -> Array:
    """The objects that are mostly in a box, or else the part in it of the one that fills it most."""
    x0, y0, x1, y1 = np.rint(corners).clip(0).astype(int)
    box = np.zeros(objects.shape, bool)
    box[y0:y1, x0:x1] = True
    inside = totals(objects, box)
    meant = inside > IN_BOX * totals(objects)
    if len(inside) and inside[meant].sum() < MIN_FILL * box.sum():
        meant = (inside == inside.max()) & (inside > MIN_FILL * box.sum())
    chosen: Array = box & (relabel(objects, meant) > 0)
    return chosen


def _nearest(objects: Array, place: Array, reach: float, by_middle: bool) -> Array:
    """The object nearest a place: by its nearest cell, or with `by_middle` by all of them and by its size."""
    rows, columns = np.indices(objects.shape)
    distance = np.hypot(columns + 0.5 - place[0], rows + 0.5 - place[1])
    within = (objects >= 0) & (distance <= reach)
    if not within.any():
        return np.zeros(objects.shape, bool)
    if by_middle:
        label = totals(objects, within * np.exp(-MIDDLE_DECAY * distance / reach)).argmax()
    else:
        label = objects[within][distance[within].argmin()]
    chosen: Array = objects == label
    return chosen


def _only(found: GridObjects, mask: Array) -> GridObjects:
    return found._replace(objects=mask.astype(np.int32) - 1)
