"""Representations: the ways in which a scene region's frame can be laid on a model region's.

An outline is already free of size and slant, so a representation only chooses a reference point on the
boundary. By default every point is tried at once, by harmonics, and the turn is fitted to the whole
boundary. The paper tries a few points of high curvature, and takes the turn from that point alone.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline
from vitrail.recognition.attributes import HARMONICS, ORDERS, RINGS
from vitrail.regions.outlines import SAMPLES

PLACES = 2 * SAMPLES  # reference points around a boundary
PATTERN_HARMONICS = 12  # higher ones are blurred away

COMPARISON = np.dtype(
    [
        ("shape_error", "f4", PLACES),  # the paper's E
        ("cos", "f4", PLACES),  # of the turn from the model's frame to the scene's
        ("sin", "f4", PLACES),
        ("correlation", "f4", PLACES),  # of the patterns at that turn
        ("misfit", "f4", PLACES),
        ("product", "f4", (2, HARMONICS)),
        ("imaginary", "f4", PLACES),
        ("curvature", "f4", SAMPLES),
    ]
)

_PHASES = np.outer(ORDERS, 2 * np.pi * np.arange(PLACES) / PLACES)
_WAVES = np.float32([np.cos(_PHASES), np.sin(_PHASES)])


@inline
def compare_everywhere(scene: Array, model: Array, found: Array) -> None:
    """The error and the least-squares turn for every reference point, from two regions' attributes."""
    energy = np.float32(0)
    for k in range(PLACES):
        found["cos"][k] = found["sin"][k] = 0
    for h in range(HARMONICS):
        a, b = scene["boundary"][0, h], scene["boundary"][1, h]
        c, d = model["boundary"][0, h], model["boundary"][1, h]
        real, imaginary, energy = a * c + b * d, b * c - a * d, energy + a * a + b * b + c * c + d * d
        for k in range(PLACES):
            found["cos"][k] += real * _WAVES[0, h, k] - imaginary * _WAVES[1, h, k]
            found["sin"][k] += real * _WAVES[1, h, k] + imaginary * _WAVES[0, h, k]
    for k in range(PLACES):
        size = np.sqrt(found["cos"][k] ** 2 + found["sin"][k] ** 2 + np.float32(1e-12))
        found["shape_error"][k] = energy - size - size
        found["cos"][k], found["sin"][k] = found["cos"][k] / size, found["sin"][k] / size


@inline
def compare_patterns(scene: Array, model: Array, zone: int, found: Array) -> None:
    """The correlation of two patterns at each representation's turn."""
    for h in range(HARMONICS):
        found["product"][0, h] = found["product"][1, h] = 0
    for ring in range(RINGS):
        for h in range(HARMONICS):
            a, b = scene["pattern"][ring, h], scene["pattern"][ring, HARMONICS + h]
            c, d = model["pattern"][ring, h], model["pattern"][ring, HARMONICS + h]
            found["product"][0, h] += a * c + b * d
            found["product"][1, h] += b * c - a * d
    scale = np.float32(1) / scene["pattern_norm"][zone]
    for k in range(PLACES):
        found["correlation"][k] = found["imaginary"][k] = 0
    for step in range(PATTERN_HARMONICS):  # Horner's rule
        h = PATTERN_HARMONICS - 1 - step
        real, imaginary = scale * found["product"][0, h], scale * found["product"][1, h]
        for k in range(PLACES):
            a, b = found["correlation"][k], found["imaginary"][k]
            found["correlation"][k] = a * found["cos"][k] - b * found["sin"][k] + real
            found["imaginary"][k] = a * found["sin"][k] + b * found["cos"][k] + imaginary
