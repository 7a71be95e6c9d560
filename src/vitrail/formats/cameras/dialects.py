"""Calibrations that nest or spell their values in ways of their own, restated under the common names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.formats.cameras.entries import Entries

# A `depth_scale` is metres a unit for RealSense, millimetres a unit for BOP, and units a metre for Open3D.
# Their values lie far apart, and a wrong reading would give a depth that is refused as implausible.
MIN_MILLIMETRE_SCALE = 0.01
MAX_MILLIMETRE_SCALE = 10

_PINHOLE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")  # in OpenCV's order
_FISHEYE_TERMS = ("k1", "k2", "k3", "k4")
_NESTED = ("intrinsic", "intrinsics", "camera", "colorintrinsics", "cameraintrinsics")
_COLMAP_PARAMETERS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
}


def restated(entries: Entries) -> Entries:
    """A file's entries under the names that `calibration` reads."""
    for restate in _colmap, _bop_scene, _nested, _orb_slam, _kalibr, _named_terms:
        entries = restate(entries)
    return entries


def euroc_pair(first: Entries, second: Entries) -> Entries:
    """Two of EuRoC's sensor.yaml, each with its camera's pose on the body, as a pair with the left first."""
    poses = [_rigid(each, "tbs") for each in (first, second)]
    first_to_second = np.linalg.inv(poses[1]) @ poses[0]
    if first_to_second[0, 3] > 0:
        return _pair(second, first, np.linalg.inv(first_to_second))
    return _pair(first, second, first_to_second)


def depth_unit(entries: Entries) -> float | None:
    """The metres in one step of the camera's integer depth maps, if the file says."""
    if stated := entries.has("depthunitm depthunit depthunits depthunitscalefactor"):
        return entries.number(stated)
    per_metre = entries.has("depthmapfactor rgbd.depthmapfactor pngdepthscale depthfactor factordepth")
    scale = entries.number(per_metre or "depthscale")
    if scale is None or scale < MIN_MILLIMETRE_SCALE:
        return scale
    if per_metre or entries.has("intrinsicmatrix") or scale > MAX_MILLIMETRE_SCALE:
        return 1 / scale
    return scale / 1000


def _colmap(entries: Entries) -> Entries:
    if not entries.has("colmap"):
        return entries
    cameras = {tuple(line.split()[1:]) for line in entries.values["colmap"]}
    if len(cameras) > 1:
        raise InputError(
            f"{entries.source} lists {len(cameras)} cameras: keep the line of the one that you use"
        )
    model, width, height, *parameters = cameras.pop()
    names = _COLMAP_PARAMETERS.get(model, "").split()
    if len(names) != len(parameters):
        known = ", ".join(_COLMAP_PARAMETERS)
        raise InputError(f"{entries.source}: {model} with {len(parameters)} parameters is not one of {known}")
    values = dict(zip(names, parameters, strict=True))
    focal_lengths = dict.fromkeys(["fx", "fy"], values.get("f"))
    return Entries(
        entries.source, focal_lengths | values | {"model": model, "width": width, "height": height}
    )


def _bop_scene(entries: Entries) -> Entries:
    """BOP's scene_camera.json repeats the camera for each picture, under the picture's number."""
    cameras = [entries.part(name) for name in entries.values if name.isdecimal()]
    if not (cameras and all(camera.has("camk") for camera in cameras)):
        return entries
    if len({(camera.text("camk"), camera.text("depthscale")) for camera in cameras}) > 1:
        raise InputError(
            f"{entries.source} gives its {len(cameras)} pictures different cameras: "
            "save the entry of your picture as a file of its own"
        )
    return cameras[0]


def _nested(entries: Entries) -> Entries:
    """As in Open3D's camera parameters, whose intrinsics lie beside a pose."""
    for name in _NESTED:
        if entries.part(name).has("fx intrinsicmatrix cameramatrix k"):
            return Entries(entries.source, entries.values | {name: None} | entries.part(name).values)
    return entries


def _orb_slam(entries: Entries) -> Entries:
    if not entries.has("camera.fx camera1.fx"):
        return entries
    shared = _with_prefix(entries, "camera.")
    left = Entries(entries.source, entries.values | shared | _with_prefix(entries, "camera1."))
    left.values["model"] = left.text("type").replace("kannalabrandt", "kannala_brandt")
    if entries.has("stereo.tc1c2"):
        right = Entries(entries.source, {"model": left.values["model"]} | _with_prefix(entries, "camera2."))
        return _pair(_named_terms(left), _named_terms(right), np.linalg.inv(_rigid(entries, "stereo.tc1c2")))
    times_focal_length = left.number("bf")
    baseline = times_focal_length and times_focal_length / (left.number("fx") or 1)
    left.values["baselinem"] = entries.number("stereo.b") or baseline or None
    return left


def _kalibr(entries: Entries) -> Entries:
    """A chain of cameras, of which the first two are taken; or one camera in that form, as EuRoC has it."""
    if entries.part("cam0").has("intrinsics"):
        left = _kalibr(entries.part("cam0"))
        right = entries.part("cam1")
        return _pair(left, _kalibr(right), _rigid(right, "tcncnm1")) if right.has("tcncnm1") else left
    if not entries.has("intrinsics") or entries.has("fx"):
        return entries
    if (model := entries.text("cameramodel")) not in ("", "pinhole"):
        raise InputError(
            f"{entries.source}: the camera model {model!r} is not read: calibrate it as a pinhole"
        )
    intrinsics = entries.numbers("intrinsics", 4, 9)
    assert intrinsics is not None
    named = dict(zip(("fx", "fy", "cx", "cy"), intrinsics, strict=False))
    return Entries(
        entries.source, entries.values | (named if len(intrinsics) == 4 else {"k": intrinsics.tolist()})
    )


def _named_terms(entries: Entries) -> Entries:
    """Coefficients that stand one by one, as k1, k2, p1 and so on. Elsewhere K1 and P1 are matrices."""
    if not entries.has("k1") or entries.holds_several("k1"):
        return entries
    model = entries.text("distortionmodel") or entries.text("cameramodel") or entries.text("model")
    if any(word in model for word in ("fisheye", "kannala", "equi")):
        terms: Sequence[str] = _FISHEYE_TERMS
    elif entries.has("k4") and not entries.has("p1") and not model:
        terms = _FISHEYE_TERMS  # Four, with no word of a model: that is refused as ambiguous.
    else:
        terms = _PINHOLE_TERMS[: 8 if entries.has("k4") else 5]
    coefficients = [entries.number(term) or 0.0 for term in terms]
    return Entries(
        entries.source, entries.values | dict.fromkeys(_PINHOLE_TERMS) | {"distortion": coefficients}
    )


def _pair(left: Entries, right: Entries, left_to_right: Array) -> Entries:
    """Two cameras and the 4x4 motion between them, in metres, as OpenCV's stereo calibration has them."""
    source = left.source if left.source == right.source else f"{left.source} and {right.source}"
    if left.text("distortionmodel") != right.text("distortionmodel"):
        raise InputError(f"{source}: the two cameras have different distortion models")
    fx, fy, cx, cy = (right.values.get(name) for name in ("fx", "fy", "cx", "cy"))
    values = {
        "k2": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "d2": right.values.get(right.has("distortion distortioncoeffs distortioncoefficients") or ""),
        "r": left_to_right[:3, :3].tolist(),
        "t": left_to_right[:3, 3].tolist(),
        "lengthunitm": 1,
    }
    return Entries(source, left.values | values)


def _rigid(entries: Entries, name: str) -> Array:
    numbers = entries.numbers(name, 16)
    assert numbers is not None
    matrix = numbers.reshape(4, 4)
    if tuple(matrix[3]) != (0, 0, 0, 1):
        raise InputError(f"{entries.source}: {name} is not a 4x4 pose, whose last row is 0 0 0 1")
    Entries(entries.source, {name: matrix[:3, :3].tolist()}).rotation(name)
    if not matrix[:3, :3].any():
        raise InputError(f"{entries.source}: {name} holds no rotation")
    return matrix


def _with_prefix(entries: Entries, prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): value for name, value in entries.values.items() if name.startswith(prefix)
    }
