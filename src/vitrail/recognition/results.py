"""From a finished search to what users are given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection, RegionMatch
from vitrail.recognition.geometry import boxes_around, posed
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.pipeline import Search
from vitrail.recognition.query import Query
from vitrail.recognition.verify.cascade import comparison_of
from vitrail.recognition.verify.differences import Differences, differences_of
from vitrail.recognition.verify.refinement import Checked


def confidence_of(logit: float) -> float:
    """A logit as a number in 0..1."""
    return float(np.exp(-np.logaddexp(0, -logit)))


def detections_of(
    search: Search,
    models: Sequence[Model],
    query: Query,
    origin: tuple[int, int],
    picture: Array,
    min_confidence: float,
) -> tuple[Detection, ...]:
    """The winners as detections. The search ran on the part of the picture that starts at `origin`."""
    found = []
    for winner in search.winners:
        confidence = confidence_of(winner.logit)
        if confidence < min_confidence:
            break
        proposal = search.checked[winner.pose]
        detection = detection_at(proposal, models[proposal["model"]], query, origin, picture)
        if detection is None:
            continue
        rival = models[search.checked[winner.runner_up]["model"]].name, confidence_of(winner.runner_up_logit)
        matches = _matches(search, query.catalogue, proposal["members"][: proposal["count"]], origin)
        runner_up = rival if winner.runner_up >= 0 else None
        found.append(replace(detection, confidence=confidence, matches=matches, runner_up=runner_up))
    return tuple(found)


def detection_at(
    checked: Checked,
    model: Model,
    query: Query,
    origin: tuple[int, int],
    picture: Array,
    *,
    compared: bool = True,
) -> Detection | None:
    """One checked pose as a detection, unless it is outside the picture. `compared` adds its differences."""
    shift = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]])
    pose = shift @ checked["pose"] / checked["pose"][2, 2]
    box = _box_within(posed(model.hull, pose), picture)
    if box is None:
        return None
    missing, unexplained = differences_at(query, checked, pose) if compared else Differences((), ())
    return Detection(
        name=model.name,
        confidence=confidence_of(float(checked["logit"])),
        xyxy=box,
        pose=pose,
        outline=posed(model.outline, pose),
        corners=posed(_corners_of(model), pose),
        model=int(checked["model"]),
        missing=missing,
        unexplained=unexplained,
    )


def differences_at(query: Query, checked: Checked, pose: Array) -> Differences:
    """Where the scene differs from the model at one checked pose, which is `pose` in the whole picture."""
    return (
        differences_of(comparison_of(query, checked), pose)
        if query.method.verification
        else Differences((), ())
    )


def restated(detection: Detection, model: Model, change: Array) -> Detection:
    """The same object as one of `model`, whose picture `change` maps onto the one that matched."""
    pose = detection.pose @ change
    pose /= pose[2, 2]
    back = np.linalg.inv(change)
    return replace(
        detection,
        pose=pose,
        outline=posed(model.outline, pose),
        corners=posed(_corners_of(model), pose),
        matches=tuple(
            replace(one, model_outline=posed(one.model_outline, back)) for one in detection.matches
        ),
    )


def _corners_of(model: Model) -> Array:
    x0, y0, x1, y1 = model.box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def _box_within(hull: Array, picture: Array) -> Array | None:
    """The box of the part of a convex polygon that is in the picture, if any is."""
    size = picture.shape[1::-1]
    points = hull
    for axis, sign, limit in (0, -1, 0), (1, -1, 0), (0, 1, size[0]), (1, 1, size[1]):
        beyond = sign * points[:, axis] - limit
        if (beyond > 0).any():
            following = np.roll(points, -1, 0)
            next_beyond = np.roll(beyond, -1)
            crosses = beyond * next_beyond < 0
            shares = beyond / np.where(crosses, beyond - next_beyond, 1)
            both = np.stack([points, points + shares[:, None] * (following - points)], axis=1)
            points = both[np.c_[beyond <= 0, crosses]]
    return boxes_around(points).clip(0, size * 2) if len(points) > 2 else None


def _matches(
    search: Search, catalogue: Catalogue, members: Array, origin: tuple[int, int]
) -> tuple[RegionMatch, ...]:
    known, seen = search.graph.outlines_of(members)
    return tuple(map(RegionMatch, known, seen + origin, search.graph.ranking.probability[members].tolist()))
