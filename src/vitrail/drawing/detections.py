"""Pictures with their detections outlined and named."""

import functools
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vitrail.core.arrays import Array
from vitrail.core.image import shrunk
from vitrail.drawing.regions import LEAD, palette

Colour: TypeAlias = tuple[int, ...]

CROWD = 12  # detections, above which a picture is crowded
LEFT_OUT = 0.1  # the share of a crowd's captions that may find no room before numbers replace them
SMALL = 48  # pixels: the line around a smaller object keeps clear of it
MIN_FONT = 11  # pixels
FONT_SHARE = 0.3  # of the size of the picture's typical object, at most
CROWD_FONT_SHARE = 0.18
OBJECTS_PER_LINE_WIDTH = 40  # pixels of that size
PIXELS_PER_LINE_WIDTH = 600  # along the picture's longer side
PIXELS_PER_FONT_SIZE = 75
PIXELS_PER_LEGEND_FONT_SIZE = 150
DISTINCT = 70  # the distance in RGB at which two classes' colours are told apart
DETAIL_STEP = 20  # grey levels of standard deviation
LIGHT = 125  # the luma above which a caption's letters are black
_LUMA = (0.3, 0.59, 0.11)
_COLOURS = palette(60)
_SUBPIXEL_BITS = 3
_FAR = 1 << 20  # pixels; keeps any outline within OpenCV's integers
_CIRCLE = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


class Outlined(Protocol):
    """What is drawn of a detection."""

    @property
    def name(self) -> str: ...
    @property
    def confidence(self) -> float: ...
    @property
    def outline(self) -> Array: ...


class _Spot(NamedTuple):
    """A place for a caption. The least is the best."""

    hidden: int  # pixels of objects and other captions
    detail: int  # how much of the picture's own drawing it covers, in steps that noise does not reach
    preference: int
    window: tuple[slice, slice]


def colour_of(name: str) -> Colour:
    """A class's RGB colour, the same in every picture and every run."""
    return tuple(_COLOURS[_colour_index(name)].tolist())


def _colour_index(name: str) -> int:
    return zlib.crc32(ascii(name).encode()) % len(_COLOURS)


def annotated(
    picture: Array,
    detections: Iterable[Outlined],
    *,
    tracks: Sequence[int] | None = None,
    longest_side: int | None = None,
) -> Array:
    """A copy of an RGB picture, with each detection's outline, name, confidence and any track number.

    A picture is shrunk to `longest_side` before it is drawn on, so that captions stay legible. Lines and
    captions are sized for the objects, so a large sheet of small symbols is read at the zoom of its symbols.
    In a crowd no caption hides an object. If many find no room, classes are numbered in a legend.
    """
    canvas = np.array(picture if longest_side is None else shrunk(picture, longest_side), order="C")
    items = list(detections)
    if not items:
        return canvas
    outlines = [np.clip(item.outline * (canvas.shape[1] / picture.shape[1]), -_FAR, _FAR) for item in items]
    sizes = [np.ptp(outline, axis=0).max() for outline in outlines]
    side = max(canvas.shape[:2])
    typical = float(np.median(sizes))
    width = max(2, round(min(side / PIXELS_PER_LINE_WIDTH, typical / OBJECTS_PER_LINE_WIDTH)))
    crowded = len(items) > CROWD
    font_share = CROWD_FONT_SHARE if crowded else FONT_SHARE
    font_size = max(MIN_FONT, round(min(side / PIXELS_PER_FONT_SIZE, font_share * typical)))
    counts = Counter(sorted(item.name for item in items))
    colours = _distinct_colours(counts) if crowded else {name: colour_of(name) for name in counts}

    objects = np.zeros(canvas.shape[:2], np.uint8)
    for index, item in enumerate(items):
        if crowded or sizes[index] < SMALL:
            outlines[index] = _grown_hull(outlines[index], width + 1)
        else:
            draw_polygon(canvas, outlines[index], LEAD, width + 2)
        draw_polygon(canvas, outlines[index], colours[item.name], width)
        cv2.fillConvexPoly(objects, cv2.convexHull(np.rint(outlines[index]).astype(np.int32)), [1])

    def laid_out(texts: Iterable[str]) -> _Layout:
        layout = _Layout(canvas, objects, may_hide=not crowded)
        for index, text in enumerate(texts):
            track = f" #{tracks[index]}" if tracks else ""
            caption = _caption(text + track, colours[items[index].name], font_size)
            layout.add_beside(outlines[index], width, caption)
        return layout

    layout = laid_out(f"{item.name} {item.confidence:.2f}" for item in items)
    if len(layout.placed) < (1 - LEFT_OUT) * len(items):
        numbers = {name: str(number) for number, name in enumerate(counts, 1)}
        layout = laid_out(numbers[item.name] for item in items)
        size = max(font_size, side // PIXELS_PER_LEGEND_FONT_SIZE)
        lines = [
            _caption(f"{numbers[name]}  {name} ({counts[name]})", colours[name], size) for name in counts
        ]
        layout.add_in_corner(_legend(lines, len(canvas)))
    for window, caption in layout.placed:
        canvas[window] = caption
    return canvas


class _Layout:
    """Captions, each put where it hides the least. The work for one does not grow with their number."""

    def __init__(self, canvas: Array, objects: Array, *, may_hide: bool) -> None:
        self.canvas = canvas
        self.taken = objects.copy()
        self.may_hide = may_hide
        self.placed: list[tuple[tuple[slice, slice], Array]] = []

    def add_beside(self, outline: Array, gap: int, caption: Array) -> None:
        """Above, below or beside an object; or nowhere, if it may hide nothing and there is no room."""
        x0, y0 = np.floor(outline.min(axis=0) - gap).astype(int).tolist()
        x1, y1 = np.ceil(outline.max(axis=0) + gap).astype(int).tolist()
        height, width = caption.shape[:2]
        # A caption touches an extreme point, so that it stays beside an object that is turned.
        top_x = round(outline[outline[:, 1] <= y0 + 2 * gap, 0].mean())
        bottom_x = round(outline[outline[:, 1] >= y1 - 2 * gap, 0].mean())
        left_y = round(outline[outline[:, 0].argmin(), 1])
        right_y = round(outline[outline[:, 0].argmax(), 1])
        rows = (top_x, y0 - height), (bottom_x, y1)
        columns = (x1, right_y), (x0 - width, left_y)
        above_or_below = [(x - shift, y) for shift in (width // 2, 0, width) for x, y in rows]
        beside = [(x, y - shift) for shift in (0, height) for x, y in columns]
        spot = self._best(above_or_below + beside, caption)
        if self.may_hide or not spot.hidden:
            self._place(spot, caption)

    def add_in_corner(self, legend: Array) -> None:
        height, width = self.taken.shape
        self._place(self._best([(width, height), (0, height), (width, 0), (0, 0)], legend), legend)

    def _best(self, corners: Sequence[tuple[int, int]], caption: Array) -> _Spot:
        """Of these top left corners, each moved into the picture."""
        height, width = caption.shape[:2]
        spots = []
        for preference, (x, y) in enumerate(corners):
            left = max(min(x, self.taken.shape[1] - width), 0)
            top = max(min(y, self.taken.shape[0] - height), 0)
            window = slice(top, top + height), slice(left, left + width)
            detail = int(cv2.meanStdDev(self.canvas[window])[1].max() / DETAIL_STEP)
            spots.append(_Spot(cv2.countNonZero(self.taken[window]), detail, preference, window))
        return min(spots)

    def _place(self, spot: _Spot, caption: Array) -> None:
        self.taken[spot.window] = 1
        self.placed.append((spot.window, caption[: len(self.taken), : self.taken.shape[1]]))


def _distinct_colours(names: Iterable[str]) -> dict[str, Colour]:
    """Each class's own colour or, if an earlier class has one like it, the farthest from all so far."""
    colours = {}
    nearest = np.full(len(_COLOURS), np.inf)
    for name in names:
        index = _colour_index(name)
        if nearest[index] < DISTINCT:
            index = int(nearest.argmax())
        colours[name] = tuple(_COLOURS[index].tolist())
        nearest = np.minimum(nearest, np.linalg.norm(_COLOURS - _COLOURS[index].astype(float), axis=1))
    return colours


def _legend(lines: Sequence[Array], picture_height: int) -> Array:
    """Captions one below the other on white, in columns that take up to half the picture's height."""
    height = len(lines[0])
    width = max(line.shape[1] for line in lines)
    columns = math.ceil(len(lines) / max(picture_height // 2 // height, 1))
    rows = math.ceil(len(lines) / columns)
    legend = np.full((rows * height, columns * width, 3), 255, np.uint8)
    for index, line in enumerate(lines):
        column, row = divmod(index, rows)
        legend[row * height :, column * width :][:height, : line.shape[1]] = line
    return legend


def draw_polygon(canvas: Array, points: Array, colour: Sequence[int], width: int) -> None:
    """Draw a smooth closed line through (k, 2) points, in place."""
    fixed = np.rint((np.clip(points, -_FAR, _FAR) - 0.5) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    cv2.polylines(canvas, [fixed], True, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _grown_hull(points: Array, distance: float) -> Array:
    around = (points[:, None] + distance * _CIRCLE).reshape(-1, 2)
    hull: Array = cv2.convexHull(around.astype(np.float32))
    return hull.reshape(-1, 2)


@functools.lru_cache(maxsize=256)
def _caption(text: str, colour: Colour, size: int) -> Array:
    font = _font(size)
    pad = size // 6
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    caption = Image.new("RGB", (round(font.getlength(text)) + 2 * pad, size + 2 * pad), colour)
    ink = "black" if np.dot(colour, _LUMA) > LIGHT else "white"
    ImageDraw.Draw(caption).text((pad, caption.height / 2), text, ink, font, anchor="lm")
    return np.asarray(caption)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in "DejaVuSans.ttf", "Arial.ttf", "arial.ttf":  # Pillow's own font has few accented letters.
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)
