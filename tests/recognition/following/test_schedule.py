import numpy as np
import pytest

from vitrail.drawing.staged_videos import SCRIPTS, staged_video
from vitrail.recognition.following.schedule import SearchSchedule


def moments(pictures, rate=30):
    schedule = SearchSchedule()
    return [schedule.next(picture, number / rate) for number, picture in enumerate(pictures)]


@pytest.mark.parametrize(("rate", "gap"), [(2, 1), (10, 3), (25, 8), (30, 10), (60, 20), (240, 20)])
def test_searches_are_at_most_a_third_of_a_second_apart(rate, gap):
    searched = [moment.search for moment in moments([np.zeros((9, 9, 3), np.uint8)] * 45, rate)]
    assert np.flatnonzero(searched).tolist() == list(range(0, 45, gap))


def test_a_fast_pan_is_measured_and_is_no_cut():
    found = moments(picture for picture, _ in staged_video("fast pan", length=14))
    assert not any(moment.cut for moment in found[1:])
    truth = [-SCRIPTS["fast pan"](frame).camera for frame in range(14)]
    assert np.diff([moment.camera[0] for moment in found]) == pytest.approx(np.diff(truth), abs=3)


def test_another_scene_or_size_is_a_cut_and_other_light_is_not():
    one, other = (next(staged_video("spin", seed))[0] for seed in (0, 1))
    found = moments([one, one // 2, other, other[:200]])
    assert [(moment.cut, moment.search) for moment in found[1:]] == [
        (False, False),
        (True, True),
        (True, True),
    ]
