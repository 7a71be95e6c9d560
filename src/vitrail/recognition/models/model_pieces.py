"""The model graph's other nodes: pieces of each model's contours, at every size within an octave.

A scene is read at one size an octave, so the models bear the steps between.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined, starts_of
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel
from vitrail.recognition.features.edges import BORDER, DIRECTIONS, EdgeMap, edges_of
from vitrail.recognition.features.nodes import Nodes, piece_nodes
from vitrail.recognition.features.pieces import (
    BLANK,
    FAINTER,
    KINDS,
    NEVER,
    POINTS,
    RADIUS,
    SAMPLES,
    TOLERANCE,
)
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.models.foreground import Foreground

BASE_SIZE = 27.0  # pixels of an octave: the side of a square as large as the foreground's box, at least
STEPS = 5  # sizes an octave
SMALL_STEPS = 2  # further sizes below that, for the first octave
TINY_STEPS = 8  # the same for a model that may be a tiny icon
SMALL_MODEL = 48  # pixels: its own size, at most
OWN_SIZE = 1.15  # model pixels per pixel of a view that still shows it at about its own size
ASPECT = 4.0  # times the size that the longer side may be
MIN_BREADTH = 6  # pixels: a thinner view is only a line
ANCHORS = 12  # per size
STRETCHED_ANCHORS = 8  # per size, in a view that is wider or else taller: slanted, or drawn to fit a gap
STRETCH = 1.35  # times
MIN_APART = 1.1  # pixels between two anchors
CENTRAL = 14.0  # pixels from the middle, at which an anchor is worth half: its samples miss the far side
MARK_COUNT = 48  # per piece
MAX_BLANKS = 10
MIN_MARKS = 16
MIN_CROSSING = 2  # marks that cross the anchor's edge: without any, a piece would fit all along a line
SURE = 0.78  # of the marks
SURE_CROSSING = 0.4  # the share of the crossing ones that a sure match may lack
MIN_STEADINESS = 0.5  # the share of slightly wrong frames in which a mark must hold
MARGIN = 4  # pixels of background around a view
CONTOUR_POINTS = 64
CONTOUR_SIZES = (10, 14, 20, 28, 40, 56)

PIECE = np.dtype(
    [
        ("marks", "u2", MARK_COUNT),  # padded with NEVER
        ("count", "i4"),  # of real ones
        ("sure", "i4"),  # how many of them make a match worth listing, however many better ones there are
        ("centre", "f4", 2),  # in the model's picture
        ("angle", "f4"),  # of its normal in the view, in radians
        ("step", "f4", 2),  # model pixels per pixel of an octave, across and down
        ("extent", "f4"),  # pixels of an octave along the object's longer side
        ("small", "?"),  # sought in the first octave alone
        ("stretched", "?"),
    ],
    align=True,
)
CONTOUR = np.dtype(
    [
        ("points", "f4", (2, CONTOUR_POINTS)),  # from their centre
        ("tangents", "f4", (2, CONTOUR_POINTS)),
        ("centre", "f4", 2),  # in the model's picture
        ("spread", "f4"),  # the points' root mean square distance from it
        ("count", "i4"),
        ("step", "f4"),  # model pixels per pixel of the view that it was drawn in
    ]
)


class ModelPieces(NamedTuple):
    """The pieces of some models, and each model's whole contour at a few sizes."""

    pieces: Array
    starts: Array  # (models + 1,)
    contours: Array  # (models, sizes)


class _View(NamedTuple):
    edges: EdgeMap
    anchors: Array  # (n, 2): row and column, each far from those before it
    usable: Array  # in the edge map's planes: 1 where an edge is the object's own, 2 where a blank is too
    step: Array  # model pixels per pixel, across and down
    origin: Array  # of the planes, in the model's picture


def labels_of_pieces(known: ModelPieces) -> Nodes:
    """The pieces as nodes of the model graph."""
    labels = piece_nodes(known.pieces["centre"], RADIUS * np.sqrt(known.pieces["step"].prod(axis=1)))
    labels["model"] = np.repeat(np.arange(len(known.contours)), np.diff(known.starts))
    return labels


def may_be_tiny(foreground: Foreground) -> bool:
    """Whether a model is plain or small enough to be known at ten pixels."""
    return bool(foreground.one_colour or foreground.extent.max() <= SMALL_MODEL)


def model_pieces_of(foreground: Foreground) -> ModelPieces:
    """The pieces of one model."""
    steps = range(-TINY_STEPS if may_be_tiny(foreground) else -SMALL_STEPS, STEPS)
    views = [(step, 1.0) for step in steps] + [
        (step, STRETCH if step % 2 else 1 / STRETCH) for step in steps if step >= -SMALL_STEPS
    ]
    pieces = joined(
        [_pieces_at(foreground, BASE_SIZE * 2 ** (step / STEPS), stretch) for step, stretch in views]
    )
    contours = joined([_contour_at(foreground, size) for size in CONTOUR_SIZES])
    return ModelPieces(pieces, starts_of([len(pieces)]), contours[None])


def _view_of(foreground: Foreground, sides: Array, anchor_count: int, central: bool) -> _View:
    picture = foreground.view(sides, MARGIN)
    edges, anchors = edges_of(pyramid_of(picture), range(1), cell=2)
    usable = np.zeros(edges.codes.shape, np.uint8)
    _mark_usable(picture[..., 3].copy(), foreground.background is None, usable)
    step = foreground.extent / sides
    origin = foreground.box[:2] - (BORDER + MARGIN) * step
    chosen = _spread(anchors, usable, BORDER + MARGIN + sides / 2, anchor_count, central)
    return _View(edges, chosen, usable, step, origin)


def _pieces_at(foreground: Foreground, size: float, stretch: float) -> Array:
    sides = np.rint(foreground.fitted(size, ASPECT * size) * stretch ** np.array([0.5, -0.5])).astype(int)
    if size < BASE_SIZE and sides.min() < MIN_BREADTH:
        return np.zeros(0, PIECE)
    view = _view_of(foreground, sides, ANCHORS if stretch == 1 else STRETCHED_ANCHORS, True)
    rows, columns = view.anchors.T
    pieces = np.zeros(
        (len(rows), 2), PIECE
    )  # An edge has no polarity, so each is also known turned half round.
    _choose_marks(view.edges.codes, view.usable, view.anchors, pieces, *np.zeros((2, SAMPLES), np.int32))
    pieces["centre"] = ((view.anchors[:, ::-1] + 0.5) * view.step + view.origin)[:, None]
    pieces["angle"] = np.pi * (view.edges.codes[rows, columns, None] % DIRECTIONS / DIRECTIONS + np.arange(2))
    pieces["step"] = view.step
    pieces["extent"] = sides.max()
    # A small model is sharpest at its own size, so it is sought at that size in every octave.
    pieces["small"] = size < BASE_SIZE and view.step.mean() > OWN_SIZE
    pieces["stretched"] = stretch != 1
    kinds = pieces["marks"] % KINDS  # The padding's is 0.
    crossing = ((kinds > 1) & (kinds < BLANK - 1)).sum(axis=2)
    pieces["sure"] = np.ceil(np.maximum(SURE * pieces["count"], pieces["count"] - SURE_CROSSING * crossing))
    return pieces.compress(((pieces["count"] >= MIN_MARKS) & (crossing >= MIN_CROSSING)).ravel())


def _contour_at(foreground: Foreground, size: float) -> Array:
    view = _view_of(foreground, foreground.fitted(size, ASPECT * size), CONTOUR_POINTS, False)
    rows, columns = view.anchors.T
    angles = np.pi * (view.edges.codes[rows, columns] % DIRECTIONS) / DIRECTIONS
    contour = np.zeros(1, CONTOUR)
    contour["count"] = len(rows)
    contour["step"] = np.sqrt(view.step.prod())
    points = (view.anchors[:, ::-1] + 0.5) * view.step + view.origin
    contour["centre"] = centre = points.sum(axis=0) / max(len(rows), 1)
    contour["spread"] = np.sqrt(((points - centre) ** 2).sum() / max(len(rows), 1) + view.step.prod())
    contour["points"][0, :, : len(rows)] = (points - centre).T
    contour["tangents"][0, :, : len(rows)] = np.array([-np.sin(angles), np.cos(angles)]) * view.step[:, None]
    return contour


@kernel
def _mark_usable(mask: Array, is_crop: bool, usable: Array) -> None:
    """A crop's own frame is no edge. An outline's edge reaches a little beyond the mask."""
    height, width = mask.shape
    inset = MARGIN + 1 if is_crop else 1
    for y in range(inset, height - inset):
        for x in range(inset, width - inset):
            most = 0
            for k in range(9):
                most = max(most, mask[y + k // 3 - 1, x + k % 3 - 1])
            usable[BORDER + y, BORDER + x] = int(most > 16) + int(mask[y, x] > 240)


@kernel
def _spread(anchors: Array, usable: Array, middle: Array, most: int, central: bool) -> Array:
    """Farthest-point sampling that favours strong edges and, if asked, those near the middle."""
    worth = np.empty(len(anchors))
    room = np.empty(len(anchors))
    for i, anchor in enumerate(anchors):
        distance = np.hypot(anchor["column"] - middle[0], anchor["row"] - middle[1])
        worth[i] = anchor["strength"] * (usable[anchor["row"], anchor["column"]] > 0)
        worth[i] /= 1 + central * (distance / CENTRAL) ** 4
        room[i] = 1e3
    chosen = np.empty((most, 2), np.int64)
    for count in range(most):
        best = -1
        highest = 0.0
        for i in range(len(anchors)):
            if worth[i] * room[i] > highest:
                best = i
                highest = worth[i] * room[i]
        if best < 0:
            return chosen[:count]
        chosen[count, 0] = anchors[best]["row"]
        chosen[count, 1] = anchors[best]["column"]
        for i, anchor in enumerate(anchors):
            distance = np.hypot(anchor["row"] - chosen[count, 0], anchor["column"] - chosen[count, 1])
            room[i] = min(room[i], max(distance - MIN_APART, 0.0))
    return chosen


# Frames that are as wrong as a scene's will be: a shift along the edge, and a factor that turns and scales.
_SHIFTS = np.array([0, 1j, -1j, 0.5 + 0.5j, -0.5 - 0.5j, 0.5 - 0.5j, -0.5 + 0.5j])
_FACTORS = np.array([1, 1.06, 0.94, 1 + 0.07j, 1 - 0.07j, 1 - 0.07j, 1 + 0.07j])
_SHAKEN = POINTS[:, None] * _FACTORS + _SHIFTS


@kernel
def _choose_marks(
    codes: Array, usable: Array, anchors: Array, pieces: Array, kinds: Array, worth: Array
) -> None:
    """Give each anchor's two pieces the marks that hold in the most frames, and that clutter seldom has."""
    for index in range(len(anchors)):
        for sample in range(SAMPLES):
            kinds[sample], worth[sample] = _mark_at(
                codes, usable, anchors[index, 0], anchors[index, 1], sample
            )
        _take_marks(kinds, worth, pieces[index, 0], pieces[index, 1])


@inline
def _mark_at(codes: Array, usable: Array, row: int, column: int, sample: int) -> tuple[Scalar, int]:
    """The kind of mark that a sample has, and what it is worth: 0 if it is unfit."""
    own = np.int64(codes[row, column])
    normal = _NORMALS[own % DIRECTIONS]
    place = POINTS[sample] * normal
    y = row + round(place.imag)
    x = column + round(place.real)
    if not usable[y, x]:
        return 0, 0
    code = np.int64(codes[y, x])
    is_blank = code // DIRECTIONS + FAINTER < own // DIRECTIONS or code < DIRECTIONS
    if is_blank and usable[y, x] < 2:
        return 0, 0
    kind = BLANK if is_blank else (code - own + sample % 2) % DIRECTIONS // 2
    held: Scalar = 0
    for shaken in _SHAKEN[sample]:
        place = shaken * normal
        code = np.int64(codes[row + round(place.imag), column + round(place.real)])
        fainter = own // DIRECTIONS - code // DIRECTIONS
        if is_blank:
            held += fainter >= FAINTER
        else:
            held += fainter < FAINTER and (code - own - 2 * kind + TOLERANCE) % DIRECTIONS <= 2 * TOLERANCE
    steadiness = held / len(_SHIFTS)
    if steadiness < MIN_STEADINESS:
        return 0, 0
    # Any edge goes on straight for a while, so to say so tells little.
    straight_on = kind in (BLANK - 1, 0, 1) and abs(POINTS[sample].real) < 2
    return kind, int(_FULL_WORTH * steadiness * (0.5 if straight_on else 1.0))


_NORMALS = np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_FULL_WORTH = 1 << 16  # Whole numbers let the search for the best vectorise.
_APART = np.array(1 - 0.3 * np.exp(-(np.abs(POINTS[:, None] - POINTS) ** 2) / 12), np.float32)


@inline
def _take_marks(kinds: Array, worth: Array, piece: Record, reverse: Record) -> None:
    """Take the best marks in turn. Each lowers its neighbours' worth, since they would say much the same."""
    count = blanks = 0
    for slot in range(MARK_COUNT):
        piece["marks"][slot] = reverse["marks"][slot] = NEVER
        highest = 0
        for sample in range(SAMPLES):
            allowed = (kinds[sample] != BLANK) | (blanks < MAX_BLANKS)
            highest = max(highest, worth[sample] * allowed * SAMPLES + sample)
        best = highest % SAMPLES
        if highest >= SAMPLES:
            piece["marks"][slot] = best * KINDS + kinds[best]
            reverse["marks"][slot] = (SAMPLES - 1 - best) * KINDS + kinds[best]
            count += 1
            blanks += kinds[best] == BLANK
            worth[best] = 0
            for sample in range(SAMPLES):
                worth[sample] = np.float32(worth[sample]) * _APART[best, sample]
    piece["count"] = reverse["count"] = count
