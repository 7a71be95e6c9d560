"""Where an object that moves steadily will be, and which new sighting continues it."""

from collections import deque
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array

MEMORY = 4  # sightings from which motion is judged
# How far from its predicted place an object may be found, in its own sizes.
REACH = 1.0  # and further by the length of the predicted step, since speed changes
FIRST_REACH = 4.0  # while its motion is unknown
RENAMED_REACH = 0.5  # under another name, as look-alikes are while they are far away
MAX_GROWTH = 2.5  # of its size, either way, against the prediction
NEVER = 1e6  # the cost of a link that is not allowed


class Place(NamedTuple):
    """Where whole objects are, even those that the frame cuts: one, or one a row."""

    centre: Array
    size: Array  # pixels along the longer side

    def shifted(self, shift: Array) -> "Place":
        return Place(self.centre + shift, self.size)


def place_around(points: Array) -> Place:
    """The place of (..., k, 2) points."""
    low = points.min(axis=-2)
    high = points.max(axis=-2)
    return Place((low + high) / 2, np.maximum(1.0, (high - low).max(axis=-1)))


class Motion:
    """An object's last few places. Their moments are in any one unit, and may run backwards."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Place]] = deque(maxlen=MEMORY)

    @property
    def is_known(self) -> bool:
        """Whether there is a speed to go by."""
        return len(self._recent) > 1

    def add(self, moment: float, place: Place) -> None:
        self._recent.append((moment, place))

    def predicted(self, moment: float) -> Place:
        """As a camera moves steadily, x / size, y / size and 1 / size change steadily."""
        first, before = self._recent[0]
        last, now = self._recent[-1]
        ahead = (moment - last) / (last - first or 1)
        growth = 1 / min(max(1 + ahead * (1 - float(now.size / before.size)), 1 / MAX_GROWTH), MAX_GROWTH)
        centre = now.centre + ahead * (now.centre - before.centre) * growth * now.size / before.size
        return Place(centre, now.size * growth)

    def costs(self, moment: float, places: Place, renamed: Array) -> Array:
        """How badly each of some places continues the motion, or `NEVER`."""
        expected = self.predicted(moment)
        last = self._recent[-1][1]
        size = np.maximum(places.size, last.size)
        miss = np.linalg.norm(places.centre - expected.centre, axis=-1) / size
        growth = np.abs(np.log(places.size / expected.size))
        step = np.linalg.norm(expected.centre - last.centre) / size
        reach = np.minimum(REACH + step, FIRST_REACH) if self.is_known else FIRST_REACH
        near = (miss <= np.where(renamed, RENAMED_REACH, reach)) & (growth <= np.log(MAX_GROWTH))
        # Squares favour all moving alike; a new name costs more than any distance under the old one.
        return np.where(near, miss**2 + growth**2 + renamed * 2 * FIRST_REACH**2, NEVER)


def cheapest_links(costs: Array) -> dict[int, int]:
    """The row that each column is linked to, in the cheapest assignment that is allowed."""
    allowed = costs < NEVER
    pairs = np.argwhere(allowed)
    if len(pairs) and max(allowed.sum(axis=0).max(), allowed.sum(axis=1).max()) > 1:
        from scipy.optimize import linear_sum_assignment  # It is slow to import, and seldom needed.

        pairs = np.transpose(linear_sum_assignment(costs))
    return {column: row for row, column in pairs.tolist() if allowed[row, column]}
