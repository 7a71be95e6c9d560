"""A batch over files that goes on from where it stopped."""

import functools
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vitrail.batch.folder import Folder
from vitrail.batch.hashes import code_hash, hash_of
from vitrail.batch.inputs import IsBundle, Outcome, WorkItem, work_items_of
from vitrail.batch.scheduling import in_order
from vitrail.batch.workers import without_pixels
from vitrail.core.errors import InputError


@dataclass(frozen=True)
class Product:
    """What a command makes of one work item."""

    record: dict[str, Any]  # what `json` can write
    files: Mapping[str, bytes] = field(default_factory=dict)  # by their paths in the output folder


@dataclass(frozen=True)
class Batch:
    """One task over many files. With a folder, each result is kept there as soon as it is known.

    Attributes:
        task: It must pickle, to run on a cluster.
        recipe: Everything but the picture that the task's product depends on, as `json` can write it.
    """

    task: Callable[[WorkItem], Product]
    recipe: object
    folder: Folder | None = None
    stride: int = 1
    jobs: int | None = None
    scheduler: str | None = None
    is_bundle: IsBundle | None = None

    def run(self, files: Sequence[str]) -> Generator[Outcome, None, None]:
        """Each work item's outcome, in order, with its product's record as the value."""
        hashes: dict[str, str] = {}  # of the files in hand, taken before they are read

        def plan() -> Iterator[WorkItem | Outcome]:
            for source in files:
                hashes[source] = self.input_hash(source)
                yield from self._steps(source, hashes[source])

        with closing(in_order(self.task, plan(), jobs=self.jobs, scheduler=self.scheduler)) as outcomes:
            for outcome in outcomes:
                while (oldest := next(iter(hashes))) != outcome.item.source:
                    del hashes[oldest]
                yield outcome if outcome.reused or outcome.error else self._kept(outcome, hashes[oldest])

    def input_hash(self, source: str) -> str:
        """What changes when a file, the recipe or vitrail does."""
        try:
            status = Path(source).stat()
        except OSError:
            return ""
        return hash_of(self._method, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @functools.cached_property
    def _method(self) -> str:
        return hash_of(code_hash(), self.recipe)

    def _steps(self, source: str, input_hash: str) -> Iterator[WorkItem | Outcome]:
        if self.is_bundle and self.is_bundle(Path(source)):  # Never kept: its parts may change unseen.
            return iter([WorkItem(source, Path(source).absolute())])
        if self.folder is None:
            return work_items_of(source, self.stride)
        return self._resumed(self.folder, source, input_hash)

    def _resumed(self, folder: Folder, source: str, input_hash: str) -> Iterator[WorkItem | Outcome]:
        def recalled(item: WorkItem) -> WorkItem | Outcome:
            item = replace(item, stem=folder.stem(source, item.frame))
            record = folder.recall(item.stem, input_hash)
            return item if record is None else Outcome(without_pixels(item), record, reused=True)

        # A video that was read to its end left a list of its frames, and if all are done it is not decoded.
        slot = f"frames/{hash_of(str(Path(source).absolute()), self.stride)}"
        known = [WorkItem(source, Path(source), *moment) for moment in folder.recall(slot, input_hash) or []]
        if known and all(isinstance(recalled(item), Outcome) for item in known):
            yield from map(recalled, known)
            return
        moments = []
        for step in work_items_of(source, self.stride):
            if isinstance(step, Outcome):
                yield step
                return
            moments += [] if step.frame is None else [(step.frame, step.time, step.share)]
            yield recalled(step)
        if moments:
            folder.keep(slot, input_hash, moments)

    def _kept(self, outcome: Outcome, input_hash: str) -> Outcome:
        product: Product = outcome.value
        try:
            if self.folder is not None and outcome.item.stem:
                self.folder.keep(outcome.item.stem, input_hash, product.record, product.files)
        except InputError as error:
            return Outcome(outcome.item, error=error)
        return Outcome(outcome.item, product.record)
