"""Everything that is worked out from a library's models before any scene is seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.index import LabelIndex, index_of
from vitrail.recognition.labels import Labels, labels_of
from vitrail.recognition.models import Model
from vitrail.recognition.settings import Segmenter
from vitrail.recognition.templates import Templates, templates_of

_DIRECTIONS = np.array([f(np.arange(24) * np.pi / 12) for f in (np.cos, np.sin)])


class Catalogue(NamedTuple):
    """The model graph, its index, and the templates."""

    labels: Labels
    index: LabelIndex
    templates: Templates
    classes: Array  # (models,): equal for models of one name
    hulls: Array  # (models, 24, 2): extreme points
    anchors: Array  # (models, 2): the labels of the largest distinct regions


def catalogue_of(models: Sequence[Model], segmenter: Segmenter | None = None) -> Catalogue:
    """Describe, index and draw the models."""
    each = [labels_of(model, index, segmenter) for index, model in enumerate(models)]
    labels = Labels(*(np.concatenate(part) for part in zip(*each, strict=True)))
    classes = np.unique([model.name for model in models], return_inverse=True)[1]
    hulls = np.array([model.hull[(model.hull @ _DIRECTIONS).argmax(0)] for model in models])
    anchors = np.array([_anchors(labels, index) for index in range(len(models))])
    return Catalogue(labels, index_of(labels), templates_of(models), classes, hulls, anchors)


def _anchors(labels: Labels, model: int) -> tuple[int, int]:
    own = np.flatnonzero(labels.facts["model"] == model)
    share = labels.facts["share"][own]
    quality = labels.outlines["contrast"][own] * share * np.sqrt(labels.facts["view"][own])
    first = quality.argmax()
    return own[first], own[(quality * (np.abs(np.log(share / share[first])) > 0.4)).argmax()]
