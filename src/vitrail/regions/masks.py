"""Masks that limit the work to a part of a picture."""

from typing import TypeAlias

import cv2
import numpy as np

from vitrail.core.arrays import Array, settled
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgba

Mask: TypeAlias = ImageLike


def as_mask(mask: Mask, shape: tuple[int, ...]) -> Array:
    """(h, w) booleans: where an (h, w) array is not zero, or where a picture is drawn.

    A picture with transparency is drawn where it is opaque; any other, where it is nearer to its
    brightest value than to black. So 0 and 1, 0 and 255, and the ringing of a JPEG file all work.
    """
    if isinstance(mask, np.ndarray) and mask.ndim == 2:
        if mask.dtype.kind not in "biuf" or not np.isfinite(mask).all():
            raise InputError("the mask must hold booleans or finite numbers, with 0 outside")
        inside = mask != 0
    else:
        rgba = as_rgba(mask)
        drawn = rgba[..., 3] if rgba[..., 3].min() < 128 else rgba[..., :3].max(axis=2)
        inside = drawn > drawn.max() // 2
    if inside.shape != shape:
        raise InputError(
            f"the mask is {inside.shape[1]}x{inside.shape[0]}, but the picture is {shape[1]}x{shape[0]}: "
            "give them one size"
        )
    return settled(inside, bool)


def window_of(inside: Array) -> tuple[slice, slice]:
    """The smallest box around a mask; one pixel if the mask is empty."""
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    return slice(y, y + max(height, 1)), slice(x, x + max(width, 1))


def filled_from_inside(rgb: Array, inside: Array) -> Array:
    """A copy in which each pixel outside takes the nearest colour inside, so that filters see nothing else."""
    if not inside.any():
        return rgb.copy()
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled: Array = rgb[inside].take(nearest - 1, axis=0)
    return filled
