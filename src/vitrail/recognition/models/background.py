"""Telling an object from the plain background of its picture, and from what else a crop has caught."""

from typing import TypeAlias

import cv2
import numpy as np

from vitrail.core.arrays import Array

TOLERANCE = 28  # grey levels, in any channel
FLAT = 4  # the same for a background that is drawn, and not photographed
BORDER_SHARE = 0.6  # of the picture's border that must have one colour
CORNER_SHARE = 0.2  # the same if the four corners have it
CUT_SHARE = 0.1  # of the border: what reaches more of it against an uneven background is a part of a scene
FLAT_SHARE = 0.75  # of a background that must be flat for that
PAPER_SHARE = 0.6  # of a drawing's pixels
PAPER = 200  # grey levels, at least
INK = 100  # at most
DUST = 0.002  # of all that is not background
STRAY_DEPTH = 0.25  # of the picture: how far a bit of a neighbour reaches into it
STRAY_SHARE = 0.12  # of the ink, for one such bit
STRAYS_SHARE = 0.3  # and for all
LEAD_WIDTH = 0.16  # of the picture: a line that runs out of it and is no wider leads to something else

Colour: TypeAlias = tuple[int, ...]


def against_background(rgb: Array, contrast: int) -> tuple[Array, Array, Colour | None]:
    """The picture without stray bits, the object's mask, and the background. A crop of a scene has none."""
    tolerance = min(TOLERANCE, contrast // 4)
    whole = rgb, np.full(rgb.shape[:2], 255, np.uint8), None
    background = _background_of(rgb, tolerance)
    if background is None:
        return whole
    plain = cv2.inRange(rgb, background - tolerance, background + tolerance)
    plain = cv2.copyMakeBorder(plain, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[255])
    cv2.floodFill(plain, None, (0, 0), [128])
    filled = plain[1:-1, 1:-1] != 128
    cut = 1 - _share_near(_border_of(rgb), background, 3 * tolerance // 2)
    if cut > CUT_SHARE and not _is_flat(rgb, ~filled, background):
        return whole
    _, parts, stats, _ = cv2.connectedComponentsWithStats(filled.astype(np.uint8))
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    mask = (areas > DUST * areas.sum())[parts]
    if _border_of(mask).any():
        own = mask & ~_strays(parts, stats, mask)[parts]
        own = _without_leads(own)
        erased = cv2.dilate((mask & ~own).astype(np.uint8), np.ones((3, 3), np.uint8)) > own
        rgb = np.where(erased[..., None], background.astype(np.uint8), rgb)
        mask = own
    return rgb, 255 * mask.astype(np.uint8), tuple(background.tolist())


def _border_of(picture: Array) -> Array:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _median(colours: Array) -> Array:
    median: Array = np.sort(colours, axis=0)[len(colours) // 2].astype(int)
    return median


def _share_near(colours: Array, colour: Array, tolerance: int) -> float:
    return float(np.mean(np.abs(colours - colour).max(axis=1) <= tolerance))


def _thinned(picture: Array) -> Array:
    """About ten thousand pixels, which are enough for a share."""
    step = max(1, max(picture.shape[:2]) // 100)
    return picture[::step, ::step]


def _background_of(rgb: Array, tolerance: int) -> Array | None:
    border = _border_of(rgb)
    background = _median(border)
    if background.max() <= INK and _is_outlined(rgb):
        return _median(_thinned(rgb).reshape(-1, 3))
    if _share_near(border, background, tolerance) >= BORDER_SHARE:
        return background
    # An object that is cropped close runs into the border, but leaves the corners.
    corners = rgb[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    if np.ptp(corners, axis=0).max() <= FLAT and _share_near(border, corners[0], FLAT) >= CORNER_SHARE:
        corner: Array = corners[0]
        return corner
    return None


def _is_outlined(rgb: Array) -> bool:
    """Whether a picture with a dark border is a line drawing that was cropped at its outermost line."""
    pixels = _thinned(rgb).reshape(-1, 3)
    paper = _median(pixels)
    colourless = np.ptp(pixels, axis=1).max() <= TOLERANCE
    return bool(paper.min() >= PAPER and colourless and _share_near(pixels, paper, FLAT) >= PAPER_SHARE)


def _is_flat(rgb: Array, behind: Array, background: Array) -> bool:
    """Ripples beside edges are not held against paper, nor is grain against black or white."""
    if background.min() >= 255 - FLAT or background.max() <= FLAT:
        return True
    clear = cv2.erode(behind.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    colours = _thinned(rgb)[_thinned(clear)]
    return len(colours) > 0 and _share_near(colours, background, FLAT) >= FLAT_SHARE


def _sides_reached(mask: Array) -> Array:
    """Left, top, right, bottom."""
    return np.array([mask[:, 0].any(), mask[0].any(), mask[:, -1].any(), mask[-1].any()])


def _strays(parts: Array, stats: Array, mask: Array) -> Array:
    """Which parts are bits of a neighbour: small, shallow, and cut by the border of a loose crop."""
    size = np.array(parts.shape[::-1])
    starts = stats[:, :2]
    ends = starts + stats[:, 2:4]
    shallow = ((starts == 0) & (ends <= STRAY_DEPTH * size)) | (
        (ends == size) & (starts >= (1 - STRAY_DEPTH) * size)
    )
    areas = stats[:, cv2.CC_STAT_AREA] / mask.sum()
    strays: Array = shallow.any(axis=1) & (areas <= STRAY_SHARE)
    strays[0] = False
    # In a crop that is tight all round, the dot of an i or a line under a letter is no stray.
    tight = _sides_reached(mask).all() and _sides_reached(_without_leads(mask & ~strays[parts])).any()
    return strays & (not tight and areas[strays].sum() <= STRAYS_SHARE)


def _without_leads(mask: Array) -> Array:
    """The mask without the stubs of pipes or wires that the crop has cut. A tight crop keeps its strokes."""
    if _sides_reached(mask).all():
        return mask
    kept = mask.copy()
    for turns in range(4):
        widths = np.rot90(mask, turns).sum(axis=1)
        across = np.rot90(mask, turns).shape[1]
        if 0 < widths[0] <= LEAD_WIDTH * across:
            depth = int((widths > widths[0] + max(2, widths[0] / 2)).argmax())
            if 2 <= depth <= STRAY_DEPTH * len(widths) and widths[depth : depth + 3].max() > 3 * widths[0]:
                np.rot90(kept, turns)[:depth] = False
    return kept
