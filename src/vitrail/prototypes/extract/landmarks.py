"""The landmarks of a face in a photo, through dlib."""

import functools
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike, as_rgb
from vitrail.prototypes.extract.faces import LANDMARKS

DETECTION_SIDE = 800  # pixels: a larger photo is first searched at about this size

_one_at_a_time = threading.Lock()  # dlib's detector crashes if two threads use it at once.


@checked_keywords
def face_landmarks(image: ImageLike, model: PathLike) -> Array:
    """The (68, 2) landmarks of the largest face in a photo, by dlib. This needs the `faces` extra.

    Args:
        image: A path, a Pillow image or an RGB array.
        model: dlib's shape_predictor_68_face_landmarks.dat, whose terms exclude commercial use.

    Returns:
        The x and y of each landmark in pixels, as `face_graph` takes them.
    """
    rgb = as_rgb(image)
    with _one_at_a_time:
        found = _landmarks_in(rgb, *_dlib(Path(model)))
    if found is None:
        name = image if isinstance(image, str | os.PathLike) else "the picture"
        raise InputError(f"no face was found in {name}: it must be upright and seen from the front")
    return found


def _landmarks_in(rgb: Array, dlib: Any, detector: Any, predictor: Any) -> Array | None:
    step = max(1, max(rgb.shape[:2]) // DETECTION_SIDE)
    for stride, doublings in ((step, 0), (max(1, step // 2), int(step == 1))):
        if boxes := detector(np.ascontiguousarray(rgb[::stride, ::stride]), doublings):
            box = max(boxes, key=lambda box: box.area())
            corners = (stride * side for side in (box.left(), box.top(), box.right(), box.bottom()))
            points = predictor(rgb, dlib.rectangle(*corners)).parts()
            return np.array([(point.x, point.y) for point in points], float)
    return None


@functools.lru_cache(maxsize=1)
def _dlib(model: Path) -> tuple[Any, Any, Any]:
    try:
        import dlib
    except ImportError as error:
        raise MissingExtraError("finding landmarks in a photo", "faces") from error
    try:
        predictor = dlib.shape_predictor(str(model))
    except RuntimeError as error:
        raise InputError(f"{model} cannot be read as a dlib shape predictor: {error}") from error
    if (count := predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts) != LANDMARKS:
        raise InputError(f"{model} gives {count} landmarks, and a face graph needs {LANDMARKS}")
    return dlib, dlib.get_frontal_face_detector(), predictor
