import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.regions import patches, slow_partition, sorted_arcs

import vitrail
from vitrail.regions import greedy
from vitrail.regions.arcs import arc_keys
from vitrail.regions.union_find import counting_order

RULES = [
    {"k": 300},
    {"k": 37.5, "min_size": 9},
    {"threshold": 5},
    {"threshold": 3, "k": 20, "min_size": 4},
    {"threshold": 2, "temperature": 1.5, "seed": 3, "min_size": 3},
]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("connectivity", [4, 8])
def test_both_rules_equal_the_slow_version(rule, connectivity):
    picture = patches(connectivity)
    method = (
        {"method": "energy", "border_limit": math.inf} if "threshold" in rule else {"method": "felzenszwalb"}
    )
    found = vitrail.segment(picture, connectivity=connectivity, **method, **{"min_size": 1, **rule})
    keys = arc_keys(picture, sigma=0.8, metric="rgb", connectivity=connectivity, mask=None)
    assert 1 < len(found) < 600
    assert np.array_equal(found.labels, slow_partition(keys, **rule)[0])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    arrays(
        np.uint8, st.tuples(st.integers(1, 8), st.integers(1, 8)), elements=st.sampled_from([0, 3, 9, 255])
    ),
    st.sampled_from([0, 4, 30, 1e6]),
    st.integers(0, 6),
    st.sampled_from([4, 8]),
)
def test_ties_fall_as_in_the_slow_version(grey, k, min_size, connectivity):
    picture = np.dstack([grey] * 3)
    found = vitrail.segment(
        picture, method="felzenszwalb", k=k, sigma=0, min_size=min_size, connectivity=connectivity
    )
    keys = arc_keys(picture, sigma=0, metric="rgb", connectivity=connectivity, mask=None)
    assert np.array_equal(found.labels, slow_partition(keys, k=k, min_size=min_size)[0])


@pytest.mark.parametrize("rule", [{"k": 150}, {"threshold": 4}, {"threshold": 3, "k": 40}])
@pytest.mark.parametrize("seed", range(3))
def test_the_result_is_not_over_segmented(rule, seed):
    """Joining any two neighbours would add energy: their lightest arc is above the Sim of one of them."""
    keys = arc_keys(patches(seed), sigma=0.8, metric="rgb", connectivity=4, mask=None)
    labels = greedy.partition(greedy.sort_arcs(keys), **rule).ravel()
    similarity = slow_partition(keys, **rule)[1]
    between = [(weight, p, q) for weight, p, q in sorted_arcs(keys) if labels[p] != labels[q]]
    assert between
    assert all(weight > min(similarity[p], similarity[q]) for weight, p, q in between)


@pytest.mark.parametrize(("k", "count"), [(160_001, 1), (159_999, 2)])
def test_sizes_past_sixteen_bits_are_exact(k, count):
    picture = np.zeros((400, 400, 3), np.uint8)
    picture[200:, :, 0] = 2  # The halves merge if 2 <= k / 80,000.
    assert len(vitrail.segment(picture, method="felzenszwalb", k=k, sigma=0)) == count


def test_a_merge_that_adds_energy_has_the_metropolis_probability():
    pairs = np.zeros((1, 12_000, 3), np.uint8)
    pairs[0, :, 0] = np.tile([0, 10, 200, 210], 3000)
    options = {"sigma": 0, "threshold": 4, "temperature": 5, "min_size": 1, "border_limit": math.inf}
    first, again, other = (
        vitrail.segment(pairs, method="energy", seed=seed, **options) for seed in (0, 0, 1)
    )
    assert (12_000 - len(first)) / 6000 == pytest.approx(math.exp(-(10 - 4) / 5), abs=0.02)
    assert np.array_equal(first.labels, again.labels)
    assert not np.array_equal(first.labels, other.labels)


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_the_sort_is_stable(count):
    keys = np.random.default_rng(0).integers(0, 50, count, np.uint16)
    order, starts = counting_order(keys, 50)
    assert np.array_equal(order, np.argsort(keys, kind="stable"))
    assert np.array_equal(starts, np.searchsorted(keys[order], np.arange(51)))
