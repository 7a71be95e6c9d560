"""Where model pictures come from: folders, SVG and PDF drawings, and objects cut from photos."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from vitrail.batch.inputs import pictures_in
from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike, as_rgba
from vitrail.core.pages import Page, pages_of
from vitrail.core.pdf import is_pdf, render_drawing
from vitrail.core.suffixes import PDF_SUFFIXES, PICTURE_SUFFIXES
from vitrail.formats.annotations.any_format import annotated_photos
from vitrail.formats.annotations.labelme import is_labelme, labelme_photo
from vitrail.formats.annotations.photos import Labelled, Photo, class_name, read_json
from vitrail.formats.svg import SVG_SUFFIXES, render_svg
from vitrail.recognition.options import Box, window_of

MODEL_SUFFIXES = PICTURE_SUFFIXES | PDF_SUFFIXES | SVG_SUFFIXES
VIEWS_PER_CLASS = 5  # A data set has thousands, and each one costs time in every search.
MIN_CUT_SIDE = 12  # pixels


def models_in(folder: PathLike) -> dict[str, list[ImageLike]]:
    """The pictures of each class: `folder/stop.png`, or any in `folder/stop/`.

    A photo with a LabelMe file beside it gives the objects that are labelled in it instead.
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder of model pictures")
    classes: dict[str, list[ImageLike]] = {}
    labelled = []
    for path in pictures_in(Path(folder), MODEL_SUFFIXES):
        beside = path.with_suffix(".json")
        parts = path.relative_to(folder).parts
        if beside.is_file() and is_labelme(content := read_json(beside)):
            labelled.append(labelme_photo(content, beside))
        else:
            name = parts[0] if len(parts) > 1 else path.stem
            classes.setdefault(class_name(name) if name.strip() else name, []).append(path)
    for name, views in _cut_out(labelled, VIEWS_PER_CLASS).items():
        classes.setdefault(name, []).extend(views)
    if not classes:
        raise InputError(f"{folder} holds no pictures")
    return classes


def views_in(picture: ImageLike) -> Sequence[ImageLike]:
    """The views of a class that one picture gives: each page of a file that has pages, or else itself."""
    pages = pages_of(Path(picture)) if isinstance(picture, str | os.PathLike) else []
    return pages or [picture]


def read_model(picture: ImageLike) -> Array:
    """A model's picture as RGBA. That of a PDF's page is what the page shows, without the paper."""
    if isinstance(picture, Page) and is_pdf(Path(picture.path)):
        return as_rgba(render_drawing(Path(picture.path), picture.number))
    drawn = isinstance(picture, str | os.PathLike) and Path(picture).suffix.lower() in SVG_SUFFIXES
    return as_rgba(render_svg(str(picture)) if drawn else picture)


@checked_keywords
def cut(photo: ImageLike, box: Box) -> Array:
    """Cut a model's picture from a photo.

    Args:
        photo: A path, a `Page`, a Pillow image or an RGB(A) array.
        box: x0, y0, x1, y1, in the upright photo.

    Returns:
        That part, as (h, w, 4) uint8.

    >>> from vitrail.drawing import samples
    >>> cut(samples.scene(), (30, 60, 110, 150)).shape
    (90, 80, 4)
    """
    pixels = as_rgba(photo) if isinstance(photo, Page) else read_model(photo)
    name = str(photo) if isinstance(photo, str | os.PathLike | Page) else "the photo"
    return pixels[window_of(box, pixels, name)].copy()


def models_from_annotations(
    path: PathLike, *, images: PathLike | None = None, per_class: int = VIEWS_PER_CLASS
) -> dict[str, list[Array]]:
    """The largest objects of each class, cut from annotated photos along their masks or else their boxes.

    Args:
        path: A COCO file, YOLO's data.yaml, or a file or folder of LabelMe, VOC or YOLO labels.
        images: The folder of the photos, if they are not found near the annotations.
        per_class: How many objects to take of each class, at most.
    """
    if per_class < 1:
        raise InputError(f"per_class is {per_class}: give 1 or more")
    models = _cut_out(annotated_photos(path, images), per_class)
    if not models:
        raise InputError(f"{path} labels no object of {MIN_CUT_SIDE} pixels or more")
    return models


def _cut_out(photos: Iterable[Photo], per_class: int) -> dict[str, list[Array]]:
    candidates: dict[str, list[tuple[Photo, Labelled]]] = {}
    for photo in photos:
        for item in photo.objects:
            if not item.crowd and _extent(item).max() >= MIN_CUT_SIDE and _extent(item).min() >= 1:
                candidates.setdefault(item.name, []).append((photo, item))
    chosen: dict[Photo, list[Labelled]] = {}
    for pairs in candidates.values():
        for photo, item in sorted(pairs, key=lambda pair: -_extent(pair[1]).prod())[:per_class]:
            chosen.setdefault(photo, []).append(item)
    models: dict[str, list[Array]] = {}
    for photo, items in chosen.items():
        pixels = photo.rgba()
        for item in items:
            rows, columns = window_of(item.xyxy.tolist(), pixels, str(photo.path))
            view = pixels[rows, columns].copy()
            if item.mask:
                opacity = item.mask((columns.start, rows.start, columns.stop, rows.stop))
                view[..., 3] = np.minimum(view[..., 3], opacity)
            models.setdefault(item.name, []).append(view)
    return dict(sorted(models.items()))


def _extent(item: Labelled) -> Array:
    return item.xyxy[2:] - item.xyxy[:2]
