"""Scenes and calibration files for the tests of depth."""

import functools
import json

import numpy as np

from vitrail.depth.rendering import Solid, render
from vitrail.depth.staged_rooms import stage_room
from vitrail.depth.surfaces.cloud import Cloud

SMALL = (320, 240)
COLOURS = np.array(
    [[220, 60, 60], [60, 200, 80], [70, 90, 230], [230, 220, 60], [200, 80, 210], [70, 210, 220]], float
)


def solid(x, y, base, sides, shape="box", rotation=0.5):
    half = np.array(sides) / 2
    return Solid(shape, np.array([x, y, base + half[2]]), half, rotation, COLOURS)


STACK = [solid(0, 0, 0, (0.18, 0.13, 0.07)), solid(0, 0, 0.07, (0.1, 0.07, 0.06), rotation=0.9)]


@functools.cache
def rendered(seed=0, table=True, size=SMALL):
    return render(seed, table=table, size=size)


def sensed(solids, noise=0.001, **options):
    """A rendering, and its depth with a sensor's noise in metres."""
    scene = render(0, solids=solids, size=SMALL, **options)
    jitter = np.random.default_rng(0).normal(0, noise, scene.depth.shape)
    return scene._replace(depth=(scene.depth + jitter).astype(np.float32))


def overlaps(labels, truth):
    """For each true object, its IoU with the found object that suits it best."""
    found = [labels == label for label in range(1, labels.max() + 1)]
    masks = [truth == label for label in np.unique(truth[truth > 0])]
    return np.array([max(((a & b).sum() / (a | b).sum() for a in found), default=0) for b in masks])


def patchwork(rng, labels=4, shape=(5, 6), side=3):
    return rng.integers(-1, labels, shape).repeat(side, 0).repeat(side, 1).astype(np.int32)


def cloud(w, pitch=0.01, noise=0.001):
    y, x = (
        (index - (side - 1) / 2) * pitch for index, side in zip(np.indices(w.shape), w.shape, strict=True)
    )
    return Cloud(*(array.astype(np.float32) for array in (x, y, w, np.full(w.shape, noise))), pitch)


def _matrix(name, rows, values, tag=" !!opencv-matrix"):
    data = ", ".join(map(repr, np.ravel(values).tolist()))
    return (
        f"{name}:{tag}\n   rows: {rows}\n   cols: {np.size(values) // rows}\n   dt: d\n   data: [ {data} ]\n"
    )


def opencv_yaml(**matrices):
    return "%YAML:1.0\n---\n" + "".join(
        _matrix(name, len(np.atleast_2d(values)), values) for name, values in matrices.items()
    )


def ros_yaml(matrix, projection, distortion=(0,) * 5, rotation=None, size=(640, 480), model="plumb_bob"):
    return (
        f"image_width: {size[0]}\nimage_height: {size[1]}\ncamera_name: narrow\ndistortion_model: {model}\n"
        + _matrix("camera_matrix", 3, matrix, "")
        + _matrix("distortion_coefficients", 1, distortion, "")
        + _matrix("rectification_matrix", 3, np.eye(3) if rotation is None else rotation, "")
        + _matrix("projection_matrix", 3, projection, "")
    )


MATRIX = np.array([[525.5, 0, 319.5], [0, 525.5, 239.5], [0, 0, 1]])


def projection(shift):
    return np.column_stack([MATRIX, [-525.5 * shift, 0, 0]])


def _cells(values):
    return " ".join(f"{value:.12e}" for value in np.ravel(values))


def _xml(**matrices):
    nodes = (
        f'<{name} type_id="opencv-matrix"><dt>d</dt><data>\n{_cells(m)}</data></{name}>'
        for name, m in matrices.items()
    )
    return f'<?xml version="1.0"?>\n<opencv_storage>{"".join(nodes)}</opencv_storage>'


def _message(shift):
    entries = {"width": 640, "height": 480, "d": [0] * 5, "k": MATRIX, "r": np.eye(3), "p": projection(shift)}
    return "".join(f"{name}: {np.ravel(values).tolist()}\n" for name, values in entries.items()) + "---\n"


_PLAIN = {"fx": 525.5, "fy": 525.5, "cx": 319.5, "cy": 239.5}
_INTRINSICS = {"M1": MATRIX, "D1": np.zeros(5), "M2": MATRIX, "D2": np.zeros(5)}
_CAM = "[525.5 0 319.5; 0 525.5 239.5; 0 0 1]"

# One stereo camera, with a baseline of 12 cm, in each dialect.
DIALECTS = {
    "opencv": [opencv_yaml(**_INTRINSICS, R=np.eye(3), T=[-120.0, 0, 0])],
    "opencv pair": [
        opencv_yaml(**_INTRINSICS),
        opencv_yaml(R1=np.eye(3), R2=np.eye(3), P1=projection(0), P2=projection(0.12)),
    ],
    "opencv xml": [_xml(**_INTRINSICS, R=np.eye(3), T=[-0.12, 0, 0])],
    "ros": [ros_yaml(MATRIX, projection(0)), ros_yaml(MATRIX, projection(0.12))],
    "ros messages": [_message(0), _message(0.12)],
    "middlebury": [f"cam0={_CAM}\n cam1= {_CAM} \ndoffs=0\nbaseline=120\nwidth=640\nheight=480\n"],
    "kitti": [
        "".join(f"P{i}: {_cells(projection(shift))}\n" for i, shift in enumerate((0, 0.5, -0.06, 0.06)))
    ],
    "kitti raw": [
        f"calib_time: 09-Jan-2012 13:57:47\n"
        f"P_rect_02: {_cells(projection(0))}\nP_rect_03: {_cells(projection(0.12))}"
    ],
    "json": [json.dumps(_PLAIN | {"baseline": 0.12}, indent="\t")],
    "json mm": [json.dumps(_PLAIN | {"baseline_mm": 120})],
    "json matrix": [json.dumps({"intrinsic_matrix": MATRIX.T.ravel().tolist(), "baseline_m": 0.12})],
}


def written(folder, *texts):
    paths = [folder / f"calibration{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return paths


@functools.cache
def staged(seed=0, setting="table", items=None):
    return stage_room(seed, setting=setting, items=None if items is None else list(items), size=(480, 360))


def named(scene, room):
    """Each true object's name, with the name of the found object that covers most of it."""
    found = {}
    for number, name in enumerate(room.names, 1):
        label = np.bincount(scene.labels[room.objects == number]).argmax()
        found[name] = scene.objects[label - 1].name if label else "not found"
    return found
