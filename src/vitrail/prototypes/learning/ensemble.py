"""The default synthesis: an ensemble that splits each class coarsely and finely, combined by stacking.

A letter is best told by one prototype, and an object seen from all sides by one for each view. Which it is
shows on graphs that are held out, so nobody has to say.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from vitrail.core.arrays import Array
from vitrail.graphs.collection import members_of
from vitrail.prototypes.learning.costs import Density, PrototypeCosts
from vitrail.prototypes.learning.membership import Membership, Space
from vitrail.prototypes.learning.synthesis import FOLDS, grow, refine, space_of
from vitrail.prototypes.matching.packing import Layout, Packed
from vitrail.prototypes.matching.pairwise import Matches, SearchLimit, match_many


class Recipe(NamedTuple):
    """How one member splits each class."""

    prototypes: int
    rare: float  # see `Pruning`


RECIPES = (
    Recipe(1, 0.0),
    Recipe(1, 0.1),
    Recipe(1, 0.2),
    Recipe(1, 0.4),
    Recipe(2, 0.2),
    Recipe(4, 0.0),
)
POOR_LOSS = 0.25  # nats for each held-out graph
CLEAR_GAIN = 0.8  # the share of the loss that finer scales must get below, as they overfit a little
MAX_MODES = 16  # prototypes in a class, for finer scales
GRAPHS_PER_MODE = 4
LEAST_GRAPHS = 3  # for each prototype of a recipe
LEAST_MARGIN = 5  # nats: a prototype that costs so much more than the best has no part in the score
MARGIN_GROWTH = 3  # nats for each root of a graph's number of values
WEIGHT_RANGE = (1e-3, 100)
SCALE_ROUNDS = 3
REFINEMENTS = 2
GROWING_WORK = 5e8  # table entries for growing all the members, and so about half a minute
MAX_HELD_OUT = 1_000  # graphs
WEIGHING_WORK = 3e8  # table entries for one member's held-out graphs, and so about ten seconds
LEAST_HELD_OUT = 50  # a member too slow to be tried on so many is left out
THRIFT = 0.04  # the share by which the held-out loss must fall, for e times the work
CHEAP = 80_000  # table entries: a query that needs fewer is quick enough
PAIR_OVERHEAD = 100  # in table entries
QUERY_WORK = 25_000  # see `SearchLimit`: what the prototypes of one member share
LEAST_WEIGHT = 0.1  # a member with less, beside the one with most, is dropped
RIDGE = 10.0  # in nats: how much uneven weights must earn


@dataclass(eq=False)
class Member:
    """One member of the ensemble: a way to put the graphs into prototypes."""

    membership: Membership
    weight: float = 1.0
    grows: bool = True  # a new graph joins a prototype, and does not become one


class Stacking(NamedTuple):
    """Members with their weights."""

    members: list[Member]
    loss: float  # in nats for each held-out graph


class MemberClassifier:
    """A member's prototypes, built from some of the graphs."""

    def __init__(self, space: Space, membership: Membership, classes: Array, chosen: Array) -> None:
        self.blocks = space.prototypes(membership, chosen)
        _, first, sizes = np.unique(membership.prototype_of[chosen], return_index=True, return_counts=True)
        self.classes = classes[chosen][first]
        self._class_count = int(classes.max()) + 1
        self._shares = sparse.csr_array(
            (sizes, (self.classes, np.arange(len(sizes)))), (self._class_count, len(sizes)), float
        )
        self._likelihood = space.costs.floor is None
        observed = sum(
            np.isfinite(values).sum() for values in (space.graphs.vertex_values, space.graphs.arc_values)
        )
        # Chance differences in cost grow as the root of the number of values.
        self.margin = LEAST_MARGIN + MARGIN_GROWTH * float(np.sqrt(observed / len(space.graphs)))
        if space.costs.floor:  # Its costs are not in nats, and no runner-up adds to a class's score.
            self.margin *= max(space.costs.weights[:2]) / -np.log(space.costs.floor) / 2 or 1

    def match(self, graphs: Packed) -> Matches:
        """The first-order cost of each encoded graph and each prototype, where it is near the lowest."""
        return match_many(graphs, self.blocks, SearchLimit(QUERY_WORK // len(self.classes), 1, self.margin))

    def class_costs(self, found: Matches) -> Array:
        """(graphs, classes) the lowest cost in each class. A match that was given up gives its bound."""
        lowest = np.full((self._class_count, len(found.cost)), np.inf)
        np.minimum.at(lowest, self.classes, np.where(found.cost < np.inf, found.cost, found.lower_bound).T)
        return lowest.T

    def scores(self, costs: Array) -> Array:
        """(graphs, classes), highest for the likeliest. With a floor, the nearest prototype decides."""
        excess = costs - costs.min(axis=1, keepdims=True)
        if self._likelihood:
            mixture = (self._shares @ np.where(excess < self.margin, np.exp(-excess), 0).T).T
            scores: Array = np.log(mixture + np.exp(-self.margin))
            return scores
        nearest = np.full((self._class_count, len(costs)), self.margin)
        np.minimum.at(nearest, self.classes, excess.T)
        return -nearest.T


def learn_ensemble(
    graphs: Packed,
    layout: Layout,
    density: Density,
    costs: PrototypeCosts,
    classes: Array,
    random: np.random.Generator,
) -> tuple[Membership, list[Member]]:
    """The membership that gives the scales, and the members.

    Scales from whole classes blur a class of many separate modes. So if many held-out graphs are missed,
    scales from finer prototypes are tried too.
    """

    def attempt(fine: bool) -> tuple[Membership, Stacking]:
        anchor = learn_scales(graphs, layout, density, costs, classes, random, fine)
        space = space_of(graphs, layout, density, costs, anchor)
        return anchor, stack(space, candidate_members(space, anchor, classes, random), classes, random)

    anchor, stacking = attempt(fine=False)
    if stacking.loss > POOR_LOSS and np.bincount(classes).max() >= 2 * GRAPHS_PER_MODE:
        fine_anchor, other = attempt(fine=True)
        if other.loss < CLEAR_GAIN * stacking.loss:
            return fine_anchor, other.members
    return anchor, stacking.members


def learn_scales(
    graphs: Packed,
    layout: Layout,
    density: Density,
    costs: PrototypeCosts,
    classes: Array,
    random: np.random.Generator,
    fine: bool = False,
) -> Membership:
    """Prototypes whose spread gives the scales, one a class unless `fine`. Each improves the other."""
    membership = Membership.apart(graphs)
    for round_ in range(SCALE_ROUNDS):
        space = space_of(graphs, layout, density, costs, membership if round_ else None)
        for of_class in members_of(classes):
            if round_:
                refine(space, membership, random.permutation(of_class))
            else:
                grow(
                    space,
                    membership,
                    random.permutation(of_class),
                    max(1, fine * min(len(of_class) // GRAPHS_PER_MODE, MAX_MODES)),
                )
    return membership


def candidate_members(
    space: Space, anchor: Membership, classes: Array, random: np.random.Generator
) -> list[Member]:
    """A member for each recipe that the classes are large enough for, and one with each graph on its own.

    Where the graphs are large and many, the later recipes are left out, and at worst `anchor` stands in.
    """
    members = []
    groups = members_of(classes)
    one_each = (1 + REFINEMENTS) * len(classes) * query_work(space, anchor) / len(groups)
    spent = 0.0
    for recipe in RECIPES:
        spent += recipe.prototypes * one_each
        if spent <= GROWING_WORK and LEAST_GRAPHS * recipe.prototypes <= len(classes) / len(groups):
            membership = Membership.apart(space.graphs)
            for of_class in groups:
                grow(space, membership, random.permutation(of_class), recipe.prototypes)
                for _ in range(REFINEMENTS):
                    refine(space, membership, random.permutation(of_class))
            membership.rare = recipe.rare
            members.append(Member(membership))
    return [*(members or [Member(anchor)]), Member(Membership.apart(space.graphs), grows=False)]


def stack(space: Space, members: Sequence[Member], classes: Array, random: np.random.Generator) -> Stacking:
    """Weigh the members on held-out graphs, and drop those that earn less than they cost in time."""
    work = np.array([query_work(space, member.membership) for member in members])
    kept = [place for place in range(len(members)) if work[place] * LEAST_HELD_OUT <= WEIGHING_WORK]
    kept = kept or [int(work.argmin())]
    count = int(np.clip(WEIGHING_WORK / work[kept].max(), LEAST_HELD_OUT, MAX_HELD_OUT))
    folds = folds_of(classes, count, random)
    if not folds or classes.max() == 0:
        return Stacking([members[kept[0]]], 0.0)
    truth = classes[np.concatenate(folds)]
    scores = {place: _held_out_scores(space, members[place].membership, classes, folds) for place in kept}

    @functools.cache
    def weigh(*places: int) -> tuple[float, Array]:
        return _weigh(np.stack([scores[place] for place in places]), truth)

    distinct = {scores[place].round(6).tobytes(): place for place in reversed(kept)}
    kept = sorted(distinct.values(), key=lambda place: work[place])
    while len(kept) > 1 and work[kept].sum() > CHEAP:
        loss_ratio = weigh(*kept[:-1])[0] / weigh(*kept)[0]
        work_ratio = work[kept].sum() / work[kept[:-1]].sum()
        if np.log(loss_ratio) > THRIFT * np.log(work_ratio):
            break
        kept.pop()
    weights = weigh(*kept)[1]
    kept = [
        place for place, weight in zip(kept, weights, strict=True) if weight >= LEAST_WEIGHT * weights.max()
    ]
    loss, weights = weigh(*kept)
    weighted = [
        replace(members[place], weight=weight) for place, weight in zip(kept, weights.tolist(), strict=True)
    ]
    return Stacking(weighted, loss / len(truth))


def query_work(space: Space, membership: Membership) -> float:
    """The table entries that one query takes."""
    graphs = space.graphs.structure
    prototypes = membership.aligned(space.graphs, np.arange(len(space.graphs)))[1].structure
    entries = (
        graphs.vertex_starts[-1] * prototypes.vertex_starts[-1]
        + graphs.arc_starts[-1] * prototypes.arc_starts[-1]
    )
    return float(entries / len(space.graphs) + PAIR_OVERHEAD * len(prototypes.sizes))


def folds_of(classes: Array, count: int, random: np.random.Generator) -> list[Array]:
    """About `count` graphs, in folds that each leave every class some graphs."""
    order = np.concatenate([random.permutation(of_class) for of_class in members_of(classes)])
    wanted = (np.bincount(classes)[classes[order]] > 1) & (random.random(len(order)) * len(order) < count)
    folds = [order[wanted][fold :: 2 * FOLDS] for fold in range(2 * FOLDS)]
    return [fold for fold in folds if len(fold)]


def _held_out_scores(space: Space, membership: Membership, classes: Array, folds: list[Array]) -> Array:
    scores = []
    for fold in folds:
        scorer = MemberClassifier(space, membership, classes, np.delete(np.arange(len(classes)), fold))
        scores.append(scorer.scores(scorer.match(space.graphs.take(fold)).cost))
    return np.concatenate(scores)


def _weigh(scores: Array, truth: Array) -> tuple[float, Array]:
    """The log loss and the weights of the best positive sum of (members, graphs, classes) scores."""
    right = truth[:, None] == np.arange(scores.shape[2])
    # One more graph, of any class, keeps the weights finite where no held-out graph is missed.
    wanted = (right * len(truth) + 1 / scores.shape[2]) / (len(truth) + 1)

    def loss(weights: Array) -> tuple[float, Array]:
        log_probability = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        spread = weights - weights.mean()  # Members that do equally well should share the weight.
        value = -(wanted * log_probability).sum() + RIDGE * spread @ spread / weights.sum() ** 2
        gradient = np.tensordot(scores, np.exp(log_probability) - wanted, 2)
        return value, gradient + 2 * RIDGE * (spread - spread @ spread / weights.sum()) / weights.sum() ** 2

    start = np.full(len(scores), 0.5 / len(scores))
    best = minimize(loss, start, jac=True, bounds=[WEIGHT_RANGE] * len(scores))
    return float(best.fun), best.x
