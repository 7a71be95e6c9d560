"""Maps of depth or disparity: NumPy arrays, PFM, and 16-bit or float pictures."""

from pathlib import Path

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing
from vitrail.core.image import check_size, open_upright


def read_map(path: PathLike) -> Array:
    """The (h, w) values of a file as they are stored, in no particular unit."""
    if Path(path).suffix.lower() == ".npy":
        try:
            return as_map(np.lib.format.open_memmap(path, mode="r"), str(path)).copy()
        except InputError:
            raise
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} cannot be read as a NumPy array: {error}") from error
    picture = open_upright(path)
    if picture.mode not in {"L", "F"} and not picture.mode.startswith("I"):
        raise InputError(
            f"{path} is a colour picture ({picture.mode}), not a map of measurements: "
            "give a 16-bit PNG, a float TIFF, a PFM or a .npy file"
        )
    return np.asarray(picture)


def as_map(values: Array, name: str) -> Array:
    """An array of numbers as (h, w), without a last axis of one."""
    values = np.asarray(values)
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise InputError(f"{name} is {values.shape} of {values.dtype}, and must be (height, width) numbers")
    check_size(values.shape[1], values.shape[0], name)
    return values


def write_map(path: PathLike, values: Array) -> None:
    """Write an array as .npy, atomically."""
    with replacing(path) as draft:
        np.save(draft, values)
