"""Pictures with their detections outlined and named."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from typing import Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vitrail.core.arrays import Array
from vitrail.core.image import shrunk
from vitrail.drawing.regions import LEAD, palette

_COLOURS = palette(60)
_PIXELS_PER_LINE_WIDTH = 600  # along the longer side
_PIXELS_PER_FONT_SIZE = 75
_SUBPIXEL_BITS = 3
_FAR = 1 << 20  # pixels; keeps any outline within OpenCV's integers


class Outlined(Protocol):
    """What is drawn of a detection."""

    @property
    def name(self) -> str: ...
    @property
    def confidence(self) -> float: ...
    @property
    def outline(self) -> Array: ...


def colour_of(name: str) -> tuple[int, ...]:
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

    A picture is shrunk to `longest_side` before it is drawn on, so that captions stay legible.
    """
    canvas = np.array(picture if longest_side is None else shrunk(picture, longest_side), order="C")
    side, scale = max(canvas.shape[:2]), canvas.shape[1] / picture.shape[1]
    width = max(2, round(side / _PIXELS_PER_LINE_WIDTH))
    items = list(detections)
    outlines = [np.clip(item.outline * scale, -_FAR, _FAR) for item in items]
    for item, outline in zip(items, outlines, strict=True):
        points = np.rint((outline - 0.5) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        for colour, thickness in (LEAD, width + 2), (colour_of(item.name), width):
            cv2.polylines(canvas, [points], True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    covered = [(*outline.min(0) - width, *outline.max(0) + width) for outline in outlines]
    for index, item in enumerate(items):
        text = f"{item.name} {item.confidence:.2f}" + (f" #{tracks[index]}" if tracks else "")
        caption = _caption(text, colour_of(item.name), max(12, side // _PIXELS_PER_FONT_SIZE))
        caption = caption[: canvas.shape[0], : canvas.shape[1]]
        x0, y0, x1, y1 = _free_place(covered[index], caption.shape, canvas.shape, np.array(covered))
        canvas[y0:y1, x0:x1] = caption
        covered.append((x0, y0, x1, y1))
    return canvas


def _caption(text: str, colour: tuple[int, ...], size: int) -> Array:
    font, pad = _font(size), size // 4
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    caption = Image.new("RGB", (round(font.getlength(text)) + 2 * pad, size + 2 * pad), colour)
    ink = "black" if np.dot(colour, (0.3, 0.59, 0.11)) > 125 else "white"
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


def _free_place(
    box: Sequence[float], shape: Sequence[int], frame: Sequence[int], covered: Array
) -> list[int]:
    """The box for a caption: above, below or beside an object, wherever it hides the least."""
    (x0, y0, x1, y1), (height, width) = box, shape[:2]
    corners = np.array([(x0, y0 - height), (x0, y1), (x1, y0), (x0 - width, y0), (x1 - width, y0 - height)])
    corners = np.clip(corners, 0, (frame[1] - width, frame[0] - height)).astype(int)
    places = np.hstack([corners, corners + np.array([width, height])])
    sides = np.minimum(places[:, None, 2:], covered[:, 2:]) - np.maximum(places[:, None, :2], covered[:, :2])
    hidden = np.maximum(sides - 1, 0).prod(2).sum(1)
    return list(places[hidden.argmin()])
