"""Why an object was missed: the stage that lost it, in words and a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.parallel import thread_map
from vitrail.drawing.regions import palette
from vitrail.drawing.views import square_around, view_of
from vitrail.formats.pictures import for_notebook
from vitrail.recognition.features.outlines import polygons_of
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import boxes_around, overlaps, posed
from vitrail.recognition.models.catalogue import Catalogue, catalogue_of
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.options import DEFAULT_CONFIDENCE, Limits, Method, limits_of, window_of
from vitrail.recognition.pipeline import Search, search
from vitrail.recognition.propose.poses import lone_proposals
from vitrail.recognition.propose.scene_graph import find_outlines
from vitrail.recognition.query import Query
from vitrail.recognition.results import confidence_of
from vitrail.recognition.verify.scoring import COLOURED, MAX_BLEMISH, MIN_HUE, MIN_MAIN_COLOUR

if TYPE_CHECKING:
    from vitrail.recognition.library import Library

Stage = Literal[
    "found", "confidence", "competition", "limits", "verification", "relaxation", "labels", "regions"
]

SAME_OBJECT = 0.4  # overlap of two boxes
LOOSE_BOX = 0.1  # the share of a user's box that an object within it must fill
PANEL = 420  # pixels along each side of the two panels
MARGIN = 0.2  # of a place's size, on each side of it
_UNLABELLED, _POSE = (170, 170, 170), (255, 0, 255)


@dataclass(frozen=True, eq=False)
class Explanation:
    """What became of one object."""

    stage: Stage  # the one that lost it, or "found"
    text: str
    box: Array  # the place that this is about
    picture: Array = field(repr=False)  # the model beside that place; see docs/find.md

    def __str__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        return for_notebook(self.picture)


def explain(
    library: "Library",
    image: ImageLike,
    name: str,
    *,
    box: Sequence[float] | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    max_angle: float = 180,
    min_size: float = 0,
    max_size: float | None = None,
    colour: bool = True,
) -> Explanation:
    """Follow one class through a search with `find`'s options.

    `box` says where the object is. Without it, the place that looks most like the class is explained.
    """
    own = [index for index, model in enumerate(library.models) if model.name == name]
    if not own:
        raise InputError(
            f"the library has no class {name!r}: it has {', '.join(map(repr, library.names[:12]))}"
        )
    picture, limits = as_rgb(image), limits_of(max_angle, min_size, max_size, colour)
    pyramid = pyramid_of(picture)
    with thread_map(None) as parallel_map:
        query = Query(pyramid, library.catalogue, limits, parallel_map=parallel_map)
        outlines = find_outlines(query)
        if box is None:
            box = _likeliest_place(query, outlines, [library.models[i] for i in own])
        rows, columns = window_of(box, picture)
        place = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
        trail = _Trail(search(query, outlines), library.catalogue, own, place)
    stage, cause = _verdict(trail, library.models, min_confidence)
    if stage != "found" and (max_angle < 180 or min_size > 0 or max_size is not None):
        free = explain(
            library, picture, name, box=place.tolist(), min_confidence=min_confidence, colour=colour
        )
        if free.stage == "found":
            stage, cause = "limits", "its angle or size lies outside the limits that were set. Widen them."
    where = f"{name!r} at ({', '.join(f'{side:.0f}' for side in place)})"
    text = f"{where} was found, {cause}" if stage == "found" else f"{where} was lost at {stage}: {cause}"
    return Explanation(stage, text, place, _panels(trail, library.models, picture))


def _likeliest_place(query: Query, outlines: Array, models: Sequence[Model]) -> Sequence[float] | None:
    catalogue = catalogue_of(models)
    alone = search(
        replace(query, catalogue=catalogue, limits=Limits(colour=False), method=Method(poses=1000)), outlines
    )
    if not alone.winners:
        return None
    best = alone.checked[alone.winners[0].pose]
    return list(catalogue.boxes_of(best))


class _Trail:
    """What each stage of a search holds of some models at one place."""

    def __init__(self, search: Search, catalogue: Catalogue, own: list[int], place: Array) -> None:
        self.search, self.catalogue, self.own, self.place = search, catalogue, own, place
        self.regions = np.flatnonzero(self._holds(boxes_around(polygons_of(search.graph.regions.outlines))))
        ours = np.flatnonzero(
            np.isin(catalogue.regions.facts["model"][search.graph.candidates["label"]], own)
        )
        self.candidates = ours[self._here(lone_proposals(search.graph.candidates[ours], catalogue.regions))]
        self.proposals, self.checked = self._ours(search.proposals), self._ours(search.checked)
        self.checked = self.checked[np.argsort(-search.checked["odds"][self.checked])]
        here = self._here(search.checked)
        self.winners = [winner for winner in search.winners if here[winner.pose]]

    def _here(self, proposals: Array) -> Array:
        boxes = self.catalogue.boxes_of(proposals)
        shares = overlaps(self.place, boxes)
        return (shares > SAME_OBJECT) | ((shares > LOOSE_BOX) & self._holds(boxes))

    def _holds(self, boxes: Array) -> Array:
        margin = 0.15 * (self.place[2:] - self.place[:2])
        inside = (boxes[:, :2] >= self.place[:2] - margin) & (boxes[:, 2:] <= self.place[2:] + margin)
        held: Array = inside.all(axis=1)
        return held

    def _ours(self, proposals: Array) -> Array:
        return np.flatnonzero(self._here(proposals) & np.isin(proposals["model"], self.own))


def _verdict(trail: _Trail, models: Sequence[Model], min_confidence: float) -> tuple[Stage, str]:
    checked = trail.search.checked
    winner = next(
        (w for w in trail.winners if w.pose in trail.checked), trail.winners[0] if trail.winners else None
    )
    confidence = confidence_of(winner.odds) if winner else 0.0
    if winner and winner.pose in trail.checked:
        if confidence >= min_confidence:
            return "found", f"with confidence {confidence:.2f}."
        weakness = _weakness(checked[winner.pose])
        return (
            "confidence",
            f"it has {confidence:.2f}, under the threshold of {min_confidence:g}; {weakness}.",
        )
    if winner and (len(trail.checked) or confidence >= min_confidence):
        rival = models[checked["model"][winner.pose]].name
        return "competition", f"{rival!r} fits the place better, with confidence {confidence:.2f}."
    if len(trail.checked):
        return "competition", f"it overlaps a better detection; {_weakness(checked[trail.checked[0]])}."
    if len(trail.proposals):
        return "verification", "regions proposed its pose, but the pixels there do not look like the model."
    if len(trail.candidates):
        return "relaxation", "some regions resemble the model's, but too weakly, and no neighbour agrees."
    if len(trail.regions):
        return (
            "labels",
            f"none of the {len(trail.regions)} regions there has the shape and pattern of the model's.",
        )
    return "regions", "no closed region was found there. It may be too small, too faint or too blurred."


def _weakness(proposal: Array) -> str:
    faults = {
        "its colours differ from the model's": proposal["model_chroma"] > COLOURED
        and (proposal["hue"] < MIN_HUE or proposal["main_colour"] < MIN_MAIN_COLOUR),
        "one spot inside it differs from the model, as in a look-alike": proposal["blemish"] > MAX_BLEMISH[0],
        "part of it is hidden or outside the picture": proposal["visible"] < 0.85,
        "it is very small": proposal["size"] < 22,
        "it is steeply slanted": proposal["stretch"] > 0.35,
        f"its edges agree with the model's by {proposal['direction']:.0%}": True,
    }
    return next(words for words, holds in faults.items() if holds)


def _panels(trail: _Trail, models: Sequence[Model], picture: Array) -> Array:
    """Regions that took a label of the model share its colour; others are grey; the best pose is pink."""
    search, labels = trail.search, trail.catalogue.regions
    best = search.checked[trail.checked[:1]]
    listed = trail.candidates[np.argsort(-search.graph.ranking.score[trail.candidates])]
    model = int(
        np.r_[best["model"], labels.facts["model"][search.graph.candidates["label"][listed]], trail.own][0]
    )
    matches = search.graph.candidates[
        listed[labels.facts["model"][search.graph.candidates["label"][listed]] == model][:12]
    ]
    colours, seen = palette(len(matches)).tolist(), polygons_of(search.graph.regions.outlines)
    left = list(zip(polygons_of(labels.outlines[matches["label"]]), colours, strict=True))
    largest = trail.regions[np.argsort(-search.graph.regions.outlines["area"][trail.regions])[:40]]
    right = [(seen[region], _UNLABELLED) for region in largest] + list(
        zip(seen[matches["region"]], colours, strict=True)
    )
    right += [(posed(models[model].outline, pose), _POSE) for pose in best["pose"]]
    shown = as_rgb(models[model].picture)
    return np.hstack([_panel(shown, np.array(models[model].box), left), _panel(picture, trail.place, right)])


def _panel(picture: Array, box: Array, lines: Sequence[tuple[Array, Sequence[int]]]) -> Array:
    to_picture = square_around(box, MARGIN, PANEL)
    panel, to_panel = view_of(picture, to_picture, PANEL, outside=255), np.linalg.inv(to_picture)
    for points, colour in lines:
        fixed = np.rint(np.clip(posed(points, to_panel) - 0.5, -1e5, 1e5) * 8).astype(np.int32)
        cv2.polylines(panel, [fixed], True, colour, 1 if colour is _UNLABELLED else 2, cv2.LINE_AA, 3)
    return panel
