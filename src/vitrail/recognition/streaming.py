"""Finding a library's objects in many pictures."""

import functools
import itertools
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from vitrail.batch.inputs import Outcome, WorkItem, check_stride, listed, work_items_of
from vitrail.batch.key_frames import Step, by_key_frames
from vitrail.batch.scheduling import check_jobs, in_order
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.pages import Page, check_dpi
from vitrail.recognition.detections import Detections
from vitrail.recognition.following.files import FileFollower
from vitrail.recognition.following.pursuit import can_follow, seed_options
from vitrail.recognition.options import Options
from vitrail.recognition.recogniser import Recogniser


def find_all(
    recogniser: Recogniser,
    pictures: ImageLike | Iterable[ImageLike],
    options: Options,
    *,
    stride: int = 1,
    follow: bool = True,
    dpi: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: Callable[[VitrailError], object] | None = None,
) -> Iterator[Detections]:
    """The detections of each picture and frame, as `Library.find_all` describes."""
    check_stride(stride)
    check_dpi(dpi)
    check_jobs(jobs)
    if options.mirror:
        _ = recogniser.flipped  # built once, and not by every worker
    lone = isinstance(pictures, str | os.PathLike | Page | Image.Image) or (
        isinstance(pictures, np.ndarray) and pictures.ndim < 4
    )
    given: Any = [pictures] if lone else pictures
    plan = itertools.chain.from_iterable(_steps(picture, stride, dpi) for picture in given)
    follow = follow and can_follow(options)
    run = functools.partial(in_order, Finder(recogniser, options, follow), jobs=jobs, scheduler=scheduler)
    start = functools.partial(FileFollower, recogniser, options, jobs)
    return _values(by_key_frames(run, plan, start) if follow else run(plan), on_error)


def _values(
    outcomes: Generator[Step, None, None], on_error: Callable[[VitrailError], object] | None
) -> Iterator[Detections]:
    with closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, WorkItem):
                yield _placed(cast(Detections, outcome.payload), outcome)
            elif outcome.error is None:
                yield outcome.value
            elif on_error is not None and isinstance(outcome.error, VitrailError):
                on_error(outcome.error)
            else:
                raise outcome.error


@dataclass(frozen=True)
class Finder:
    """The task of finding. Its results hold no pixels, so that a list of many stays small."""

    recogniser: Recogniser
    options: Options
    follow: bool  # If so, the only frames that it is given are key frames.

    def __call__(self, item: WorkItem) -> Detections:
        options = seed_options(self.options) if self.follow and item.frame is not None else self.options
        return _placed(self.recogniser.find(item.picture, options), item)


def _placed(found: Detections, item: WorkItem) -> Detections:
    return replace(
        found,
        picture=item.picture if isinstance(item.picture, Path | Page) else None,
        source=item.source or None,
        page=item.page,
        dpi=item.dpi,
        frame=item.frame,
        time=item.time,
    )


def _steps(picture: ImageLike, stride: int, dpi: float | None) -> Iterator[WorkItem | Outcome]:
    if isinstance(picture, str | os.PathLike):
        for source in listed([picture]):
            yield from work_items_of(source, stride, dpi)
        return
    if isinstance(picture, Page):
        yield WorkItem(str(picture.path), picture, page=picture.number, dpi=picture.dpi)
        return
    try:
        yield WorkItem("", as_rgb(picture).copy())  # A camera may fill the same array again while this waits.
    except InputError as error:
        yield Outcome(WorkItem("", Path()), error=error)
