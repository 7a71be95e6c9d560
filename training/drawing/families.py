"""The kinds of object that are drawn. Each function makes one design at random."""

from dataclasses import replace

import numpy as np

from training.drawing import chance, materials, shapes
from training.drawing.chance import BLACK, WHITE, one_of
from training.drawing.designs import Design, Part
from training.drawing.materials import FONTS, SANS, SANS_BOLD

SIDE = 180  # pixels along a design's longer side, about
ACROSS = np.array([(-0.5, 0), (0.5, 0)])
DIAGONAL = np.array([(-0.5, -0.5), (0.5, 0.5)])
STROKES = [
    ACROSS,
    ACROSS[:, ::-1],
    DIAGONAL,
    DIAGONAL * (1, -1),
    np.array([(-0.5, -0.5), (0.5, 0), (-0.5, 0.5)]),
    np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]),
    np.array([(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]),
    np.c_[np.linspace(-0.5, 0.5, 7), np.resize([-0.5, 0.5], 7)],
    shapes.spanning(shapes.arc(0, 0.5)),
    shapes.spanning(shapes.arc(0.75, 1)),
    shapes.arc(0.1, 0.85),
]
BOW_TIE = np.array([(-0.5, -0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, 0.5)])
OUTLINES = [
    shapes.CIRCLE,
    shapes.CIRCLE,
    shapes.SQUARE,
    shapes.SQUARE,
    shapes.TRIANGLE,
    BOW_TIE,
    shapes.DIAMOND,
]


def emblem(rng, box, colour):
    """A pictograph, a solid shape or a letter."""
    kind = one_of(rng, ["pictograph", "polygon", "text"], [6, 3, 1])
    if kind == "pictograph":
        return Part(kind, chance.pictograph(rng), box, colour, stroke=rng.uniform(0, 0.05) * min(box[2:]))
    if kind == "polygon":
        return Part(kind, shapes.figure(rng), (*box[:2], box[2] * rng.uniform(0.6, 1), box[3]), colour)
    return Part(kind, chance.word(rng, 1, 1).upper(), box, colour, font=one_of(rng, FONTS))


def _plate(outline, size, colour, scale=1.0, centre=(0.5, 0.5)):
    """A frame, shrunk about a centre."""
    middle = np.multiply(size, np.add(centre, scale * np.subtract(0.5, centre)))
    return Part("polygon", outline, (*middle, size[0] * scale, size[1] * scale), colour, "frame")


def sign(rng):
    """A plate with a border, and a number, a word or an emblem."""
    frame = one_of(rng, range(len(shapes.FRAMES)), [7, 5, 0.5, 1, 1, 1, 0.7, 0.3, 0.3])
    outline = shapes.FRAMES[frame]
    triangular = len(outline) == 3
    size = (SIDE, round(0.88 * SIDE) if triangular else SIDE)
    centre = np.array([0.5, 0.5 + outline[:, 1].mean() * triangular])
    border = one_of(rng, [chance.vivid(rng), (205, 25, 30), BLACK], [3, 3, 1])
    field = one_of(rng, [WHITE, border, chance.from_hsv(0.14, 0.9, 1)], [6, 3, 1])
    ink = BLACK if chance.brightness(field) > 150 else WHITE
    parts = [_plate(outline, size, WHITE)] if rng.random() < 0.5 else []
    parts.append(_plate(outline, size, border, 0.96 if parts else 1, centre))
    parts.append(_plate(outline, size, field, rng.uniform(0.66, 0.82) - 0.05 * triangular, centre))
    room = SIDE * rng.uniform(0.45, 0.6) * (0.62 if triangular else 0.8 if frame == 3 else 1)
    room *= 1.25 if field == border else 1
    x, y = centre * size - (0, 6 * triangular * np.sign(centre[1] - 0.5))
    kind = one_of(
        rng, ["number", "word", "emblem", "two", "none"], [0.5 if triangular else 9, 0.7, 6, 1, 0.4]
    )
    if kind in ("number", "word"):
        text = chance.number(rng) if kind == "number" else chance.word(rng, 2, 4).upper()
        parts.append(Part("text", text, (x, y, room * 1.08, room * 0.7), ink, font=one_of(rng, SANS_BOLD)))
    elif kind == "emblem":
        parts.append(emblem(rng, (x, y, room, room), ink))
    elif kind == "two":
        parts.append(
            emblem(rng, (x - room * 0.3, y, room / 2, room / 2), one_of(rng, [ink, chance.vivid(rng)]))
        )
        parts.append(emblem(rng, (x + room * 0.3, y, room / 2, room / 2), ink))
    if frame == 0 and rng.random() < 0.15:
        colour = border if field != border else ink
        parts.append(
            Part("line", DIAGONAL, (x, y, 0.58 * SIDE, 0.58 * SIDE), colour, stroke=rng.uniform(8, 20))
        )
    return Design(size, tuple(parts))


def placard(rng):
    """A label with an emblem above, words below it, and a small figure at the foot."""
    outline = one_of(rng, [shapes.DIAMOND, shapes.DIAMOND, shapes.SQUARE, shapes.CIRCLE, shapes.SHIELD])
    size = (SIDE + 40, SIDE + 40)
    field = one_of(rng, [chance.vivid(rng), WHITE], [3, 1])
    ink = BLACK if chance.brightness(field) > 110 else WHITE
    parts = [_plate(outline, size, one_of(rng, [field, WHITE])), _plate(outline, size, ink, 0.93)]
    parts.append(_plate(outline, size, field, 0.9))
    second = chance.legible_on(rng, ink)
    if outline is shapes.DIAMOND and rng.random() < 0.4:
        side = one_of(rng, [-1, 1])
        parts.append(
            Part("polygon", side * shapes.TRIANGLE, (110, 110 - 49 * side, 196, 98), second, "frame")
        )
    elif outline is shapes.DIAMOND and rng.random() < 0.2:
        for x in np.linspace(-75, 75, 2 * rng.integers(2, 5) + 1):
            parts.append(
                Part("polygon", shapes.SQUARE, (110 + x, 110, 12, 185 - 2 * abs(x)), second, "small print")
            )
    parts.append(emblem(rng, (110, rng.uniform(60, 72), 70, rng.uniform(52, 68)), ink))
    font = one_of(rng, SANS_BOLD)
    height = rng.uniform(13, 30)
    for line in range(rng.integers(1, 3)):
        box = (110, 118 + line * 1.25 * height, 140 - 45 * line, height)
        parts.append(Part("text", chance.word(rng, 5, 11).upper(), box, ink, "small print", font=font))
    parts.append(Part("text", str(rng.integers(10)), (110, 180, 30, 20), ink, "small print", font=font))
    return Design(size, tuple(parts))


def logo(rng):
    """An emblem, a word or both, bare or on a field."""
    field = chance.vivid(rng) if rng.random() < 0.3 else None
    ink = chance.legible_on(rng, field or WHITE)
    second = ink if rng.random() < 0.6 else chance.legible_on(rng, field or WHITE)
    name = one_of(rng, [str.upper, str.title, str.lower])(chance.word(rng, 2, 7))
    font = one_of(rng, FONTS)
    layout = one_of(rng, ["word", "beside", "above", "ringed"])
    size = {"word": (240, 80), "beside": (260, 80), "above": (180, 170), "ringed": (220, 140)}[layout]
    parts = (
        [_plate(one_of(rng, [shapes.SQUARE, shapes.rounded(0.3, size[0] / size[1])]), size, field)]
        if field
        else []
    )
    if layout == "word":
        parts.append(Part("text", name, (120, 40, 220, 62), ink, font=font))
    elif layout == "beside":
        parts += [
            emblem(rng, (42, 40, 66, 66), second),
            Part("text", name, (168, 40, 166, 46), ink, font=font),
        ]
    elif layout == "above":
        parts += [
            emblem(rng, (90, 58, 130, 100), second),
            Part("text", name, (90, 138, 160, 42), ink, font=font),
        ]
    else:
        parts.append(Part("polygon", shapes.CIRCLE, (110, 70, 200, 120), second, "frame", rng.uniform(4, 12)))
        parts.append(Part("text", name, (110, 70, 150, 56), ink, font=font))
    return Design(size, tuple(parts), ink=field is None and second == ink)


def mark(rng):
    """One bare shape or pictograph."""
    colour = one_of(rng, [chance.vivid(rng), chance.dark(rng)], [2, 3])
    box = (SIDE / 2, SIDE / 2, SIDE, SIDE)
    if rng.random() < 0.3:
        height = one_of(rng, [SIDE, SIDE, rng.uniform(0.2, 0.7) * SIDE])
        stroke = one_of(rng, [0, 0, rng.uniform(10, 26)])
        part = Part("polygon", one_of(rng, shapes.FRAMES), (*box[:3], height), colour, stroke=stroke)
    else:
        part = emblem(rng, box, colour)
    parts = [part]
    for scale in (0.6, 0.25)[: rng.integers(3) * (part.kind == "polygon" and part.stroke > 0)]:
        parts.append(replace(part, box=(*box[:2], *np.multiply(part.box[2:], scale))))
    return Design((SIDE, SIDE), tuple(parts), ink=True, background=one_of(rng, [WHITE, chance.middling(rng)]))


def stroke_on_grid(rng, size, cells, thickness, colour):
    """A line or an outline whose box lies on a grid."""
    corners = np.array([np.sort(rng.choice(cells + 1, 2, replace=False)) for _ in range(2)]).T / cells * size
    box = (*corners.mean(0), *np.ptp(corners, axis=0))
    if rng.random() < 0.6:
        return Part("line", one_of(rng, STROKES), box, colour, stroke=thickness)
    side = min(box[2:])
    box = (*box[:2], side, side) if rng.random() < 0.5 else box
    filled = rng.random() < (0.4 if side < 0.4 * max(size) else 0.08)
    return Part("polygon", one_of(rng, OUTLINES), box, colour, stroke=0 if filled else thickness)


def icon(rng):
    """A few thick strokes of one colour."""
    colour = chance.dark(rng)
    thickness = rng.uniform(9, 18)
    size = (140, 140)
    kind = one_of(rng, ["strokes", "rows", "emblem", "framed", "two"], [3, 1, 2, 2, 2])
    if kind == "strokes":
        parts = [stroke_on_grid(rng, size, 4, thickness, colour) for _ in range(rng.integers(2, 5))]
    elif kind == "rows":
        spans = [(one_of(rng, [0, 0, 45]), one_of(rng, [140, 140, 90])) for _ in range(rng.integers(3, 5))]
        boxes = [
            ((a + b) / 2, 10 + 120 * row / (len(spans) - 1), b - a, 1) for row, (a, b) in enumerate(spans)
        ]
        parts = [Part("line", ACROSS, box, colour, stroke=thickness) for box in boxes]
    elif kind == "emblem":
        parts = [emblem(rng, (70, 70, 140, 140), colour)]
    elif kind == "framed":
        outline = one_of(rng, [shapes.CIRCLE, shapes.SQUARE, shapes.rounded(0.2)])
        parts = [Part("polygon", outline, (70, 70, 135, 135), colour, "frame", thickness)]
        parts.append(emblem(rng, (70, 70, 76, 76), colour))
    else:
        parts = [emblem(rng, (60, 55, 105, 105), colour), stroke_on_grid(rng, size, 2, thickness, colour)]
    return Design(size, tuple(parts), ink=True, background=chance.pale(rng))


def symbol(rng):
    """A line drawing, as on a plan or a diagram. Its stubs, if it has any, end where its wires begin."""
    size = (SIDE, round(SIDE * one_of(rng, [1, 1, 0.7, 0.55, 0.45, 0.3])))
    thickness = chance.log_uniform(rng, 1.5, 9)
    parts = []
    if rng.random() < 0.6:
        outline = one_of(rng, [*OUTLINES, shapes.SQUARE, BOW_TIE, shapes.rounded(0.25, size[0] / size[1])])
        parts.append(Part("polygon", outline, (size[0] / 2, size[1] / 2, *size), BLACK, "frame", thickness))
    parts += [
        stroke_on_grid(rng, size, one_of(rng, [2, 3, 6]), thickness, BLACK) for _ in range(rng.integers(1, 4))
    ]
    if len(parts) < 2 or rng.random() < 0.2:
        parts.append(stroke_on_grid(rng, size, 1, thickness, BLACK))
    if rng.random() < 0.25:
        width = size[0] * one_of(rng, [0.25, 0.5, 1])
        box = (
            one_of(rng, [width / 2, size[0] / 2]),
            size[1] / 2,
            width,
            min(size[1], one_of(rng, [width, SIDE])),
        )
        solid = one_of(rng, [shapes.CIRCLE, shapes.rotated(shapes.TRIANGLE, 90), BOW_TIE])
        parts.append(Part("polygon", solid, box, BLACK))
    if rng.random() < 0.12:
        box = (size[0] / 2, size[1] / 2, size[0] / 2, size[1] / 3)
        parts.append(Part("text", chance.word(rng, 1, 3).upper(), box, BLACK, font=one_of(rng, SANS)))
    if rng.random() < 0.4:
        for x in (-4, size[0] + 4):
            parts.append(Part("line", ACROSS, (x, size[1] / 2, 20, 1), BLACK, "frame", thickness))
    return Design(size, tuple(parts), ink=True)


def button(rng):
    """A button, a key, a tile or a card."""
    kind = one_of(rng, ["button", "key", "tile", "card"])
    size = {
        "button": (260, int(rng.integers(50, 90))),
        "key": (150, 130),
        "tile": (150, 150),
        "card": (120, 190),
    }[kind]
    outline = shapes.rounded(rng.uniform(0.02, 0.3), size[0] / size[1])
    field = chance.pale(rng) if kind == "card" else one_of(rng, [chance.vivid, chance.pale, chance.dark])(rng)
    ink = chance.legible_on(rng, field, 90)
    x, y = np.divide(size, 2)
    parts = [_plate(outline, size, field)]
    if rng.random() < 0.5:
        parts.append(Part("polygon", outline, (x, y, *size), chance.legible_on(rng, field, 30), "frame", 3))
    font = one_of(rng, SANS * 2 + FONTS)
    character = one_of(rng, "0123456789ABCEFGHJKPQRST+=%#")
    if kind == "button":
        text = " ".join(chance.word(rng, 2, 6) for _ in range(rng.integers(1, 3))).capitalize()
        parts.append(Part("text", text, (x, y, 210, y * rng.uniform(0.5, 0.95)), ink, font=font))
    elif kind == "key":
        parts.append(Part("text", character, (x, y, 70, rng.uniform(32, 75)), ink, font=font))
    elif kind == "tile":
        room = rng.uniform(60, 110)
        picture = Part("emoji", chance.emoji_character(rng), (x, y, room, room))
        parts.append(one_of(rng, [picture, emblem(rng, (x, y, room, room), ink)]))
    else:
        room = rng.uniform(30, 65)
        left = one_of(rng, [x, 10 + room / 2])
        parts.append(Part("text", character, (left, 15 + room / 2, room, room), ink, font=font))
        parts.append(emblem(rng, (x, 130, 68, 68), ink))
    return Design(
        size, tuple(parts), background=one_of(rng, [chance.pale, chance.dark, chance.vivid], [3, 1, 1])(rng)
    )


def word(rng):
    """A word or two."""
    text = one_of(
        rng, [chance.word(rng).title(), chance.word(rng), f"{chance.word(rng).title()} {chance.number(rng)}"]
    )
    part = Part("text", text, (200, 25, 400, 46), chance.dark(rng), font=one_of(rng, SANS * 2 + FONTS))
    return Design((400, 50), (part,), ink=True)


def sprite(rng):
    """A colour emoji, sometimes with a badge."""
    parts = [Part("emoji", chance.emoji_character(rng), (60, 60, 120, 120))]
    if rng.random() < 0.3:
        parts.append(emblem(rng, (95, 95, 50, 50), chance.vivid(rng)))
    return Design((120, 120), tuple(parts), background=one_of(rng, [chance.pale, chance.vivid])(rng))


def pack(rng):
    """The front of a box or a book: a field, pictures, a name and small print."""
    width = int(rng.integers(150, 230))
    field = chance.vivid(rng)
    x = width / 2
    parts = [_plate(shapes.SQUARE, (width, 250), field)]
    box = (
        x + rng.uniform(-10, 10),
        rng.uniform(130, 170),
        rng.uniform(0.5, 0.85) * width,
        rng.uniform(80, 150),
    )
    if rng.random() < 0.6:
        parts.append(Part("picture", materials.photo_crop(rng, round(box[2]), round(box[3])), box))
    else:
        parts.append(Part("polygon", shapes.blob(rng), box, chance.legible_on(rng, field, 30), "frame"))
    for _ in range(rng.integers(1, 4)):
        side = rng.uniform(45, 110)
        centre = rng.uniform((side / 2, 80 + side / 2), (width - side / 2, 250 - side / 2))
        parts.append(Part("emoji", chance.emoji_character(rng), (*centre, side, side)))
    box = (x, rng.uniform(55, 80), 0.85 * width, rng.uniform(32, 55))
    ink = chance.legible_on(rng, field)
    parts.append(Part("text", chance.word(rng, 4, 7).title(), box, ink, font=one_of(rng, FONTS), stroke=2))
    for y in rng.choice([14, 28, 105, 222, 238], 3, replace=False):
        box = (x + rng.uniform(-25, 25), y, 0.55 * width, rng.uniform(7, 14))
        parts.append(Part("text", chance.word(rng, 5, 12), box, ink, "small print", font=one_of(rng, FONTS)))
    return Design((width, 250), tuple(parts))


def panel(rng):
    """Several tiles with captions, as on a home screen: large, and different only in its details."""
    columns = int(rng.integers(2, 5))
    rows = int(rng.integers(1, 4))
    background = one_of(rng, [chance.pale, chance.dark])(rng)
    ink = chance.legible_on(rng, background, 110)
    font = one_of(rng, SANS)
    parts = []
    for row, column in np.ndindex(rows, columns):
        x = 80 * column + 40
        y = 84 * row + 32
        field = chance.vivid(rng)
        parts.append(Part("polygon", shapes.rounded(0.25), (x, y, 54, 54), field, "frame"))
        parts.append(emblem(rng, (x, y, 32, 32), chance.legible_on(rng, field)))
        parts.append(
            Part("text", chance.word(rng, 4, 7).title(), (x, y + 39, 70, 11), ink, "small print", font=font)
        )
    return Design((80 * columns, 84 * rows), tuple(parts), background=background)


def machine_part(rng):
    """A grey piece with holes and pads, as a factory's camera sees it."""
    background = (int(one_of(rng, [rng.integers(5, 70), rng.integers(170, 255)])),) * 3
    metal = (round(chance.brightness(chance.legible_on(rng, background, 60))),) * 3
    size = (SIDE, round(SIDE * one_of(rng, [1, 1, 0.7, 0.5])))
    outline = one_of(rng, [shapes.figure(rng), shapes.open_ring(rng), one_of(rng, shapes.FRAMES)])
    parts = [Part("polygon", outline, (size[0] / 2, size[1] / 2, *size), metal)]
    for scale in rng.uniform(0.5, 0.95, one_of(rng, [0, 0, 1, 2])):  # faint steps in its surface
        shade = (int(np.clip(metal[0] + rng.normal(0, 14), 0, 255)),) * 3
        parts.append(_plate(outline, size, shade, scale))
    for _ in range(one_of(rng, [0, 0, 1, 2, 4])):
        side = chance.log_uniform(rng, 0.07, 0.5) * size[1]
        colour = one_of(rng, [background, (int(rng.integers(256)),) * 3])
        box = (*(rng.uniform(0.3, 0.7, 2) * size), side, side)
        parts.append(Part("polygon", one_of(rng, [shapes.CIRCLE, shapes.SQUARE]), box, colour))
    return Design(size, tuple(parts), ink=len(parts) == 1, background=background)
