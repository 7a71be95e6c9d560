"""What makes another object of a design, and what leaves it the same object."""

from dataclasses import replace

import numpy as np

from training.drawing import chance, families, materials, shapes
from training.drawing.chance import one_of
from training.drawing.designs import Part
from training.drawing.materials import SANS, SANS_BOLD

ALIKE = (
    "38",
    "0689",
    "56",
    "35",
    "17",
    "27",
    "ceo",
    "hnm",
    "ilt",
    "uv",
    "EF",
    "BPR",
    "CGOQ",
    "HMN",
)  # characters


def sibling(rng, design, exact):
    """Another object that differs in one part. Small print counts only where copies are `exact`."""
    parts = list(design.parts)
    roles = ("content", "small print") if exact else ("content",)
    contents = [index for index, part in enumerate(parts) if part.role in roles]
    change = one_of(
        rng,
        ["swap", "add", "drop", "mirror", "fill", "frame"],
        [12, 7 if design.ink and parts[0].kind in ("line", "polygon") else 2, 2, 2, 1, 1],
    )
    drawn_with_pen = parts[0].kind == "line" or (parts[0].kind == "polygon" and parts[0].stroke > 0)
    if (
        design.ink
        and not drawn_with_pen
        and rng.random() < (0.3 if design.size == (families.SIDE,) * 2 else 0.1)
    ):
        return replace(design, ink=False, hollow=(int(rng.integers(3, 10)), one_of(rng, [0, 255, 255])))
    if contents and rng.random() < 0.12:
        return _nicked(rng, design, one_of(rng, contents))
    if change == "frame" and parts[0].role == "frame":
        outline = one_of(rng, [other for other in shapes.FRAMES if other is not parts[0].content])
        parts = [
            replace(part, content=outline) if part.content is parts[0].content else part for part in parts
        ]
    elif change == "add" or not contents:
        if (
            design.ink
            and design.size[1] < 0.8 * design.size[0]
            and parts[0].kind != "text"
            and rng.random() < 0.7
        ):
            return _with_stalk(rng, design)
        parts.append(_extra(rng, design))
    else:
        index = one_of(rng, contents)
        if change == "drop" and len(parts) > 1:
            del parts[index]
        elif change == "mirror":
            parts = [_mirrored(part, design.size[0]) for part in parts]
        elif change == "fill" and parts[index].kind == "polygon":
            parts[index] = replace(parts[index], stroke=0 if parts[index].stroke else rng.uniform(5, 12))
        else:
            parts[index] = _swapped(rng, parts[index], design)
    return replace(design, parts=tuple(parts))


def flavour(rng, design):
    """Another object that differs only in its main colour."""
    if rng.random() < 0.1:
        return replace(
            design, parts=tuple(replace(part, colour=_negative(part.colour)) for part in design.parts)
        )
    painted = [part.colour for part in design.parts if part.kind not in ("emoji", "picture")] or [(0, 0, 0)]
    old = next((colour for colour in painted if np.ptp(colour) > 60), painted[0])
    new = chance.other_hue(rng, old)
    parts = [replace(part, colour=new) if part.colour == old else part for part in design.parts]
    return replace(design, parts=tuple(parts))


def _negative(colour):
    return tuple(255 - channel for channel in colour)


def _mirrored(part, width):
    return replace(part, mirrored=not part.mirrored, box=(width - part.box[0], *part.box[1:]))


def _nicked(rng, design, index):
    """A design with a short stroke more on one part, in that part's own colour."""
    part = design.parts[index]
    if part.kind in ("emoji", "picture"):
        return replace(design, parts=(*design.parts, _extra(rng, design)))
    length = max(rng.uniform(0.2, 0.4) * min(part.box[2:]), 14)
    box = (*(part.box[:2] + rng.uniform(-0.35, 0.35, 2) * min(part.box[2:])), length, length)
    stroke = Part(
        "line", one_of(rng, families.STROKES[:4]), box, part.colour, stroke=max(part.stroke, 0.45 * length)
    )
    return replace(design, parts=(*design.parts[: index + 1], stroke, *design.parts[index + 1 :]))


def _with_stalk(rng, design):
    """A symbol with something small on a stalk, or an arc, beyond its side: another kind of valve."""
    width, height = design.size
    pen = design.parts[0].stroke or 4
    colour = design.parts[0].colour
    reach = rng.uniform(0.25, 0.45) * width
    x = width / 2
    stalk = Part(
        "line",
        families.ACROSS[:, ::-1],
        (x, height * 0.75 + reach / 4, 1, (height + reach) / 2),
        colour,
        stroke=pen,
    )
    box = (x + one_of(rng, [0, 0, reach / 2]), height + 0.7 * reach, reach, 0.5 * reach)
    head = Part("line", one_of(rng, families.STROKES), box, colour, stroke=pen)
    arc = Part(
        "line",
        shapes.spanning(shapes.arc(0.1, 0.4)),
        (x, height + reach / 5, width, reach / 2.5),
        colour,
        stroke=pen,
    )
    added = one_of(rng, [(stalk, head), (stalk, head), (stalk,), (arc,)])
    return replace(design, size=(width, round(height + reach)), parts=(*added, *design.parts))


def _extra(rng, design):
    last = design.parts[-1]
    colour = last.colour if last.role != "frame" or design.ink else chance.legible_on(rng, last.colour)
    if design.ink and last.kind != "text":
        return families.stroke_on_grid(
            rng, design.size, 3, max(last.stroke, 4 if last.stroke else 12), colour
        )
    left, top, width, height = design.box
    side = rng.uniform(0.25, 0.45) * min(width, height)
    centre = (left, top) + rng.uniform(0.3, 0.7, 2) * (width, height) - 14
    return families.emblem(rng, (*centre, side, side), colour)


def _swapped(rng, part, design):
    if part.kind == "text" and part.content.isdigit() and rng.random() < 0.4:
        return replace(part, content=chance.number(rng))
    if part.kind == "text":
        return replace(part, content=_misspelt(rng, part.content))
    if part.kind == "emoji":
        near = chr(ord(part.content) + one_of(rng, [-1, 1]))
        return replace(part, content=one_of(rng, [near, chance.emoji_character(rng)]))
    if part.kind == "picture":
        return replace(part, content=materials.photo_crop(rng, *part.content.shape[1::-1]))
    if part.kind == "line" or (part.kind == "polygon" and part.stroke):
        if part.content is families.ACROSS and rng.random() < 0.6:
            cut = rng.uniform(0.3, 0.5) * part.box[2]
            return replace(
                part, box=(part.box[0] + one_of(rng, [-cut, 0, cut]) / 2, part.box[1], part.box[2] - cut, 1)
            )
        return families.stroke_on_grid(rng, design.size, one_of(rng, [2, 3, 4]), part.stroke, part.colour)
    side = max(part.box[2:])
    return families.emblem(rng, (*part.box[:2], side, side) if design.ink else part.box, part.colour)


def _misspelt(rng, text):
    """One character changed, mostly; or several."""
    characters = list(text)
    for index in rng.permutation(len(text))[: one_of(rng, [1, 1, 1, 2, 4])]:
        old = text[index]
        pool = "0123456789" if old.isdigit() else "abcdefghkmnopqrstuvwxyz"
        alike = "".join(group for group in ALIKE if old in group).replace(old, "")
        new = one_of(rng, alike if alike and rng.random() < 0.6 else pool.replace(old.lower(), ""))
        characters[index] = new.upper() if old.isupper() else new
    return "".join(characters)


def retypeset(rng, design, freedom):
    """The same object from another printer. `freedom` runs from 0, an exact copy, to about 1."""
    if not freedom:
        return design
    fonts = {name: one_of(rng, group) for group in (SANS, SANS_BOLD) for name in group}
    other_font = rng.random() < 1.5 * freedom
    weight = rng.normal(0, freedom)
    border = min(rng.normal(0, 0.04 * freedom), 0.06)
    parts = []
    for part in design.parts:
        if part.role == "frame":
            growth = 1 + border if parts and not design.ink else 1
            box = (*part.box[:2], *np.multiply(part.box[2:], growth))
        else:
            slack = freedom * (1.6 if part.role == "small print" else 0.3 if part.kind == "line" else 1)
            centre = part.box[:2] + rng.normal(0, 0.02 * slack, 2) * min(design.size)
            box = (
                *centre,
                *(part.box[2:] * np.exp(rng.normal(0, 0.09 * slack) + rng.normal(0, 0.05 * slack, 2))),
            )
        lettered = part.kind in ("text", "pictograph")
        stroke = (
            part.stroke + 0.025 * weight * min(box[2:]) if lettered else part.stroke * np.exp(0.45 * weight)
        )
        part = replace(
            part, box=box, stroke=stroke, font=fonts.get(part.font, part.font) if other_font else part.font
        )
        if part.kind in ("pictograph", "emoji"):
            part = replace(part, wobble=rng.normal(0, 0.04 * freedom, (4, 4, 2)).astype(np.float32))
        if part.kind == "text" and part.role == "small print" and rng.random() < 0.4 * freedom:
            part = replace(part, content=_misspelt(rng, part.content))
        if part.role != "small print" or rng.random() > 0.15 * freedom:
            parts.append(part)
    return replace(design, parts=tuple(parts))


def with_line_weight(design, factor, thinnest):
    """The same line drawing from a thicker or thinner pen."""
    parts = [
        replace(part, stroke=max(part.stroke * factor, thinnest)) if part.stroke else part
        for part in design.parts
    ]
    return replace(design, parts=tuple(parts))


def with_banner(rng, design):
    """The same pack with an offer printed across a part of it."""
    width, height = design.size
    box = (width / 2, height * one_of(rng, [0.12, 0.88]), width, height / 4)
    outline = shapes.SQUARE
    if rng.random() < 0.5:
        box = (*(rng.uniform(0.22, 0.78, 2) * design.size), 0.42 * width, 0.42 * width)
        outline = one_of(rng, [shapes.CIRCLE, shapes.star(rng), shapes.SQUARE])
    field = chance.vivid(rng)
    banner = Part("polygon", outline, box, field)
    text = (*box[:2], 0.75 * box[2], 0.45 * box[3])
    offer = Part("text", chance.word(rng).upper(), text, chance.legible_on(rng, field), font=SANS_BOLD[0])
    return replace(design, parts=(*design.parts, banner, offer))
