"""Annotations in whichever format a path holds, and their classes matched to a library's."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, files_in
from vitrail.formats.annotations.coco import coco_photos
from vitrail.formats.annotations.labelme import is_labelme, labelme_photo
from vitrail.formats.annotations.photos import Photo, read_json
from vitrail.formats.annotations.voc import voc_photo
from vitrail.formats.annotations.yolo import DESCRIPTION_SUFFIXES, names_file, yolo_photos

ANNOTATION_SUFFIXES = (".json", ".xml", *DESCRIPTION_SUFFIXES)


def annotated_photos(path: PathLike, images: PathLike | None = None) -> list[Photo]:
    """The photos of a COCO, LabelMe, Pascal VOC or YOLO file, or of a folder in any of the last three."""
    path = Path(path)
    folder = None if images is None else Path(images)
    if path.is_dir():
        return _photos_in(path, folder)
    if path.suffix.lower() in (*DESCRIPTION_SUFFIXES, ".txt", ".names"):
        return yolo_photos(path, images=folder)
    if path.suffix.lower() == ".xml":
        if not (photo := voc_photo(path, folder)):
            raise InputError(f"{path} is not Pascal VOC, which starts with <annotation>: export it as COCO")
        return [photo]
    content = read_json(path)
    return (
        [labelme_photo(content, path, folder)] if is_labelme(content) else coco_photos(content, path, folder)
    )


def named_as(photos: Sequence[Photo], names: Sequence[str]) -> list[Photo]:
    """The photos, with each class that differs from one of these names only by case under that name.

    Annotations that use both spellings mean two things by them, such as the letters "a" and "A".
    """
    labelled = {item.name for photo in photos for item in photo.objects}
    renamed = {}
    for label in sorted(labelled - set(names)):
        alike = [name for name in names if name.casefold() == label.casefold()]
        if len(alike) > 1:
            raise InputError(f"the class {label!r} could be any of the models {alike}: spell it as its model")
        if alike and alike[0] in labelled:
            warnings.warn(
                f"the annotations have both {label!r} and {alike[0]!r}, which count apart", stacklevel=2
            )
        elif alike:
            renamed[label] = alike[0]
    return [
        replace(
            photo, objects=[replace(item, name=renamed.get(item.name, item.name)) for item in photo.objects]
        )
        for photo in photos
    ]


def _photos_in(folder: Path, images: Path | None) -> list[Photo]:
    contents = ((file, read_json(file)) for file in files_in(folder, frozenset({".json"})))
    photos = [labelme_photo(content, file, images) for file, content in contents if is_labelme(content)]
    photos = photos or [
        photo for file in files_in(folder, frozenset({".xml"})) if (photo := voc_photo(file, images))
    ]
    if photos:
        return photos
    if names := names_file(folder):
        return yolo_photos(names, folder, images)
    if files_in(folder, frozenset({".txt"})):
        raise InputError(f"{folder} has no data.yaml or classes.txt, which YOLO labels need for their names")
    return []
