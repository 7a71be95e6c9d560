"""What the report shows of one picture, made while its pixels are at hand."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.drawing.detections import shrunk
from vitrail.formats.pictures import encoded
from vitrail.formats.results import Record
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.models import Model

PREVIEW_SIDE = 800  # pixels
PREVIEW_QUALITY = 65
TILE = 112  # pixels along the side of a model's picture, and of a crop
MARGIN = 0.08  # of an object's size, on each side of it
MAX_REGIONS = 12
MAX_OVERSAMPLING = 8


def evidence_of(picture: Array, found: Detections, models: Sequence[Model]) -> Record:
    """A preview of an RGB picture, and each detection's rectified crop and matched regions."""
    details = [_detail(picture, item, models[item.model]) for item in found]
    return {"preview": preview_of(picture, PREVIEW_SIDE), "details": details}


def preview_of(picture: Array, side: int) -> str:
    """A small JPEG, in base 64."""
    return base64.b64encode(encoded(shrunk(picture, side), "JPEG", PREVIEW_QUALITY)).decode()


def model_tile(model: Model) -> str:
    """A model's PNG in base 64, placed as the crops of its detections are."""
    return base64.b64encode(encoded(_tile(model.picture, _from_tile(model)), "PNG")).decode()


def _detail(picture: Array, detection: Detection, model: Model) -> Record:
    to_model = _from_tile(model)
    to_scene = detection.pose @ to_model
    regions = [
        [_in_tile(match.model_outline, to_model), _in_tile(match.scene_outline, to_scene)]
        for match in detection.matches[:MAX_REGIONS]
    ]
    return {
        "crop": base64.b64encode(encoded(_tile(picture, to_scene), "JPEG", 80)).decode(),
        "regions": regions,
    }


def _from_tile(model: Model) -> Array:
    x0, y0, x1, y1 = model.box
    side = max(x1 - x0, y1 - y0) * (1 + 2 * MARGIN)
    return np.array(
        [[side / TILE, 0, (x0 + x1 - side) / 2], [0, side / TILE, (y0 + y1 - side) / 2], [0, 0, 1]]
    )


def _tile(picture: Array, to_picture: Array) -> Array:
    """The picture seen through a homography, sampled finely enough that a large object does not alias."""
    corners = _mapped(np.array([(0, 0), (TILE, 0), (0, TILE), (TILE, TILE)]), to_picture)
    factor = int(np.clip(np.ceil(np.ptp(corners, axis=0).max() / TILE), 1, MAX_OVERSAMPLING))
    to_edges = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV counts from the centres of pixels.
    warp = np.linalg.inv(to_edges) @ to_picture @ np.diag([1 / factor, 1 / factor, 1]) @ to_edges
    fine = cv2.warpPerspective(
        picture, warp, (TILE * factor,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return cv2.resize(fine, (TILE, TILE), interpolation=cv2.INTER_AREA)


def _in_tile(outline: Array, from_tile: Array) -> str:
    """The points of an SVG polygon."""
    return " ".join(f"{value:.1f}" for value in _mapped(outline, np.linalg.pinv(from_tile)).ravel())


def _mapped(points: Array, homography: Array) -> Array:
    return cv2.perspectiveTransform(points.astype(float)[None], homography).reshape(-1, 2)
