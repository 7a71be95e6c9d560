"""Calibration files: those of OpenCV, ROS, Middlebury, KITTI and others, brought to one form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.formats.cameras.dialects import depth_unit, euroc_pair, restated
from vitrail.formats.cameras.entries import Entries, read_entries

DISTORTION_LENGTHS = (0, 4, 5, 8, 12, 14)
PINHOLE_MODELS = (
    "",
    "none",
    "plumb_bob",
    "rational_polynomial",
    "radtan",
    "radial-tangential",
    "brown_conrady",
)
FISHEYE_MODELS = ("equi", "fisheye", "kannala_brandt")

# The names that tools give to each entry, in lower case and without underscores.
MATRIX = "k1 m1 cameramatrix1 cameramatrixleft cam0 cameramatrix intrinsicmatrix camk mtx k"
MATRIX_RIGHT = "k2 m2 cameramatrix2 cameramatrixright cam1"
DISTORTION = "d1 distcoeffs1 distcoeffsleft distortioncoefficients distcoeffs distortion coeffs d"
DISTORTION += " distortioncoeffs distcoeff distcoefs dist"
DISTORTION_RIGHT = "d2 distcoeffs2 distcoeffsright"
MODEL = "distortionmodel distortiontype cameramodel model"
_LIKE_DISTORTION = re.compile("^dist(?!ance)|distort|coef")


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
    files = [restated(read_entries(Path(path))) for path in paths]
    if len(files) == 2 and all(file.has("tbs") for file in files):
        return _interpret(euroc_pair(*files))
    if len(files) == 2 and all(file.has("projectionmatrix p") for file in files):
        first, second = sorted(map(_interpret, files), key=lambda each: abs(each.baseline or 0))
        if second.baseline is None or first.baseline is not None:
            raise InputError(
                f"{paths[0]} and {paths[1]} are not a stereo pair: "
                "the right camera's projection_matrix alone must hold a baseline"
            )
        return replace(first, right=second.left, baseline=second.baseline)
    return _interpret(files[0] if len(files) == 1 else files[0].joined(files[1], f"{MATRIX} fx p2"))


def _interpret(entries: Entries) -> Calibration:
    if entries.has("p0 p3 prect00 prect02"):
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
        unit=unit or entries.number("lengthunitm"),
        doffs=entries.number("doffs"),
        size=_size(entries, "imagesize resolution"),
        depth_unit=depth_unit(entries),
    )


def _view(entries: Entries, matrix: str, distortion: str, rotation: str, projection: str) -> View | None:
    raw = entries.pinhole(matrix, 3)
    rectified = entries.pinhole(projection, 4)
    if raw is not None:
        coefficients, fisheye = _distortion(entries, distortion)
        return View(raw, coefficients, entries.rotation(rotation), rectified, fisheye)
    return None if rectified is None else View(rectified[:, :3], np.zeros(0), projection=rectified)


def _plain_view(entries: Entries) -> View:
    fx, fy, cx, cy = (entries.number(names) for names in ("fx flx", "fy fly", "cx ppx", "cy ppy"))
    if fx is None or fy is None or cx is None or cy is None:
        raise InputError(
            f"{entries.source} holds no camera: give a calibration of OpenCV, ROS, Kalibr or the like, "
            "or JSON with a number for each of fx, fy, cx and cy"
        )
    coefficients, fisheye = _distortion(entries, DISTORTION)
    return View(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), coefficients, fisheye=fisheye)


def _distortion(entries: Entries, names: str) -> tuple[Array, bool]:
    model = entries.text("distortionmodel")
    fisheye = entries.number("fisheyemodel") == 1
    fisheye |= any(word in entries.text(name) for word in FISHEYE_MODELS for name in MODEL.split())
    coefficients = entries.numbers(names, *((4, 5) if fisheye else DISTORTION_LENGTHS))
    if coefficients is None:
        taken = f"{DISTORTION} {DISTORTION_RIGHT}".split()
        for name in entries.values:  # Left out, it would bend every point.
            if _LIKE_DISTORTION.search(name) and name not in taken and entries.holds_several(name):
                raise InputError(
                    f"{entries.source}: {name} looks like distortion, under a name that is not known: "
                    "give OpenCV's coefficients as distortion_coefficients, or as D1 and D2"
                )
        return np.zeros(4 * fisheye), fisheye
    if fisheye and not coefficients[4:].any():  # RealSense and ROS pad the four with a zero.
        return coefficients[:4], fisheye
    if coefficients.any() and not fisheye and model not in PINHOLE_MODELS:
        known = ", ".join([*PINHOLE_MODELS[2:], "equidistant", *FISHEYE_MODELS[1:]])
        raise InputError(f"{entries.source}: the distortion model {model!r} is not one of {known}")
    is_named = model or entries.has("fisheyemodel") or entries.text("model")
    if len(coefficients) == 4 and coefficients.any() and not (fisheye or is_named):
        raise InputError(
            f"{entries.source} has four distortion coefficients, which may be a fisheye's or a pinhole's: "
            "add distortion_model to it, as equidistant for cv2.fisheye, or as plumb_bob for k1, k2, p1, p2"
        )
    return coefficients, fisheye


def _baseline(entries: Entries, projection: Array | None) -> tuple[float | None, float | None]:
    stated = {"baselinem": 1.0, "baselinemm": 0.001, "baseline": 0.001 if entries.has("cam0") else None}
    for name, unit in stated.items():
        if entries.has(name):
            return entries.number(name), unit
    if projection is None or not projection[:2, 3].any():
        return None, None
    if abs(projection[1, 3]) > abs(projection[0, 3]):
        raise InputError(f"{entries.source}: the cameras are one above the other, and must be side by side")
    return float(-projection[0, 3] / projection[0, 0]), None


def _size(entries: Entries, names: str) -> tuple[float, float] | None:
    name = entries.has(names)
    is_preset = name == "resolution" and not entries.holds_several(name)  # such as "720p"
    if not is_preset and (both := entries.numbers(names, 2)) is not None:
        return both[0], both[1]
    width = entries.number("imagewidth width w")
    height = entries.number("imageheight height h")
    return (width, height) if width and height else None


def _kitti(entries: Entries) -> Calibration:
    """The colour pair, cameras 2 and 3, whose pictures KITTI gives rectified."""
    left = entries.pinhole("p2 prect02", 4)
    right = entries.pinhole("p3 prect03", 4)
    if left is None and not entries.has("p3 prect03"):
        left = entries.pinhole("p0 prect00", 4)
        right = entries.pinhole("p1 prect01", 4)
    if left is None or right is None:
        raise InputError(f"{entries.source} looks like a KITTI calibration, but lacks P2 or P3")
    return Calibration(
        View(left[:, :3], np.zeros(0)),
        baseline=float((left[0, 3] - right[0, 3]) / left[0, 0]),
        unit=1.0,
        doffs=float(right[0, 2] - left[0, 2]),
        size=_size(entries, "srect02 srect00"),
    )
