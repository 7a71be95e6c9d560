"""Points, boxes and angles under poses."""

import numpy as np

from vitrail.core.arrays import Array


def posed(points: Array, pose: Array) -> Array:
    """(..., k, 2) points under (..., 3, 3) homographies."""
    mapped: Array = points @ np.swapaxes(pose[..., :2], -1, -2) + pose[..., None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


def boxes_around(points: Array) -> Array:
    """The (..., 4) boxes of (..., k, 2) points."""
    return np.concatenate([points.min(-2), points.max(-2)], axis=-1)


def shared_areas(boxes: Array) -> Array:
    """The (n, n) areas that boxes have in common. The diagonal holds their own."""
    sides: Array = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
