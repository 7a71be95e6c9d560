"""A schematic of any size, for measuring how time and memory grow."""

import numpy as np

from .canvas import INK, Canvas, around

PITCH = 140  # pixels from one symbol to the next
SYMBOL = 48  # pixels
NAMES = "valve", "pump", "gauge", "filter"


def symbol_sheet(side):
    """Models, an RGB sheet of this side with symbols along pipes, and the (name, xyxy) of each symbol."""
    random = np.random.default_rng(0)
    cells = {name: _cell(name, piped=True) for name in NAMES}
    sheet = np.full((side, side, 3), 255, np.uint8)
    truth = []
    for row, column in np.ndindex(side // PITCH, side // PITCH):
        name = NAMES[random.integers(len(NAMES))]
        corner = PITCH * np.array([column, row])
        sheet[corner[1] :, corner[0] :][:PITCH, :PITCH] = np.rot90(cells[name], 2 * random.integers(2))
        truth.append((name, np.r_[corner + (PITCH - SYMBOL) / 2, corner + (PITCH + SYMBOL) / 2]))
    return {name: _cell(name, piped=False) for name in NAMES}, sheet, truth


def _cell(name, piped):
    canvas = Canvas(PITCH, PITCH, (255, 255, 255))
    middle = np.full(2, PITCH / 2)
    corners = middle + (SYMBOL / 2 - 1) * np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)])
    if piped:
        canvas.line([(0, PITCH / 2), (PITCH, PITCH / 2)], INK, 2)
        canvas.box(middle, (SYMBOL - 2, 4), "white")
        canvas.text(middle - (0, SYMBOL), f"{name[0].upper()}-104", 14, INK)
    if name == "valve":
        canvas.line(corners[[0, 1, 2, 3, 0, 1]], INK, 2)
    elif name == "filter":
        canvas.box(middle, (SYMBOL, SYMBOL), None, 0, INK, 2)
        canvas.line(corners[:2], INK, 2)
    else:
        canvas.ellipse(middle, (SYMBOL, SYMBOL), None, INK, 2)
    if name == "pump":
        canvas.polygon(middle + around(3, SYMBOL / 3, np.pi / 2), INK)
    elif name == "gauge":
        canvas.text(middle, "PT", 20, INK)
    return canvas.pixels()
