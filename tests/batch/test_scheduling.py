import itertools
import sys
import threading
import time
from pathlib import Path

import pytest

from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.batch.scheduling import AHEAD, in_order
from vitrail.core.errors import MissingExtraError


def items(numbers):
    return (WorkItem("clip", Path(), number) for number in numbers)


def test_outcomes_keep_their_order_whatever_the_work_takes():
    def task(item):
        time.sleep(0.002 * (item.frame * 7 % 5))
        return 10 // (item.frame - 3)

    plan = [Outcome(item, "known") if item.frame % 4 == 1 else item for item in items(range(30))]
    outcomes = list(in_order(task, plan, jobs=3))
    expected = ["known" if n % 4 == 1 else None if n == 3 else 10 // (n - 3) for n in range(30)]
    assert [outcome.value for outcome in outcomes] == expected
    assert [outcome.item.frame for outcome in outcomes if outcome.error] == [3]


def test_the_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=30)
    assert not any(outcome.error for outcome in in_order(lambda _: meeting.wait(), items(range(9)), jobs=3))


def test_an_endless_plan_is_read_a_little_ahead_and_can_be_left():
    numbers, before = itertools.count(), threading.active_count()
    outcomes = in_order(lambda item: item.frame, items(numbers), jobs=2)
    assert [outcome.value for outcome in itertools.islice(outcomes, 100)] == list(range(100))
    outcomes.close()
    assert next(numbers) <= 100 + 2 * AHEAD
    assert threading.active_count() <= before


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "vitrail.batch.cluster", raising=False)
    with pytest.raises(MissingExtraError, match="cluster"):
        next(in_order(repr, [], scheduler="unused"))
