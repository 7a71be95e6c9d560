"""What threads and clusters have in common: a task, and one attempt at it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from vitrail.batch.inputs import Outcome, WorkItem

Task: TypeAlias = Callable[[WorkItem], Any]


class Workers(NamedTuple):
    """Threads, here or on a cluster, that hold a task."""

    start: Callable[[WorkItem], Callable[[], Outcome]]  # gives what waits for the outcome
    threads: Callable[[], int]  # now; a cluster may grow


def attempt(task: Task, item: WorkItem) -> Outcome:
    """Run the task on one work item. The outcome holds no pixels, so it is light to send and to keep."""
    try:
        return Outcome(without_pixels(item), task(item))
    except Exception as error:
        return Outcome(without_pixels(item), error=error)


def without_pixels(item: WorkItem) -> WorkItem:
    """The work item with its file in place of its picture."""
    return replace(item, picture=Path(item.source).absolute(), payload=None)
