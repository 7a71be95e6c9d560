"""One view of an object: its colours, its print and its size in metres."""

import math
from functools import cached_property

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.robot.palettes import palette_of, reflectance_of

MAX_SIDE = 96  # Cells. A larger view is thinned out.
MIN_CELLS = 6
SAMPLES = 500  # About how many cells stand for a view.
MIN_CORE = 0.4  # The share of a view that must be left when its rim, which mixes with the background, is off.
STRAY = 2.2  # Times the distance from the middle within which most points lie.
MOST = 0.7
ENDS = 0.02  # The share of the points that may lie beyond each end of its extent.
PRINT_SCALE = 0.003  # Metres: the size of the finest print that counts.
LEAST_BLUR = 0.5  # Cells.
PRINT_WEIGHTS = np.array([1, 2, 2], np.float32)  # Of brightness, which shading changes too, and of tint.
MAX_LAB = 200  # No colour has greater coordinates.
MAX_METRES = 1e9

_AROUND = np.ones((3, 3), np.uint8)


class ObjectView:
    """A window on an object. All else is derived from the two arrays, so they are what a file holds.

    Args:
        lab: (h, w, 3) float32 colours in CIE Lab.
        points: (h, w, 3) float32 metres in the camera's space. NaN off the object.

    Attributes:
        mask: (h, w): where the object is.
        cells: Flat indices of a sample of that, without its rim and without stray points.
        places: (n, 3): their points.
        reflectance: (h, w, 3): log brightness and two tints.
        colours: (n, 3): that of the sample.
    """

    def __init__(self, lab: Array, points: Array) -> None:
        self.lab = lab
        self.points = points
        self.mask = np.isfinite(points[..., 2])
        core = cv2.erode(self.mask.view(np.uint8), _AROUND, borderValue=(0,)).view(bool)
        cells = np.flatnonzero(core if core.sum() > max(MIN_CORE * self.mask.sum(), MIN_CELLS) else self.mask)
        cells = cells[:: 1 + len(cells) // SAMPLES]
        places = points.reshape(-1, 3)[cells].astype(np.float64)
        distances = np.linalg.norm(places - np.median(places, axis=0), axis=1)
        near = distances <= STRAY * np.sort(distances)[int(MOST * len(cells))]
        self.cells = cells[near]
        self.places = places[near]
        self.reflectance = reflectance_of(lab)
        self.colours = self.reflectance.reshape(-1, 3)[self.cells]

    @classmethod
    def cut(cls, lab: Array, cloud: Cloud, mask: Array) -> "ObjectView":
        """The view of those cells of a frame that a mask chooses, all of which have depth."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        stride = math.ceil(max(width, height) / MAX_SIDE)
        if mask[y::stride, x::stride].sum() < SAMPLES:
            stride = 1
        window = np.s_[y : y + height : stride, x : x + width : stride]
        z = 1 / np.where(mask[window], cloud.w[window], np.float32(np.nan))
        return cls(lab[window].copy(), np.dstack([cloud.x[window] * z, cloud.y[window] * z, z]))

    @classmethod
    def unpacked(cls, packed: Array) -> "ObjectView":
        """The view whose `packed` this is. A `ValueError` if there can be none."""
        lab, points = np.split(packed.astype(np.float32), [3], axis=2)
        known = points[np.isfinite(points[..., 2])]
        sound = points.shape[2] == 3 and (np.abs(lab) < MAX_LAB).all() and (lab[..., 0] >= 0).all()
        if not (sound and (np.abs(known) < MAX_METRES).all() and known[:, 2].min() > 0):
            raise ValueError("a view is out of range")
        return cls(lab.copy(), points.copy())

    @property
    def packed(self) -> Array:
        """(h, w, 6): the colours and the points."""
        return np.dstack([self.lab, self.points])

    @cached_property
    def palette(self) -> Array:
        """The share of its colours in each bin."""
        return palette_of(self.colours)

    @cached_property
    def extent(self) -> Array:
        """Metres along its three principal axes, longest first."""
        offsets = self.places - self.places.mean(axis=0)
        along = np.sort(offsets @ np.linalg.eigh(offsets.T @ offsets)[1], axis=0)
        strays = int(ENDS * len(along))
        return np.sort(along[-1 - strays] - along[strays])[::-1]

    @cached_property
    def bulge(self) -> float:
        """How much nearer its middle is than its rim: about 0.5 for a ball, and negative for a bowl."""
        offsets = self.places - self.places.mean(axis=0)
        axes = np.linalg.svd(self.places.mean(axis=0)[None])[2]
        across = offsets @ axes[1:].T
        depth = np.linalg.norm(self.places, axis=1)
        squared = (across**2).sum(axis=1)
        terms = np.column_stack([squared, across, np.ones(len(depth))])
        return float(np.tanh(np.linalg.lstsq(terms, depth)[0][0] * np.sqrt(squared.mean())))

    @cached_property
    def print(self) -> Array:
        """At each sampled cell, the contrast of the marks around it."""
        rays = self.points[..., 0] / self.points[..., 2]
        pitch = np.nanmax(np.append(np.abs(np.diff(rays, axis=1)), 1e-6))
        blur = np.clip(PRINT_SCALE / (pitch * self.places[:, 2].mean()), LEAST_BLUR, MAX_SIDE / 10)
        # Only the object's own cells are averaged, so that its outline is no mark.
        weighted = np.dstack([self.reflectance * PRINT_WEIGHTS, np.ones_like(rays)])
        weighted *= self.mask[..., None]
        fine, coarse = (
            cv2.GaussianBlur(weighted, (0, 0), s).reshape(-1, 4)[self.cells] for s in (blur, 2 * blur)
        )
        contrast: Array = np.linalg.norm(fine[:, :3] / fine[:, 3:] - coarse[:, :3] / coarse[:, 3:], axis=1)
        return contrast
