"""Reading the scene under a template, and predicting it under any linear change of colour."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.features.pyramid import Pyramid, octave_for, sample
from vitrail.recognition.geometry import SIDES, jacobian
from vitrail.recognition.verify.workspace import CHROMA_WEIGHT, CONSTANT, LUMA, MID_GREY, clamped, dot, solve

RIDGE = 4e-4  # of the weight of the constant plane: two grey levels, squared
OUTLIER = 4.0  # mean square residuals at which a pixel counts half
GLARE = 1.3  # times the brightness that white would have in the object's light
LEFT_OUT_FROM = 0.55  # of the way from the centre to a side of the box
LEFT_OUT_RAMP = 8  # the reciprocal of the way over which its weight then falls
LEAVING_OUT_COST = 1.5  # how many times better the rest must fit
MISFIT_FLOOR = 0.06  # of the variance, that even a true match leaves
CALM = 0.03  # of the variance that a mark explains: a channel whose residual is less counts in full
_SIDES = np.array([(0, 0), *SIDES], np.float32)  # The first leaves nothing out.


@inline
def magnification(warp: Array) -> Scalar:
    """Scene pixels per unit at the template's centre."""
    a, b, c, d = jacobian(warp, 0.0, 0.0)
    return np.sqrt(abs(a * d - b * c))


@inline
def warp_and_fit(pyramid: Pyramid, probe: Record, work: Record, afresh: bool) -> None:
    """Read the scene under the template, and fit the colours. `afresh` chooses gains and sides again."""
    _warp(pyramid, probe, work)
    if not work["one_colour"]:
        _dim_glare(probe, work)
    if afresh:
        _weigh_channels(probe, work)
        _leave_out_a_side(probe, work)
    for i in range(work["count"]):
        work["visible"][i] = probe["inside"][i] * work["shown"][i]
        work["weight"][i] = work["prior"][i] * work["robust"][i] * work["visible"][i]
    for channel in range(3):
        gain = work["gains"][channel]
        for i in range(work["count"]):
            probe["yuv"][channel, i] *= gain
    _fit_colours(probe, work)
    _weigh_residuals(probe, work)


@inline
def _warp(pyramid: Pyramid, probe: Record, work: Record) -> None:
    warp = work["warp"]
    across = _single(warp[0])
    down = _single(warp[1])
    away = _single(warp[2])
    for i in range(work["count"]):
        u = work["u"][i]
        v = work["v"][i]
        scale = np.float32(1) / (away[0] * u + away[1] * v + away[2])
        probe["x"][i] = (across[0] * u + across[1] * v + across[2]) * scale
        probe["y"][i] = (down[0] * u + down[1] * v + down[2]) * scale
    sample(pyramid, octave_for(pyramid, magnification(warp) / work["unit"]), probe, work["count"])


@inline
def _single(row: Array) -> tuple[Scalar, Scalar, Scalar]:
    return np.float32(row[0]), np.float32(row[1]), np.float32(row[2])


@inline
def _dim_glare(probe: Record, work: Record) -> None:
    """Cap what is brighter than the object can be, so that sky or a cover cannot outweigh a shaded one."""
    known = seen = total = np.float32(1e-3)
    for i in range(work["count"]):
        weight = work["depth"][i] ** 4 * probe["inside"][i]
        known += weight * work["planes"][LUMA, i]
        seen += weight * probe["yuv"][0, i]
        total += weight
    ceiling = np.float32(GLARE * (255 + DARK) * (seen / total + DARK) / (known / total + MID_GREY + DARK))
    for i in range(work["count"]):
        scale = clamped(ceiling / (probe["yuv"][0, i] + np.float32(DARK)), 0, 1)
        for channel in range(3):
            probe["yuv"][channel, i] *= scale


@inline
def _weigh_channels(probe: Record, work: Record) -> None:
    """Set the gains, and the blend of the scene's channels that should follow the template's brightness.

    A bare mark may lie on any background, even one as bright as itself. So a channel counts less, the busier
    that background is in it.
    """
    gains = work["gains"]
    blend = work["blend"]
    variances = work["residual_variance"]
    for channel in range(3):
        gains[channel] = CHROMA_WEIGHT if channel else 1
        blend[channel] = 0 if channel else 1
    if not work["one_colour"]:
        return
    for i in range(work["count"]):
        work["weight"][i] = work["prior"][i] * probe["inside"][i]
    signal = 1e-3
    for channel in range(3):
        contrast, variance = _regression(work["planes"][LUMA], probe["yuv"][channel], work)
        blend[channel] = gains[channel] * contrast
        variances[channel] = gains[channel] ** 2 * variance
        signal += blend[channel] ** 2
    floor = CALM * signal + 1
    for channel in range(3):
        share = np.sqrt(
            (min(variances[0], variances[1], variances[2]) + floor) / (variances[channel] + floor)
        )
        gains[channel] *= share
        blend[channel] *= share * gains[channel] / np.sqrt(signal)


@inline
def _regression(known: Array, seen: Array, work: Record) -> tuple[float, float]:
    """The signed deviation of `seen` that `known` explains, and the variance that is left."""
    total = known_sum = seen_sum = known_squares = products = seen_squares = np.float32(1e-3)
    for i in range(work["count"]):
        weight = work["weight"][i]
        total += weight
        known_sum += weight * known[i]
        seen_sum += weight * seen[i]
        known_squares += weight * known[i] * known[i]
        products += weight * known[i] * seen[i]
        seen_squares += weight * seen[i] * seen[i]
    known_scatter = known_squares - known_sum * known_sum / total + total
    explained = (products - known_sum * seen_sum / total) / np.sqrt(total * known_scatter)
    return explained, max(seen_squares / total - (seen_sum / total) ** 2 - explained**2, 0.0)


@inline
def _leave_out_a_side(probe: Record, work: Record) -> None:
    """Leave one side out of the fit if the rest then fits much better, so that a cover cannot drag the pose.

    That excuses nothing: the network sees the whole object, and asks what hides a part that is not there.
    """
    half_width = np.float32((work["width"] / 2 - work["margin"]) / work["unit"])
    half_height = np.float32((work["count"] / work["width"] / 2 - work["margin"]) / work["unit"])
    seen = work["weighted"]
    y, u, v = _single(work["blend"])
    for i in range(work["count"]):
        seen[i] = y * probe["yuv"][0, i] + u * probe["yuv"][1, i] + v * probe["yuv"][2, i]
    best = 0
    least = np.inf
    for trial in range(len(_SIDES) + 1):
        side = trial if trial < len(_SIDES) else best  # The last round leaves the best in place.
        across = _SIDES[side, 0] / half_width
        down = _SIDES[side, 1] / half_height
        for i in range(work["count"]):
            short_of_side = np.float32(LEFT_OUT_FROM) - across * work["u"][i] - down * work["v"][i]
            work["shown"][i] = clamped(short_of_side * np.float32(LEFT_OUT_RAMP), 0, 1)
            work["weight"][i] = work["shown"][i] * work["prior"][i] * probe["inside"][i]
        contrast, variance = _regression(work["planes"][LUMA], seen, work)
        explained = contrast**2 / (contrast**2 + variance + 0.1)
        misfit = (1 + MISFIT_FLOOR - explained) * (LEAVING_OUT_COST if side else 1.0)
        if misfit < least:
            best = side
            least = misfit


@inline
def _fit_colours(probe: Record, work: Record) -> None:
    """Weighted least squares of each of the scene's channels on the template's planes."""
    count = work["count"]
    planes = work["plane_count"]
    system = work["system"]
    for row in range(planes):
        for i in range(count):
            work["weighted"][i] = work["weight"][i] * work["planes"][row, i]
        for column in range(row, planes):
            system[row, column] = system[column, row] = dot(work["weighted"], work["planes"][column], count)
        for channel in range(3):
            system[row, planes + channel] = dot(work["weighted"], probe["yuv"][channel], count)
    for row in range(planes):
        system[row, row] += 0.0 if row == CONSTANT else RIDGE * system[CONSTANT, CONSTANT]
    solve(system, planes, 3)
    for channel in range(3):
        for i in range(count):
            work["predicted"][channel, i] = 0
        for row in range(planes):
            gain = np.float32(system[row, planes + channel])
            for i in range(count):
                work["predicted"][channel, i] += gain * work["planes"][row, i]


@inline
def _weigh_residuals(probe: Record, work: Record) -> None:
    """Cauchy's weights, for the next fit."""
    squares = total = np.float32(1e-6)
    for i in range(work["count"]):
        square = np.float32(0)
        for channel in range(3):
            square += (probe["yuv"][channel, i] - work["predicted"][channel, i]) ** 2
        work["robust"][i] = square
        squares += work["weight"][i] * square
        total += work["weight"][i]
    limit = np.float32(OUTLIER) * squares / total + np.float32(0.25)
    for i in range(work["count"]):
        work["robust"][i] = limit / (limit + work["robust"][i])
