"""Alignment on pixels: each step against least squares, and what the steps achieve."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from scipy.ndimage import convolve, map_coordinates
from support.finding import MODELS, library, pose_error
from support.stages import PICTURE, POSE, quick, seeds
from support.verifying import gradients, laid, state

from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.verify import alignment
from vitrail.recognition.verify.refinement import CHECKED, REFINE, SCREEN, refine


@quick
@given(seeds)
def test_alignment_pulls_a_rough_pose_in(seed):
    proposals = np.zeros(1, CHECKED)
    catalogue = library().catalogue
    corners = np.float32([[0, 0], [256, 0], [0, 256]])
    rough = np.float32(posed(corners, POSE) + np.random.default_rng(seed).uniform(-6, 6, (3, 2)))
    proposals["model"] = list(MODELS).index("window")
    proposals["pose"] = [*cv2.getAffineTransform(corners, rough), (0, 0, 1)]
    for levels in SCREEN, REFINE:
        refine(proposals, catalogue.templates, pyramid_of(PICTURE), levels)
    assert pose_error(proposals["pose"][0], POSE) < 0.3
    assert min(proposals[name][0] for name in ("core_correlation", "hue", "light", "shown")) > 0.95


def descent_images(at):
    """The weighted gradient and residual of the one channel that stands for all three."""
    across, down = gradients(at.predicted)
    residual = (at.seen - at.predicted)[:, 1:-1]
    dx = np.sqrt((across**2).sum(0))
    dy = np.copysign(np.sqrt((down**2).sum(0)), (across * down).sum(0))
    merged = (dx * (across * residual).sum(0) + dy * (down * residual).sum(0)) / (dx**2 + dy**2 + 1e-6)
    return np.array([dx, dy, 2 * merged]) * np.sqrt(at.weight[1:-1])


ENTRIES = np.eye(9).reshape(9, 3, 3)
GENERATORS = {
    alignment.RIGID: np.array([ENTRIES[0] + ENTRIES[4], ENTRIES[1] - ENTRIES[3], ENTRIES[2], ENTRIES[5]]),
    alignment.AFFINE: ENTRIES[:6],
    alignment.PROJECTIVE: ENTRIES[:8],
}


@pytest.mark.parametrize("freedom", GENERATORS)
def test_a_step_is_damped_least_squares_on_the_warp(freedom):
    at = laid("sign", freedom, level=1)
    at.probe["yuv"][0] = np.roll(at.probe["yuv"][0], 1)  # so that there is somewhere to go
    at.seen = state()["seen"]
    dx, dy, residual = descent_images(at).reshape(3, -1)
    points = np.c_[at.u[1:-1].ravel(), at.v[1:-1].ravel()]
    motions = [(posed(points, np.eye(3) + 1e-6 * one) - points) / 1e-6 for one in GENERATORS[freedom]]
    jacobian = np.array([dx * motion[:, 0] + dy * motion[:, 1] for motion in motions])
    normal = jacobian @ jacobian.T
    step = np.linalg.solve(
        normal + alignment.DAMPING * np.diag(normal).mean() * np.eye(freedom), jacobian @ residual
    )
    expected = at.work["warp"] @ (np.eye(3) - np.tensordot(step, GENERATORS[freedom], 1) / at.work["unit"])
    assert 0.3 < np.linalg.norm(step) < alignment.MAX_STEP
    assert alignment.gauss_newton_step(at.probe, at.work, freedom) == pytest.approx(
        np.linalg.norm(step), 1e-3
    )
    np.testing.assert_allclose(at.work["warp"], expected, atol=2e-3)


def grid_coordinates(at, grid):
    margin = at.work["margin"]
    pairs = zip(np.indices(at.u.shape), at.u.shape, grid, strict=True)
    return [
        ((pixel + 0.5 - margin) / (side - 2 * margin) * (cells - 2) + 0.5).clip(0, cells - 1.001)
        for pixel, side, cells in pairs
    ]


def test_each_part_takes_its_own_lucas_kanade_step_and_pixels_follow_their_parts():
    at = laid("sign", 0, level=1)
    shifts = np.random.default_rng(0).normal(0, 0.02, (6, 7, 2)).astype(np.float32)
    box = np.array(at.u.shape[::-1]) - 2 * at.work["margin"]
    places = grid_coordinates(at, (6, 7))
    cells = tuple(np.floor(place + 0.5).astype(int)[1:-1, 1:-1] for place in places)
    images = descent_images(at)[..., 1:-1]
    sums = np.zeros((6, 7, 2, 3))
    np.add.at(sums, cells, np.einsum("ayx,byx->yxab", images[:2], images))
    sums = convolve(sums, np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None, None], mode="constant")
    curvature = (sums[..., 0, 0] + sums[..., 1, 1]).mean()
    normal = sums[..., :2] + (alignment.PART_DAMPING + alignment.PART_PULL) * curvature * np.eye(2)
    pull = sums[..., 2] + alignment.PART_PULL * curvature * shifts * box
    expected = shifts - np.linalg.solve(normal, pull[..., None])[..., 0].clip(-1.5, 1.5) / box
    alignment.step_parts(at.probe, at.work, shifts)
    np.testing.assert_allclose(shifts, expected, atol=1e-4)

    alignment.displace(at.work, shifts)
    for axis, name in enumerate("uv"):
        moved = map_coordinates(shifts[..., axis], places, order=1) * box[axis] / at.work["unit"]
        np.testing.assert_allclose(state()[name], getattr(at, name) + moved, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_rigid_pose_is_a_similarity(seed):
    (a, b, _), (c, d, _), last = laid("sign", seed, rigid=True).found["pose"]
    assert (a, b, *last) == (d, -c, 0, 0, 1)
