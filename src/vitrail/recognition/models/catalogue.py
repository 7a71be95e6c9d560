"""Everything that is worked out from a library's models before any scene is seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.errors import InputError
from vitrail.core.jit.simd import aligned
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.nodes import Nodes
from vitrail.recognition.geometry import boxes_around, posed
from vitrail.recognition.models.fingerprints import Fingerprints, fingerprints_of
from vitrail.recognition.models.foreground import Foreground, Model
from vitrail.recognition.models.index import LabelIndex, index_of
from vitrail.recognition.models.model_pieces import ModelPieces, all_pieces, labels_of_pieces, model_pieces_of
from vitrail.recognition.models.model_regions import ModelRegions, all_of, labels_of_regions, model_regions_of
from vitrail.recognition.models.templates import Templates, templates_of
from vitrail.recognition.options import Segmenter

_DIRECTIONS = np.array([f(np.arange(24) * np.pi / 12) for f in (np.cos, np.sin)])


class Catalogue(NamedTuple):
    """The model graph, its index, and the templates."""

    regions: ModelRegions
    label_index: LabelIndex
    templates: Templates
    classes: Array  # (models,): equal for models of one name
    hulls: Array  # (models, 24, 2): each foreground's extreme points
    anchors: Array  # (models, 2): the labels of its two largest clear regions, or -1
    foregrounds: tuple[Foreground, ...]
    pieces: ModelPieces
    labels: Nodes  # the regions, and then the pieces
    fingerprints: Fingerprints

    def hulls_of(self, proposals: Array) -> Array:
        """The extreme points of each proposal's model, in the scene."""
        return posed(self.hulls[proposals["model"]], proposals["pose"])

    def boxes_of(self, proposals: Array) -> Array:
        """The boxes around those."""
        return boxes_around(self.hulls_of(proposals))


def catalogue_of(
    models: Sequence[Model], segmenter: Segmenter | None = None, parallel_map: ParallelMap = serially
) -> Catalogue:
    """Describe, index and draw the models."""
    foregrounds = [model.foreground for model in models]
    each = parallel_map(
        lambda index: model_regions_of(foregrounds[index], index, segmenter), range(len(foregrounds))
    )
    pieces = all_pieces(parallel_map(model_pieces_of, foregrounds))
    fingerprints = fingerprints_of(models)
    known = np.diff(pieces.starts) > 0
    known[fingerprints.entries["model"]] = True
    anchors = []
    count = 0
    for model, own, is_known in zip(models, each, known, strict=True):
        if not (len(own.facts) or is_known):
            raise InputError(f"{model.source} has no clear region: show the whole object, sharply")
        anchors.append(count + _anchors(own) if len(own.facts) else (-1, -1))
        count += len(own.facts)
    labels = all_of(each)
    classes = np.unique([model.name for model in models], return_inverse=True)[1]
    attributes = aligned(count, labels.attributes.dtype)
    attributes.view(np.uint8)[:] = labels.attributes.view(np.uint8)
    labels = labels._replace(attributes=attributes)
    hulls = np.array(
        [foreground.hull[(foreground.hull @ _DIRECTIONS).argmax(0)] for foreground in foregrounds]
    )
    return Catalogue(
        regions=labels,
        label_index=index_of(labels),
        templates=templates_of(foregrounds),
        classes=classes,
        hulls=hulls,
        anchors=np.array(anchors),
        foregrounds=tuple(foregrounds),
        pieces=pieces,
        fingerprints=fingerprints,
        labels=joined([labels_of_regions(labels), labels_of_pieces(pieces)]),
    )


def _anchors(labels: ModelRegions) -> Array:
    share = labels.facts["share"]
    quality = labels.outlines["contrast"] * share * np.sqrt(labels.facts["view"]) * ~labels.facts["cut"]
    first = quality.argmax()
    return np.array([first, (quality * (np.abs(np.log(share / share[first])) > 0.4)).argmax()])
