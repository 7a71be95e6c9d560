"""Label maps as files that other tools read. A negative label means outside, and comes back as -1."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing
from vitrail.formats.maps import read_map, write_map
from vitrail.formats.pictures import save_picture

PNG_OUTSIDE = 0xFFFF
_HIGHEST = {".png": PNG_OUTSIDE - 1, ".tif": 2**31 - 1, ".tiff": 2**31 - 1, ".npy": 2**31 - 1}


@checked_keywords
def write_labels(path: PathLike, labels: ArrayLike) -> None:
    """Write a label map, or refuse if the format would lose any label.

    Args:
        path: A .png file (16 bits), or a .tiff or .npy file (32 bits).
        labels: (h, w) integers. Negative ones mean outside.

    >>> write_labels("labels.png", [[0, 1], [-1, 1]])
    """
    values = np.asarray(labels)
    suffix = _suffix(path)
    _check(path, values)
    if values.max() > _HIGHEST[suffix]:
        remedy = "write .tiff or .npy" if suffix == ".png" else "number them from 0"
        raise InputError(
            f"{path} cannot hold label {values.max():,}, only up to {_HIGHEST[suffix]:,}: {remedy}"
        )
    values = _as_int32(values)
    if suffix == ".png":
        save_picture(path, values.astype(np.uint16))  # -1 wraps to PNG_OUTSIDE
    elif suffix == ".npy":
        write_map(path, values)
    else:
        with replacing(path) as draft:
            Image.fromarray(values).save(draft, compression="tiff_adobe_deflate")


@checked_keywords
def read_labels(path: PathLike) -> Array:
    """Read a label map.

    Args:
        path: A .png, .tiff or .npy file. A picture with a palette gives its indices.

    Returns:
        (h, w) int32 labels, with -1 for outside.

    >>> write_labels("labels.tiff", [[0, 70_000, -5]])
    >>> read_labels("labels.tiff").tolist()
    [[0, 70000, -1]]
    """
    suffix = _suffix(path)
    values = read_map(path, indices=True)
    _check(path, values)
    if values.max() > _HIGHEST[".npy"]:
        raise InputError(f"{path} holds labels past 32 bits: number them from 0")
    labels = _as_int32(values)
    if suffix == ".png":
        labels[labels == PNG_OUTSIDE] = -1
    return labels


def _suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _HIGHEST:
        raise InputError(f"{path}: a file of labels ends in .png, .tiff or .npy")
    return suffix


def _check(path: PathLike, values: Array) -> None:
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "iub":
        raise InputError(f"{path}: labels are (height, width) integers, not {values.shape} of {values.dtype}")


def _as_int32(values: Array) -> Array:
    labels = np.array(values, np.int32, order="C")
    labels[values < 0] = -1
    return labels
