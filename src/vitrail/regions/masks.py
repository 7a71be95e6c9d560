"""Masks that limit the work to a part of a picture."""

import os
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from vitrail.core.arrays import Array, contiguous
from vitrail.core.decoding import open_upright
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgba

Mask: TypeAlias = ImageLike

OPAQUE = 128  # the least alpha of a pixel that is inside
_LOSSY_FORMATS = frozenset({"AVIF", "JPEG", "MPO", "WEBP"})


def as_mask(mask: Mask, shape: tuple[int, ...]) -> Array:
    """(h, w) booleans: where a picture with transparency is opaque, and any other mask is not zero."""
    source = open_upright(mask) if isinstance(mask, str | os.PathLike) else mask
    if isinstance(source, Image.Image) and source.mode[0] in "IF":  # Scaled to 8 bits, a 1 would become 0.
        source = np.asarray(source)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        if source.dtype.kind not in "biuf" or not np.isfinite(source).all():
            raise InputError("the mask must hold booleans or finite numbers, with 0 outside")
        inside = source != 0
    else:
        rgba = as_rgba(source)
        brightness = rgba[..., :3].max(axis=2)
        opaque = rgba[..., 3] >= OPAQUE
        ringing = brightness.max() // 2 if getattr(source, "format", None) in _LOSSY_FORMATS else 0
        inside = brightness > ringing if opaque.all() else opaque
    if inside.shape != shape:
        raise InputError(
            f"the mask is {inside.shape[1]}x{inside.shape[0]}, but the picture is {shape[1]}x{shape[0]}: "
            "give them one size"
        )
    return contiguous(inside, bool)


def window_around(inside: Array) -> tuple[slice, slice]:
    """The smallest box around a mask; one pixel if the mask is empty."""
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    return slice(y, y + max(height, 1)), slice(x, x + max(width, 1))


def filled_from_inside(rgb: Array, inside: Array) -> Array:
    """A copy in which each pixel outside takes the nearest colour inside, for the filters' sake."""
    if not inside.any():
        return rgb.copy()
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled: Array = rgb[inside].take(np.asarray(nearest, np.int32) - 1, axis=0)
    return filled
