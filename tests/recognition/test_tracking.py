from dataclasses import replace

import numpy as np
import pytest
from support.batch import detection, detections

from vitrail.recognition.tracking import Tracker, link

RATE = 30


def frame(number, *items):
    return detections(*items, frame=number, time=number / RATE)


def drive(signs, stride, seed):
    """A car at 54 km/h passes signs of 0.7 m at (name, across, up, ahead). One in ten goes unseen."""
    random = np.random.default_rng(seed)
    for number in range(0, 12 * RATE, stride):
        seen = {}
        for index, (name, across, up, ahead) in enumerate(signs):
            scale = 1400 / max(ahead - 15 * number / RATE, 1e-3)
            x, y, side = np.array([960 + across * scale, 540 - up * scale, 0.7 * scale]) + random.normal(
                0, 0.7, 3
            )
            if side > 18 and 0 < x < 1920 - side and y > 0 and random.random() > 0.1:
                seen[index] = detection(name, x, y, side)
        yield list(seen), frame(number, *seen.values())


@pytest.mark.parametrize("stride", [1, 3, 10])
@pytest.mark.parametrize("seed", range(5))
def test_each_sign_on_a_drive_is_one_track(stride, seed):
    signs = [("30", 4, 2, 60), ("yield", 4, 2.8, 60), ("30", -4, 2, 60), ("30", 4, 2, 100), ("30", 4, 2, 125)]
    tracker = Tracker()
    pairs = set()
    for truth, found in drive(signs, stride, seed):
        pairs.update(zip(truth, tracker.update(found), strict=True))
    assert len(pairs) == len(tracker.tracks) == len(signs)


def test_a_far_misreading_takes_the_name_and_best_frame_of_the_near_view():
    views = [("80", 20, 0.9)] * 4 + [("30", 30, 0.999), ("30", 40, 0.998), ("30", 45, 0.7)]
    (track,) = link(
        frame(n, detection(name, 100 - side / 2, 100 - side / 2, side, sure))
        for n, (name, side, sure) in enumerate(views)
    )
    assert (track.name, track.first, track.last, track.sightings, track.best.frame) == ("30", 0, 6, 7, 5)


def test_the_best_frame_shows_the_whole_object():
    leaving = replace(detection(x=-10, side=40), xyxy=np.array([0, 0, 30, 40]))
    assert link([frame(0, detection(side=30)), frame(1, leaving)])[0].best.frame == 0


@pytest.mark.parametrize(("gap", "count"), [(20, 1), (45, 2)])
def test_a_track_outlives_a_short_gap_only(gap, count):
    assert len(link(frame(n, *([] if 3 < n <= 3 + gap else [detection()])) for n in range(60))) == count


def test_like_objects_in_a_row_keep_their_numbers_as_the_camera_pans():
    tracker = Tracker()
    for n in range(10):
        assert tracker.update(detections(*(detection(x=30 * i + 12 * n) for i in range(4)))) == [1, 2, 3, 4]
