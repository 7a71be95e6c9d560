"""A user's picture of an object, settled into colours, a mask and a background."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import shrunk
from vitrail.recognition.models.background import Colour, against_background

WORKING_SIDE = 256  # pixels along the longer side of an object, at most
REDUCED_SIDE = 128
MIN_SIDE = 8
SMALL_CROP = 48  # pixels: a speck in a picture no larger is taken with its surroundings
FIELD_CHROMA = 60  # grey levels between a background's channels, above which it is a colour that was chosen
FIELD_SHARE = 0.45  # of the picture that a mark's box must fill for such a background to belong to it
MARK_SHARE = 0.2  # the same for a mark of one colour, which needs a field more
BADGE = 0.93  # of its convex hull that a shape fills
BADGE_PAINT = 0.65  # of a badge that is not in the background's colour; a line drawing has less
COLOURED_BADGE_PAINT = 0.3  # the same if that paint is a colour
BLENDED = 0.2  # the share of a crop that may lie midway between two colours, if it is to be a mark
ONE_COLOUR_SPREAD = 16.0  # grey levels off the line between a mark's colour and its background
FULL_CONTRAST = 160  # grey levels: a fainter model is stretched to this

Box: TypeAlias = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Foreground:
    """The part of a model's picture that is looked for."""

    box: Box
    hull: Array  # (n, 2), in the picture
    cutout: Array  # the box at a working size: RGB laid on the background, and the mask
    background: Colour | None  # None for a crop of a photo, which is all foreground
    transparent: bool  # the background is only a stand-in
    one_colour: bool  # a mark that may be printed in any two colours

    @property
    def extent(self) -> Array:
        """The width and height of the box."""
        return np.array([self.box[2] - self.box[0], self.box[3] - self.box[1]])

    @cached_property
    def reduced(self) -> Array:
        """The cutout at a size from which small views are quicker to make."""
        return shrunk(self.cutout, REDUCED_SIDE)

    def fitted(self, size: float, longest: float) -> Array:
        """The whole width and height that have the area of a square of this size, but are no longer."""
        scale = min(size / np.sqrt(self.extent.prod()), longest / self.extent.max())
        sides: Array = np.maximum(1, np.rint(self.extent * scale))
        return sides.astype(int)

    def view(self, sides: Array, margin: int) -> Array:
        """The cutout at this width and height, amid a margin of background."""
        source = self.reduced if 2 * sides.max() <= REDUCED_SIDE else self.cutout
        method = cv2.INTER_AREA if sides[0] <= source.shape[1] else cv2.INTER_LINEAR
        view = cv2.resize(source, sides.tolist(), interpolation=method)
        border = cv2.BORDER_REPLICATE if self.background is None else cv2.BORDER_CONSTANT
        background = [*(self.background or (0, 0, 0)), 0]
        return cv2.copyMakeBorder(view, margin, margin, margin, margin, border, value=background)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """One picture of one object."""

    name: str
    picture: Array  # (h, w, 4) uint8 as given, but black where it is transparent
    box: Box  # around the object, in the picture
    hull: Array  # (n, 2): its convex hull
    outline: Array  # (n, 2): its silhouette, or that hull if it is in several pieces
    foreground: Foreground
    source: str  # what to call the picture in an error

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: box {self.box}>"


def prepare(name: str, rgba: Array, source: str) -> Model:
    """Find the object in a picture: by its alpha, else against a plain background, else as all of it."""
    red, green, blue, alpha = cv2.split(rgba)
    rgba = cv2.bitwise_and(rgba, rgba, mask=alpha)
    opacity = int(alpha.max())
    background = None
    if opacity == 0:
        raise InputError(f"{source} is wholly transparent, so it shows no object")
    transparent = 2 * int(alpha.min()) < opacity
    contrast = max(int(np.ptp(channel)) for channel in (red, green, blue))
    if transparent:
        alpha = cv2.convertScaleAbs(alpha, alpha=255 / opacity)
    else:
        rgb, alpha, background = against_background(cv2.merge([red, green, blue]), contrast)
        if _is_speck(alpha):
            alpha[:] = 255
            background = None
        else:
            red, green, blue = cv2.split(rgb)
        # A flag ends where its picture does.
        transparent = background is None and _is_flat(rgba)
    mask = (alpha > 127).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    if not width or (contrast < 4 and mask.all()):
        raise InputError(f"{source} is one constant colour, so it shows no object")
    if max(width, height) < MIN_SIDE:
        raise InputError(f"{source} shows an object of {width}x{height} pixels: it needs {MIN_SIDE} or more")
    box = (x, y, x + width, y + height)
    hull, outline = _hull_and_outline(mask)
    cutout = cv2.merge([channel[y : y + height, x : x + width] for channel in (red, green, blue, alpha)])
    foreground = _foreground(cutout, box, hull, background, transparent)
    least_share = MARK_SHARE if foreground.one_colour else FIELD_SHARE
    if (
        background
        and max(background) - min(background) > FIELD_CHROMA
        and width * height > least_share * mask.size
    ):
        box = 0, 0, mask.shape[1], mask.shape[0]  # A tile or a badge: its coloured field is part of it.
        hull = outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * box[2:]
    return Model(name, rgba, box, hull, outline, foreground, source)


def laid_on(view: Array, old: Colour, new: Colour) -> Array:
    """The same view with another background showing through."""
    change = np.eye(4, 5)
    change[:3, 4] = np.subtract(new, old)
    change[:3, 3] = -change[:3, 4] / 255
    return cv2.transform(view, change)


def _is_speck(alpha: Array) -> bool:
    return max(cv2.boundingRect(alpha)[2:]) < MIN_SIDE <= max(alpha.shape) <= SMALL_CROP


def _is_flat(rgba: Array) -> bool:
    """Whether a picture is drawn in a few flat colours, unlike a photo."""
    step = max(1, max(rgba.shape) // 100)
    counts = np.bincount(((rgba[::step, ::step, :3] >> 3) @ np.array([1, 32, 1024])).ravel())
    return bool(np.sort(counts)[-6:].sum() > 0.92 * counts.sum())


def _foreground(
    cutout: Array, box: Box, hull: Array, background: Colour | None, transparent: bool
) -> Foreground:
    if transparent:
        cutout = cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA)
    area = cutout[..., 3].size
    cutout = shrunk(cutout, WORKING_SIDE)
    if transparent:
        sums = cv2.sumElems(cutout)
        background = (0, 0, 0) if sum(sums[:3]) / 3 > 0.75 * sums[3] else (255, 255, 255)
        cutout = laid_on(cutout, (0, 0, 0), background)
    else:
        cutout, background = _stretched(cutout, background)
    if background is None:
        one_colour = _is_one_colour(cutout, False) and _is_two_tone(cutout)
    else:
        compact = cutout[..., 3].mean() / 255 > BADGE * cv2.contourArea(hull.astype(np.float32)) / area
        one_colour = _is_one_colour(cutout, transparent or (compact and _is_painted(cutout, background)))
    return Foreground(box, hull, cutout, background, transparent, one_colour)


def _is_painted(cutout: Array, background: Colour) -> bool:
    """Whether a compact shape is a badge, in which the background's colour is paint: a white star on blue."""
    colours = cutout[::2, ::2, :3][cutout[::2, ::2, 3] > 127].astype(int)
    distances = np.abs(colours - background).max(axis=1)
    paint = colours[distances > distances.max(initial=0) / 2]
    if not len(paint):
        return True
    coloured = np.ptp(paint.mean(axis=0)) > FIELD_CHROMA
    return len(paint) > (COLOURED_BADGE_PAINT if coloured else BADGE_PAINT) * len(colours)


def _is_two_tone(cutout: Array) -> bool:
    """Unlike a grey photo, whose negative shows another thing."""
    light = cutout[..., :3].mean(axis=2)
    low, high = np.percentile(light, [2, 98])
    return bool(np.mean(np.abs(light - (low + high) / 2) < (high - low) / 4) < BLENDED)


def _stretched(cutout: Array, background: Colour | None) -> tuple[Array, Colour | None]:
    """A faint or dim picture at full contrast, which is what the thresholds on models assume."""
    low = min(int(cutout[..., :3].min()), *background or [255])
    high = max(int(cutout[..., :3].max()), *background or [0])
    if high - low >= FULL_CONTRAST:
        return cutout, background
    table = np.clip((np.arange(256) - (low + high) / 2) * FULL_CONTRAST / max(high - low, 1) + 128, 0, 255)
    cutout[..., :3] = table[cutout[..., :3]]
    return cutout, background and tuple(int(table[value]) for value in background)


def _is_one_colour(cutout: Array, solid: bool) -> bool:
    """Whether the masked part has one colour, if it is `solid`; else whether all is a blend of two."""
    inner = cv2.erode(cutout[..., 3], np.ones((3, 3), np.uint8), iterations=2 if solid else 0)
    pixels = np.dstack([cutout[::3, ::3, :3], inner[::3, ::3]]).reshape(-1, 4)
    colours = pixels[pixels[:, 3] > 250 if solid else slice(None), :3]
    if len(colours) < 2:
        return True
    spreads = np.linalg.eigvalsh(np.cov(colours.T))
    return bool(spreads[: 3 if solid else 2].sum() < ONE_COLOUR_SPREAD**2)


def _hull_and_outline(mask: Array) -> tuple[Array, Array]:
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    centres = cv2.convexHull(np.concatenate(contours)).reshape(-1, 1, 2)
    corners = (centres + np.array([[0, 0], [1, 0], [0, 1], [1, 1]])).reshape(-1, 2)
    hull = cv2.convexHull(corners.astype(np.int32)).reshape(-1, 2).astype(np.float64)
    whole = contours[0].astype(np.float32) + 0.5 if len(contours) == 1 else hull.astype(np.float32)
    outline = cv2.approxPolyDP(whole, 0.004 * np.ptp(hull, axis=0).max(), closed=True)
    return hull, outline.reshape(-1, 2).astype(np.float64)
