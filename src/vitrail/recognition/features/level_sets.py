"""The hierarchy of level sets: every patch that is lighter, darker, redder or bluer than its surround.

A level set with its holes filled is the inside of one closed level line. Following the lines, and only
from places where the picture has an edge, gives both polarities at once with boundaries finer than a
pixel, and never visits the flat parts of a picture.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, kernel, vector_kernel
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.outlines import OUTLINE, Outlines, normalise, without_copies
from vitrail.recognition.features.pyramid import Pyramid

DARK = 10.0  # grey levels added before the logarithm, so that noise in black stays small
PER_NAT = 255 / np.log((255 + DARK) / DARK)  # plane values per unit of log brightness
CHROMA_GAIN = 1.3
GREY = 124  # in a colour plane: midway between two levels, so that noise in grey makes no lines
BATCH = 20_000  # outlines
SMOOTHING = 0.6  # pixels
LEVEL_STEP = 8  # plane values between level lines: about a tenth in brightness
SPARSE_LEVEL_STEP = 16  # the same in the first octave of a large picture, where lines take the most time
SEED_GRADIENT = 5  # plane values per pixel at which a line is worth following
MIN_CONTRAST = 3.5  # mean gradient along a line
SEED_ROWS = 2  # rows between those searched for seeds
RUN = 64  # pixels of a row that are passed over together if they hold no seed
MIN_STEPS = 16
MAX_STEPS = 900  # a longer line is found in a coarser octave
MIN_LOBE_STEPS = 30
BEND_SPAN = 4  # steps before and after a point over which its bend is measured
NOTCH = 0.8  # the tangent of a bend that counts as a notch
MAX_CHORD = 0.3  # pixels per step of the lobe that it closes
LOBE_QUALITY = 0.6
MIN_AREA = 14.0  # pixels of its own octave
MIN_COARSE_AREA = 36.0  # the same where a finer octave is searched too
FULL_COLOUR = 0.45  # megapixels: larger pictures seldom hold colour at full resolution

_LOG = np.rint(PER_NAT * np.log1p(np.arange(1024) / 4 / DARK)).clip(0, 255).astype(np.uint8)
_X, _Y, _STEEPNESS, _BEND = range(4)  # the rows of a line's points
_BRIGHTNESS, _REDNESS, _BLUENESS = range(3)


class _Plane(NamedTuple):
    scale: float
    min_area: float
    is_brightness: bool
    level_step: int


class _Line(NamedTuple):
    """Room for one line."""

    points: Array  # the steepness is the root of the gradient
    pieces: Array
    polygon: Array


def level_sets(
    pyramid: Pyramid, *, octaves: int | None = None, parallel_map: ParallelMap = serially
) -> Array:
    """The distinct level sets of log brightness and of two opponent colours, as outlines."""
    count = len(pyramid.layout[:octaves])
    first_colour = int(count > 1 and pyramid.megapixels > FULL_COLOUR)
    if first_colour and not pyramid.has_colour:
        first_colour = count
    planes = [
        (octave, channel, MIN_AREA if octave == first else MIN_COARSE_AREA)
        for channel, first in ((_BRIGHTNESS, 0), (_REDNESS, first_colour), (_BLUENESS, first_colour))
        for octave in range(first, count)
    ]
    found = parallel_map(lambda plane: _level_sets_of(pyramid, *plane), sorted(planes))
    return without_copies(joined(found))


def _level_sets_of(pyramid: Pyramid, octave: int, channel: int, min_area: float) -> Array:
    plane = cv2.GaussianBlur(_plane(pyramid.octave(octave), channel, _LOG), (3, 3), SMOOTHING)
    # A constant frame closes the lines that leave the picture.
    frame = int(np.sort(np.concatenate([plane[0], plane[-1]]))[plane.shape[1]])
    plane = cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[frame])
    level_step = SPARSE_LEVEL_STEP if octave == 0 and pyramid.megapixels > FULL_COLOUR else LEVEL_STEP
    return closed_lines(plane, 1 << octave, min_area, channel == _BRIGHTNESS, without_copies, level_step)


def closed_lines(
    plane: Array,
    scale: int,
    min_area: float,
    is_brightness: bool,
    thin: Callable[[Array], Array],
    level_step: int = LEVEL_STEP,
) -> Array:
    """The outlines in a plane that has a constant one-pixel frame, enlarged by `scale`.

    They come in batches, and `thin` keeps what it wants of each, so that no picture can fill the memory.
    """
    followed = np.zeros(plane.size, np.uint16)
    row = 1
    found = []
    while row < len(plane):
        outlines = np.empty(min(BATCH, plane.size // 8) + 4 * plane.shape[1], OUTLINE)
        count, row = _trace(
            plane, followed, row, _Plane(float(scale), min_area, is_brightness, level_step), outlines
        )
        found.append(thin(outlines[:count]))
    return joined(found)


@kernel
def _plane(rgba: Array, channel: int, logarithm: Array) -> Array:
    plane = np.empty(rgba.shape[:2], np.uint8)
    values = plane.reshape(-1)
    pixels = rgba.reshape(-1)
    two = np.uint64(2)
    four = np.uint64(4)
    if channel == _BRIGHTNESS:
        for i in range(len(values)):
            values[i] = logarithm[pixels[4 * i] + two * pixels[4 * i + 1] + pixels[4 * i + 2]]
        return plane
    gain = int(CHROMA_GAIN * 64)
    red, green, blue = (2 * gain, -2 * gain, 0) if channel == _REDNESS else (-gain, -gain, 2 * gain)
    for i in range(len(values)):
        total = red * logarithm[four * pixels[4 * i]] + green * logarithm[four * pixels[4 * i + 1]]
        total += blue * logarithm[four * pixels[4 * i + 2]]
        values[i] = min(max(GREY + (total >> 7), 0), 255)
    return plane


@vector_kernel
def _trace(plane: Array, followed: Array, row: int, kind: _Plane, outlines: Outlines) -> tuple[int, int]:
    """Follow lines from this row on, until `outlines` is nearly full. Returns how many, and the next row."""
    height, width = plane.shape
    values = plane.reshape(-1)
    count = 0
    seeds = np.empty(width, np.int64)
    path = np.empty((2, MAX_STEPS), np.uint32)
    line = _Line(
        np.empty((4, 2 * MAX_STEPS), np.float32),
        np.empty((MAX_STEPS, 2), np.int64),
        np.empty((2, MAX_STEPS + 1), np.float32),
    )
    while row < height and count + 4 * width <= len(outlines):
        for seed in range(_rising_edges(values, row * width, width, seeds)):
            high = seeds[seed]
            lowest = (values[high - 1] + kind.level_step - 1) // kind.level_step
            highest = (values[high] - 1) // kind.level_step
            for band in range(lowest, highest + 1):
                level = band * kind.level_step
                mark = 1 << (band & 15)
                if not followed[high] & mark:
                    steps, closed = _follow(values, width, high, level, followed, mark, path)
                    if steps >= (MIN_STEPS if closed else MIN_LOBE_STEPS):
                        _locate(values, width, level, path, steps, line.points)
                        count = _collect(line, steps, closed, level, kind, outlines, count)
        row += SEED_ROWS
    return count, row


@inline
def _collect(
    line: _Line, steps: int, closed: bool, level: int, kind: _Plane, outlines: Outlines, count: int
) -> int:
    """Add a line to the outlines if it closed, and its lobes in any case. Returns their new count."""
    # The true edge is where brightness itself is steepest, not its logarithm.
    bias = np.exp((level - 128) / PER_NAT) if kind.is_brightness else 1.0
    line.pieces[0, 0] = 0
    line.pieces[0, 1] = steps
    for piece in range(0 if closed else 1, _lobes(line.points, steps, closed, line.pieces)):
        if count == len(outlines):
            break
        outline = outlines[count]
        favour = bias * (LOBE_QUALITY if piece else 1.0)
        if _enclose(line.points, line.pieces[piece, 0], line.pieces[piece, 1], line.polygon, outline):
            # A region of few pixels is seen better in a finer octave.
            outline["quality"] = outline["contrast"] * favour * outline["radius"] / (outline["radius"] + 4)
            count += outline["area"] >= kind.min_area
            _enlarge(outline, kind.scale)
    return count


@inline
def _rising_edges(values: Array, start: int, width: int, seeds: Array) -> int:
    """List the pixels of a row that are well above their left neighbour."""
    count = 0
    for first in range(start + 1, start + width, RUN):
        length = min(RUN, start + width - first)
        if length < RUN or _rises_in_run(values, first):
            for column in range(length):
                here = np.uint64(first + column)
                seeds[np.uint64(count)] = here
                count += int(np.int64(values[here]) - np.int64(values[here - np.uint64(1)]) >= SEED_GRADIENT)
    return count


@inline
def _rises_in_run(values: Array, first: int) -> bool:
    """The same test for a whole run at once, so that blank paper costs almost nothing."""
    rises: Scalar = False
    for column in range(RUN):
        here = np.uint64(first + column)
        rises |= np.int16(np.int16(values[here]) - np.int16(values[here - np.uint64(1)])) >= SEED_GRADIENT
    return bool(rises)


@inline
def _follow(
    values: Array, width: int, start: int, level: int, followed: Array, mark: int, path: Array
) -> tuple[int, bool]:
    """Walk between the pixels above `level` and the others, noting each such pair in `path`.

    Returns the number of pairs, and whether the line closed before it grew too long or met an earlier walk.
    """
    high = start
    across = -1
    forward = -width
    for step in range(MAX_STEPS):
        here = np.uint64(high)
        path[0, step] = high
        path[1, step] = high + across
        seen = mark if across == -1 else 0
        if followed[here] & seen:
            return step, high == start
        followed[here] |= seen
        ahead = high + forward
        diagonal = high + forward + across
        outward = values[np.uint64(diagonal)] > level
        straight = values[np.uint64(ahead)] > level
        # Written as selections: a branch here would be mispredicted at every other step.
        kept_across = across if straight else forward
        kept_forward = forward if straight else -across
        high = diagonal if outward else (ahead if straight else high)
        next_forward = across if outward else kept_forward
        across = -forward if outward else kept_across
        forward = next_forward
    return MAX_STEPS, False


@inline
def _locate(values: Array, width: int, level: int, path: Array, steps: int, points: Array) -> None:
    """Interpolate where the line passes between each pair of pixels, and the root of its gradient there."""
    per_row = 1 / width
    for step in range(steps):
        high = np.int64(path[0, step])
        low = np.int64(path[1, step])
        rise = np.float32(values[path[0, step]]) - np.float32(values[path[1, step]])
        share = (np.float32(values[path[0, step]]) - np.float32(level + 0.5)) / rise
        row = np.int64((high + 0.5) * per_row)
        share = share if low > high else -share
        sideways = abs(low - high) == 1
        points[_X, step] = (
            np.float32(high - row * width) - np.float32(0.5) + (share if sideways else np.float32(0))
        )
        points[_Y, step] = np.float32(row) - np.float32(0.5) + (np.float32(0) if sideways else share)
        points[_STEEPNESS, step] = np.sqrt(rise)


@inline
def _lobes(points: Array, steps: int, closed: bool, pieces: Array) -> int:
    """From `pieces[1]` on, list the stretches that bulge between two notches, as first and last steps.

    Where a shape touches its like, or is partly hidden, its line leaves it at one notch and returns at
    another. The chord between them closes it again.
    """
    if steps < MIN_LOBE_STEPS + 2 * BEND_SPAN:
        return 1
    length = 2 * steps if closed else steps
    count = 1
    for row in range(3):
        for i in range(length - steps):
            points[row, np.uint64(steps + i)] = points[row, i]
    xs = points[_X]
    ys = points[_Y]
    bends = points[_BEND]
    for i in range(length - 2 * BEND_SPAN):
        ax = xs[i + BEND_SPAN] - xs[i]
        ay = ys[i + BEND_SPAN] - ys[i]
        bx = xs[i + 2 * BEND_SPAN] - xs[i + BEND_SPAN]
        by = ys[i + 2 * BEND_SPAN] - ys[i + BEND_SPAN]
        cross = ax * by - ay * bx
        along = ax * bx + ay * by
        bends[i] = np.copysign(np.float32(abs(cross) > np.float32(NOTCH) * along), cross)
    for side in (-1, 1):
        notch = -1
        for i in range(length - 2 * BEND_SPAN):
            if bends[i] == side:
                if notch >= 0 and MIN_LOBE_STEPS <= i - notch <= steps - 3 * BEND_SPAN and notch < steps:
                    first = notch + BEND_SPAN - 1
                    last = i + BEND_SPAN + 1
                    if np.hypot(xs[last] - xs[first], ys[last] - ys[first]) < MAX_CHORD * (last - first):
                        pieces[count, 0] = first
                        pieces[count, 1] = last
                        count = count + 1
                notch = i
    return count


@inline
def _enclose(points: Array, first: int, last: int, polygon: Array, outline: Record) -> bool:
    """Make a stretch of line an outline, and say whether it is a usable one."""
    total = np.float32(0)
    for i in range(last - first):
        step = np.uint64(first + i)
        polygon[0, i] = points[_X, step]
        polygon[1, i] = points[_Y, step]
        total = total + points[_STEEPNESS, step]
    # The mean of roots lets a weak stretch, where a region leaks, count for more than a strong one.
    outline["contrast"] = 1.3 * (total / (last - first)) ** 2
    return outline["contrast"] >= MIN_CONTRAST and normalise(polygon[0], polygon[1], last - first, outline)


@inline
def _enlarge(outline: Record, scale: float) -> None:
    for axis in range(2):
        outline["centre"][axis] *= scale
        outline["axes"][axis, 0] *= scale
        outline["axes"][axis, 1] *= scale
    outline["area"] *= scale * scale
    outline["radius"] *= scale
