"""From measured disparities to a dense map: colour regions fill the holes and correct the edges."""

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Scalar, inline, kernel
from vitrail.depth.plane_fit import Coefficients, fit_plane, no_points, with_point
from vitrail.regions.union_find import counting_order

PLANE_TRIALS = 24
PLANE_SAMPLES = 96
PLANE_TOLERANCE = 1.0  # Pixels of disparity.
PLANE_RIDGE = 100  # Squared pixels, added to the scatter of a plane's points.
LEVEL_TRIALS = 3  # The first trials face the camera: a thin region fixes no gradient.
SEQUENCE_STEPS = (0.8191725, 0.6710436, 0.5497005)  # Roberts' low-discrepancy sequence in three dimensions.
MIN_POINTS = 8  # The measured pixels that a region needs for a plane.
JUMP = 2  # Pixels of disparity: a greater difference is another surface.
MIN_AGREEMENT = 0.7  # The share of a region's measured pixels that its plane must explain.
MIN_MEASURED = 0.3  # The share of a region that must be measured.
# The window, in pixels, from which the left border is extended.
STRIP_ROWS = 12
STRIP_COLUMNS = 60
STRIP_POINTS = 60  # The samples that it needs.
STRIP_AGREEMENT = 0.9  # And the share of them that one plane must explain.
END_PIXELS = 6  # How far past a gap's end its disparity is read.
COLOUR_DIFFERENCES = 3 * 255 + 1
MEDIAN_RADIUS = 9  # Pixels.
COLOUR_SCALE = 20.0  # The summed RGB difference at which a neighbour's vote falls to 1/e.
FILLED_VOTE = 0.3  # The vote of a filled pixel, against 1 for a measured one.


def densify(measured: Array, rgb: Array, regions: Array) -> Array:
    """Fill and correct (h, w) float32 disparities, which are NaN where unmeasured but not everywhere."""
    order, starts = counting_order(regions.ravel(), int(regions.max()) + 1)
    planar = region_planes(measured, order, starts)
    # Where a region is one plane, what disagrees with it has mostly spilt over from a nearer object.
    trusted = np.isfinite(measured) & ~(np.abs(measured - planar) > 2 * PLANE_TOLERANCE)
    dense = fill_from_behind(np.where(trusted, measured, planar))
    continue_to_left_border(dense, trusted, planar)
    if np.isnan(dense).any():  # Whole rows were empty.
        dense = fill_from_behind(dense.T.copy()).T.copy()
    window = np.ones((5, 5), np.uint8)
    doubtful = (cv2.morphologyEx(dense, cv2.MORPH_GRADIENT, window) > JUMP) | ~trusted
    votes = np.where(trusted, np.float32(1), np.float32(FILLED_VOTE))
    corrected: Array = cv2.medianBlur(colour_median(dense, rgb, votes, doubtful), 5)
    return corrected


@kernel
def region_planes(measured: Array, order: Array, starts: Array) -> Array:
    """Each region's plane of disparity, drawn over the region; NaN where no plane explains it."""
    width = measured.shape[1]
    values = measured.ravel()
    planar = np.full(values.size, np.nan, np.float32)
    points = np.empty((values.size, 3), np.float32)
    for region in range(len(starts) - 1):
        pixels = order[starts[region] : starts[region + 1]]
        count = 0
        low = np.inf
        high = -np.inf
        for pixel in pixels:
            if not np.isnan(values[pixel]):
                points[count, 0] = pixel % width
                points[count, 1] = pixel // width
                points[count, 2] = values[pixel]
                low = min(low, values[pixel])
                high = max(high, values[pixel])
                count += 1
        if count < max(MIN_POINTS, MIN_MEASURED * len(pixels)):
            continue
        plane = _refit(points, count, _consensus(points, count))
        if _agreement(points, count, plane) >= MIN_AGREEMENT:
            for pixel in pixels:
                value = plane[0] * (pixel % width) + plane[1] * (pixel // width) + plane[2]
                planar[pixel] = min(max(value, low - JUMP), high + JUMP)
    return planar.reshape(measured.shape)


@inline
def _misfit(points: Array, index: int, plane: Coefficients) -> float:
    misfit: float = plane[0] * points[index, 0] + plane[1] * points[index, 1] + plane[2] - points[index, 2]
    return abs(misfit)


@inline
def _agreement(points: Array, count: int, plane: Coefficients) -> float:
    agreeing = 0
    tried = 0
    for index in range(0, count, 1 + count // PLANE_SAMPLES):
        agreeing += _misfit(points, index, plane) <= PLANE_TOLERANCE
        tried += 1
    return agreeing / tried


@inline
def _consensus(points: Array, count: int) -> Coefficients:
    """RANSAC, with triples drawn from a low-discrepancy sequence so that every run gives the same plane."""
    best = (0.0, 0.0, 0.0)
    best_share = -1.0
    for trial in range(1, PLANE_TRIALS + 1):
        a = int(trial * SEQUENCE_STEPS[0] % 1 * count)
        b = int(trial * SEQUENCE_STEPS[1] % 1 * count)
        c = int(trial * SEQUENCE_STEPS[2] % 1 * count)
        xb = points[b, 0] - points[a, 0]
        yb = points[b, 1] - points[a, 1]
        db = points[b, 2] - points[a, 2]
        xc = points[c, 0] - points[a, 0]
        yc = points[c, 1] - points[a, 1]
        dc = points[c, 2] - points[a, 2]
        area = xb * yc - xc * yb
        across = 0.0
        down = 0.0
        if trial > LEVEL_TRIALS and area != 0:
            across = (db * yc - dc * yb) / area
            down = (dc * xb - db * xc) / area
        plane = across, down, points[a, 2] - across * points[a, 0] - down * points[a, 1]
        share = _agreement(points, count, plane)
        if share > best_share:
            best = plane
            best_share = share
    return best


@inline
def _refit(points: Array, count: int, plane: Coefficients) -> Coefficients:
    """Least squares on the points that agree with the plane, with gradients shrunk a little towards none."""
    sums = no_points()
    for index in range(count):
        if _misfit(points, index, plane) <= PLANE_TOLERANCE:
            sums = with_point(
                sums, np.float64(points[index, 0]), np.float64(points[index, 1]), points[index, 2]
            )
    return fit_plane(sums, PLANE_RIDGE / sums.count)


@kernel
def fill_from_behind(disparity: Array) -> Array:
    """Give each run of NaN in a row the farther of its two ends: what one camera misses lies behind."""
    filled = disparity.copy()
    width = disparity.shape[1]
    for y in range(len(disparity)):
        x = 0
        while x < width:
            start = x
            while x < width and np.isnan(disparity[y, x]):
                x += 1
            if x > start:
                before = _end(disparity, y, start - 1, -1)
                after = _end(disparity, y, x, 1)
                for column in range(start, x):
                    filled[y, column] = after if np.isnan(before) or after < before else before
            x += 1
    return filled


@inline
def _end(disparity: Array, y: int, x: int, onward: int) -> float:
    """The disparity at a gap's end, read a little way on, since the last few pixels are pulled nearer."""
    if not 0 <= x < disparity.shape[1]:
        return np.nan
    value: float = disparity[y, x]
    for column in range(x + onward, x + END_PIXELS * onward, onward):
        if not (0 <= column < disparity.shape[1] and abs(disparity[y, column] - value) <= JUMP):
            break
        value = min(value, disparity[y, column])
    return value


@kernel
def continue_to_left_border(dense: Array, trusted: Array, planar: Array) -> None:
    """The right camera misses a strip at the left. Where the surface beside it is a plane, extend that."""
    height, width = dense.shape
    points = np.empty(((2 * STRIP_ROWS + 1) * STRIP_COLUMNS, 3), np.float32)
    for y in range(height):
        edge = 0
        count = 0
        while edge < width and not trusted[y, edge]:
            edge += 1
        for row in range(max(y - STRIP_ROWS, 0), min(y + STRIP_ROWS + 1, height), 2):
            for column in range(edge, min(edge + STRIP_COLUMNS, width), 3):
                if trusted[row, column]:
                    points[count, 0] = column
                    points[count, 1] = row
                    points[count, 2] = dense[row, column]
                    count += 1
        if edge == 0 or count < STRIP_POINTS:
            continue
        plane = _refit(points, count, _refit(points, count, _consensus(points, count)))
        if _agreement(points, count, plane) > STRIP_AGREEMENT:
            for x in range(edge):
                value = plane[0] * x + plane[1] * y + plane[2]
                if not abs(planar[y, x] - value) > 4 * PLANE_TOLERANCE:
                    dense[y, x] = value


@kernel
def colour_median(disparity: Array, rgb: Array, votes: Array, chosen: Array) -> Array:
    """At the chosen pixels, the median of nearby disparities, weighted by their votes and like colour."""
    height, width = disparity.shape
    likeness = np.empty(COLOUR_DIFFERENCES, np.float32)
    for difference in range(COLOUR_DIFFERENCES):
        likeness[difference] = np.exp(-difference / COLOUR_SCALE)
    low = np.inf
    high = -np.inf
    for value in disparity.flat:
        low = min(low, value)
        high = max(high, value)
    weights = np.zeros(int(high - low) + 2, np.float32)
    sums = np.zeros(int(high - low) + 2, np.float32)
    result = disparity.copy()
    origin = np.float32(low - 0.5)
    for y in range(height):
        for x in range(width):
            if not chosen[y, x]:
                continue
            total = np.float32(0)
            first = len(weights)
            last = 0
            red = np.int32(rgb[y, x, 0])
            green = np.int32(rgb[y, x, 1])
            blue = np.int32(rgb[y, x, 2])
            for row in range(max(y - MEDIAN_RADIUS, 0), min(y + MEDIAN_RADIUS + 1, height), 2):
                for column in range(max(x - MEDIAN_RADIUS, 0), min(x + MEDIAN_RADIUS + 1, width), 2):
                    v = np.uint64(row)
                    u = np.uint64(column)
                    change = abs(rgb[v, u, 0] - red) + abs(rgb[v, u, 1] - green) + abs(rgb[v, u, 2] - blue)
                    weight = votes[v, u] * likeness[np.uint64(change)]
                    level: Scalar = np.uint32(disparity[v, u] - origin)
                    weights[level] += weight
                    sums[level] += weight * disparity[v, u]
                    total += weight
                    first = min(first, level)
                    last = max(last, level)
            below = np.float32(0)
            for bin_ in range(first, last + 1):
                if below < total / 2 <= below + weights[bin_]:
                    result[y, x] = sums[bin_] / weights[bin_]
                below += weights[bin_]
                weights[bin_] = 0
                sums[bin_] = 0
    return result
