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

from vitrail.batch.inputs import Outcome, Shot
from vitrail.batch.stamps import code_stamp
from vitrail.batch.workers import Task, Workers, attempt, without_pixels
from vitrail.core.errors import VitrailError

RECOUNT_SECONDS = 2


class _Holder(distributed.WorkerPlugin):  # type: ignore[misc]
    """Holds the task on each worker. Unlike scattered data, it also reaches those that join or restart."""

    def __init__(self, task: Task) -> None:
        self.code, self.pickled = code_stamp(), pickle.dumps(task)
        self.task: Task | None = None

    def setup(self, worker: Any) -> None:
        if self.code == code_stamp():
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

    def start(shot: Shot) -> Callable[[], Outcome]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # A frame is sent once, to one worker.
            future = client.submit(functools.partial(_attempt, name, shot), key=f"vitrail-{uuid.uuid4().hex}")
        return functools.partial(_awaited, future, without_pixels(shot))

    @functools.lru_cache(maxsize=1)
    def threads(_period: float) -> int:
        return max(1, sum(client.nthreads().values()))

    with client:
        if not client.nthreads():
            print(f"vitrail: waiting for a worker to join {address}", file=sys.stderr)
        client.register_plugin(_Holder(task), name=name)
        try:
            yield Workers(start, lambda: threads(time.monotonic() // RECOUNT_SECONDS))
        except (OSError, CancelledError) as error:
            raise VitrailError(f"the Dask scheduler at {address} was lost: {error}") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(name)


def _attempt(name: str, shot: Shot) -> Outcome:
    worker = distributed.get_worker()
    task = worker.plugins[name].task
    if task is None:
        raise VitrailError(f"the worker at {worker.address} has another version of vitrail: install this one")
    return attempt(task, shot)


def _awaited(future: Any, shot: Shot) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except distributed.KilledWorker:
        return Outcome(shot, error=VitrailError(f"{shot.source} was in hand on several workers as they died"))
    return outcome
