"""Nested values whose arrays lie in a folder of plain files, and are mapped into memory instead of read.

A value is made of arrays, tuples, vitrail's named tuples and dataclasses, and what `json` can write. Only the
pages that are used take memory, and processes share them. Nothing is pickled.
"""

import dataclasses
import functools
import importlib
import json
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from vitrail.core.arrays import Array

LAYOUT = "layout.json"
ALIGNMENT = 64  # bytes: a cache line
_SINGLES = "singles"  # the file of the arrays that are no columns


class Written(NamedTuple):
    """Stands for a value that is on disk already."""

    layout: Any


class MappedWriter:
    """Writes a value piece by piece, so that it is never in memory whole."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder = folder
        self._stack = stack
        self._streams: dict[str, BinaryIO] = {}
        self._first_row: Any = None
        self._columns: dict[int, tuple[Array, str]] = {}  # the mapped ones and their files, by `id`
        self._used = {_SINGLES}
        self._types: dict[np.dtype[Any], int] = {}
        self._value: Any = None

    def write(self, value: Any) -> Written:
        """Write a part of the value now."""
        return Written(self._laid_out(value))

    def extend(self, row: Any) -> None:
        """Append each array in nested named tuples to its column, along the first axis."""
        self._first_row = row if self._first_row is None else self._first_row
        for name, array in _leaves(row, "column"):
            self._stream(name).write(array.tobytes())

    def columns(self) -> Any:
        """All rows as one, mapped. As parts of the value, these arrays are not written again."""
        return self._mapped(self._first_row, "column")

    def set_value(self, value: Any) -> None:
        """Write what is left of the value."""
        self._value = self._laid_out(value)

    def close(self) -> None:
        """Delete the columns that the value lacks, and write the layout once all else is on the disk."""
        self._columns.clear()
        stamps = {}
        for name, stream in self._streams.items():
            if name in self._used:
                stream.flush()
                os.fsync(stream.fileno())
                stream.close()
                stamps[name] = _stamp(self._folder / name)
            else:
                stream.close()
                (self._folder / name).unlink()
        layout = {"files": stamps, "types": list(map(_described, self._types)), "value": self._value}
        (self._folder / LAYOUT).write_text(json.dumps(layout), "utf-8")

    def _stream(self, name: str) -> BinaryIO:
        if name not in self._streams:
            self._streams[name] = self._stack.enter_context((self._folder / name).open("wb"))
        return self._streams[name]

    def _mapped(self, example: Any, name: str) -> Any:
        if not isinstance(example, np.ndarray):
            parts = example._asdict().items()
            return type(example)(*(self._mapped(part, f"{name}.{field}") for field, part in parts))
        self._streams[name].flush()
        column = np.frombuffer(_memory_of(self._folder / name), example.dtype).reshape(-1, *example.shape[1:])
        self._columns[id(column)] = column, name
        return column

    def _laid_out(self, value: Any) -> Any:
        if isinstance(value, Written):
            return value.layout
        if isinstance(value, np.ndarray):
            return {
                "array": [
                    *self._placed(value),
                    self._types.setdefault(value.dtype, len(self._types)),
                    value.shape,
                ]
            }
        if dataclasses.is_dataclass(value):
            parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
        elif isinstance(value, tuple):
            parts = list(value)
        else:
            return value.item() if isinstance(value, np.generic) else value
        kind = type(value)
        return {"type": f"{kind.__module__}:{kind.__name__}", "parts": list(map(self._laid_out, parts))}

    def _placed(self, array: Array) -> tuple[str, int]:
        """The file and the offset of an array."""
        if id(array) in self._columns:
            name = self._columns[id(array)][1]
            self._used.add(name)
            return name, 0
        stream = self._stream(_SINGLES)
        stream.write(bytes(-stream.tell() % ALIGNMENT))
        offset = stream.tell()
        stream.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return _SINGLES, offset


@contextmanager
def writing_mapped(folder: Path) -> Iterator[MappedWriter]:
    """Yield a writer for an empty folder."""
    with ExitStack() as stack:
        writer = MappedWriter(folder, stack)
        yield writer
        writer.close()


def read_mapped(folder: Path) -> Any:
    """The value in a folder, or None if any of its files is missing or was changed."""

    def built(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        if "array" in part:
            name, offset, kind, shape = part["array"]
            return np.ndarray(shape, types[kind], memories[name], offset)
        return _constructor(part["type"])(*map(built, part["parts"]))

    try:
        layout = json.loads((folder / LAYOUT).read_bytes())
        if any(_stamp(folder / name) != stamp for name, stamp in layout["files"].items()):
            return None
        memories = {name: _memory_of(folder / name) for name in layout["files"]}
        types = list(map(_type_of, layout["types"]))
        return built(layout["value"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ImportError):
        return None


def mappings_of(value: Any) -> set[mmap.mmap]:
    """The mapped files behind the arrays in nested named tuples."""
    if hasattr(value, "_fields"):
        return set().union(*map(mappings_of, value))
    return {value.base} if isinstance(getattr(value, "base", None), mmap.mmap) else set()


def release(mappings: Iterable[mmap.mmap]) -> None:
    """Hand the pages that were read back to the system's file cache. Changes to them are lost."""
    if hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)


def _leaves(row: Any, name: str) -> Iterator[tuple[str, Array]]:
    if isinstance(row, np.ndarray):
        yield name, row
    else:
        for field, part in row._asdict().items():
            yield from _leaves(part, f"{name}.{field}")


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _memory_of(path: Path) -> mmap.mmap | bytearray:
    """Copy on write, because Numba would compile each kernel again for arrays that are read-only."""
    if not path.stat().st_size:
        return bytearray()
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)


@functools.cache
def _constructor(name: str) -> Any:
    module, _, title = name.partition(":")
    if name == "builtins:tuple":
        return lambda *parts: parts
    kind = getattr(importlib.import_module(module), title) if module.startswith("vitrail.") else None
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")):
        raise ValueError(f"{name} is no record of vitrail's")
    return kind


def _described(kind: np.dtype[Any]) -> Any:
    """NumPy's own description forgets that a record is aligned, which is another type to Numba."""
    if kind.subdtype:
        return [_described(kind.base), kind.shape]
    if kind.fields is None:
        return kind.str
    return {
        "names": list(kind.fields),
        "formats": [_described(field[0]) for field in kind.fields.values()],
        "offsets": [field[1] for field in kind.fields.values()],
        "itemsize": kind.itemsize,
        "aligned": kind.isalignedstruct,
    }


def _type_of(description: Any) -> np.dtype[Any]:
    if isinstance(description, list):
        description = _type_of(description[0]), tuple(description[1])
    elif isinstance(description, dict):
        description = description | {"formats": list(map(_type_of, description["formats"]))}
    kind: np.dtype[Any] = np.dtype(description)
    if kind.hasobject:
        raise ValueError("an array of objects would hold addresses")
    return kind
