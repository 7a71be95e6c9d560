"""Everything that is worked out from a library's models before any scene is seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined, starts_of
from vitrail.core.errors import InputError
from vitrail.core.jit.simd import aligned
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.nodes import Nodes
from vitrail.recognition.geometry import boxes_around, posed
from vitrail.recognition.models.fingerprints import Fingerprints, checksum, fingerprint_of, hash_table
from vitrail.recognition.models.foreground import Foreground, Model
from vitrail.recognition.models.index import LabelIndex, index_of
from vitrail.recognition.models.model_pieces import ModelPieces, labels_of_pieces, model_pieces_of
from vitrail.recognition.models.model_regions import ModelRegions, labels_of_regions, model_regions_of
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


class Entry(NamedTuple):
    """What is worked out from one model alone. Those of several are joined array by array."""

    regions: ModelRegions
    descriptors: Array  # of each region, in its zone
    region_labels: Nodes
    anchors: Array  # (1, 2), among its own regions
    pieces: Array
    contours: Array
    piece_labels: Nodes
    templates: Templates
    hulls: Array
    fingerprints: Array  # one or none
    wholes: Array
    counts: Array  # (1, 2): of regions and of pieces


def catalogue_of(
    models: Sequence[Model], segmenter: Segmenter | None = None, parallel_map: ParallelMap = serially
) -> Catalogue:
    """Describe, index and draw the models."""
    entries = parallel_map(lambda index: entry_of(models[index], index, segmenter), range(len(models)))
    catalogue = assembled([model.name for model in models], concatenated(entries))
    return catalogue._replace(foregrounds=tuple(model.foreground for model in models))


def entry_of(model: Model, index: int, segmenter: Segmenter | None = None) -> Entry:
    """Describe and draw the model that has this index."""
    foreground = model.foreground
    regions = model_regions_of(foreground, index, segmenter)
    pieces = model_pieces_of(foreground)
    fingerprints = fingerprint_of(model, index)
    if not (len(regions.facts) or len(pieces.pieces) or len(fingerprints)):
        raise InputError(f"{model.source} has no clear region: show the whole object, sharply")
    piece_labels = labels_of_pieces(pieces)
    piece_labels["model"] = index
    return Entry(
        regions=regions,
        descriptors=regions.attributes["descriptor"][np.arange(len(regions.facts)), regions.facts["zone"]],
        region_labels=labels_of_regions(regions),
        anchors=np.array([_anchors(regions) if len(regions.facts) else (-1, -1)]),
        pieces=pieces.pieces,
        contours=pieces.contours,
        piece_labels=piece_labels,
        templates=templates_of([foreground]),
        hulls=foreground.hull[None, (foreground.hull @ _DIRECTIONS).argmax(0)],
        fingerprints=fingerprints,
        wholes=np.array([(*model.picture.shape[:2], checksum(model.picture))], np.int64),
        counts=np.array([[len(regions.facts), len(pieces.pieces)]]),
    )


def concatenated(parts: Sequence[Any]) -> Any:
    """Entries, or like parts of them, as one. Records start on a cache line."""
    first = parts[0]
    if isinstance(first, tuple):
        return type(first)(*map(concatenated, zip(*parts, strict=True)))
    if first.dtype.names is None:
        return np.concatenate(parts)
    records = aligned(sum(part.size for part in parts), first.dtype)
    raw = f"V{first.itemsize}"
    np.concatenate([part.view(raw).ravel() for part in parts], out=records.view(raw))
    return records.reshape(-1, *first.shape[1:])


def assembled(names: Sequence[str], entries: Entry) -> Catalogue:
    """The catalogue of all models' entries, but for its foregrounds. Their largest arrays are not read."""
    region_counts, piece_counts = entries.counts.T
    table = entries.templates.table.copy()
    table["start"] = starts_of(table["width"] * table["height"])[:-1].reshape(table.shape)
    return Catalogue(
        regions=entries.regions,
        label_index=index_of(entries.regions, entries.descriptors),
        templates=entries.templates._replace(table=table),
        classes=np.unique(names, return_inverse=True)[1],
        hulls=entries.hulls,
        anchors=np.where(entries.anchors < 0, -1, entries.anchors + starts_of(region_counts)[:-1, None]),
        foregrounds=(),
        pieces=ModelPieces(entries.pieces, starts_of(piece_counts), entries.contours),
        fingerprints=hash_table(entries.fingerprints, entries.wholes),
        labels=joined([entries.region_labels, entries.piece_labels]),
    )


def _anchors(labels: ModelRegions) -> Array:
    share = labels.facts["share"]
    quality = labels.outlines["contrast"] * share * np.sqrt(labels.facts["view"]) * ~labels.facts["cut"]
    first = quality.argmax()
    return np.array([first, (quality * (np.abs(np.log(share / share[first])) > 0.4)).argmax()])
