"""Running a task on a video's key frames alone, and working out the other frames from those, in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, Protocol, TypeAlias

from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.batch.workers import without_pixels

Step: TypeAlias = WorkItem | Outcome


class Propagation(Protocol):
    """Carries the results of one video's key frames over to all of its frames."""

    def is_key(self, frame: WorkItem) -> bool:
        """Whether the task must run on the next frame. This is asked some frames ahead of `add`."""

    def add(self, frame: WorkItem, value: Any) -> list[WorkItem]:
        """Take the next frame, with the task's value if it is a key frame. Return those that are settled.

        Each has its result as its `payload`.
        """

    def finish(self) -> list[WorkItem]:
        """The frames that are left at the end."""


def by_key_frames(
    run: Callable[[Iterable[Step]], Generator[Outcome, None, None]],
    plan: Iterable[Step],
    start: Callable[[], Propagation],
) -> Generator[Step, None, None]:
    """A plan's frames with their results as payloads, and the outcomes of its other steps, in order.

    Args:
        run: Gives the task's outcome for each step of a plan, as `in_order` does.
        plan: Each video's frames start at 0. A video ends at its first frame that fails.
        start: Makes the propagation for one video.
    """
    held: deque[tuple[Step, Propagation | None]] = deque()  # An outcome comes back without its pixels.

    def thinned() -> Iterator[Step]:
        propagation = None
        for step in plan:
            if isinstance(step, Outcome) or step.frame is None:
                held.append((step, None))
                yield step
                continue
            propagation = propagation if propagation and step.frame else start()
            held.append((step, propagation))
            yield step if propagation.is_key(step) else Outcome(step)

    current = failed = None
    with closing(run(thinned())) as outcomes:
        for outcome in outcomes:
            step, propagation = held.popleft()
            if current and current is not failed and current is not propagation:
                yield from current.finish()
            current = propagation
            if propagation is None or isinstance(step, Outcome):
                yield outcome
            elif propagation is not failed:
                try:
                    if outcome.error:
                        raise outcome.error
                    settled = propagation.add(step, outcome.value)
                except Exception as error:
                    failed = propagation
                    yield Outcome(without_pixels(step), error=error)
                else:
                    yield from settled
    if current and current is not failed:
        yield from current.finish()
