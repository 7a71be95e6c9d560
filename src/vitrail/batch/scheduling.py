"""Running one task on many work items: side by side, in order, and only a few at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.batch.workers import Task, Workers, attempt
from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.parallel import usable_cores

AHEAD = 4  # work items in hand for each thread, so that one slow picture leaves no other thread idle
MAX_FRAME_BYTES = 192 << 20  # of the frames that wait between the key frames in hand


def in_order(
    task: Task, plan: Iterable[WorkItem | Outcome], *, jobs: int | None = None, scheduler: str | None = None
) -> Generator[Outcome, None, None]:
    """The task's outcome for each work item of a plan, in order. Outcomes in the plan keep their place.

    Args:
        task: What to do with a work item. What it raises becomes that outcome's error.
        plan: It is read only a few work items ahead, so it may be endless.
        jobs: How many threads to use; all cores by default.
        scheduler: The address of a Dask scheduler, whose workers run the task instead.
    """
    waiting: deque[Outcome | Callable[[], Outcome]] = deque()
    frame_bytes: deque[int] = deque()  # of the frames among those that only keep their place

    def beyond(limit: int) -> Iterator[Outcome]:
        while waiting and (
            isinstance(waiting[0], Outcome)
            or len(waiting) - len(frame_bytes) > limit
            or sum(frame_bytes) > MAX_FRAME_BYTES
        ):
            first = waiting.popleft()
            if _bytes_held(first):
                frame_bytes.popleft()
            yield first if isinstance(first, Outcome) else first()

    with _threads(task, jobs) if scheduler is None else _cluster(task, scheduler) as workers:
        for step in plan:
            waiting.append(step if isinstance(step, Outcome) else workers.start(step))
            frame_bytes.extend(filter(None, [_bytes_held(step)]))
            yield from beyond(AHEAD * workers.threads())
        yield from beyond(0)


def _bytes_held(step: object) -> int:
    return getattr(step.item.picture, "nbytes", 0) if isinstance(step, Outcome) else 0


def check_jobs(jobs: int | None) -> None:
    """Refuse a number of threads that could do nothing."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}: give 1 or more, or leave it out to use all cores")


@contextmanager
def _threads(task: Task, jobs: int | None) -> Iterator[Workers]:
    count = jobs or usable_cores()
    pool = ThreadPoolExecutor(count, thread_name_prefix="vitrail")
    try:
        yield Workers(lambda item: pool.submit(attempt, task, item).result, lambda: count)
    finally:
        pool.shutdown(cancel_futures=True)


def _cluster(task: Task, address: str) -> AbstractContextManager[Workers]:
    try:
        from vitrail.batch.cluster import cluster_workers
    except ModuleNotFoundError as error:
        raise MissingExtraError("A scheduler", "cluster") from error
    return cluster_workers(task, address)
