"""Each model as small pictures at a ladder of sizes, for checking poses on pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.recognition.models import Model

SIZES = (14, 20, 28, 40, 56, 80)  # pixels: the side of a square as large as the model's box
MARGIN = 3  # pixels of ground around the box
MAX_WIDTH = 240
CAPACITY = 8400  # pixels in the largest template
BLUR = 0.6  # pixels: what a lens and interpolation do to the scene

TEMPLATE = np.dtype(
    [
        ("start", "i8"),
        ("width", "i8"),
        ("height", "i8"),
        ("unit", "f8"),  # template pixels per unit of the centred coordinates
        ("to_model", "f8", (3, 3)),  # from those coordinates to the model picture's pixels
        ("one_colour", "i8"),
        ("ground_weight", "f8"),
    ]
)


class Templates(NamedTuple):
    """Every model's templates."""

    table: Array  # (models, sizes)
    colour: Array  # uint32: R, G, B on the ground, and the mask
    layout: Array  # uint32: weight, and depth inside the convex hull


def templates_of(models: Sequence[Model]) -> Templates:
    """Draw every model at every size."""
    table = np.zeros((len(models), len(SIZES)), TEMPLATE)
    drawn = []
    for model, row in zip(models, table, strict=True):
        row["one_colour"], row["ground_weight"] = model.one_colour, _ground_weight(model)
        drawn += [_draw(model, size, entry) for size, entry in zip(SIZES, row, strict=True)]
    table["start"] = starts_of(table["width"].ravel() * table["height"].ravel())[:-1].reshape(table.shape)
    colour, layout = (np.concatenate([p.ravel() for p in part]).view(np.uint32) for part in zip(*drawn, strict=True))
    return Templates(table, colour, layout)


def _draw(model: Model, size: int, entry: Array) -> tuple[Array, Array]:
    scale = min(size / np.sqrt(model.extent.prod()), MAX_WIDTH / model.extent.max(), 3 * size / model.extent.max())
    inner = np.maximum(1, np.rint(model.extent * scale)).astype(int)
    view = cv2.GaussianBlur(model.view(inner[0], inner[1], MARGIN), (5, 5), BLUR)
    step, unit = model.extent / inner, inner.max() / 2
    entry["height"], entry["width"], entry["unit"] = *view.shape[:2], unit
    centre = model.extent / 2 + model.box[:2]
    entry["to_model"] = [[step[0] * unit, 0, centre[0]], [0, step[1] * unit, centre[1]], [0, 0, 1]]
    hull = np.zeros(view.shape[:2], np.uint8)
    corners = (model.hull - model.box[:2]) / step + MARGIN - 0.5
    cv2.fillConvexPoly(hull, np.rint(corners * 16).astype(np.int32), [1], shift=4)
    depth = cv2.distanceTransform(hull, cv2.DIST_L2, 3)
    layout = np.zeros_like(view)
    if model.ground is None:
        layout[..., 0] = 255 * hull
    else:
        solid = np.clip((view[..., 3] - 200.0) / 50, 0, 1)
        near = cv2.dilate(hull, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
        layout[..., 0] = 255 * np.maximum(solid, entry["ground_weight"] * near)
    layout[..., 1] = 255 * depth / max(depth.max(), 1)
    return view, layout


def _ground_weight(model: Model) -> float:
    """How much the ground counts. A bare mark is nothing without it; a sign stands before anything."""
    if model.ground is None:
        return 0.0
    inner = np.maximum(1, np.rint(model.extent * 48 / model.extent.max())).astype(int)
    view = model.view(inner[0], inner[1], 1)
    spread = cv2.morphologyEx(view, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    rim = spread[..., 3] > 60
    inside = (spread[..., :3].max(2) > 60) & ~rim
    return float(np.clip(rim.sum() / max(rim.sum() + inside.sum(), 1), 0.3, 1) ** 2)
