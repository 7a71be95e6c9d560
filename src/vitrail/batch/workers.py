"""Running one task on many shots: side by side, in order, and only a few at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from vitrail.batch.inputs import Outcome, Shot
from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.parallel import usable_cores

Task: TypeAlias = Callable[[Shot], Any]

AHEAD = 4  # shots in hand for each thread, so that one slow picture leaves no other thread idle


class Workers(NamedTuple):
    """Threads, here or on a cluster, that hold a task."""

    start: Callable[[Shot], Callable[[], Outcome]]  # gives what waits for the outcome
    threads: Callable[[], int]  # now; a cluster may grow


def in_order(
    task: Task, plan: Iterable[Shot | Outcome], *, jobs: int | None = None, scheduler: str | None = None
) -> Generator[Outcome, None, None]:
    """The outcome of the task for each shot of a plan, in its order. Outcomes in the plan keep their place.

    Args:
        task: What to do with a shot. What it raises becomes that outcome's error.
        plan: It is read only a few shots ahead, so it may be endless.
        jobs: How many threads to use; all cores by default.
        scheduler: The address of a Dask scheduler, whose workers run the task instead.
    """
    waiting: deque[Outcome | Callable[[], Outcome]] = deque()

    def beyond(limit: int) -> Iterator[Outcome]:
        while waiting and (len(waiting) > limit or isinstance(waiting[0], Outcome)):
            first = waiting.popleft()
            yield first if isinstance(first, Outcome) else first()

    with _threads(task, jobs) if scheduler is None else _cluster(task, scheduler) as workers:
        for step in plan:
            waiting.append(step if isinstance(step, Outcome) else workers.start(step))
            yield from beyond(AHEAD * workers.threads())
        yield from beyond(0)


def attempt(task: Task, shot: Shot) -> Outcome:
    """Run the task on one shot. The outcome holds no pixels of it, so it is light to send and to keep."""
    try:
        return Outcome(without_pixels(shot), task(shot))
    except Exception as error:
        return Outcome(without_pixels(shot), error=error)


def without_pixels(shot: Shot) -> Shot:
    """The shot with its file in place of its picture."""
    return replace(shot, picture=Path(shot.source).absolute())


def check_jobs(jobs: int | None) -> None:
    """Refuse a number of threads that could do nothing."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}: give 1 or more, or leave it out to use all cores")


@contextmanager
def _threads(task: Task, jobs: int | None) -> Iterator[Workers]:
    count = jobs or usable_cores()
    pool = ThreadPoolExecutor(count, thread_name_prefix="vitrail")
    try:
        yield Workers(lambda shot: pool.submit(attempt, task, shot).result, lambda: count)
    finally:
        pool.shutdown(cancel_futures=True)


def _cluster(task: Task, address: str) -> AbstractContextManager[Workers]:
    try:
        from vitrail.batch.cluster import cluster_workers
    except ModuleNotFoundError as error:
        raise MissingExtraError("A scheduler", "cluster") from error
    return cluster_workers(task, address)
