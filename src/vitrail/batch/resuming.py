"""A batch over files that goes on from where it stopped."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from vitrail.batch.hashes import code_hash, hash_of
from vitrail.batch.inputs import IsBundle, Outcome, Reader, WorkItem, work_items_of
from vitrail.batch.key_frames import Propagation, Step, by_key_frames
from vitrail.batch.output.folder import Folder, Slot
from vitrail.batch.scheduling import in_order
from vitrail.batch.video.reading import is_video
from vitrail.batch.workers import without_pixels
from vitrail.core.errors import InputError
from vitrail.core.pdf import is_pdf


@dataclass(frozen=True)
class Product:
    """What a command makes of one work item."""

    record: dict[str, Any]  # what `json` can write
    files: Mapping[str, bytes] = field(default_factory=dict)  # by their paths in the output folder


class Following(NamedTuple):
    """How every frame of a video gets its product, from the records of the key frames."""

    start: Callable[[], Propagation]
    finish: Callable[[WorkItem], Product]  # takes a frame with its payload


@dataclass(frozen=True)
class Batch:
    """One task over many files. With a folder, each result is kept there as soon as it is known.

    Attributes:
        command: Whose results they are. See `Slot`.
        task: It must pickle, to run on a cluster.
        recipe: Everything but the picture that the task's product depends on, as `json` can write it.
        following: With it, the task sees only the key frames of a video.
    """

    command: str
    task: Callable[[WorkItem], Product]
    recipe: object
    folder: Folder | None = None
    stride: int = 1
    dpi: float | None = None
    jobs: int | None = None
    scheduler: str | None = None
    is_bundle: IsBundle | None = None
    reader: Reader | None = None
    following: Following | None = None

    def run(self, files: Sequence[str]) -> Generator[Outcome, None, None]:
        """Each work item's outcome, in order, with its product's record as the value."""
        plan = itertools.chain.from_iterable(map(self._steps, files))
        with ExitStack() as stack:
            if self.following:
                frames = stack.enter_context(
                    closing(by_key_frames(self._searched, plan, self.following.start))
                )
                outcomes = in_order(self.following.finish, map(self._recalled, frames), jobs=self.jobs)
            else:
                outcomes = in_order(self.task, plan, jobs=self.jobs, scheduler=self.scheduler)
            for outcome in stack.enter_context(closing(outcomes)):
                yield outcome if outcome.reused or outcome.error else self._kept(outcome)

    def result_hash(self, source: str) -> str:
        """What changes when a file, the recipe or vitrail does. A file is hashed before it is read."""
        assert self.folder is not None
        dpi = self.dpi if is_pdf(Path(source)) else None
        if self.reader:
            content = self.folder.stems.input(source, self.reader.name(source)).content
            return hash_of(self._method, content, self.reader.fingerprint(source))
        stride = self.stride if self.following and self.stride > 1 and is_video(Path(source)) else None
        return hash_of(self._method, self.folder.stems.input(source).content, dpi, stride)

    @functools.cached_property
    def _method(self) -> str:
        return hash_of(code_hash(), self.recipe)

    def _work_items(self, source: str) -> Iterator[WorkItem | Outcome]:
        return self.reader.work_items(source) if self.reader else work_items_of(source, self.stride, self.dpi)

    def _steps(self, source: str) -> Iterator[WorkItem | Outcome]:
        path = Path(source).absolute()
        if self.is_bundle and self.is_bundle(path):  # Never kept: its parts may change unseen.
            return iter([WorkItem(source, path)])
        if self.folder is None or not path.is_file():
            return self._work_items(source)
        try:
            return self._resumed(self.folder, source, self.result_hash(source))
        except OSError as error:
            failure = InputError(f"{source} cannot be read: {error.strerror}")
            return iter([Outcome(WorkItem(source, path), error=failure)])

    def _resumed(self, folder: Folder, source: str, result_hash: str) -> Iterator[WorkItem | Outcome]:
        def recalled(item: WorkItem) -> WorkItem | Outcome:
            item = replace(item, stem=folder.stem(source, item.frame, item.page))
            record = folder.recall(Slot(self.command, source, item.stem), result_hash)
            return item if record is None else Outcome(without_pixels(item), record, reused=True)

        # A video that was read to its end left a list of its frames, and if all are done it is not decoded.
        key = f"frames/{folder.stem(source)}/{self.stride}"
        known = [WorkItem(source, Path(source), *moment) for moment in folder.noted(key, result_hash) or []]
        if known and all(isinstance(recalled(item), Outcome) for item in known):
            yield from map(recalled, known)
            return
        moments = []
        for step in self._work_items(source):
            if isinstance(step, Outcome):
                yield step
                return
            moments += [] if step.frame is None else [(step.frame, step.time, step.share)]
            followed = self.following and step.frame is not None  # It needs all the frames before it.
            yield replace(step, stem=folder.stem(source, step.frame)) if followed else recalled(step)
        if moments:
            folder.note(key, result_hash, moments)

    def _searched(self, plan: Iterable[Step]) -> Generator[Outcome, None, None]:
        """The task's outcomes. A key frame's is its bare record, which a stopped run need not make again."""

        def recalled(step: Step) -> Step:
            if self.folder and isinstance(step, WorkItem) and step.frame is not None and step.stem:
                record = self.folder.noted(f"key/{step.stem}", self.result_hash(step.source))
                return step if record is None else Outcome(without_pixels(step), record)
            return step

        outcomes = in_order(self.task, map(recalled, plan), jobs=self.jobs, scheduler=self.scheduler)
        with closing(outcomes):
            for outcome in outcomes:
                item = outcome.item
                if item.frame is not None and isinstance(outcome.value, Product):
                    outcome = Outcome(item, outcome.value.record)
                    if self.folder and item.stem:
                        self.folder.note(f"key/{item.stem}", self.result_hash(item.source), outcome.value)
                yield outcome

    def _recalled(self, step: Step) -> Step:
        if self.folder is None or isinstance(step, Outcome) or not step.stem:
            return step
        record = self.folder.recall(Slot(self.command, step.source, step.stem), self.result_hash(step.source))
        return step if record is None else Outcome(without_pixels(step), record, reused=True)

    def _kept(self, outcome: Outcome) -> Outcome:
        item = outcome.item
        product: Product = outcome.value
        try:
            if self.folder is not None and item.stem:
                slot = Slot(self.command, item.source, item.stem)
                self.folder.keep(slot, self.result_hash(item.source), product.record, product.files)
        except InputError as error:
            return Outcome(item, error=error)
        return Outcome(item, product.record)
