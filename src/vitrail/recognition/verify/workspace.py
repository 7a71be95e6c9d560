"""The memory in which one template at a time is laid over the scene, and the small algebra on it.

Every row has a fixed place in one record, so that the compiler knows that rows do not overlap.
"""

import threading

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.core.jit.simd import aligned
from vitrail.recognition.features.pyramid import byte_of, probe_type, yuv_of
from vitrail.recognition.models.templates import CAPACITY, Templates

# The planes on which the scene's colours are regressed. The Laplacian stands for blur, the gradient's length
# for strokes of another thickness, and the last two for uneven light. Alignment uses those up to CONSTANT.
LUMA, BLUENESS, REDNESS, MASK, LAPLACIAN, CONSTANT, THICKNESS, SHADE_ACROSS, SHADE_DOWN = range(9)
ALIGNMENT_PLANES = CONSTANT + 1
PLANES = SHADE_DOWN + 1
CONSTANT_VALUE = 100  # about as large as the other planes
MID_GREY = 128  # what is taken off the template's brightness
CHROMA_WEIGHT = 0.7  # Cameras record colour less sharply than brightness.
SCRATCH_ROWS = 10

PROBE = probe_type(CAPACITY)
WORK = np.dtype(
    [
        ("planes", "f4", (PLANES, CAPACITY)),
        ("u", "f4", CAPACITY),  # centred template coordinates
        ("v", "f4", CAPACITY),
        ("prior", "f4", CAPACITY),  # the template's own weights
        ("depth", "f4", CAPACITY),  # inside its convex hull, from 0 to 1
        ("shown", "f4", CAPACITY),  # 0 on a side that alignment leaves out
        ("visible", "f4", CAPACITY),  # shown, and within the frame
        ("robust", "f4", CAPACITY),  # Cauchy's weight, from the last residual
        ("weight", "f4", CAPACITY),  # the product of prior, visible and robust
        ("weighted", "f4", CAPACITY),
        ("predicted", "f4", (3, CAPACITY)),  # the template in the scene's colours
        ("scratch", "f4", (SCRATCH_ROWS, CAPACITY)),
        ("system", "f8", (PLANES, PLANES + 3)),  # normal equations, and their right-hand sides
        ("warp", "f8", (3, 3)),  # centred template coordinates to scene pixels
        ("step", "f8", (3, 3)),
        ("product", "f8", (3, 3)),
        ("gains", "f4", 3),  # by which the scene's Y, U and V are weighed
        ("blend", "f4", 3),  # of those, which follows the template's brightness best
        ("residual_variance", "f4", 3),  # in each, that the template's brightness does not explain
        ("count", "i8"),  # pixels
        ("width", "i8"),
        ("margin", "i8"),
        ("unit", "f8"),
        ("plane_count", "i8"),
        ("one_colour", "?"),
    ],
    align=True,
)
_OF_THREAD = threading.local()


def workspace() -> tuple[Array, Array]:
    """This thread's one PROBE and one WORK. They are kept: fresh pages cost more than a small search."""
    if not hasattr(_OF_THREAD, "records"):
        _OF_THREAD.records = (aligned(1, PROBE), aligned(1, WORK))
    records: tuple[Array, Array] = _OF_THREAD.records
    return records


@inline
def unpack(templates: Templates, template: Record, pose: Array, work: Record) -> None:
    """Put a template in the workspace, at a pose of its model."""
    compose(pose, template["to_model"], work)
    width = template["width"]
    count = width * template["height"]
    work["count"] = count
    work["width"] = width
    work["margin"] = template["margin"]
    work["unit"] = template["unit"]
    work["one_colour"] = template["one_colour"]
    work["plane_count"] = ALIGNMENT_PLANES
    planes = work["planes"]
    start = np.uint64(template["start"])
    per_row = np.float32(1 / width)
    per_pixel = np.float32(1 / template["unit"])
    middle_x = np.float32((width - 1) / 2)
    middle_y = np.float32((template["height"] - 1) / 2)
    for i in range(count):
        pixel = templates.colour[start + np.uint64(i)]
        layout = templates.layout[start + np.uint64(i)]
        luma, blueness, redness = yuv_of(byte_of(pixel, 0), byte_of(pixel, 8), byte_of(pixel, 16))
        planes[LUMA, i] = luma - np.float32(MID_GREY)
        planes[BLUENESS, i] = blueness
        planes[REDNESS, i] = redness
        planes[MASK, i] = (byte_of(pixel, 24) - np.float32(255)) * np.float32(0.5)
        planes[LAPLACIAN, i] = 0
        planes[CONSTANT, i] = CONSTANT_VALUE
        work["robust"][i] = 1
        work["prior"][i] = byte_of(layout, 0) * np.float32(1 / 255)
        work["depth"][i] = byte_of(layout, 8) * np.float32(1 / 255)
        row = np.floor((np.float32(i) + np.float32(0.5)) * per_row)
        work["u"][i] = (np.float32(i) - row * np.float32(width) - middle_x) * per_pixel
        work["v"][i] = (row - middle_y) * per_pixel
    light = planes[LUMA]
    stride = np.uint64(width)
    for i in range(count - 2 * width):
        here = np.uint64(i) + stride
        around = light[here - np.uint64(1)] + light[here + np.uint64(1)] + light[i] + light[here + stride]
        planes[LAPLACIAN, here] = around - np.float32(4) * light[here]


@inline
def gradient(row: Array, above: int, stride: Scalar) -> tuple[float, float]:
    """The change over two pixels, across and down, at the pixel below `above`."""
    here = np.uint64(above) + stride
    return row[here + np.uint64(1)] - row[here - np.uint64(1)], row[here + stride] - row[above]


@inline
def clamped(value: Scalar, low: float, high: float) -> Scalar:
    """In single precision, and written so that it vectorises."""
    value = value if value > np.float32(low) else np.float32(low)
    return value if value < np.float32(high) else np.float32(high)


@inline
def dot(one: Array, other: Array, count: int) -> Scalar:
    """Of the first `count` values of two rows."""
    total = np.float32(0)
    for i in range(count):
        total += one[i] * other[i]
    return total


@inline
def row_sum(row: Array, count: int) -> Scalar:
    """Of the first `count` values of a row."""
    total = np.float32(0)
    for i in range(count):
        total += row[i]
    return total


@inline
def compose(left: Array, right: Array, work: Record) -> None:
    """Set the warp to left @ right. It may be either of them."""
    product = work["product"]
    for i in range(3):
        for j in range(3):
            product[i, j] = left[i, 0] * right[0, j] + left[i, 1] * right[1, j] + left[i, 2] * right[2, j]
    for i in range(3):
        for j in range(3):
            work["warp"][i, j] = product[i, j]


@inline
def solve(system: Array, size: int, sides: int) -> None:
    """Gauss-Jordan on a positive definite system, leaving the solutions in place of its right-hand sides."""
    for pivot in range(size):
        scale = 1 / (system[pivot, pivot] + 1e-9)
        for column in range(pivot, size + sides):
            system[pivot, column] *= scale
        for row in range(size):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(pivot, size + sides):
                system[row, column] -= factor * system[pivot, column]
