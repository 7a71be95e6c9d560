"""Pictures as the bytes of a file."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError

NOTEBOOK_SIDE = 1024  # pixels


def encoded(pixels: Array, kind: str, quality: int = 90) -> bytes:
    """An RGB or RGBA array as a "JPEG" or "PNG" file. Pillow would hold the GIL to encode in memory."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if kind == "JPEG" else [cv2.IMWRITE_PNG_COMPRESSION, 2]
    done, content = cv2.imencode(f".{kind}", bgr, options)
    if not done:
        raise InputError(f"a picture of {pixels.shape[1]}x{pixels.shape[0]} cannot be written as {kind}")
    return content.tobytes()


def for_notebook(rgb: Array) -> bytes:
    """A PNG that is no larger than a notebook shows."""
    shown = Image.fromarray(rgb)
    shown.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
    return encoded(np.asarray(shown), "PNG")


def plain_copy(path: Path | None, rgb: Array) -> tuple[str, bytes]:
    """The suffix and bytes of a picture for a data set, which every reader will see as `rgb`.

    That is the file itself, unless it is turned by EXIF or is no ordinary JPEG or PNG. A frame has no path.
    """
    if path is not None:
        with Image.open(path) as picture:
            upright = picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
            plain = picture.mode in ("RGB", "L") and not picture.has_transparency_data
            photo = picture.format in ("JPEG", "MPO")
        if upright and plain and path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            return path.suffix, path.read_bytes()
        if not photo:
            return ".png", encoded(rgb, "PNG")
    return ".jpg", encoded(rgb, "JPEG", quality=95)
