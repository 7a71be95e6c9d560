"""From a library's pictures to its models and catalogue: on all cores and, for a large one, only once."""

import functools
import hashlib
import multiprocessing
import os
import platform
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import cv2
import numba
import numpy as np
import PIL

from vitrail.batch.hashes import code_hash, content_hash, hash_of
from vitrail.core.arrays import Array
from vitrail.core.cache import cached
from vitrail.core.errors import VitrailError
from vitrail.core.image import ImageLike
from vitrail.core.mapped import MappedWriter
from vitrail.core.parallel import usable_cores
from vitrail.core.progress import progress
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.recognition.models.catalogue import Catalogue, Entry, assembled, concatenated, entry_of
from vitrail.recognition.models.foreground import Model, prepare
from vitrail.recognition.options import Segmenter
from vitrail.recognition.sources import read_model

LARGE = 100  # models, from which a library is cached and shows its progress
MODELS_PER_PROCESS = 100  # at least, since each takes a second to start
MAX_PROCESSES = 8  # Each takes nearly 300 MB.
IDLE_SECONDS = 30  # after which a process ends, as it must if its parent was killed
AHEAD = 4  # pictures in hand for each worker
LOG_SECONDS = 5
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")


class ModelPictures(NamedTuple):
    """What a library is made from. The pictures are read one by one, and only if they are needed."""

    names: Sequence[str]
    sources: Sequence[str]  # what to call each in an error
    read: Callable[[], Iterable[ImageLike]]
    content: Callable[[], object]  # changes if any picture does; `json` can write it


class Prepared(NamedTuple):
    """A library, ready for searching."""

    models: tuple[Model, ...]
    catalogue: Catalogue
    digest: str  # of the names and the pixels, wherever they came from


_Described: TypeAlias = tuple[Model, Entry, str]  # with the digest of its pixels


def content_of(picture: ImageLike) -> str:
    """A digest of a model's picture. A plain file is not decoded; a drawing is, since fonts may change."""
    if isinstance(picture, str | os.PathLike) and Path(picture).suffix.lower() in PICTURE_SUFFIXES:
        with suppress(OSError):  # Decoding names the cause.
            return content_hash(Path(picture))
    return _digest_of(read_model(picture))


def prepared(pictures: ModelPictures, segmenter: Segmenter | None = None) -> Prepared:
    """Prepare the pictures, or take them from the cache. Nothing tells what a user's segmenter would do."""
    if len(pictures.names) >= LARGE and segmenter is None:
        kept = cached(functools.partial(_key_of, pictures), functools.partial(_write, pictures))
        if kept is not None:
            named = zip(kept.models, pictures.sources, strict=True)
            return _whole(
                [replace(model, source=source) for model, source in named], kept.catalogue, kept.digest
            )
    models, entries, digests = zip(*_each_described(pictures, segmenter), strict=True)
    return _whole(models, assembled(pictures.names, concatenated(entries)), hash_of(pictures.names, digests))


def _whole(models: Sequence[Model], catalogue: Catalogue, digest: str) -> Prepared:
    foregrounds = tuple(model.foreground for model in models)
    return Prepared(tuple(models), catalogue._replace(foregrounds=foregrounds), digest)


def _key_of(pictures: ModelPictures) -> str:
    versions = [module.__version__ for module in (np, cv2, numba, PIL)]
    return hash_of(code_hash(), versions, platform.machine(), pictures.names, pictures.content())


def _write(pictures: ModelPictures, writer: MappedWriter) -> None:
    models = []
    digests = []
    with closing(_each_described(pictures, None)) as described:
        for model, entry, digest in described:
            models.append(writer.write(model))
            digests.append(digest)
            writer.extend(entry)
    catalogue = assembled(pictures.names, writer.columns())
    writer.set_value(Prepared(tuple(models), catalogue, hash_of(pictures.names, digests)))  # type: ignore[arg-type]


def _each_described(
    pictures: ModelPictures, segmenter: Segmenter | None
) -> Generator[_Described, None, None]:
    count = len(pictures.names)
    tasks = enumerate(zip(pictures.names, pictures.sources, pictures.read(), strict=True))
    results = _side_by_side(((index, *task, segmenter) for index, task in tasks), 0 if segmenter else count)
    if count < LARGE:
        yield from results
        return
    print(f"vitrail: preparing {count:,} models", file=sys.stderr)
    with closing(results), progress(count, LOG_SECONDS) as show:
        for done, result in enumerate(results, 1):
            show(done, f"{done:,} of {count:,} models")
            yield result


def _side_by_side(tasks: Iterator[tuple[Any, ...]], portable: int) -> Generator[_Described, None, None]:
    """Each task's result, in order. `portable` is how many there are, if they can go to other processes."""
    yield _described(*next(tasks))  # Here, so that kernels are compiled once and not by every worker.
    pool, workers = _pool_for(portable)
    waiting: deque[Future[_Described]] = deque()
    try:
        with pool:
            for task in tasks:
                waiting.append(pool.submit(_described, *task))
                if len(waiting) > AHEAD * workers:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
    except BrokenExecutor as error:
        raise VitrailError(
            "a process that was preparing models has died, perhaps for lack of memory"
        ) from error


def _pool_for(count: int) -> tuple[Executor, int]:
    """Processes where they pay: about half of the work holds Python's lock."""
    processes = min(usable_cores(), count // MODELS_PER_PROCESS, MAX_PROCESSES)
    if processes < 2 or multiprocessing.current_process().daemon or getattr(sys, "frozen", False):
        return ThreadPoolExecutor(usable_cores()), usable_cores()
    from loky import ProcessPoolExecutor  # Unlike Python's own, it never runs the user's script again.

    return ProcessPoolExecutor(processes, timeout=IDLE_SECONDS, env=_ONE_THREAD), processes


def _described(
    index: int, name: str, source: str, picture: ImageLike, segmenter: Segmenter | None
) -> _Described:
    model = prepare(name, read_model(picture), source)
    entry = entry_of(model, index, segmenter)
    return model, entry, _digest_of(model.picture)


def _digest_of(pixels: Array) -> str:
    return f"{pixels.shape} {hashlib.sha256(pixels.tobytes()).hexdigest()}"
