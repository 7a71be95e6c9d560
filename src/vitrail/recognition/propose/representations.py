"""Representations: the ways in which a scene region's frame can be laid on a model region's.

An outline is already free of size and slant, so a representation only chooses a reference point on the
boundary. By default every point is tried at once, by harmonics, and the rotation is fitted to the whole
boundary. The paper tries a few points of high curvature, and takes the rotation from that point alone.
"""

from typing import Any, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline
from vitrail.core.jit.simd import WIDTH, filled, load, root, store, total
from vitrail.recognition.features.descriptors import HARMONICS, ORDERS, RINGS
from vitrail.recognition.features.outlines import SAMPLES

Matrix: TypeAlias = tuple[Any, Any, Any, Any]  # 2x2, row by row

PLACES = 2 * SAMPLES  # reference points around a boundary
PATTERN_HARMONICS = 12  # higher ones are blurred away

COMPARISON = np.dtype(
    [
        ("shape_error", "f4", PLACES),  # the paper's E
        ("cos", "f4", PLACES),  # of the rotation from the model's frame to the scene's
        ("sin", "f4", PLACES),
        ("correlation", "f4", PLACES),  # of the patterns at that rotation
        ("misfit", "f4", PLACES),
        ("product", "f4", (2, HARMONICS)),
        ("curvature", "f4", SAMPLES),
        ("reference", "i8"),  # the model's sharpest point
    ]
)

_PHASES = np.outer(ORDERS, 2 * np.pi * np.arange(PLACES) / PLACES)
_WAVES = np.array([np.cos(_PHASES), np.sin(_PHASES)], np.float32)


@inline
def compare_everywhere(scene: Record, model: Record, found: Record) -> None:
    """The error and the least-squares rotation for every reference point, from two regions' attributes."""
    a = load(scene["boundary"][0], 0)
    b = load(scene["boundary"][1], 0)
    c = load(model["boundary"][0], 0)
    d = load(model["boundary"][1], 0)
    store(found["product"][0], 0, a * c + b * d)
    store(found["product"][1], 0, b * c - a * d)
    energy = total(a * a + b * b + c * c + d * d)
    for k in range(0, PLACES, WIDTH):
        real = filled(0)
        imaginary = filled(0)
        crossed = filled(0)
        for h in range(HARMONICS):
            cos = load(_WAVES[0, h], k)
            sin = load(_WAVES[1, h], k)
            real += found["product"][0, h] * cos
            crossed += found["product"][1, h] * sin
            imaginary += found["product"][0, h] * sin + found["product"][1, h] * cos
        real -= crossed
        size = root(real * real + imaginary * imaginary + 1e-12)
        store(found["shape_error"], k, energy - 2 * size)
        store(found["cos"], k, real / size)
        store(found["sin"], k, imaginary / size)


@inline
def compare_patterns(scene: Record, model: Record, scale: float, found: Record) -> None:
    """The product of two patterns at each representation's rotation, times `scale`."""
    real = imaginary = filled(0)
    for ring in range(RINGS):
        a = load(scene["pattern"][ring], 0)
        b = load(scene["pattern"][ring], HARMONICS)
        c = load(model["pattern"][ring], 0)
        d = load(model["pattern"][ring], HARMONICS)
        real = real + (a * c + b * d)
        imaginary = imaginary + (b * c - a * d)
    store(found["product"][0], 0, scale * real)
    store(found["product"][1], 0, scale * imaginary)
    for k in range(0, PLACES, WIDTH):
        cos = load(found["cos"], k)
        sin = load(found["sin"], k)
        real = filled(0)
        imaginary = filled(0)
        for h in range(PATTERN_HARMONICS - 1, -1, -1):  # Horner's rule
            a = found["product"][0, h]
            b = found["product"][1, h]
            next_real = real * cos + (a - imaginary * sin)
            imaginary = real * sin + (b + imaginary * cos)
            real = next_real
        store(found["correlation"], k, real)


@inline
def compare_at_corners(outline: Record, shape: Record, count: int, found: Record) -> None:
    """The paper's representations: the model's sharpest point on each of the scene region's sharpest."""
    _measure_curvature(shape, found["curvature"])
    reference = found["reference"] = _take_sharpest(found["curvature"])
    _measure_curvature(outline, found["curvature"])
    for k in range(PLACES):
        found["shape_error"][k] = np.inf
        found["cos"][k] = 1
        found["sin"][k] = 0
    for _ in range(count):
        point = _take_sharpest(found["curvature"])
        a, b, c, d = _between_bases(outline, point, shape, reference)
        error = 0.0
        for i in range(SAMPLES):
            x = shape["x"][(reference + i) % SAMPLES]
            y = shape["y"][(reference + i) % SAMPLES]
            error += (a * x + b * y - outline["x"][(point + i) % SAMPLES]) ** 2
            error += (c * x + d * y - outline["y"][(point + i) % SAMPLES]) ** 2
        size = np.hypot(a + d, c - b)
        found["shape_error"][2 * point] = error / SAMPLES
        found["cos"][2 * point] = (a + d) / size
        found["sin"][2 * point] = (c - b) / size


@inline
def _measure_curvature(outline: Record, curvature: Array) -> None:
    xs = outline["x"]
    ys = outline["y"]
    for i in range(SAMPLES):
        before = (i - 2) % SAMPLES
        after = (i + 2) % SAMPLES
        curvature[i] = (xs[before] + xs[after] - 2 * xs[i]) ** 2 + (ys[before] + ys[after] - 2 * ys[i]) ** 2


@inline
def _take_sharpest(curvature: Array) -> int:
    best = 0
    for i in range(SAMPLES):
        best = i if curvature[i] > curvature[best] else best
    curvature[best] = -1
    return best


@inline
def basis(outline: Record, point: int) -> Matrix:
    """Eq. 4 to 6, after the outline's own axes: the frame with this point at (1, 0) and unit area.

    The outline's moments are the same in every direction, so a right angle makes the cross moment zero.
    """
    x = np.float64(outline["x"][point])
    y = np.float64(outline["y"][point])
    across = outline["area"] / outline["radius"] ** 2 / (x * x + y * y)
    return x, -y * across, y, x * across


@inline
def _between_bases(outline: Record, point: int, shape: Record, reference: int) -> Matrix:
    return _over(basis(outline, point), basis(shape, reference))


@inline
def linear_part(outline: Record, shape: Record, rotation: Matrix) -> Matrix:
    """The map from model to scene, given the map between the two regions' normalised outlines."""
    a, b, c, d = _over(rotation, _axes(shape))
    e, f, g, h = _axes(outline)
    return e * a + f * c, e * b + f * d, g * a + h * c, g * b + h * d


@inline
def lay(outline: Record, shape: Record, found: Record, k: int, at_corner: bool, pose: Array) -> None:
    """Write the pose that representation k implies."""
    cos = np.float64(found["cos"][k])
    sin = np.float64(found["sin"][k])
    rotation = (
        _between_bases(outline, k // 2, shape, found["reference"]) if at_corner else (cos, -sin, sin, cos)
    )
    pose[0, 0], pose[0, 1], pose[1, 0], pose[1, 1] = linear_part(outline, shape, rotation)
    for row in range(2):
        pose[row, 2] = (
            outline["centre"][row] - pose[row, 0] * shape["centre"][0] - pose[row, 1] * shape["centre"][1]
        )


@inline
def _axes(outline: Record) -> Matrix:
    axes = outline["axes"]
    return np.float64(axes[0, 0]), np.float64(axes[0, 1]), np.float64(axes[1, 0]), np.float64(axes[1, 1])


@inline
def _over(left: Matrix, right: Matrix) -> Matrix:
    """left @ inverse of right."""
    a, b, c, d = left
    e, f, g, h = right
    scale = 1 / (e * h - f * g)
    return (a * h - b * g) * scale, (b * e - a * f) * scale, (c * h - d * g) * scale, (d * e - c * f) * scale
