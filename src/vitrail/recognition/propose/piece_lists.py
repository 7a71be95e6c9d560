"""Label lists for pieces of contour: each anchor of the scene against every piece of every model.

A label fits by how many of its marks the scene's piece has. What else the scene has there does not count,
so clutter around a mark, or a line that runs into it, costs nothing. Each model keeps its own best pieces in
each part of the picture, whatever the other models find.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, inline, kernel
from vitrail.core.jit.simd import WIDTH, Lanes, aligned, load, majority, parity, store
from vitrail.recognition.features.edges import DIRECTIONS, Anchors, EdgeMap, edges_of
from vitrail.recognition.features.nodes import Nodes, piece_nodes
from vitrail.recognition.features.pieces import (
    ALWAYS,
    BATCH,
    MARKS,
    NEVER,
    RADIUS,
    offsets_for,
    piece_at,
    read_marks,
)
from vitrail.recognition.models.model_pieces import MARK_COUNT, ModelPieces
from vitrail.recognition.options import Limits
from vitrail.recognition.propose.candidates import ANGLE_SLACK, CANDIDATE, Candidates
from vitrail.recognition.query import Query

MIN_LEAD = 8  # marks that a piece has, less those that it lacks
KEPT = 40  # pieces for each model in each part
LEAST_KEPT = 120  # the same in a whole picture
PART = 16 * BATCH  # anchors
SIZE_SLACK = 1.2  # times a limit on size, by which a piece's estimate may err
LEAD_WEIGHT = 0.3  # log likelihood ratio for each mark of the lead
EVEN_LEAD = 12  # at which a piece is as likely to be clutter

_DIGITS = 6  # of a binary counter
_MATCH = np.dtype(
    [("anchor", "i4"), ("label", "i4"), ("model", "i4"), ("lead", "i4"), ("sure", "i4")], align=True
)
_LOWEST_BIT = np.zeros(67, np.int64)  # by a power of two's remainder
_LOWEST_BIT[[pow(2, bit, 67) for bit in range(64)]] = np.arange(64)


class PieceLists(NamedTuple):
    """A scene's pieces that have a label, which is counted from the first of the models' pieces."""

    edges: EdgeMap
    nodes: Nodes
    candidates: Candidates


class _Scratch(NamedTuple):
    marks: Array
    rows: Array  # its bits, as lanes take them
    counter: Array  # (digits + 1, WIDTH), the lowest digit first
    words: Array  # the same as uint64
    leads: Array  # (BATCH,): the best so far, for one model
    labels: Array
    bars: Array  # (models,): the least lead that is still listed
    tallies: Array  # (models, leads): of the pieces that were
    matches: Array  # of one batch


class _Task(NamedTuple):
    offsets: Array
    octaves: Array  # (labels,): a bit for each octave in which a label is sought
    min_cosine: float
    kept: int


def list_pieces(query: Query) -> PieceLists:
    """Find the picture's edges, and for each model the pieces that are most like one of its own."""
    known = query.catalogue.pieces
    octaves = _octaves_of(known.pieces, query.limits, len(query.pyramid.layout))
    sought = int(np.bitwise_or.reduce(octaves, initial=0))
    first = max((sought & -sought).bit_length() - 2, 0)  # Whole contours are fitted one octave finer.
    edges, anchors = edges_of(
        query.pyramid, range(first, sought.bit_length()), parallel_map=query.parallel_map
    )
    anchors = anchors.compress(sought >> anchors["octave"] & 1)
    parts = np.array_split(np.arange(len(anchors)), len(anchors) // PART + 1)
    kept = max(KEPT, LEAST_KEPT // len(parts))
    codes = edges.codes.ravel()
    stride = edges.codes.shape[1]
    task = _Task(offsets_for(stride), octaves, query.limits.min_cosine - ANGLE_SLACK, kept)

    def matches_in(part: Array) -> Array:
        """Each model's bar rises as soon as enough pieces have passed it, so few are looked at singly."""
        scratch = _scratch(len(known.contours))
        found = [np.zeros(0, _MATCH)]
        for first in range(0, len(part), BATCH):
            count = _match_batch(
                codes, stride, anchors.take(part[first : first + BATCH]), known, task, scratch
            )
            found.append(scratch.matches[:count].copy())
            found[-1]["anchor"] += part[first]
        matches = joined(found)
        return matches.compress((matches["sure"] > 0) | (matches["lead"] >= scratch.bars[matches["model"]]))

    matches = joined(query.parallel_map(matches_in, parts))
    return _lists_of(matches, anchors.take(matches["anchor"]), edges, known)


def _octaves_of(pieces: Array, limits: Limits, count: int) -> Array:
    zooms = 2.0 ** np.arange(count)
    sizes = pieces["extent"][:, None] * zooms
    scales = zooms / pieces["step"].mean(axis=1, keepdims=True)
    allowed = (sizes * SIZE_SLACK >= limits.min_size) & (sizes <= SIZE_SLACK * limits.max_size)
    allowed &= (scales * SIZE_SLACK >= limits.min_scale) & (scales <= SIZE_SLACK * limits.max_scale)
    allowed[:, 1:] &= ~pieces["small"][:, None]
    allowed &= ~(limits.rigid & pieces["stretched"][:, None])
    octaves: Array = allowed @ (1 << np.arange(count))
    return octaves


def _scratch(models: int) -> _Scratch:
    marks = aligned(1, MARKS)
    counter = np.zeros((_DIGITS + 1, WIDTH), np.float32)
    return _Scratch(
        marks=marks,
        rows=marks["bits"][0].view(np.float32).ravel(),
        counter=counter,
        words=counter.view(np.uint64),
        leads=np.zeros(BATCH, np.int32),
        labels=np.zeros(BATCH, np.int32),
        bars=np.full(models, MIN_LEAD),
        tallies=np.zeros((models, MARK_COUNT + 1), np.int64),
        matches=np.empty(models * BATCH, _MATCH),
    )


def _lists_of(matches: Array, anchors: Anchors, edges: EdgeMap, known: ModelPieces) -> PieceLists:
    """Each match is a node of its own, so that no model takes probability from another."""
    labels = known.pieces.take(matches["label"])
    zooms = 1 << anchors["octave"]
    nodes = piece_nodes(edges.points_of(anchors), RADIUS * zooms)
    normals = np.pi / DIRECTIONS * (edges.codes[anchors["row"], anchors["column"]] % DIRECTIONS)
    similarity = zooms * np.exp(1j * (normals - labels["angle"]))  # Points are complex numbers here.
    linear = similarity[:, None] * (1, 1j) / labels["step"]
    columns = np.column_stack([linear, nodes["centre"] @ (1, 1j) - (linear * labels["centre"]).sum(axis=1)])
    candidates = np.empty(len(matches), CANDIDATE)
    candidates["region"] = np.arange(len(matches))
    candidates["label"] = matches["label"]
    candidates["pose"] = np.stack([columns.real, columns.imag], axis=1)
    candidates["log_ratio"] = LEAD_WEIGHT * (matches["lead"] - EVEN_LEAD)
    return PieceLists(edges, nodes, candidates)


@kernel
def _match_batch(
    codes: Array, stride: int, batch: Anchors, known: ModelPieces, task: _Task, scratch: _Scratch
) -> int:
    """List each anchor's best label of each model, if it passes that model's bar. Returns how many do."""
    read_marks(codes, stride, task.offsets, batch, scratch.marks[0])
    present = (2 << batch[-1]["octave"]) - (1 << batch[0]["octave"])
    count = 0
    for model in range(len(scratch.bars)):
        for label in range(known.starts[model], known.starts[model + 1]):
            if task.octaves[label] & present:
                piece = known.pieces[label]
                needed = min((piece["count"] + scratch.bars[model] + 1) // 2, piece["sure"])
                _count_marks(piece["marks"], needed, scratch)
                _note_passes(batch, piece, label, needed, task, scratch)
        for i in range(len(batch)):
            if scratch.leads[i]:
                piece = known.pieces[scratch.labels[i]]
                match = scratch.matches[count]
                match["anchor"] = i
                match["label"] = scratch.labels[i]
                match["model"] = model
                match["lead"] = scratch.leads[i]
                match["sure"] = scratch.leads[i] + piece["count"] >= 2 * piece["sure"]
                scratch.tallies[model, scratch.leads[i]] += 1
                scratch.leads[i] = 0
                count += 1
        scratch.bars[model] = _bar_for(scratch.tallies[model], task.kept)
    return count


@inline
def _bar_for(tally: Array, kept: int) -> int:
    """The highest lead that so many pieces reach."""
    reached = 0
    for lead in range(MARK_COUNT, MIN_LEAD, -1):
        reached += tally[lead]
        if reached >= kept:
            return lead
    return MIN_LEAD


@inline
def _count_marks(marks: Array, needed: int, scratch: _Scratch) -> None:
    """Count a label's marks in every piece at once, by carry-save adders (Harley and Seal).

    The counters start so that they overflow at `needed`.
    """
    rows = scratch.rows
    start = (1 << _DIGITS) - needed
    ones = _constant(rows, start & 1)
    twos = _constant(rows, start & 2)
    fours = _constant(rows, start & 4)
    eights = _constant(rows, start & 8)
    sixteens = _constant(rows, start & 16)
    thirty_twos = _constant(rows, start & 32)
    overflow = zero = _constant(rows, 0)
    for k in range(0, MARK_COUNT, 8):
        ones, twos, first = _add_four(rows, marks, k, ones, twos)
        ones, twos, second = _add_four(rows, marks, k + 4, ones, twos)
        fours, carry = _add(fours, first, second)
        eights, carry = _add(eights, carry, zero)
        sixteens, carry = _add(sixteens, carry, zero)
        thirty_twos, carry = _add(thirty_twos, carry, zero)
        overflow = parity(overflow, carry, zero)
    for digit, bits in enumerate((ones, twos, fours, eights, sixteens, thirty_twos, overflow)):
        store(scratch.counter[digit], 0, bits)


@inline
def _constant(rows: Array, is_set: int) -> Lanes:
    return _row(rows, ALWAYS if is_set else NEVER)


@inline
def _row(rows: Array, mark: int) -> Lanes:
    return load(rows, WIDTH * mark)


@inline
def _add(one: Lanes, other: Lanes, third: Lanes) -> tuple[Lanes, Lanes]:
    """A full adder: the sum and the carry."""
    return parity(one, other, third), majority(one, other, third)


@inline
def _add_four(rows: Array, marks: Array, k: int, ones: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    ones, first = _add(ones, _row(rows, marks[k]), _row(rows, marks[k + 1]))
    ones, second = _add(ones, _row(rows, marks[k + 2]), _row(rows, marks[k + 3]))
    twos, carry = _add(twos, first, second)
    return ones, twos, carry


@inline
def _note_passes(
    batch: Anchors, piece: Record, label: int, needed: int, task: _Task, scratch: _Scratch
) -> None:
    """Make the label the best so far of each piece whose counter overflowed, if it is allowed and better."""
    one = np.uint64(1)
    passes = np.uint64(0)
    for word in range(WIDTH // 2):
        passes |= scratch.words[_DIGITS, word]
    for word in range(WIDTH // 2 if passes else 0):
        passed = scratch.words[_DIGITS, word]
        while passed:
            lowest = passed & (~passed + one)
            passed ^= lowest
            held = needed
            for digit in range(_DIGITS):
                held += (scratch.words[digit, word] & lowest > 0) << digit
            i = piece_at(64 * word + _LOWEST_BIT[lowest % np.uint64(67)])
            lead = 2 * held - piece["count"]
            if i < len(batch) and lead > scratch.leads[i] and task.octaves[label] >> batch[i]["octave"] & 1:
                normal = np.pi / DIRECTIONS * (scratch.marks[0]["own"][i] % DIRECTIONS)
                if task.min_cosine < -1 or np.cos(normal - piece["angle"]) >= task.min_cosine:
                    scratch.leads[i] = lead
                    scratch.labels[i] = label
