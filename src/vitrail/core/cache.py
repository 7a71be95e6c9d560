"""A bounded folder of values that take long to work out. Any of it may be deleted at any time."""

import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from vitrail.core.errors import InputError
from vitrail.core.mapped import MappedWriter, read_mapped, writing_mapped

DEFAULT_GIGABYTES = 4
ABANDONED_SECONDS = 600  # without a write, after which a draft is one that a killed process left
_OURS = re.compile(r"[0-9a-f]{32}|draft-\w{8}")


def cached(key: Callable[[], str], write: Callable[[MappedWriter], None]) -> Any:
    """The value that `write` sets, from the cache if it is there. None if the disk cannot hold it.

    Args:
        key: Gives 32 hexadecimal digits that stand for all that the value depends on. It is called again
            after `write`, and if the inputs have changed meanwhile, the value is not kept.
        write: Works the value out.
    """
    limit = _limit()
    folder = Path(os.environ.get("VITRAIL_CACHE_DIR") or platformdirs.user_cache_dir("vitrail"), "prepared")
    if not limit:
        return None
    entry = folder / key()
    if (value := read_mapped(entry)) is not None:
        with suppress(OSError):
            os.utime(entry)
        return value
    draft = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _trim(folder, limit)
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=folder))  # Only its owner can read it.
        with writing_mapped(draft) as writer:
            write(writer)
        if key() == entry.name and _size(draft) <= limit:
            shutil.rmtree(entry, ignore_errors=True)
            with suppress(OSError):  # Another process was first.
                draft.rename(entry)
        value = read_mapped(draft if draft.exists() else entry)
        _trim(folder, limit)
    except OSError:
        pass
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)
    return value


def _limit() -> float:
    given = os.environ.get("VITRAIL_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(given) < math.inf:
            return float(given) * 1e9
    raise InputError(f"VITRAIL_CACHE_GB is {given!r}: give a number of gigabytes, or 0 for no cache")


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in entry.iterdir())


def _trim(folder: Path, limit: float) -> None:
    """Delete abandoned drafts, and the entries that were used longest ago until the rest fit."""
    entries = []
    for entry in folder.iterdir():
        with suppress(OSError):  # Another process may be deleting it.
            if not _OURS.fullmatch(entry.name):
                continue
            if not entry.name.startswith("draft-"):
                entries.append((entry.stat().st_mtime_ns, _size(entry), entry))
            elif all(
                time.time() - each.stat().st_mtime > ABANDONED_SECONDS for each in (entry, *entry.iterdir())
            ):
                shutil.rmtree(entry)
    total = 0
    for _, size, entry in sorted(entries, reverse=True):
        total += size
        if total > limit:
            shutil.rmtree(entry, ignore_errors=True)
