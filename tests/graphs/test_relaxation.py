import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrail.core.arrays import starts_of
from vitrail.graphs.relaxation import LabellingProblem, Schedule, relax


def problem_of(lengths, weight, null, table):
    ones, others = np.nonzero(table)
    links = starts_of(np.bincount(ones, minlength=len(weight))), others.astype(np.int32), table[ones, others]
    return LabellingProblem(starts_of(lengths), weight, null, *links)


def by_the_equations(owner, weight, null, table, schedule):
    def normalised(p, q):
        totals = q + np.bincount(owner, p, len(q))
        return p / totals[owner], q / totals

    p, q = normalised(weight, null)
    for _ in range(schedule.iterations):
        power = 2 if schedule.squared else 1
        p, q = normalised(p**power * (schedule.base_support + table @ p), q**power)
        p, q = normalised(np.where(p < schedule.prune_below, 0, p), q)
    return p, q


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.integers(0, 10**6),
    st.integers(0, 4),
    st.sampled_from([0.0, 0.02]),
    st.sampled_from([0.0, 0.5]),
    st.booleans(),
)
def test_sparse_relaxation_equals_the_dense_equations(seed, iterations, prune_below, base, squared):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, 5, 6)
    owner = np.repeat(np.arange(6), lengths)
    weight = rng.random(len(owner))
    null = rng.random(6) + 0.1
    table = np.float32(
        4 * rng.random((len(owner),) * 2) * (rng.random((len(owner),) * 2) < 0.4) * (owner[:, None] != owner)
    )
    schedule = Schedule(iterations, -1.0, prune_below, base, squared)
    found = relax(problem_of(lengths, weight, null, table), schedule)
    p, q = by_the_equations(owner, weight, null, table, schedule)
    np.testing.assert_allclose(np.r_[found.probability, found.null_probability], np.r_[p, q], atol=1e-6)


def test_agreeing_neighbours_beat_a_better_lone_label_and_it_stops_early():
    table = np.zeros((4, 4), np.float32)
    table[1, 2] = 30
    table[2, 1] = 30
    problem = problem_of([2, 1, 1], np.array([5.0, 1, 1, 1]), np.ones(3), table)
    found = relax(problem, Schedule(iterations=50, base_support=0.5))
    np.testing.assert_allclose(found.probability, [0, 1, 1, 0], atol=0.01)
    assert found.iterations < 15
