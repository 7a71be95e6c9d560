"""A user's picture of an object, settled into colours, a mask and a ground."""

from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError

WORKING_SIDE = 256  # pixels along the longer side of an object, at most
MIN_SIDE = 8
GROUND_TOLERANCE = 28  # grey levels, in any channel
GROUND_SHARE = 0.6  # of the picture's border that must have one colour
ONE_COLOUR_SPREAD = 16.0  # grey levels off the line between a mark's colour and its ground


@dataclass(frozen=True, eq=False)
class Model:
    """One picture of one object."""

    name: str
    picture: Array  # (h, w, 4) uint8 as given, but black where it is transparent
    box: tuple[int, int, int, int]  # around the mask, in the picture
    hull: Array  # (n, 2): the mask's convex hull, in the picture
    outline: Array  # (n, 2): its silhouette, or that hull if it is in several pieces
    cutout: Array  # the box at a working size: RGB laid on the ground, and the mask
    ground: tuple[int, int, int] | None  # None for a crop of a photo, which is all object
    transparent: bool  # the ground is only a stand-in
    one_colour: bool  # a mark that may be printed in any two colours

    def view(self, width: int, height: int, margin: int) -> Array:
        """The cutout at this size, amid a margin of ground."""
        shrinking = width <= self.cutout.shape[1]
        view = cv2.resize(self.cutout, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
        border = cv2.BORDER_REPLICATE if self.ground is None else cv2.BORDER_CONSTANT
        return cv2.copyMakeBorder(view, margin, margin, margin, margin, border, value=[*(self.ground or (0, 0, 0)), 0])

    @property
    def extent(self) -> Array:
        """The width and height of the box."""
        return np.array([self.box[2] - self.box[0], self.box[3] - self.box[1]])


def prepare(name: str, rgba: Array, source: str) -> Model:
    """Find the object in a picture: by its alpha, else against a plain ground, else as the whole picture."""
    rgba = cv2.bitwise_and(rgba, rgba, mask=np.ascontiguousarray(rgba[..., 3]))
    opacity = int(rgba[..., 3].max())
    if opacity == 0:
        raise InputError(f"{source} is wholly transparent, so it shows no object")
    transparent = bool(2 * int(rgba[..., 3].min()) < opacity)
    if transparent:
        alpha, ground = cv2.convertScaleAbs(rgba[..., 3], alpha=255 / opacity), None
    else:
        alpha, ground = _against_ground(np.ascontiguousarray(rgba[..., :3]))
    mask = (alpha > 127).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    if max(width, height) < MIN_SIDE and width:
        raise InputError(f"{source} shows an object of {width}x{height} pixels: it needs {MIN_SIDE} or more")
    if not width or (not transparent and np.ptp(rgba[..., :3], axis=(0, 1)).max() < 4):
        raise InputError(f"{source} is one constant colour, so it shows no object")
    cutout = np.dstack([rgba[y : y + height, x : x + width, :3], alpha[y : y + height, x : x + width]])
    if transparent:
        cutout = cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA)
    shrink = min(1.0, WORKING_SIDE / max(width, height))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    cutout = cv2.resize(cutout, size, interpolation=cv2.INTER_AREA)
    if transparent:
        ground = _contrasting_ground(cutout)
        cutout = laid_on(cutout, (0, 0, 0), ground)
    one_colour = _is_one_colour(cutout, transparent)
    return Model(name, rgba, (x, y, x + width, y + height), *_hull_and_outline(mask), cutout, ground, transparent, one_colour)


def laid_on(view: Array, old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """The same view with another ground showing through."""
    change = np.eye(4, 5)
    change[:3, 4] = np.subtract(new, old)
    change[:3, 3] = -change[:3, 4] / 255
    return cv2.transform(view, change)


def _against_ground(rgb: Array) -> tuple[Array, tuple[int, int, int] | None]:
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    ground = np.sort(border, axis=0)[len(border) // 2].astype(int)
    contrast = max(int(rgb[..., c].max()) - int(rgb[..., c].min()) for c in range(3))
    tolerance = min(GROUND_TOLERANCE, contrast // 4)
    if np.mean(np.abs(border - ground).max(1) <= tolerance) < GROUND_SHARE:
        return np.full(rgb.shape[:2], 255, np.uint8), None
    plain = cv2.inRange(rgb, ground - tolerance, ground + tolerance)
    plain = cv2.copyMakeBorder(plain, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[255])
    cv2.floodFill(plain, None, (0, 0), [128])
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((plain[1:-1, 1:-1] != 128).astype(np.uint8))
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    kept = np.where(areas > 0.002 * areas.sum(), 255, 0).astype(np.uint8)  # not dust or JPEG ripples
    return kept[pieces], (int(ground[0]), int(ground[1]), int(ground[2]))


def _contrasting_ground(premultiplied: Array) -> tuple[int, int, int]:
    light = sum(cv2.sumElems(premultiplied)[:3]) / 3 > 0.75 * cv2.sumElems(premultiplied)[3]
    return (0, 0, 0) if light else (255, 255, 255)


def _is_one_colour(cutout: Array, transparent: bool) -> bool:
    pixels = cutout[::2, ::2].reshape(-1, 4)
    colours = pixels[pixels[:, 3] > 250 if transparent else slice(None), :3]
    if len(colours) < 2:
        return True
    spreads = np.linalg.eigvalsh(np.cov(colours.T))
    return bool(spreads[: 3 if transparent else 2].sum() < ONE_COLOUR_SPREAD**2)


def _hull_and_outline(mask: Array) -> tuple[Array, Array]:
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    centres = cv2.convexHull(np.concatenate(contours)).reshape(-1, 1, 2)
    corners = (centres + np.array([[0, 0], [1, 0], [0, 1], [1, 1]])).reshape(-1, 2)
    hull = cv2.convexHull(corners.astype(np.int32)).reshape(-1, 2).astype(np.float64)
    whole = contours[0].astype(np.float32) + 0.5 if len(contours) == 1 else hull.astype(np.float32)
    outline = cv2.approxPolyDP(whole, 0.004 * np.ptp(hull, axis=0).max(), closed=True)
    return hull, outline.reshape(-1, 2).astype(np.float64)
