"""The boundary for pictures: whatever users bring becomes upright 8-bit sRGB in one layout."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from vitrail.core.arrays import Array, settled
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing

ImageLike: TypeAlias = PathLike | Image.Image | Array

MAX_PIXELS = 120_000_000
# HEIC and its kin are listed so that, without a decoder, they are reported and not passed over.
PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)


def as_rgb(image: ImageLike) -> Array:
    """The picture as (h, w, 3) uint8, with any transparency laid on white. It may be the caller's array."""
    pixels = _pixels(image)
    if pixels.shape[2] == 4:
        layer = Image.fromarray(pixels)
        pixels = np.asarray(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer))[..., :3]
    return settled(pixels, np.uint8)


def as_rgba(image: ImageLike) -> Array:
    """The picture as a new (h, w, 4) uint8 array, opaque if it has no alpha."""
    pixels = _pixels(image)
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    rgba[..., : pixels.shape[2]] = pixels
    return rgba


def open_upright(path: PathLike) -> Image.Image:
    """Decode a file and apply its EXIF orientation, leaving its values as they are stored."""
    # A stream, since Pillow maps a named, uncompressed TIFF to memory, and then scrambles a turned one.
    with _decoding(str(path)), Path(path).open("rb") as stream, Image.open(stream) as picture:
        check_size(*picture.size, name=str(path))
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        return picture


def save_picture(path: PathLike, pixels: Array) -> None:
    """Write an array in the format that the suffix names, atomically."""
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, quality=92, compress_level=2)


def files_in(folder: PathLike, suffixes: frozenset[str] = PICTURE_SUFFIXES) -> list[Path]:
    """The files with these suffixes in and below a folder, sorted, without hidden files and folders."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found)


def check_size(width: int, height: int, name: str) -> None:
    """Refuse a picture that is empty or past the limit of pixels."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels: scale it down"
        )
    if width * height == 0:
        raise InputError(f"{name} is {width}x{height}: it has no pixels")


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Turn Pillow's errors into ones that name the picture and the cause."""
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than the limit of {MAX_PIXELS:,} pixels: scale it down") from error
    except UnidentifiedImageError as error:
        heic = Path(name).suffix.lower() in {".heic", ".heif"}
        cause = (
            "is HEIC, and no decoder is installed: save it as JPEG"
            if heic
            else "is not a known picture format"
        )
        raise InputError(f"{name} {cause}") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _pixels(image: ImageLike) -> Array:
    """(h, w, 3) or (h, w, 4) uint8, in any layout."""
    if isinstance(image, np.ndarray):
        return _from_array(image, "the picture array")
    if isinstance(image, Image.Image):
        name = str(getattr(image, "filename", None) or "the picture")
        check_size(*image.size, name=name)
        with _decoding(name):
            return _from_pillow(ImageOps.exif_transpose(image), name)
    if isinstance(image, str | os.PathLike):
        return _from_pillow(open_upright(image), str(image))
    raise InputError(f"a picture is a path, a Pillow image or an RGB array, not a {type(image).__name__}")


def _from_pillow(picture: Image.Image, name: str) -> Array:
    if picture.mode.startswith("I") or picture.mode == "F":  # Pillow's own conversion would clip these.
        values = np.asarray(picture)
        # Pillow keeps some 16-bit files in 32 bits. With no value past 255 the scale would be a guess.
        holds_16_bits = picture.mode == "I" and values.min() >= 0 and 0xFF < values.max() <= 0xFFFF
        holds_16_bits |= picture.mode == "I" and picture.format == "PPM"
        return _from_array(values.astype(np.uint16) if holds_16_bits else values, name)
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    colour = _in_srgb(picture)
    return np.asarray(colour if alpha is None else Image.merge("RGBA", (*colour.split(), alpha)))


def _in_srgb(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(picture.mode, "RGB")
    if picture.mode == "P":
        picture = picture.convert("RGBA")
    if picture.mode != mode:
        picture = picture.convert(mode)
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            picture = converted or picture
        except ImageCms.PyCMSError:
            pass  # Viewers too show a picture whose profile is broken or left over from another mode as sRGB.
    return picture if picture.mode == "RGB" else picture.convert("RGB")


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
    kind, size = array.dtype.kind, array.dtype.itemsize
    if (kind, size) == ("u", 1):
        return array
    if (kind, size) == ("u", 2):
        return ((array.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if kind not in "fb":
        raise InputError(f"{name} has type {array.dtype}: if it runs to 255, use array.astype('uint8')")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity: replace them, as with numpy.nan_to_num(array)")
    low, high = float(array.min()), float(array.max())
    if low < -0.5 / 255 or high > 1 + 0.5 / 255:
        raise InputError(
            f"{name} has floats from {low:g} to {high:g}, but they must lie in 0..1: "
            "use array / 255, or array.clip(0, 1)"
        )
    scaled: Array = np.rint(array.astype(np.float32) * 255).clip(0, 255)
    return scaled.astype(np.uint8)
