"""Label lists: for each scene region, the model regions that it may be, each with its best representation."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, vector_kernel
from vitrail.recognition.attributes import KEY_SIZE, Regions
from vitrail.recognition.frames import COMPARISON, PLACES, compare_everywhere, compare_patterns
from vitrail.recognition.index import LabelIndex, shortlists
from vitrail.recognition.labels import Labels
from vitrail.recognition.settings import Limits

MAX_SHAPE_ERROR = 0.16  # the threshold on the paper's E, in square radii
SHAPE_NOISE = 0.006
PATTERN_NOISE = 0.06
MAX_STRETCH = 4.5
TIES = 3  # representations kept for a label that fits in several ways
TIE_MISFIT = 3.0
LIST_LENGTH = 8
MIN_EVIDENCE = -4.0
MIN_OBJECT = 13.0  # pixels along the longer side

CANDIDATE = np.dtype(
    [
        ("region", "i4"),
        ("label", "i4"),
        ("pose", "f4", (2, 3)),  # model picture to scene: the two basis matrices, composed
        ("evidence", "f4"),  # log likelihood of the unary attributes, over that of the null label
        ("f", "f4", 8),
    ]
)


def label_lists(regions: Regions, labels: Labels, index: LabelIndex, limits: Limits) -> Array:
    """The candidates of every region, in the regions' order."""
    shortlist = shortlists(index, regions)
    return _label_lists(regions, labels, shortlist, limits, np.zeros(1, COMPARISON))


@vector_kernel
def _label_lists(regions: Regions, labels: Labels, shortlist: Array, limits: Limits, scratch: Array) -> Array:
    candidates, count = np.empty((len(shortlist) + 1) * LIST_LENGTH, CANDIDATE), 0
    found, trial = scratch[0], candidates[-1]
    for region in range(len(shortlist)):
        first, outline, seen = count, regions.outlines[region], regions.attributes[region]
        for label in shortlist[region]:
            if label < 0:
                break
            known, facts, shape = labels.attributes[label], labels.facts[label], labels.outlines[label]
            size = facts["extent"] * outline["radius"] / shape["radius"]
            if not max(MIN_OBJECT, 0.6 * limits.min_size) <= size <= 1.6 * limits.max_size:
                continue
            compare_everywhere(seen, known, found)
            compare_patterns(seen, known, facts["zone"], found)
            flipped = facts["zone"] == 1 and seen["step"][0] * known["step"][0] < 0
            _rate_representations(outline, shape, -1 if flipped else 1, limits, found)
            best = np.float32(np.inf)
            for k in range(PLACES):
                best = min(best, found["misfit"][k])
            if best == np.inf:
                continue
            colour = _colour_agreement(seen, known, facts) if limits.colour else 0.7
            for _ in range(1 if facts["round"] else TIES):
                k = _take_best(found, best * TIE_MISFIT)
                if k < 0:
                    break
                _lay(outline, shape, found["cos"][k], found["sin"][k], trial["pose"])
                stretch, upright = stretch_and_upright(trial["pose"])
                trial["region"], trial["label"] = region, label
                trial["f"][0] = np.log(found["shape_error"][k] + SHAPE_NOISE)
                trial["f"][1] = np.log(1 - found["correlation"][k] * (-1 if flipped else 1) + PATTERN_NOISE)
                trial["f"][2], trial["f"][3], trial["f"][4], trial["f"][5] = stretch, upright, colour, size
                trial["evidence"] = _evidence(trial["f"], outline, facts)
                if trial["evidence"] < MIN_EVIDENCE:
                    break
                count = _enter(candidates, first, count, trial)
    return candidates[:count]


@inline
def _evidence(f: Array, outline: Array, facts: Array) -> float:
    return (
        -1.2 * (f[0] - np.log(facts["shape_detail"] * 0.5 + 0.02))
        - 2.5 * (f[1] - np.log(facts["pattern_detail"] * 0.5 + 0.06))
        - 4 * f[2]
        + 1.0 * max(0.0, f[3] - 0.7) / 0.3
        + (0.7 if facts["any_colour"] else 2.0) * (f[4] - 1)
        + 0.7 * np.log(min(outline["radius"], 20.0) / 8)
        + 0.3 * np.log(facts["share"] / 0.2)
    )


@inline
def stretch_and_upright(pose: Array) -> tuple[float, float]:
    """(s - 1) / (s + 1) for a pose that stretches one way s times as much as another; its turn's cosine."""
    along, turned = pose[0, 0] + pose[1, 1], pose[1, 0] - pose[0, 1]
    size = np.sqrt(along**2 + turned**2)
    return np.sqrt((pose[0, 0] - pose[1, 1]) ** 2 + (pose[1, 0] + pose[0, 1]) ** 2) / size, along / size


@inline
def _linear(outline: Array, shape: Array, cos: float, sin: float) -> tuple[float, float, float, float]:
    """Scene axes @ turn @ inverse of the model's axes, row by row."""
    s, m = outline["axes"], shape["axes"]
    scale = np.float32(1) / (m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0])
    a, b = (cos * m[1, 1] + sin * m[1, 0]) * scale, (-cos * m[0, 1] - sin * m[0, 0]) * scale
    c, d = (sin * m[1, 1] - cos * m[1, 0]) * scale, (cos * m[0, 0] - sin * m[0, 1]) * scale
    return s[0, 0] * a + s[0, 1] * c, s[0, 0] * b + s[0, 1] * d, s[1, 0] * a + s[1, 1] * c, s[1, 0] * b + s[1, 1] * d


@inline
def _lay(outline: Array, shape: Array, cos: float, sin: float, pose: Array) -> None:
    pose[0, 0], pose[0, 1], pose[1, 0], pose[1, 1] = _linear(outline, shape, cos, sin)
    for row in range(2):
        pose[row, 2] = outline["centre"][row] - pose[row, 0] * shape["centre"][0] - pose[row, 1] * shape["centre"][1]


@inline
def _rate_representations(outline: Array, shape: Array, sign: int, limits: Limits, found: Array) -> None:
    """A misfit for each representation that ranks them as their evidence would, without logarithms."""
    one, zero = np.float32(1), np.float32(0)
    a0, b0, c0, d0 = _linear(outline, shape, one, zero)
    a1, b1, c1, d1 = _linear(outline, shape, zero, one)
    least, polarity = np.float32(limits.min_cosine - 0.25), np.float32(sign)
    for k in range(PLACES):
        cos, sin = found["cos"][k], found["sin"][k]
        along, turned = cos * (a0 + d0) + sin * (a1 + d1), cos * (c0 - b0) + sin * (c1 - b1)
        size = along * along + turned * turned
        stretch = ((cos * (a0 - d0) + sin * (a1 - d1)) ** 2 + (cos * (c0 + b0) + sin * (c1 + b1)) ** 2) / size
        upright = along / np.sqrt(size)
        unlike = np.float32(1 + PATTERN_NOISE) - polarity * found["correlation"][k]
        misfit = (found["shape_error"][k] + np.float32(SHAPE_NOISE)) * unlike * unlike
        misfit *= (one + np.float32(12) * stretch) * (np.float32(2.5) - upright)
        allowed = (found["shape_error"][k] < np.float32(MAX_SHAPE_ERROR)) & (upright >= least)
        allowed &= stretch < np.float32(((MAX_STRETCH - 1) / (MAX_STRETCH + 1)) ** 2)
        found["misfit"][k] = misfit if allowed else np.float32(np.inf)


@inline
def _take_best(found: Array, limit: float) -> int:
    """The best representation left under a limit, or -1. Those near it are struck out."""
    best = -1
    for k in range(PLACES):
        if found["misfit"][k] <= limit:
            best, limit = k, found["misfit"][k]
    for k in range(best - 6, best + 7):
        found["misfit"][k & (PLACES - 1)] = np.inf
    return best


@inline
def _colour_agreement(seen: Array, known: Array, facts: Array) -> float:
    """The cosine between two regions' steps in colour; between their own hues if the ground is unknown."""
    product = seen_size = known_size = 0.004
    for channel in range(3):
        a, b = seen["step"][channel], known["step"][channel]
        if facts["open"]:
            a, b = seen["colour"][channel] / seen["colour"][0], known["colour"][channel] / known["colour"][0]
            a, b = (a, b) if channel else (0.15, 0.15)
        product, seen_size, known_size = product + a * b, seen_size + a * a, known_size + b * b
    return product / np.sqrt(seen_size * known_size) if seen_size * known_size < np.inf else 0.0


@inline
def _enter(candidates: Array, first: int, count: int, trial: Array) -> int:
    """Put a candidate on the list that runs from `first` to `count`, in place of the weakest if it is full."""
    if count - first < LIST_LENGTH:
        candidates[count] = trial
        return count + 1
    weakest = first
    for i in range(first, count):
        weakest = i if candidates[i]["evidence"] < candidates[weakest]["evidence"] else weakest
    if trial["evidence"] > candidates[weakest]["evidence"]:
        candidates[weakest] = trial
    return count
