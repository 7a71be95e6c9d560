"""COCO's format for object detection."""

import functools
import itertools
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.formats.annotations.photos import (
    Labelled,
    Photo,
    Window,
    class_name,
    coordinates,
    from_polygon,
    located,
    polygon_mask,
    reading_as,
    rectangle,
    stated_size,
)
from vitrail.formats.results import Record, Writer, rounded

# In a packed run length, each letter holds five bits of a number, and a flag.
_DIGIT_BITS = 5
_DIGIT_MASK = 0b011111
_SIGN_BIT = 0b010000
_MORE_BIT = 0b100000


def coco_photos(content: Any, path: Path, images: Path | None = None) -> list[Photo]:
    """The photos of a COCO file. They lie in `images`, or where data sets usually keep them."""
    home = path.parent
    split = path.stem.rpartition("_")[2]  # as in annotations/instances_val2017.json
    above = home / ".."
    usual = [
        home,
        home / "images",
        home / "data",
        above / "images" / split,
        above / split,
        above / "images",
        above,
    ]
    folders = [images] if images else [folder for folder in usual if folder.is_dir()]
    with reading_as("COCO", path):
        if not isinstance(content, dict):
            raise ValueError("it must be an object with images, annotations and categories")
        names = {str(category["id"]): class_name(category["name"]) for category in content["categories"]}
        photos = {
            str(image["id"]): Photo(
                located(image["file_name"], folders), stated_size(image.get("width"), image.get("height")), []
            )
            for image in content["images"]
        }
        if len(photos) < len(content["images"]):
            raise ValueError("two images have one id")
        for entry in content["annotations"]:
            image = str(entry["image_id"])
            category = str(entry["category_id"])
            if image not in photos or category not in names:
                raise ValueError(
                    f"an annotation has image {image} and category {category}, and one is not listed"
                )
            photos[image].objects.append(_labelled(entry, names[category], path))
    return list(photos.values())


@contextmanager
def coco_writer(stream: TextIO, classes: Sequence[str]) -> Iterator[Writer]:
    """Write pictures' records as one data set. A record's `file_name`, if it has one, replaces its source."""
    ids = {name: number for number, name in enumerate(classes, 1)}
    image_ids = itertools.count(1)
    annotation_ids = itertools.count(1)

    def add(target: Any, entry: Record) -> None:
        target.write(("\n" if entry["id"] == 1 else ",\n") + json.dumps(entry))

    def write(record: Record) -> None:
        image = {"id": next(image_ids), "file_name": record.get("file_name", record["source"])}
        add(
            stream,
            image
            | {
                key: record[key]
                for key in ("width", "height", "source", "frame", "page", "dpi")
                if key in record
            },
        )
        for found in record["detections"]:
            entry = {"id": next(annotation_ids), "image_id": image["id"], "category_id": ids[found["name"]]}
            add(annotations, entry | _annotation(found, (record["width"], record["height"])))

    categories = [{"id": number, "name": name, "supercategory": "object"} for name, number in ids.items()]
    head = {"info": {"description": "Model-labelled by vitrail"}, "licenses": [], "categories": categories}
    with tempfile.TemporaryFile("w+") as annotations:
        stream.write(json.dumps(head).removesuffix("}") + ',\n"images": [')
        yield write
        stream.write('],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, stream)
        stream.write("]}\n")


def coco_records(content: Any, path: Path) -> list[Record]:
    """The records from which `coco_writer` writes a file's pictures again, each annotation as it stands."""
    with reading_as("COCO", path):
        names = {category["id"]: category["name"] for category in content["categories"]}
        records = {
            image["id"]: {"source": "", **image, "file_name": str(image["file_name"]), "detections": []}
            for image in content["images"]
        }
        for entry in content["annotations"]:
            rest = {
                key: value for key, value in entry.items() if key not in ("id", "image_id", "category_id")
            }
            records[entry["image_id"]]["detections"].append(
                {"name": names[entry["category_id"]], "coco": rest}
            )
    return list(records.values())


def _annotation(found: Record, size: tuple[int, int]) -> Record:
    if "coco" in found:
        return dict(found["coco"])
    score, x0, y0, x1, y1 = rounded(found["confidence"], found["xyxy"])
    x, y = (outline := np.clip(found["outline"], 0, size)).T
    return {
        "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
        "area": round(abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2, 2),
        "segmentation": [outline.ravel().tolist()] if len(outline) > 2 else [],
        "iscrowd": 0,
        "score": score,
    } | ({"track_id": found["track"]} if "track" in found else {})


def _labelled(entry: Record, name: str, path: Path) -> Labelled:
    corner, extent = coordinates(entry["bbox"])
    if extent.min() < 0:
        raise ValueError(f"the bbox {entry['bbox']} is not x, y, width, height")
    shape = entry.get("segmentation")
    attributes = entry.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}
    crowd = bool(int(entry.get("iscrowd") or 0))
    # CVAT, known by its `occluded`, flags every brushed mask as a crowd, only to say that it is run-length.
    if isinstance(shape, dict) and "occluded" in attributes:
        crowd = any(attributes.get(key) in (True, "true") for key in ("is_crowd", "iscrowd"))
    if shape and shape != [[]]:
        return Labelled(name, np.r_[corner, corner + extent], functools.partial(_mask, shape, path), crowd)
    if degrees := float(attributes.get("rotation") or 0):  # CVAT's bbox is the box before it was turned.
        return from_polygon(name, rectangle(corner + extent / 2, extent, degrees), crowd=crowd)
    return Labelled(name, np.r_[corner, corner + extent], None, crowd)


def _mask(shape: Any, path: Path, window: Window) -> Array:
    """Polygons, or the lengths of alternate runs of ground and object, column by column."""
    with reading_as("COCO", path):
        if isinstance(shape, list):
            return polygon_mask([coordinates(polygon) for polygon in shape], window)
        (height, width) = shape["size"]
        counts = shape["counts"]
        runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
        x0, y0, x1, y1 = window
        if runs.min() < 0 or runs.sum() != height * width or x1 > width or y1 > height:
            raise InputError(f"{path} has a run-length mask that does not fit its picture")
        places = np.arange(y0, y1)[:, None] + height * np.arange(x0, x1)
        return np.asarray(np.searchsorted(runs.cumsum(), places, "right") % 2 * 255, np.uint8)


def _unpacked(text: str) -> list[int]:
    """Signed numbers, five bits to a letter; from the fourth on, each is relative to the last but one."""
    runs: list[int] = []
    value = 0
    shift = 0
    for code in (ord(letter) - ord("0") for letter in text):
        value |= (code & _DIGIT_MASK) << shift
        shift += _DIGIT_BITS
        if not code & _MORE_BIT:
            runs.append(value - (1 << shift if code & _SIGN_BIT else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = 0
            shift = 0
    return runs
