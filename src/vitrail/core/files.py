"""Listing files, and writing them so that a kill or a full disk leaves the earlier one whole."""

import json
import os
import re
import secrets
import shutil
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# An output folder's subfolders for files that are no longer current, which get a hash in their names.
EDITED = "edited"  # by people
EARLIER = "earlier"  # outdated by a later run
HASH_LETTERS = 8
_SET_ASIDE = re.compile(rf"(.*/)?({EDITED}|{EARLIER})/.*-[0-9a-f]{{{HASH_LETTERS}}}(\.[^./]*)?")

_SYSTEM = frozenset({"lost+found", "$RECYCLE.BIN", "System Volume Information"})  # at the top of a drive


def files_in(folder: PathLike, suffixes: frozenset[str]) -> list[Path]:
    """The files with these suffixes in and below a folder, sorted, without hidden files and folders.

    `os.walk` and `Path.rglob` would pass over, without a word, folders that are links or cannot be read.
    A folder that links lead to is listed once, under its real name if that is in the folder too.
    """
    found = []
    seen = set()
    waiting = deque([Path(folder)])
    while waiting:
        parent = waiting.popleft()
        if (real := parent.resolve()) in seen:
            continue
        seen.add(real)
        with os.scandir(parent) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name in _SYSTEM:
                    continue
                path = parent / entry.name
                if path.is_dir() if entry.is_symlink() else entry.is_dir():
                    # Links wait until every real folder has been seen.
                    (waiting.append if entry.is_symlink() else waiting.appendleft)(path)
                elif path.suffix.lower() in suffixes:
                    found.append(path)
    return sorted(found)


def is_set_aside(relative: Path) -> bool:
    """Whether a path within a folder is that of an output which is no longer current."""
    return bool(_SET_ASIDE.fullmatch(relative.as_posix()))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write, with the same suffix; it replaces `path` on success."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(8)}.part{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():  # A private file stays private.
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: PathLike, value: object) -> None:
    """Replace a file with one line of JSON."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(value) + "\n", encoding="utf-8")


def remove_drafts(path: Path) -> None:
    """Delete what killed processes left of their attempts to replace `path`."""
    for draft in path.parent.glob(f"{_draft_prefix(path)}*.part*"):
        draft.unlink()


def _draft_prefix(target: Path) -> str:
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-"
