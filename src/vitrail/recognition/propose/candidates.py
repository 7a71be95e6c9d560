"""Label lists: for each scene region, the model regions that it may be, each in its best representation."""

from typing import NamedTuple, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline, vector_kernel
from vitrail.core.jit.simd import WIDTH, aligned, filled, if_less, load, lowest, root, store
from vitrail.recognition.features.descriptors import SURROUND, Regions
from vitrail.recognition.geometry import MAX_STRETCH, stretch_and_upright
from vitrail.recognition.models.index import LabelIndex, shortlists
from vitrail.recognition.models.model_regions import ModelRegions
from vitrail.recognition.options import Limits, Method
from vitrail.recognition.propose.representations import (
    COMPARISON,
    PLACES,
    compare_at_corners,
    compare_everywhere,
    compare_patterns,
    lay,
    linear_part,
)

MAX_SHAPE_ERROR = 0.16  # the threshold on the paper's E, in square radii
SHAPE_NOISE = 0.006  # the error that a true match has anyway
PATTERN_NOISE = 0.06  # the same, for one minus the correlation
TIES = 3  # representations kept for a label that fits in several ways; neighbours choose among them
TIE_MISFIT = 3.0  # times the best one's
MIN_LOG_RATIO = -8.0
SIZE_SLACK = 1.6  # times a limit on size, by which one region's estimate may err
ANGLE_SLACK = 0.25  # the same for the cosine of the angle
RIGID_STRETCH = 0.2  # by which the frame of a small region errs
CLEAR_SIZE = 28.0  # pixels: a smaller object is likelier to be clutter
RARE_RADIUS = 30.0  # pixels: up to here, the larger a region, the fewer there are like it
STRUCK = 6  # representations on either side of a chosen one that are no ties

# The terms of a candidate's log likelihood ratio. They only rank poses for verification.
SHAPE_WEIGHT = 3.2  # of the log error: a Gaussian of unknown width in n dimensions gives n / 2
PATTERN_WEIGHT = 4.0
STRETCH_COST = 12.0
UPRIGHT_WEIGHT = 8.0  # of the rotation's cosine, from UPRIGHT_FROM on
UPRIGHT_FROM = 0.7
RADIUS_WEIGHT = 1.4  # of the log radius
ROUGHNESS_WEIGHT = 1.5  # of the log roughness: a smooth blob fits many labels by chance
SMOOTH = 0.002
PRIOR = -7.5
SMALL_COST = 5.0  # of the log of CLEAR_SIZE over a smaller object's size
COLOUR_WEIGHT = 3.5  # of the cosine between two steps in colour
ANY_COLOUR_WEIGHT = 0.8  # the same for a mark of one colour

CANDIDATE = np.dtype(
    [
        ("region", "i4"),
        ("label", "i4"),
        ("pose", "f4", (2, 3)),  # model picture to scene: the two basis matrices, composed
        ("log_ratio", "f4"),  # log likelihood of the unary attributes, over that under the null label
    ]
)
Candidates: TypeAlias = Array  # records of CANDIDATE


class Effort(NamedTuple):
    """How much is spent on each region."""

    visits: int  # blocks of the index
    max_cost: float  # in the index
    compared: int  # labels
    kept: int  # candidates


class _Rules(NamedTuple):
    limits: Limits
    representations: int  # 0 for every point of the boundary
    pattern: bool
    kept: int


def label_lists(
    regions: Regions, labels: ModelRegions, index: LabelIndex, limits: Limits, method: Method, effort: Effort
) -> Candidates:
    """The candidates of every region, in the regions' order."""
    shortlist = shortlists(index, regions, effort.compared, effort.visits, effort.max_cost)
    rules = _Rules(limits, int(method.representations or 0), bool(method.pattern), effort.kept)
    return _label_lists(regions, labels, shortlist, rules, aligned(1, COMPARISON))


@vector_kernel
def _label_lists(
    regions: Regions, labels: ModelRegions, shortlist: Array, rules: _Rules, scratch: Array
) -> Array:
    candidates = np.empty(len(shortlist) * rules.kept + 1, CANDIDATE)
    count = 0
    found = scratch[0]
    trial = candidates[-1]
    for region in range(len(shortlist)):
        first = count
        outline = regions.outlines[region]
        seen = regions.attributes[region]
        rarity = (
            PRIOR
            + RADIUS_WEIGHT * np.log(min(outline["radius"], RARE_RADIUS))
            + ROUGHNESS_WEIGHT * np.log(seen["roughness"] + SMOOTH)
        )
        for label in shortlist[region]:
            if label < 0:
                break
            shape = labels.outlines[label]
            known = labels.attributes[label]
            facts = labels.facts[label]
            scale = outline["radius"] / shape["radius"]
            size = facts["extent"] * scale
            if not rules.limits.min_scale / SIZE_SLACK <= scale <= SIZE_SLACK * rules.limits.max_scale:
                continue
            if not rules.limits.min_size / SIZE_SLACK <= size <= SIZE_SLACK * rules.limits.max_size:
                continue
            if rules.representations:
                compare_at_corners(outline, shape, rules.representations, found)
            else:
                compare_everywhere(seen, known, found)
            if not _least_error(found) < MAX_SHAPE_ERROR:
                continue
            negative = facts["zone"] == SURROUND and seen["polarity"] != known["polarity"]
            compare_patterns(
                seen, known, (-1 if negative else 1) / seen["pattern_norm"][facts["zone"]], found
            )
            best = _rate_representations(outline, shape, rules, found)
            if not best < np.inf:
                continue
            common = (
                rarity
                + facts["bias"]
                - (SMALL_COST * np.log(CLEAR_SIZE / size) if size < CLEAR_SIZE else 0.0)
            )
            if rules.limits.colour:
                common += (ANY_COLOUR_WEIGHT if facts["any_colour"] else COLOUR_WEIGHT) * (
                    _colour_agreement(seen, known, facts) - 1
                )
            trial["region"] = region
            trial["label"] = label
            for _ in range(1 if facts["round"] else TIES):
                k = _take_best(found, best * TIE_MISFIT)
                if k < 0:
                    break
                lay(outline, shape, found, k, rules.representations > 0, trial["pose"])
                trial["log_ratio"] = common + _log_ratio(found, k, trial["pose"])
                if not trial["log_ratio"] >= MIN_LOG_RATIO:
                    break
                count = _enter(candidates, first, count, rules.kept, trial)
    return candidates[:count]


@inline
def _least_error(found: Record) -> Scalar:
    least = filled(np.inf)
    for k in range(0, PLACES, WIDTH):
        error = load(found["shape_error"], k)
        least = if_less(error, least, error, least)
    return lowest(least)


@inline
def _log_ratio(found: Record, k: int, pose: Array) -> Scalar:
    """What a representation's errors and pose add to the log likelihood.

    The errors' densities are Gaussian with an unknown width, which gives these logarithms.
    """
    stretch, upright = stretch_and_upright(pose[0, 0], pose[0, 1], pose[1, 0], pose[1, 1])
    shape = found["shape_error"][k] + SHAPE_NOISE
    pattern = 1 + PATTERN_NOISE - found["correlation"][k]
    return (
        -SHAPE_WEIGHT * np.log(shape)
        - PATTERN_WEIGHT * np.log(pattern)
        - STRETCH_COST * stretch
        + UPRIGHT_WEIGHT * max(0.0, upright - UPRIGHT_FROM)
    )


@inline
def _rate_representations(outline: Record, shape: Record, rules: _Rules, found: Record) -> Scalar:
    """Give each representation a misfit that ranks it about as `_log_ratio` would, and return the least."""
    a0, b0, c0, d0 = linear_part(outline, shape, (1.0, 0.0, 0.0, 1.0))
    a1, b1, c1, d1 = linear_part(outline, shape, (0.0, -1.0, 1.0, 0.0))
    best = filled(np.inf)
    max_stretch = RIGID_STRETCH if rules.limits.rigid else MAX_STRETCH
    for k in range(0, PLACES, WIDTH):
        if not rules.pattern:
            store(found["correlation"], k, filled(0.8))
        cos = load(found["cos"], k)
        sin = load(found["sin"], k)
        error = load(found["shape_error"], k)
        along = cos * (a0 + d0) + sin * (a1 + d1)
        turned = cos * (c0 - b0) + sin * (c1 - b1)
        wider = cos * (a0 - d0) + sin * (a1 - d1)
        sheared = cos * (c0 + b0) + sin * (c1 + b1)
        size = along * along + turned * turned
        stretch = (wider * wider + sheared * sheared) / size
        upright = along / root(size)
        unlike = 1 + PATTERN_NOISE - load(found["correlation"], k)
        misfit = (error + SHAPE_NOISE) * unlike * unlike * (1 + STRETCH_COST * stretch) * (2.5 - upright)
        misfit = if_less(error, MAX_SHAPE_ERROR, misfit, np.inf)
        misfit = if_less(stretch, max_stretch**2, misfit, np.inf)
        misfit = if_less(rules.limits.min_cosine - ANGLE_SLACK, upright, misfit, np.inf)
        store(found["misfit"], k, misfit)
        best = if_less(misfit, best, misfit, best)
    return lowest(best)


@inline
def _take_best(found: Record, limit: float) -> int:
    """The best representation left under a limit, or -1. Those near it are struck out."""
    least = filled(np.inf)
    where = filled(0)
    for k in range(0, PLACES, WIDTH):
        misfit = load(found["misfit"], k)
        where = if_less(misfit, least, load(_PLACES, k), where)
        least = if_less(misfit, least, misfit, least)
    if not lowest(least) <= limit:
        return -1
    best = int(lowest(if_less(lowest(least), least, PLACES - 1, where)))
    for k in range(best - STRUCK, best + STRUCK + 1):
        found["misfit"][k & (PLACES - 1)] = np.inf
    return best


_PLACES = np.arange(PLACES, dtype=np.float32)


@inline
def _colour_agreement(seen: Record, known: Record, facts: Record) -> Scalar:
    """The cosine between two regions' steps in colour, or their hues if the background is unknown."""
    product = seen_size = known_size = 0.004
    for channel in range(3):
        a = seen["step"][channel]
        b = known["step"][channel]
        if facts["open"]:
            a = seen["colour"][channel] / (seen["colour"][0] + 1)
            b = known["colour"][channel] / (known["colour"][0] + 1)
            a, b = (a, b) if channel else (0.15, 0.15)
        product = product + a * b
        seen_size = seen_size + a * a
        known_size = known_size + b * b
    return product / np.sqrt(seen_size * known_size)


@inline
def _enter(candidates: Candidates, first: int, count: int, room: int, trial: Record) -> int:
    """Put a candidate on the list from `first` to `count`, in place of the weakest if it is full."""
    if count - first < room:
        candidates[count] = trial
        return count + 1
    weakest = first
    for i in range(first, count):
        weakest = i if candidates[i]["log_ratio"] < candidates[weakest]["log_ratio"] else weakest
    if trial["log_ratio"] > candidates[weakest]["log_ratio"]:
        candidates[weakest] = trial
    return count
