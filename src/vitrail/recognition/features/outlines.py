"""Regions as outlines with holes filled, each in a frame that undoes size and slant."""

from typing import Any

import cv2
import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel

SAMPLES = 32
MIN_HALF_WIDTH = 0.9  # pixels: a thinner region has no shape to speak of
MAX_WINDING = 4.0  # normalised perimeter over a circle's: more cannot be held by the samples
PLAIN_CONTRAST = 30.0  # given to regions that come without a measured one
MAX_CUT = 40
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


@inline
def normalise(xs: Array, ys: Array, count: int, outline: Record) -> bool:
    """Fill an outline from a closed polygon, and say whether it is a usable shape.

    The polygon's arrays need one spare place, and are used up.
    """
    origin_x, origin_y = xs[0], ys[0]
    xs[count], ys[count] = origin_x, origin_y
    area = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(count):
        x0, y0, x1, y1 = xs[i] - origin_x, ys[i] - origin_y, xs[i + 1] - origin_x, ys[i + 1] - origin_y
        cross = x0 * y1 - x1 * y0
        area += cross
        sum_x += (x0 + x1) * cross
        sum_y += (y0 + y1) * cross
        sum_xx += (x0 * x0 + x0 * x1 + x1 * x1) * cross
        sum_yy += (y0 * y0 + y0 * y1 + y1 * y1) * cross
        sum_xy += ((x0 + x1) * (y0 + y1) + x0 * y0 + x1 * y1) * cross
    x, y = sum_x / (3 * area), sum_y / (3 * area)
    xx, yy = 4 * (sum_xx / (6 * area) - x * x), 4 * (sum_yy / (6 * area) - y * y)
    xy = 4 * (sum_xy / (12 * area) - x * y)
    if not (xx + yy) / 2 - np.sqrt(((xx - yy) / 2) ** 2 + xy * xy) >= MIN_HALF_WIDTH**2:
        return False
    determinant = np.sqrt(xx * yy - xy * xy)
    trace = np.sqrt(xx + yy + 2 * determinant)
    a, b, d = (xx + determinant) / trace, xy / trace, (yy + determinant) / trace
    outline["centre"][0], outline["centre"][1] = x + origin_x, y + origin_y
    outline["axes"][0, 0], outline["axes"][0, 1], outline["axes"][1, 0], outline["axes"][1, 1] = a, b, b, d
    outline["area"], outline["radius"] = abs(area) / 2, np.sqrt(determinant)
    for i in range(count + 1):
        dx, dy = xs[i] - origin_x - x, ys[i] - origin_y - y
        xs[i], ys[i] = (d * dx - b * dy) / determinant, (a * dy - b * dx) / determinant
    return _resample(xs, ys, count, area > 0, outline)


@inline
def _resample(xs: Array, ys: Array, count: int, clockwise: bool, outline: Record) -> bool:
    perimeter = 0.0
    for i in range(count):
        perimeter += np.sqrt((xs[i + 1] - xs[i]) ** 2 + (ys[i + 1] - ys[i]) ** 2)
    if not perimeter <= 2 * np.pi * MAX_WINDING:
        return False
    taken, ahead = 0, 0.0
    for i in range(count):
        dx, dy = xs[i + 1] - xs[i], ys[i + 1] - ys[i]
        length = np.sqrt(dx * dx + dy * dy)
        while ahead < length and taken < SAMPLES:
            place = taken if clockwise else SAMPLES - 1 - taken
            outline["x"][place], outline["y"][place] = (
                xs[i] + dx * ahead / length,
                ys[i] + dy * ahead / length,
            )
            taken, ahead = taken + 1, ahead + perimeter / SAMPLES
        ahead -= length
    return True


def outline_of(polygon: Array) -> Array:
    """The outline of one (n, 2) polygon as an array of one, or of none if it is no usable shape."""
    xs, ys = np.concatenate([polygon, polygon[:1]]).T.astype(np.float32, order="C")
    return _outline_of(xs, ys)


@kernel
def _outline_of(xs: Array, ys: Array) -> Array:
    outlines = np.zeros(1, OUTLINE)
    return outlines[: 1 if normalise(xs, ys, len(xs) - 1, outlines[0]) else 0]


def outlines_of_labels(segmentation: Any) -> Array:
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


def polygons_of(outlines: Array) -> Array:
    """The boundary points in pixels, (n, SAMPLES, 2)."""
    points: Array = np.stack([outlines["x"], outlines["y"]], -1) @ outlines["axes"].transpose(0, 2, 1)
    points += outlines["centre"][:, None]
    return points


def closed_at_frame(outlines: Array, size: Array) -> Array:
    """The convex hulls of the clearest regions that the frame has cut open, as it opens a ring into a C."""
    margins = np.minimum(outlines["centre"], size - outlines["centre"]).min(1)
    cut = outlines.compress((margins < 1.1 * outlines["radius"]) & (outlines["radius"] > 6))
    cut, hulls = cut.take(np.argsort(-cut["contrast"])[:MAX_CUT]), [outlines[:0]]
    for outline, polygon in zip(cut, polygons_of(cut), strict=True):
        hull = cv2.convexHull(polygon)[:, 0]
        if np.minimum(hull, size - hull).min() < 2 and 1.08 < cv2.contourArea(hull) / outline["area"] < 4:
            hulls.append(outline_of(hull))
            hulls[-1]["contrast"], hulls[-1]["quality"] = outline["contrast"], outline["quality"]
    return joined(hulls)


def near(outlines: Array, hubs: Array, reach: float) -> Array:
    """Which outlines lie within `reach` radii of one of the hubs, and are of a size to be its part or whole.

    They must be sorted top to bottom.
    """
    (xs, ys), radii, found = (
        outlines["centre"].T.copy(),
        outlines["radius"].copy(),
        np.zeros(len(outlines), bool),
    )
    for x, y, radius in zip(xs[hubs], ys[hubs], radii[hubs], strict=True):
        band = slice(*np.searchsorted(ys, [y - reach * radius, y + reach * radius]))
        found[band] |= (np.abs(xs[band] - x) < reach * radius) & (radii[band] > radius / 20)
    return found


def without_copies(outlines: Array) -> Array:
    """The outline of greatest quality from each chain of nested near-copies. Sorted top to bottom."""
    by_height = np.argsort(outlines["centre"][:, 1])
    by_quality = np.argsort(-outlines["quality"][by_height])
    return outlines.take(by_height[_originals(outlines, by_height, by_quality)])


@kernel
def _originals(outlines: Array, by_height: Array, by_quality: Array) -> Array:
    count = len(outlines)
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        xs[i], ys[i] = outlines[by_height[i]]["centre"][0], outlines[by_height[i]]["centre"][1]
    kept, undecided = np.zeros(count, np.bool_), np.ones(count, np.bool_)
    for i in by_quality:
        if undecided[i]:
            outline, kept[i], undecided[i] = outlines[by_height[i]], True, False
            reach = COPY_DISTANCE * (outline["axes"][0, 0] + outline["axes"][1, 1]) * 0.6
            for step in (-1, 1):
                j = i + step
                while 0 <= j < count and abs(ys[j] - ys[i]) <= reach:
                    if abs(xs[j] - xs[i]) <= reach and undecided[j]:
                        undecided[j] = separation(outline, outlines[by_height[j]]) > COPY_DISTANCE
                    j += step
    return kept


@inline
def separation(one: Record, other: Record) -> Scalar:
    """The root mean square distance between two outlines' ellipses, in radii of the first."""
    a, b, d = one["axes"][0, 0], one["axes"][0, 1], one["axes"][1, 1]
    total = 0.0
    for column in range(3):
        if column < 2:
            dx, dy = (
                other["axes"][0, column] - one["axes"][0, column],
                other["axes"][1, column] - one["axes"][1, column],
            )
        else:
            dx, dy = other["centre"][0] - one["centre"][0], other["centre"][1] - one["centre"][1]
        total += ((d * dx - b * dy) ** 2 + (a * dy - b * dx) ** 2) * (0.5 if column < 2 else 1.0)
    return np.sqrt(total) / (a * d - b * b)
