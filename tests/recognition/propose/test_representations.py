"""Frames and their comparison, against the definitions."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.stages import PICTURE, quick, seeds, shape_and_its_image

from vitrail.recognition.features.descriptors import describe
from vitrail.recognition.features.outlines import SAMPLES, polygons_of
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.propose import representations as frames


@quick
@given(seeds, st.integers(0, SAMPLES - 1))
def test_the_basis_meets_the_papers_constraints(seed, point):
    polygon, _, outlines, _ = shape_and_its_image(seed)
    matrix = outlines["axes"][0] @ np.reshape(frames.basis(outlines[0], point), (2, 2))
    normalised = np.linalg.solve(matrix, (polygon + 150 - outlines["centre"]).T).T
    moments = cv2.moments(np.float32(normalised).copy())
    np.testing.assert_allclose(
        [moments[descriptor] for descriptor in ("m00", "m10", "m01", "mu11")], [1, 0, 0, 0], atol=1e-4
    )
    reference = polygons_of(outlines)[0, point] - outlines["centre"][0]
    np.testing.assert_allclose(np.linalg.solve(matrix, reference), [1, 0], atol=1e-4)


@quick
@given(seeds, st.sampled_from([0, 1, 9]))
def test_the_best_representation_recovers_an_affine_map(seed, corners):
    _, warp, model, scene = shape_and_its_image(seed)
    pyramid = pyramid_of(PICTURE)
    found = np.zeros(1, frames.COMPARISON)[0]
    pose = np.zeros((2, 3))
    if corners:
        frames.compare_at_corners(scene[0], model[0], corners, found)
        assert np.isfinite(found["shape_error"]).sum() == corners
    else:
        frames.compare_everywhere(*(describe(one, pyramid).attributes[0] for one in (scene, model)), found)
    frames.lay(scene[0], model[0], found, found["shape_error"].argmin(), corners > 0, pose)
    np.testing.assert_allclose(pose, np.c_[warp, 150 - warp @ (150, 150)], atol=0.01, rtol=0.01)


@quick
@given(seeds)
def test_harmonics_give_the_error_and_correlation_of_samples(seed):
    pyramid = pyramid_of(PICTURE)
    found = np.zeros(1, frames.COMPARISON)[0]
    (one, seen), (other, known) = (describe(shape_and_its_image(seed + k)[3], pyramid) for k in (0, 1))
    frames.compare_everywhere(seen[0], known[0], found)
    frames.compare_patterns(seen[0], known[0], 1e-4, found)
    z, m = (outline["x"][0] + 1j * outline["y"][0] for outline in (one, other))
    a, b = (x["pattern"][0, :, :12] + 1j * x["pattern"][0, :, 16:28] for x in (seen, known))
    for point in range(SAMPLES):
        rotation = found["cos"][2 * point] + 1j * found["sin"][2 * point]
        errors = [
            np.mean(np.abs(np.roll(z, -point) - t * m) ** 2)
            for t in (rotation, rotation * 1.0j**0.1, rotation / 1.0j**0.1)
        ]
        assert found["shape_error"][2 * point] == pytest.approx(errors[0], abs=0.004)
        assert errors[0] == min(errors)
        correlation = 1e-4 * (a * np.conj(b) * rotation ** np.arange(12)).real.sum()
        assert found["correlation"][2 * point] == pytest.approx(correlation, abs=1e-3)
