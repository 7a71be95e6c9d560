"""Workers on a Dask cluster."""

import functools
import pickle
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from vitrail.batch.hashes import code_hash
from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.batch.workers import Task, Workers, attempt, without_pixels
from vitrail.core.errors import VitrailError

RECOUNT_SECONDS = 2


class _Holder(distributed.WorkerPlugin):  # type: ignore[misc]
    """Holds the task on each worker. Unlike scattered data, it also reaches those that join or restart."""

    def __init__(self, task: Task) -> None:
        self.code = code_hash()
        self.pickled = pickle.dumps(task)
        self.task: Task | None = None

    def setup(self, worker: Any) -> None:
        if self.code == code_hash():
            self.task = pickle.loads(self.pickled)
        self.pickled = b""


@contextmanager
def cluster_workers(task: Task, address: str) -> Iterator[Workers]:
    """The workers of a scheduler, each of which is sent the task once."""
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VitrailError(f"no Dask scheduler answers at {address}: {error}") from error
    name = f"vitrail-{uuid.uuid4().hex}"
    was_alone = False

    def start(item: WorkItem) -> Callable[[], Outcome]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # A frame is sent once, to one worker.
            future = client.submit(functools.partial(_attempt, name, item), key=f"vitrail-{uuid.uuid4().hex}")
        return functools.partial(_awaited, future, without_pixels(item), notice_if_alone)

    @functools.lru_cache(maxsize=1)
    def threads(_period: float) -> int:
        return max(1, sum(client.nthreads().values()))

    def notice_if_alone() -> None:
        nonlocal was_alone
        is_alone = not client.nthreads()
        if is_alone and not was_alone:
            print(f"vitrail: waiting for a worker to join {address}", file=sys.stderr)
        was_alone = is_alone

    with client:
        notice_if_alone()
        client.register_plugin(_Holder(task), name=name)
        try:
            yield Workers(start, lambda: threads(time.monotonic() // RECOUNT_SECONDS))
        except (OSError, CancelledError) as error:
            raise VitrailError(f"the Dask scheduler at {address} was lost: {error}") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(name)


def _attempt(name: str, item: WorkItem) -> Outcome:
    worker = distributed.get_worker()
    task = worker.plugins[name].task
    if task is None:
        raise VitrailError(f"the worker at {worker.address} has another version of vitrail: install this one")
    return attempt(task, item)


def _awaited(future: Any, item: WorkItem, meanwhile: Callable[[], None]) -> Outcome:
    while not future.done():
        try:
            future.exception(timeout=RECOUNT_SECONDS)
        except TimeoutError:
            meanwhile()
    try:
        outcome: Outcome = future.result()
    except distributed.KilledWorker:
        return Outcome(item, error=VitrailError(f"{item.source} was in hand on several workers as they died"))
    return outcome
