"""Gauss-Newton steps that align a template with the scene: as a whole, and part by part."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.verify.workspace import clamped, compose, dot, gradient, solve

# Degrees of freedom.
RIGID = 4
AFFINE = 6
PROJECTIVE = 8
DAMPING = 0.01  # of the mean curvature
MAX_STEP = 2.5  # template pixels

# Rows of the scratch: the Jacobian for each entry of a homography. They start at the second row of pixels.
_XX, _XY, _X, _YX, _YY, _Y, _PERSPECTIVE_X, _PERSPECTIVE_Y = range(8)
# What a rigid step makes of them; _X stays.
_SCALE = _XX
_ROTATION = _XY
_RIGID_Y = _YX

PART_DAMPING = 0.12  # of the mean curvature of the parts
PART_PULL = 0.04  # the same, back to where the whole pose puts a part
MAX_PART_STEP = 1.5  # template pixels
# Rows of the scratch that hold one value for each part. They keep clear of _X and _Y.
_CURVATURE_XX, _CURVATURE_XY = range(_X)
_CURVATURE_YY, _PULL_X, _PULL_Y, _SPARE = range(_Y + 1, _Y + 5)


@inline
def gauss_newton_step(probe: Record, work: Record, freedom: int) -> Scalar:
    """Take one inverse compositional step on the warp. Returns about how far it went, in template pixels."""
    count = work["count"] - 2 * work["width"]
    system = work["system"]
    rows = work["scratch"]
    _descent_images(probe, work, count)
    _homography_rows(work, count, freedom == RIGID)
    curvature = 1e-9
    for row in range(freedom):
        for column in range(row, freedom):
            system[row, column] = system[column, row] = dot(rows[row], rows[column], count)
        system[row, freedom] = dot(rows[row], work["weighted"], count)
        curvature += system[row, row] / freedom
    for row in range(freedom):
        system[row, row] += DAMPING * curvature
    solve(system, freedom, 1)
    moved = 1e-9
    for row in range(freedom):
        moved += system[row, freedom] ** 2
    moved = np.sqrt(moved)
    scale = min(1.0, MAX_STEP / moved) / work["unit"]
    step = work["step"]
    for entry in range(9):
        step[entry // 3, entry % 3] = -scale * system[entry, freedom] if entry < freedom else 0.0
    if freedom == RIGID:
        step[1, 2] = step[1, 0]
        step[1, 0] = -step[0, 1]
        step[1, 1] = step[0, 0]
    for axis in range(3):
        step[axis, axis] += 1
    compose(work["warp"], step, work)
    return moved


@inline
def _descent_images(probe: Record, work: Record, count: int) -> None:
    """The weighted gradient and residual, with the three channels merged into one at each pixel."""
    rows = work["scratch"]
    stride = np.uint64(work["width"])
    for i in range(count):
        here = np.uint64(i) + stride
        xx = xy = yy = pull_x = pull_y = np.float32(0)
        for channel in range(3):
            dx, dy = gradient(work["predicted"][channel], i, stride)
            residual = probe["yuv"][channel, here] - work["predicted"][channel, here]
            xx += dx * dx
            xy += dx * dy
            yy += dy * dy
            pull_x += dx * residual
            pull_y += dy * residual
        dx = np.sqrt(xx)
        dy = np.copysign(np.sqrt(yy), xy)
        root = np.sqrt(work["weight"][here])
        rows[_X, i] = dx * root
        rows[_Y, i] = dy * root
        work["weighted"][i] = (
            np.float32(2) * root * (dx * pull_x + dy * pull_y) / (xx + yy + np.float32(1e-6))
        )


@inline
def _homography_rows(work: Record, count: int, rigid: bool) -> None:
    rows = work["scratch"]
    stride = np.uint64(work["width"])
    for i in range(count):
        dx = rows[_X, i]
        dy = rows[_Y, i]
        u = work["u"][np.uint64(i) + stride]
        v = work["v"][np.uint64(i) + stride]
        rows[_XX, i] = dx * u
        rows[_XY, i] = dx * v
        rows[_YX, i] = dy * u
        rows[_YY, i] = dy * v
        rows[_PERSPECTIVE_X, i] = -u * (dx * u + dy * v)
        rows[_PERSPECTIVE_Y, i] = -v * (dx * u + dy * v)
    for i in range(count if rigid else 0):
        rows[_SCALE, i] += rows[_YY, i]
        rows[_ROTATION, i] -= rows[_YX, i]
        rows[_RIGID_Y, i] = rows[_Y, i]


@inline
def step_parts(probe: Record, work: Record, shifts: Array) -> None:
    """Move each part of the template by one damped Lucas-Kanade step.

    The parts are overlapping cells of a grid over the box and one cell beyond it. `shifts` is (rows, columns,
    2), in widths and heights of the box, so it serves templates of any size.
    """
    width = work["width"]
    count = work["count"] - 2 * width
    rows = work["scratch"]
    grid_height, grid_width, _ = shifts.shape
    cells = grid_height * grid_width
    _descent_images(probe, work, count)
    for row in (_CURVATURE_XX, _CURVATURE_XY, _CURVATURE_YY, _PULL_X, _PULL_Y):
        for cell in range(cells):
            rows[row, cell] = 0
    height = work["count"] // width
    for x in range(width):
        rows[_SPARE, x] = np.floor(_on_grid(x, width, work["margin"], grid_width) + np.float32(0.5))
    for y in range(1, height - 1):
        first = int(_on_grid(y, height, work["margin"], grid_height) + 0.5) * grid_width
        for x in range(1, width - 1):
            i = np.uint64((y - 1) * width + x)
            own = np.uint64(first + int(rows[_SPARE, x]))
            rows[_CURVATURE_XX, own] += rows[_X, i] * rows[_X, i]
            rows[_CURVATURE_XY, own] += rows[_X, i] * rows[_Y, i]
            rows[_CURVATURE_YY, own] += rows[_Y, i] * rows[_Y, i]
            rows[_PULL_X, own] += rows[_X, i] * work["weighted"][i]
            rows[_PULL_Y, own] += rows[_Y, i] * work["weighted"][i]
    for row in (_CURVATURE_XX, _CURVATURE_XY, _CURVATURE_YY, _PULL_X, _PULL_Y):
        _overlap(rows[row], rows[_SPARE], grid_height, grid_width)
    curvature = 1e-9
    for cell in range(cells):
        curvature += (rows[_CURVATURE_XX, cell] + rows[_CURVATURE_YY, cell]) / cells
    box_width = width - 2 * work["margin"]
    box_height = height - 2 * work["margin"]
    for cell in range(cells):
        shift = shifts[cell // grid_width, cell % grid_width]
        xx = rows[_CURVATURE_XX, cell] + (PART_DAMPING + PART_PULL) * curvature
        yy = rows[_CURVATURE_YY, cell] + (PART_DAMPING + PART_PULL) * curvature
        xy = rows[_CURVATURE_XY, cell]
        pull_x = rows[_PULL_X, cell] + PART_PULL * curvature * shift[0] * box_width
        pull_y = rows[_PULL_Y, cell] + PART_PULL * curvature * shift[1] * box_height
        determinant = xx * yy - xy * xy
        shift[0] -= (
            clamped((yy * pull_x - xy * pull_y) / determinant, -MAX_PART_STEP, MAX_PART_STEP) / box_width
        )
        shift[1] -= (
            clamped((xx * pull_y - xy * pull_x) / determinant, -MAX_PART_STEP, MAX_PART_STEP) / box_height
        )


@inline
def _on_grid(pixel: int, length: int, margin: int, cells: int) -> Scalar:
    """Where a template's column or row lies among the centres of the cells."""
    share = (pixel + 0.5 - margin) / (length - 2 * margin)
    return clamped(np.float32(share * (cells - 2) + 0.5), 0, cells - 1.001)


@inline
def _overlap(values: Array, spare: Array, height: int, width: int) -> None:
    """Add half of each cell's neighbours to it, across and then down."""
    for cell in range(height * width):
        left = values[cell - 1] if cell % width else np.float32(0)
        right = values[cell + 1] if (cell + 1) % width else np.float32(0)
        spare[cell] = values[cell] + (left + right) / 2
    for cell in range(height * width):
        above = spare[cell - width] if cell >= width else np.float32(0)
        below = spare[cell + width] if cell < (height - 1) * width else np.float32(0)
        values[cell] = spare[cell] + (above + below) / 2


@inline
def displace(work: Record, shifts: Array) -> None:
    """Set the template's coordinates to its pixels' centres plus the interpolated shifts of the parts."""
    width = work["width"]
    height = work["count"] // width
    grid_height, grid_width, _ = shifts.shape
    columns = work["scratch"][_SPARE]
    across = work["scratch"][_PULL_X]
    down = work["scratch"][_PULL_Y]
    per_pixel = np.float32(1 / work["unit"])
    for x in range(width):
        columns[x] = _on_grid(x, width, work["margin"], grid_width)
    for y in range(height):
        place = _on_grid(y, height, work["margin"], grid_height)
        top = int(place)
        for cell in range(grid_width):
            across[cell] = (width - 2 * work["margin"]) * _between(
                shifts[top, cell, 0], shifts[top + 1, cell, 0], place - top
            )
            down[cell] = (height - 2 * work["margin"]) * _between(
                shifts[top, cell, 1], shifts[top + 1, cell, 1], place - top
            )
        for x in range(width):
            left = np.uint64(columns[x])
            right = left + np.uint64(1)
            share = columns[x] - np.float32(left)
            i = np.uint64(y * width + x)
            work["u"][i] = (
                np.float32(x - (width - 1) / 2) + _between(across[left], across[right], share)
            ) * per_pixel
            work["v"][i] = (
                np.float32(y - (height - 1) / 2) + _between(down[left], down[right], share)
            ) * per_pixel


@inline
def _between(one: Scalar, other: Scalar, share: Scalar) -> Scalar:
    return one + (other - one) * share
