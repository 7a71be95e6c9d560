"""Drawn cases of one model and one scene, in which look-alikes must be refused and crossed objects found.

Each kind is a function of a random generator, so every seed gives another variation.
"""

import numpy as np

from .canvas import Case
from .games import chess_other_side, one_card
from .prints import bars_and_letters, overlapping_parts, pen_on_marks, watermark, word_in_text
from .screens import block_of_icons, keypad, other_label

__all__ = ["KINDS", "Case", "drawn_case"]

KINDS = {
    draw.__name__: draw
    for draw in (
        bars_and_letters,
        block_of_icons,
        chess_other_side,
        keypad,
        one_card,
        other_label,
        overlapping_parts,
        pen_on_marks,
        watermark,
        word_in_text,
    )
}


def drawn_case(kind, seed) -> Case:
    return KINDS[kind](np.random.default_rng([seed, *kind.encode()]))
