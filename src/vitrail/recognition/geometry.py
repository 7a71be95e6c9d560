"""Points, boxes and angles under poses."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline

MAX_STRETCH = 0.64  # 4.5 to 1, as at a slant of 77 degrees
SIDES = np.array([(np.cos(k * np.pi / 4), np.sin(k * np.pi / 4)) for k in range(8)])  # that may be hidden


def reflections(middles: Array, count: int) -> Array:
    """(n, count, 3, 3): the reflections in evenly spaced axes through each of (n, 2) points."""
    angles = 2 * np.pi * np.arange(count) / count
    linear = np.array([[np.cos(angles), np.sin(angles)], [np.sin(angles), -np.cos(angles)]]).transpose(
        2, 0, 1
    )
    maps = np.zeros((len(middles), count, 3, 3))
    maps[..., :2, :2] = linear
    maps[..., :2, 2:] = middles[:, None, :, None] - linear @ middles[:, None, :, None]
    maps[..., 2, 2] = 1
    return maps


def posed(points: Array, pose: Array) -> Array:
    """(..., k, 2) points under (..., 3, 3) homographies."""
    mapped: Array = points @ np.swapaxes(pose[..., :2], -1, -2) + pose[..., None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


def boxes_around(points: Array) -> Array:
    """The (..., 4) boxes of (..., k, 2) points."""
    return np.concatenate([points.min(-2), points.max(-2)], axis=-1)


@inline
def stretch_and_upright(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Of a 2x2 matrix: (s - 1) / (s + 1) if it stretches one way s times another, and cos(rotation)."""
    size = np.sqrt((a + d) ** 2 + (c - b) ** 2)
    return np.sqrt((a - d) ** 2 + (c + b) ** 2) / size, (a + d) / size


def overlaps(box: Array, boxes: Array, *, of_box: bool = False) -> Array:
    """The intersection of one box with (..., 4) others, over their union, or over the one box's area."""
    shared = np.maximum(np.minimum(box[2:], boxes[..., 2:]) - np.maximum(box[:2], boxes[..., :2]), 0).prod(-1)
    union = (box[2:] - box[:2]).prod() + (
        0 if of_box else (boxes[..., 2:] - boxes[..., :2]).prod(-1) - shared
    )
    ratio: Array = shared / np.maximum(union, 1e-9)
    return ratio


@inline
def apply(pose: Array, x: float, y: float) -> tuple[float, float]:
    """One point under a homography."""
    scale = 1 / (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])
    return (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) * scale, (
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]
    ) * scale


@inline
def jacobian(pose: Array, x: float, y: float) -> tuple[float, float, float, float]:
    """A homography's derivative at a point, row by row."""
    scale = 1 / (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])
    u, v = apply(pose, x, y)
    a = pose[0, 0] - u * pose[2, 0]
    b = pose[0, 1] - u * pose[2, 1]
    c = pose[1, 0] - v * pose[2, 0]
    d = pose[1, 1] - v * pose[2, 1]
    return a * scale, b * scale, c * scale, d * scale
