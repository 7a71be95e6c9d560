"""The limits that users may set on where objects are."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.fusion import prune
from vitrail.regions.label_operations import relabel, totals

# The least and the greatest x, y, z in metres: two triples, or six numbers.
Workspace: TypeAlias = Sequence[Sequence[float]] | Sequence[float] | Array

MIN_INSIDE = 0.5  # The share of an object that must be in the workspace.


class ObjectLimits:
    """A checked range of depth, and perhaps a box."""

    def __init__(
        self, depth_range: tuple[float, float] = (0, math.inf), workspace: Workspace | None = None
    ) -> None:
        if not 0 <= depth_range[0] < depth_range[1]:
            raise InputError(
                f"depth_range must be the nearest and then the farthest metres, not {depth_range}"
            )
        self.depth_range = depth_range
        self.corners = None if workspace is None else _corners(workspace)

    @property
    def has_box(self) -> bool:
        return self.corners is not None

    def select(self, objects: Array, cloud: Cloud, min_area: float) -> Array:
        """The label map with the objects that are within the limits and large enough, from the largest."""
        objects = prune(objects, cloud.w, self.depth_range, 0)
        area = totals(objects)
        if self.corners is not None:
            cells = np.flatnonzero(objects >= 0)
            points = points_of(cloud, cells)
            inside = ((points >= self.corners[0]) & (points <= self.corners[1])).all(axis=1)
            area[np.bincount(objects.ravel()[cells], inside, len(area)) < MIN_INSIDE * area] = 0
        order = np.argsort(-area, kind="stable")[: np.count_nonzero(area >= max(min_area, 1))]
        numbers = np.full(len(area), -1)
        numbers[order] = np.arange(len(order))
        return relabel(objects, numbers)


def _corners(workspace: Workspace) -> Array:
    problem = InputError(
        f"workspace must be the least x, y, z and then the greatest, in metres, not {workspace}"
    )
    try:
        corners = np.array(workspace, float)
    except (TypeError, ValueError) as error:
        raise problem from error
    if corners.shape not in {(6,), (2, 3)}:
        raise problem
    corners = corners.reshape(2, 3)
    if not (corners[0] < corners[1]).all():
        raise problem
    return corners
