"""The sweep for neighbours, against a search of all points."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.stages import quick, scene_outlines, seeds

from vitrail.recognition.features.outlines import MIN_PART, near
from vitrail.recognition.features.sweep import points_within, sweep_of


@quick
@given(seeds, st.sampled_from([10, 500, 50_000]))
def test_the_sweep_lists_the_points_of_a_group_in_a_box(seed, extent):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-0.2 * extent, extent, (300, 2)).astype(np.float32)
    groups = rng.integers(3, size=300)
    sweep = sweep_of(points, groups, 3)
    found = np.zeros(301, np.uint32)
    for index, reach in enumerate(rng.uniform(0, 0.5 * extent, 20)):
        count = points_within(sweep, groups[index], *points[index], reach, found)
        inside = (np.abs(points - points[index]).max(1) <= reach) & (groups == groups[index])
        assert sorted(found[:count]) == np.flatnonzero(inside).tolist()


def test_near_outlines_are_those_that_a_search_of_all_finds():
    outlines = scene_outlines()
    hubs = np.argsort(-outlines["radius"])[100:105]
    distances = np.abs(outlines["centre"][:, None] - outlines["centre"][hubs]).max(2)
    radii = outlines["radius"][hubs]
    expected = ((distances <= 2 * radii) & (outlines["radius"][:, None] > MIN_PART * radii)).any(1)
    assert 5 < expected.sum() < len(outlines)
    assert np.array_equal(near(outlines, hubs, 2.0), expected)
