"""The JSON file that LabelMe keeps beside each photo."""

import base64
import functools
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vitrail.core.arrays import Array
from vitrail.core.decoding import open_upright
from vitrail.formats.annotations.photos import (
    Labelled,
    Photo,
    Window,
    class_name,
    coordinates,
    located,
    polygon_mask,
    reading_as,
    stated_size,
)
from vitrail.formats.results import Record

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_NO_OBJECTS = ("__ignore__", "_background_")  # labels that LabelMe reserves
_CIRCLE = np.exp(2j * np.pi * np.arange(90) / 90)


def is_labelme(content: Any) -> bool:
    """Whether a JSON file's content is LabelMe's."""
    return isinstance(content, dict) and "shapes" in content


def labelme_photo(content: Any, path: Path, images: Path | None = None) -> Photo:
    """The photo of a LabelMe file. Shapes that share a label and a group are one object."""
    with reading_as("LabelMe", path):
        groups: dict[tuple[str, Any], list[Record]] = {}
        for index, shape in enumerate(content["shapes"]):
            if shape.get("shape_type") not in _WITHOUT_AREA and shape["label"] not in _NO_OBJECTS:
                group = ("alone", index) if shape.get("group_id") is None else shape["group_id"]
                groups.setdefault((class_name(shape["label"]), group), []).append(shape)
        return Photo(
            located(content["imagePath"], [images or path.parent]),
            stated_size(content.get("imageWidth"), content.get("imageHeight")),
            [_labelled(name, shapes, path) for (name, _), shapes in groups.items()],
            base64.b64decode(content.get("imageData") or ""),
        )


def _labelled(name: str, shapes: list[Record], path: Path) -> Labelled:
    points = np.concatenate([_polygon(shape) for shape in shapes])
    boxed = all(shape.get("shape_type") == "rectangle" for shape in shapes)
    mask = None if boxed else functools.partial(_mask, shapes, path)
    return Labelled(name, np.r_[points.min(0), points.max(0)], mask)


def _polygon(shape: Record) -> Array:
    points = coordinates(shape["points"])
    kind = shape.get("shape_type")
    if kind == "circle":
        ring: Array = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[_CIRCLE.real, _CIRCLE.imag]
        return ring
    if kind in ("rectangle", "mask"):
        far = points.max(0) + (kind == "mask")  # A mask includes its far corner.
        (x0, y0) = points.min(0)
        (x1, y1) = far
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    return points


def _mask(shapes: list[Record], path: Path, window: Window) -> Array:
    drawn = [_polygon(shape) for shape in shapes if shape.get("shape_type") != "mask"]
    canvas = Image.fromarray(polygon_mask(drawn, window))
    with reading_as("LabelMe", path):
        for shape in shapes:
            if shape.get("shape_type") == "mask":
                inside = np.asarray(open_upright(path, base64.b64decode(shape["mask"])).convert("L")) > 0
                x, y = _polygon(shape)[0].round() - window[:2]
                canvas.paste(255, (int(x), int(y)), Image.fromarray(inside))
    return np.asarray(canvas)
