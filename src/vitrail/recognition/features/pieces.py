"""Pieces of contour: the edges around an anchor, read in the frame that the anchor's own edge gives.

A piece needs no closed outline, so open strokes, touching parts and half-hidden objects have pieces. Its
unary attribute is a set of *marks*. Each says of one sample that it has an edge in some direction, or none.
Marks are kept as one bit a piece, so that one instruction tests `BATCH` pieces.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline
from vitrail.core.jit.simd import WIDTH
from vitrail.recognition.features.edges import DIRECTIONS, Anchors

SAMPLES = 256
SPACING = 2.0  # pixels between samples, which then reach 18 pixels from the anchor
RADIUS = 6.0  # pixels of its octave that a piece is taken to fill
TOLERANCE = 3  # directions by which an edge may differ from a mark's, either way
FAINTER = 2  # levels by which an edge may be weaker than the anchor's; that much weaker also counts as none
BLANK = DIRECTIONS // 2  # a sample's marks are every other direction, and then this one
KINDS = BLANK + 1
NEVER = SAMPLES * KINDS  # two more marks, for padding and for constants
ALWAYS = NEVER + 1
BATCH = 32 * WIDTH
_BYTES = BATCH // 8

MARKS = np.dtype(
    [
        ("bits", "u1", (ALWAYS + 1, _BYTES)),  # bit k of byte i is of piece k * _BYTES + i
        ("codes", "u1", (SAMPLES, BATCH + _BYTES)),  # padded, or its rows would share lines of the cache
        ("own", "u1", BATCH),  # each anchor's code
        ("turned", "u1", BATCH),  # one sample's directions against the anchors', as a share of 256
        ("strong", "u1", _BYTES),
    ]
)


def _lattice() -> Array:
    """The nearest points as x + iy, where x is the anchor's normal. Reversed, they are turned half round."""
    steps = SPACING * (np.arange(-10, 10) + 0.5)
    points = (steps + 1j * steps[:, None]).ravel()
    chosen: Array = points[np.sort(np.argsort(np.abs(points), kind="stable")[:SAMPLES])]
    return chosen


POINTS = _lattice()


def offsets_for(stride: int) -> Array:
    """(DIRECTIONS, SAMPLES): how far each sample lies from its anchor, in a plane with rows this long."""
    turned = POINTS * np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)[:, None]
    offsets: Array = (np.rint(turned.imag * 0.999) * stride + np.rint(turned.real * 0.999)).astype(np.int32)
    return offsets


@inline
def read_marks(codes: Array, stride: int, offsets: Array, anchors: Anchors, marks: Record) -> None:
    """Fill in the marks of at most `BATCH` anchors, from an edge map's flat codes."""
    for piece in range(len(anchors)):
        centre = anchors[piece]["row"] * stride + anchors[piece]["column"]
        marks["own"][piece] = codes[centre]
        places = offsets[codes[centre] % DIRECTIONS]
        for sample in range(SAMPLES):
            marks["codes"][sample, piece] = codes[np.uint64(centre + places[sample])]
    for sample in range(SAMPLES):
        _pack(sample, marks)
    for i in range(_BYTES):
        marks["bits"][ALWAYS, i] = 255


@inline
def _pack(sample: int, marks: Record) -> None:
    for i in range(BATCH):
        marks["turned"][i] = (marks["codes"][sample, i] - marks["own"][i] + TOLERANCE) * (256 // DIRECTIONS)
    for i in range(_BYTES):
        strong = blank = np.uint8(0)
        for k in range(8):
            level = np.uint8(marks["codes"][sample, k * _BYTES + i] // DIRECTIONS)
            own = np.uint8(marks["own"][k * _BYTES + i] // DIRECTIONS)
            raised = np.uint8(level + FAINTER)
            strong = np.uint8(strong | ((level > 0) & (raised >= own)) << k)
            blank = np.uint8(blank | (raised <= own) << k)
        marks["strong"][i] = strong
        marks["bits"][sample * KINDS + BLANK, i] = blank
    for kind in range(BLANK):
        start = np.uint8(kind * (256 // BLANK))
        for i in range(_BYTES):
            near = np.uint8(0)
            for k in range(8):
                beyond = np.uint8(marks["turned"][k * _BYTES + i] - start)
                near = np.uint8(near | (beyond <= 2 * TOLERANCE * (256 // DIRECTIONS)) << k)
            marks["bits"][sample * KINDS + kind, i] = near & marks["strong"][i]


@inline
def piece_at(bit: int) -> int:
    """Which piece of a batch a row's bit is of."""
    return bit % 8 * _BYTES + bit // 8
