"""Scoring a library against annotated photos."""

import math
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.formats.annotations.any_format import annotated_photos, named_as
from vitrail.formats.annotations.photos import Photo
from vitrail.recognition.detections import Detections
from vitrail.recognition.geometry import overlaps
from vitrail.recognition.options import DEFAULT_CONFIDENCE

MIN_OVERLAP = 0.5  # intersection over union
COLUMNS = ("class", "objects", "found", "false", "precision", "recall", "F1", "AP50")


@dataclass(frozen=True)
class Score:
    """How one class did, or all together. `ap50` ranks every detection; the rest hold at the threshold.

    Attributes:
        objects: How many are annotated.
        found: How many of those were detected.
        false: How many detections match none.
        precision: The share of the detections that are right.
        recall: The share of the objects that were found.
        f1: The harmonic mean of those two.
        ap50: All-point average precision, or None for a class that the annotations never show.
    """

    objects: int
    found: int
    false: int
    precision: float
    recall: float
    f1: float
    ap50: float | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A library's results, at an overlap of 0.5.

    Attributes:
        map50: The mean over the annotated classes of all-point average precision.
        threshold: The confidence at which `overall` and `classes` count detections.
        suggested_threshold: The confidence that gives the highest F1 on these photos.
        best_f1: That F1.
        overall: The score of all classes together.
        classes: The score of each class that is annotated or was detected.
    """

    map50: float
    threshold: float
    suggested_threshold: float
    best_f1: float
    overall: Score
    classes: Mapping[str, Score]

    @property
    def f1(self) -> float:
        """Over all classes, at the threshold."""
        return self.overall.f1

    def rows(self) -> list[list[str]]:
        """A table of `COLUMNS`: each class, and then all together."""
        return [
            [name, *map(_cell, asdict(score).values())]
            for name, score in [*self.classes.items(), ("all", self.overall)]
        ]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `json` can write it."""
        return asdict(self) | {"f1": self.f1}

    def __repr__(self) -> str:
        return (
            f"mAP50 {self.map50:.3f}. F1 {self.f1:.3f} at confidence {self.threshold:g}; "
            f"the suggested threshold, {self.suggested_threshold:g}, gives {self.best_f1:.3f}."
        )

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in [COLUMNS, *self.rows()])
        return f"<p>{self}</p><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


class Verdict(NamedTuple):
    """Whether one detection is right."""

    name: str
    confidence: float
    right: bool


@contextmanager
def photos_for(names: Sequence[str], annotations: PathLike, images: PathLike | None) -> Iterator[list[Photo]]:
    """The annotated photos as files, once it is clear that they can test a library with these names."""
    photos = named_as(annotated_photos(annotations, images), names)
    labelled = sorted({item.name for photo in photos for item in photo.objects if not item.crowd})
    if not labelled:
        raise InputError(f"{annotations} labels no object, so there is nothing to score")
    if not set(labelled) & set(names):
        raise InputError(
            f"{annotations} labels {labelled[:3]} and the models are called {list(names[:3])}: "
            "name each model as its category"
        )
    if not any(photo.embedded or photo.path.is_file() for photo in photos):
        raise InputError(f"{photos[0].path} is missing, like every photo: give their folder as `images`")
    with tempfile.TemporaryDirectory() as scratch:
        yield [photo.as_file(Path(scratch, str(number))) for number, photo in enumerate(photos)]


def scored(results: Iterable[tuple[Photo, Detections]], threshold: float = DEFAULT_CONFIDENCE) -> Evaluation:
    """Score each photo's detections, the weak ones included, against its labelled objects."""
    objects: dict[str, int] = {}
    verdicts: list[Verdict] = []
    for photo, found in results:
        if found:
            photo.check_size(found.size)
        for item in photo.objects:
            objects[item.name] = objects.get(item.name, 0) + (not item.crowd)
        verdicts += _verdicts(photo, found)
    verdicts.sort(key=lambda verdict: -verdict.confidence)
    names = np.array([verdict.name for verdict in verdicts], object)
    confidence = np.array([verdict.confidence for verdict in verdicts], float)
    right = np.array([verdict.right for verdict in verdicts], bool)
    kept = confidence >= threshold
    classes = {
        name: _score(right[names == name], kept[names == name], objects.get(name, 0))
        for name in sorted({*objects, *names[kept]})
    }
    map50 = float(np.mean([score.ap50 for score in classes.values() if score.ap50 is not None]))
    overall = replace(_score(right, kept, sum(objects.values())), ap50=map50)
    suggestion = _best_threshold(confidence, right, overall.objects) if right.any() else (threshold, 0.0)
    return Evaluation(map50, threshold, *suggestion, overall, classes)


def _verdicts(photo: Photo, found: Detections) -> Iterator[Verdict]:
    """Surest first, each detection takes the free object that it overlaps most. None counts in a crowd."""
    boxes = np.array([item.xyxy for item in photo.objects], float).reshape(-1, 4)
    names = np.array([item.name for item in photo.objects], object)
    crowd = np.array([item.crowd for item in photo.objects], bool)
    of_class = {name: names == name for name in set(found.names)}
    free = ~crowd
    for detection in sorted(found, key=lambda item: -item.confidence):
        alike = np.flatnonzero(of_class[detection.name] & free)
        shares = overlaps(detection.xyxy, boxes[alike])
        crowds = boxes[of_class[detection.name] & crowd]
        if (shares >= MIN_OVERLAP).any():
            free[alike[shares.argmax()]] = False
            yield Verdict(detection.name, detection.confidence, True)
        elif not (overlaps(detection.xyxy, crowds, of_box=True) >= MIN_OVERLAP).any():
            yield Verdict(detection.name, detection.confidence, False)


def _score(right: Array, kept: Array, objects: int) -> Score:
    found = int(right[kept].sum())
    given = int(kept.sum())
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    ap50 = float(np.maximum.accumulate(precision[::-1])[::-1] @ right / objects) if objects else None
    f1 = 2 * found / max(given + objects, 1)
    return Score(objects, found, given - found, found / max(given, 1), found / max(objects, 1), f1, ap50)


def _best_threshold(confidence: Array, right: Array, objects: int) -> tuple[float, float]:
    """The shortest number near the middle of the gap in which a cut gives the best F1, and that F1."""
    below = np.append(confidence[1:], -math.ulp(0))
    f1 = 2 * np.cumsum(right) / (np.arange(1, len(right) + 1) + objects)
    last = int(np.where(confidence > below, f1, 0).argmax())  # No threshold parts equal confidences.
    low = float(below[last])
    high = float(confidence[last])
    middles = (round((low + high) / 2, digits) for digits in range(2, sys.float_info.dig + 2))
    return next((middle for middle in middles if low < middle <= high), high), float(f1[last])


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"
