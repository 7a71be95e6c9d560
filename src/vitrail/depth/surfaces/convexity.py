"""How neighbouring facets meet: convexly, concavely, smoothly, or across a jump."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel
from vitrail.depth.surfaces.cloud import Cloud, jump_limit
from vitrail.depth.surfaces.facets import Facets

SHADOW = 3  # Cells of unknown depth across which two facets still meet.
SLACK = 1.5  # Cells by which the line where two planes cross may miss the facets' border.
JUMP_SAY = 0.01  # How much a side across a jump counts towards the sign of a bend.
STEP = 2.0  # Deviations of noise by which two planes may miss each other at the border.


class Contacts(NamedTuple):
    """One row for each pair of neighbours. Lengths are in cells."""

    pairs: Array  # (m, 2), the lower label first.
    length: Array
    touching: Array  # The length along which the two surfaces meet in space.
    ahead: Array  # The length along which the first hides the second, less the reverse.
    bend: Array  # Radians between the normals: positive if convex, negative if concave.

    def among(self, chosen: Array) -> "Contacts":
        """Those between the facets that a mask chooses."""
        kept = chosen[self.pairs].all(axis=1)
        return Contacts(*(column[kept] for column in self))


def contacts_of(cloud: Cloud, facets: Facets) -> Contacts:
    """Measure every border between two facets."""
    sides = _sides(cloud, facets.labels, facets.planes)
    count = len(facets.planes)
    keys, border = np.unique(
        sides[:, 0].astype(np.int64) * count + sides[:, 1].astype(np.int64), return_inverse=True
    )
    pairs = np.column_stack(np.divmod(keys, max(count, 1)))
    touching, ahead, ridge = (np.bincount(border, column, len(keys)) for column in sides[:, 2:].T)
    normals = facets.normals
    angle = np.arccos((normals[pairs[:, 0]] * normals[pairs[:, 1]]).sum(axis=1).clip(-1, 1))
    return Contacts(
        pairs, np.bincount(border, minlength=len(keys)), touching, ahead, np.copysign(angle, ridge)
    )


@kernel
def _sides(cloud: Cloud, labels: Array, planes: Array) -> Array:
    """For each side between two facets: the labels, if they touch, which is ahead, and how it bends."""
    height, width = labels.shape
    sides = np.empty((2 * labels.size, 5))
    count = 0
    for row in range(height):
        for column in range(width):
            here = labels[row, column]
            for down in range(2 if here >= 0 else 0):
                r = row + down
                c = column + 1 - down
                apart = 1
                while r < height and c < width and cloud.w[r, c] == 0 and apart <= SHADOW:
                    r += down
                    c = c + 1 - down
                    apart += 1
                if r == height or c == width or labels[r, c] < 0 or labels[r, c] == here:
                    continue
                there = labels[r, c]
                a = planes[here, 0] - planes[there, 0]
                b = planes[here, 1] - planes[there, 1]
                x = (cloud.x[row, column] + cloud.x[r, c]) / 2
                y = (cloud.y[row, column] + cloud.y[r, c]) / 2
                gap = a * x + b * y + planes[here, 2] - planes[there, 2]
                allowed = STEP * np.sqrt(planes[here, 3] ** 2 + planes[there, 3] ** 2)
                allowed += (SLACK + (apart - 1) / 2) * cloud.pitch * np.sqrt(a * a + b * b)
                change = cloud.w[row, column] - cloud.w[r, c]
                touching = abs(gap) < allowed and abs(change) < apart * jump_limit(cloud, row, column)
                sides[count, 0] = min(here, there)
                sides[count, 1] = max(here, there)
                sides[count, 2] = touching
                sides[count, 3] = 0 if touching else 1 if (change > 0) == (here < there) else -1
                sides[count, 4] = (b if down else a) * (1 if touching else JUMP_SAY)
                count += 1
    return sides[:count]
