"""Each model as small pictures at a ladder of sizes, for checking poses on pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.core.jit.decorators import Record
from vitrail.recognition.models.foreground import Foreground

SIZES = (14, 20, 28, 40, 56, 80)  # pixels: the side of a square as large as the foreground's box
MARGIN = 3  # pixels of background around the box
MAX_WIDTH = 3 * SIZES[-1] + 2 * MARGIN
CAPACITY = MAX_WIDTH * (SIZES[-1] // 3 + 2 + 2 * MARGIN) // 16 * 16  # pixels in the largest template
BLUR = 0.6  # pixels: what a lens and interpolation do to the scene

TEMPLATE = np.dtype(
    [
        ("start", "i8"),
        ("width", "i8"),
        ("height", "i8"),
        ("unit", "f8"),  # template pixels per unit of the centred coordinates, in which the box reaches 1
        ("to_model", "f8", (3, 3)),  # from those coordinates to the model picture's pixels
        ("one_colour", "?"),
    ],
    align=True,
)


class Templates(NamedTuple):
    """Every model's templates."""

    table: Array  # (models, sizes)
    colour: Array  # uint32 bytes: R, G, B on the background, and the mask
    layout: Array  # uint32 bytes: weight, and depth inside the convex hull


def templates_of(foregrounds: Sequence[Foreground]) -> Templates:
    """Draw every foreground at every size."""
    table = np.zeros((len(foregrounds), len(SIZES)), TEMPLATE)
    drawn = []
    for foreground, row in zip(foregrounds, table, strict=True):
        row["one_colour"], weight = foreground.one_colour, _background_weight(foreground)
        drawn += [_draw(foreground, size, weight, entry) for size, entry in zip(SIZES, row, strict=True)]
    table["start"] = starts_of((table["width"] * table["height"]).ravel())[:-1].reshape(table.shape)
    colour, layout = (np.concatenate(part, axis=None).view(np.uint32) for part in zip(*drawn, strict=True))
    return Templates(table, colour, layout)


def _draw(foreground: Foreground, size: int, background_weight: float, entry: Record) -> tuple[Array, Array]:
    sides = foreground.fitted(size, 3 * size)
    view = cv2.GaussianBlur(foreground.view(sides, MARGIN), (5, 5), BLUR)
    step, unit, centre = (
        foreground.extent / sides,
        sides.max() / 2,
        foreground.extent / 2 + foreground.box[:2],
    )
    entry["height"], entry["width"], entry["unit"] = len(view), view.shape[1], unit
    entry["to_model"] = [[step[0] * unit, 0, centre[0]], [0, step[1] * unit, centre[1]], [0, 0, 1]]
    hull, corners = (
        np.zeros(view.shape[:2], np.uint8),
        (foreground.hull - foreground.box[:2]) / step + MARGIN - 0.5,
    )
    cv2.fillConvexPoly(hull, np.rint(corners * 16).astype(np.int32), [1], shift=4)
    depth, layout = cv2.distanceTransform(hull, cv2.DIST_L2, 3), np.zeros_like(view)
    if foreground.background is None:
        layout[..., 0] = 255 * hull
    else:
        solid = np.clip((view[..., 3] - 200.0) / 50, 0, 1)
        near = cv2.dilate(hull, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
        layout[..., 0] = 255 * np.maximum(solid, background_weight * near)
    layout[..., 1] = 255 * depth / max(depth.max(), 1)
    return view, layout


def _background_weight(foreground: Foreground) -> float:
    """How much the background counts. A bare mark is nothing without it; a sign stands before anything."""
    spread = cv2.morphologyEx(
        foreground.view(foreground.fitted(48, 48), 1), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)
    )
    rim = spread[..., 3] > 60
    inside = (spread[..., :3].max(2) > 60) & ~rim
    return float(np.clip(rim.sum() / max(rim.sum() + inside.sum(), 1), 0.3, 1) ** 2)
