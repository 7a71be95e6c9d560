"""Aligning a template with the scene by Gauss-Newton steps, under any linear change of colour."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline
from vitrail.recognition.templates import CAPACITY, MARGIN, MAX_WIDTH, Templates
from vitrail.regions.pyramid import Pyramid, byte_of, octave_for, probe_type, sample, yuv_of

PLANES = 6  # what the scene is regressed on: Y, U, V, the mask, the Laplacian of Y, and a constant
AFFINE, PROJECTIVE = 6, 8  # degrees of freedom
CHROMA_WEIGHT = 0.7
RIDGE = 4.0  # square grey levels
DAMPING = 0.01
OUTLIER = 4.0  # mean square residuals at which a pixel counts half
HIDDEN_FROM = 0.55  # of the way from the centre to a side of the box
HIDING_COST = 1.5  # how many times better the rest must fit
_SIDES = np.float32([(0, 0)] + [(np.cos(k * np.pi / 4), np.sin(k * np.pi / 4)) for k in range(8)])
PAD = MAX_WIDTH + 16  # so that a pixel's neighbours can be read without a test

PROBE = probe_type(CAPACITY + 2 * PAD)
_ROW = CAPACITY + 2 * PAD
WORK = np.dtype(
    [
        ("planes", "f4", (PLANES, _ROW)),
        ("u", "f4", _ROW),  # centred template coordinates
        ("v", "f4", _ROW),
        ("prior", "f4", _ROW),  # the template's own weights
        ("depth", "f4", _ROW),
        ("shown", "f4", _ROW),  # 0 on a side that is taken to be hidden
        ("trust", "f4", _ROW),  # how well each pixel fitted at the last step
        ("weight", "f4", _ROW),
        ("weighted", "f4", _ROW),
        ("predicted", "f4", (3, _ROW)),
        ("residual", "f4", _ROW),  # squared, over the channels
        ("descent", "f4", (PROJECTIVE + 2, _ROW)),
        ("system", "f8", (PROJECTIVE, PROJECTIVE + 3)),
        ("colour_map", "f4", (3, PLANES)),
        ("warp", "f8", (3, 3)),  # centred template coordinates to scene pixels
        ("step", "f8", (3, 3)),
        ("product", "f8", (3, 3)),
        ("count", "i8"),
        ("width", "i8"),
        ("unit", "f8"),
        ("noise", "f8"),  # mean square residual
    ],
    align=True,
)


@inline
def load(templates: Templates, template: Array, work: Array) -> None:
    """Unpack a template."""
    width, height, start = template["width"], template["height"], np.uint64(template["start"])
    count, per_row, scale = width * height, np.float32(1 / width), np.float32(1 / template["unit"])
    work["count"], work["width"], work["unit"] = count, width, template["unit"]
    for i in range(count):
        pixel, layout = templates.colour[start + np.uint64(i)], templates.layout[start + np.uint64(i)]
        y, u, v = yuv_of(byte_of(pixel, 0), byte_of(pixel, 8), byte_of(pixel, 16))
        work["planes"][0, i], work["planes"][1, i], work["planes"][2, i] = y - np.float32(128), u, v
        work["planes"][3, i], work["planes"][5, i] = (byte_of(pixel, 24) - np.float32(255)) * np.float32(0.5), 100
        work["prior"][i], work["depth"][i] = byte_of(layout, 0) / np.float32(255), byte_of(layout, 8) / np.float32(255)
        row = np.floor((np.float32(i) + np.float32(0.5)) * per_row)
        work["u"][i] = (np.float32(i) - row * np.float32(width) - np.float32(width - 1) / np.float32(2)) * scale
        work["v"][i], work["trust"][i] = (row - np.float32(height - 1) / np.float32(2)) * scale, 1
    light, stride = work["planes"][0], np.uint64(width)
    for i in range(count - 2 * width):
        here = np.uint64(i) + stride
        around = light[here - np.uint64(1)] + light[here + np.uint64(1)] + light[np.uint64(i)] + light[here + stride]
        work["planes"][4, here] = around - np.float32(4) * light[here]
    for i in range(width):
        work["planes"][4, i] = work["planes"][4, count - 1 - i] = 0


@inline
def compose(left: Array, right: Array, out: Array, work: Array) -> None:
    """out = left @ right, where `out` may be either of them."""
    for i in range(3):
        for j in range(3):
            work["product"][i, j] = left[i, 0] * right[0, j] + left[i, 1] * right[1, j] + left[i, 2] * right[2, j]
    for i in range(3):
        for j in range(3):
            out[i, j] = work["product"][i, j]


@inline
def jacobian(warp: Array) -> tuple[float, float, float, float]:
    """The warp's derivative at the template's centre, row by row."""
    scale = 1 / warp[2, 2]
    x, y = warp[0, 2] * scale, warp[1, 2] * scale
    a, b = warp[0, 0] - x * warp[2, 0], warp[0, 1] - x * warp[2, 1]
    c, d = warp[1, 0] - y * warp[2, 0], warp[1, 1] - y * warp[2, 1]
    return a * scale, b * scale, c * scale, d * scale


@inline
def magnification(warp: Array) -> float:
    """Scene pixels per unit at the template's centre. NaN for a mirror image."""
    a, b, c, d = jacobian(warp)
    return np.sqrt(a * d - b * c)


@inline
def look(pyramid: Pyramid, probe: Array, work: Array, afresh: bool) -> None:
    """Read the scene under the template, and fit the colour map that best explains it."""
    count, warp = work["count"], work["warp"]
    a, b, c = np.float32(warp[0, 0]), np.float32(warp[0, 1]), np.float32(warp[0, 2])
    d, e, f = np.float32(warp[1, 0]), np.float32(warp[1, 1]), np.float32(warp[1, 2])
    g, h, k = np.float32(warp[2, 0]), np.float32(warp[2, 1]), np.float32(warp[2, 2])
    for i in range(count):
        u, v = work["u"][i], work["v"][i]
        scale = np.float32(1) / (g * u + h * v + k)
        probe["x"][i], probe["y"][i] = (a * u + b * v + c) * scale, (d * u + e * v + f) * scale
    sample(pyramid, octave_for(pyramid, magnification(warp) / work["unit"]), probe, count)
    if afresh:
        _hide_a_side(probe, work)
    for i in range(count):
        probe["inside"][i] *= work["shown"][i]
        work["weight"][i] = work["prior"][i] * work["trust"][i] * probe["inside"][i]
        probe["yuv"][1, i] *= np.float32(CHROMA_WEIGHT)
        probe["yuv"][2, i] *= np.float32(CHROMA_WEIGHT)
    _fit_colours(probe, work)
    _weigh_residuals(probe, work)


@inline
def _hide_a_side(probe: Array, work: Array) -> None:
    """Leave out one side of the object if the rest then fits much better, so that it cannot drag the pose."""
    half_width = np.float32((work["width"] / 2 - MARGIN) / work["unit"])
    half_height = np.float32((work["count"] / work["width"] / 2 - MARGIN) / work["unit"])
    best, least = 0, np.inf
    for trial in range(len(_SIDES) + 1):
        side = trial if trial < len(_SIDES) else best
        across, down = _SIDES[side, 0] / half_width, _SIDES[side, 1] / half_height
        n = t = s = tt = ts = ss = np.float32(1e-3)
        for i in range(work["count"]):
            shown = (np.float32(HIDDEN_FROM) - across * work["u"][i] - down * work["v"][i]) * np.float32(8)
            shown = shown if shown < 1 else np.float32(1)
            work["shown"][i] = shown = shown if shown > 0 else np.float32(0)
            w, known, seen = shown * work["prior"][i] * probe["inside"][i], work["planes"][0, i], probe["yuv"][0, i]
            n, t, s = n + w, t + w * known, s + w * seen
            tt, ts, ss = tt + w * known * known, ts + w * known * seen, ss + w * seen * seen
        misfit = 1.06 - (ts - t * s / n) ** 2 / ((tt - t * t / n + n) * (ss - s * s / n + 0.1 * n))
        if misfit * (HIDING_COST if side else 1.0) < least:
            best, least = side, misfit * (HIDING_COST if side else 1.0)


@inline
def dot(one: Array, other: Array, count: int) -> float:
    total = np.float32(0)
    for i in range(count):
        total += one[i] * other[i]
    return total


@inline
def _fit_colours(probe: Array, work: Array) -> None:
    count, system = work["count"], work["system"]
    for row in range(PLANES):
        for i in range(count):
            work["weighted"][i] = work["weight"][i] * work["planes"][row, i]
        for column in range(row, PLANES):
            system[row, column] = system[column, row] = dot(work["weighted"], work["planes"][column], count)
        for channel in range(3):
            system[row, PLANES + channel] = dot(work["weighted"], probe["yuv"][channel], count)
    for row in range(PLANES - 1):
        system[row, row] += RIDGE * system[PLANES - 1, PLANES - 1] / 100**2
    _solve(system, PLANES, 3)
    for channel in range(3):
        for i in range(count):
            work["predicted"][channel, i] = 0
        for row in range(PLANES):
            gain = work["colour_map"][channel, row] = np.float32(system[row, PLANES + channel])
            for i in range(count):
                work["predicted"][channel, i] += gain * work["planes"][row, i]


@inline
def _weigh_residuals(probe: Array, work: Array) -> None:
    total = weight = np.float32(1e-6)
    for i in range(work["count"]):
        square = np.float32(0)
        for channel in range(3):
            square += (probe["yuv"][channel, i] - work["predicted"][channel, i]) ** 2
        work["residual"][i] = square
        total, weight = total + work["weight"][i] * square, weight + work["weight"][i]
    work["noise"] = total / weight
    limit = np.float32(OUTLIER) * total / weight + np.float32(0.25)
    for i in range(work["count"]):
        work["trust"][i] = limit / (limit + work["residual"][i])


@inline
def advance(probe: Array, work: Array, freedom: int) -> float:
    """Take one step on the warp. Returns about how far it moved the template, in its pixels."""
    count, system = work["count"] - 2 * work["width"], work["system"]
    _descent_images(probe, work, count)
    mean = 1e-9
    for row in range(freedom):
        for column in range(row, freedom):
            system[row, column] = system[column, row] = dot(work["descent"][row], work["descent"][column], count)
        system[row, freedom] = dot(work["descent"][row], work["descent"][PROJECTIVE], count)
        mean += system[row, row] / freedom
    for row in range(freedom):
        system[row, row] += DAMPING * mean
    _solve(system, freedom, 1)
    moved = 0.0
    for row in range(freedom):
        moved += system[row, freedom] ** 2
    moved = np.sqrt(moved)
    scale = min(1.0, 2.5 / (moved + 1e-9)) / work["unit"]
    for row in range(9):
        change = system[row, freedom] * scale if row < freedom else 0.0
        work["step"][row // 3, row % 3] = (row % 4 == 0) - change
    compose(work["warp"], work["step"], work["warp"], work)
    return moved


@inline
def _descent_images(probe: Array, work: Array, count: int) -> None:
    """The weighted Jacobian and residual, with the three channels' slopes merged into one at each pixel."""
    stride, one, tiny = np.uint64(work["width"]), np.uint64(1), np.float32(1e-6)
    for i in range(count):
        here = np.uint64(i) + stride
        xx = xy = yy = pull_x = pull_y = np.float32(0)
        for channel in range(3):
            dx = work["predicted"][channel, here + one] - work["predicted"][channel, here - one]
            dy = work["predicted"][channel, here + stride] - work["predicted"][channel, np.uint64(i)]
            residual = probe["yuv"][channel, here] - work["predicted"][channel, here]
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            pull_x, pull_y = pull_x + dx * residual, pull_y + dy * residual
        dx, dy, root = np.sqrt(xx), np.copysign(np.sqrt(yy), xy), np.sqrt(work["weight"][here])
        probe["x"][i], probe["y"][i] = dx * root, dy * root
        work["weighted"][i] = np.float32(2) * root * (dx * pull_x + dy * pull_y) / (xx + yy + tiny)
    for i in range(count):
        dx, dy, u, v = probe["x"][i], probe["y"][i], work["u"][np.uint64(i) + stride], work["v"][np.uint64(i) + stride]
        work["descent"][0, i], work["descent"][1, i], work["descent"][2, i] = dx * u, dx * v, dx
        work["descent"][3, i], work["descent"][4, i], work["descent"][5, i] = dy * u, dy * v, dy
        work["descent"][6, i], work["descent"][7, i] = -u * (dx * u + dy * v), -v * (dx * u + dy * v)
        work["descent"][8, i] = work["weighted"][i]


@inline
def _solve(system: Array, size: int, sides: int) -> None:
    """Gauss-Jordan on a positive definite system, leaving the solutions in place of its right-hand sides."""
    for pivot in range(size):
        scale = 1 / (system[pivot, pivot] + 1e-9)
        for column in range(pivot, size + sides):
            system[pivot, column] *= scale
        for row in range(size):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(pivot, size + sides):
                system[row, column] -= factor * system[pivot, column]
