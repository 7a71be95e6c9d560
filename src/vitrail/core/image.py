"""The boundary for pictures: whatever users bring becomes upright 8-bit sRGB in one layout."""

import os
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from vitrail.core.arrays import Array, contiguous
from vitrail.core.decoding import DEEP_COLOUR, check_size, in_srgb, naming, open_upright, upright
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.pages import Page, one_picture
from vitrail.core.sixteen_bits import as_eight_bits

ImageLike: TypeAlias = PathLike | Page | Image.Image | Array


def as_rgb(image: ImageLike) -> Array:
    """The picture as (h, w, 3) uint8, with any transparency laid on white. It may be the caller's array."""
    pixels = _pixels(image)
    if pixels.shape[2] == 4:
        layer = Image.fromarray(pixels)
        pixels = np.asarray(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer))[..., :3]
    return contiguous(pixels, np.uint8)


def as_rgba(image: ImageLike) -> Array:
    """The picture as a new (h, w, 4) uint8 array, opaque if it has no alpha."""
    pixels = _pixels(image)
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    rgba[..., : pixels.shape[2]] = pixels
    return rgba


def shrunk(picture: Array, longest_side: int) -> Array:
    """The picture, scaled down if it is longer than this; otherwise the same array."""
    scale = longest_side / max(picture.shape[:2])
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return picture if scale >= 1 else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def by_pixel_centres(homography: Array) -> Array:
    """A homography as OpenCV's warps take it. They count from the centres of pixels, and we from corners."""
    to_corner = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    centred: Array = np.linalg.inv(to_corner) @ homography @ to_corner
    return centred


def _pixels(image: ImageLike) -> Array:
    """(h, w, 3) or (h, w, 4) uint8, in any layout."""
    if isinstance(image, np.ndarray):
        return _from_array(image, "the picture array")
    if isinstance(image, Image.Image):
        name = str(getattr(image, "filename", None) or "the picture")
        with naming(name):
            return _from_pillow(upright(image, name), name)
    if isinstance(image, str | os.PathLike):
        image = one_picture(Path(image))
    if isinstance(image, Page):
        return _from_pillow(image.decoded(), str(image))
    if isinstance(image, Path):
        return _from_pillow(open_upright(image), str(image))
    raise InputError(f"a picture is a path, a Pillow image or an RGB array, not a {type(image).__name__}")


def _from_pillow(picture: Image.Image, name: str) -> Array:
    if picture.mode.startswith("I") or picture.mode == "F":  # Pillow's own conversion would clip these.
        values = np.asarray(picture)
        # Pillow keeps some 16-bit files in 32 bits. With no value past 255 the scale would be a guess.
        holds_16_bits = picture.mode == "I" and values.min() >= 0 and 0xFF < values.max() <= 0xFFFF
        holds_16_bits |= picture.mode == "I" and picture.format == "PPM"
        return _from_array(values.astype(np.uint16) if holds_16_bits else values, name)
    if DEEP_COLOUR in picture.info:
        pixels = as_eight_bits(picture.info[DEEP_COLOUR])
        profile = picture.info.get("icc_profile")
        picture = Image.fromarray(pixels)
        picture.info["icc_profile"] = profile
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    colour = in_srgb(picture)
    return np.asarray(colour if alpha is None else Image.merge("RGBA", (*colour.split(), alpha)))


def _from_array(array: Array, name: str) -> Array:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4:
        channels_first = array.ndim == 3 and array.shape[0] <= 4
        remedy = (
            "use array.transpose(1, 2, 0)" if channels_first else "give (height, width, 3) or (height, width)"
        )
        raise InputError(f"{name} has shape {array.shape}, but its channels must come last: {remedy}")
    check_size(array.shape[1], array.shape[0], name)
    pixels = _as_bytes(array, name)
    return pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels


def _as_bytes(array: Array, name: str) -> Array:
    kind = array.dtype.kind
    size = array.dtype.itemsize
    if (kind, size) == ("u", 1):
        return array
    if (kind, size) == ("u", 2):
        return as_eight_bits(array)
    if kind not in "fb":
        raise InputError(f"{name} has type {array.dtype}: if it runs to 255, use array.astype('uint8')")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity: replace them, as with numpy.nan_to_num(array)")
    low = float(array.min())
    high = float(array.max())
    if low < -0.5 / 255 or high > 1 + 0.5 / 255:
        raise InputError(
            f"{name} has floats from {low:g} to {high:g}, but they must lie in 0..1: "
            "use array / 255, or array.clip(0, 1)"
        )
    scaled: Array = np.rint(array.astype(np.float32) * 255).clip(0, 255)
    return scaled.astype(np.uint8)
