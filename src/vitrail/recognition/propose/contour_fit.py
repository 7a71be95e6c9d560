"""Fitting a model's whole contour to the scene's edges, from the rough pose that a few pieces give.

This is iterative closest points along normals. It takes about two microseconds a pose, so that thousands of
rough poses can be thinned to the few that are worth verifying.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline, vector_kernel
from vitrail.core.jit.simd import WIDTH, aligned, filled, load, total
from vitrail.recognition.features.edges import BORDER, DIRECTIONS, EdgeMap, direction_of
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.models.model_pieces import CONTOUR_POINTS
from vitrail.recognition.propose.proposals import Proposals

REACHES = (3, 2, 2, 1)  # pixels within which a point looks for its edge, round by round
HOPELESS = 0.3  # the share of points that fit, under which a pose is given up
TOLERANCE = 4  # directions by which two edges that match may differ
STIFFNESS = 1.0  # points' worth of pull towards the pose as it stands
SLANT_STIFFNESS = 2.0  # the same against a change of slant
RIGID_STIFFNESS = 1e3
WEAKEST_WEIGHT = 0.3  # of the share that fits in the worst direction, since any line matches any other
MIN_ZOOM = 0.84  # scene pixels for one of the view that a contour was drawn in: half a step of their sizes

_ACROSS, _DOWN, _SCALE, _ROTATION, _STRETCH, _SHEAR, _MISS = range(7)  # the unknowns, and what they explain
_WORK = np.dtype(
    [
        ("rows", "f4", (_MISS + 1, CONTOUR_POINTS)),  # each point's equation
        ("weight", "f4", CONTOUR_POINTS),
        ("per_shift", "f4", CONTOUR_POINTS),  # what a shift of one pixel adds to the miss
        ("shown", "f4", CONTOUR_POINTS),  # 1 for a real point in the picture
        ("pixel", "i8", CONTOUR_POINTS),  # in the flat plane
        ("stride", "i8", CONTOUR_POINTS),  # to the next pixel across the edge
        ("direction", "i4", CONTOUR_POINTS),
        ("seen", "u1", CONTOUR_POINTS),
        ("shift", "i4", CONTOUR_POINTS),  # to the nearest like edge
        ("difference", "i4", CONTOUR_POINTS),  # of its direction
        ("system", "f8", (_MISS, _MISS + 1)),
    ]
)


class _Level(NamedTuple):
    """One octave of an edge map."""

    zoom: float
    top: int
    width: int
    height: int
    stride: int


def fit_contours(
    proposals: Proposals, contours: Array, edges: EdgeMap, pyramid: Pyramid, rigid: bool
) -> Array:
    """Improve affine poses in place. Returns for each the share of its points that fit, and their number."""
    stiffness = RIGID_STIFFNESS if rigid else SLANT_STIFFNESS
    return _fit(proposals, contours, edges, pyramid.layout, stiffness, aligned(1, _WORK))


@vector_kernel
def _fit(
    proposals: Proposals, contours: Array, edges: EdgeMap, layout: Array, stiffness: float, works: Array
) -> Array:
    fits = np.zeros((len(proposals), 2))
    ridges = edges.ridges.reshape(-1)
    work = works[0]
    for index in range(len(proposals)):
        pose = proposals[index]["pose"]
        ladder = contours[proposals[index]["model"]]
        scale = np.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))
        octave = 0
        while scale * ladder[-1]["step"] > 2 * MIN_ZOOM * (1 << octave) and octave + 1 < len(layout):
            octave += 1
        rung = len(ladder) - 1
        while rung and scale * ladder[rung]["step"] < MIN_ZOOM * (1 << octave):
            rung -= 1
        level = _Level(
            1 / (1 << octave), edges.tops[octave], layout[octave, 1], layout[octave, 2], edges.ridges.shape[1]
        )
        contour = ladder[rung]
        fits[index, 1] = contour["count"]
        for reach in REACHES:
            _place(pose, contour, level, work)
            fits[index, 0] = _pair(ridges, reach, work) / max(contour["count"], 1)
            if reach == REACHES[-1] or fits[index, 0] < HOPELESS:
                break
            _solve(stiffness, work)
            _move(pose, contour, level.zoom, scale, work["system"])
        fits[index, 0] += WEAKEST_WEIGHT * (_weakest_share(work) - fits[index, 0])
    return fits


@inline
def _place(pose: Array, contour: Record, level: _Level, work: Record) -> None:
    """Find each point's pixel, and write its equation as if its edge ran through that pixel's centre."""
    a = np.float32(pose[0, 0] * level.zoom)
    b = np.float32(pose[0, 1] * level.zoom)
    c = np.float32(pose[1, 0] * level.zoom)
    d = np.float32(pose[1, 1] * level.zoom)
    centre_x = a * contour["centre"][0] + b * contour["centre"][1] + np.float32(pose[0, 2] * level.zoom)
    centre_y = c * contour["centre"][0] + d * contour["centre"][1] + np.float32(pose[1, 2] * level.zoom)
    per_spread = np.float32(1) / (contour["spread"] * np.sqrt(abs(a * d - b * c)))
    count = contour["count"]
    for i in range(CONTOUR_POINTS):
        u = a * contour["points"][0, i] + b * contour["points"][1, i]
        v = c * contour["points"][0, i] + d * contour["points"][1, i]
        nx = c * contour["tangents"][0, i] + d * contour["tangents"][1, i]
        ny = -a * contour["tangents"][0, i] - b * contour["tangents"][1, i]
        per_length = np.float32(1) / np.sqrt(nx * nx + ny * ny + np.float32(1e-12))
        nx *= per_length
        ny *= per_length
        x = centre_x + u
        y = centre_y + v
        shown = (
            (i < count) & (x >= 0) & (y >= 0) & (x < np.float32(level.width)) & (y < np.float32(level.height))
        )
        column = np.int32(x if shown else np.float32(0))
        row = np.int32(y if shown else np.float32(0))
        upright = abs(nx) >= abs(ny)
        work["shown"][i] = shown
        work["pixel"][i] = (row + level.top) * level.stride + column + BORDER
        work["stride"][i] = 1 if upright else level.stride
        work["per_shift"][i] = nx if upright else ny
        work["direction"][i] = direction_of(nx * nx - ny * ny, (nx + nx) * ny)
        work["rows"][_ACROSS, i] = nx
        work["rows"][_DOWN, i] = ny
        work["rows"][_SCALE, i] = (u * nx + v * ny) * per_spread
        work["rows"][_ROTATION, i] = (u * ny - v * nx) * per_spread
        work["rows"][_STRETCH, i] = (u * nx - v * ny) * per_spread
        work["rows"][_SHEAR, i] = (u * ny + v * nx) * per_spread
        work["rows"][_MISS, i] = (np.float32(column) + np.float32(0.5) - x) * nx + (
            np.float32(row) + np.float32(0.5) - y
        ) * ny


@inline
def _pair(ridges: Array, reach: int, work: Record) -> Scalar:
    """Pair each point with the nearest like edge across its own. Returns the sum of the pairs' weights."""
    for i in range(CONTOUR_POINTS):
        work["difference"][i] = DIRECTIONS
    for trial in range(2 * reach, -1, -1):  # The nearest comes last, and so prevails.
        shift = (trial + 1) // 2 * (1 if trial & 1 else -1)
        for i in range(CONTOUR_POINTS):
            work["seen"][i] = ridges[np.uint64(work["pixel"][i] + shift * work["stride"][i])]
        for i in range(CONTOUR_POINTS):
            turned = (work["seen"][i] - work["direction"][i] + DIRECTIONS // 2) & (DIRECTIONS - 1)
            difference = np.int32(abs(np.int32(turned - DIRECTIONS // 2)))
            alike = (work["seen"][i] > 0) & (difference <= TOLERANCE)
            work["shift"][i] = np.int32(shift) if alike else work["shift"][i]
            work["difference"][i] = difference if alike else work["difference"][i]
    softness = np.float32(1 / (reach + 0.5))
    fitted = np.float32(0)
    for i in range(CONTOUR_POINTS):
        miss = work["rows"][_MISS, i] + np.float32(work["shift"][i]) * work["per_shift"][i]
        turned = np.float32(work["difference"][i]) * np.float32(1 / (TOLERANCE + 2))
        weight = (
            work["shown"][i] * (np.float32(1) - turned * turned) / (np.float32(1) + (miss * softness) ** 4)
        )
        work["rows"][_MISS, i] = miss
        work["weight"][i] = weight = weight if weight > 0 else np.float32(0)
        fitted += weight
    return fitted


@inline
def _weakest_share(work: Record) -> Scalar:
    """The share that fits in the worst direction: a generalised eigenvalue of the normals' moments."""
    xx = yy = np.float32(0.5)
    xy = fit_xx = fit_xy = fit_yy = np.float32(0)
    for i in range(CONTOUR_POINTS):
        nx = work["rows"][_ACROSS, i]
        ny = work["rows"][_DOWN, i]
        xx += nx * nx
        xy += nx * ny
        yy += ny * ny
        fit_xx += work["weight"][i] * nx * nx
        fit_xy += work["weight"][i] * nx * ny
        fit_yy += work["weight"][i] * ny * ny
    determinant = xx * yy - xy * xy
    mean = (xx * fit_yy + yy * fit_xx - 2 * xy * fit_xy) / (2 * determinant)
    return mean - np.sqrt(abs(mean * mean - (fit_xx * fit_yy - fit_xy * fit_xy) / determinant))


@inline
def _solve(stiffness: float, work: Record) -> None:
    """Damped least squares by Gauss-Jordan elimination, which leaves the motion in the last column."""
    system = work["system"]
    for j in range(_MISS):
        for k in range(j, _MISS + 1):
            sums = filled(0)
            for i in range(0, CONTOUR_POINTS, WIDTH):
                sums += load(work["weight"], i) * load(work["rows"][j], i) * load(work["rows"][k], i)
            system[j, k] = total(sums)
        for k in range(j):
            system[j, k] = system[k, j]
        system[j, j] += STIFFNESS if j < _STRETCH else stiffness
    for j in range(_MISS):
        per_pivot = 1 / system[j, j]
        for k in range(_MISS + 1):
            system[j, k] *= per_pivot
        for other in range(_MISS):
            factor = system[other, j] if other != j else 0.0
            for k in range(_MISS + 1):
                system[other, k] -= factor * system[j, k]


@inline
def _move(pose: Array, contour: Record, zoom: float, scale: float, system: Array) -> None:
    """Apply a motion about the contour's centre."""
    per_spread = 1 / (contour["spread"] * scale * zoom)
    a = (system[_SCALE, _MISS] + system[_STRETCH, _MISS]) * per_spread
    b = (system[_SHEAR, _MISS] - system[_ROTATION, _MISS]) * per_spread
    c = (system[_SHEAR, _MISS] + system[_ROTATION, _MISS]) * per_spread
    d = (system[_SCALE, _MISS] - system[_STRETCH, _MISS]) * per_spread
    pose[0, 2] += system[_ACROSS, _MISS] / zoom
    pose[1, 2] += system[_DOWN, _MISS] / zoom
    for column in range(2):
        across = a * pose[0, column] + b * pose[1, column]
        down = c * pose[0, column] + d * pose[1, column]
        pose[0, column] += across
        pose[1, column] += down
        pose[0, 2] -= across * contour["centre"][column]
        pose[1, 2] -= down * contour["centre"][column]
