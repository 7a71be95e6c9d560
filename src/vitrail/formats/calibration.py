"""Calibration files: OpenCV, ROS, Middlebury, KITTI and JSON, brought to one form."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike

MAX_BYTES = 1_000_000
MAX_VALUE = 1e12
DISTORTION_LENGTHS = (0, 4, 5, 8, 12, 14)
PINHOLE_MODELS = ("", "none", "plumb_bob", "rational_polynomial", "radtan", "brown_conrady")
FISHEYE_MODELS = ("equidistant", "fisheye")

# The names that tools give to each entry, in lower case and without underscores.
MATRIX = "k1 m1 cameramatrix1 cameramatrixleft cam0 cameramatrix intrinsicmatrix k"
MATRIX_RIGHT = "k2 m2 cameramatrix2 cameramatrixright cam1"
DISTORTION = "d1 distcoeffs1 distcoeffsleft distortioncoefficients distcoeffs distortion coeffs d"
DISTORTION_RIGHT = "d2 distcoeffs2 distcoeffsright"


@dataclass(frozen=True, eq=False)
class View:
    """One camera: its 3x3 matrix and distortion, and the 3x3 rotation and 3x4 projection that rectify it."""

    matrix: Array
    distortion: Array
    rotation: Array | None = None
    projection: Array | None = None
    fisheye: bool = False


@dataclass(frozen=True, eq=False)
class Calibration:
    """What the files state. Lengths are in `unit` metres, which is None where the dialect leaves it open."""

    left: View
    right: View | None = None
    rotation: Array | None = None
    translation: Array | None = None
    baseline: float | None = None
    unit: float | None = None
    doffs: float | None = None
    size: tuple[float, float] | None = None
    depth_unit: float | None = None


def read_calibration(paths: Sequence[PathLike]) -> Calibration:
    """Read one file, ROS's left and right files, or OpenCV's intrinsics and extrinsics, in either order."""
    if not 1 <= len(paths) <= 2:
        raise InputError(f"a calibration is one file or two, not {len(paths)}")
    files = [_Entries(str(path), _parse(Path(path))) for path in paths]
    if len(files) == 2 and all(file.has("projectionmatrix p") for file in files):
        first, second = sorted(map(_interpret, files), key=lambda each: abs(each.baseline or 0))
        if second.baseline is None or first.baseline is not None:
            raise InputError(
                f"{paths[0]} and {paths[1]} are not a stereo pair: "
                "the right camera's projection_matrix alone must hold a baseline"
            )
        return replace(first, right=second.left, baseline=second.baseline)
    return _interpret(files[0] if len(files) == 1 else files[0].joined(files[1]))


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a calibration file")
    try:
        entries = _document(path.read_text(encoding="utf-8-sig").strip())
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save the calibration as UTF-8") from error
    except (ValueError, yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as a calibration: {' '.join(str(error).split())}") from error
    return entries


def _document(text: str) -> dict[str, Any]:
    if text.startswith("{"):
        entries: dict[str, Any] = json.loads(text, object_pairs_hook=_keyed)
        return entries
    if text.startswith("<"):
        return _keyed([(node.tag, node.findtext("data", node.text)) for node in ElementTree.fromstring(text)])
    if re.search(r"(?mi)^[ \t]*cam0[ \t]*=", text):
        return _keyed(re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=(.*)", text))
    # OpenCV's directive is not valid YAML. The base loader ignores tags, and keeps every value as text.
    loader = yaml.BaseLoader(re.sub(r"(?m)^%YAML.*", "", text).expandtabs(2))
    root = loader.get_node() if loader.check_node() else None
    return _keyed(loader.construct_pairs(root, deep=True) if isinstance(root, yaml.MappingNode) else [])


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
        rows = [row[:16] if isinstance(row, list) else [row] for row in value[:16]]
        return ["..." if isinstance(cell, list | dict) else str(cell) for row in rows for cell in row]
    return re.findall(r"[^\s;\[\]]+", re.sub(r",\s", " ", "" if value is None else str(value)))


@dataclass(frozen=True)
class _Entries:
    source: str
    values: dict[str, Any]

    def has(self, names: str) -> str | None:
        return next((name for name in names.split() if self.values.get(name) is not None), None)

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
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) or np.linalg.det(matrix) < 0:
            raise InputError(f"{self.source}: {self.has(names)} is not a rotation matrix")
        return matrix

    def joined(self, other: "_Entries") -> "_Entries":
        source = f"{self.source} and {other.source}"
        for name in sorted(self.values.keys() & other.values.keys() & {*MATRIX.split(), "fx", "p2"}):
            if not np.array_equal(self.numbers(name, 1, 9, 12), other.numbers(name, 1, 9, 12)):  # type: ignore[arg-type]
                raise InputError(f"{source} disagree on {name}: give the files of one calibration")
        return _Entries(source, self.values | other.values)


def _interpret(entries: _Entries) -> Calibration:
    if entries.has("p0 p3 prect02"):
        return _kitti(entries)
    translation = entries.numbers("t", 3)
    # In a ROS message R rectifies; beside a T, it turns one camera into the other.
    rectifying = "r1 rectificationmatrix" + (" r" if entries.has("p") else "")
    left = _view(entries, MATRIX, DISTORTION, rectifying, "p1 projectionmatrix p") or _plain_view(entries)
    right = _view(entries, MATRIX_RIGHT, DISTORTION_RIGHT, "r2", "p2")
    baseline, unit = _baseline(entries, (right or left).projection)
    return Calibration(
        left,
        right,
        rotation=None if translation is None else entries.rotation("r"),
        translation=translation,
        baseline=baseline,
        unit=unit,
        doffs=entries.number("doffs"),
        size=_size(entries, "imagesize"),
        depth_unit=entries.number("depthunitm depthunit"),
    )


def _view(entries: _Entries, matrix: str, distortion: str, rotation: str, projection: str) -> View | None:
    raw, rectified = entries.pinhole(matrix, 3), entries.pinhole(projection, 4)
    if raw is not None:
        coefficients, fisheye = _distortion(entries, distortion)
        return View(raw, coefficients, entries.rotation(rotation), rectified, fisheye)
    return None if rectified is None else View(rectified[:, :3], np.zeros(0), projection=rectified)


def _plain_view(entries: _Entries) -> View:
    fx, fy, cx, cy = (entries.number(names) for names in ("fx", "fy", "cx ppx", "cy ppy"))
    if fx is None or fy is None or cx is None or cy is None:
        raise InputError(
            f"{entries.source} holds no camera: give an OpenCV, ROS, Middlebury or KITTI calibration, "
            "or JSON with a number for each of fx, fy, cx and cy"
        )
    coefficients, fisheye = _distortion(entries, DISTORTION)
    return View(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), coefficients, fisheye=fisheye)


def _distortion(entries: _Entries, names: str) -> tuple[Array, bool]:
    model = "".join(_words(entries.values.get("distortionmodel"))).lower()
    fisheye = model in FISHEYE_MODELS or entries.number("fisheyemodel") == 1
    coefficients = entries.numbers(names, *((4,) if fisheye else DISTORTION_LENGTHS))
    if coefficients is None:
        return np.zeros(4 * fisheye), fisheye
    if coefficients.any() and not fisheye and model not in PINHOLE_MODELS:
        known = ", ".join(PINHOLE_MODELS[2:] + FISHEYE_MODELS)
        raise InputError(f"{entries.source}: the distortion model {model!r} is not one of {known}")
    return coefficients, fisheye


def _baseline(entries: _Entries, projection: Array | None) -> tuple[float | None, float | None]:
    stated = {"baselinem": 1.0, "baselinemm": 0.001, "baseline": 0.001 if entries.has("cam0") else None}
    for name, unit in stated.items():
        if entries.has(name):
            return entries.number(name), unit
    if projection is None or not projection[:2, 3].any():
        return None, None
    if abs(projection[1, 3]) > abs(projection[0, 3]):
        raise InputError(f"{entries.source}: the cameras are one above the other, and must be side by side")
    return float(-projection[0, 3] / projection[0, 0]), None


def _size(entries: _Entries, names: str) -> tuple[float, float] | None:
    if (both := entries.numbers(names, 2)) is not None:
        return both[0], both[1]
    width, height = entries.number("imagewidth width"), entries.number("imageheight height")
    return (width, height) if width and height else None


def _kitti(entries: _Entries) -> Calibration:
    """The colour pair, cameras 2 and 3, whose pictures KITTI gives rectified."""
    left, right = entries.pinhole("p2 prect02", 4), entries.pinhole("p3 prect03", 4)
    if left is None and not entries.has("p3 prect03"):
        left, right = entries.pinhole("p0", 4), entries.pinhole("p1", 4)
    if left is None or right is None:
        raise InputError(f"{entries.source} looks like a KITTI calibration, but lacks P2 or P3")
    return Calibration(
        View(left[:, :3], np.zeros(0)),
        baseline=float((left[0, 3] - right[0, 3]) / left[0, 0]),
        unit=1.0,
        doffs=float(right[0, 2] - left[0, 2]),
        size=_size(entries, "srect02"),
    )
