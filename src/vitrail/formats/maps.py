"""Maps of depth, disparity or labels: NumPy arrays, PFM, and pictures of one channel."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size, naming, open_upright
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing


def read_map(path: PathLike, *, indices: bool = False) -> Array:
    """The (h, w) values of a file as they are stored, in no particular unit.

    Args:
        indices: Whether a picture with a palette gives its indices, or is refused like any colour picture.
    """
    suffix = Path(path).suffix.lower()
    with naming(str(path)):
        if suffix == ".npy":
            return as_map(np.lib.format.open_memmap(path, mode="r"), str(path)).copy()
        # Pillow stretches a PGM to the full range, has no doubles, and misreads packed big-endian floats.
        if suffix in (".pgm", ".tif", ".tiff"):
            values = _through_opencv(Path(path))
        else:
            picture = open_upright(path)
            values = np.asarray(picture.convert("RGBA") if picture.mode == "P" and not indices else picture)
    if values.ndim == 3:
        raise InputError(
            f"{path} is a colour picture, not a map of numbers: give a 16-bit PNG, a TIFF, a PFM or .npy"
        )
    return as_map(values, str(path))


def as_map(values: Array, name: str) -> Array:
    """An array of numbers as (h, w), without a last axis of one."""
    values = np.asarray(values)
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(f"{name} is {values.shape} of {values.dtype}, and must be (height, width) numbers")
    check_size(values.shape[1], values.shape[0], name)
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def write_map(path: PathLike, values: Array) -> None:
    """Write an array as .npy, atomically."""
    with replacing(path) as draft, draft.open("wb") as stream:
        np.save(stream, values)


def _through_opencv(path: Path) -> Array:
    with path.open("rb") as stream:
        if path.suffix.lower() == ".pgm":
            size = Image.open(stream).size
        else:
            tags = Image.Exif()
            tags.load_from_fp(stream)
            size = tags.get(ExifTags.Base.ImageWidth, 0), tags.get(ExifTags.Base.ImageLength, 0)
    check_size(*size, name=str(path))
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("it is cut off, or its numbers are of a kind that OpenCV does not decode")
    return values
