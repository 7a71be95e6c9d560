"""Unary attributes: a region's boundary, its colours, and the pattern of light in its frame.

Boundary and pattern are kept as harmonics, so that one product compares them at every turn.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, vector_kernel
from vitrail.regions.level_sets import DARK
from vitrail.regions.outlines import SAMPLES
from vitrail.regions.pyramid import Pyramid, octave_for, probe_type, sample

HARMONICS = 16
ORDERS = np.arange(HARMONICS) - 7  # of the boundary's harmonics; order 1 alone is a circle
RINGS, INNER_RINGS = 8, 6
RING_SCALES = np.float32([0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.1, 1.26])  # of the convex hull
PATTERN_BLUR = 0.12  # radii: finer detail does not survive an imperfect frame
MEAN_WEIGHT = 0.6  # of each ring's mean, which says little: every region differs from its surround
NOISE = 0.5  # grey levels
KEY_SIZE = 40
KEY_SHAPE_WEIGHT = 2.5
INTERIOR, SURROUND = 0, 1  # zones: an object's own silhouette has no known surround

ATTRIBUTES = np.dtype(
    [
        ("boundary", "f4", (2, HARMONICS)),  # real and imaginary parts
        ("pattern", "f4", (RINGS, 2 * HARMONICS)),  # per ring, the real parts and then the imaginary
        ("pattern_mean", "f4", 2),  # per zone
        ("pattern_norm", "f4", 2),
        ("colour", "f4", 3),  # YUV just inside the boundary
        ("step", "f4", 3),  # its change across the boundary, relative to the brightness there
        ("key", "f4", (2, KEY_SIZE)),  # per zone: what stays the same when the region turns
    ]
)


class Regions(NamedTuple):
    """The nodes of a region graph."""

    outlines: Array
    attributes: Array


_ANGLES = 2 * np.pi * np.arange(SAMPLES) / SAMPLES
_COS, _SIN = np.float32([np.cos(_ANGLES), np.sin(_ANGLES)])
_BETWEEN = np.float32(np.cos(_ANGLES[:, None] - _ANGLES))
_BOUNDARY_WAVES = np.float32([f(np.outer(_ANGLES, ORDERS)) / SAMPLES for f in (np.cos, np.sin)])
_PHASES = np.outer(_ANGLES, np.arange(HARMONICS))
_PATTERN_WAVES = np.float32(np.hstack([np.cos(_PHASES), -np.sin(_PHASES)]) / SAMPLES)
_WEIGHTS = np.sqrt(2 * np.minimum(RING_SCALES, 0.7)[:, None] + 0.2) * np.exp(
    -0.5 * (PATTERN_BLUR * np.arange(HARMONICS) / (RING_SCALES[:, None] + 0.1)) ** 2
)
_WEIGHTS[:, 0] *= MEAN_WEIGHT / np.sqrt(2)
PATTERN_WEIGHTS = np.float32(np.tile(_WEIGHTS, 2))
_KEY_BANDS = np.array([0, 0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5])
_KEY_RINGS = np.array([0, 0, 0, 1, 1, 2, 2, 2])
_EDGE = RINGS * SAMPLES  # where a probe's points beside the boundary start
_POINTS = _EDGE + SAMPLES
_PROBE = probe_type(_POINTS)
_HULL = np.dtype([("support", "f4", SAMPLES), ("nearness", "f4", SAMPLES)])


def describe(outlines: Array, pyramid: Pyramid) -> Regions:
    """Measure the attributes of outlines in the picture that they came from."""
    attributes = np.zeros(len(outlines), ATTRIBUTES)
    _describe(outlines, pyramid, attributes, np.zeros(1, _PROBE), np.zeros(1, _HULL))
    return Regions(outlines, attributes)


@vector_kernel
def _describe(outlines: Array, pyramid: Pyramid, attributes: Array, probes: Array, hulls: Array) -> None:
    probe = probes[0]
    for index in range(len(outlines)):
        outline, found = outlines[index], attributes[index]
        _place_points(outline, hulls[0], probe)
        sample(pyramid, octave_for(pyramid, 0.13 * outline["radius"]), probe, _POINTS)
        _measure_boundary(outline, found)
        _measure_colour(probe, found)
        _measure_pattern(probe, found)
        _make_keys(found)


@inline
def _place_points(outline: Array, hull: Array, probe: Array) -> None:
    """Rings that follow the convex hull, then pairs of points astride the boundary."""
    for k in range(SAMPLES):
        hull["support"][k], hull["nearness"][k] = 0.1, 0.1
    for i in range(SAMPLES):
        x, y = outline["x"][i], outline["y"][i]
        for k in range(SAMPLES):
            reach, most = x * _COS[k] + y * _SIN[k], hull["support"][k]
            hull["support"][k] = reach if reach > most else most
    for i in range(SAMPLES):
        inverse = np.float32(1) / hull["support"][i]
        for k in range(SAMPLES):
            nearness, most = _BETWEEN[i, k] * inverse, hull["nearness"][k]
            hull["nearness"][k] = nearness if nearness > most else most
    for ring in range(RINGS):
        for k in range(SAMPLES):
            reach = RING_SCALES[ring] / hull["nearness"][k]
            probe["x"][ring * SAMPLES + k], probe["y"][ring * SAMPLES + k] = reach * _COS[k], reach * _SIN[k]
    offset = np.float32(0.1) + np.float32(0.4) / outline["radius"]
    for i in range(0, SAMPLES, 2):
        ahead, behind = i + 1, (i - 1) % SAMPLES
        dx, dy = outline["x"][ahead] - outline["x"][behind], outline["y"][ahead] - outline["y"][behind]
        scale = offset / np.sqrt(dx * dx + dy * dy + np.float32(1e-6))
        x, y = outline["x"][i], outline["y"][i]
        probe["x"][_EDGE + i], probe["y"][_EDGE + i] = x - dy * scale, y + dx * scale
        probe["x"][_EDGE + i + 1], probe["y"][_EDGE + i + 1] = x + dy * scale, y - dx * scale
    a, b, d = outline["axes"][0, 0], outline["axes"][0, 1], outline["axes"][1, 1]
    centre_x, centre_y = outline["centre"][0], outline["centre"][1]
    for i in range(_POINTS):
        x, y = probe["x"][i], probe["y"][i]
        probe["x"][i], probe["y"][i] = centre_x + a * x + b * y, centre_y + b * x + d * y


@inline
def _measure_boundary(outline: Array, found: Array) -> None:
    for i in range(SAMPLES):
        x, y = outline["x"][i], outline["y"][i]
        for h in range(HARMONICS):
            found["boundary"][0, h] += x * _BOUNDARY_WAVES[0, i, h] + y * _BOUNDARY_WAVES[1, i, h]
            found["boundary"][1, h] += y * _BOUNDARY_WAVES[0, i, h] - x * _BOUNDARY_WAVES[1, i, h]


@inline
def _measure_colour(probe: Array, found: Array) -> None:
    inner_light = outer_light = 1.0
    for channel in range(3):
        inner = outer = np.float32(0)
        for i in range(_EDGE, _POINTS, 2):
            inner, outer = inner + probe["yuv"][channel, i], outer + probe["yuv"][channel, i + 1]
        inner, outer = inner / (SAMPLES // 2), outer / (SAMPLES // 2)
        found["colour"][channel] = inner
        if channel == 0:
            inner_light, outer_light = inner + DARK, outer + DARK
            found["step"][0] = (inner - outer) / (inner_light + outer_light)
        else:
            found["step"][channel] = inner / inner_light - outer / outer_light


@inline
def _measure_pattern(probe: Array, found: Array) -> None:
    total = weight = energy = 0.0
    for ring in range(RINGS):
        for k in range(SAMPLES):
            value = probe["yuv"][0, ring * SAMPLES + k]
            for h in range(2 * HARMONICS):
                found["pattern"][ring, h] += value * _PATTERN_WAVES[k, h]
        ring_energy = np.float32(0)
        for h in range(2 * HARMONICS):
            found["pattern"][ring, h] *= PATTERN_WEIGHTS[ring, h]
            ring_energy += found["pattern"][ring, h] ** 2
        total += found["pattern"][ring, 0] * PATTERN_WEIGHTS[ring, 0]
        weight, energy = weight + PATTERN_WEIGHTS[ring, 0] ** 2, energy + ring_energy
        zone = INTERIOR if ring < INNER_RINGS else SURROUND
        found["pattern_mean"][zone] = total / weight
        found["pattern_norm"][zone] = np.sqrt(max(energy - total * total / weight, 0.0) + NOISE**2)


@inline
def _make_keys(found: Array) -> None:
    """Magnitudes, whose distance never exceeds that of the attributes themselves at their best turn."""
    for zone in range(2):
        scale = np.float32(1) / found["pattern_norm"][zone]
        sign = -1 if zone == SURROUND and found["step"][0] < 0 else 1
        for ring in range(RINGS if zone == SURROUND else INNER_RINGS):
            mean = found["pattern"][ring, 0] - found["pattern_mean"][zone] * PATTERN_WEIGHTS[ring, 0]
            found["key"][zone, ring] = sign * scale * mean
            for h in range(1, HARMONICS):
                energy = found["pattern"][ring, h] ** 2 + found["pattern"][ring, HARMONICS + h] ** 2
                found["key"][zone, RINGS + 6 * _KEY_RINGS[ring] + _KEY_BANDS[h]] += energy
        for i in range(RINGS, RINGS + 18):
            found["key"][zone, i] = scale * np.sqrt(found["key"][zone, i])
        for h in range(13):
            size = np.sqrt(found["boundary"][0, h + 2] ** 2 + found["boundary"][1, h + 2] ** 2)
            found["key"][zone, RINGS + 18 + h] = KEY_SHAPE_WEIGHT * size
        found["key"][zone, KEY_SIZE - 1] = 0.1 * sign
