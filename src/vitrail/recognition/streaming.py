"""Finding a library's objects in many pictures."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from vitrail.batch.inputs import Outcome, WorkItem, check_stride, listed, work_items_of
from vitrail.batch.scheduling import check_jobs, in_order
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.recognition.detections import Detections

if TYPE_CHECKING:
    from vitrail.recognition.library import Library


def find_all(
    library: "Library",
    pictures: ImageLike | Iterable[ImageLike],
    *,
    stride: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: Callable[[VitrailError], object] | None = None,
    **options: Any,
) -> Iterator[Detections]:
    """Yield the detections of each picture and frame, in order, working on all cores in bounded memory.

    Args:
        library: What to look for.
        pictures: Any iterable of pictures, videos, folders and globs, or one of these. It may be endless.
        stride: Take every so many frames of a video.
        jobs: How many threads to use; all cores by default.
        scheduler: The address of a Dask scheduler, whose workers do the work instead.
        on_error: Is given the error of each bad input, and the rest go on. Without it, the error is raised.
        options: Those of `Library.find`.
    """
    check_stride(stride)
    check_jobs(jobs)
    lone = isinstance(pictures, str | os.PathLike | Image.Image) or (
        isinstance(pictures, np.ndarray) and pictures.ndim < 4
    )
    given: Any = [pictures] if lone else pictures
    plan = itertools.chain.from_iterable(_steps(picture, stride) for picture in given)
    task = Finder(library, {"threads": 1, **options})
    with closing(in_order(task, plan, jobs=jobs, scheduler=scheduler)) as outcomes:
        for outcome in outcomes:
            if outcome.error is None:
                yield outcome.value
            elif on_error is not None and isinstance(outcome.error, VitrailError):
                on_error(outcome.error)
            else:
                raise outcome.error


@dataclass(frozen=True)
class Finder:
    """The task of finding. Its results hold no pixels, so that a list of many stays small."""

    library: "Library"
    options: Mapping[str, Any]

    def __call__(self, item: WorkItem) -> Detections:
        return replace(
            self.library.find(item.picture, **self.options),
            picture=item.picture if isinstance(item.picture, Path) else None,
            classes=self.library.names,
            source=item.source or None,
            frame=item.frame,
            time=item.time,
        )


def _steps(picture: ImageLike, stride: int) -> Iterator[WorkItem | Outcome]:
    if isinstance(picture, str | os.PathLike):
        for source in listed([picture]):
            yield from work_items_of(source, stride)
        return
    try:
        yield WorkItem("", as_rgb(picture).copy())  # A camera may fill the same array again while this waits.
    except InputError as error:
        yield Outcome(WorkItem("", Path()), error=error)
