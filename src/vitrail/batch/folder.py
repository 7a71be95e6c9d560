"""An output folder that remembers what was written in it, and from what."""

import itertools
import json
import os
import re
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vitrail.batch.hashes import content_hash, hash_of
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.files import remove_drafts, replacing

JOURNAL = ".vitrail-journal"
MAX_STEM_BYTES = 160  # leaves room for suffixes within the 255 that file systems allow

# An exclusive lock keeps a second run out, and lets the write-ahead log work on network drives.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS stems (origin TEXT PRIMARY KEY, stem TEXT, folded TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, content TEXT);
CREATE TABLE IF NOT EXISTS entries (slot TEXT PRIMARY KEY, stamp TEXT, value TEXT, files TEXT);
COMMIT;
"""


class Folder:
    """Writes files atomically, never over one that it did not write, and keeps results for a later run.

    A file is claimed before it is written and signed afterwards, so a kill at any moment leaves either a
    result with all of its files, or none. A file that people have edited since is set aside, not replaced.
    """

    def __init__(self, path: Path, journal: sqlite3.Connection) -> None:
        self.path = path
        self._journal = journal
        self._real = os.path.realpath(path) + os.sep
        for (name,) in journal.execute("SELECT name FROM files WHERE stamp IS NULL"):
            remove_drafts(path / name)

    def stem(self, source: str, frame: int | None = None) -> str:
        """A file name without suffix that belongs to this input alone, in this run and in later ones."""
        path = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps its own name)
        origin = hash_of(str(path), frame)
        if known := self._value("SELECT stem FROM stems WHERE origin = ?", origin):
            return str(known)
        plain = _safe(path.stem) if frame is None else f"{self.stem(source)}-{frame:06}"
        apart = f"{plain}-{_safe(path.parent.name)[:16]}"
        for stem in itertools.chain(
            [plain, apart], (f"{plain}-{hash_of(origin, n)[:8]}" for n in itertools.count())
        ):
            with self._journal:
                row = origin, stem, stem.casefold()  # Some file systems ignore case.
                if self._journal.execute("INSERT OR IGNORE INTO stems VALUES (?, ?, ?)", row).rowcount:
                    break
        return stem

    def recall(self, slot: str, input_hash: str) -> Any:
        """The value kept in a slot under this hash, if its files are still there; otherwise None."""
        query = "SELECT value, files FROM entries WHERE slot = ? AND stamp = ?"
        entry = self._journal.execute(query, (slot, input_hash)).fetchone()
        whole = entry and all(self.is_current(name, input_hash) for name in json.loads(entry[1]))
        return json.loads(entry[0]) if whole else None

    def keep(self, slot: str, input_hash: str, value: Any, files: Mapping[str, bytes] | None = None) -> None:
        """Write a result's files, and remember its value, which `json` must be able to write."""
        # A file that is there already and is the same, such as an input in a data set, stays the user's.
        files = {
            name: content
            for name, content in (files or {}).items()
            if not (self._is_foreign(name) and (self.path / name).read_bytes() == content)
        }
        self._claim(*files)
        for name, content in files.items():
            with replacing(self.path / name) as draft:
                draft.write_bytes(content)
        with self._journal:
            self._sign(input_hash, *files)
            entry = slot, input_hash, json.dumps(value), json.dumps(list(files))
            self._journal.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", entry)

    @contextmanager
    def writing(self, name: str, input_hash: str = "") -> Iterator[Path]:
        """Yield a draft to write, which becomes the file of this name if the block succeeds."""
        self._claim(name)
        with replacing(self.path / name) as draft:
            yield draft
        with self._journal:
            self._sign(input_hash, name)

    def is_current(self, name: str, input_hash: str) -> bool:
        """Whether a file is there, and was written under this hash."""
        written = self._value("SELECT stamp FROM files WHERE name = ?", name)
        return written == input_hash and (self.path / name).exists()

    def wrote(self, file: str) -> bool:
        """Whether a file, named by any path, is one of this folder's outputs."""
        real = os.path.realpath(file)
        name = Path(real.removeprefix(self._real)).as_posix()
        return real.startswith(self._real) and name.isprintable() and self._is_claimed(name)

    def _claim(self, *names: str) -> None:
        for name in filter(self._is_foreign, names):
            raise InputError(
                f"{self.path / name} exists, and vitrail did not write it: move it, or change --out"
            )
        for name in names:
            written = self._value("SELECT content FROM files WHERE name = ?", name)
            path = self.path / name
            if written and path.exists() and (content := content_hash(path)) != written:
                aside = self.path / "edited" / Path(name).with_stem(f"{path.stem}-{content[:8]}")
                aside.parent.mkdir(parents=True, exist_ok=True)
                path.replace(aside)
                print(
                    f"vitrail: {path} was edited since it was written, and is kept as {aside}",
                    file=sys.stderr,
                )
        with self._journal:  # A file keeps its digest until it is replaced, which may never happen.
            claim = "INSERT INTO files (name) VALUES (?) ON CONFLICT (name) DO UPDATE SET stamp = NULL"
            self._journal.executemany(claim, [(name,) for name in names])

    def _sign(self, input_hash: str, *names: str) -> None:
        rows = [(name, input_hash, content_hash(self.path / name)) for name in names]
        self._journal.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)

    def _is_foreign(self, name: str) -> bool:
        return os.path.lexists(self.path / name) and not self._is_claimed(name)

    def _is_claimed(self, name: str) -> bool:
        return bool(self._value("SELECT 1 FROM files WHERE name = ?", name))

    def _value(self, query: str, key: str) -> Any:
        row = self._journal.execute(query, (key,)).fetchone()
        return row and row[0]


@contextmanager
def output_folder(path: Path) -> Iterator[Folder]:
    """Make or open an output folder, and hold it against other runs."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path / JOURNAL, timeout=1)) as journal:
            journal.executescript(_SCHEMA)
            yield Folder(path, journal)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise VitrailError(
                f"another vitrail is writing in {path}: wait, or choose another --out"
            ) from error
        remedy = "check the disk and run again, or choose another --out"
        raise VitrailError(f"{path / JOURNAL} cannot be kept ({error}): {remedy}") from error


def _safe(name: str) -> str:
    """A name that is valid on any file system, and not hidden."""
    shown = "".join(letter if letter.isprintable() else "_" for letter in name)
    return re.sub(r'^\.|[<>:"/\\|?*]', "_", shown).encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "_"
