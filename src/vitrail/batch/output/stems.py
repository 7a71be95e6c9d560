"""Which input is which, from run to run, and what its output files are called."""

import itertools
import json
import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vitrail.batch.hashes import content_hash, hash_of
from vitrail.batch.output.migration import take_over_stem
from vitrail.core.files import HASH_LETTERS

MAX_STEM_BYTES = 160  # leaves room for suffixes within the 255 that file systems allow
FOLDER_LETTERS = 16  # of the folder's name, in the stem of a second input of one name


class Input(NamedTuple):
    """An input file as the journal knows it. Paths are JSON, since SQLite holds only valid Unicode."""

    stem: str
    relative: str  # to the output folder, which stays true when the whole project is moved
    absolute: str
    status: str  # its size and times: while those stand, it is not read again for its hash
    content: str  # the hash of its bytes
    copied: bool  # whether a data set here holds it


class Stems:
    """Gives each input a file name without suffix that is its alone, in this run and in later ones.

    An input is known by its content and its name, so it keeps its stem wherever it moves. A new file at an
    old path takes over that path's stem, unless a data set holds the old one.
    """

    def __init__(self, folder: Path, journal: sqlite3.Connection) -> None:
        self._folder = folder.resolve()
        self._journal = journal
        self._met: dict[Path, Input] = {}  # in this run
        self._taken: set[str] = set()

    def input(self, source: str, name: str = "") -> Input:
        """The record of a file, which is made or brought up to date when a run first meets it.

        A new stem is made from `name`, or else from the file's own.
        """
        path = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps its own name)
        if path not in self._met:
            self._met[path] = self._identified(path, name or path.stem)
            self._taken.add(self._met[path].stem)
        return self._met[path]

    def part(self, source: str, label: str) -> str:
        """The stem of a file's frame or page."""
        whole = self.input(source).stem
        origin = f"part/{whole}/{label}"
        known = self._journal.execute("SELECT stem FROM stems WHERE origin = ?", (origin,)).fetchone()
        return known[0] if known else self._new_stem(f"{whole}-{label}", Path(source).absolute(), origin)

    def has_outlived_input(self, stem: str) -> bool:
        """Whether the file that a stem was given to is gone or replaced, or is not known."""
        query = "SELECT origin FROM stems WHERE folded = ?"
        (origin,) = self._journal.execute(query, (stem.casefold(),)).fetchone() or ("",)
        whole = origin.split("/")[1] if origin.startswith("part/") else stem
        return not any(map(self._is_in_place, self._inputs("stem = ?", whole)))

    def _identified(self, path: Path, name: str) -> Input:
        absolute = json.dumps(str(path))
        relative = absolute
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            relative = json.dumps(os.path.relpath(path.parent.resolve() / path.name, self._folder))
        status = _status(path)
        here = self._inputs("relative = ? OR absolute = ?", relative, absolute)
        content = next((known.content for known in here if known.status == status), "") or content_hash(path)
        stem, copied = self._earlier_stem(path, content, here) or (
            self._new_stem(_safe(name), path),
            False,
        )
        found = Input(stem, relative, absolute, status, content, copied)
        if found not in here:
            with self._journal:
                self._journal.execute("REPLACE INTO inputs VALUES (?, ?, ?, ?, ?, ?)", found)
        return found

    def _earlier_stem(self, path: Path, content: str, here: list[Input]) -> tuple[str, bool] | None:
        unchanged = (known for known in here if known.content == content)
        moved = (
            known
            for known in self._inputs("content = ?", content)
            if known.stem not in self._taken
            and Path(json.loads(known.absolute)).name == path.name
            and not self._is_in_place(known)
        )
        replaced = (known for known in here if not known.copied)
        for known in itertools.chain(unchanged, moved, replaced):
            if known.stem not in self._taken:
                return known.stem, known.copied
        return take_over_stem(self._journal, self._folder, path, _safe(path.stem))

    def _new_stem(self, plain: str, path: Path, origin: str | None = None) -> str:
        apart = f"{plain}-{_safe(path.parent.name)[:FOLDER_LETTERS]}"
        hashed = (f"{plain}-{hash_of(str(path), attempt)[:HASH_LETTERS]}" for attempt in itertools.count())
        for stem in itertools.chain([plain, apart], hashed):
            row = origin or f"input/{stem}", stem, stem.casefold()  # Some file systems ignore case.
            with self._journal:
                if self._journal.execute("INSERT OR IGNORE INTO stems VALUES (?, ?, ?)", row).rowcount:
                    break
        return stem

    def _is_in_place(self, known: Input) -> bool:
        for place in self._folder / json.loads(known.relative), Path(json.loads(known.absolute)):
            with suppress(OSError):
                if _status(place) == known.status or content_hash(place) == known.content:
                    return True
        return False

    def _inputs(self, condition: str, *values: str) -> list[Input]:
        return [
            Input(*row) for row in self._journal.execute(f"SELECT * FROM inputs WHERE {condition}", values)
        ]


def _status(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _safe(name: str) -> str:
    """A name that is valid on any file system, and not hidden."""
    shown = "".join(letter if letter.isprintable() else "_" for letter in name)
    return re.sub(r'^\.|[<>:"/\\|?*]', "_", shown).encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "_"
