"""The seam of the recogniser: what any source of poses hands to verification."""

from enum import IntEnum
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arrays import Array

MAX_MEMBERS = 24


class Source(IntEnum):
    """Where a pose came from."""

    GIVEN = 0  # by a caller, such as a tracker
    REGIONS = 1
    PIECES = 2  # of contour
    COPIES = 3  # pixel for pixel
    ISLANDS = 4  # tiny marks on a flat background


PROPOSAL = np.dtype(
    [
        ("model", "i4"),
        ("pose", "f8", (3, 3)),  # model picture to scene
        ("score", "f8"),  # how worth verifying its source takes it to be, about as log odds
        ("source", "i4"),  # a `Source`
        ("exact", "?"),  # every pixel of the model's picture is there, margins included
        ("count", "i4"),
        ("members", "i4", MAX_MEMBERS),  # the graph's candidates that agree with it
    ],
    align=True,
)
Proposals: TypeAlias = Array  # records that have at least the fields of PROPOSAL


def bare_proposals(models: ArrayLike, poses: ArrayLike, scores: ArrayLike = 0.0) -> Proposals:
    """Proposals that no region stands behind, from (n,) indices of models and (n, 3, 3) poses."""
    proposals = np.zeros(np.size(models), PROPOSAL)
    proposals["model"] = models
    proposals["pose"] = poses
    proposals["score"] = scores
    return proposals


class Support(Protocol):
    """What a scene's graph can tell verification about poses, whichever source they came from."""

    def gather(self, proposals: Proposals) -> None:
        """Make each proposal's members the candidates that agree with its pose as it now stands, in place."""

    def relabel(self, places: Proposals) -> Proposals:
        """The other models and rotations that may be where these aligned poses are."""
