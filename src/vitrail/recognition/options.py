"""What users may limit, and which variant of each stage runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.regions.result import Segmentation

DEFAULT_CONFIDENCE = 0.5
SCALE_TOLERANCE = 1.05  # the factor by which a measured scale may miss the range that was asked for

Box: TypeAlias = Sequence[float]  # x0, y0, x1, y1
Scale: TypeAlias = float | tuple[float, float]  # one scale, or the least and the greatest
Labelling: TypeAlias = Segmentation | Array  # a picture's regions, or their (h, w) labels
Segmenter: TypeAlias = Callable[[Array], Labelling]
Window: TypeAlias = tuple[slice, slice]  # rows and columns


@checked_keywords
@dataclass(frozen=True, kw_only=True)
class Method:
    """Which variant of each stage runs. The defaults are the best that we know.

    Attributes:
        regions: Take closed regions as nodes, as the paper does.
        pieces: Take pieces of contour as nodes, which need no closed outline.
        islands: Beside pieces, try tiny icons on the small marks that stand alone on a flat background.
        copies: Also look for exact copies of the models, pixel for pixel.
        representations: How many points of high curvature to try on each scene region. None tries all.
        pattern: Compare the light within regions, beyond the paper's shape and colour.
        relaxation: Let neighbouring regions support each other's labels.
        pruning: Drop unlikely labels as relaxation goes on.
        squared: Use the paper's equation 8 as it is printed.
        verification: Check each pose on the pixels. Without it, the graph alone decides.
        second_look: Label each promising place again, in the frame that alignment found.
        poses: How many poses of each kind of node to verify. None goes by the picture and their scores.

    >>> Method(relaxation=False).pruning
    True
    """

    regions: bool = True
    pieces: bool = True
    islands: bool = True
    copies: bool = True
    representations: int | None = None
    pattern: bool = True
    relaxation: bool = True
    pruning: bool = True
    squared: bool = False
    verification: bool = True
    second_look: bool = True
    poses: int | None = None

    def __post_init__(self) -> None:
        _check_count("representations", self.representations)
        _check_count("poses", self.poses)


class Limits(NamedTuple):
    """The poses that are allowed, as kernels take them."""

    min_cosine: float = -1.0  # of the angle from upright
    min_size: float = 0.0  # pixels along the longer side
    max_size: float = math.inf
    colour: bool = True
    min_scale: float = 0.0  # scene pixels to one pixel of the model's own picture
    max_scale: float = math.inf
    rigid: bool = False  # only shift, rotation and one scale: no slant or perspective


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """The keywords of `Library.find`, which says what each means. A bad one is refused here."""

    min_confidence: float = DEFAULT_CONFIDENCE
    max_angle: float = 180
    min_size: float = 0
    max_size: float | None = None
    scale: Scale | None = None
    rigid: bool = False
    mirror: bool = False
    area: Box | None = None
    colour: bool = True
    threads: int | None = None
    regions: Labelling | None = None
    method: Method | None = None

    def __post_init__(self) -> None:
        if not _ascending(0, self.min_confidence, 1):
            raise InputError(f"min_confidence is {self.min_confidence!r}: give a number from 0 to 1")
        if not _ascending(0, self.max_angle):
            raise InputError(f"max_angle is {self.max_angle!r}: give degrees from upright, 0 to 180")
        if not _ascending(0, self.min_size, self._max_size):
            raise InputError(
                f"min_size is {self.min_size!r} and max_size is {self.max_size!r}: "
                "give pixels, the smaller first"
            )
        if not (len(self._scales) == 2 and _ascending(0, *self._scales) and self._scales[1] > 0):
            raise InputError(
                f"scale is {self.scale!r}: give scene pixels to a model pixel, as one number above 0, "
                "or as the least and the greatest"
            )
        if self.area is not None and not _is_box(self.area):
            raise InputError(f"area is {self.area!r}: give x0, y0, x1, y1, the top left corner first")
        if not isinstance(self.method, Method | None):
            raise InputError(f"method is {self.method!r}: give a vitrail.Method, or leave it out")
        _check_count("threads", self.threads)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's arguments. It must take them all, so that none is forgotten."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def limits(self) -> Limits:
        """The poses that these options allow."""
        return Limits(
            min_cosine=math.cos(math.radians(min(self.max_angle, 180))),
            min_size=float(self.min_size),
            max_size=float(self._max_size),
            colour=bool(self.colour),
            min_scale=float(self._scales[0]) / SCALE_TOLERANCE,
            max_scale=float(self._scales[1]) * SCALE_TOLERANCE,
            rigid=bool(self.rigid),
        )

    @property
    def _max_size(self) -> float:
        return math.inf if self.max_size is None else self.max_size

    @property
    def _scales(self) -> tuple[float, ...]:
        if self.scale is None:
            return 0.0, math.inf
        return tuple(self.scale) if isinstance(self.scale, Sequence | np.ndarray) else (self.scale,) * 2


def window_of(box: Box | None, picture: Array, name: str = "the picture") -> Window:
    """The rows and columns of a picture within a box, to the nearest pixel. None stands for all."""
    height, width = picture.shape[:2]
    if box is None:
        return slice(0, height), slice(0, width)
    if _is_box(box):
        x0, y0, x1, y1 = np.clip(np.floor(np.add(box, 0.5)), 0, (width, height) * 2).astype(int).tolist()
        if x0 < x1 and y0 < y1:
            return slice(y0, y1), slice(x0, x1)
    raise InputError(
        f"the area {np.asarray(box, object).tolist()} holds no part of {name}, which is {width}x{height}: "
        "give x0, y0, x1, y1"
    )


def _ascending(*values: Any) -> bool:
    """Whether these are numbers, and none is less than the one before it."""
    return all(isinstance(value, Real) for value in values) and all(a <= b for a, b in pairwise(values))


def _is_box(box: Any) -> bool:
    sides = np.asarray(box, object)
    return sides.shape == (4,) and all(
        _ascending(low, high) and low < high for low, high in sides.reshape(2, 2).T
    )


def _check_count(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
        raise InputError(f"{name} is {value!r}: give a whole number from 1, or leave it out")
