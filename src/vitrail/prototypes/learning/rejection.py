"""Open-set recognition: how far from its class a graph may be, learned from the training graphs alone.

A graph's *distance* to a class is its cost there, as a share of its cost as clutter. A graph that is held out
gives a *genuine* distance, to its own class. One whose whole class is held out gives an *impostor's*, to the
nearest class that is left.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from vitrail.core.arrays import Array
from vitrail.graphs.collection import members_of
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

MAX_HELD_OUT = 500  # graphs, for each kind of distance
CLASS_FOLDS = 10
CLUTTER = 1.0  # the distance of a graph that a class explains no better than nothing does
FARTHEST = 2.0  # distances are cut off here, so that one stray graph does not move a threshold
LEAST_CLUTTER_COST = 1.0  # so that an empty graph has a distance too
LEAST_SPREAD = 0.02  # of distances: a few graphs that happen to be alike say little about the next
TAIL = 0.05  # the share of genuine distances that the threshold of a single class leaves out
OWN_SHARE = 0.5  # how far a class's threshold follows the distances of its own graphs
NEAR_IMPOSTORS = 0.1  # the share of impostors that are let in, where no class has two graphs


class Trials(NamedTuple):
    """The distances of some held-out graphs, and the class that each is to."""

    distances: Array
    classes: Array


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
    class_count = int(classes.max()) + 1

    def distances(asked: Array, held_out: Array) -> Array:
        """The scales are learned anew too: those that had seen the graphs would flatter the classifier."""
        taught = np.delete(everyone, held_out)
        part, alignment = anchor.aligned(graphs, taught)
        scales = Scales.learn(part, space.scales.layout, space.scales.density, alignment)
        own = Space(scales.encode(graphs), scales, space.costs)
        scorers = [MemberClassifier(own, member.membership, classes, taught) for member in members]
        encoded = own.graphs.take(asked)
        return distances_to_classes(own, encoded, members, scorers, [each.match(encoded) for each in scorers])

    def genuine(asked: Array, held_out: Array) -> Trials:
        return Trials(distances(asked, held_out)[np.arange(len(asked)), classes[asked]], classes[asked])

    def impostors(held_out: Array) -> Trials:
        found = distances(random.permutation(held_out)[: count // CLASS_FOLDS], held_out)
        return Trials(found.min(axis=1), found.argmin(axis=1))

    strangers = Trials(np.array([CLUTTER]), np.array([0]))
    if class_count > 1:
        fold_of = (random.permutation(class_count) % CLASS_FOLDS)[classes]
        strangers = _joined(impostors(fold) for fold in members_of(fold_of))
    if folds := folds_of(classes, count, random):
        return _thresholds(_joined(genuine(fold, fold) for fold in folds), strangers, class_count)
    copies = genuine(everyone[:count], everyone[:0])
    return np.full(class_count, _threshold_from_copies(copies.distances, strangers.distances, class_count))


def _joined(trials: Iterable[Trials]) -> Trials:
    return Trials(*map(np.concatenate, zip(*trials, strict=True)))


def _thresholds(genuine: Trials, impostors: Trials, class_count: int) -> Array:
    """One common threshold, wider for classes whose graphs vary much, and narrower for the others."""
    excess = genuine.distances - genuine.distances.mean()
    totals = np.bincount(genuine.classes, excess, class_count)
    counts = np.bincount(genuine.classes, minlength=class_count)
    offsets = OWN_SHARE * totals / (counts + 1)
    without_itself = OWN_SHARE * (totals[genuine.classes] - excess) / counts[genuine.classes]
    common = _common_threshold(
        genuine.distances - without_itself, impostors.distances - offsets[impostors.classes], class_count
    )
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


def _threshold_from_copies(copies: Array, impostor: Array, class_count: int) -> float:
    """With nothing to hold out: halfway to clutter for one class, and near the impostors for many."""
    near = copies.mean()
    far = np.quantile(impostor, NEAR_IMPOSTORS)
    return float(max(far - (far - near) / (2 * class_count), near + LEAST_SPREAD))
