"""Why an object was missed: the stage that lost it, in words and a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.parallel import thread_map
from vitrail.drawing.detections import draw_polygon
from vitrail.drawing.regions import palette
from vitrail.drawing.views import square_around, view_of
from vitrail.formats.pictures import for_notebook
from vitrail.recognition.features.outlines import polygons_of
from vitrail.recognition.geometry import boxes_around, overlaps, posed
from vitrail.recognition.models.catalogue import catalogue_of
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.options import Box, Limits, Method, Options, Segmenter, window_of
from vitrail.recognition.pipeline import Search, search
from vitrail.recognition.propose.poses import lone_proposals
from vitrail.recognition.propose.scene_graph import find_outlines
from vitrail.recognition.query import Query
from vitrail.recognition.recogniser import Recogniser
from vitrail.recognition.results import confidence_of, differences_at
from vitrail.recognition.verify.cascade import terms_of
from vitrail.recognition.verify.differences import Differences

Stage = Literal[
    "found", "confidence", "competition", "limits", "verification", "relaxation", "labels", "regions"
]
STAGES = get_args(Stage)  # from the last to the first

SAME_OBJECT = 0.4  # overlap of two boxes
LOOSE_BOX = 0.1  # the share of a user's box that an object within it must fill
OVERHANG = 0.15  # of a place's size, by which what it holds may stick out
PLACE_POSES = 1000  # verified in the search for the place that looks most like a class
NAMED_CLASSES = 12  # in an error
PANEL = 420  # pixels along each side of the two panels
MARGIN = 0.2  # of a place's size, on each side of it
SHOWN_MATCHES = 12
SHOWN_REGIONS = 40
UNLABELLED_COLOUR = (170, 170, 170)
POSE_COLOUR = (255, 0, 255)
MISSING_COLOUR = (255, 0, 0)
UNEXPLAINED_COLOUR = (0, 255, 255)
# From where a weakness is worth naming. These choose words, and decide nothing.
WRONG_COLOUR = -0.35
MOSTLY = 0.85
SMALL = 22  # pixels
STEEP = 0.35  # stretch
NO_LIMITS: dict[str, Any] = {
    "max_angle": 180,
    "min_size": 0,
    "max_size": None,
    "scale": None,
    "rigid": False,
    "area": None,
}


@dataclass(frozen=True, eq=False)
class Explanation:
    """What became of one object.

    Attributes:
        stage: The one that lost it, or "found".
        text: The reason, in words. `print` shows it.
        box: (4,) The place that this is about: x0, y0, x1, y1.
        picture: The model beside that place, as RGB. Regions that took one of the model's labels share its
            colour, others are grey, and the best pose is pink. Its missing parts are red, and its
            unexplained ones cyan.
        missing: The (k, 2) outlines, in the scene, of the parts of the model that this pose lacks.
        unexplained: The same for what lies within it and is not in the model.
    """

    stage: Stage
    text: str
    box: Array
    picture: Array = field(repr=False)
    missing: tuple[Array, ...] = field(default=(), repr=False)
    unexplained: tuple[Array, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        return for_notebook(self.picture)


def explain(
    recogniser: Recogniser, image: ImageLike, name: str, box: Box | None, options: Options
) -> Explanation:
    """Follow one class through a search, as `Library.explain` describes."""
    if name not in recogniser.names:
        known = ", ".join(map(repr, recogniser.names[:NAMED_CLASSES]))
        raise InputError(f"the library has no class {name!r}: it has {known}")
    picture = as_rgb(image)
    box_given = box
    with thread_map(options.threads) as parallel_map:
        models, query, outlines, origin = recogniser.set_up(picture, options, parallel_map)
        offset = np.tile(origin, 2)
        own = [index for index, model in enumerate(models) if model.name == name]
        if outlines is None:
            outlines = find_outlines(query)
        if box is None:
            likeliest = _likeliest_place(query, outlines, [models[i] for i in own], recogniser.segmenter)
            box = options.area if likeliest is None else (likeliest + offset).tolist()
        rows, columns = window_of(box, picture)
        place = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
        trail = _Trail(search(query, outlines), query, own, place - offset)
    stage, cause = _verdict(trail, models, options.min_confidence)
    if stage != "found" and options.mirror:
        flipped = explain(recogniser.flipped, picture, name, box_given, replace(options, mirror=False))
        if STAGES.index(flipped.stage) < STAGES.index(stage):
            return replace(flipped, text=f"The mirror image of {flipped.text}")
    limited = [key for key, free in NO_LIMITS.items() if not np.array_equal(getattr(options, key), free)]
    if stage != "found" and limited:
        unlimited = explain(recogniser, picture, name, place.tolist(), replace(options, **NO_LIMITS))
        if unlimited.stage == "found":
            stage = "limits"
            cause = f"it is found without the limits that were set ({', '.join(limited)}). Widen them."
    where = f"{name!r} at ({', '.join(f'{side:.0f}' for side in place)})"
    text = f"{where} was found, {cause}" if stage == "found" else f"{where} was lost at {stage}: {cause}"
    missing, unexplained = (tuple(part + origin for part in parts) for parts in trail.differences)
    return Explanation(stage, text, place, _panels(trail, models, picture, origin), missing, unexplained)


def _likeliest_place(
    query: Query, outlines: Array, models: Sequence[Model], segmenter: Segmenter | None
) -> Array | None:
    catalogue = catalogue_of(models, segmenter)
    lenient = replace(
        query, catalogue=catalogue, limits=Limits(colour=False), method=Method(poses=PLACE_POSES)
    )
    alone = search(lenient, outlines)
    if not alone.winners:
        return None
    best = alone.winners[0].pose if alone.winners[0].logit > 0 else alone.checked["kin"].argmax()
    return catalogue.boxes_of(alone.checked[best])


class _Trail:
    """What each stage of a search holds of some models at one place."""

    def __init__(self, search: Search, query: Query, own: list[int], place: Array) -> None:
        self.search = search
        self.query = query
        self.catalogue = catalogue = query.catalogue
        self.own = own
        self.place = place
        self.regions = np.flatnonzero(self._holds(boxes_around(polygons_of(search.graph.regions.outlines))))
        ours = np.flatnonzero(
            np.isin(catalogue.regions.facts["model"][search.graph.candidates["label"]], own)
        )
        self.candidates = ours[self._here(lone_proposals(search.graph.candidates[ours], catalogue.labels))]
        self.proposals = self._ours(search.proposals)
        self.checked = self._ours(search.checked)
        self.checked = self.checked[np.argsort(-search.checked["logit"][self.checked])]
        here = self._here(search.checked)
        self.winners = [winner for winner in search.winners if here[winner.pose]]
        self.checked = self.checked[
            np.argsort(~np.isin(self.checked, [one.pose for one in self.winners]), kind="stable")
        ]
        best = search.checked[self.checked[:1]]
        self.differences = (
            differences_at(query, best[0], best["pose"][0]) if len(best) else Differences((), ())
        )

    def _here(self, proposals: Array) -> Array:
        boxes = self.catalogue.boxes_of(proposals)
        shares = overlaps(self.place, boxes)
        return (shares > SAME_OBJECT) | ((shares > LOOSE_BOX) & self._holds(boxes))

    def _holds(self, boxes: Array) -> Array:
        margin = OVERHANG * (self.place[2:] - self.place[:2])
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
    confidence = confidence_of(winner.logit) if winner else 0.0
    if winner and winner.pose in trail.checked:
        if confidence >= min_confidence:
            parts = _in_words(trail.differences)
            return "found", f"with confidence {confidence:.2f}{parts and f'; it has {parts}'}."
        weakness = _weakness(trail)
        return (
            "confidence",
            f"it has {confidence:.2f}, under the threshold of {min_confidence:g}; {weakness}.",
        )
    if winner and (len(trail.checked) or confidence >= min_confidence):
        rival = models[checked["model"][winner.pose]].name
        return "competition", f"{rival!r} fits the place better, with confidence {confidence:.2f}."
    if len(trail.checked):
        return "competition", f"it overlaps a better detection; {_weakness(trail)}."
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


def _weakness(trail: _Trail) -> str:
    """What speaks most against the best pose of the class."""
    best = trail.search.checked[trail.checked[:1]]
    terms = {name: float(term[0]) for name, term in terms_of(trail.query, best).items()}
    parts = _in_words(trail.differences)
    faults = {
        "its colours differ from the model's": min(terms["hue"], terms["main_colour"] / 2) < WRONG_COLOUR,
        "part of it is outside the picture": terms["in_frame"] < MOSTLY,
        "it is taken for a look-alike": best["kin"][0] > 0 > best["same"][0],
        "it is very small": best["size"][0] < SMALL,
        "it is steeply slanted": terms["stretch"] > STEEP,
        f"its edges agree with the model's by {terms['direction']:.0%}": True,
    }
    fault = next(words for words, holds in faults.items() if holds)
    return f"{fault}, with {parts}" if parts else fault


def _in_words(differences: Differences) -> str:
    counts = {"missing": len(differences.missing), "unexplained": len(differences.unexplained)}
    return " and ".join(f"{count} {kind} part{'s' * (count > 1)}" for kind, count in counts.items() if count)


def _panels(trail: _Trail, models: Sequence[Model], picture: Array, origin: tuple[int, int]) -> Array:
    """The model beside the place. The trail's coordinates start at `origin` in the picture."""
    graph = trail.search.graph
    known = trail.catalogue.regions
    best = trail.search.checked[trail.checked[:1]]
    listed = graph.candidates[trail.candidates[np.argsort(-graph.ranking.score[trail.candidates])]]
    listed_models = known.facts["model"][listed["label"]]
    index = int(np.r_[best["model"], listed_models, trail.own][0])
    model = models[index]
    matches = listed[listed_models == index][:SHOWN_MATCHES]
    colours = palette(len(matches)).tolist()
    in_model = list(zip(polygons_of(known.outlines[matches["label"]]), colours, strict=True))

    seen = polygons_of(graph.regions.outlines) + origin
    largest = trail.regions[np.argsort(-graph.regions.outlines["area"][trail.regions])[:SHOWN_REGIONS]]
    in_scene = [(seen[region], UNLABELLED_COLOUR) for region in largest]
    in_scene += zip(seen[matches["region"]], colours, strict=True)
    in_scene += [(posed(model.outline, pose) + origin, POSE_COLOUR) for pose in best["pose"]]
    in_scene += [(part + origin, MISSING_COLOUR) for part in trail.differences.missing]
    in_scene += [(part + origin, UNEXPLAINED_COLOUR) for part in trail.differences.unexplained]

    to_model = np.linalg.inv(best["pose"])
    in_model += [(posed(part, to_model[0]), MISSING_COLOUR) for part in trail.differences.missing]

    left = _panel(as_rgb(model.picture), np.array(model.box), in_model)
    right = _panel(picture, trail.place + np.tile(origin, 2), in_scene)
    return np.hstack([left, right])


def _panel(picture: Array, box: Array, lines: Sequence[tuple[Array, Sequence[int]]]) -> Array:
    to_picture = square_around(box, MARGIN, PANEL)
    to_panel = np.linalg.inv(to_picture)
    panel = view_of(picture, to_picture, PANEL, outside=255)
    for points, colour in lines:
        draw_polygon(panel, posed(points, to_panel), colour, 1 if colour is UNLABELLED_COLOUR else 2)
    return panel
