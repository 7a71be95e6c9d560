"""The recognition sets, and scoring a finder on one."""

import json
import sys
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
    return Set(name, {n: folder / "models" / f"{n}.png" for n in names.values()}, list(paths.values()), truth)


def ours(library, **options):
    """A function from an RGB picture to (name, score, xyxy) rows."""

    def find(picture):
        found = library.find(picture, min_confidence=0, threads=1, **options)
        return zip(found.names, found.confidence, found.xyxy, strict=True)

    return find


def scores(chosen, *finders):
    """Each finder's measures and CPU milliseconds a picture. They take turns, so drift hits all alike."""
    found, seconds = [[] for _ in finders], np.zeros(len(finders))
    for path in chosen.pictures:
        picture = as_rgb(path)
        for index, finder in enumerate(finders):
            rows, spent = cpu_time(finder, picture)
            found[index] += [(path, *row) for row in rows]
            seconds[index] += spent
    return [
        detection_scores(rows, chosen.truth)
        | {"F1": detection_scores([row for row in rows if row[2] >= DEFAULT_CONFIDENCE], chosen.truth)["F1"]}
        | {"ms": round(1000 * spent / len(chosen.pictures))}
        for rows, spent in zip(found, seconds, strict=True)
    ]


def run(parts):
    """Run the parts named on the command line, or all, on the data folder that it gives."""
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
