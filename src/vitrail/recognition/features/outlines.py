"""Regions as outlines with holes filled, each in a frame that undoes size and slant."""

from typing import Any, TypeAlias

import cv2
import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel
from vitrail.recognition.features.sweep import Sweep, points_within, sweep_of

SAMPLES = 32
MIN_HALF_WIDTH = 0.9  # pixels: a thinner region has no shape to speak of
MAX_WINDING = 4.0  # normalised perimeter over a circle's: more cannot be held by the samples
PLAIN_CONTRAST = 30.0  # given to regions that come without a measured one
MAX_CUT = 40  # regions at the frame that are closed again
MIN_CUT_RADIUS = 6.0  # pixels
AT_FRAME = 2.0  # pixels
HULL_GROWTH = (1.08, 4.0)  # the range of a hull's area over its region's in which it is worth having
MIN_PART = 0.05  # the radius of a region's smallest part, over its own
COPY_DISTANCE = 0.22  # how far, in radii, two near-copies' centres and axes may differ

OUTLINE = np.dtype(
    [
        ("centre", "f4", 2),
        ("axes", "f4", (2, 2)),  # symmetric: takes the unit disc to the ellipse with the region's moments
        ("x", "f4", SAMPLES),  # evenly spaced, clockwise boundary points; a pixel is centre + axes @ (x, y)
        ("y", "f4", SAMPLES),
        ("area", "f4"),  # pixels
        ("radius", "f4"),  # of a disc as large as the ellipse
        ("contrast", "f4"),  # mean gradient across the boundary
        ("quality", "f4"),  # which of two near-copies to keep
    ]
)
Outlines: TypeAlias = Array  # records of OUTLINE


@inline
def normalise(xs: Array, ys: Array, count: int, outline: Record) -> bool:
    """Fill an outline from a closed polygon, and say whether it is a usable shape.

    The polygon's arrays need one spare place, and are used up.
    """
    origin_x = xs[0]
    origin_y = ys[0]
    xs[count] = origin_x
    ys[count] = origin_y
    area = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(count):
        x0 = xs[i] - origin_x
        y0 = ys[i] - origin_y
        x1 = xs[i + 1] - origin_x
        y1 = ys[i + 1] - origin_y
        cross = x0 * y1 - x1 * y0
        area += cross
        sum_x += (x0 + x1) * cross
        sum_y += (y0 + y1) * cross
        sum_xx += (x0 * x0 + x0 * x1 + x1 * x1) * cross
        sum_yy += (y0 * y0 + y0 * y1 + y1 * y1) * cross
        sum_xy += ((x0 + x1) * (y0 + y1) + x0 * y0 + x1 * y1) * cross
    x = sum_x / (3 * area)
    y = sum_y / (3 * area)
    xx = 4 * (sum_xx / (6 * area) - x * x)
    yy = 4 * (sum_yy / (6 * area) - y * y)
    xy = 4 * (sum_xy / (12 * area) - x * y)
    if not (xx + yy) / 2 - np.sqrt(((xx - yy) / 2) ** 2 + xy * xy) >= MIN_HALF_WIDTH**2:
        return False
    determinant = np.sqrt(xx * yy - xy * xy)
    trace = np.sqrt(xx + yy + 2 * determinant)
    a = (xx + determinant) / trace
    b = xy / trace
    d = (yy + determinant) / trace
    outline["centre"][0] = x + origin_x
    outline["centre"][1] = y + origin_y
    outline["axes"][0, 0] = a
    outline["axes"][0, 1] = b
    outline["axes"][1, 0] = b
    outline["axes"][1, 1] = d
    outline["area"] = abs(area) / 2
    outline["radius"] = np.sqrt(determinant)
    for i in range(count + 1):
        dx = xs[i] - origin_x - x
        dy = ys[i] - origin_y - y
        xs[i] = (d * dx - b * dy) / determinant
        ys[i] = (a * dy - b * dx) / determinant
    return _resample(xs, ys, count, area > 0, outline)


@inline
def _resample(xs: Array, ys: Array, count: int, clockwise: bool, outline: Record) -> bool:
    perimeter = 0.0
    for i in range(count):
        perimeter += np.sqrt((xs[i + 1] - xs[i]) ** 2 + (ys[i + 1] - ys[i]) ** 2)
    if not perimeter <= 2 * np.pi * MAX_WINDING:
        return False
    taken = 0
    ahead = 0.0
    for i in range(count):
        dx = xs[i + 1] - xs[i]
        dy = ys[i + 1] - ys[i]
        length = np.sqrt(dx * dx + dy * dy)
        while ahead < length and taken < SAMPLES:
            place = taken if clockwise else SAMPLES - 1 - taken
            outline["x"][place] = xs[i] + dx * ahead / length
            outline["y"][place] = ys[i] + dy * ahead / length
            taken = taken + 1
            ahead = ahead + perimeter / SAMPLES
        ahead -= length
    return True


def outline_of(polygon: Array) -> Outlines:
    """The outline of one (n, 2) polygon as an array of one, or of none if it is no usable shape."""
    xs, ys = np.concatenate([polygon, polygon[:1]]).T.astype(np.float32, order="C")
    return _outline_of(xs, ys)


@kernel
def _outline_of(xs: Array, ys: Array) -> Array:
    outlines = np.zeros(1, OUTLINE)
    return outlines[: 1 if normalise(xs, ys, len(xs) - 1, outlines[0]) else 0]


def outlines_of_labels(segmentation: Any) -> Outlines:
    """The outlines of the regions of a segmentation or a label map. Negative labels are no region."""
    from scipy.ndimage import find_objects

    found = [np.zeros(0, OUTLINE)]
    given = np.asarray(getattr(segmentation, "labels", segmentation))
    labels = np.where(given < 0, 0, 1 + np.searchsorted(np.unique(given[given >= 0]), given))
    for label, (rows, columns) in enumerate(find_objects(labels), 1):
        # At twice the size, the centres of the boundary pixels lie close to the region's true edge.
        mask = (labels[rows, columns] == label).astype(np.uint8).repeat(2, 0).repeat(2, 1)
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
            points = (contour[:, 0] + 0.5) / 2 + (columns.start, rows.start)
            found.append(outline_of((np.roll(points, 1, 0) + points + np.roll(points, -1, 0)) / 3))
    outlines = joined(found)
    outlines["contrast"] = outlines["quality"] = PLAIN_CONTRAST
    return without_copies(outlines)


def polygons_of(outlines: Outlines) -> Array:
    """The boundary points in pixels, (n, SAMPLES, 2)."""
    points: Array = np.stack([outlines["x"], outlines["y"]], -1) @ outlines["axes"].transpose(0, 2, 1)
    points += outlines["centre"][:, None]
    return points


def closed_at_frame(outlines: Outlines, size: Array) -> Outlines:
    """The convex hulls of the clearest regions that the frame has cut open, as it opens a ring into a C."""
    margins = np.minimum(outlines["centre"], size - outlines["centre"]).min(1)
    cut = outlines.compress((margins < 1.1 * outlines["radius"]) & (outlines["radius"] > MIN_CUT_RADIUS))
    cut = cut.take(np.argsort(-cut["contrast"])[:MAX_CUT])
    hulls = [outlines[:0]]
    for outline, polygon in zip(cut, polygons_of(cut), strict=True):
        hull = cv2.convexHull(polygon)[:, 0]
        growth = cv2.contourArea(hull) / outline["area"]
        if np.minimum(hull, size - hull).min() < AT_FRAME and HULL_GROWTH[0] < growth < HULL_GROWTH[1]:
            hulls.append(outline_of(hull))
            hulls[-1]["contrast"] = outline["contrast"]
            hulls[-1]["quality"] = outline["quality"]
    return joined(hulls)


def near(outlines: Outlines, hubs: Array, reach: float) -> Array:
    """Which outlines lie within `reach` radii of one of the hubs, and are large enough to be its part."""
    return _near(outlines, sweep_of(outlines["centre"]), hubs, reach)


@kernel
def _near(outlines: Outlines, sweep: Sweep, hubs: Array, reach: float) -> Array:
    chosen = np.zeros(len(outlines), np.bool_)
    found = np.empty(len(outlines) + 1, np.uint32)
    for index in hubs:
        hub = outlines[index]
        for i in range(
            points_within(sweep, 0, hub["centre"][0], hub["centre"][1], reach * hub["radius"], found)
        ):
            chosen[found[i]] |= outlines[found[i]]["radius"] > MIN_PART * hub["radius"]
    return chosen


def without_copies(outlines: Outlines) -> Outlines:
    """The outline of greatest quality from each chain of nested near-copies. Sorted top to bottom."""
    kept = np.flatnonzero(
        _originals(outlines, sweep_of(outlines["centre"]), np.argsort(-outlines["quality"]))
    )
    return outlines.take(kept[np.argsort(outlines["centre"][kept, 1])])


@kernel
def _originals(outlines: Outlines, sweep: Sweep, by_quality: Array) -> Array:
    kept = np.zeros(len(outlines), np.bool_)
    undecided = np.ones(len(outlines), np.bool_)
    found = np.empty(len(outlines) + 1, np.uint32)
    for index in by_quality:
        if undecided[index]:
            outline = outlines[index]
            kept[index] = True
            undecided[index] = False
            reach = COPY_DISTANCE * (outline["axes"][0, 0] + outline["axes"][1, 1]) * 0.6
            for i in range(points_within(sweep, 0, outline["centre"][0], outline["centre"][1], reach, found)):
                if undecided[found[i]]:
                    undecided[found[i]] = separation(outline, outlines[found[i]]) > COPY_DISTANCE
    return kept


@inline
def separation(one: Record, other: Record) -> Scalar:
    """The root mean square distance between two outlines' ellipses, in radii of the first."""
    a = one["axes"][0, 0]
    b = one["axes"][0, 1]
    d = one["axes"][1, 1]
    total = 0.0
    for column in range(3):
        if column < 2:
            dx = other["axes"][0, column] - one["axes"][0, column]
            dy = other["axes"][1, column] - one["axes"][1, column]
        else:
            dx = other["centre"][0] - one["centre"][0]
            dy = other["centre"][1] - one["centre"][1]
        total += ((d * dx - b * dy) ** 2 + (a * dy - b * dx) ** 2) * (0.5 if column < 2 else 1.0)
    return np.sqrt(total) / (a * d - b * b)
