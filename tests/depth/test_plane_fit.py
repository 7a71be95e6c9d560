import numpy as np
import pytest

from vitrail.depth.plane_fit import fit_plane, no_points, with_point


@pytest.mark.parametrize("ridge", [0, 0.3])
def test_the_plane_is_that_of_ridge_regression(ridge):
    points = np.random.default_rng(0).normal(2, 1, (20, 3))
    sums = no_points()
    for point in points:
        sums = with_point(sums, *point)
    terms = np.column_stack([points[:, :2], np.ones(20)])
    expected = np.linalg.solve(terms.T @ terms + np.diag([ridge, ridge, 0]) * 20, terms.T @ points[:, 2])
    np.testing.assert_allclose(fit_plane(sums, ridge), expected)
