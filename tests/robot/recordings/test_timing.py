import numpy as np
import pytest

from vitrail.robot.recordings.timing import paired_by_time


@pytest.mark.parametrize("seed", range(30))
def test_partners_are_each_others_nearest_within_the_gap(seed):
    random = np.random.default_rng(seed)
    first, second = (np.sort(random.random(random.integers(12))).tolist() for _ in range(2))

    def nearest(times, time):
        return min(times, key=lambda other: abs(other - time), default=None)

    expected = [
        other if other and abs(other - time) <= 0.1 and nearest(first, other) == time else None
        for time in first
        for other in [nearest(second, time)]
    ]
    streams = (zip(times, times, strict=True) for times in (first, second))
    assert [partner for _, _, partner in paired_by_time(*streams, 0.1)] == expected
