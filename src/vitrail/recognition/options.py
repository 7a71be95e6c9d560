"""What users may limit, and which variant of each stage runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError

DEFAULT_CONFIDENCE = 0.5


@dataclass(frozen=True, kw_only=True)
class Method:
    """Which variant of each stage runs. The defaults are the best that we know."""

    representations: int | None = None  # points of high curvature per scene region; None tries every point
    pattern: bool = True  # compare the light within regions, beyond the paper's shape and colour
    relaxation: bool = True
    pruning: bool = True
    squared: bool = False  # eq. 8 as printed
    verification: bool = True
    second_look: bool = True  # label each promising place again, in the frame that alignment found
    poses: int | None = None  # how many to verify; None decides by the picture's size and their score


class Limits(NamedTuple):
    """The poses that are allowed, as kernels take them."""

    min_cosine: float = -1.0  # of the angle from upright
    min_size: float = 0.0  # pixels along the longer side
    max_size: float = math.inf
    colour: bool = True
    min_scale: float = 0.0  # scene pixels to one pixel of the model's own picture
    max_scale: float = math.inf
    rigid: bool = False  # only shift, rotation and one scale: no slant or perspective
    mirror: bool = False  # the library adds flipped models for this, so a stage never sees a reflection


def limits_of(max_angle: float, min_size: float, max_size: float | None, colour: bool) -> Limits:
    """Check what a user asked for."""
    max_size = math.inf if max_size is None else max_size
    if not max_angle >= 0:
        raise InputError(f"max_angle is {max_angle}: give degrees from upright, 0 to 180")
    if not 0 <= min_size <= max_size:
        raise InputError(f"min_size is {min_size} and max_size is {max_size}: give pixels, the smaller first")
    return Limits(math.cos(math.radians(min(max_angle, 180))), float(min_size), float(max_size), bool(colour))


def window_of(box: Sequence[float] | None, picture: Array, name: str = "the picture") -> tuple[slice, slice]:
    """The rows and columns of a picture within a box, to the nearest pixel. None stands for all."""
    height, width = picture.shape[:2]
    if box is None:
        return slice(0, height), slice(0, width)
    if len(box) == 4 and not np.isnan(box).any():
        x0, y0, x1, y1 = np.clip(np.floor(np.add(box, 0.5)), 0, (width, height) * 2).astype(int).tolist()
        if x0 < x1 and y0 < y1:
            return slice(y0, y1), slice(x0, x1)
    raise InputError(
        f"the area {np.asarray(box).tolist()} holds no part of {name}, which is {width}x{height}: "
        "give x0, y0, x1, y1"
    )


Segmenter = Callable[[Array], Any]
