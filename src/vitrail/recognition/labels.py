"""The model graph's nodes: the regions of every model, as they look at every size."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import kernel
from vitrail.recognition.attributes import (
    HARMONICS,
    INNER_RINGS,
    INTERIOR,
    ORDERS,
    PATTERN_WEIGHTS,
    SURROUND,
    Regions,
    describe,
)
from vitrail.recognition.models import Model, laid_on
from vitrail.recognition.settings import Segmenter
from vitrail.regions.level_sets import level_sets
from vitrail.regions.outlines import outlines_of_labels, separation
from vitrail.regions.pyramid import pyramid_of

VIEW_SIZES = (180, 90, 50, 32, 21)  # pixels: the side of a square as large as the object's box
MIN_SHARE = 0.003  # of the box that a region must fill
MIN_CONTRAST = 7.0
MAX_LABELS = 72  # per model
SAME_LOOK = 0.2  # key distance under which a region adds nothing to its copy from another view

LABEL = np.dtype(
    [
        ("model", "i4"),
        ("zone", "i4"),
        ("round", "?"),  # looks the same at every turn
        ("open", "?"),  # borders on whatever is behind the object
        ("any_colour", "?"),
        ("share", "f4"),  # of the model's box
        ("extent", "f4"),  # the longer side of that box
        ("view", "f4"),
        ("bias", "f4"),
        ("shape_detail", "f4"),  # mean square distance from a circle
        ("pattern_detail", "f4"),  # share of the pattern that a plain region would not show
    ],
    align=True,
)


class Labels(NamedTuple):
    """Model regions, in their model picture's pixels. Patterns have zero mean and unit norm in their zone."""

    outlines: Array
    attributes: Array
    facts: Array


def labels_of(model: Model, index: int, segmenter: Segmenter | None) -> Labels:
    """The distinct regions of one model."""
    found = [_labels_in(model, size, view, segmenter) for size, view in _views(model)]
    outlines, attributes, facts = (np.concatenate(part) for part in zip(*found, strict=True))
    facts["model"], facts["any_colour"], facts["extent"] = index, model.one_colour, model.extent.max()
    _standardise(attributes, facts)
    facts["bias"] = (
        0.9 * np.log(facts["shape_detail"] + 0.01)
        + 1.4 * np.log(facts["pattern_detail"] + 0.05)
        + 1.2 * np.log(facts["share"])
        + np.log(outlines["contrast"])
        - 3 * (facts["open"] & (facts["zone"] == SURROUND))
    )
    keys = attributes["key"][np.arange(len(facts)), facts["zone"]]
    kept = np.flatnonzero(_distinct(outlines, keys))
    worth = facts["bias"] + np.log(facts["share"])
    kept = kept[np.argsort(-worth[kept], kind="stable")[:MAX_LABELS]]
    return Labels(outlines[kept], attributes[kept], facts[kept])


def _views(model: Model) -> Iterator[tuple[int, Array]]:
    """The model at each size, since small parts run together; a transparent one on two grounds."""
    side = np.sqrt(model.extent.prod())
    for size in VIEW_SIZES:
        if size <= max(2 * side, VIEW_SIZES[-2]):
            width, height = np.maximum(1, np.rint(model.extent * min(size / side, 2 * size / model.extent.max())))
            view = cv2.GaussianBlur(model.view(int(width), int(height), _margin(size)), (3, 3), 0.6)
            yield size, view
            if model.transparent and model.ground and not model.one_colour and size in VIEW_SIZES[1::2]:
                yield size, laid_on(view, model.ground, (255 - model.ground[0],) * 3)


def _margin(size: int) -> int:
    return size // 8 + 2


def _labels_in(model: Model, size: int, view: Array, segmenter: Segmenter | None) -> Labels:
    pyramid, margin = pyramid_of(view), _margin(size)
    inner = np.array(view.shape[1::-1]) - 2 * margin
    if segmenter:
        segmentation = segmenter(np.ascontiguousarray(view[..., :3]))
        outlines = outlines_of_labels(getattr(segmentation, "labels", segmentation))
    else:
        outlines = level_sets(pyramid, octaves=1)
    points = np.stack([outlines["x"], outlines["y"]], -1) @ outlines["axes"] + outlines["centre"][:, None]
    slack = -1 if model.ground is None else 1.5  # a region that a crop cuts has a false outline
    whole = (np.abs(points - margin - inner / 2) <= inner / 2 + slack).all(axis=(1, 2))
    outlines = outlines[whole & (outlines["area"] >= MIN_SHARE * inner.prod()) & (outlines["contrast"] >= MIN_CONTRAST)]
    regions = describe(outlines, pyramid)
    facts = np.zeros(len(outlines), LABEL)
    facts["share"], facts["zone"], facts["view"] = outlines["area"] / inner.prod(), SURROUND, size
    if model.ground and not model.one_colour:
        _mark_silhouettes(regions, view, facts)
    _to_model_pixels(outlines, model.extent / inner, np.array(model.box[:2]) - margin * model.extent / inner)
    return Labels(outlines, regions.attributes, facts)


def _mark_silhouettes(regions: Regions, view: Array, facts: Array) -> None:
    """Find the regions that border on the ground, by describing them again on the mask."""
    mask = describe(regions.outlines, pyramid_of(cv2.cvtColor(view[..., 3], cv2.COLOR_GRAY2RGB))).attributes
    cover = mask["pattern"][:, :, 0] / PATTERN_WEIGHTS[:, 0] / 255
    patterned = regions.attributes["pattern_norm"][:, INTERIOR] > 12
    facts["open"] = cover[:, INNER_RINGS] < 0.5
    facts["zone"][(cover[:, -1] < 0.6) & (cover[:, INNER_RINGS - 1] > 0.9) & patterned] = INTERIOR


def _to_model_pixels(outlines: Array, scale: Array, shift: Array) -> None:
    outlines["centre"] = outlines["centre"] * scale + shift
    outlines["axes"] *= scale[:, None]
    outlines["area"] *= scale.prod()
    outlines["radius"] *= np.sqrt(scale.prod())


def _standardise(attributes: Array, facts: Array) -> None:
    each, zone, pattern = np.arange(len(facts)), facts["zone"], attributes["pattern"]
    pattern[:, :, 0] -= attributes["pattern_mean"][each, zone, None] * PATTERN_WEIGHTS[:, 0]
    pattern[zone == INTERIOR, INNER_RINGS:] = 0
    pattern /= attributes["pattern_norm"][each, zone, None, None]
    facts["shape_detail"] = (attributes["boundary"][:, :, ORDERS != 1] ** 2).sum(axis=(1, 2))
    turning = (pattern[:, :, 1 : 2 * HARMONICS] ** 2).sum(axis=(1, 2))
    plain = np.where(np.arange(pattern.shape[1]) < INNER_RINGS, 1.0, -2.2) * PATTERN_WEIGHTS[:, 0]
    facts["pattern_detail"] = 1 - (zone == SURROUND) * (pattern[:, :, 0] @ plain) ** 2 / (plain @ plain)
    facts["round"] = (facts["shape_detail"] < 0.003) & (turning < 0.04)


@kernel
def _distinct(outlines: Array, keys: Array) -> Array:
    kept = np.ones(len(outlines), np.bool_)
    for i in range(len(outlines)):
        for j in range(i):
            if kept[j] and separation(outlines[j], outlines[i]) < 0.15:
                distance = 0.0
                for k in range(keys.shape[1]):
                    distance += (keys[i, k] - keys[j, k]) ** 2
                kept[i] &= distance > SAME_LOOK**2
    return kept
