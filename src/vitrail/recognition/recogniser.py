"""One search of one picture, from a user's options to detections. Every public call comes through here."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.mapped import mappings_of, release
from vitrail.core.pages import Page, one_picture
from vitrail.core.parallel import ParallelMap, thread_map
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.features.outlines import outlines_of_labels
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import overlaps
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.models.symmetry import Symmetry, symmetry_of
from vitrail.recognition.options import (
    DEFAULT_CONFIDENCE,
    Labelling,
    Method,
    Options,
    Segmenter,
    Window,
    window_of,
)
from vitrail.recognition.pipeline import search
from vitrail.recognition.preparing import ModelPictures, prepared
from vitrail.recognition.query import Query
from vitrail.recognition.results import detections_of, restated

UPRIGHT = 0.5  # degrees within which no symmetry could make a pose simpler
MIRROR_LEAD = 0.2  # the confidence by which a mirror image must beat a likely plain object at its place
COVERED = 0.6  # the share of a box that must lie in another for the two to compete
HUGE_BYTES = 500_000_000  # in the cache, as of about 600 models


class Setup(NamedTuple):
    """What the pipeline is given for one picture."""

    models: tuple[Model, ...]
    query: Query
    outlines: Array | None  # of the user's regions
    origin: tuple[int, int]  # of the searched area, in the picture


class Recogniser:
    """A library's models, ready to be looked for."""

    def __init__(self, pictures: ModelPictures, segmenter: Segmenter | None = None) -> None:
        self.models, self.catalogue, self.digest = prepared(pictures, segmenter)
        self.names = tuple(dict.fromkeys(pictures.names))
        self.segmenter = segmenter
        self._symmetries: dict[int, Symmetry] = {}

    @cached_property
    def flipped(self) -> "Recogniser":
        """The same with each model flipped left to right. So no stage has to know of reflections."""
        pictures = ModelPictures(
            names=[model.name for model in self.models],
            sources=[model.source for model in self.models],
            read=lambda: (model.picture[:, ::-1].copy() for model in self.models),
            content=lambda: ("flipped", self.digest),
        )
        return Recogniser(pictures, self.segmenter)

    def set_up(self, picture: Array, options: Options, parallel_map: ParallelMap) -> Setup:
        """The pipeline's input for an RGB picture."""
        window = window_of(options.area, picture)
        outlines = None if options.regions is None else _outlines_of(options.regions, picture, window)
        method = options.method or Method()
        parallel_map = _sparing(parallel_map, self.catalogue)
        query = Query(pyramid_of(picture[window]), self.catalogue, options.limits, method, parallel_map)
        return Setup(self.models, query, outlines, (window[1].start, window[0].start))

    def find(self, image: ImageLike, options: Options) -> Detections:
        """The objects in a picture."""
        source = one_picture(Path(image)) if isinstance(image, str | os.PathLike) else image
        picture = as_rgb(source)
        found = (
            self._with_mirror_images(picture, options) if options.mirror else self._found(picture, options)
        )
        items = tuple(map(self._least_turned, found))
        kept = image if isinstance(image, str | os.PathLike | Page) else picture.copy()  # It may be reused.
        result = Detections(
            items, (picture.shape[1], picture.shape[0]), picture=kept, classes=list(self.names)
        )
        return replace(result, page=source.number, dpi=source.dpi) if isinstance(source, Page) else result

    def in_plain_terms(self, found: Detection, mirrored: bool) -> Detection:
        """A detection of one of these models, or of a flipped one, as `find` would give it."""
        return self._least_turned(self._unflipped(found) if mirrored else found)

    def _found(self, picture: Array, options: Options) -> Sequence[Detection]:
        with thread_map(options.threads) as parallel_map:
            models, query, outlines, origin = self.set_up(picture, options, parallel_map)
            outcome = search(query, outlines)
        return detections_of(outcome, models, query, origin, picture, options.min_confidence)

    def _with_mirror_images(self, picture: Array, options: Options) -> Sequence[Detection]:
        """Two searches, since in one a nearly symmetric object would be called mirrored half of the time."""
        likely = replace(options, min_confidence=min(options.min_confidence, DEFAULT_CONFIDENCE))
        mirrored = [self._unflipped(item) for item in self.flipped._found(picture, likely)]
        found = _merged(self._found(picture, likely), mirrored)
        return [item for item in found if item.confidence >= options.min_confidence]

    def _unflipped(self, found: Detection) -> Detection:
        """A detection of a flipped model as one of the user's own, with a pose that reflects."""
        model = self.models[found.model]
        return restated(found, model, flip_of(model))

    def _least_turned(self, found: Detection) -> Detection:
        """Of the poses in which a symmetric model looks the same, the one that is nearest to upright."""
        if abs(found.angle) < UPRIGHT:
            return found
        model = self.models[found.model]
        if found.model not in self._symmetries:
            self._symmetries[found.model] = symmetry_of(model)
        symmetry = self._symmetries[found.model]
        if symmetry.order == 1:
            return found
        return restated(found, model, symmetry.undoing(-found.angle if found.mirrored else found.angle))


def _sparing(parallel_map: ParallelMap, catalogue: Catalogue) -> ParallelMap:
    """The same map, which lets go of a huge cached catalogue after each task.

    A task reads a little here and there, but the system maps all around it, and so soon the whole.
    """
    mappings = mappings_of(catalogue)
    if sum(map(len, mappings)) < HUGE_BYTES:
        return parallel_map

    def spared(function: Callable[[Any], Any], item: Any) -> Any:
        result = function(item)
        release(mappings)
        return result

    return lambda function, items: parallel_map(partial(spared, function), items)


def flip_of(model: Model) -> Array:
    """The (3, 3) map between a model's picture and the same flipped left to right, either way."""
    return np.array([[-1, 0, model.picture.shape[1]], [0, 1, 0], [0, 0, 1]])


def _merged(plain: Sequence[Detection], mirrored: Sequence[Detection]) -> list[Detection]:
    """Both, best first. A mirror image yields to a plain object around it, unless it is clearly surer.

    One that stays replaces the plain objects within it that are less sure.
    """
    hidden = set()
    for one, part in _covering(plain, mirrored):
        lead = MIRROR_LEAD if one.confidence >= DEFAULT_CONFIDENCE else 0
        if part.confidence <= one.confidence + lead:
            hidden.add(part)
    kept = [one for one in mirrored if one not in hidden]
    hidden.update(part for one, part in _covering(kept, plain) if part.confidence < one.confidence)
    return sorted((one for one in (*plain, *kept) if one not in hidden), key=lambda one: -one.confidence)


def _covering(
    wholes: Sequence[Detection], parts: Sequence[Detection]
) -> Iterator[tuple[Detection, Detection]]:
    """Each pair in which the first's box covers most of the second's."""
    from scipy.spatial import KDTree  # Only a search for mirror images needs it.

    middles = KDTree(np.reshape([part.xyxy for part in parts], (-1, 2, 2)).mean(axis=1))
    for whole in wholes:
        low, high = whole.xyxy.reshape(2, 2)
        for index in middles.query_ball_point((low + high) / 2, (high - low).max() / 2, p=np.inf):
            if overlaps(parts[index].xyxy, whole.xyxy, of_box=True) >= COVERED:
                yield whole, parts[index]


def _outlines_of(regions: Labelling, picture: Array, window: Window) -> Array:
    labels = np.asarray(getattr(regions, "labels", regions))
    if labels.shape != picture.shape[:2]:
        raise InputError(f"the regions have shape {labels.shape}, but the picture has {picture.shape[:2]}")
    return outlines_of_labels(labels[window])
