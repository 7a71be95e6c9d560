"""Pictures of disparity, depth and objects."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.drawing.detections import annotated
from vitrail.drawing.regions import borders, label_picture


class _Named(NamedTuple):
    name: str
    confidence: float
    outline: Array


def draw_nearness(values: Array) -> Array:
    """Disparity or inverse depth as RGB, from blue (far) to red (near), and black where it is NaN."""
    known = np.isfinite(values)
    low, high = np.quantile(values[known], [0.002, 0.998]) if known.any() else (0, 1)
    shares = (np.where(known, values, low) - low) / max(high - low, 1e-9)
    coloured = cv2.applyColorMap((12 + 236 * shares.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_TURBO)
    picture: Array = coloured[..., ::-1] * known[..., None]
    return picture


def draw_objects(rgb: Array, labels: Array, boxes: Sequence[tuple[int, int, int, int]]) -> Array:
    """The picture, dimmed where `labels` is 0, with each object tinted, outlined and numbered."""
    picture = label_picture(labels - 1, rgb)
    picture[labels == 0] //= 2
    picture[borders(labels)] = 255
    scale = max(0.4, max(labels.shape) / 1300)
    for label, (x0, y0, x1, y1) in enumerate(boxes, 1):
        inside = np.pad(labels[y0:y1, x0:x1] == label, 1).view(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L2, 3))[3]
        font = cv2.FONT_HERSHEY_SIMPLEX
        thickness = max(1, round(2 * scale))
        (width, height), _ = cv2.getTextSize(str(label), font, scale, thickness)
        left = x0 + x - width // 2
        bottom = y0 + y + height // 2
        cv2.rectangle(picture, (left - 2, bottom - height - 2), (left + width + 2, bottom + 2), (0, 0, 0), -1)
        cv2.putText(picture, str(label), (left, bottom), font, scale, (255, 255, 255), thickness, cv2.LINE_AA)
    return picture


def draw_names(picture: Array, objects: Sequence[tuple[str, float, Array]]) -> Array:
    """The picture with a caption for each name, confidence and mask."""
    named = []
    for name, confidence, mask in objects:
        outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        named.append(_Named(name, confidence, max(outlines, key=cv2.contourArea)[:, 0] + 0.5))
    return annotated(picture, named)
