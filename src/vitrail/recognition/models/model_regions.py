"""The model graph's nodes: the regions of every model, as they look at every size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import kernel
from vitrail.recognition.features.descriptors import (
    INNER_RINGS,
    INTERIOR,
    ORDERS,
    PATTERN_WEIGHTS,
    SURROUND,
    describe,
)
from vitrail.recognition.features.level_sets import level_sets
from vitrail.recognition.features.nodes import Nodes, region_nodes
from vitrail.recognition.features.outlines import (
    Outlines,
    outline_of,
    outlines_of_labels,
    polygons_of,
    separation,
)
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import SIDES
from vitrail.recognition.models.foreground import Foreground, laid_on
from vitrail.recognition.options import Segmenter

VIEW_SIZES = (180, 90, 56, 40, 28, 20)  # pixels: the side of a square as large as the foreground's box
MIN_SHARE = 0.003  # of the box that a region must fill
MIN_CONTRAST = 7.0
MAX_LABELS = 160  # per model
SAME_PLACE = 0.15  # radii between a region and its copy from another view
SAME_LOOK = 0.2  # descriptor distance under which a region adds nothing to its copy from another view
CUT_VIEW = 40
CUT_REGIONS = 2
CUT_SHARE = 0.2  # of the box that a region must fill to be worth knowing in part
CUT_DEPTH = 0.24  # of the box
PATTERNED = 12.0  # grey levels: the norm above which an interior can be told by its pattern alone

# The terms of a label's log prior.
SHAPE_DETAIL_WEIGHT = 0.9
PATTERN_DETAIL_WEIGHT = 1.4
SHARE_WEIGHT = 1.2
CUT_COST = 2.0
UNKNOWN_SURROUND_COST = 3.0

FACTS = np.dtype(
    [
        ("model", "i4"),
        ("zone", "i4"),
        ("round", "?"),  # looks the same at every rotation
        ("open", "?"),  # borders on whatever is behind the object
        ("cut", "?"),  # only part of a region
        ("any_colour", "?"),
        ("share", "f4"),  # of the foreground's box
        ("extent", "f4"),  # the longer side of that box
        ("view", "f4"),  # the size at which it was seen
        ("bias", "f4"),  # log prior: how seldom clutter looks like this, and how surely it is found
    ],
    align=True,
)


class ModelRegions(NamedTuple):
    """Model regions, in their model picture's pixels. Patterns have zero mean and unit norm in their zone."""

    outlines: Outlines
    attributes: Array
    facts: Array


def all_of(parts: Sequence[ModelRegions]) -> ModelRegions:
    """Several sets of labels as one."""
    return ModelRegions(*map(joined, zip(*parts, strict=True)))


def labels_of_regions(regions: ModelRegions) -> Nodes:
    """The regions as nodes of the model graph."""
    labels = region_nodes(regions.outlines, regions.attributes)
    for name in "model", "share", "round", "open":
        labels[name] = regions.facts[name]
    return labels


def model_regions_of(foreground: Foreground, model: int, segmenter: Segmenter | None = None) -> ModelRegions:
    """The distinct regions of one model, the most telling first."""
    outlines, attributes, facts = all_of(
        [_labels_in(foreground, *view, segmenter) for view in _views(foreground)]
    )
    facts["model"] = model
    facts["any_colour"] = foreground.one_colour
    facts["extent"] = foreground.extent.max()
    _standardise(attributes, facts["zone"])
    _appraise(outlines, attributes, facts)
    kept = np.flatnonzero(_distinct(outlines, attributes["descriptor"][np.arange(len(facts)), facts["zone"]]))
    worth = facts["bias"] + np.log(facts["share"])
    kept = kept[np.argsort(-worth[kept], kind="stable")[:MAX_LABELS]]
    return ModelRegions(outlines.take(kept), attributes.take(kept), facts.take(kept))


def _views(foreground: Foreground) -> Iterator[tuple[int, Array, Array]]:
    """The foreground at each size, since small parts run together; a transparent one on two backgrounds."""
    for size in VIEW_SIZES:
        if size <= max(2 * np.sqrt(foreground.extent.prod()), VIEW_SIZES[-2]):
            sides = foreground.fitted(size, 2 * size)
            view = cv2.GaussianBlur(foreground.view(sides, size // 8 + 2), (3, 3), 0.6)
            yield size, sides, view
            if (
                foreground.transparent
                and foreground.background
                and not foreground.one_colour
                and size in VIEW_SIZES[2::2]
            ):
                yield size, sides, laid_on(view, foreground.background, (255 - foreground.background[0],) * 3)


def _labels_in(
    foreground: Foreground, size: int, sides: Array, view: Array, segmenter: Segmenter | None
) -> ModelRegions:
    pyramid = pyramid_of(view)
    middle = np.array(view.shape[1::-1]) / 2
    if segmenter:
        outlines = outlines_of_labels(segmenter(np.ascontiguousarray(view[..., :3])))
    else:
        outlines = level_sets(pyramid, octaves=1)
    slack = -1 if foreground.background is None else 1.5  # A region that a crop cuts has a false outline.
    whole = (np.abs(polygons_of(outlines) - middle) <= sides / 2 + slack).all(axis=(1, 2))
    outlines = outlines[
        whole & (outlines["area"] >= MIN_SHARE * sides.prod()) & (outlines["contrast"] >= MIN_CONTRAST)
    ]
    uncut = len(outlines)
    if size == CUT_VIEW and not segmenter:
        outlines = joined([outlines, *_cut_copies(outlines, middle, sides)])
    labels = ModelRegions(*describe(outlines, pyramid), np.zeros(len(outlines), FACTS))
    labels.facts["share"] = outlines["area"] / sides.prod()
    labels.facts["cut"][uncut:] = True
    labels.facts["zone"] = SURROUND
    labels.facts["view"] = size
    if foreground.background and not foreground.one_colour:
        _mark_silhouettes(labels, view[..., 3])
    scale = foreground.extent / sides
    outlines["centre"] = (outlines["centre"] - middle) * scale + foreground.extent / 2 + foreground.box[:2]
    outlines["axes"] *= scale[:, None]
    outlines["area"] *= scale.prod()
    outlines["radius"] *= np.sqrt(scale.prod())
    return labels


def _cut_copies(outlines: Outlines, middle: Array, sides: Array) -> Iterator[Array]:
    """The largest regions as they are left when the frame or a cover takes one side of the object."""
    large = outlines[outlines["area"] > CUT_SHARE * sides.prod()]
    large = large[np.argsort(-large["area"] * large["contrast"])[:CUT_REGIONS]]
    for polygon, region in zip(polygons_of(large), large, strict=True):
        for side in SIDES:
            beyond = np.maximum((polygon - middle) / sides @ side - 0.5 + CUT_DEPTH, 0)
            left = outline_of(polygon - np.outer(beyond, side * sides))
            left["contrast"] = region["contrast"]
            yield left[left["area"] < 0.93 * region["area"]]


def _mark_silhouettes(labels: ModelRegions, mask: Array) -> None:
    """Find the regions that border on the background, by describing them again on the mask."""
    rings = describe(labels.outlines, pyramid_of(cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB))).attributes[
        "pattern"
    ]
    cover = rings[:, :, 0] / PATTERN_WEIGHTS[:, 0] / 255
    patterned = labels.attributes["pattern_norm"][:, INTERIOR] > PATTERNED
    labels.facts["open"] = cover[:, INNER_RINGS] < 0.5
    labels.facts["zone"][(cover[:, -1] < 0.6) & (cover[:, INNER_RINGS - 1] > 0.9) & patterned] = INTERIOR


def _standardise(attributes: Array, zone: Array) -> None:
    each = np.arange(len(zone))
    pattern = attributes["pattern"]
    pattern[:, :, 0] -= attributes["pattern_mean"][each, zone, None] * PATTERN_WEIGHTS[:, 0]
    pattern[zone == INTERIOR, INNER_RINGS:] = 0
    pattern /= attributes["pattern_norm"][each, zone, None, None]


def _appraise(outlines: Outlines, attributes: Array, facts: Array) -> None:
    """How far each label is from a plain disc, which any blob resembles."""
    pattern = attributes["pattern"]
    surrounded = facts["zone"] == SURROUND
    shape_detail = (attributes["boundary"][:, :, ORDERS != 1] ** 2).sum(axis=(1, 2))
    plain = np.where(np.arange(pattern.shape[1]) < INNER_RINGS, 1.0, -2.2) * PATTERN_WEIGHTS[:, 0]
    pattern_detail = 1 - surrounded * (pattern[:, :, 0] @ plain) ** 2 / (plain @ plain)
    facts["round"] = (shape_detail < 0.003) & ((pattern[:, :, 1:] ** 2).sum(axis=(1, 2)) < 0.04)
    facts["bias"] = (
        SHAPE_DETAIL_WEIGHT * np.log(shape_detail + 0.01)
        + PATTERN_DETAIL_WEIGHT * np.log(pattern_detail + 0.05)
        + SHARE_WEIGHT * np.log(facts["share"])
        + np.log(outlines["contrast"])
        - CUT_COST * facts["cut"]
        - UNKNOWN_SURROUND_COST * (facts["open"] & surrounded)
    )


@kernel
def _distinct(outlines: Outlines, descriptors: Array) -> Array:
    kept = np.ones(len(outlines), np.bool_)
    for i in range(len(outlines)):
        for j in range(i):
            if kept[j] and separation(outlines[j], outlines[i]) < SAME_PLACE:
                distance = 0.0
                for k in range(descriptors.shape[1]):
                    distance += (descriptors[i, k] - descriptors[j, k]) ** 2
                kept[i] &= distance > SAME_LOOK**2
    return kept
