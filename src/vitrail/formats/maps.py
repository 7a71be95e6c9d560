"""Maps of depth, disparity or labels: NumPy arrays, PFM, and pictures of one channel."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    IMAGELENGTH,
    IMAGEWIDTH,
    PHOTOMETRIC_INTERPRETATION,
    ImageFileDirectory_v2,
)

from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size, naming, open_upright
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing


def read_map(path: PathLike, *, indices: bool = False) -> Array:
    """The (h, w) values of a file as they are stored, in no particular unit.

    Args:
        indices: Whether a picture with a palette gives its indices, or is refused like any colour picture.
    """
    with naming(str(path)):
        if Path(path).suffix.lower() == ".npy":
            return as_map(np.lib.format.open_memmap(path, mode="r"), str(path)).copy()
        if _is_beyond_pillow(Path(path)):
            return as_map(_through_opencv(Path(path)), str(path))
        picture = open_upright(path)
        if len(picture.getbands()) > 1 or (picture.mode == "P" and not indices):
            raise InputError(
                f"{path} is a colour picture ({picture.mode}), not a map of numbers: "
                "give a 16-bit PNG, a TIFF of one channel, a PFM or a .npy file"
            )
        return as_map(_as_stored(picture, Path(path)), str(path))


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


def _is_beyond_pillow(path: Path) -> bool:
    """Whether it is a TIFF of 64 bits, which Pillow refuses, or of 32 big-endian ones, which it garbles."""
    with path.open("rb") as stream:
        header = stream.read(16)
        if not header.startswith((b"II*\0", b"MM\0*", b"II+\0")):
            return False
        tags = ImageFileDirectory_v2(header if header[2:3] == b"+" else header[:8])
        stream.seek(tags.next)
        tags.load(stream)
    if tags.get(BITSPERSAMPLE) != (64,) and (tags.get(BITSPERSAMPLE), tags.prefix) != ((32,), b"MM"):
        return False
    check_size(tags.get(IMAGEWIDTH, 0), tags.get(IMAGELENGTH, 0), str(path))
    return True


def _through_opencv(path: Path) -> Array:
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("it is cut off, or compressed in a way that OpenCV does not decode")
    return values


def _as_stored(picture: Image.Image, path: Path) -> Array:
    """Undo what Pillow does for the eye: it inverts a TIFF whose zero is white, and stretches a PGM."""
    values = np.asarray(picture)
    if picture.format == "TIFF" and picture.mode in ("1", "L"):
        return ~values if picture.getexif().get(PHOTOMETRIC_INTERPRETATION) == 0 else values
    if picture.format == "PPM" and picture.mode in ("L", "I"):
        greatest = int(re.sub(rb"#[^\r\n]*", b"", path.read_bytes()).split(maxsplit=4)[3])
        kind = np.uint8 if greatest <= 255 else np.uint16
        values = np.rint(values * (greatest / np.iinfo(kind).max)).astype(kind)
    return values
