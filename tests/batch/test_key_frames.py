import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from vitrail.batch import scheduling
from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.batch.key_frames import by_key_frames


class Holding:
    """Every third frame is a key. Each frame gets the last key's value, one frame late."""

    def __init__(self):
        self.held = []

    def is_key(self, frame):
        return frame.frame % 3 == 0

    def add(self, frame, value):
        settled = self.held
        self.held = [replace(frame, payload=value or settled[0].payload)]
        return settled

    def finish(self):
        return self.held


def frames(source, count):
    return (WorkItem(source, np.zeros(100, np.uint8), number) for number in range(count))


def task(item):
    if item.source == "bad" and item.frame == 3:
        raise ValueError
    return f"{item.source}{item.frame}"


def results(plan):
    steps = by_key_frames(functools.partial(scheduling.in_order, task, jobs=2), plan, Holding)
    return (step.payload if isinstance(step, WorkItem) else step.value or "error" for step in steps)


def test_videos_and_pictures_keep_their_order_and_share_nothing():
    broken = Outcome(WorkItem("b", Path()), error=OSError())
    plan = [*frames("a", 4), *frames("a", 2), WorkItem("still", Path()), *frames("b", 1), broken]
    assert list(results(plan)) == ["a0", "a0", "a0", "a3", "a0", "a0", "stillNone", "b0", "error"]


def test_a_video_ends_at_its_first_failure_and_the_next_goes_on():
    assert list(results([*frames("bad", 8), *frames("a", 1)])) == ["bad0", "bad0", "error", "a0"]


def test_the_frames_that_wait_are_bounded_by_their_memory(monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_FRAME_BYTES", 250)
    plan = frames("a", 100)
    next(results(plan))
    assert next(plan).frame <= 6
