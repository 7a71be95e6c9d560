"""The kernels of stereo matching, against slow and obvious versions."""

import numpy as np
import pytest

from vitrail.depth.stereo.densifying import (
    COLOUR_SCALE,
    MEDIAN_RADIUS,
    colour_median,
    continue_to_left_border,
    fill_from_behind,
    region_planes,
)
from vitrail.depth.stereo.sgbm import left_right_check
from vitrail.regions.union_find import counting_order


def test_left_right_check_matches_its_definition():
    left, right = np.random.default_rng(0).integers(-1, 5, (2, 6, 40)).astype(np.int16) * 16
    for (y, x), kept in np.ndenumerate(left_right_check(left, right, -16)):
        there = x - left[y, x] // 16
        agrees = 3 <= there < 40 and right[y, there] >= 0 and abs(right[y, there] - left[y, x]) <= 16
        assert kept == (left[y, x] if agrees else -16)


def test_gaps_are_filled_from_the_farther_side():
    row = np.array([[np.nan, 20, np.nan, np.nan, 5, np.nan, 30, np.nan]], np.float32)
    assert fill_from_behind(row).tolist() == [[20, 20, 5, 5, 5, 5, 30, 30]]


def test_a_region_gets_its_plane_despite_holes_and_outliers():
    rng = np.random.default_rng(0)
    y, x = np.indices((30, 60))
    plane = 20 + 0.2 * x - 0.1 * y
    measured = np.where((rng.random(x.shape) < 0.15) | (x >= 40), rng.uniform(0, 60, x.shape), plane)
    measured[rng.random(x.shape) < 0.4] = np.nan
    planar = region_planes(
        measured.astype(np.float32), *counting_order((x >= 40).astype(np.int32).ravel(), 2)
    )
    np.testing.assert_allclose(planar[:, :40], plane[:, :40], atol=0.1)
    assert np.isnan(planar[:, 40:]).all()


def test_colour_median_matches_its_definition():
    rng = np.random.default_rng(0)
    radius = MEDIAN_RADIUS
    values = rng.integers(3, 12, (14, 25)).astype(np.float32)
    votes = rng.random((14, 25), np.float32)
    rgb = rng.integers(0, 60, (14, 25, 3), np.uint8)
    chosen = rng.random((14, 25)) < 0.7
    for (y, x), found in np.ndenumerate(colour_median(values, rgb, votes, chosen)):
        near = np.s_[max(y - radius, 0) : y + radius + 1 : 2, max(x - radius, 0) : x + radius + 1 : 2]
        weights = votes[near] * np.exp(-np.abs(rgb[near] - rgb[y, x].astype(int)).sum(axis=2) / COLOUR_SCALE)
        median = np.quantile(values[near], 0.5, weights=weights, method="inverted_cdf")
        assert found == pytest.approx(median if chosen[y, x] else values[y, x], abs=1e-3)


def test_each_gap_takes_the_lesser_of_the_measurements_around_it():
    rng = np.random.default_rng(0)
    measured = (10 * rng.integers(1, 9, (8, 30))).astype(np.float32)
    measured[rng.random(measured.shape) < 0.5] = np.nan
    for (y, x), found in np.ndenumerate(fill_from_behind(measured)):
        known = np.flatnonzero(np.isfinite(measured[y]))
        ends = [*known[known <= x][-1:], *known[known >= x][:1]]
        assert found == measured[y, ends].min()


def test_a_plane_is_continued_to_the_left_border_and_a_rough_surface_is_not():
    y, x = np.indices((80, 90))
    plane = 20 + 0.2 * x - 0.1 * y
    rough = np.random.default_rng(0).uniform(0, 40, x.shape)
    dense = np.where(x < 10, 0, np.where(y < 40, plane, rough)).astype(np.float32)
    continue_to_left_border(dense, x >= 10, np.full(x.shape, np.nan, np.float32))
    np.testing.assert_allclose(dense[:28], plane[:28], atol=0.1)
    assert not dense[50:, :10].any()
