"""A hierarchy of regions: small ones, and the order in which they merge."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.regions.union_find import roots_of


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested partitions of a picture.

    Attributes:
        leaves: (h, w) int32 labels of the finest partition, and -1 outside the mask.
        merges: (m, 2) pairs of regions, in order. A region goes by its lowest leaf, which comes first.
        levels: (m,) the level of each merge, never falling. The default cut is at 1.

    >>> halves = Hierarchy(np.array([[0, 1]]), merges=np.array([[0, 1]]), levels=np.array([3.0]))
    >>> halves.labels().tolist(), halves.labels(level=5).tolist()
    ([[0, 1]], [[0, 0]])
    """

    leaves: Array
    merges: Array
    levels: Array

    @checked_keywords
    def labels(self, *, regions: int | None = None, level: float | None = None) -> Array:
        """One of the partitions.

        Args:
            regions: How many regions there should be, or as near to that as the hierarchy allows.
            level: The level up to which regions merge instead. The default is 1, and lower is finer.

        Returns:
            (h, w) int32 labels from 0 up, and -1 outside the mask.
        """
        check_cut(regions, level)
        count = int(self.leaves.max()) + 1
        if regions is None:
            done = int(np.searchsorted(self.levels, 1 if level is None else level, side="right"))
        else:
            done = max(count - int(regions), 0)
        return regions_after(self.merges[:done], count)[self.leaves]

    def __repr__(self) -> str:
        return f"Hierarchy({self.leaves.max() + 1} leaves, {len(self.merges)} merges)"


def regions_after(merges: Array, count: int) -> Array:
    """The number of each leaf's region after these merges, and a last -1 for pixels outside the mask."""
    lowest = np.arange(count)
    lowest[merges[:, 1]] = merges[:, 0]
    return np.append(np.unique(roots_of(lowest), return_inverse=True)[1], -1).astype(np.int32)


def check_cut(regions: int | None, level: float | None) -> None:
    """Refuse a place to cut that cannot be meant."""
    if regions is not None and level is not None:
        raise InputError("give either regions or level, not both")
    if regions is not None and not (isinstance(regions, Integral) and regions >= 1):
        raise InputError(f"regions must be a whole number from 1 up, not {regions!r}")
    if level is not None and not (isinstance(level, Real) and level >= 0):
        raise InputError(f"level must be a number from 0 up, not {level!r}")
