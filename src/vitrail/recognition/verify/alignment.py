"""Aligning a template with the scene by Gauss-Newton steps, under any linear change of colour."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.features.pyramid import Pyramid, octave_for, sample
from vitrail.recognition.geometry import SIDES, jacobian
from vitrail.recognition.models.templates import MARGIN
from vitrail.recognition.verify.workspace import CHROMA_WEIGHT, CONSTANT, PLANES, compose, dot, slope, solve

AFFINE, PROJECTIVE = 6, 8  # degrees of freedom
RIDGE = 4e-4  # of the weight of the constant plane: two grey levels, squared
DAMPING = 0.01
MAX_STEP = 2.5  # template pixels
OUTLIER = 4.0  # mean square residuals at which a pixel counts half
GLARE = 1.3  # times the brightness that white would have in the object's light
HIDDEN_FROM = 0.55  # of the way from the centre to a side of the box
CALM = 0.03  # of the variance that a mark explains: a channel whose residual is less counts in full
HIDING_COST = 1.5  # how many times better the rest must fit
_SIDES = np.array([(0, 0), *SIDES], np.float32)  # The first hides nothing.


@inline
def magnification(warp: Array) -> Scalar:
    """Query pixels per unit at the template's centre."""
    a, b, c, d = jacobian(warp, 0.0, 0.0)
    return np.sqrt(abs(a * d - b * c))


@inline
def look(pyramid: Pyramid, probe: Record, work: Record, one_colour: bool, afresh: bool) -> None:
    """Read the scene under the template, and fit the colours. `afresh` decides again what is hidden."""
    count, warp = work["count"], work["warp"]
    a, b, c = np.float32(warp[0, 0]), np.float32(warp[0, 1]), np.float32(warp[0, 2])
    d, e, f = np.float32(warp[1, 0]), np.float32(warp[1, 1]), np.float32(warp[1, 2])
    g, h, k = np.float32(warp[2, 0]), np.float32(warp[2, 1]), np.float32(warp[2, 2])
    for i in range(count):
        u, v = work["u"][i], work["v"][i]
        scale = np.float32(1) / (g * u + h * v + k)
        probe["x"][i], probe["y"][i] = (a * u + b * v + c) * scale, (d * u + e * v + f) * scale
    sample(pyramid, octave_for(pyramid, magnification(warp) / work["unit"]), probe, count)
    if not one_colour:
        _dim_glare(probe, work)
    if afresh:
        _weigh_channels(probe, work, one_colour)
        _hide_a_side(probe, work)
    y_gain, u_gain, v_gain = work["gains"][0], work["gains"][1], work["gains"][2]
    for i in range(count):
        probe["inside"][i] *= work["shown"][i]
        work["weight"][i] = work["prior"][i] * work["trust"][i] * probe["inside"][i]
        probe["yuv"][0, i] *= y_gain
        probe["yuv"][1, i] *= u_gain
        probe["yuv"][2, i] *= v_gain
    _fit_colours(probe, work)
    _weigh_residuals(probe, work)


@inline
def _dim_glare(probe: Record, work: Record) -> None:
    """Cap what is brighter than the object can be, so that sky or a cover cannot outweigh a shaded one."""
    known = seen = total = np.float32(1e-3)
    for i in range(work["count"]):
        weight = work["depth"][i] ** 4 * probe["inside"][i]
        known, seen, total = (
            known + weight * work["planes"][0, i],
            seen + weight * probe["yuv"][0, i],
            total + weight,
        )
    ceiling = np.float32(GLARE * (255 + DARK) * (seen / total + DARK) / (known / total + 128 + DARK))
    for i in range(work["count"]):
        scale = ceiling / (probe["yuv"][0, i] + np.float32(DARK))
        for channel in range(3):
            probe["yuv"][channel, i] *= scale if scale < 1 else np.float32(1)


@inline
def _weigh_channels(probe: Record, work: Record, one_colour: bool) -> None:
    """Set the gains, and the blend of the scene's channels that should follow the template's brightness.

    A bare mark may lie on any ground, even one as bright as itself. So a channel counts less, the busier that
    ground is in it.
    """
    gains, blend, unrest = work["gains"], work["blend"], work["unrest"]
    gains[0], gains[1], gains[2] = 1, CHROMA_WEIGHT, CHROMA_WEIGHT
    blend[0], blend[1], blend[2] = 1, 0, 0
    if not one_colour:
        return
    for i in range(work["count"]):
        work["weight"][i] = work["prior"][i] * probe["inside"][i]
    signal = 1e-3
    for channel in range(3):
        contrast, residual = _regression(work["planes"][0], probe["yuv"][channel], work)
        blend[channel], unrest[channel] = gains[channel] * contrast, gains[channel] ** 2 * residual
        signal += blend[channel] ** 2
    floor = CALM * signal + 1
    for channel in range(3):
        share = np.sqrt((min(unrest[0], unrest[1], unrest[2]) + floor) / (unrest[channel] + floor))
        gains[channel] *= share
        blend[channel] *= share * gains[channel] / np.sqrt(signal)


@inline
def _regression(known: Array, seen: Array, work: Record) -> tuple[float, float]:
    """The signed deviation of `seen` that `known` explains, and the variance that is left."""
    n = k = s = kk = ks = ss = np.float32(1e-3)
    for i in range(work["count"]):
        w = work["weight"][i]
        n, k, s = n + w, k + w * known[i], s + w * seen[i]
        kk, ks, ss = kk + w * known[i] * known[i], ks + w * known[i] * seen[i], ss + w * seen[i] * seen[i]
    explained = (ks - k * s / n) / np.sqrt(n * (kk - k * k / n + n))
    return explained, max(ss / n - (s / n) ** 2 - explained**2, 0.0)


@inline
def _hide_a_side(probe: Record, work: Record) -> None:
    """Leave out one side of the object if the rest then fits much better, so that it cannot drag the pose."""
    half_width = np.float32((work["width"] / 2 - MARGIN) / work["unit"])
    half_height = np.float32((work["count"] / work["width"] / 2 - MARGIN) / work["unit"])
    seen, (y, u, v) = work["weighted"], (work["blend"][0], work["blend"][1], work["blend"][2])
    for i in range(work["count"]):
        seen[i] = y * probe["yuv"][0, i] + u * probe["yuv"][1, i] + v * probe["yuv"][2, i]
    best, least = 0, np.inf
    for trial in range(len(_SIDES) + 1):
        side = trial if trial < len(_SIDES) else best  # The last round leaves the best in place.
        across, down = _SIDES[side, 0] / half_width, _SIDES[side, 1] / half_height
        for i in range(work["count"]):
            shown = (np.float32(HIDDEN_FROM) - across * work["u"][i] - down * work["v"][i]) * np.float32(8)
            shown = shown if shown < 1 else np.float32(1)
            work["shown"][i] = shown = shown if shown > 0 else np.float32(0)
            work["weight"][i] = shown * work["prior"][i] * probe["inside"][i]
        contrast, residual = _regression(work["planes"][0], seen, work)
        explained = contrast**2 / (contrast**2 + residual + 0.1)
        misfit = (1.06 - explained) * (HIDING_COST if side else 1.0)
        if misfit < least:
            best, least = side, misfit


@inline
def _fit_colours(probe: Record, work: Record) -> None:
    count, system = work["count"], work["system"]
    for row in range(PLANES):
        for i in range(count):
            work["weighted"][i] = work["weight"][i] * work["planes"][row, i]
        for column in range(row, PLANES):
            system[row, column] = system[column, row] = dot(work["weighted"], work["planes"][column], count)
        for channel in range(3):
            system[row, PLANES + channel] = dot(work["weighted"], probe["yuv"][channel], count)
    for row in range(CONSTANT):
        system[row, row] += RIDGE * system[CONSTANT, CONSTANT]
    solve(system, PLANES, 3)
    for channel in range(3):
        for i in range(count):
            work["predicted"][channel, i] = 0
        for row in range(PLANES):
            gain = np.float32(system[row, PLANES + channel])
            for i in range(count):
                work["predicted"][channel, i] += gain * work["planes"][row, i]


@inline
def _weigh_residuals(probe: Record, work: Record) -> None:
    """Cauchy's weights, for the next look."""
    total = weight = np.float32(1e-6)
    for i in range(work["count"]):
        square = np.float32(0)
        for channel in range(3):
            square += (probe["yuv"][channel, i] - work["predicted"][channel, i]) ** 2
        work["trust"][i] = square
        total, weight = total + work["weight"][i] * square, weight + work["weight"][i]
    limit = np.float32(OUTLIER) * total / weight + np.float32(0.25)
    for i in range(work["count"]):
        work["trust"][i] = limit / (limit + work["trust"][i])


@inline
def advance(probe: Record, work: Record, freedom: int) -> Scalar:
    """Take one inverse compositional step on the warp. Returns about how far it went, in template pixels."""
    count, system, rows = work["count"] - 2 * work["width"], work["system"], work["scratch"]
    _descent_images(probe, work, count)
    mean = moved = 1e-9
    for row in range(freedom):
        for column in range(row, freedom):
            system[row, column] = system[column, row] = dot(rows[row], rows[column], count)
        system[row, freedom] = dot(rows[row], work["weighted"], count)
        mean += system[row, row] / freedom
    for row in range(freedom):
        system[row, row] += DAMPING * mean
    solve(system, freedom, 1)
    for row in range(freedom):
        moved += system[row, freedom] ** 2
    moved = np.sqrt(moved)
    scale = min(1.0, MAX_STEP / moved) / work["unit"]
    for row in range(9):
        work["step"][row // 3, row % 3] = (row % 4 == 0) - (
            system[row, freedom] * scale if row < freedom else 0.0
        )
    compose(work["warp"], work["step"], work)
    return moved


@inline
def _descent_images(probe: Record, work: Record, count: int) -> None:
    """The weighted Jacobian and residual, with the three channels' slopes merged into one at each pixel."""
    rows, stride = work["scratch"], np.uint64(work["width"])
    for i in range(count):
        here = np.uint64(i) + stride
        xx = xy = yy = pull_x = pull_y = np.float32(0)
        for channel in range(3):
            dx, dy = slope(work["predicted"][channel], i, stride)
            residual = probe["yuv"][channel, here] - work["predicted"][channel, here]
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            pull_x, pull_y = pull_x + dx * residual, pull_y + dy * residual
        dx, dy, root = np.sqrt(xx), np.copysign(np.sqrt(yy), xy), np.sqrt(work["weight"][here])
        rows[2, i], rows[5, i] = dx * root, dy * root
        work["weighted"][i] = (
            np.float32(2) * root * (dx * pull_x + dy * pull_y) / (xx + yy + np.float32(1e-6))
        )
    for i in range(count):
        dx, dy, u, v = (
            rows[2, i],
            rows[5, i],
            work["u"][np.uint64(i) + stride],
            work["v"][np.uint64(i) + stride],
        )
        rows[0, i], rows[1, i], rows[3, i], rows[4, i] = dx * u, dx * v, dy * u, dy * v
        rows[6, i], rows[7, i] = -u * (dx * u + dy * v), -v * (dx * u + dy * v)
