"""The SQLite file in which an output folder remembers what was written in it, and from what."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vitrail.core.errors import VitrailError

JOURNAL = ".vitrail-journal"
COPIES = "images/"  # where a data set keeps its pictures
DATA_SET = (COPIES, "labels/")

# An exclusive lock keeps a second run out, and lets the write-ahead log work on network drives.
# Version 0.1.0 wrote the first three tables, and called a hash a stamp.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS stems (origin TEXT PRIMARY KEY, stem TEXT, folded TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, content TEXT);
CREATE TABLE IF NOT EXISTS entries (slot TEXT PRIMARY KEY, stamp TEXT, value TEXT, files TEXT);
CREATE TABLE IF NOT EXISTS inputs (
    stem TEXT PRIMARY KEY, relative TEXT, absolute TEXT, status TEXT, content TEXT, copied INTEGER
);
CREATE INDEX IF NOT EXISTS inputs_by_relative ON inputs (relative);
CREATE INDEX IF NOT EXISTS inputs_by_absolute ON inputs (absolute);
CREATE INDEX IF NOT EXISTS inputs_by_content ON inputs (content);
CREATE TABLE IF NOT EXISTS results (
    stem TEXT, command TEXT, input TEXT, content TEXT, hash TEXT, value TEXT, files TEXT,
    PRIMARY KEY (stem, command)
);
CREATE INDEX IF NOT EXISTS results_by_input ON results (input, content);
COMMIT;
"""


@contextmanager
def opened_journal(folder: Path) -> Iterator[sqlite3.Connection]:
    """Make or open a folder's journal, and hold it against other runs."""
    try:
        with closing(sqlite3.connect(folder / JOURNAL, timeout=1)) as journal:
            journal.executescript(_SCHEMA)
            yield journal
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise VitrailError(
                f"another vitrail is writing in {folder}: wait, or choose another --out"
            ) from error
        remedy = "check the disk and run again, or choose another --out"
        raise VitrailError(f"{folder / JOURNAL} cannot be kept ({error}): {remedy}") from error


def written_names(folder: Path) -> set[str]:
    """The files that a folder's journal lists, by their paths in it. The folder is only read.

    Do not call it on a journal that this process holds: on POSIX, closing a file frees all its locks.
    """
    path = folder / JOURNAL
    if not path.is_file():
        return set()
    log = folder / f"{JOURNAL}-wal"
    with tempfile.TemporaryDirectory() as scratch:
        address = f"{path.absolute().as_uri()}?immutable=1"
        if log.exists():  # A run is at work, or was killed. Its latest rows are in the log alone.
            shutil.copyfile(log, Path(scratch, log.name))
            address = shutil.copyfile(path, Path(scratch, JOURNAL)).as_uri()
        try:
            with closing(sqlite3.connect(address, uri=True)) as journal:
                return {name for (name,) in journal.execute("SELECT name FROM files")}
        except sqlite3.Error as error:
            raise VitrailError(
                f"{path} cannot be read ({error}), so outputs cannot be told from inputs: "
                "move that folder away from the inputs"
            ) from error
