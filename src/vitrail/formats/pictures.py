"""Pictures as the bytes of a file."""

import io
from pathlib import Path

from PIL import ExifTags, Image

from vitrail.core.arrays import Array


def encoded(pixels: Array, kind: str, quality: int = 90) -> bytes:
    """An array as a "JPEG" or "PNG" file."""
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, quality=quality, compress_level=2)
    return stream.getvalue()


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
