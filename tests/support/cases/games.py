"""Cards and chess pieces, which share most of their drawing with their siblings."""

import itertools

import cv2
import numpy as np

from vitrail.drawing import samples

from .canvas import INK, Canvas, Case, colour

RANKS = "A23456789TJQK"
# Each suit's colour, discs (x, y, diameter) and polygons, in a square from -1 to 1.
STEM = [(0, 0.1), (0.3, 1), (-0.3, 1)]
SUITS = {
    "spades": (
        INK,
        [(-0.42, 0.25, 0.9), (0.42, 0.25, 0.9)],
        [[(0, -1), (0.78, 0), (0, 0.4), (-0.78, 0)], STEM],
    ),
    "clubs": (INK, [(-0.48, 0.2, 0.85), (0.48, 0.2, 0.85), (0, -0.52, 0.9), (0, 0, 0.5)], [STEM]),
    "hearts": (
        samples.RED,
        [(-0.44, -0.42, 0.95), (0.44, -0.42, 0.95)],
        [[(0, 1), (0.83, -0.14), (0, -0.4), (-0.83, -0.14)]],
    ),
    "diamonds": (samples.RED, [], [[(0, -1), (0.75, 0), (0, 1), (-0.75, 0)]]),
}
# Each piece's right half, from the top down, and its discs (y, diameter), in a unit square.
FOOT = [(0.27, 0.78), (0.29, 0.88)]
PIECES = {
    "pawn": ([(0.06, 0.36), (0.15, 0.42), (0.15, 0.47), (0.07, 0.49), (0.11, 0.66), *FOOT], [(0.27, 0.25)]),
    "rook": (
        [
            (0.07, 0.14),
            (0.07, 0.22),
            (0.14, 0.22),
            (0.14, 0.14),
            (0.25, 0.14),
            (0.25, 0.3),
            (0.16, 0.38),
            (0.18, 0.7),
            *FOOT,
        ],
        [],
    ),
    "bishop": ([(0.02, 0.17), (0.17, 0.38), (0.1, 0.54), (0.18, 0.58), (0.08, 0.63), *FOOT], [(0.14, 0.1)]),
}
PIECE_SIDE = 224  # pixels at which pieces are drawn


def one_card(random):
    """One card, on a table with all 52. It is no 6 or 9."""
    size = np.rint(np.array([21, 34]) * random.uniform(0.95, 1.6)).astype(int) * 2
    pitch = size + 8
    deck = list(itertools.product(RANKS, SUITS))
    table = Canvas(*pitch * (13, 4) + 16, colour(random.uniform(0.3, 0.65), 0.75, 0.42))
    places = {}
    for index, card in enumerate(random.permutation(len(deck))):
        places[deck[card]] = 8 + pitch * (index % 13 + 0.5, index // 13 + 0.5)
        _card(table, places[deck[card]], size, *deck[card])
    chosen = random.choice(list("A234578TJQK")), random.choice(list(SUITS))
    model = Canvas(*size)
    _card(model, size / 2, size, *chosen)
    return Case(model.pixels(), table.pixels(), [places[chosen]])


def _card(canvas, centre, size, rank, suit):
    ink, discs, polygons = SUITS[suit]
    canvas.box(centre, size, "white", 0.1 * size[0], (90, 90, 90))
    canvas.text(centre - (0, 0.24 * size[1]), rank, 0.42 * size[1], ink, bold=0.035)
    pip = centre + np.array([0, 0.2 * size[1]])
    unit = 0.31 * size[0]
    for *middle, diameter in discs:
        canvas.ellipse(pip + unit * np.array(middle), (unit * diameter,) * 2, ink)
    for points in polygons:
        canvas.polygon(pip + unit * np.array(points), ink)


def chess_other_side(random):
    """A black piece, on a board that also has the same piece in white, outlined in black."""
    square = random.integers(44, 73)
    hue = random.choice([0.08, 0.25, 0.58])
    shades = np.uint8([colour(hue + 0.02, 0.22, 0.94), colour(hue, 0.45, 0.68)])
    scene = shades[(np.indices((8 * square, 8 * square)) // square).sum(0) % 2]
    kind, *others = random.permutation(list(PIECES))
    standing = [(kind, True)] * 4 + [(kind, False)] * 4 + list(itertools.product(others, (True, False)))
    places = [square * (np.array(divmod(cell, 8)) + 0.5) for cell in random.permutation(64)[: len(standing)]]
    for (name, black), place in zip(standing, places, strict=True):
        piece = _piece(name, black)
        scene = samples.pasted(scene, piece, samples.pose_of(piece, place, square))
    return Case(_piece(kind, True), scene, places[:4])


def _piece(name, black):
    half, discs = PIECES[name]
    canvas = Canvas(PIECE_SIDE, PIECE_SIDE)
    canvas.polygon(
        PIECE_SIDE * (np.vstack([half, np.multiply(half, (-1, 1))[::-1]]) + np.array([0.5, 0])), INK
    )
    for y, diameter in discs:
        canvas.ellipse(PIECE_SIDE * np.array([0.5, y]), (PIECE_SIDE * diameter,) * 2, INK)
    piece = canvas.pixels()
    if not black:
        depth = cv2.distanceTransform(np.uint8(piece[..., 3] > 127), cv2.DIST_L2, 5)
        piece[depth > 0.03 * PIECE_SIDE, :3] = 250
    return piece
