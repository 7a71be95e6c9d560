"""Running one picture's kernels side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeAlias

ParallelMap: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serially(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The `ParallelMap` that uses the calling thread alone."""
    return [function(item) for item in items]


@contextmanager
def thread_map(threads: int | None) -> Iterator[ParallelMap]:
    """A map over this many threads, or all cores. The pool ends with the block, so a fork inherits none."""
    threads = usable_cores() if threads is None else threads
    if threads <= 1:
        yield serially
        return
    with ThreadPoolExecutor(threads) as pool:
        yield lambda function, items: list(pool.map(function, items))
