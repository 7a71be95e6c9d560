"""Short digests that tell whether a result was made from the same things."""

import functools
import hashlib
import json
from pathlib import Path


def hash_of(*parts: object) -> str:
    """A digest of values that `json` can write."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def content_hash(path: Path) -> str:
    """A digest of a file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@functools.cache
def code_hash() -> str:
    """A digest of vitrail's source. Two installs from git may differ, and have one version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return hash_of(*(path.read_text("utf-8") for path in sources))
