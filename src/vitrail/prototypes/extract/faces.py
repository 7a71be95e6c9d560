"""A face as a graph of five parts, from the 68 landmarks of the iBUG scheme that dlib and others give."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph

LANDMARKS = 68


class Part(NamedTuple):
    """Landmarks by their numbers, from 0."""

    points: list[int]
    keys: list[int]  # those whose distances to other parts' are measured
    tail: list[int]  # the part's axis runs from the mean of these
    head: list[int]  # to the mean of these


# Left and right are the person's own.
PARTS = {
    "outline": Part([*range(17)], [0, 4, 8, 12, 16], [0, 1, 2, 3], [13, 14, 15, 16]),
    "left_eye": Part([*range(22, 27), *range(42, 48)], [22, 24, 26, 42, 45], [22, 23, 42], [25, 26, 45]),
    "right_eye": Part([*range(17, 22), *range(36, 42)], [17, 19, 21, 36, 39], [17, 18, 36], [20, 21, 39]),
    "nose": Part([*range(27, 36)], [27, 30, 31, 33, 35], [27, 28], [31, 32, 33, 34, 35]),
    "mouth": Part([*range(48, 68)], [48, 51, 54, 57], [48, 60], [54, 64]),
}


@checked_keywords
def face_graph(landmarks: ArrayLike, hidden: Iterable[str] = ()) -> AttributedGraph:
    """The graph of a face. It is the same wherever the face lies and however it is turned in the picture.

    Each of the five vertices has its `part`, its shape at unit size, and the logarithm of its size. Each of
    the ten arcs has the shape of its two parts together, then the distances between their key points. Every
    element has attribute names of its own, so that a classifier learns how each varies within a person. Only
    the five sizes depend on the picture's scale.

    Args:
        landmarks: (68, 2) x and y.
        hidden: Any of "outline", "left_eye", "right_eye", "nose" and "mouth". Their landmarks are not used,
            and their vertices and arcs stay, as unobserved. A part with a NaN landmark is hidden too.

    Returns:
        A complete graph of five vertices.

    >>> landmarks = np.random.default_rng(0).uniform(0, 200, (68, 2))
    >>> face_graph(landmarks, hidden=["mouth"]).vertex_attributes["part"].tolist()
    ['outline', 'left_eye', 'right_eye', 'nose', 'mouth']
    """
    points = _visible_points(landmarks, {hidden} if isinstance(hidden, str) else set(hidden))
    vertices = []
    arcs = []
    for name, part in PARTS.items():
        shape = _upright(points, part.points, part)
        vertices.append({name: shape / _size(shape), f"{name}_size": np.log(_size(shape))})
    for (name, part), (other_name, other) in itertools.combinations(PARTS.items(), 2):
        distances = np.abs(points[part.keys, None] - points[other.keys]).ravel()
        shape = _upright(points, part.points + other.points, part)
        arcs.append({f"{name}_with_{other_name}": np.append(shape, distances) / _size(shape)})
    return AttributedGraph(
        len(PARTS),
        list(itertools.combinations(range(len(PARTS)), 2)),
        vertex_attributes={"part": np.array(list(PARTS)), **_one_each(vertices)},
        arc_attributes=_one_each(arcs),
    )


def _visible_points(landmarks: ArrayLike, hidden: set[str]) -> Array:
    """The landmarks as complex numbers, NaN in hidden parts."""
    try:
        given = np.asarray(landmarks, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"landmarks must be ({LANDMARKS}, 2) numbers; for a photo, use face_landmarks"
        ) from error
    if given.shape != (LANDMARKS, 2) or np.isinf(given).any():
        raise InputError(f"landmarks must be ({LANDMARKS}, 2) finite x and y, and have shape {given.shape}")
    if unknown := hidden - set(PARTS):
        raise InputError(f"{unknown.pop()!r} is not a part of a face: they are {', '.join(PARTS)}")
    points: Array = given[:, 0] + 1j * given[:, 1]
    for name, part in PARTS.items():
        own = points[part.points]
        if name in hidden or np.isnan(own).any() or (own == own[0]).all():
            points[part.points] = np.nan
    if np.isnan(points).all():
        raise InputError("every part of the face is hidden")
    return points


def _upright(points: Array, chosen: list[int], part: Part) -> Array:
    """The x and then the y of some landmarks, from their centre and along a part's axis."""
    axis = points[part.head].mean() - points[part.tail].mean()
    upright = (points[chosen] - points[chosen].mean()) * np.exp(-1j * np.angle(axis))
    return np.concatenate([upright.real, upright.imag])


def _size(vector: Array) -> float:
    return math.sqrt(vector @ vector / len(vector)) or math.nan


def _one_each(records: list[dict[str, Array]]) -> dict[str, Array]:
    """Attributes that are each observed on one element alone."""
    attributes = {}
    for place, record in enumerate(records):
        for name, value in record.items():
            attributes[name] = np.full((len(records), *np.shape(value)), np.nan)
            attributes[name][place] = value
    return attributes
