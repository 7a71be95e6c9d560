"""Each model as small pictures, for checking poses on pixels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.recognition.models.foreground import Foreground

SIZES = (14, 20, 28, 40, 56)  # pixels: the side of a square as large as the foreground's box
MAX_ELONGATION = 3  # times that size, along the longer side
MARGIN = 3  # pixels of background around the box
BLUR = 0.6  # pixels: what a lens and interpolation do to the scene
CAPACITY = 22_000  # pixels in the largest template, margin included
SUBPIXEL_BITS = 4
OPAQUE = 200  # alpha from which a pixel begins to count as the object's own
EDGE_STEP = 60  # grey levels within 3x3 pixels
MIN_RIM_SHARE = 0.3
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SURROUNDINGS = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))

TEMPLATE = np.dtype(
    [
        ("start", "i8"),
        ("width", "i8"),
        ("height", "i8"),
        ("margin", "i8"),
        ("unit", "f8"),  # template pixels per unit of the centred coordinates, in which the box reaches 1
        ("to_model", "f8", (3, 3)),  # from those coordinates to the model picture's pixels
        ("one_colour", "?"),
    ],
    align=True,
)


class Templates(NamedTuple):
    """Pyramids of templates, one for each model."""

    table: Array  # (models, levels) of TEMPLATE
    colour: Array  # uint32 bytes: R, G, B on the background, and the mask
    layout: Array  # uint32 bytes: weight, and depth inside the convex hull


def templates_of(foregrounds: Sequence[Foreground]) -> Templates:
    """Draw every foreground at each of `SIZES`."""
    drawn = [
        _draw(foreground, foreground.fitted(size, MAX_ELONGATION * size), MARGIN, BLUR)
        for foreground in foregrounds
        for size in SIZES
    ]
    table, colour, layout = (np.concatenate(field, axis=None) for field in zip(*drawn, strict=True))
    table = table.astype(TEMPLATE)
    table["start"] = starts_of(table["width"] * table["height"])[:-1]
    return Templates(table.reshape(-1, len(SIZES)), colour, layout)


@lru_cache(256)
def template_of(foreground: Foreground, sides: tuple[int, int], margin: int, blur: float) -> Templates:
    """One template whose box has this width and height, for the few poses that deserve a closer look."""
    return _draw(foreground, np.array(sides), margin, blur)


def _draw(foreground: Foreground, sides: Array, margin: int, blur: float) -> Templates:
    view = cv2.GaussianBlur(foreground.view(sides, margin), (0, 0), blur)
    step = foreground.extent / sides
    unit = sides.max() / 2
    centre = foreground.extent / 2 + foreground.box[:2]
    to_model = [[step[0] * unit, 0, centre[0]], [0, step[1] * unit, centre[1]], [0, 0, 1]]
    entry = (0, view.shape[1], view.shape[0], margin, unit, to_model, foreground.one_colour)
    layout = _layout(foreground, view, (foreground.hull - foreground.box[:2]) / step + margin)
    return Templates(
        np.array([[entry]], TEMPLATE), view.view(np.uint32).ravel(), layout.view(np.uint32).ravel()
    )


def _layout(foreground: Foreground, view: Array, corners: Array) -> Array:
    hull = np.zeros(view.shape[:2], np.uint8)
    fixed = np.rint((corners - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(hull, fixed, [1], shift=SUBPIXEL_BITS)
    depth = cv2.distanceTransform(hull, cv2.DIST_L2, 3)
    layout = np.zeros_like(view)
    if foreground.background is None:
        layout[..., 0] = 255 * hull
    else:
        solid = np.clip((view[..., 3] - np.float32(OPAQUE)) / (250 - OPAQUE), 0, 1)
        near = cv2.dilate(hull, _SURROUNDINGS)
        layout[..., 0] = 255 * np.maximum(solid, np.float32(_background_weight(foreground)) * near)
    layout[..., 1] = 255 * depth / max(depth.max(), 1)
    return layout


@lru_cache(256)
def _background_weight(foreground: Foreground) -> float:
    """How much the background counts. A bare mark is nothing without it; a sign stands before anything."""
    steps = _steps(foreground.view(foreground.fitted(48, 48), 1))
    rim = steps[..., 3] > EDGE_STEP
    inside = (steps[..., :3].max(2) > EDGE_STEP) & ~rim
    return float(np.clip(rim.sum() / max(rim.sum() + inside.sum(), 1), MIN_RIM_SHARE, 1) ** 2)


class Edges(NamedTuple):
    """Where a model has edges."""

    points: Array  # (n, 2), in its picture
    mask: Array  # of a small view: what lies on or beside one
    to_mask: Array  # (3, 3), from the picture


@lru_cache(256)
def edges_of(foreground: Foreground) -> Edges:
    """The edges that show at the size of the largest of `SIZES`."""
    sides = foreground.fitted(SIZES[-1], MAX_ELONGATION * SIZES[-1])
    steps = _steps(foreground.view(sides, MARGIN))[..., :3].max(2)
    strong = steps >= min(EDGE_STEP, steps.max() / 2)
    scale = sides / foreground.extent
    shift = MARGIN - scale * foreground.box[:2]
    points = (np.argwhere(strong)[:, ::-1] + 0.5 - shift) / scale
    to_mask = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]])
    return Edges(points[:: len(points) // 200 + 1], cv2.dilate(strong.view(np.uint8), _NEIGHBOURS), to_mask)


def _steps(view: Array) -> Array:
    return cv2.morphologyEx(view, cv2.MORPH_GRADIENT, _NEIGHBOURS)
