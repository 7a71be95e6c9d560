"""The memory in which one template at a time is laid over the scene, and the small algebra on it.

Every row has a fixed place in one record, so that the compiler knows that rows do not overlap.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.features.pyramid import byte_of, probe_type, yuv_of
from vitrail.recognition.models.templates import CAPACITY, Templates

# What the scene's colours are regressed on, after the template's Y, U and V. The Laplacian stands for blur.
MASK, LAPLACIAN, CONSTANT = 3, 4, 5
PLANES = 6
CHROMA_WEIGHT = 0.7  # Cameras record colour less sharply than brightness.

PROBE = probe_type(CAPACITY)
WORK = np.dtype(
    [
        ("planes", "f4", (PLANES, CAPACITY)),
        ("u", "f4", CAPACITY),  # centred template coordinates
        ("v", "f4", CAPACITY),
        ("prior", "f4", CAPACITY),  # the template's own weights
        ("depth", "f4", CAPACITY),  # inside its convex hull, from 0 to 1
        ("shown", "f4", CAPACITY),  # 0 on a side that is taken to be hidden
        ("trust", "f4", CAPACITY),  # how well each pixel fitted at the last look
        ("weight", "f4", CAPACITY),  # the product of prior, shown and trust
        ("weighted", "f4", CAPACITY),
        ("predicted", "f4", (3, CAPACITY)),  # the template in the scene's colours
        ("scratch", "f4", (10, CAPACITY)),
        ("system", "f8", (8, 9)),  # normal equations, and their right-hand sides
        ("warp", "f8", (3, 3)),  # centred template coordinates to scene pixels
        ("step", "f8", (3, 3)),
        ("product", "f8", (3, 3)),
        ("gains", "f4", 3),  # by which the scene's Y, U and V are weighed
        ("blend", "f4", 3),  # of those, which follows the template's brightness best
        ("unrest", "f4", 3),  # the variance in each that the template does not explain
        ("count", "i8"),
        ("width", "i8"),
        ("unit", "f8"),
    ],
    align=True,
)


@inline
def unpack(templates: Templates, template: Record, work: Record) -> None:
    """Put a template in the workspace."""
    width, height, start = template["width"], template["height"], np.uint64(template["start"])
    count, per_row, scale = width * height, np.float32(1 / width), np.float32(1 / template["unit"])
    work["count"], work["width"], work["unit"], planes = count, width, template["unit"], work["planes"]
    middle_x, middle_y, per_byte = (
        np.float32((width - 1) / 2),
        np.float32((height - 1) / 2),
        np.float32(1 / 255),
    )
    for i in range(count):
        pixel, layout = templates.colour[start + np.uint64(i)], templates.layout[start + np.uint64(i)]
        y, u, v = yuv_of(byte_of(pixel, 0), byte_of(pixel, 8), byte_of(pixel, 16))
        planes[0, i], planes[1, i], planes[2, i] = y - np.float32(128), u, v
        planes[MASK, i] = (byte_of(pixel, 24) - np.float32(255)) * np.float32(0.5)
        planes[LAPLACIAN, i], planes[CONSTANT, i], work["trust"][i] = 0, 100, 1
        work["prior"][i], work["depth"][i] = byte_of(layout, 0) * per_byte, byte_of(layout, 8) * per_byte
        row = np.floor((np.float32(i) + np.float32(0.5)) * per_row)
        work["u"][i], work["v"][i] = (
            (np.float32(i) - row * np.float32(width) - middle_x) * scale,
            (row - middle_y) * scale,
        )
    light, stride, one = planes[0], np.uint64(width), np.uint64(1)
    for i in range(count - 2 * width):
        here = np.uint64(i) + stride
        around = light[here - one] + light[here + one] + light[i] + light[here + stride]
        planes[LAPLACIAN, here] = around - np.float32(4) * light[here]


@inline
def slope(row: Array, above: int, stride: Scalar) -> tuple[float, float]:
    """The change over two pixels, across and down, at the pixel below `above`."""
    here, one = np.uint64(above) + stride, np.uint64(1)
    return row[here + one] - row[here - one], row[here + stride] - row[above]


@inline
def dot(one: Array, other: Array, count: int) -> Scalar:
    """Of the first `count` values of two rows."""
    total = np.float32(0)
    for i in range(count):
        total += one[i] * other[i]
    return total


@inline
def compose(left: Array, right: Array, work: Record) -> None:
    """Set the warp to left @ right. It may be either of them."""
    for i in range(3):
        for j in range(3):
            work["product"][i, j] = (
                left[i, 0] * right[0, j] + left[i, 1] * right[1, j] + left[i, 2] * right[2, j]
            )
    for i in range(9):
        work["warp"][i // 3, i % 3] = work["product"][i // 3, i % 3]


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
