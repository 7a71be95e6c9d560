"""Photos with labelled objects, whichever tool labelled them."""

import functools
import json
import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from vitrail.core.arrays import Array
from vitrail.core.decoding import open_upright
from vitrail.core.errors import InputError
from vitrail.core.files import replacing
from vitrail.core.image import as_rgba

MAX_JSON_BYTES = 2 << 30
_OVERSAMPLING = 4  # Pillow fills every pixel that a shape touches, which would swell it.
_MAX_OVERSAMPLED_SIDE = 1000  # Pixels. In a larger shape, the swelling does not matter.
_CORNER_TOLERANCE = 0.01  # pixels
_CORNER_DIGITS = 6  # which a right angle's sine and cosine do not disturb
_MAX_COORDINATE = 1e7  # pixels

Window: TypeAlias = tuple[int, int, int, int]  # x0, y0, x1, y1


@dataclass(frozen=True, eq=False)
class Labelled:
    """One object in a photo."""

    name: str
    xyxy: Array
    mask: Callable[[Window], Array] | None = None  # its uint8 opacity within a box of the photo
    crowd: bool = False  # a heap that was not labelled one by one, or an object that is not to be judged


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture file and the objects in it."""

    path: Path
    size: tuple[int, int] | None  # the width and height that the labels assume
    objects: list[Labelled]
    embedded: bytes | None = None  # the file, if the annotations carry it

    def rgba(self) -> Array:
        """The upright picture."""
        pixels = as_rgba(open_upright(self.path, self.embedded or None))
        self.check_size((pixels.shape[1], pixels.shape[0]))
        return pixels

    def as_file(self, spare: Path) -> "Photo":
        """The photo, written into a spare folder if only the annotations hold it."""
        if not self.embedded or self.path.is_file():
            return self
        with replacing(path := spare / self.path.name) as draft:
            draft.write_bytes(self.embedded)
        return replace(self, path=path)

    def check_size(self, size: Sequence[int]) -> None:
        """Refuse a picture that was scaled or turned since it was labelled."""
        if self.size not in (None, tuple(size)):
            sizes = ["x".join(map(str, pair or ())) for pair in (size, self.size)]
            raise InputError(
                f"{self.path} is {sizes[0]} when upright, but was labelled as {sizes[1]}: "
                "use the picture that was labelled"
            )


def read_json(path: Path) -> Any:
    """A JSON file's content."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is past the limit of {MAX_JSON_BYTES >> 30} GiB")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} cannot be read as JSON: {getattr(error, 'strerror', None) or error}"
        ) from error


@contextmanager
def reading_as(kind: str, path: Path) -> Iterator[None]:
    """Turn the stumbles of a reader over a file of another shape into one error that names it."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} is not valid {kind}: {error} is missing") from error
    except Exception as error:
        raise InputError(f"{path} is not valid {kind}: {' '.join(str(error).split())}") from error


def located(name: str, folders: Sequence[Path]) -> Path:
    """The file that annotations name: by its path below one of these folders, or else by its last part."""
    parts = PureWindowsPath(name)  # which takes either kind of slash
    places = [folder / tail for tail in (parts.as_posix(), parts.name) for folder in folders]
    return next((place for place in places if place.is_file()), places[0])


def class_name(label: object) -> str:
    """A name without the differences that nobody sees: stray spaces, and macOS's way of writing accents."""
    if label is None or not str(label).strip():
        raise ValueError("a class has no name")
    return " ".join(unicodedata.normalize("NFC", str(label)).split())


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """A picture's size, unless the annotations leave it out."""
    return (int(width), int(height)) if width and height else None


def coordinates(values: ArrayLike) -> Array:
    """Checked (k, 2) points, from pairs or from a flat list."""
    points = np.array(values, float)
    if points.size < 4 or points.size % 2 or not (np.abs(points) < _MAX_COORDINATE).all():
        raise ValueError(f"{str(values)[:60]} is not a list of x, y coordinates")
    return points.reshape(-1, 2)


def from_polygon(name: str, polygon: Array, *, crowd: bool = False) -> Labelled:
    """An object with this (k, 2) outline. An upright rectangle is only a box, and gives no mask."""
    low = polygon.min(0)
    high = polygon.max(0)
    at_corners = np.minimum(polygon - low, high - polygon).max() < _CORNER_TOLERANCE
    mask = None if len(polygon) == 4 and at_corners else functools.partial(polygon_mask, [polygon])
    return Labelled(name, np.r_[low, high], mask, crowd)


def rectangle(centre: ArrayLike, extent: ArrayLike, degrees: float = 0) -> Array:
    """The (4, 2) corners of a box that is turned clockwise about its centre."""
    (x, y), (width, height) = coordinates(np.array([centre, extent], float))
    if min(width, height) < 0 or not math.isfinite(degrees):
        raise ValueError(f"a box is {width:g} wide and {height:g} high, and turned by {degrees:g} degrees")
    corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    turned = (corners.real * width + 1j * corners.imag * height) / 2 * np.exp(1j * math.radians(degrees))
    return np.column_stack([x + turned.real, y + turned.imag]).round(_CORNER_DIGITS)


def polygon_mask(polygons: Sequence[Array], window: Window) -> Array:
    """The opacity of filled polygons within a box."""
    x0, y0, x1, y1 = window
    scale = _OVERSAMPLING if max(x1 - x0, y1 - y0) < _MAX_OVERSAMPLED_SIDE else 1
    canvas = Image.new("L", ((x1 - x0) * scale, (y1 - y0) * scale))
    for polygon in polygons:
        ImageDraw.Draw(canvas).polygon(((polygon - (x0, y0)) * scale).ravel().tolist(), fill=255)
    return np.asarray(canvas.reduce(scale))
