"""Open-set recognition: how far from its class a graph may be, learned from the training graphs alone.

A graph's *distance* to a class is its cost there, as a share of its cost as clutter. A held-out graph gives
two examples: its distance to its own class is a *genuine* one, and that to the nearest other class an
*impostor's*, which it would have had if its class had never been taught.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from vitrail.core.arrays import Array
from vitrail.prototypes.learning.costs import Scales
from vitrail.prototypes.learning.ensemble import (
    LEAST_HELD_OUT,
    WEIGHING_WORK,
    Member,
    MemberClassifier,
    folds_of,
    query_work,
)
from vitrail.prototypes.learning.membership import Membership, Space
from vitrail.prototypes.matching.packing import Packed
from vitrail.prototypes.matching.pairwise import Matches

MAX_HELD_OUT = 500  # graphs
CLUTTER = 1.0  # the distance of a graph that a class explains no better than nothing does
FARTHEST = 2.0  # distances are cut off here, so that one stray graph does not move a threshold
LEAST_CLUTTER_COST = 1.0  # so that an empty graph has a distance too
LEAST_SPREAD = 0.02  # of distances: a few graphs that happen to be alike say little about the next
TAIL = 0.05  # the share of genuine distances that the threshold of a single class leaves out
OWN_SHARE = 0.5  # how far a class's threshold follows the distances of its own graphs
NEAR_IMPOSTORS = 0.1  # the share of impostors that are let in, where no class has two graphs


class Trials(NamedTuple):
    """What some training graphs showed. Each array has one entry for each."""

    classes: Array
    genuine: Array
    impostor: Array
    rival: Array  # the class that the impostor's distance is to


def distances_to_classes(
    space: Space,
    graphs: Packed,
    members: Sequence[Member],
    scorers: Sequence[MemberClassifier],
    matches: Sequence[Matches],
) -> Array:
    """(graphs, classes), from each member's matches of some encoded graphs."""
    costs = [scorer.class_costs(found) for scorer, found in zip(scorers, matches, strict=True)]
    mean = np.average(costs, axis=0, weights=[member.weight for member in members])
    distances: Array = mean / np.maximum(space.clutter_costs(graphs), LEAST_CLUTTER_COST)
    return distances.clip(0, FARTHEST)


def learn_thresholds(
    graphs: Packed, space: Space, anchor: Membership, members: Sequence[Member], classes: Array
) -> Array:
    """(classes,) the distance past which a graph is not of each class. `graphs` are not yet encoded."""
    work = sum(query_work(space, member.membership) for member in members)
    count = int(np.clip(WEIGHING_WORK / work, LEAST_HELD_OUT, MAX_HELD_OUT))
    random = np.random.default_rng(0)
    everyone = np.arange(len(classes))
    folds = folds_of(classes, count, random)
    if not folds:
        copies = _trials(space, members, classes, everyone, random.permutation(everyone)[:count])
        return np.full(len(classes), _threshold_from_copies(copies, len(classes)))
    trials = []
    for fold in folds:
        # Scales that had seen the fold would make its graphs seem nearer than new ones are.
        taught = np.delete(everyone, fold)
        part, alignment = anchor.aligned(graphs, taught)
        scales = Scales.learn(part, space.scales.layout, space.scales.density, alignment)
        trials.append(
            _trials(Space(scales.encode(graphs), scales, space.costs), members, classes, taught, fold)
        )
    return thresholds_from(Trials(*map(np.concatenate, zip(*trials, strict=True))), classes.max() + 1)


def thresholds_from(trials: Trials, class_count: int) -> Array:
    """One common threshold, wider for classes whose graphs vary much, and narrower for the others."""
    excess = trials.genuine - trials.genuine.mean()
    totals = np.bincount(trials.classes, excess, class_count)
    counts = np.bincount(trials.classes, minlength=class_count)
    offsets = OWN_SHARE * totals / (counts + 1)
    without_itself = OWN_SHARE * (totals[trials.classes] - excess) / counts[trials.classes]
    impostor = trials.impostor - offsets[trials.rival]
    common = _common_threshold(trials.genuine - without_itself, impostor, class_count)
    thresholds: Array = np.maximum(common + offsets, LEAST_SPREAD)
    return thresholds


def _common_threshold(genuine: Array, impostor: Array, class_count: int) -> float:
    """The point of equal error between two normal distributions, within the genuine one's tail.

    A few taught classes may be far less alike than the untaught ones will be. Hence the second limit, which
    is the wider the more classes there are.
    """
    spread = max(genuine.std(), LEAST_SPREAD)
    share = spread / (spread + max(impostor.std(), LEAST_SPREAD))
    equal_error = genuine.mean() + share * (impostor.mean() - genuine.mean())
    freedom = max(len(genuine) - 1, 1)
    tail = genuine.mean() + spread * np.sqrt(1 + 2 / freedom) * stdtrit(freedom, 1 - TAIL / class_count)
    return float(max(min(equal_error, tail), genuine.mean() + LEAST_SPREAD))


def _threshold_from_copies(copies: Trials, class_count: int) -> float:
    """With nothing to hold out: halfway to clutter for one class, and near the impostors for many."""
    near = copies.genuine.mean()
    far = np.quantile(copies.impostor, NEAR_IMPOSTORS)
    return float(max(far - (far - near) / (2 * class_count), near + LEAST_SPREAD))


def _trials(space: Space, members: Sequence[Member], classes: Array, taught: Array, asked: Array) -> Trials:
    graphs = space.graphs.take(asked)
    scorers = [MemberClassifier(space, member.membership, classes, taught) for member in members]
    matches = [scorer.match(graphs, with_rival=True) for scorer in scorers]
    distances = distances_to_classes(space, graphs, members, scorers, matches)
    own = np.arange(len(asked)), classes[asked]
    genuine = distances[own]
    distances[own] = np.inf
    impostor = np.minimum(distances.min(axis=1), np.maximum(genuine, CLUTTER))
    return Trials(classes[asked], genuine, impostor, distances.argmin(axis=1))
