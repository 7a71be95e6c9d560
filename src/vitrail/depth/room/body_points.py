"""The bodies of a label map as a sample of their points, for questions about all of them at once."""

from functools import cached_property

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.room.planes import frame_lengths
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.colours import mean_colours
from vitrail.regions.label_operations import totals

POINTS = 4000  # About how many stand for all bodies.
CUT_OFF = 0.4  # The length along which the frame cuts a body off, over the square root of its area.


class BodyPoints:
    """`points` in metres, each with its `owner`. Every other array has a row for each label.

    Args:
        labels: The bodies, on cells that have depth.
        piles: A label map in which all that touches has one number.
    """

    def __init__(self, cloud: Cloud, labels: Array, piles: Array, lab: Array) -> None:
        cells = np.flatnonzero(labels >= 0)
        owner = labels.ravel()[cells]
        self.area = totals(owner)
        one_each = np.zeros(len(self.area), np.int64)
        one_each[owner] = cells
        cells = np.concatenate([cells[:: 1 + len(cells) // POINTS], one_each[self.area > 0]])
        self.points = points_of(cloud, cells)
        self.owner = labels.ravel()[cells].astype(np.int64)
        self.colour = mean_colours(self.owner, lab.reshape(-1, 3)[cells])
        self.cut_off = frame_lengths(labels, cloud.w > 0, len(self.area)) > CUT_OFF * np.sqrt(self.area)
        self._cloud = cloud
        self._sizes = np.bincount(self.owner).clip(1)
        self._piles = piles.ravel()[cells] + 1

    @cached_property
    def distance(self) -> Array:
        """From the camera."""
        return self.mean(np.linalg.norm(self.points, axis=1))

    @cached_property
    def length(self) -> Array:
        """That of a rod which is spread as widely."""
        variance = sum(self.mean(axis**2) - self.mean(axis) ** 2 for axis in self.points.T)
        length: Array = np.sqrt(12 * np.maximum(variance, 0))
        return length

    def seen_towards(self, places: Array) -> Array:
        """(n, 3): what the camera measures in the direction of each place, or the nearest. NaN if nothing."""
        x, y, w = self._cloud[:3]
        height, width = w.shape
        slopes = places[:, :2] / places[:, 2:].clip(1e-9)
        columns = np.searchsorted(x[height // 2], slopes[:, 0]).clip(0, width - 1)
        rows = np.searchsorted(y[:, width // 2], slopes[:, 1]).clip(0, height - 1)
        known = w[rows, columns] > 0
        seen = np.full(places.shape, np.nan)
        seen[known] = points_of(self._cloud, (rows * width + columns)[known])
        return seen

    def mean(self, values: Array) -> Array:
        """Each body's mean of a value for each point."""
        means: Array = np.bincount(self.owner, values) / self._sizes
        return means

    def span(self, values: Array) -> tuple[Array, Array]:
        """Each body's least and greatest."""
        return _span(self.owner, values)

    def pile_span(self, values: Array) -> tuple[Array, Array]:
        """The least and greatest over all that each body touches."""
        low, high = _span(self._piles, values)
        return self.span(low[self._piles])[0], self.span(high[self._piles])[1]


def _span(owner: Array, values: Array) -> tuple[Array, Array]:
    low = np.full(owner.max(initial=-1) + 1, values.max(initial=0))
    high = np.full(len(low), values.min(initial=0))
    np.minimum.at(low, owner, values)
    np.maximum.at(high, owner, values)
    return low, high
