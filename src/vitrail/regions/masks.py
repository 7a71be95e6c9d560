"""Masks that limit the work to a part of a picture."""

from typing import TypeAlias

import numpy as np

from vitrail.core.arrays import Array, settled
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgba

Mask: TypeAlias = ImageLike


def as_mask(mask: Mask, shape: tuple[int, ...]) -> Array:
    """(h, w) booleans, from an array that is not zero inside."""
    inside = mask != 0 if isinstance(mask, np.ndarray) else as_rgba(mask)[..., :3].any(axis=2)
    if inside.shape != shape:
        raise InputError(f"the mask has shape {inside.shape}, but the picture has {shape}")
    return settled(inside, bool)
