"""Reading the scene under a template and fitting its colours, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from support.verifying import KINDS, laid

from vitrail.recognition.features.pyramid import yuv_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.verify.photometry import OUTLIER, RIDGE
from vitrail.recognition.verify.workspace import ALIGNMENT_PLANES, CONSTANT


@pytest.mark.parametrize("seed", range(3))
def test_the_scene_is_interpolated_under_the_warp(seed):
    at = laid("mark", seed, size=34)
    x, y = np.moveaxis(posed(np.dstack([at.u, at.v]), at.work["warp"]), 2, 0) - 0.5
    channels = np.moveaxis(at.pyramid.octave(0)[..., :3], 2, 0).astype(float)
    expected = yuv_of(*(map_coordinates(one, [y, x], order=1, mode="nearest") for one in channels))
    np.testing.assert_allclose(at.seen, expected * at.work["gains"][:, None, None], atol=0.02)
    assert np.array_equal(at.inside, (np.minimum(x, y) >= -0.5) & (np.maximum(x, y) <= 119.5))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_the_prediction_is_a_weighted_ridge_regression(kind, seed):
    at = laid(kind, seed)
    planes = at.planes[:ALIGNMENT_PLANES].reshape(ALIGNMENT_PLANES, -1)
    weighted = planes * at.weight.ravel()
    normal = weighted @ planes.T
    normal += RIDGE * normal[CONSTANT, CONSTANT] * np.diag(np.arange(ALIGNMENT_PLANES) != CONSTANT)
    expected = np.linalg.solve(normal, weighted @ at.seen.reshape(3, -1).T).T @ planes
    np.testing.assert_allclose(at.predicted.reshape(3, -1), expected, atol=0.2)
    squares = ((at.seen - at.predicted) ** 2).sum(0)
    limit = OUTLIER * np.average(squares, weights=at.weight) + 0.25
    np.testing.assert_allclose(at.robust, limit / (limit + squares), atol=1e-3)
