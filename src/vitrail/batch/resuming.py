"""A batch over files that goes on from where it stopped."""

import functools
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vitrail.batch.folder import Folder
from vitrail.batch.inputs import IsBundle, Outcome, Shot, shots_of
from vitrail.batch.stamps import code_stamp, stamp_of
from vitrail.batch.workers import in_order, without_pixels
from vitrail.core.errors import InputError


@dataclass(frozen=True)
class Product:
    """What a command makes of one shot."""

    record: dict[str, Any]  # what `json` can write
    files: Mapping[str, bytes] = field(default_factory=dict)  # by their paths in the output folder


@dataclass(frozen=True)
class Batch:
    """One task over many files. With a folder, each result is kept there as soon as it is known.

    Attributes:
        task: It must pickle, to run on a cluster.
        recipe: Everything but the picture that the task's product depends on, as `json` can write it.
    """

    task: Callable[[Shot], Product]
    recipe: object
    folder: Folder | None = None
    stride: int = 1
    jobs: int | None = None
    scheduler: str | None = None
    is_bundle: IsBundle | None = None

    def run(self, files: Sequence[str]) -> Generator[Outcome, None, None]:
        """Each shot's outcome, in order, with its product's record as the value."""
        stamps: dict[str, str] = {}  # of the files in hand, taken before they are read

        def plan() -> Iterator[Shot | Outcome]:
            for source in files:
                stamps[source] = self.stamp(source)
                yield from self._steps(source, stamps[source])

        with closing(in_order(self.task, plan(), jobs=self.jobs, scheduler=self.scheduler)) as outcomes:
            for outcome in outcomes:
                while (oldest := next(iter(stamps))) != outcome.shot.source:
                    del stamps[oldest]
                yield outcome if outcome.reused or outcome.error else self._kept(outcome, stamps[oldest])

    def stamp(self, source: str) -> str:
        """What changes when a file, the recipe or vitrail does."""
        try:
            status = Path(source).stat()
        except OSError:
            return ""
        return stamp_of(self._method, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @functools.cached_property
    def _method(self) -> str:
        return stamp_of(code_stamp(), self.recipe)

    def _steps(self, source: str, stamp: str) -> Iterator[Shot | Outcome]:
        if self.is_bundle and self.is_bundle(Path(source)):  # Never kept: its parts may change unseen.
            return iter([Shot(source, Path(source).absolute())])
        if self.folder is None:
            return shots_of(source, self.stride)
        return self._resumed(self.folder, source, stamp)

    def _resumed(self, folder: Folder, source: str, stamp: str) -> Iterator[Shot | Outcome]:
        def recalled(shot: Shot) -> Shot | Outcome:
            shot = replace(shot, stem=folder.stem(source, shot.frame))
            record = folder.recall(shot.stem, stamp)
            return shot if record is None else Outcome(without_pixels(shot), record, reused=True)

        # A video that was read to its end left a list of its frames, and if all are done it is not decoded.
        slot = f"frames/{stamp_of(str(Path(source).absolute()), self.stride)}"
        known = [Shot(source, Path(source), *moment) for moment in folder.recall(slot, stamp) or []]
        if known and all(isinstance(recalled(shot), Outcome) for shot in known):
            yield from map(recalled, known)
            return
        moments = []
        for step in shots_of(source, self.stride):
            if isinstance(step, Outcome):
                yield step
                return
            moments += [] if step.frame is None else [(step.frame, step.time, step.share)]
            yield recalled(step)
        if moments:
            folder.keep(slot, stamp, moments)

    def _kept(self, outcome: Outcome, stamp: str) -> Outcome:
        product: Product = outcome.value
        try:
            if self.folder is not None and outcome.shot.stem:
                self.folder.keep(outcome.shot.stem, stamp, product.record, product.files)
        except InputError as error:
            return Outcome(outcome.shot, error=error)
        return Outcome(outcome.shot, product.record)
