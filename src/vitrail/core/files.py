"""Writing files so that a kill or a full disk leaves the earlier one whole."""

import json
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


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
