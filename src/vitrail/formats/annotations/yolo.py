"""YOLO data sets: `images/`, a text file for each in `labels/`, and `data.yaml`."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
import yaml

from vitrail.core.arrays import Array
from vitrail.core.decoding import upright_size
from vitrail.core.errors import InputError
from vitrail.core.files import files_in
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.formats.annotations.photos import (
    Labelled,
    Photo,
    class_name,
    coordinates,
    from_polygon,
    located,
    reading_as,
    rectangle,
)
from vitrail.formats.results import Record

DESCRIPTION_SUFFIXES = (".yaml", ".yml")
SPLITS = ("val", "test", "train")  # The first that a description has is read.
NAME_FILES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "obj.names", "classes.names")
MAX_TEXT_BYTES = 256 << 20
MAX_SHARE = 2  # of the picture's size. A box may hang over the edge, but a greater number is in pixels.


def names_file(folder: Path) -> Path | None:
    """The file that names the classes of a data set in this folder, or of one that it is a part of."""
    above = folder.absolute().parents
    is_part = bool({"images", "labels"} & set(folder.absolute().parts[-2:])) or (folder / "labels").is_dir()
    places = [folder, folder / "labels", *(above[:2] if is_part else ())]
    return next((place / name for place in places for name in NAME_FILES if (place / name).is_file()), None)


def yolo_photos(names: Path, folder: Path | None = None, images: Path | None = None) -> list[Photo]:
    """The photos of a YOLO data set. One without a label file shows no object.

    Args:
        names: The description in YAML, or a list of classes with one on each line.
        folder: The part of the data set to read. By default it is the description's validation split.
        images: The folder of the photos, if that is not where YOLO keeps it.
    """
    with reading_as("YOLO", names):
        described = names.suffix.lower() in DESCRIPTION_SUFFIXES
        # The base loader keeps all as text, so a class may be called "no" or "030".
        description = yaml.load(_text(names), yaml.BaseLoader) if described else {}
        if not isinstance(description, dict):
            raise ValueError("it must have `names`, and a `val` or `train` that leads to the pictures")
        listed = description["names"] if described else _text(names).rstrip().splitlines()
        if not isinstance(listed, dict | list):
            raise ValueError("`names` must be a list of classes, or map their numbers to them")
        numbered = listed.items() if isinstance(listed, dict) else enumerate(listed)
        classes = {int(number): class_name(name) for number, name in numbered}
        if described and folder in (None, names.parent) and not images:
            pictures = _split_pictures(description, names.parent)
            label_files = [_label_file(picture) for picture in pictures]
        else:
            pictures, label_files = _folder_pictures(folder or names.parent, images)
    has_keypoints = "kpt_shape" in description
    return [_photo(*files, classes, has_keypoints) for files in zip(pictures, label_files, strict=True)]


def yolo_labels(record: Record, classes: Sequence[str], *, oriented: bool = False) -> str:
    """A picture's label file, which is empty if nothing was found. Coordinates are shares of its size.

    A line is the class and a box's centre and extent, or the class and an oriented box's four corners.
    """
    size = np.array([record["width"], record["height"]])
    lines = []
    for found in record["detections"]:
        low, high = np.reshape(found["xyxy"], (2, 2))
        points = (
            _least_rectangle(np.array(found["corners"]))
            if oriented
            else np.array([(low + high) / 2, high - low])
        )
        shares = (f"{share:.6f}" for share in np.clip(points / size, 0, 1).ravel())
        lines.append(f"{classes.index(found['name'])} {' '.join(shares)}\n")
    return "".join(lines)


def data_yaml(classes: Sequence[str]) -> str:
    """The data set's description. Without a `path`, readers look beside this file, so the folder can move."""
    content = {"train": "images", "val": "images", "nc": len(classes), "names": dict(enumerate(classes))}
    return f"# Model-labelled by vitrail.\n{yaml.safe_dump(content, sort_keys=False)}"


def _split_pictures(description: Record, home: Path) -> list[Path]:
    split = next((description[name] for name in SPLITS if description.get(name)), "images")
    roots = [home / description.get("path", ""), home]  # `path` is often that of the machine it was made on.
    pictures = []
    for entry in split if isinstance(split, list) else [split]:
        tail = PureWindowsPath(entry).as_posix()
        places = [root / each for each in (tail, tail.removeprefix("../")) for root in roots]  # as Roboflow's
        place = next(filter(Path.exists, places), None)
        if place is None:
            raise ValueError(f"its pictures are not at {entry}: give their folder as images (--images)")
        if place.is_dir():
            pictures += files_in(place, PICTURE_SUFFIXES)
        else:
            lines = filter(None, map(str.strip, _text(place).splitlines()))
            pictures += [located(line, [place.parent, *roots, home.absolute().parent]) for line in lines]
    return pictures


def _folder_pictures(folder: Path, images: Path | None) -> tuple[list[Path], list[Path]]:
    usual = [folder / "images", _swapped(folder, "labels", "images"), folder]
    home = images or next(filter(Path.is_dir, usual))
    labels = folder / "labels" if (folder / "labels").is_dir() else folder
    pictures = files_in(home, PICTURE_SUFFIXES)
    label_files = []
    for picture in pictures:
        given = labels / picture.relative_to(home).with_suffix(".txt")
        label_files.append(given if given.is_file() else _label_file(picture))
    return pictures, label_files


def _label_file(picture: Path) -> Path:
    apart = _swapped(picture, "images", "labels").with_suffix(".txt")
    return apart if apart.is_file() else picture.with_suffix(".txt")


def _swapped(path: Path, old: str, new: str) -> Path:
    """The path with its last folder of the old name renamed."""
    before, found, after = f"{path.absolute().as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{before}/{new}/{after}") if found else path


def _photo(picture: Path, labels: Path, classes: Mapping[int, str], has_keypoints: bool) -> Photo:
    try:
        size = upright_size(picture)
    except InputError:  # It fails in its turn, and its objects count as missed.
        size = (1, 1)
    objects = []
    with reading_as("YOLO", labels):
        lines = _text(labels).splitlines() if labels.is_file() else []
    for number, line in enumerate(lines, 1):
        if words := line.split():
            with reading_as(f"YOLO at line {number}", labels):
                objects.append(_labelled(words[:5] if has_keypoints else words, classes, size))
    return Photo(picture, None, objects)


def _labelled(words: Sequence[str], classes: Mapping[int, str], size: tuple[int, int]) -> Labelled:
    """A class, and then a box's centre and extent, or an outline. A last, odd number is a confidence."""
    number, *values = map(float, words)
    if number not in classes:
        raise ValueError(f"the class {words[0]} has no name, as there are {len(classes)} from 0")
    shares = coordinates(values[: len(values) // 2 * 2])
    if np.abs(shares).max() > MAX_SHARE:
        raise ValueError("its coordinates must be shares of the picture's size, from 0 to 1")
    points = shares * size
    return from_polygon(classes[int(number)], rectangle(*points) if len(points) == 2 else points)


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"it is past the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return path.read_text("utf-8-sig")


def _least_rectangle(corners: Array) -> Array:
    """The least rectangle around a slanted box, clockwise from the corner nearest to that box's first."""
    points = cv2.boxPoints(cv2.minAreaRect(corners.astype(np.float32)))
    return np.roll(points, -int(np.linalg.norm(points - corners[0], axis=1).argmin()), axis=0)
