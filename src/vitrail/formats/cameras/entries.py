"""The text of a calibration file, as named numbers and matrices.

OpenCV's `FileStorage` reads none of the other tools' files, so one reader serves all.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUE = 1e12
ROTATION_TOLERANCE = 0.01  # for matrices that were printed with few digits
MAX_CELLS = 16  # in a row or column. A list that YAML's aliases make huge is not walked.
_OPENCV_COMMENT = re.compile(r'(?m)^[ \t]*//.*| //[^"\n]*$')  # which it writes into JSON too
_COLMAP_CAMERA = re.compile(r"\d+\s+[A-Z_]+\s+\d+\s+\d+\s")
_NUMBERS = re.compile(r"[-+.\deE\s,]+")
_KITTI_PROJECTION = re.compile(r"P(0|_rect_00)\s*:?\s+[-+.\d]")


@dataclass(frozen=True)
class Entries:
    """A file's values, by their names in lower case and without underscores.

    Where a method takes `names`, they are separated by spaces, and the first that the file has is read.
    """

    source: str
    values: dict[str, Any]

    def has(self, names: str) -> str | None:
        return next((name for name in names.split() if self.values.get(name) is not None), None)

    def part(self, name: str) -> "Entries":
        """The entries that are nested under a name. There are none under a number or a list."""
        value = self.values.get(name)
        try:
            return Entries(self.source, _keyed(list(value.items())) if isinstance(value, dict) else {})
        except ValueError as error:
            raise InputError(f"{self.source} cannot be read as a calibration: {error}") from error

    def text(self, name: str) -> str:
        return " ".join(_words(self.values.get(name))).lower()

    def holds_several(self, name: str) -> bool:
        """Whether a value is a list, a matrix or a group of named values."""
        return isinstance(self.values[name], dict) or len(_words(self.values[name])) > 1

    def numbers(self, names: str, *lengths: int) -> Array | None:
        if (name := self.has(names)) is None:
            return None
        try:
            numbers = np.array([float(word) for word in _words(self.values[name])])
        except ValueError as error:
            raise InputError(f"{self.source}: {name} must hold plain numbers ({error})") from error
        if len(numbers) not in lengths:
            expected = " or ".join(map(str, lengths))
            raise InputError(f"{self.source}: {name} holds {len(numbers)} numbers, and must hold {expected}")
        if not (np.abs(numbers) < MAX_VALUE).all():
            raise InputError(f"{self.source}: {name} holds NaN or a huge value: calibrate again")
        return numbers

    def number(self, names: str) -> float | None:
        numbers = self.numbers(names, 1)
        return None if numbers is None else float(numbers[0])

    def pinhole(self, names: str, columns: int) -> Array | None:
        """A camera or projection matrix. One of zeros is how ROS says that there is none."""
        numbers = self.numbers(names, 3 * columns)
        if numbers is None or not numbers.any():
            return None
        matrix = numbers.reshape(3, columns)
        if columns == 3 and not matrix[:2, 2].any():  # Open3D and MATLAB store it transposed.
            matrix = matrix.T.copy()
        if min(matrix[0, 0], matrix[1, 1]) < 1 or tuple(matrix[2, :3]) != (0, 0, 1):
            raise InputError(
                f"{self.source}: {self.has(names)} is not a camera matrix, "
                "which has focal lengths in pixels on its diagonal and 0 0 1 below"
            )
        return matrix

    def rotation(self, names: str) -> Array | None:
        numbers = self.numbers(names, 9)
        if numbers is None or not numbers.any():
            return None
        matrix = numbers.reshape(3, 3)
        if (
            not np.allclose(matrix @ matrix.T, np.eye(3), atol=ROTATION_TOLERANCE)
            or np.linalg.det(matrix) < 0
        ):
            raise InputError(f"{self.source}: {self.has(names)} is not a rotation matrix")
        return matrix

    def joined(self, other: "Entries", alike: str) -> "Entries":
        """The entries of two files, which must agree on the names in `alike`."""
        source = f"{self.source} and {other.source}"
        for name in sorted(self.values.keys() & other.values.keys() & set(alike.split())):
            if not np.array_equal(self.numbers(name, 1, 9, 12), other.numbers(name, 1, 9, 12)):  # type: ignore[arg-type]
                raise InputError(f"{source} disagree on {name}: give the files of one calibration")
        return Entries(source, self.values | other.values)


def read_entries(path: Path) -> Entries:
    """Read YAML, XML, JSON or a tool's own lines of text, telling them apart by their content."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a calibration file")
    try:
        return Entries(str(path), _document(path.read_text(encoding="utf-8-sig").strip()))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save the calibration as UTF-8") from error
    except (ValueError, yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as a calibration: {' '.join(str(error).split())}") from error


def _document(text: str) -> dict[str, Any]:
    if text.startswith("{"):
        entries: dict[str, Any] = json.loads(_OPENCV_COMMENT.sub("", text), object_pairs_hook=_keyed)
        return entries
    if text.startswith("<"):
        return _keyed([(node.tag, node.findtext("data", node.text)) for node in ElementTree.fromstring(text)])
    if re.search(r"(?mi)^[ \t]*cam0[ \t]*=", text):
        return _keyed(re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=(.*)", text))
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    if lines and all(map(_COLMAP_CAMERA.match, lines)):
        return {"colmap": lines}
    if lines and all(map(_NUMBERS.fullmatch, lines)):
        return _bare_matrix([re.split(r"[\s,]+", line) for line in lines])
    if any(map(_KITTI_PROJECTION.match, lines)):  # The tracking set leaves out some colons, so it is no YAML.
        return _keyed(re.findall(r"(?m)^[ \t]*(\w+)[ \t]*:?(.*)", text))
    # OpenCV's directive is not valid YAML. The base loader ignores tags, and keeps every value as text.
    loader = yaml.BaseLoader(re.sub(r"(?m)^%YAML.*", "", text).expandtabs(2))
    root = loader.get_node() if loader.check_node() else None
    return _keyed(loader.construct_pairs(root, deep=True) if isinstance(root, yaml.MappingNode) else [])


def _bare_matrix(rows: list[list[str]]) -> dict[str, Any]:
    """A camera matrix with no name, as `numpy.savetxt` writes it. ScanNet pads it to 4x4."""
    if [len(row) for row in rows] not in ([3] * 3, [4] * 4):
        raise ValueError("numbers without names must be a 3x3 or 4x4 camera matrix")
    return {"k": [row[:3] for row in rows[:3]]}


def _keyed(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name, value in pairs:
        key = name.strip().lower().replace("_", "") if isinstance(name, str) else ""
        if key in entries and _words(entries[key]) != _words(value):
            raise ValueError(f"it gives {key} twice, with different values")
        entries[key] = value
    return entries


def _words(value: Any) -> list[str]:
    """The cells of a number, a list, a list of rows, a matrix with `data`, or text such as [1 0; 0 1]."""
    value = value.get("data") if isinstance(value, dict) else value
    if isinstance(value, list):
        rows = [row[:MAX_CELLS] if isinstance(row, list) else [row] for row in value[:MAX_CELLS]]
        return ["..." if isinstance(cell, list | dict) else str(cell) for row in rows for cell in row]
    return re.findall(r"[^\s;\[\]]+", re.sub(r",\s", " ", "" if value is None else str(value)))
