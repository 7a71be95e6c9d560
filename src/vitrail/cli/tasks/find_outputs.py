"""Where the results of `vitrail find` go."""

import functools
import hashlib
import itertools
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from vitrail.batch.inputs import Outcome
from vitrail.batch.video.reading import is_video
from vitrail.cli.run.job import Job, counted, place_of
from vitrail.cli.tasks.annotated_video import best_picture, draw_video, retire_video
from vitrail.cli.tasks.data_sets import COCO_FILE, earlier_records, yolo_classes
from vitrail.cli.tasks.find_task import FindTask
from vitrail.cli.tasks.table import CountTable, Table
from vitrail.core.errors import InputError
from vitrail.core.files import replacing
from vitrail.formats.annotations.coco import coco_writer
from vitrail.formats.results import (
    CountWriter,
    Record,
    Writer,
    count_csv,
    csv_rows,
    detection_csv,
    json_lines,
    rounded,
)
from vitrail.recognition.detections import Detections
from vitrail.recognition.following.pursuit import can_follow
from vitrail.recognition.library import Library
from vitrail.recognition.options import Options
from vitrail.recognition.tracking import Track, Tracker
from vitrail.report.page import Report, reporting

RESULT_FILES = {"csv": "detections.csv", "coco": COCO_FILE}
# Each holds the results of one run.
TABLES = ("detections.jsonl", "detections.csv", "counts.csv", "tracks.csv")
REPORTS = ("*.html", "*.htm")
RESULT_FIELDS = ("source", "frame", "page", "detections")
TRACK_COLUMNS = (
    *("source", "track", "name", "first_frame", "last_frame", "sightings"),
    *("best_frame", "time", "confidence", "x0", "y0", "x1", "y1", "picture"),
)


class Wanted(NamedTuple):
    """The outputs that were asked for."""

    format: str | None
    annotate: bool
    report: bool
    report_file: Path | None
    counts_only: bool = False
    follow: bool = True


def find_in(job: Job, library: Library, options: dict[str, Any], wanted: Wanted) -> int:
    """Search the job's files, write every output, and return how many objects there are.

    Old results and new ones take the same way.
    """
    folder = job.folder
    yolo = wanted.format in ("yolo", "yolo-obb")
    task = FindTask(
        library=library,
        threads=job.threads,
        options=options,
        annotate=wanted.annotate and folder is not None,
        copy=folder is not None and (yolo or wanted.format == "coco"),
        yolo_classes=yolo_classes(folder, library.names, wanted.format) if folder and yolo else (),
        oriented=wanted.format == "yolo-obb",
        evidence=wanted.report,
        follow=wanted.follow and can_follow(Options(**options)),
    )
    batch = replace(job.batch("find", task, task.recipe()), following=task.following(job.running.jobs))
    with ExitStack() as stack:
        outputs = _Outputs(job, library, wanted, stack)
        for source, outcomes in itertools.groupby(job.results(batch), lambda outcome: outcome.item.source):
            if not is_video(Path(source)):
                for outcome in outcomes:
                    outputs.add_picture(outcome)
                continue
            tracker = Tracker()
            last = 0
            for outcome in outcomes:
                outputs.add_frame(outcome, tracker)
                last = outcome.item.frame or 0
            if folder and task.annotate:
                try:
                    draw_video(folder, batch, source, last, tracker.tracks)
                except InputError as error:
                    job.fail(source, error)
            elif folder:
                retire_video(folder, source)
            outputs.add_tracks(source, tracker.tracks)
        outputs.add_outlived()
    outputs.retire_outdated()
    return outputs.total


def save_library(library: Library, path: Path) -> None:
    """Write a library, and say so."""
    library.save(path)
    print(f"vitrail: saved {counted(len(library.models), 'model')} as {path}", file=sys.stderr)


class _Outputs:
    """The table, the results file, the list of tracks and the report. Files appear when the stack closes."""

    def __init__(self, job: Job, library: Library, wanted: Wanted, stack: ExitStack) -> None:
        self.folder = job.folder
        self.stack = stack
        self.drawn = wanted.annotate
        self.total = 0
        table = CountTable if wanted.counts_only else Table
        self.table = None if wanted.format else stack.enter_context(table(library.names))
        self.write: Writer = lambda record: None
        self.written: list[str] = []
        self.results_hash = hashlib.sha256()
        self.earlier = earlier_records(self.folder) if self.folder and wanted.format == "coco" else {}
        earlier_names = (found["name"] for record in self.earlier.values() for found in record["detections"])
        classes = list(dict.fromkeys([*library.names, *earlier_names]))
        if self.folder or (wanted.format and not wanted.counts_only):
            stream = (
                self._file(RESULT_FILES.get(wanted.format or "", "detections.jsonl"))
                if self.folder
                else sys.stdout
            )
            writers: dict[str, Any] = {
                "csv": detection_csv,
                "coco": functools.partial(coco_writer, classes=classes),
            }
            self.write = stack.enter_context(writers.get(wanted.format or "", json_lines)(stream))
        self.write_counts: CountWriter | None = None
        if self.folder or (wanted.format and wanted.counts_only):
            self.write_counts = count_csv(self._file("counts.csv") if self.folder else sys.stdout)
        self.write_track: Callable[[Iterable[object]], None] | None = None
        if self.folder and any(map(is_video, map(Path, job.files))):
            self.write_track = csv_rows(self._file("tracks.csv"), TRACK_COLUMNS)
        self.report: Report | None = None
        if wanted.report:
            page = self._report_draft(wanted.report_file)
            self.report = stack.enter_context(reporting(stack.enter_context(page), library.models))
            job.on_failure = self.report.add_failure

    def add_picture(self, outcome: Outcome) -> None:
        self._add(outcome.item.origin | outcome.value)
        if self.table:
            for found in outcome.value["detections"]:
                self.table.add(found, place_of(outcome.item))
        names = (found["name"] for found in outcome.value["detections"])
        self._count(outcome.item.origin, place_of(outcome.item), names)

    def add_frame(self, outcome: Outcome, tracker: Tracker) -> None:
        record = outcome.item.origin | outcome.value
        for found, track in zip(
            record["detections"], tracker.update(Detections.from_dict(record)), strict=True
        ):
            found["track"] = track
        self._add(record)

    def add_tracks(self, source: str, tracks: Sequence[Track]) -> None:
        for track in tracks:
            frame, time, best = track.best
            if self.table:
                seen = f"seen in {counted(track.sightings, 'frame')}"
                self.table.add(best.to_dict(), f"{source} frame {frame} ({time:.1f} s), {seen}")
            if self.folder and self.write_track:
                span = track.first, track.last, track.sightings, frame, time
                picture = best_picture(self.folder, source, frame) if self.drawn else None
                self.write_track(
                    [source, track.number, track.name, *span, *rounded(best.confidence, best.xyxy), picture]
                )
        self._count({"source": source}, source, (track.name for track in tracks))
        if self.report:
            self.report.add_tracks(source, tracks)

    def add_outlived(self) -> None:
        """Keep in a COCO data set the pictures that only it still has, as after a card was formatted."""
        for name, record in self.earlier.items():
            if self.folder and self.folder.stems.has_outlived_input(Path(name).stem):
                self.write(record)

    def retire_outdated(self) -> None:
        """Move away the reports of earlier runs, and their tables unless those hold the same results."""
        if self.folder:
            results = self.results_hash.hexdigest()
            self.folder.sign(self.written, results)
            self.folder.retire(name for name in TABLES if not self.folder.is_current(name, results))
            self.folder.retire(set(self.folder.owned(*REPORTS)) - set(self.written))

    def _report_draft(self, file: Path | None) -> AbstractContextManager[Path]:
        name = self.folder and (self.folder.name_of(file) if file else "report.html")
        if not (self.folder and name):
            return replacing(file or "")
        if file:  # It was checked, and is a report.
            self.folder.take_over([name])
        self.written.append(name)
        return self.folder.writing(name)

    def _add(self, record: Record) -> None:
        evidence = record.pop("evidence", None)
        self.earlier.pop(record.get("file_name", ""), None)
        self.results_hash.update(json.dumps([record.get(key) for key in RESULT_FIELDS]).encode())
        self.write(record)
        if self.report:
            self.report.add(record, evidence)

    def _count(self, origin: Record, place: str, names: Iterable[str]) -> None:
        """Take the objects of a picture or page, or those of a whole video, each once."""
        counts = Counter(sorted(names))
        self.total += counts.total()
        if self.table:
            self.table.add_counts(counts, place)
        if self.write_counts:
            self.write_counts(origin, counts)

    def _file(self, name: str) -> TextIO:
        assert self.folder is not None
        self.written.append(name)
        draft = self.stack.enter_context(self.folder.writing(name))
        return self.stack.enter_context(
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        )
