"""The rotations under which a model looks the same, so that its pose has a simplest form."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.image import by_pixel_centres, shrunk
from vitrail.recognition.geometry import posed
from vitrail.recognition.models.foreground import WORKING_SIDE, Model

ROUND = 0  # the order of a disc, which looks the same at every angle
BLUR = 0.8  # pixels, so that the grid of pixels is no feature
MARGIN = 4  # pixels around the object
# Two pictures are the same if no pixel differs by more than noise, and an edge that is shifted, explain.
NOISE = 10.0  # grey levels
EDGE_SHIFT = 0.75  # pixels
HULL_SHIFT = 1.5  # pixels: a hull follows the corners of pixels
RINGS = 32  # of the polar picture
SPOKES = 256

_DIRECTIONS = np.array([wave(np.arange(48) * np.pi / 24) for wave in (np.cos, np.sin)])


class Symmetry(NamedTuple):
    """What maps a model's picture onto itself."""

    centre: Array  # (2,) in the picture
    order: int  # how many times it looks the same in a full turn, or `ROUND`

    def undoing(self, degrees: float) -> Array:
        """The (3, 3) symmetry that comes nearest to undoing an anticlockwise rotation."""
        if self.order != ROUND:
            step = 360 / self.order
            degrees = step * round(degrees / step)
        return _rotation(self.centre, math.radians(degrees))


def symmetry_of(model: Model) -> Symmetry:
    """Guess the symmetries from a polar picture's harmonics, and keep those that every pixel bears out."""
    view = _Smoothed(model)
    spectrum = view.harmonics()
    strongest = 1 + int((np.abs(spectrum[1:]) ** 2).sum(axis=1).argmax())
    orders = (order for order in range(strongest, 1, -1) if strongest % order == 0)
    if view.is_same_under(_rotation(view.centre, 1.0)) and view.is_same_under(_rotation(view.centre, 2.5)):
        order = ROUND
    else:
        order = next((n for n in orders if view.is_same_under(_rotation(view.centre, math.tau / n))), 1)
    return Symmetry(view.centre, order)


class _Smoothed:
    """A model's picture around its object, smoothed, at the size at which it is matched."""

    def __init__(self, model: Model) -> None:
        x0, y0, x1, y1 = model.box
        margin = math.ceil(MARGIN * max(1, max(x1 - x0, y1 - y0) / WORKING_SIDE))
        border = cv2.BORDER_REPLICATE if model.picture[..., 3].all() else cv2.BORDER_CONSTANT
        padded = cv2.copyMakeBorder(model.picture, margin, margin, margin, margin, border)
        part = cv2.cvtColor(padded[y0 : y1 + 2 * margin, x0 : x1 + 2 * margin], cv2.COLOR_RGBA2mRGBA)
        self.hull = model.hull
        self.pixels = cv2.GaussianBlur(shrunk(part, WORKING_SIDE).astype(np.float32), (0, 0), BLUR)
        self.to_model = np.diag([*np.divide(part.shape[1::-1], self.pixels.shape[1::-1]), 1])
        self.to_model[:2, 2] = x0 - margin, y0 - margin
        slope = cv2.morphologyEx(self.pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / 2
        self.tolerance = NOISE + EDGE_SHIFT * slope
        moments = cv2.moments(np.abs(self.pixels - self.pixels[0, 0]).sum(axis=2))  # against the background
        self.middle = np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
        self.centre = posed(self.middle[None] + 0.5, self.to_model)[0]

    def harmonics(self) -> Array:
        """(harmonics, rings * channels): the Fourier series along circles about the centre."""
        radius = np.linalg.norm(self.hull - self.centre, axis=1).max() / self.to_model[0, 0]
        angles = np.arange(SPOKES)[:, None] * math.tau / SPOKES
        radii = np.linspace(0, radius, RINGS)
        x = (self.middle[0] + radii * np.cos(angles)).astype(np.float32)
        y = (self.middle[1] + radii * np.sin(angles)).astype(np.float32)
        polar = cv2.remap(self.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.fft.rfft(polar.reshape(SPOKES, -1), axis=0)

    def is_same_under(self, motion: Array) -> bool:
        """Whether a (3, 3) motion of the model's picture changes neither its hull nor its pixels."""
        reach = (self.hull @ _DIRECTIONS).max(axis=0)
        moved_reach = (posed(self.hull, motion) @ _DIRECTIONS).max(axis=0)
        if np.abs(moved_reach - reach).max() > HULL_SHIFT * self.to_model[0, 0]:
            return False
        in_view = by_pixel_centres(np.linalg.inv(self.to_model) @ motion @ self.to_model)
        moved = cv2.warpAffine(
            self.pixels, in_view[:2], self.pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        return bool((np.abs(moved - self.pixels) <= self.tolerance).all())


def _rotation(centre: Array, radians: float) -> Array:
    """(3, 3), clockwise as seen."""
    return np.vstack([cv2.getRotationMatrix2D(centre.tolist(), -math.degrees(radians), 1), (0, 0, 1)])
