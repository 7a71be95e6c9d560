"""Depth on a working grid, with its noise and normals.

A plane in space is linear in inverse depth, w = a x + b y + c with x = X / Z and y = Y / Z, and the noise
of any sensor that triangulates is even in w. So all geometry here is fitted in (x, y, w).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.depth.camera import Camera
from vitrail.depth.plane_fit import Sums, fit_plane, no_points, with_point

CELLS = 80_000  # About how many cells the grid has, so that thresholds mean the same at any resolution.
OBJECT_CELLS = 30  # The fewest in which an object shows.
BLOCK = 8  # Cells: the side of the blocks in which noise is measured.
LEAST_NOISE = 0.3  # Of a cell's width in space: no surface is taken to be flatter than this.
LEAST_DISPARITY = 0.12  # Pixels: nor, for a stereo camera, flatter than this.
MIN_BLOCKS = 8  # The fewest from which noise is measured.
FINE_QUANTILE = 0.4  # The share of the small blocks that are taken to be flat but for noise.
WIDE_QUANTILE = 0.1  # The same for wide blocks.
WIDE_STRIDE = 3  # Cells between the samples of a wide block.
WIDE_WEIGHT = 0.8
MIN_DEPTH_RATIO = 1.05  # Between the far and the near half, for the noise's growth to show.
JUMP_DEVIATIONS = 3  # Of noise, which a jump must pass as well.
NORMAL_RIDGE = 0.01
STEEPEST = 5.0  # The change in depth, in cell widths, that a slanted surface may make from cell to cell.


class Cloud(NamedTuple):
    """(h, w) float32 arrays over the grid. `w` is inverse depth, and 0 where it is unknown."""

    x: Array
    y: Array
    w: Array
    noise: Array  # The standard deviation of w.
    pitch: float  # The change in x from one cell to the next.


def grid_step(shape: tuple[int, ...], min_pixels: float) -> int:
    """The side of a cell in pixels. The grid is made finer, up to 16 times the cells, for small objects."""
    usual = math.sqrt(shape[0] * shape[1] / CELLS)
    step = min(usual, max(math.sqrt(min_pixels / OBJECT_CELLS), usual / 4))
    return max(1, min(round(step), shape[0], shape[1]))


def inverse_depth(metres: Array, camera: Camera, step: int) -> Array:
    """w on the grid, from float32 metres that are 0 where unknown."""
    return _cell_means(metres, step, STEEPEST * _pitch(camera, step))


def grid_rays(camera: Camera, shape: tuple[int, ...], step: int) -> Array:
    """(2, h, w) x and y of the cells over a picture. NaN in and beside those in which the lens has no ray."""
    v, u = (np.arange(0, side, step, dtype=np.float32) + (step - 1) / 2 for side in shape[:2])
    rays = np.array(camera.rays(u, v[:, None]), np.float32, order="C")
    rays[:, cv2.dilate(np.isnan(rays[0]).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)] = np.nan
    return rays


def cloud_of(w: Array, measured: Array, rays: Array, camera: Camera, step: int) -> Cloud:
    """The cloud of `w`, with the noise that its `measured` part shows."""
    x, y = np.nan_to_num(rays)
    pitch = _pitch(camera, step)
    # Stereo errs over wide patches, which small blocks miss. Large ones hold more edges, so fewer count.
    noise = np.maximum(
        _noise(measured, w, 1, FINE_QUANTILE), WIDE_WEIGHT * _noise(measured, w, WIDE_STRIDE, WIDE_QUANTILE)
    )
    least = LEAST_DISPARITY / (camera.fx * camera.baseline) if camera.baseline else 0
    return Cloud(x, y, w, np.maximum(noise, (np.float32(LEAST_NOISE * pitch) * w).clip(least)), pitch)


def _pitch(camera: Camera, step: int) -> float:
    return step / math.sqrt(camera.fx * camera.fy)


def _noise(measured: Array, w: Array, stride: int, share: float) -> Array:
    """A power of w, through how far small blocks depart from planes in the far and in the near half.

    The power is 0 for a sensor that triangulates, and 2 for one whose noise in metres is even.
    """
    measured = measured[::stride, ::stride]
    rows = measured.shape[0] // BLOCK
    columns = measured.shape[1] // BLOCK
    tiles = measured[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    blocks = tiles.swapaxes(1, 2).reshape(-1, BLOCK**2)
    blocks = blocks[np.count_nonzero(blocks, axis=1) > BLOCK**2 / 2].astype(np.float64)
    if len(blocks) < MIN_BLOCKS:
        return np.zeros_like(w)
    known = (blocks > 0).astype(np.float64)
    y, x = np.divmod(np.arange(BLOCK**2), BLOCK)
    count = known.sum(axis=1)
    sums = Sums(
        count,
        known @ x,
        known @ y,
        blocks.sum(axis=1),
        known @ (x * x),
        known @ (x * y),
        known @ (y * y),
        blocks @ x,
        blocks @ y,
    )
    fitted = np.column_stack(fit_plane(sums, 0)) @ [x, y, np.ones(BLOCK**2)]
    misfit = np.sqrt(((blocks - fitted) ** 2 * known).sum(axis=1) / (count - 3))
    level = blocks.sum(axis=1) / count
    halves = np.array_split(np.argsort(level), 2)
    far, near = (float(level[half[len(half) // 2]]) for half in halves)
    quiet, loud = (float(np.sort(misfit[half])[int(share * len(half))]) + 1e-12 for half in halves)
    power = (
        min(max(math.log(loud / quiet) / math.log(near / far), 0), 2) if near > MIN_DEPTH_RATIO * far else 0
    )
    noise: Array = math.sqrt(quiet * loud) * (w / math.sqrt(far * near)) ** power
    return noise


@kernel
def _cell_means(depth: Array, step: int, spread: float) -> Array:
    """Each cell's mean inverse depth, over its pixels on one side of any jump: that of the middlemost."""
    height, width = depth.shape
    w = np.zeros((-(-height // step), -(-width // step)), np.float32)
    for row in range(w.shape[0]):
        for column in range(w.shape[1]):
            top = row * step
            left = column * step
            anchor = depth[min(top + step // 2, height - 1), min(left + step // 2, width - 1)]
            total = 0.0
            count = 0
            for v in range(top, min(top + step, height)):
                for u in range(left, min(left + step, width)):
                    z = depth[np.uint64(v), np.uint64(u)]
                    anchor = anchor if anchor > 0 else z
                    if z > 0 and abs(z - anchor) < 2 * spread * anchor:
                        total += z
                        count += 1
            w[row, column] = count / total if count else 0
    return w


@inline
def jump_limit(cloud: Cloud, row: int, column: int) -> float:
    """The paper's t_J, as a change in w between neighbouring cells."""
    limit: float = STEEPEST * cloud.pitch * cloud.w[row, column] + JUMP_DEVIATIONS * cloud.noise[row, column]
    return limit


@kernel
def normals(cloud: Cloud, radius: int) -> Array:
    """(h, w, 3) unit normals towards the camera, of planes through the cells around, short of jumps."""
    height, width = cloud.w.shape
    found = np.zeros((height, width, 3), np.float32)
    for row in range(height):
        for column in range(width):
            centre = cloud.w[row, column]
            if centre == 0:
                continue
            limit = np.float32(jump_limit(cloud, row, column))
            sums = no_points()
            for r in range(max(row - radius, 0), min(row + radius + 1, height)):
                for c in range(max(column - radius, 0), min(column + radius + 1, width)):
                    change = cloud.w[np.uint64(r), np.uint64(c)] - centre
                    if abs(change) < limit:
                        sums = with_point(sums, float(c - column), float(r - row), change)
            across, down, _ = fit_plane(sums, NORMAL_RIDGE / sums.count**2)
            a = across / cloud.pitch
            b = down / cloud.pitch
            depthward = centre - a * cloud.x[row, column] - b * cloud.y[row, column]
            unit = -1 / np.sqrt(a * a + b * b + depthward * depthward)
            found[row, column, 0] = a * unit
            found[row, column, 1] = b * unit
            found[row, column, 2] = depthward * unit
    return found


def points_of(cloud: Cloud, cells: Array) -> Array:
    """(n, 3) metres at flat indices of the grid."""
    x, y, w = (channel.ravel()[cells].astype(np.float64) for channel in (cloud.x, cloud.y, cloud.w))
    return np.column_stack([x / w, y / w, 1 / w])
