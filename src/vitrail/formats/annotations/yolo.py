"""YOLO data sets: `images/`, a text file for each in `labels/`, and `data.yaml`."""

from collections.abc import Sequence

import cv2
import numpy as np
import yaml

from vitrail.core.arrays import Array
from vitrail.formats.results import Record


def yolo_labels(record: Record, classes: Sequence[str], *, oriented: bool = False) -> str:
    """A picture's label file, which is empty if nothing was found. Coordinates are shares of its size.

    A line is the class and a box's centre and extent, or the class and an oriented box's four corners.
    """
    size = np.array([record["width"], record["height"]])
    lines = []
    for found in record["detections"]:
        low, high = np.reshape(found["xyxy"], (2, 2))
        points = (
            _rectangle(np.array(found["corners"])) if oriented else np.array([(low + high) / 2, high - low])
        )
        shares = (f"{share:.6f}" for share in np.clip(points / size, 0, 1).ravel())
        lines.append(f"{classes.index(found['name'])} {' '.join(shares)}\n")
    return "".join(lines)


def data_yaml(classes: Sequence[str]) -> str:
    """The data set's description. Without a `path`, readers look beside this file, so the folder can move."""
    content = {"train": "images", "val": "images", "nc": len(classes), "names": dict(enumerate(classes))}
    return f"# Model-labelled by vitrail.\n{yaml.safe_dump(content, sort_keys=False)}"


def _rectangle(corners: Array) -> Array:
    """The least rectangle around a slanted box, clockwise from the corner nearest to that box's first."""
    points = cv2.boxPoints(cv2.minAreaRect(corners.astype(np.float32)))
    return np.roll(points, -int(np.linalg.norm(points - corners[0], axis=1).argmin()), axis=0)
