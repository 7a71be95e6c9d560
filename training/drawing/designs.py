"""An object as a list of parts, and its picture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from training.drawing import materials

PADDING = 14  # pixels of canvas around a design
SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Part:
    """One layer of an object."""

    kind: Literal["text", "pictograph", "emoji", "polygon", "line", "picture"]
    content: Any  # a string; (n, 2) points from -0.5 to 0.5; or an RGB array
    box: tuple[float, float, float, float]  # centre and size, in the design's pixels
    colour: tuple[int, int, int] = (0, 0, 0)
    role: Literal["frame", "content", "small print"] = "content"
    stroke: float = 0  # pixels; 0 fills a polygon, and for lettering it is weight that is added
    font: str = "Symbola_hint"
    mirrored: bool = False
    wobble: Any = None  # (4, 4, 2) shifts, in shares of its size: the same picture by another hand


@dataclass(frozen=True, eq=False)
class Design:
    """One object. Its canvas is `PADDING` larger on every side."""

    size: tuple[int, int]
    parts: tuple[Part, ...]
    ink: bool = False  # of one colour, and the same object in any other
    background: tuple[int, int, int] = (255, 255, 255)  # on which it is usually shown
    hollow: tuple[int, int] | None = None  # drawn as an outline: its thickness, and the opacity of its white

    @cached_property
    def canvas(self):
        """Premultiplied RGBA."""
        canvas = Image.new("RGBA", (self.size[0] + 2 * PADDING, self.size[1] + 2 * PADDING))
        for part in self.parts:
            _paint(canvas, part)
        return _outlined(np.array(canvas), *self.hollow) if self.hollow else np.array(canvas)

    @cached_property
    def box(self):
        """Left, top, width and height of what is painted on the canvas."""
        return cv2.boundingRect(cv2.inRange(self.canvas[..., 3], 100, 255))


def _outlined(canvas, thickness, opacity):
    inner = cv2.erode(canvas[..., 3], cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * thickness + 1,) * 2))
    share = inner[..., None] / 255
    return (canvas * (1 - share) + opacity * share).astype(np.uint8)


def _paint(canvas, part):
    if part.kind in ("polygon", "line"):
        canvas.paste((*part.colour, 255), (0, 0), Image.fromarray(_shape_mask(part, canvas.size)))
        return
    stamp = _stamp(part)
    left = round(part.box[0] + PADDING - stamp.shape[1] / 2)
    top = round(part.box[1] + PADDING - stamp.shape[0] / 2)
    if stamp.ndim == 2:
        canvas.paste((*part.colour, 255), (left, top), Image.fromarray(stamp))
    elif part.kind == "emoji":
        colours = cv2.cvtColor(stamp, cv2.COLOR_mRGBA2RGBA)[..., :3]
        canvas.paste(Image.fromarray(colours).convert("RGBA"), (left, top), Image.fromarray(stamp[..., 3]))
    else:
        canvas.paste(Image.fromarray(stamp).convert("RGBA"), (left, top))


def _shape_mask(part, size):
    mask = np.zeros(size[::-1], np.uint8)
    points = part.content * part.box[2:] * (-1 if part.mirrored else 1, 1) + part.box[:2] + PADDING - 0.5
    fixed = [np.rint(points * 2**SUBPIXEL_BITS).astype(np.int32)]
    if part.kind == "polygon" and not part.stroke:
        return cv2.fillPoly(mask, fixed, 255, cv2.LINE_AA, SUBPIXEL_BITS)
    thickness = max(1, round(part.stroke))
    return cv2.polylines(mask, fixed, part.kind == "polygon", 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _stamp(part):
    """A part that is not a shape, at its size. A text keeps its height, and is narrowed if it must be."""
    width, height = part.box[2:]
    if part.kind == "picture":
        source = part.content
    else:
        source = (
            materials.emoji(part.content)
            if part.kind == "emoji"
            else materials.lettering(part.content, part.font)
        )
        aspect = source.shape[1] / source.shape[0]
        if part.kind != "text" or aspect * height > 1.4 * width:
            height = min(height, (1.4 if part.kind == "text" else 1) * width / aspect)
        width = min(width, aspect * height)
    if source.ndim == 2 and abs(part.stroke) > 0.2:
        source = _weighted(source, part.stroke * source.shape[0] / height)
    stamp = cv2.resize(source, (max(1, round(width)), max(1, round(height))), interpolation=cv2.INTER_AREA)
    if part.wobble is not None:
        shifts = cv2.resize(part.wobble, stamp.shape[1::-1], interpolation=cv2.INTER_CUBIC) * min(
            stamp.shape[:2]
        )
        grid = np.indices(stamp.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
        stamp = cv2.remap(stamp, np.ascontiguousarray(grid + shifts), None, cv2.INTER_LINEAR)
    return np.ascontiguousarray(stamp[:, ::-1]) if part.mirrored else stamp


def _weighted(mask, extra):
    """A mask whose strokes are `extra` pixels thicker."""
    side = min(round(abs(extra)), 14) + 1
    element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    if extra > 0:
        return cv2.dilate(np.pad(mask, side // 2), element)
    thinner = cv2.erode(mask, element)
    return thinner if thinner.sum() > 0.55 * mask.sum() else mask
