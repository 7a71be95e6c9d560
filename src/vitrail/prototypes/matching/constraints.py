"""What holds between several elements at once: the second-order relations, and the order of arcs."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.core.errors import InputError
from vitrail.core.jit.decorators import inline, kernel
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import Packed
from vitrail.prototypes.matching.problem import Problem, find_holders

UNDECIDED = -2  # in a mapping that the search has not finished
PRESENT = 1
ABSENT = 0
OPEN = -1
ANTAGONISM, OCCURRENCE, EXISTENCE = range(3)  # the order of `Relations`


class Relations(NamedTuple):
    """Which pairs of a prototype's vertices, or of its arcs, behaved alike in every graph that it learned.

    Attributes:
        antagonism: (k, k) booleans: the two were never both present.
        occurrence: The first was never there without the second.
        existence: The two were never both absent.
    """

    antagonism: Array
    occurrence: Array
    existence: Array


class Constraints(NamedTuple):
    """A kernel's view of both. Empty arrays mean that there are none."""

    vertex_relations: Array = np.empty((3, 0, 0), np.bool_)
    arc_relations: Array = np.empty((3, 0, 0), np.bool_)
    weights: Array = np.empty(0)  # K3 to K8
    states: Array = np.empty((2, 0), np.int8)  # room for whether each vertex and each arc is present
    broken: Array = np.empty(0)  # room for the six counts
    around_starts: Array = np.empty(0, np.int64)  # (n + 1,): each vertex's run in `around`
    around: Array = np.empty(0, np.int64)  # 2 * arc + end, clockwise
    target_order: Array = np.empty((0, 2))


UNCONSTRAINED = Constraints()


def relations_of(presence: Array) -> Relations:
    """The relations among k elements, from (k, z) booleans that say which of z graphs hold each."""
    held = presence.astype(np.float32)
    both = held @ held.T
    alone = held.sum(axis=1)[:, None]
    distinct = ~np.eye(len(held), dtype=bool)
    neither = presence.shape[1] - alone - alone.T + both
    return Relations((both == 0) & distinct, (both == alone) & distinct, (neither == 0) & distinct)


def second_order(vertices: Relations, arcs: Relations, weights: Array) -> Constraints:
    """Charge K3 to K8 for each relation that a mapping breaks."""
    states = np.empty((2, max(len(vertices.existence), len(arcs.existence))), np.int8)
    return Constraints(np.stack(vertices), np.stack(arcs), weights, states, np.empty(6))


def with_order(constraints: Constraints, graph: Packed, target_order: Array) -> Constraints:
    """Also require that the arcs around each vertex of one graph keep their clockwise order."""
    count = len(graph.vertex_values)
    ends = graph.structure.ends
    order = graph.arc_order
    if np.isnan(order).any() or np.isnan(target_order).any():
        raise InputError("planar matching needs an arc_order on every graph")
    return constraints._replace(
        around_starts=starts_of(np.bincount(ends.ravel(), minlength=count)),
        around=np.lexsort((order.ravel(), ends.ravel())),
        target_order=target_order,
    )


@kernel
def broken_relations(problem: Problem, constraints: Constraints, mapping: Array) -> Array:
    """How many relations of each of the six kinds a mapping breaks."""
    holder = np.empty(len(problem.target_arc_at), np.int32)
    find_holders(mapping, holder)
    _count_broken(problem, constraints, mapping, holder)
    return constraints.broken


@inline
def _count_broken(problem: Problem, constraints: Constraints, mapping: Array, holder: Array) -> None:
    """Put the six sums of eq. 5 to 7 in `constraints.broken`. In a partial mapping, count what is certain."""
    finished = True
    for i in range(len(mapping)):
        finished &= mapping[i] != UNDECIDED
    untaken = ABSENT if finished else OPEN
    vertices = constraints.states[0]
    arcs = constraints.states[1]
    broken = constraints.broken
    for p in range(len(holder)):
        vertices[p] = PRESENT if holder[p] != NULL else untaken
    for arc in range(len(problem.target_ends)):
        i = holder[problem.target_ends[arc, 0]]
        j = holder[problem.target_ends[arc, 1]]
        arcs[arc] = untaken if i == NULL or j == NULL else problem.arc_at[i, j] < len(problem.ends)
    for side in range(2):
        state = constraints.states[side]
        relations = constraints.arc_relations if side else constraints.vertex_relations
        antagonisms = 0
        occurrences = 0
        existences = 0
        for one in range(relations.shape[1]):
            for other in range(relations.shape[1]):
                antagonisms += (
                    relations[ANTAGONISM, one, other] & (state[one] == PRESENT) & (state[other] == PRESENT)
                )
                occurrences += (
                    relations[OCCURRENCE, one, other] & (state[one] == PRESENT) & (state[other] == ABSENT)
                )
                existences += (
                    relations[EXISTENCE, one, other] & (state[one] == ABSENT) & (state[other] == ABSENT)
                )
        broken[2 * ANTAGONISM + side] = antagonisms / 2
        broken[2 * OCCURRENCE + side] = occurrences
        broken[2 * EXISTENCE + side] = existences / 2


@inline
def penalty(problem: Problem, constraints: Constraints, mapping: Array, holder: Array) -> float:
    """The weighted second-order cost, or inf if arcs are out of order. Mapping more never lowers it."""
    for i in range(len(constraints.around_starts) - 1):
        first = np.nan
        previous = np.nan
        descents = 0
        for place in range(constraints.around_starts[i], constraints.around_starts[i + 1]):
            arc, end = divmod(constraints.around[place], 2)
            p = mapping[problem.ends[arc, 0]]
            q = mapping[problem.ends[arc, 1]]
            if p >= 0 and q >= 0 and p != q and problem.target_arc_at[p, q] < len(problem.target_ends):
                image = problem.target_arc_at[p, q]
                rank = constraints.target_order[image, end if problem.target_ends[image, 0] == p else 1 - end]
                descents += rank < previous
                first = rank if np.isnan(first) else first
                previous = rank
        if descents + (first < previous) > 1:  # A rotation falls once, on the way round.
            return np.inf
    total = 0.0
    if len(constraints.weights):
        _count_broken(problem, constraints, mapping, holder)
        for term in range(len(constraints.weights)):
            total += constraints.weights[term] * constraints.broken[term]
    return total
