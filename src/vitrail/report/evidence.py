"""What the report shows of one picture, made while its pixels are at hand."""

import base64
from collections.abc import Sequence

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.image import shrunk
from vitrail.drawing.views import square_around, view_of
from vitrail.formats.pictures import encoded
from vitrail.formats.results import Record
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.geometry import posed
from vitrail.recognition.models.foreground import Model

PREVIEW_SIDE = 800  # pixels
PREVIEW_QUALITY = 65
CROP_QUALITY = 80
TILE = 112  # pixels along the side of a model's picture, and of a crop
MARGIN = 0.08  # of an object's size, on each side of it
MAX_REGIONS = 12


def evidence_of(picture: Array, found: Detections, models: Sequence[Model]) -> Record:
    """A preview of an RGB picture, and each detection's rectified crop and matched regions."""
    details = [_detail(picture, item, models[item.model]) for item in found]
    return {"preview": preview_of(picture, PREVIEW_SIDE), "details": details}


def preview_of(picture: Array, side: int) -> str:
    """A small JPEG, in base 64."""
    return base64.b64encode(encoded(shrunk(picture, side), "JPEG", PREVIEW_QUALITY)).decode()


def model_tile(model: Model) -> str:
    """A model's PNG in base 64, placed as the crops of its detections are."""
    return base64.b64encode(encoded(view_of(model.picture, _from_tile(model), TILE), "PNG")).decode()


def _detail(picture: Array, detection: Detection, model: Model) -> Record:
    to_model = _from_tile(model)
    to_scene = detection.pose @ to_model
    regions = [
        [_in_tile(match.model_outline, to_model), _in_tile(match.scene_outline, to_scene)]
        for match in detection.matches[:MAX_REGIONS]
    ]
    return {
        "crop": base64.b64encode(encoded(view_of(picture, to_scene, TILE), "JPEG", CROP_QUALITY)).decode(),
        "regions": regions,
    }


def _from_tile(model: Model) -> Array:
    return square_around(np.array(model.box), MARGIN, TILE)


def _in_tile(outline: Array, from_tile: Array) -> str:
    """The points of an SVG polygon."""
    return " ".join(f"{value:.1f}" for value in posed(outline, np.linalg.pinv(from_tile)).ravel())
