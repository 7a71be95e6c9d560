"""From files, folders, globs and videos to single pictures."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from vitrail.batch.video import VIDEO_SUFFIXES, Video, is_video
from vitrail.core.arrays import Array
from vitrail.core.decoding import PICTURE_SUFFIXES
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, files_in

SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES

# Tells a file or folder that is no picture, and that a task reads whole, such as a set of graphs.
IsBundle: TypeAlias = Callable[[Path], bool]


@dataclass(frozen=True)
class WorkItem:
    """One picture to work on: a file, or a frame of one."""

    source: str  # the file as the user named it; empty for a picture in memory
    picture: Path | Array = field(repr=False)  # A file is left for the worker to decode.
    frame: int | None = None
    time: float | None = None  # seconds
    share: float = 1.0  # of its file that is done once this is
    stem: str = ""  # what its output files are called; no other work item has it

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that say where a result came from."""
        return {"source": self.source} | (
            {} if self.frame is None else {"frame": self.frame, "time": self.time}
        )


class Outcome(NamedTuple):
    """What became of a work item."""

    item: WorkItem
    value: Any = None
    error: Exception | None = None
    reused: bool = False


def listed(inputs: Iterable[PathLike], is_bundle: IsBundle | None = None) -> list[str]:
    """The files that these files, folders and globs name: in the order given, sorted within each, once each.

    An input that names no file stays in the list, to fail in its turn.
    """
    files: dict[str, str] = {}
    for given in (os.fspath(entry) for entry in inputs):
        for name in _named_by(given, is_bundle) or [given]:
            files.setdefault(os.path.abspath(name), name)  # noqa: PTH100 (no disk access)
    return list(files.values())


def work_items_of(source: str, stride: int = 1) -> Iterator[WorkItem | Outcome]:
    """A file's one work item, or a video's every `stride`-th. A failure comes last, as an outcome."""
    path = Path(source).absolute()
    try:
        if path.is_dir():
            raise InputError(f"{source} holds no pictures or videos")
        if not path.exists():
            raise InputError(f"{source} {'matches no file' if glob.has_magic(source) else 'does not exist'}")
        if is_video(path):
            video = Video(path)
            for number, time, pixels in video.frames(stride):
                yield WorkItem(source, pixels, number, time, min(1.0, (number + 1) / (video.length or 1e9)))
        else:
            yield WorkItem(source, path)
    except (InputError, OSError) as error:
        yield Outcome(WorkItem(source, path), error=error)


def check_stride(stride: int) -> None:
    """Refuse a stride that is no count of frames."""
    if stride < 1:
        raise InputError(f"stride is {stride}: give 1 for every frame, 2 for every other one, and so on")


def _named_by(given: str, is_bundle: IsBundle | None) -> list[str]:
    literal = os.path.lexists(given)  # "[1].jpg" is a name before it is a pattern.
    if literal and not Path(given).is_dir():
        return [given]
    pattern = os.path.expanduser(given)  # noqa: PTH111 (no error without a home)
    names: list[str] = []
    for path in map(Path, [given] if literal else sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207
        if is_bundle and is_bundle(path):
            names.append(str(path))
        elif path.is_dir():
            names += map(str, files_in(path, SUFFIXES))
        elif path.suffix.lower() in SUFFIXES:
            names.append(str(path))
    return names
