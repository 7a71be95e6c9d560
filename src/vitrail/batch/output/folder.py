"""An output folder, which remembers what was written in it, and from what."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from vitrail.batch.hashes import content_hash
from vitrail.batch.output.journal import COPIES, DATA_SET, JOURNAL, opened_journal
from vitrail.batch.output.migration import list_unlisted_outputs, migrate
from vitrail.batch.output.stems import Stems
from vitrail.core.errors import InputError
from vitrail.core.files import EARLIER, EDITED, HASH_LETTERS, PathLike, remove_drafts, replacing


class Slot(NamedTuple):
    """Where one command's result for one work item is kept."""

    command: str  # Commands that write other files for the same input do not outdate each other's.
    source: str  # the input file
    stem: str  # from `Folder.stem`; each of the result's files has it in its name


class Folder:
    """The one owner of an output folder. Every command writes through it, and so gets these guarantees.

    - A file appears whole or not at all, and a result with all of its files or not at all.
    - A file that vitrail did not write is never replaced, and neither is an input of the run.
    - An output that people edited moves to `edited/` before it is written anew.
    - Each input has a `stem` of its own for its files' names, whatever it is called and wherever it moves.
    - What a new result outdates moves to `earlier/`. A data set's pictures and labels always stay.

    A command uses it in one of three ways:

    - For many inputs, give a task to `batch.resuming.Batch`, usually through `cli.run.job.job_over`. The
      task names its files after `item.stem` and returns them as bytes, and the batch calls `recall` and
      `keep`. Whatever else the task reads, such as a calibration, belongs in the recipe by its
      `content_hash`, and is given to `protect`.
    - For one input, `cli.run.job.one_result` yields a scratch folder to write in, and then calls `keep`.
    - For a file that sums up a run, use `writing`, and `retire` those that the run did not write.
    """

    def __init__(self, path: Path, journal: sqlite3.Connection) -> None:
        self.path = path
        self.stems = Stems(path, journal)
        self._journal = journal
        self._real = os.path.realpath(path) + os.sep
        self._protected: set[str] = set()
        migrate(journal)
        for (name,) in journal.execute("SELECT name FROM files WHERE stamp IS NULL"):
            remove_drafts(path / name)

    def stem(self, source: str, frame: int | None = None, page: int | None = None) -> str:
        """A file name without suffix that belongs to this file, or to this frame or page of it, alone."""
        if frame is not None:
            return self.stems.part(source, f"{frame:06}")
        if page is not None:
            return self.stems.part(source, f"p{page:04}")
        name = self.name_of(source)
        if name and name.startswith(COPIES) and self.owns(name):  # A data set is labelled again in place.
            return Path(name).stem
        return self.stems.input(source).stem

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Keep the run from replacing or moving these files, even if they are earlier outputs."""
        self._protected.update(filter(None, map(self.name_of, inputs)))

    def recall(self, slot: Slot, result_hash: str) -> Any:
        """The value that was kept in a slot under this hash, if its files are still there; otherwise None."""
        query = "SELECT value, files FROM results WHERE stem = ? AND command = ? AND hash = ?"
        row = self._journal.execute(query, (slot.stem, slot.command, result_hash)).fetchone()
        whole = row and all(self.is_current(name, result_hash) for name in json.loads(row[1]))
        return json.loads(row[0]) if whole else None

    def keep(
        self,
        slot: Slot,
        result_hash: str,
        value: Any,
        files: Mapping[str, bytes],
        written: Iterable[str] = (),
    ) -> None:
        """Write a result, and retire the files of those that it outdates.

        Args:
            slot: Whose result it is.
            result_hash: A hash of all that it was made from, by which `recall` finds it.
            value: What `recall` gives back. `json` must be able to write it.
            files: Their bytes, by their paths in the folder.
            written: Further files of the result, which `writing` has written under the same hash.
        """
        for name in filter(self._is_foreign, files):
            list_unlisted_outputs(self._journal, self.path, name, slot.stem)
        before = {name: self._contents(name) for name in files}
        own = self.write(files, result_hash)
        changed = {name for name in own if self._contents(name) != before[name]}
        names = [*own, *written]
        given = self.stems.input(slot.source)
        self._retire_outdated(slot, {*files, *names}, changed)
        row = slot.stem, slot.command, given.stem, given.content, result_hash
        with self._journal:
            self._journal.execute(
                "REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*row, json.dumps(value), json.dumps(names)),
            )
            if any(name.startswith(COPIES) for name in own):
                self._journal.execute("UPDATE inputs SET copied = 1 WHERE stem = ?", (given.stem,))

    def write(self, files: Mapping[str, bytes], result_hash: str = "") -> list[str]:
        """Write all of these files, or none if one may not be replaced. Return the names that are now ours.

        A file that is there already and is the same, such as an input in a data set, stays the user's.
        """
        contents = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        contents = {name: content for name, content in contents.items() if not self._stays(name, content)}
        self._claim(contents)
        for name in contents:
            with replacing(self.path / name) as draft:
                draft.write_bytes(files[name])
        with self._journal:
            self._sign(contents, result_hash)
        return list(contents)

    @contextmanager
    def writing(self, name: str, result_hash: str = "") -> Iterator[Path]:
        """Yield a draft to write, which becomes the file of this name if the block succeeds."""
        self._claim({name: ""})
        with replacing(self.path / name) as draft:
            yield draft
            contents = {name: content_hash(draft)}
            self._claim(contents)
        with self._journal:
            self._sign(contents, result_hash)

    def sign(self, names: Iterable[str], result_hash: str) -> None:
        """Give written files a hash that was not known before they were written."""
        with self._journal:
            rows = [(result_hash, name) for name in names]
            self._journal.executemany("UPDATE files SET stamp = ? WHERE name = ?", rows)

    def retire(self, names: Iterable[str]) -> None:
        """Move outputs that are no longer current to `earlier/`. Names that are not ours are passed over."""
        for name in list(names):
            if not self.owns(name) or name.startswith(DATA_SET) or name in self._protected:
                continue
            if (self.path / name).is_file() and not self._set_aside_if_edited(name):
                self._set_aside(name, EARLIER, "")
            with self._journal:
                self._journal.execute("DELETE FROM files WHERE name = ?", (name,))

    def take_over(self, names: Iterable[str]) -> None:
        """Own files that are known to be vitrail's, though the journal does not list them.

        Nothing says what they were made from, so one that differs is kept in `earlier/` when it is replaced.
        """
        rows = [(name,) for name in names if self._is_foreign(name)]
        with self._journal:
            self._journal.executemany("INSERT INTO files VALUES (?, '', NULL)", rows)

    def note(self, key: str, note_hash: str, value: Any) -> None:
        """Remember a value that has no files. The key has a slash in it."""
        with self._journal:
            row = key, note_hash, json.dumps(value)
            self._journal.execute("REPLACE INTO entries VALUES (?, ?, ?, '[]')", row)

    def noted(self, key: str, note_hash: str) -> Any:
        """The value that was noted under this key and hash, or None."""
        query = "SELECT value FROM entries WHERE slot = ? AND stamp = ?"
        row = self._journal.execute(query, (key, note_hash)).fetchone()
        return row and json.loads(row[0])

    def is_current(self, name: str, result_hash: str) -> bool:
        """Whether a file is there, and was written under this hash."""
        query = "SELECT 1 FROM files WHERE name = ? AND stamp = ?"
        return (
            bool(self._journal.execute(query, (name, result_hash)).fetchone()) and (self.path / name).exists()
        )

    def owns(self, name: str) -> bool:
        """Whether the journal lists a file."""
        return bool(self._journal.execute("SELECT 1 FROM files WHERE name = ?", (name,)).fetchone())

    def owned(self, *patterns: str) -> list[str]:
        """The listed files that match any of these globs."""
        query = "SELECT name FROM files WHERE name GLOB ?"
        return [name for pattern in patterns for (name,) in self._journal.execute(query, (pattern,))]

    def name_of(self, file: PathLike) -> str | None:
        """The path within the folder of a file that is named by any path; None if it lies outside."""
        real = os.path.realpath(file)
        name = Path(real.removeprefix(self._real)).as_posix()
        return name if real.startswith(self._real) and name.isprintable() else None

    def _retire_outdated(self, slot: Slot, names: set[str], changed: set[str]) -> None:
        """Outdated are the slot's last result, those of an input's old content, and any that lose a file."""
        given = self.stems.input(slot.source)
        columns = "SELECT stem, command, files FROM results"
        of_other_content = f"{columns} WHERE input = ?1 AND content < ?2 UNION ALL "
        of_other_content += f"{columns} WHERE input = ?1 AND content > ?2"  # Unlike !=, these use the index.
        outdated = self._journal.execute(of_other_content, (given.stem, given.content)).fetchall()
        for stem, command, files in self._journal.execute(
            f"{columns} WHERE stem = ?", (slot.stem,)
        ).fetchall():
            if command == slot.command or changed.intersection(json.loads(files)):
                outdated.append((stem, command, files))
        for stem, command, files in outdated:
            self.retire(set(json.loads(files)) - names)
            with self._journal:
                self._journal.execute("DELETE FROM results WHERE stem = ? AND command = ?", (stem, command))

    def _claim(self, contents: Mapping[str, str]) -> None:
        """Note which files are about to be written, and with what, so that a kill leaves none unknown."""
        for name in contents:
            if name in self._protected:
                raise InputError(f"{self.path / name} is an input, and would be overwritten: change --out")
            if self._is_foreign(name):
                raise InputError(
                    f"{self.path / name} exists, and vitrail did not write it: move it, or change --out"
                )
        for name, content in contents.items():
            self._set_aside_if_edited(name, unless=content)
        rows = [(name, " ".join({*self._contents(name), *each.split()})) for name, each in contents.items()]
        with self._journal:
            self._journal.executemany("REPLACE INTO files VALUES (?, NULL, ?)", rows)

    def _sign(self, contents: Mapping[str, str], result_hash: str) -> None:
        rows = [(name, result_hash, content) for name, content in contents.items()]
        self._journal.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)

    def _contents(self, name: str) -> list[str]:
        """The hash of a file as we wrote it. While it is being replaced there are two."""
        row = self._journal.execute("SELECT content FROM files WHERE name = ?", (name,)).fetchone()
        return str(row[0]).split() if row and row[0] else []

    def _set_aside_if_edited(self, name: str, unless: str = "") -> bool:
        known = self._contents(name)
        if not (self.path / name).is_file() or content_hash(self.path / name) in (*known, unless):
            return False
        if known:
            self._set_aside(name, EDITED, "was edited since it was written")
        else:
            self._set_aside(name, EARLIER, "is from an earlier run")
        return True

    def _set_aside(self, name: str, subfolder: str, reason: str) -> None:
        path = self.path / name
        aside = (
            self.path / subfolder / Path(name).with_stem(f"{path.stem}-{content_hash(path)[:HASH_LETTERS]}")
        )
        aside.parent.mkdir(parents=True, exist_ok=True)
        path.replace(aside)
        if reason:
            print(f"vitrail: {path} {reason}, and is kept as {aside}", file=sys.stderr)

    def _stays(self, name: str, content: str) -> bool:
        untouchable = name in self._protected or self._is_foreign(name)
        return untouchable and (self.path / name).is_file() and content_hash(self.path / name) == content

    def _is_foreign(self, name: str) -> bool:
        return os.path.lexists(self.path / name) and not self.owns(name)


@contextmanager
def output_folder(path: Path) -> Iterator[Folder]:
    """Make or open an output folder, and hold it against other runs. A run that fails at once leaves none."""
    is_new = not os.path.lexists(path)
    path.mkdir(parents=True, exist_ok=True)
    try:
        with opened_journal(path) as journal:
            yield Folder(path, journal)
    except InputError:
        with suppress(OSError):
            if is_new and [each.name for each in path.iterdir()] == [JOURNAL]:
                (path / JOURNAL).unlink()
                path.rmdir()
        raise
