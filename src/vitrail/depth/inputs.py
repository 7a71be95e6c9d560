"""The boundary for depth: whatever users bring becomes float32 metres of the picture's size."""

import os
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from PIL import Image

from vitrail.core.arrays import Array, contiguous
from vitrail.core.decoding import QUARTER_TURNS, stored_turn, turn_of
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike, as_rgb
from vitrail.depth.camera import Unit, metres_in, unmatched
from vitrail.formats.maps import as_map, read_map

MapLike: TypeAlias = PathLike | Array

PLAUSIBLE = 0.02, 100.0  # Metres: where the median depth must lie, unless its unit is stated.
PLAUSIBLE_IF_STATED = 0.002, 300.0
POSSIBLE = 1e-6, 1e6  # Metres: where any depth must lie to count as measured.
MAX_NEAREST = 4.0  # Metres. A 16-bit map with nothing nearer may as well be a table in units of 0.1 mm.
NEAR_SHARE = 0.02  # of the pixels, which may be nearer as noise
OPENCV_SCALE = 16  # by which its matchers multiply disparities
MEDIAN_SAMPLES = 2000  # pixels that are enough to judge the unit by


def sized_map(values: MapLike, shape: tuple[int, ...], what: str) -> tuple[Array, str]:
    """A map of the picture's size, from a file or an array, and its name for messages."""
    if isinstance(values, str | os.PathLike):
        name = str(values)
        array = read_map(values)
    else:
        name = what
        array = as_map(values, what)
    if array.shape != shape[:2]:
        raise InputError(
            f"{name} is {array.shape[1]}x{array.shape[0]}, but the picture is {shape[1]}x{shape[0]}: "
            "give one that is registered to the picture"
        )
    return array, name


def as_metres(depth: MapLike, shape: tuple[int, ...], unit: Unit | None, integer_unit: float | None) -> Array:
    """A new array of metres, 0 where unknown. With no unit, floats are metres and integers millimetres."""
    values, name = sized_map(depth, shape, "the depth map")
    whole = values.dtype.kind != "f"
    if unit is None and whole and values.dtype.itemsize == 1:
        raise InputError(f"{name} has 8 bits, like a picture of depth: give the measurements, or their unit")
    scale = metres_in(unit) if unit is not None else (integer_unit or 0.001) if whole else 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        metres = contiguous(values if scale == 1 else values / (1 / scale), np.float32)
    known = (metres > POSSIBLE[0]) & (metres < POSSIBLE[1])
    if whole:
        known &= values != np.iinfo(values.dtype).max  # How some drivers say "too far".
    some = values.ravel()[np.flatnonzero(known)[:: 1 + known.size // MEDIAN_SAMPLES]]
    typical = float(np.median(some)) * scale if some.size else 1.0
    low, high = PLAUSIBLE if unit is None else PLAUSIBLE_IF_STATED
    if not low <= typical <= high:
        reading = {1.0: "metres", 0.001: "millimetres"}.get(scale, f"units of {scale:g} m")
        raise InputError(
            f"{name}, read as {reading}, puts the scene {typical:.3g} m away: "
            "state its unit with depth_unit (--depth-unit), as m, cm, mm or a number of metres"
        )
    is_assumed = unit is None and integer_unit is None and values.dtype.kind != "f" and values.itemsize == 2
    if is_assumed and some.size and (nearest := np.quantile(some, NEAR_SHARE) * scale) > MAX_NEAREST:
        raise InputError(
            f"{name}, read as millimetres, has nothing nearer than {nearest:.1f} m, so it may be in finer "
            "units: state its unit with depth_unit (--depth-unit), as mm, or as 0.0001 for 0.1 mm"
        )
    return contiguous(np.where(known, metres, np.float32(0)), np.float32)


def as_disparity(disparity: MapLike, shape: tuple[int, ...], scale: float | None) -> Array:
    """Pixels from a stored map that was multiplied by `scale`. NaN where it is 0 or marks no match."""
    values, name = sized_map(disparity, shape, "the disparity map")
    if scale is None and values.dtype.kind != "f":
        raise InputError(
            f"{name} holds integers: state what its disparities were multiplied by with --disparity-scale, "
            "such as 1, 16 for OpenCV or 256 for KITTI"
        )
    if scale is not None and not 0 < scale < np.inf:
        raise InputError(f"the disparity scale must be a positive number, not {scale}")
    if values.dtype == np.uint16 and scale == OPENCV_SCALE:  # Saved as a PNG, a negative marker wraps around.
        values = values.astype(np.int16)
    pixels = values / (scale or 1)
    from_opencv = (
        values.dtype == np.int16 and scale == OPENCV_SCALE and bool((values[:, 0] == values.min()).all())
    )
    return np.where(
        np.isfinite(values) & (values != 0) & ~unmatched(pixels, from_opencv=from_opencv), pixels, np.nan
    )


def check_registered(colour: ImageLike, depth: MapLike) -> None:
    """Refuse a picture and a map that EXIF turns differently, unless their shapes show that they agree."""
    turns = [_turn_of(each) for each in (colour, depth)]
    if turns[0] == turns[1]:
        return
    height, width = as_rgb(colour).shape[:2]
    values = read_map(depth) if isinstance(depth, str | os.PathLike) else np.asarray(depth)
    is_quarter_turn = (turns[0] in QUARTER_TURNS) != (turns[1] in QUARTER_TURNS)
    if not (is_quarter_turn and width != height and values.shape[:2] == (height, width)):
        turned, other = (colour, "the depth") if turns[0] is not None else (depth, "the picture")
        raise InputError(
            f"{turned} is turned by its EXIF orientation, and {other} is not, so they may not be "
            "registered: remove the orientation tag, so that both are read as the camera stored them"
        )


def _turn_of(given: ImageLike) -> Image.Transpose | None:
    if isinstance(given, Image.Image):
        return turn_of(given)
    with suppress(InputError):  # It is no picture file, or is named when it is read.
        return stored_turn(given) if isinstance(given, str | os.PathLike) else None
    return None
