"""Unary attributes: a region's boundary, its colours, and the pattern of light in its frame.

Boundary and pattern are kept as harmonics, so that one product compares them at every rotation.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, vector_kernel
from vitrail.core.jit.simd import WIDTH, aligned, filled, if_less, load, store, total
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.features.outlines import SAMPLES, Outlines
from vitrail.recognition.features.pyramid import Pyramid, octave_for, probe_type, sample

HARMONICS = 16
ORDERS = np.arange(HARMONICS) - 7  # of the boundary's harmonics; order 1 alone is a circle
RINGS = 8
INNER_RINGS = 6
RING_SCALES = np.array([0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.1, 1.26], np.float32)  # of the convex hull
PATTERN_BLUR = 0.12  # radii: finer detail does not survive an imperfect frame
MEAN_WEIGHT = 0.6  # of each ring's mean, which says little: every region differs from its surround
INK = 0.25  # a strong colour counts as darker than a grey of its brightness, as yellow on white must
MIN_CHROMA = 12.0  # grey levels of chroma across a boundary
UNEVEN = 2.0  # times that step's relative variance along the boundary, which the step in light must have
NOISE = 0.5  # grey levels
DESCRIPTOR_SIZE = 40
DESCRIPTOR_SHAPE_WEIGHT = 2.5
INTERIOR, SURROUND = range(2)  # zones: an object's own silhouette has no known surround

ATTRIBUTES = np.dtype(
    [
        ("boundary", "f4", (2, HARMONICS)),  # real and imaginary parts
        ("pattern", "f4", (RINGS, 2 * HARMONICS)),  # per ring, the real parts and then the imaginary
        ("pattern_mean", "f4", 2),  # per zone
        ("pattern_norm", "f4", 2),
        ("roughness", "f4"),  # energy in the boundary's fine harmonics
        ("polarity", "f4"),  # 1 for a region lighter than its surround, else -1
        ("colour", "f4", 3),  # YUV just inside the boundary
        ("step", "f4", 3),  # its change across the boundary, relative to the brightness there
        ("descriptor", "f4", (2, DESCRIPTOR_SIZE)),  # per zone: what stays the same when the region turns
        ("chromatic", "i4"),  # 1 if its colour sets it off from its surround more clearly than its light does
        ("padding", "f4", 3),  # to whole cache lines
    ]
)


class Regions(NamedTuple):
    """The nodes of a region graph."""

    outlines: Outlines
    attributes: Array


_ANGLES = 2 * np.pi * np.arange(SAMPLES) / SAMPLES
_COS, _SIN = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_FINE = np.array(np.abs(ORDERS - 1) > 4, np.float32)
_BETWEEN = np.array(np.cos(_ANGLES[:, None] - _ANGLES), np.float32)
_BOUNDARY_WAVES = np.array([f(np.outer(_ANGLES, ORDERS)) / SAMPLES for f in (np.cos, np.sin)], np.float32)
_PHASES = np.outer(_ANGLES, np.arange(HARMONICS))
_PATTERN_WAVES = np.array(np.hstack([np.cos(_PHASES), -np.sin(_PHASES)]) / SAMPLES, np.float32)
_WEIGHTS = np.sqrt(2 * np.minimum(RING_SCALES, 0.7)[:, None] + 0.2) * np.exp(
    -0.5 * (PATTERN_BLUR * np.arange(HARMONICS) / (RING_SCALES[:, None] + 0.1)) ** 2
)
_WEIGHTS[:, 0] *= MEAN_WEIGHT / np.sqrt(2)
PATTERN_WEIGHTS = np.array(_WEIGHTS, np.float32)
_DESCRIPTOR_BANDS = np.array([0, 0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5])
_DESCRIPTOR_RINGS = np.array([0, 0, 0, 1, 1, 2, 2, 2])
_BANDS = 6  # of harmonics, in each of three groups of rings
_SHAPE_START = RINGS + 3 * _BANDS  # a descriptor holds ring means, then bands, then the boundary's harmonics
_SHAPE_TERMS = DESCRIPTOR_SIZE - _SHAPE_START - 1
_EDGE = RINGS * SAMPLES  # where a probe's points beside the boundary start
_POINTS = _EDGE + SAMPLES
_PROBE = probe_type(_POINTS)


def describe(outlines: Outlines, pyramid: Pyramid, *, by_colour: bool = False) -> Regions:
    """Measure the attributes of outlines in the picture that they came from.

    With `by_colour`, a region's pattern is not that of light, but of the colour that sets it off.
    """
    attributes = aligned(len(outlines), ATTRIBUTES)
    _describe(outlines, pyramid, by_colour, attributes, aligned(1, _PROBE), np.zeros(SAMPLES, np.float32))
    return Regions(outlines, attributes)


@vector_kernel
def _describe(
    outlines: Outlines, pyramid: Pyramid, by_colour: bool, attributes: Array, probes: Array, hull: Array
) -> None:
    probe = probes[0]
    for index in range(len(outlines)):
        outline = outlines[index]
        found = attributes[index]
        _place_points(outline, hull, probe)
        sample(pyramid, octave_for(pyramid, 0.13 * outline["radius"]), probe, _POINTS)
        _measure_boundary(outline, found)
        _measure_colour(probe, found)
        _shade(probe, by_colour, found)
        _measure_pattern(probe, found)
        _make_descriptors(found)


@inline
def _place_points(outline: Record, hull: Array, probe: Record) -> None:
    """Rings that follow the convex hull, then pairs of points astride the boundary."""
    for k in range(0, SAMPLES, WIDTH):
        support = filled(0.1)
        for i in range(SAMPLES):
            reach = outline["x"][i] * load(_COS, k) + outline["y"][i] * load(_SIN, k)
            support = if_less(support, reach, reach, support)
        store(hull, k, 1 / support)
    for k in range(0, SAMPLES, WIDTH):
        nearness = filled(0.1)
        for i in range(SAMPLES):
            bound = hull[i] * load(_BETWEEN[i], k)
            nearness = if_less(nearness, bound, bound, nearness)
        x = load(_COS, k) / nearness
        y = load(_SIN, k) / nearness
        for ring in range(RINGS):
            store(probe["x"], ring * SAMPLES + k, RING_SCALES[ring] * x)
            store(probe["y"], ring * SAMPLES + k, RING_SCALES[ring] * y)
    offset = np.float32(0.1) + np.float32(0.4) / outline["radius"]
    for i in range(0, SAMPLES, 2):
        ahead = i + 1
        behind = (i - 1) % SAMPLES
        dx = outline["x"][ahead] - outline["x"][behind]
        dy = outline["y"][ahead] - outline["y"][behind]
        scale = offset / np.sqrt(dx * dx + dy * dy + np.float32(1e-6))
        x = outline["x"][i]
        y = outline["y"][i]
        probe["x"][_EDGE + i] = x - dy * scale
        probe["y"][_EDGE + i] = y + dx * scale
        probe["x"][_EDGE + i + 1] = x + dy * scale
        probe["y"][_EDGE + i + 1] = y - dx * scale
    a = outline["axes"][0, 0]
    b = outline["axes"][0, 1]
    d = outline["axes"][1, 1]
    centre_x = outline["centre"][0]
    centre_y = outline["centre"][1]
    for i in range(_POINTS):
        x = probe["x"][i]
        y = probe["y"][i]
        probe["x"][i] = centre_x + a * x + b * y
        probe["y"][i] = centre_y + b * x + d * y


@inline
def _measure_boundary(outline: Record, found: Record) -> None:
    real = imaginary = filled(0)
    for i in range(SAMPLES):
        x = outline["x"][i]
        y = outline["y"][i]
        cos = load(_BOUNDARY_WAVES[0, i], 0)
        sin = load(_BOUNDARY_WAVES[1, i], 0)
        real = real + (x * cos + y * sin)
        imaginary = imaginary + (y * cos - x * sin)
    store(found["boundary"][0], 0, real)
    store(found["boundary"][1], 0, imaginary)
    found["roughness"] = total((real * real + imaginary * imaginary) * load(_FINE, 0))


@inline
def _measure_colour(probe: Record, found: Record) -> None:
    inner_light = outer_light = np.float32(1)
    for channel in range(3):
        inner = outer = np.float32(0)
        for i in range(_EDGE, _POINTS, 2):
            inner = inner + probe["yuv"][channel, i]
            outer = outer + probe["yuv"][channel, i + 1]
        inner = inner / (SAMPLES // 2)
        outer = outer / (SAMPLES // 2)
        found["colour"][channel] = inner
        if channel == 0:
            inner_light = inner + DARK
            outer_light = outer + DARK
            found["step"][0] = (inner - outer) / (inner_light + outer_light)
        else:
            found["step"][channel] = inner / inner_light - outer / outer_light


@inline
def _shade(probe: Record, by_colour: bool, found: Record) -> None:
    """Put the values that make the pattern in place of the probe's x."""
    light = probe["x"]
    yuv = probe["yuv"]
    pairs = np.float32(SAMPLES // 2)
    for i in range(_POINTS):
        light[i] = yuv[0, i] - np.float32(INK) * (abs(yuv[1, i]) + abs(yuv[2, i]))
    step = u = v = squares = colour_squares = np.float32(0)
    for i in range(_EDGE, _POINTS, 2):
        rise = light[i] - light[i + 1]
        du = yuv[1, i] - yuv[1, i + 1]
        dv = yuv[2, i] - yuv[2, i + 1]
        step = step + rise / pairs
        u = u + du / pairs
        v = v + dv / pairs
        squares = squares + rise * rise / pairs
        colour_squares = colour_squares + (du * du + dv * dv) / pairs
    chroma = np.sqrt(u * u + v * v)
    even = step * step / (squares + 1)
    evenly_coloured = chroma * chroma / (colour_squares + 1)
    found["chromatic"] = chroma > MIN_CHROMA and 1 - even > UNEVEN * (1 - evenly_coloured)
    found["polarity"] = 1 if step >= 0 or by_colour else -1
    if by_colour:
        for i in range(_POINTS):
            light[i] = (u * yuv[1, i] + v * yuv[2, i]) / (chroma + np.float32(1e-3))


@inline
def _measure_pattern(probe: Record, found: Record) -> None:
    light = probe["x"]
    level = weight = energy = 0.0
    for ring in range(RINGS):
        real = filled(0)
        imaginary = filled(0)
        for k in range(SAMPLES):
            real += light[ring * SAMPLES + k] * load(_PATTERN_WAVES[k], 0)
            imaginary += light[ring * SAMPLES + k] * load(_PATTERN_WAVES[k], HARMONICS)
        real = real * load(PATTERN_WEIGHTS[ring], 0)
        imaginary = imaginary * load(PATTERN_WEIGHTS[ring], 0)
        store(found["pattern"][ring], 0, real)
        store(found["pattern"][ring], HARMONICS, imaginary)
        level += found["pattern"][ring, 0] * PATTERN_WEIGHTS[ring, 0]
        weight = weight + PATTERN_WEIGHTS[ring, 0] ** 2
        energy = energy + total(real * real + imaginary * imaginary)
        zone = INTERIOR if ring < INNER_RINGS else SURROUND
        found["pattern_mean"][zone] = level / weight
        found["pattern_norm"][zone] = np.sqrt(max(energy - level * level / weight, 0.0) + NOISE**2)


@inline
def _make_descriptors(found: Record) -> None:
    """Magnitudes, whose distance never exceeds that of the attributes themselves at their best rotation."""
    for zone in range(2):
        scale = np.float32(1) / found["pattern_norm"][zone]
        sign = found["polarity"] if zone == SURROUND else np.float32(1)
        for ring in range(RINGS if zone == SURROUND else INNER_RINGS):
            mean = found["pattern"][ring, 0] - found["pattern_mean"][zone] * PATTERN_WEIGHTS[ring, 0]
            found["descriptor"][zone, ring] = sign * scale * mean
            for h in range(1, HARMONICS):
                energy = found["pattern"][ring, h] ** 2 + found["pattern"][ring, HARMONICS + h] ** 2
                found["descriptor"][
                    zone, RINGS + _BANDS * _DESCRIPTOR_RINGS[ring] + _DESCRIPTOR_BANDS[h]
                ] += energy
        for i in range(RINGS, _SHAPE_START):
            found["descriptor"][zone, i] = scale * np.sqrt(found["descriptor"][zone, i])
        for h in range(_SHAPE_TERMS):
            size = np.sqrt(found["boundary"][0, h + 2] ** 2 + found["boundary"][1, h + 2] ** 2)
            found["descriptor"][zone, _SHAPE_START + h] = DESCRIPTOR_SHAPE_WEIGHT * size
        found["descriptor"][zone, DESCRIPTOR_SIZE - 1] = 0.1 * sign
