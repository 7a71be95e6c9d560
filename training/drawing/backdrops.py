"""What lies behind, beside and in front of the objects. Scenes are RGB uint8, and are drawn on in place."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from training.drawing import chance, materials, shapes
from training.drawing.chance import one_of
from training.drawing.optics import smooth_noise


def outdoors(rng, size):
    """A photo, with pieces of others, poles, windows and lettering."""
    scene = materials.photo_crop(rng, *size)
    for _ in range(rng.integers(0, 6)):
        width, height = rng.integers(40, 260, 2)
        left = rng.integers(size[0] - width)
        top = rng.integers(size[1] - height)
        scene[top : top + height, left : left + width] = materials.photo_crop(rng, width, height)
    for _ in range(rng.integers(0, 25)):
        colour = one_of(rng, [chance.dark, chance.pale, chance.vivid], [3, 3, 1])(rng)
        start = rng.uniform(0, size)
        if rng.random() < 0.5:
            line(
                scene,
                start,
                start + rng.normal(0, 90, 2) * rng.permutation([1, 0.1]),
                colour,
                rng.integers(1, 7),
            )
        else:
            outline = one_of(
                rng, [shapes.SQUARE, shapes.SQUARE, shapes.CIRCLE, shapes.blob(rng), shapes.jagged(rng)]
            )
            points = start + outline * rng.uniform(6, 70, 2)
            cv2.fillPoly(scene, [np.rint(points).astype(np.int32)], colour, cv2.LINE_AA)
    return lettered(rng, scene, rng.integers(0, 5), None)


def plain(rng, size, colour):
    """A wall or a belt."""
    shade = (
        1
        + 0.05 * smooth_noise(rng, size[::-1], 3)
        + rng.uniform(0, 0.05) * smooth_noise(rng, size[::-1], 120)
    )
    return cv2.convertScaleAbs(shade[..., None] * np.float32(colour))


def screen(rng, size, colour):
    """Panels, rules and text."""
    scene = np.full((size[1], size[0], 3), colour, np.uint8)
    for _ in range(rng.integers(0, 6)):
        corners = np.sort(rng.integers(0, size, (2, 2)), axis=0).tolist()
        shade = np.clip(np.add(colour, rng.normal(0, 14)), 0, 255).tolist()
        cv2.rectangle(scene, *corners, shade, one_of(rng, [1, 1, -1]))
    return lettered(rng, scene, rng.integers(4, 22), chance.legible_on(rng, colour, 100))


def sheet(rng, size, colour, pen):
    """A drawing's wires, boxes and notes."""
    scene = np.full((size[1], size[0], 3), colour, np.uint8)
    for _ in range(rng.integers(3, 22)):
        start = rng.uniform(0, size)
        for turn in range(rng.integers(1, 4)):
            stop = start + rng.normal(0, 70) * np.roll([1, 0], turn + rng.integers(2))
            line(scene, start, stop, chance.BLACK, max(1, round(pen * one_of(rng, [1, 1, 1, 2, 5]))))
            start = stop
    for _ in range(rng.integers(0, 10)):
        corner = rng.integers(0, size)
        sides = np.exp(rng.uniform(2, 4.8, 2)).astype(int)
        cv2.rectangle(scene, corner.tolist(), (corner + sides).tolist(), chance.BLACK, max(1, round(pen)))
    return lettered(rng, scene, rng.integers(2, 16), chance.BLACK)


def lettered(rng, scene, lines, colour):
    """The scene with some lines of text."""
    picture = Image.fromarray(scene)
    pen = ImageDraw.Draw(picture)
    for _ in range(lines):
        text = " ".join(
            one_of(rng, [chance.word, chance.word, chance.number])(rng) for _ in range(rng.integers(1, 5))
        )
        font = materials.font(
            one_of(rng, materials.FONTS), one_of(rng, [11, 13, 16, 20, 28, 44], [3, 3, 3, 2, 1, 0.5])
        )
        text = one_of(rng, [str.upper, str.capitalize])(text)
        pen.text(
            rng.uniform(-20, picture.size).tolist(),
            text,
            colour or chance.legible_on(rng, (128,) * 3, 40),
            font,
        )
    return np.array(picture)


def captioned(rng, scene, text, corner):
    """The scene with a label in black, whose top right corner is given."""
    picture = Image.fromarray(scene)
    font = materials.font(one_of(rng, materials.SANS), one_of(rng, [13, 16, 20]))
    ImageDraw.Draw(picture).text(corner, text, chance.BLACK, font, "rt")
    return np.array(picture)


def line(scene, start, stop, colour, thickness):
    ends = np.rint(16 * (np.array([start, stop]) - 0.5)).astype(int).tolist()
    cv2.line(scene, *ends, colour, int(thickness), cv2.LINE_AA, 4)


def occluder(rng, layer_shape, box):
    """The mask of a blob, a bar, a corner or a side that covers up to about a quarter of a box."""
    mask = np.zeros(layer_shape[:2], np.uint8)
    centre = np.add(box[:2], np.divide(box[2:], 2))
    angle = one_of(rng, [rng.uniform(0, 2 * np.pi), np.pi / 2 * rng.integers(4)])
    along = np.array([np.cos(angle), np.sin(angle)])
    across = along[::-1] * (-1, 1)
    kind = one_of(rng, ["blob", "bar", "side"])
    if kind == "blob":
        points = shapes.blob(rng) * rng.uniform(0.3, 0.6) + along * rng.uniform(0.1, 0.45)
    else:
        near = rng.uniform(-0.4, 0.3) if kind == "bar" else rng.uniform(0.24, 0.4)
        far = near + (rng.uniform(0.05, 0.2) if kind == "bar" else rng.uniform(0.25, 0.6))
        points = np.array(
            [near * along - across, near * along + across, far * along + across, far * along - across]
        )
    return cv2.fillPoly(mask, [np.rint(centre + points * box[2:]).astype(np.int32)], 255, cv2.LINE_AA)
