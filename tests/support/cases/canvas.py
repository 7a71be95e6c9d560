"""What a case is, and smooth drawing in Pillow's own font."""

import colorsys
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FINE = 3  # Pillow draws no smooth edges, so a picture is drawn this much larger
CLEAR = (0, 0, 0, 0)
INK = (20, 20, 20)


class Case(NamedTuple):
    """With this model alone, detections must be centred on `centres`, and there must be no others."""

    model: np.ndarray
    scene: np.ndarray
    centres: list
    within_px: float = 10

    def errors(self, found_centres):
        """How many objects these (n, 2) centres miss, and how many of them are false."""
        free = list(found_centres)
        missed = 0
        for centre in self.centres:
            distances = [np.linalg.norm(np.subtract(centre, other)) for other in free]
            if min(distances, default=np.inf) <= self.within_px:
                free.pop(int(np.argmin(distances)))
            else:
                missed += 1
        return missed, len(free)


class Canvas:
    """A picture to draw on, in its own pixels. It has alpha if its background has."""

    def __init__(self, width, height, background=CLEAR):
        mode = "RGBA" if len(background) == 4 else "RGB"
        self.image = Image.new(mode, (FINE * int(width), FINE * int(height)), background)
        self.pen = ImageDraw.Draw(self.image)

    def box(self, centre, size, fill, radius=0, outline=None, width=1):
        self.pen.rounded_rectangle(_bounds(centre, size), FINE * radius, fill, outline, round(FINE * width))

    def ellipse(self, centre, size, fill, outline=None, width=1):
        self.pen.ellipse(_bounds(centre, size), fill, outline, round(FINE * width))

    def polygon(self, points, fill):
        self.pen.polygon(_fine(points), fill)

    def line(self, points, fill, width):
        self.pen.line(_fine(points), fill, round(FINE * width), joint="curve")

    def text(self, place, words, size, fill, anchor="mm", bold=0):
        """Write, with `bold` as a share of the size added to each side of a stroke. Returns the box."""
        style = {"font": ImageFont.load_default(FINE * size), "anchor": anchor}
        style["stroke_width"] = round(FINE * bold * size)
        self.pen.text(_fine(place), words, fill, **style)
        return np.divide(self.pen.textbbox(_fine(place), words, **style), FINE)

    def pixels(self):
        return np.array(self.image.reduce(FINE))


def _fine(points):
    return (FINE * np.ravel(points)).tolist()


def _bounds(centre, size):
    half = np.divide(size, 2)
    return np.rint([*FINE * (centre - half), *FINE * (centre + half) - 1]).tolist()


def colour(hue, saturation, value):
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def around(count, radii, phase=0.0):
    """(count, 2) points evenly round the origin from the top, at radii that repeat."""
    angles = phase + 2 * np.pi * np.arange(count) / count
    return np.resize(radii, count)[:, None] * np.c_[np.sin(angles), -np.cos(angles)]


def crop(picture, centre, size):
    left, top = np.rint(centre - np.divide(size, 2)).astype(int)
    return picture[top : top + int(size[1]), left : left + int(size[0])].copy()


def gibberish(random, letters):
    return "".join(random.choice(list("eeettaaoinnsrhldum"), letters))


def photographed(picture, random, blur=0.7, noise=3.0):
    """As a camera gives it: soft, grainy, and darker towards one side."""
    shade = cv2.resize(random.uniform(0.82, 1, (2, 2)), picture.shape[1::-1])[..., None]
    soft = cv2.GaussianBlur(picture, (0, 0), blur) * shade
    return np.clip(soft + random.normal(0, noise, shade.shape), 0, 255).astype(np.uint8)
