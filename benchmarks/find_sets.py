"""The recognition sets, and scoring a finder on one."""

import argparse
import inspect
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import vitrail
from benchmarks.common import cpu_time
from benchmarks.distort import distort
from benchmarks.measures import detection_scores
from vitrail.core.image import as_rgb
from vitrail.recognition.options import DEFAULT_CONFIDENCE

cv2.setNumThreads(1)
COPIES = Path(tempfile.gettempdir()) / "vitrail-harder-sets"


@dataclass
class Set:
    name: str
    models: dict  # name -> path
    pictures: list
    truth: list  # (picture, name, xyxy)
    zooms: dict  # picture -> the scale of its objects, where the annotations give it

    def library(self, **options):
        library = vitrail.Library(self.models, **options)
        library.find(self.pictures[0])  # so that no time includes loading kernels
        return library


def load(data, name, every=1, seed=0):
    """A set, or a harder copy such as `signs-tilted`, which is written on first use."""
    base, _, kind = name.partition("-")
    folder = COPIES / f"{name}-{seed}" if kind else data / base
    if not (folder / "dev/annotations.json").exists():
        distort(data / base, folder, kind, seed)
    coco = json.loads((folder / "dev/annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    paths = {image["id"]: folder / "dev/images" / image["file_name"] for image in coco["images"][::every]}
    truth = [
        (paths[item["image_id"]], names[item["category_id"]], (x, y, x + w, y + h))
        for item in coco["annotations"]
        if item["image_id"] in paths
        for x, y, w, h in [item["bbox"]]
    ]
    zooms = {
        paths[item["image_id"]]: item.get("scale")
        for item in coco["annotations"]
        if item["image_id"] in paths
    }
    models = {class_name: folder / "models" / f"{class_name}.png" for class_name in names.values()}
    return Set(name, models, list(paths.values()), truth, zooms)


def ours(library, **options):
    """A function from an RGB picture to (name, score, xyxy) rows."""

    def find(picture):
        found = library.find(picture, min_confidence=0, threads=1, **options)
        return zip(found.names, found.confidence, found.xyxy, strict=True)

    return find


def detections(chosen, *finders):
    """Each finder's (picture, name, score, xyxy) rows, and its CPU milliseconds a picture.

    The finders take turns, so drift hits all alike. One that is told about each picture is a dictionary
    from its path to a function.
    """
    found = [[] for _ in finders]
    seconds = np.zeros(len(finders))
    for path in chosen.pictures:
        picture = as_rgb(path)
        for index, finder in enumerate(finders):
            rows, spent = cpu_time(finder[path] if isinstance(finder, dict) else finder, picture)
            found[index] += [(path, *row) for row in rows]
            seconds[index] += spent
    return list(zip(found, 1000 * seconds / len(chosen.pictures), strict=True))


def reported(rows):
    """The rows that the default threshold keeps."""
    return [row for row in rows if row[2] >= DEFAULT_CONFIDENCE]


def measured(chosen, rows, milliseconds):
    """mAP50 and the best F1 of all rows, F1 at the default threshold, and the time."""
    f1 = detection_scores(reported(rows), chosen.truth)["F1"]
    return detection_scores(rows, chosen.truth) | {"F1": f1, "ms": round(milliseconds)}


def scores(chosen, *finders):
    """What is `measured` of each finder."""
    return [measured(chosen, *result) for result in detections(chosen, *finders)]


def run(parts):
    """Run the parts named on the command line, or all. Each is given those options that it takes."""
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of: {', '.join(parts)}")
    parser.add_argument("--sets", nargs="+", help="only these sets, or these kinds of case")
    parser.add_argument("--every", type=int, help="take one picture in so many")
    parser.add_argument("--out", type=Path, help="a folder for diagrams, and pictures of failed cases")
    parser.add_argument("--cases", type=Path, help="a folder of cases")
    parser.add_argument("--seeds", type=int, help="how many harder copies or drawn variations")
    parser.add_argument("--megapixels", type=float, nargs="+", help="the sizes of the sheet")
    parser.add_argument("--models", type=int, nargs="+", help="the sizes of a large library")
    parser.add_argument("--released", type=Path, help="the src folder of a version to compare with")
    given = vars(parser.parse_args())
    if unknown := set(given["parts"]) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}: choose from {', '.join(parts)}")
    for name in given["parts"]:
        taken = inspect.signature(parts[name]).parameters
        parts[name](given["data"], **{key: given[key] for key in given if key in taken and key != "data"})
