"""Binary attributes: how well two candidates on neighbouring regions agree about one model.

The paper compares `Bi Bj^-1` in scene and model. The two are equal exactly when both candidates imply
the same pose, so that is what is measured here, in units that say how precise each frame is.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, vector_kernel
from vitrail.recognition.attributes import Regions
from vitrail.recognition.labels import Labels
from vitrail.regions.outlines import COPY_DISTANCE, separation
from vitrail.regions.union_find import counting_order

NEIGHBOURHOOD = 4.5  # radii of the larger region, within which the other's centre lies
PLACE_NOISE = 0.09  # of the distance between the two, and of their radii
AREA_NOISE = 0.13  # of the log ratio of sizes
FRAME_NOISE = 0.13  # of turn and slant
COLOUR_NOISE = 0.5  # of the cosine between two steps in colour
PIXEL_NOISE = 0.5
PERFECT = 60.0  # compatibility of a pair that agrees exactly
MAX_DISAGREEMENT = 11.0  # chi squared


class Links(NamedTuple):
    """For each candidate, the compatible candidates of neighbouring regions."""

    starts: Array
    other: Array
    compatibility: Array


def links_between(candidates: Array, regions: Regions, labels: Labels) -> Links:
    """Link every two candidates that are neighbours and agree. Regions must be sorted top to bottom."""
    models = labels.facts["model"][candidates["label"]].astype(np.uint16)
    by_model, model_starts = counting_order(models, int(labels.facts["model"][-1]) + 1)
    one, other, compatibility = _pairs(candidates, regions, labels, by_model, model_starts)
    owners = np.concatenate([one, other])
    order = np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(len(candidates) + 1))
    return Links(starts, np.concatenate([other, one])[order], np.tile(compatibility, 2)[order])


def no_links(candidates: Array) -> Links:
    """A graph without arcs."""
    return Links(np.zeros(len(candidates) + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


@vector_kernel
def _pairs(
    candidates: Array, regions: Regions, labels: Labels, by_model: Array, model_starts: Array
) -> tuple[Array, Array, Array]:
    places = np.empty((4, len(candidates)), np.float32)
    for i in range(len(candidates)):
        candidate = candidates[by_model[i]]
        outline = regions.outlines[candidate["region"]]
        places[0, i], places[1, i], places[2, i] = (
            outline["centre"][0],
            outline["centre"][1],
            outline["radius"],
        )
        places[3, i] = outline["radius"] / labels.outlines[candidate["label"]]["radius"]
    room, count = 24 * len(candidates), 0
    ones, others, compatibility = (
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    for model in range(len(model_starts) - 1):
        for i in range(model_starts[model], model_starts[model + 1]):
            reach, scale = NEIGHBOURHOOD * places[2, i], places[3, i]
            for step in (-1, 1):
                j = i + step
                while (
                    model_starts[model] <= j < model_starts[model + 1]
                    and abs(places[1, j] - places[1, i]) <= reach
                ):
                    near = (abs(places[0, j] - places[0, i]) <= reach) & (
                        places[2, j] < places[2, i] + 1e-4 * step
                    )
                    if near & (0.6 * scale < places[3, j]) & (places[3, j] < 1.65 * scale) & (count < room):
                        disagreement = _disagreement(
                            candidates[by_model[i]], candidates[by_model[j]], regions, labels
                        )
                        if disagreement < MAX_DISAGREEMENT:
                            ones[count], others[count] = by_model[i], by_model[j]
                            compatibility[count] = PERFECT * np.exp(-disagreement / 2)
                            count += 1
                    j += step
    return ones[:count], others[:count], compatibility[:count]


@inline
def _disagreement(large: Array, small: Array, regions: Regions, labels: Labels) -> float:
    """Chi squared of the relation between two scene regions, about the relation between their labels."""
    if labels.facts[large["label"]]["round"] and not labels.facts[small["label"]]["round"]:
        large, small = small, large  # Measure in the frame that fixes a turn.
    here, there = regions.outlines[large["region"]], regions.outlines[small["region"]]
    own, other = labels.outlines[large["label"]], labels.outlines[small["label"]]
    p, q = large["pose"], small["pose"]
    determinant = p[0, 0] * p[1, 1] - p[0, 1] * p[1, 0]
    dx, dy = there["centre"][0] - here["centre"][0], there["centre"][1] - here["centre"][1]
    seen_x, seen_y = (p[1, 1] * dx - p[0, 1] * dy) / determinant, (p[0, 0] * dy - p[1, 0] * dx) / determinant
    known_x, known_y = other["centre"][0] - own["centre"][0], other["centre"][1] - own["centre"][1]
    distance = np.sqrt(known_x**2 + known_y**2)
    if labels.facts[large["label"]]["round"]:
        miss = (np.sqrt(seen_x**2 + seen_y**2) - distance) ** 2
    else:
        miss = (seen_x - known_x) ** 2 + (seen_y - known_y) ** 2
    spread = distance**2 + own["radius"] * other["radius"] / 2
    total = miss / (PLACE_NOISE**2 * spread + PIXEL_NOISE**2 / determinant)
    if total > MAX_DISAGREEMENT:
        return np.inf
    if separation(here, there) < COPY_DISTANCE or separation(own, other) < COPY_DISTANCE:
        return np.inf  # One region seen twice is no neighbour of itself.
    a, b = (p[1, 1] * q[0, 0] - p[0, 1] * q[1, 0]), (p[1, 1] * q[0, 1] - p[0, 1] * q[1, 1])
    c, d = (p[0, 0] * q[1, 0] - p[1, 0] * q[0, 0]), (p[0, 0] * q[1, 1] - p[1, 0] * q[0, 1])
    blur = (PIXEL_NOISE / min(here["radius"], there["radius"])) ** 2
    ratio = np.sqrt(a * d - b * c) / determinant
    total += (ratio - 1) ** 2 / ratio / (AREA_NOISE**2 + blur)
    size = np.sqrt((a + d) ** 2 + (c - b) ** 2)
    twist = ((a - d) ** 2 + (b + c) ** 2) / size**2
    twist += 0.0 if labels.facts[small["label"]]["round"] else 2 - 2 * (a + d) / size
    total += twist / (FRAME_NOISE**2 + blur)
    if not (labels.facts[large["label"]]["open"] or labels.facts[small["label"]]["open"]):
        seen = _colour_relation(regions.attributes[large["region"]], regions.attributes[small["region"]])
        known = _colour_relation(labels.attributes[large["label"]], labels.attributes[small["label"]])
        total += ((seen - known) / COLOUR_NOISE) ** 2 / 2
    return total


@inline
def _colour_relation(one: Array, other: Array) -> float:
    """The cosine between two regions' steps in colour, which survives printing both in other colours."""
    product, one_size, other_size = 0.0, 1e-4, 1e-4
    for channel in range(3):
        a, b = one["step"][channel], other["step"][channel]
        product, one_size, other_size = product + a * b, one_size + a * a, other_size + b * b
    return product / np.sqrt(one_size * other_size)
