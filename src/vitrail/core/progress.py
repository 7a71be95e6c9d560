"""Progress on standard error: a bar on a terminal, and else a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 30  # between lines


@contextmanager
def progress(total: int, log_seconds: float = LOG_SECONDS) -> Iterator[Callable[[float, str], None]]:
    """Yield what takes how much of the total is done, and a few words on it."""
    logged = time.monotonic()

    def log(done: float, words: str) -> None:
        nonlocal logged
        if time.monotonic() - logged > log_seconds:
            logged = time.monotonic()
            print(f"vitrail: {done / total:.0%}, {words}", file=sys.stderr)

    if not (sys.stderr and sys.stderr.isatty()):
        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, words: bar.update(task, completed=done, description=words)
