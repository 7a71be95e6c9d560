"""Listing files, and writing them so that a kill or a full disk leaves the earlier one whole."""

import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_SYSTEM = frozenset({"lost+found", "$RECYCLE.BIN", "System Volume Information"})  # at the top of a drive


def files_in(folder: PathLike, suffixes: frozenset[str]) -> list[Path]:
    """The files with these suffixes in and below a folder, sorted, without hidden files and folders.

    `os.walk` and `Path.rglob` would pass over, without a word, folders that are links or cannot be read.
    """

    def below(parent: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := parent.resolve()) in above:  # A link leads back.
            return
        with os.scandir(parent) as entries:
            shown = [
                entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM
            ]
        for entry in shown:
            if entry.is_dir():
                yield from below(parent / entry.name, above | {real})
            elif (path := parent / entry.name).suffix.lower() in suffixes:
                yield path

    return sorted(below(Path(folder), frozenset()))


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
