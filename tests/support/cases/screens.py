"""Crops of screens, among others with the same frame."""

import numpy as np

from .canvas import Canvas, Case, around, colour, crop, gibberish

KEYS = ["7", "8", "9", "/", "%", "4", "5", "6", "*", "1/x", "1", "2", "3", "-", "=", "0", ".", "C", "+", "M"]
LABELS = [
    ["Save file", "Open file", "Send file", "Save all", "Close tab", "Move file"],
    ["Sign in", "Sign up", "Sign out", "Log in", "Join in", "Opt in"],
    ["Add row", "Add now", "Add rule", "Cut row", "Add role", "Hide row"],
    ["Next page", "Last page", "New page", "Next step", "Test page", "Next pane"],
    ["Import", "Export", "Report", "Impact", "Support", "Improve"],
]


def keypad(random):
    """One key of a calculator, light or dark. It is none that is another key turned."""
    hue = random.random()
    dark = random.random() < 0.35
    panel, face, edge, ink = (
        colour(hue, saturation, value)
        for saturation, value in (
            [(0.2, 0.13), (0.2, 0.25), (0.2, 0.4), (0.05, 0.95)]
            if dark
            else [(0.1, 0.92), (0.02, 0.98), (0.25, 0.7), (0.7, 0.35)]
        )
    )
    size = 2 * random.integers((19, 15), (32, 24))
    pitch = size + 8
    canvas = Canvas(*pitch * (5, 4) + 32, panel)
    radius = random.integers(1, 9)
    font_size = size[1] * random.uniform(0.33, 0.48)
    places = {key: 16 + pitch * (index % 5 + 0.5, index // 5 + 0.5) for index, key in enumerate(KEYS)}
    for key, place in places.items():
        canvas.box(place, size, face, radius, edge)
        canvas.text(place, key, font_size, ink)
    scene = canvas.pixels()
    target = places[random.choice(list("234578CM"))]
    return Case(crop(scene, target, size + 6), scene, [target])


def other_label(random):
    """One button, among five with other words."""
    labels = LABELS[random.integers(len(LABELS))]
    size = 2 * random.integers((50, 15), (85, 25))
    face = colour(random.random(), 0.8, random.uniform(0.5, 0.8))
    filled = random.random() < 0.7
    radius = random.choice([3, 7, size[1] // 2 - 1])
    pitch = size + np.array([40, 60])
    canvas = Canvas(*pitch * (3, 2) + 40, (243, 243, 246))
    places = [20 + pitch * (index % 3 + 0.5, index // 3 + 0.5) for index in random.permutation(6)]
    for label, place in zip(labels, places, strict=True):
        canvas.box(place, size, face if filled else "white", radius, face, 1.5)
        canvas.text(place, label, min(0.42 * size[1], 0.16 * size[0]), "white" if filled else face)
    scene = canvas.pixels()
    return Case(crop(scene, places[0], size + 12), scene, places[:1])


def block_of_icons(random):
    """A block of app icons, cut from a home screen of thirty different ones."""
    pitch = 2 * random.integers(40, 66)
    canvas = Canvas(5 * pitch, 6 * pitch, colour(random.random(), 0.7, random.uniform(0.15, 0.35)))
    radius = pitch * random.choice([0.1, 0.17, 0.29])
    for index, glyph in enumerate(random.permutation(30)):
        place = pitch * np.array([index % 5 + 0.5, index // 5 + 0.42])
        canvas.box(place, (0.6 * pitch,) * 2, colour(random.random(), 0.75, 0.85), radius)
        if glyph < 5:
            canvas.polygon(place + around(2 * glyph + 6, pitch * np.array([0.22, 0.09])), "white")
        elif glyph < 9:
            canvas.polygon(place + around(glyph - 2, 0.19 * pitch), "white")
        else:
            canvas.text(place, "ABDEFGHJKMPQRSTY@&#?%"[glyph - 9], 0.38 * pitch, "white", bold=0.03)
        name = gibberish(random, random.integers(4, 8)).title()
        canvas.text(place + np.array([0, 0.42 * pitch]), name, 0.12 * pitch, "white")
    scene = canvas.pixels()
    block = np.array([(3, 2), (2, 2), (3, 1)][random.integers(3)])
    centre = pitch * (random.integers((5, 6) - block + 1) + block / 2)
    return Case(crop(scene, centre, pitch * block), scene, [centre], 20)
