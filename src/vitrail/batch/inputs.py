"""From files, folders, globs and videos to single pictures."""

import glob
import itertools
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from vitrail.batch.output.earlier_outputs import without_outputs
from vitrail.batch.video.reading import is_video, open_video
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, files_in
from vitrail.core.pages import Page, pages_of
from vitrail.core.suffixes import PDF_SUFFIXES, PICTURE_SUFFIXES, UNREAD_SUFFIXES, VIDEO_SUFFIXES

SUFFIXES = PICTURE_SUFFIXES | PDF_SUFFIXES | VIDEO_SUFFIXES

# Tells a file or folder that is no picture, and that a task reads whole, such as a set of graphs.
IsBundle: TypeAlias = Callable[[Path], bool]


@dataclass(frozen=True)
class WorkItem:
    """One picture to work on: a file, or a frame or page of one."""

    source: str  # the file as the user named it; empty for a picture in memory
    picture: Path | Page | Array = field(repr=False)  # A file or page is left for the worker to decode.
    frame: int | None = None
    time: float | None = None  # seconds
    share: float = 1.0  # of its file that is done once this is
    stem: str = ""  # what its output files are called; no other work item has it
    page: int | None = None  # from 1
    dpi: float | None = None  # of a PDF's page
    payload: object = field(default=None, repr=False)  # what a `Reader` gives a task in place of a picture

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that say where a result came from."""
        parts = {"frame": self.frame, "time": self.time, "page": self.page, "dpi": self.dpi}
        return {"source": self.source} | {key: value for key, value in parts.items() if value is not None}


class Outcome(NamedTuple):
    """What became of a work item."""

    item: WorkItem
    value: Any = None
    error: Exception | None = None
    reused: bool = False


class Reader(Protocol):
    """Gives a batch its work items, where one is made of more than a picture, as a frame with depth is."""

    def work_items(self, source: str) -> Iterator[WorkItem | Outcome]:
        """As `work_items_of`."""

    def others(self, source: str) -> list[Path]:
        """The other files that a source's work items are read from."""

    def fingerprint(self, source: str) -> object:
        """All but the source's own bytes that they depend on, as `json` can write it."""

    def name(self, source: str) -> str:
        """What their output files are best called; empty for the source's own name."""


def listed(
    inputs: Iterable[PathLike],
    is_bundle: IsBundle | None = None,
    tell: Callable[[str], object] = warnings.warn,
) -> list[str]:
    """The files that these files, folders and globs name: in the order given, sorted within each, once each.

    An input that names no file stays in the list, to fail in its turn. Folders and globs give no outputs of
    earlier commands. If they hold pictures or videos that we cannot read, `tell` is given one line on them.
    """
    files: dict[str, str] = {}
    unread: set[Path] = set()
    for given in (os.fspath(entry) for entry in inputs):
        for name in _named_by(given, is_bundle, unread) or [given]:
            files.setdefault(os.path.abspath(name), name)  # noqa: PTH100 (no disk access)
    if unread:
        tell(_passed_over(unread))
    return list(files.values())


def pictures_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """A folder's files with these suffixes, but for earlier outputs. Other pictures get one warning."""
    found = without_outputs(folder, files_in(folder, suffixes | UNREAD_SUFFIXES))
    if unread := {path for path in found if path.suffix.lower() not in suffixes}:
        warnings.warn(_passed_over(unread), stacklevel=2)
    return [path for path in found if path not in unread]


def work_items_of(source: str, stride: int = 1, dpi: float | None = None) -> Iterator[WorkItem | Outcome]:
    """A file's one work item, its pages, or every `stride`-th frame. A failure comes last, as an outcome."""
    path = Path(source).absolute()
    try:
        if path.is_dir():
            raise InputError(f"{source} holds no pictures or videos")
        if not path.exists():
            raise InputError(f"{source} {'matches no file' if glob.has_magic(source) else 'does not exist'}")
        if is_video(path):
            video = open_video(path)
            for number, time, pixels in video.frames(stride):
                yield WorkItem(source, pixels, number, time, video.share_at(time))
        elif pages := pages_of(path, dpi):
            for page in pages:
                yield WorkItem(source, page, share=page.number / len(pages), page=page.number, dpi=page.dpi)
        else:
            yield WorkItem(source, path)
    except (InputError, OSError) as error:
        yield Outcome(WorkItem(source, path), error=error)


def check_stride(stride: int) -> None:
    """Refuse a stride that is no count of frames."""
    if stride < 1:
        raise InputError(f"stride is {stride}: give 1 for every frame, 2 for every other one, and so on")


def _named_by(given: str, is_bundle: IsBundle | None, unread: set[Path]) -> list[str]:
    literal = os.path.lexists(given)  # "[1].jpg" is a name before it is a pattern.
    if literal and not Path(given).is_dir():
        return [given]
    pattern = os.path.expanduser(given)  # noqa: PTH111 (no error without a home)
    known = SUFFIXES | UNREAD_SUFFIXES
    found: list[Path] = []
    bundles: set[Path] = set()
    for path in map(Path, [given] if literal else sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207
        if is_bundle and is_bundle(path):
            found.append(path)
            bundles.add(path)
        elif path.is_dir():
            found += files_in(path, known)
        elif path.suffix.lower() in known:
            found.append(path)
    fixed_parts = itertools.takewhile(lambda part: not glob.has_magic(part), Path(pattern).parts)
    found = without_outputs(Path(given) if literal else Path(*fixed_parts), found)
    unread.update(path for path in found if path.suffix.lower() not in SUFFIXES and path not in bundles)
    return [str(path) for path in found if path not in unread]


def _passed_over(unread: set[Path]) -> str:
    kinds = Counter(path.suffix.lower() for path in sorted(unread))
    counts = ", ".join(f"{count:,} {suffix}" for suffix, count in kinds.most_common())
    files = "1 file of a kind" if len(unread) == 1 else f"{len(unread):,} files of kinds"
    return f"passed over {files} that cannot be read ({counts}): convert to JPEG, PNG, PDF or MP4"
