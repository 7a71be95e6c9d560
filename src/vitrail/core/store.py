"""vitrail's own files: named arrays and a JSON header in one versioned zip, with no pickle."""

import functools
import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing

FORMAT_VERSION = 1
MAX_STORED_BYTES = 4 << 30  # unpacked
_ARRAY_HEADER_BYTES = 256  # at most
_HEADER = "vitrail.json"

Stored = TypeVar("Stored")


def save(path: PathLike, kind: str, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write JSON-ready `fields` and numeric or string `arrays` as a file of this `kind`, atomically."""
    if (earlier := kind_of(path)) not in (None, kind):
        raise InputError(f"{path} holds a {earlier}, which a {kind} must not replace: give another name")
    header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "fields": fields, "arrays": list(arrays)})
    _check_size(path, len(header) + sum(array.nbytes + _ARRAY_HEADER_BYTES for array in arrays.values()))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, header)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def kind_of(path: PathLike) -> str | None:
    """The kind of one of vitrail's files, such as "library"; None for any other file, or for none."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive.getinfo(_HEADER).file_size)
            return str(json.loads(archive.read(_HEADER))["kind"])
    except Exception:  # zipfile has a dozen ways to say that a file is no sound archive.
        return None


def load(path: PathLike, kind: str, build: Callable[[dict[str, Any], dict[str, Array]], Stored]) -> Stored:
    """Read a file of this `kind`, and return `build(fields, arrays)`.

    `build` must check whatever a kernel will rely on. Anything that it raises marks the file as damaged.
    """
    with opened(path, kind) as (fields, arrays):
        return build(fields, {name: read() for name, read in arrays.items()})


@contextmanager
def opened(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Callable[[], Array]]]]:
    """Yield a file's fields, and what reads each array. Whatever the block raises marks it as damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise InputError(f"{path} holds a {header['kind']}, not a {kind}")
            if header["version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format version {header['version']}: upgrade vitrail to read it")
            members = [member for member in archive.infolist() if member.filename != _HEADER]
            arrays: dict[str, Callable[[], Array]] = {
                member.filename.removesuffix(".npy"): functools.partial(_array, archive, member)
                for member in members
            }
            # A zip's list of members has no checksum, and a damaged one can end early.
            if list(arrays) != header.get("arrays", list(arrays)):
                raise ValueError("some of its arrays are missing")
            yield header["fields"], arrays
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    except Exception as error:
        raise InputError(f"{path} is not a vitrail {kind}, or is damaged: {error}") from error


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        # NumPy allocates what the header claims, and the checksum is only tested at the member's end.
        if stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{member.filename} has the wrong length")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _check_size(path: PathLike, size: int) -> None:
    if size > MAX_STORED_BYTES:
        raise InputError(f"{path} unpacks to {size >> 20} MiB, and the limit is {MAX_STORED_BYTES >> 20} MiB")
