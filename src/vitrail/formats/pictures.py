"""Pictures as files, and as their bytes."""

from pathlib import Path

import cv2
from PIL import Image, PngImagePlugin

from vitrail.core.arrays import Array
from vitrail.core.decoding import SOFTWARE, has_deep_colour, turn_of
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing
from vitrail.core.image import ImageLike, shrunk
from vitrail.core.pages import Page

NOTEBOOK_SIDE = 1024  # pixels
SAVED_QUALITY = 92  # of JPEG
DATA_SET_QUALITY = 95
MAX_JPEG_SIDE = 65_500  # pixels
PNG_COMPRESSION = 2  # Higher levels take several times as long, for little.
_PLAIN_FORMATS = {".jpg": ("JPEG", "MPO"), ".jpeg": ("JPEG", "MPO"), ".png": ("PNG",)}


def save_picture(path: PathLike, pixels: Array) -> None:
    """Write an array in the format that the suffix names, atomically."""
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, quality=SAVED_QUALITY, compress_level=PNG_COMPRESSION)


def save_drawing(path: PathLike, pixels: Array) -> None:
    """Write a PNG that names vitrail as its maker, so that a later run knows that it may replace it."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", SOFTWARE)
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, "PNG", compress_level=PNG_COMPRESSION, pnginfo=notes)


def encoded(pixels: Array, kind: str, quality: int = 90) -> bytes:
    """An RGB or RGBA array as a "JPEG" or "PNG" file. Pillow would hold the GIL to encode in memory."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR)
    options = (
        [cv2.IMWRITE_JPEG_QUALITY, quality]
        if kind == "JPEG"
        else [cv2.IMWRITE_PNG_COMPRESSION, PNG_COMPRESSION]
    )
    done, content = cv2.imencode(f".{kind}", bgr, options)
    if not done:
        raise InputError(f"a picture of {pixels.shape[1]}x{pixels.shape[0]} cannot be written as {kind}")
    return content.tobytes()


def for_notebook(rgb: Array) -> bytes:
    """A PNG that is no larger than a notebook shows."""
    return encoded(shrunk(rgb, NOTEBOOK_SIDE), "PNG")


def plain_copy(original: ImageLike, rgb: Array) -> tuple[str, bytes]:
    """The suffix and bytes of a picture for a data set, which every reader will see as `rgb`.

    That is the file itself, unless it is turned by EXIF or is no ordinary JPEG or PNG.
    """
    if isinstance(original, Page):
        return ".png", encoded(rgb, "PNG")
    if isinstance(path := original, Path):
        with Image.open(path) as picture:
            upright = turn_of(picture) is None
            plain = picture.mode in ("RGB", "L") and not picture.has_transparency_data
            plain &= not has_deep_colour(picture)
            plain &= picture.format in _PLAIN_FORMATS.get(path.suffix.lower(), ())
            photo = picture.format in _PLAIN_FORMATS[".jpg"]
        if upright and plain:
            return path.suffix, path.read_bytes()
        if not photo:
            return ".png", encoded(rgb, "PNG")
    return ".jpg", encoded(rgb, "JPEG", quality=DATA_SET_QUALITY)
