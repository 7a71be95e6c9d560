"""What `find` and `evaluate` share: the library that MODELS names, and the work on one picture."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from vitrail.batch.inputs import WorkItem
from vitrail.batch.resuming import Following, Product
from vitrail.cli.options import Searching
from vitrail.cli.run.compiling import announce_compilation
from vitrail.cli.run.job import Job
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgb
from vitrail.core.pages import Page, one_picture
from vitrail.formats.annotations.photos import Photo
from vitrail.formats.annotations.yolo import yolo_labels
from vitrail.formats.pictures import MAX_JPEG_SIDE, encoded, plain_copy
from vitrail.recognition.detections import Detections
from vitrail.recognition.following.files import FileFollower
from vitrail.recognition.following.pursuit import seed_options
from vitrail.recognition.library import Library, library_of
from vitrail.recognition.options import Options
from vitrail.recognition.sources import cut
from vitrail.report.evidence import evidence_of


def library_from(
    models: Path, box: Sequence[float] | None = None, page: int | None = None, dpi: float | None = None
) -> Library:
    """The library in a folder, one picture or a box or page of it, a file of annotations, or a saved file."""
    announce_compilation()
    if box is not None:
        return library_of({models.stem: cut(one_picture(models, page, dpi), box)})
    return library_of(models if page is None else Page(models, page))


def checked(searching: Searching) -> dict[str, Any]:
    """The keywords of `Library.find`. A bad one is refused here, once, and not for every picture."""
    options = searching.given()
    if not 0 <= options.get("min_confidence", 0) <= 1:
        raise InputError(f"--min-confidence is {searching.min_confidence}: give 0 to 1")
    if searching.area and not (
        searching.area[0] < searching.area[2] and searching.area[1] < searching.area[3]
    ):
        raise InputError(f"--area is {searching.area}: give X0 Y0 X1 Y1, the top left corner first")
    Options(**options)
    return options


@dataclass(frozen=True, kw_only=True)
class FindTask:
    """Finds objects in a work item, and makes whatever needs its pixels."""

    library: Library
    threads: int | None
    options: dict[str, Any]
    annotate: bool = False
    copy: bool = False  # the picture, into a data set
    yolo_classes: Sequence[str] = ()
    oriented: bool = False
    evidence: bool = False  # for the report
    follow: bool = False  # objects through videos

    def recipe(self) -> object:
        """Everything that the product depends on."""
        names = (field.name for field in fields(self) if field.name not in ("library", "threads"))
        return "find", self.library.recogniser.digest, {name: getattr(self, name) for name in names}

    def following(self, jobs: int | None) -> Following | None:
        """How a batch gets from the key frames of a video to the others, if it is to."""
        start = functools.partial(FileFollower, self.library.recogniser, Options(**self.options), jobs)
        return Following(start, self._followed) if self.follow else None

    def __call__(self, item: WorkItem) -> Product:
        rgb = as_rgb(item.picture)
        options = Options(threads=self.threads, **self.options)
        if self.follow and item.frame is not None:
            return Product(self.library.recogniser.find(rgb, seed_options(options)).to_dict())
        return self._product(item, rgb, self.library.recogniser.find(rgb, options))

    def _followed(self, item: WorkItem) -> Product:
        assert isinstance(item.payload, Detections)
        return self._product(item, as_rgb(item.picture), item.payload)

    def _product(self, item: WorkItem, rgb: Array, found: Detections) -> Product:
        whole = found.to_dict()
        files = {}
        record = {key: whole[key] for key in ("width", "height", "detections")}
        if self.annotate and item.frame is None:  # A video is drawn once its tracks are known.
            files[f"annotated/{item.stem}.jpg"] = encoded(found.draw(rgb, longest_side=MAX_JPEG_SIDE), "JPEG")
        if self.copy:
            suffix, content = plain_copy(item.picture, rgb)
            record["file_name"] = item.stem + suffix
            files[f"images/{item.stem}{suffix}"] = content
        if self.yolo_classes:
            files[f"labels/{item.stem}.txt"] = yolo_labels(
                record, self.yolo_classes, oriented=self.oriented
            ).encode()
        if self.evidence:
            record["evidence"] = evidence_of(rgb, found, self.library.models)
        return Product(record, files)


def detections_for(photos: Sequence[Photo], job: Job, task: FindTask) -> Iterator[tuple[Photo, Detections]]:
    """Each photo with what the job finds in it. In one that fails, nothing counts as found."""
    waiting: dict[Path, list[Photo]] = {}
    for photo in photos:
        waiting.setdefault(photo.path.resolve(), []).append(photo)
    job.files = [str(alike[0].path) for alike in waiting.values()]  # whoever wrote them
    for outcome in job.results(job.batch("evaluate", task, task.recipe())):
        found = Detections.from_dict(outcome.value)
        for photo in waiting.pop(Path(outcome.item.source).resolve(), []):
            try:
                photo.check_size(found.size)
                yield photo, found
            except InputError as error:
                job.fail(outcome.item.source, error)
                yield photo, found[:0]
    yield from ((photo, Detections((), (0, 0))) for alike in waiting.values() for photo in alike)
