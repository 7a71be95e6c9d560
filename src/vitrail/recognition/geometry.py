"""Points, boxes and angles under poses."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline

MAX_STRETCH = 0.64  # 4.5 to 1, as at a slant of 77 degrees


def posed(points: Array, pose: Array) -> Array:
    """(..., k, 2) points under (..., 3, 3) homographies."""
    mapped: Array = points @ np.swapaxes(pose[..., :2], -1, -2) + pose[..., None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


def boxes_around(points: Array) -> Array:
    """The (..., 4) boxes of (..., k, 2) points."""
    return np.concatenate([points.min(-2), points.max(-2)], axis=-1)


@inline
def stretch_and_upright(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Of a 2x2 matrix: (s - 1) / (s + 1) if it stretches one way s times another, and its turn's cosine."""
    size = np.sqrt((a + d) ** 2 + (c - b) ** 2)
    return np.sqrt((a - d) ** 2 + (c + b) ** 2) / size, (a + d) / size
