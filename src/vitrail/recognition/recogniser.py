"""One search of one picture, from a user's options to detections. Every public call comes through here."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.pages import Page, one_picture
from vitrail.core.parallel import ParallelMap, thread_map
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.features.outlines import outlines_of_labels
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.models.catalogue import Catalogue, catalogue_of
from vitrail.recognition.models.foreground import Model, prepare
from vitrail.recognition.models.symmetry import Symmetry, symmetry_of
from vitrail.recognition.options import Labelling, Limits, Method, Options, Segmenter, Window, window_of
from vitrail.recognition.pipeline import search
from vitrail.recognition.query import Query
from vitrail.recognition.results import detections_of, restated

UPRIGHT = 0.5  # degrees within which no symmetry could make a pose simpler


class Sought(NamedTuple):
    """The models that the stages look for."""

    models: tuple[Model, ...]
    catalogue: Catalogue


class Setup(NamedTuple):
    """What the pipeline is given for one picture."""

    models: tuple[Model, ...]
    query: Query
    outlines: Array | None  # of the user's regions
    origin: tuple[int, int]  # of the searched area, in the picture


class Recogniser:
    """A library's models, ready to be looked for."""

    def __init__(self, models: Sequence[Model], segmenter: Segmenter | None = None) -> None:
        self.models = tuple(models)
        self.names = tuple(dict.fromkeys(model.name for model in models))
        self.segmenter = segmenter
        self.as_given = self._sought(self.models)
        self._symmetries: dict[int, Symmetry] = {}

    @cached_property
    def with_mirror_images(self) -> Sought:
        """The models, and then each flipped left to right. So no stage has to know of reflections."""
        flipped = (prepare(one.name, one.picture[:, ::-1].copy(), one.source) for one in self.models)
        return self._sought((*self.models, *flipped))

    def sought(self, options: Options) -> Sought:
        """What a search with these options looks for."""
        return self.with_mirror_images if options.mirror else self.as_given

    def set_up(self, picture: Array, options: Options, parallel_map: ParallelMap) -> Setup:
        """The pipeline's input for an RGB picture."""
        window = window_of(options.area, picture)
        outlines = None if options.regions is None else _outlines_of(options.regions, picture, window)
        models, catalogue = self.sought(options)
        method = options.method or Method()
        query = Query(pyramid_of(picture[window]), catalogue, options.limits, method, parallel_map)
        return Setup(models, query, outlines, (window[1].start, window[0].start))

    def find(self, image: ImageLike, options: Options) -> Detections:
        """The objects in a picture."""
        source = one_picture(Path(image)) if isinstance(image, str | os.PathLike) else image
        picture = as_rgb(source)
        with thread_map(options.threads) as parallel_map:
            models, query, outlines, origin = self.set_up(picture, options, parallel_map)
            outcome = search(query, outlines)
        found = detections_of(outcome, models, query.catalogue, origin, picture, options.min_confidence)
        items = tuple(self._simplest(self._unflipped(item), query.limits) for item in found)
        kept = image if isinstance(image, str | os.PathLike | Page) else picture.copy()  # It may be reused.
        result = Detections(
            items, (picture.shape[1], picture.shape[0]), picture=kept, classes=list(self.names)
        )
        return replace(result, page=source.number, dpi=source.dpi) if isinstance(source, Page) else result

    def _sought(self, models: tuple[Model, ...]) -> Sought:
        with thread_map(None) as parallel_map:
            return Sought(models, catalogue_of(models, self.segmenter, parallel_map))

    def _unflipped(self, found: Detection) -> Detection:
        """A detection of a flipped model as one of the user's own, with a pose that reflects."""
        index = found.model - len(self.models)
        if index < 0:
            return found
        flip = np.array([[-1, 0, self.models[index].picture.shape[1]], [0, 1, 0], [0, 0, 1]])
        return restated(found, self.models, index, flip)

    def _simplest(self, found: Detection, limits: Limits) -> Detection:
        """Of the poses in which a symmetric model looks the same, the least turned, unmirrored if allowed."""
        if abs(found.angle) < UPRIGHT and not found.mirrored:
            return found
        if found.model not in self._symmetries:
            self._symmetries[found.model] = symmetry_of(self.models[found.model])
        symmetry = self._symmetries[found.model]
        if found.mirrored and symmetry.reflection is not None:
            plain = self._least_turned(
                restated(found, self.models, found.model, symmetry.reflection), symmetry
            )
            if math.cos(math.radians(plain.angle)) >= limits.min_cosine:
                return plain
        return self._least_turned(found, symmetry)

    def _least_turned(self, found: Detection, symmetry: Symmetry) -> Detection:
        if symmetry.order == 1:
            return found
        rotation = symmetry.undoing(-found.angle if found.mirrored else found.angle)
        return restated(found, self.models, found.model, rotation)


def _outlines_of(regions: Labelling, picture: Array, window: Window) -> Array:
    labels = np.asarray(getattr(regions, "labels", regions))
    if labels.shape != picture.shape[:2]:
        raise InputError(f"the regions have shape {labels.shape}, but the picture has {picture.shape[:2]}")
    return outlines_of_labels(labels[window])
