"""Pictures with their detections outlined and named."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vitrail.core.arrays import Array
from vitrail.core.image import shrunk
from vitrail.drawing.regions import LEAD, palette

Colour: TypeAlias = tuple[int, ...]

CROWD = 12  # detections, above which a caption that would hide another or an object is cut or left out
SMALL = 48  # pixels: the line around a smaller object keeps clear of it
MIN_FONT = 11  # pixels
FONT_SHARE = 0.3  # of the size of the picture's typical object, at most
OBJECTS_PER_LINE_WIDTH = 40  # pixels of that size
PIXELS_PER_LINE_WIDTH = 600  # along the picture's longer side
PIXELS_PER_FONT_SIZE = 75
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
    return tuple(_COLOURS[zlib.crc32(ascii(name).encode()) % len(_COLOURS)].tolist())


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
    font_size = max(MIN_FONT, round(min(side / PIXELS_PER_FONT_SIZE, FONT_SHARE * typical)))
    crowded = len(items) > CROWD

    taken = np.zeros(canvas.shape[:2], np.uint8)
    for index, item in enumerate(items):
        if crowded or sizes[index] < SMALL:
            outlines[index] = _grown_hull(outlines[index], width + 1)
        else:
            draw_polygon(canvas, outlines[index], LEAD, width + 2)
        draw_polygon(canvas, outlines[index], colour_of(item.name), width)
        cv2.fillConvexPoly(taken, cv2.convexHull(np.rint(outlines[index]).astype(np.int32)), [1])

    named = set()
    for index, item in enumerate(items):
        number = f" #{tracks[index]}" if tracks else ""
        full = f"{item.name} {item.confidence:.2f}{number}"
        for text in [full, item.name + number] if crowded else [full]:
            caption = _caption(text, colour_of(item.name), font_size)[: len(canvas), : canvas.shape[1]]
            spot = _best_spot(outlines[index], width, caption, canvas, taken)
            if not spot.hidden:
                break
        # In a crowd the colour names an object, once one caption has said which class has it.
        if not (spot.hidden and crowded and item.name in named):
            canvas[spot.window] = caption
            taken[spot.window] = 1
            named.add(item.name)
    return canvas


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


def _best_spot(outline: Array, gap: int, caption: Array, canvas: Array, taken: Array) -> _Spot:
    """Above, below or beside an object, wherever a caption hides the least."""
    x0, y0 = np.floor(outline.min(axis=0) - gap).astype(int).tolist()
    x1, y1 = np.ceil(outline.max(axis=0) + gap).astype(int).tolist()
    height, width = caption.shape[:2]
    above_or_below = [(x, y) for x in (x0, x1 - width) for y in (y0 - height, y1)]
    beside = [(x, y) for y in (y0, y1 - height) for x in (x1, x0 - width)]
    spots = []
    for preference, (x, y) in enumerate(above_or_below + beside):
        left = min(max(x, 0), canvas.shape[1] - width)
        top = min(max(y, 0), canvas.shape[0] - height)
        window = slice(top, top + height), slice(left, left + width)
        detail = int(cv2.meanStdDev(canvas[window])[1].max() / DETAIL_STEP)
        spots.append(_Spot(cv2.countNonZero(taken[window]), detail, preference, window))
    return min(spots)
