"""The paper's three approximations. Each rates the vertex pairs, and the search leaves out poor ones."""

import time
from typing import Literal, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from vitrail.core.arrays import Array, contiguous, starts_of
from vitrail.core.jit.decorators import kernel
from vitrail.graphs.relaxation import LabellingProblem, Schedule, relax
from vitrail.prototypes.matching.assignment import assign, new_assignment
from vitrail.prototypes.matching.problem import Problem, pair_change

Approximation: TypeAlias = Literal["expanded", "relaxation", "expanded_relaxation"]

SOFTNESS = 0.25  # the cost that makes a pair e times less likely, as a share of the usual saving of a vertex
LIST_LENGTH = 24  # labels for each vertex in relaxation
MAX_EXPONENT = 30.0
SCHEDULE = Schedule(iterations=3, prune_below=0.0, base_support=0.1)


def restricted(problem: Problem, method: Approximation, threshold: float, deadline: float) -> Problem:
    """The problem without the pairs that are less than `threshold` times as likely as their vertex's best."""
    if problem.vertex_change.size == 0:
        return problem
    change = problem.vertex_change if method == "relaxation" else expanded_changes(problem, deadline)
    unit = SOFTNESS * (_usual_saving(problem.vertex_change, 1) + _usual_saving(problem.arc_change, 0)) or 1.0
    likelihood = np.exp(np.clip(-change / unit, -MAX_EXPONENT, MAX_EXPONENT))
    if method != "expanded":
        likelihood = _relaxed(problem, likelihood, unit)
    kept = likelihood >= threshold * likelihood.max(axis=1, keepdims=True)
    # Without a full assignment, vertices that look alike would all keep the same few partners.
    kept[linear_sum_assignment(np.minimum(change, 0))] = True
    return problem._replace(vertex_change=np.where(kept, problem.vertex_change, np.inf))


def expanded_changes(problem: Problem, deadline: float) -> Array:
    """(n, m): what matching two expanded vertices (a vertex, its arcs and their ends) adds, at best.

    An arc and its other end count half, as they belong to that end's expanded vertex too.
    """
    change = problem.vertex_change.copy()
    starts, neighbours = _neighbours(problem.arc_at, len(problem.ends))
    target = _neighbours(problem.target_arc_at, len(problem.target_ends))
    for i in range(len(change)):
        if time.perf_counter() > deadline:
            break
        _add_neighbours(problem, i, neighbours[starts[i] : starts[i + 1]], *target, change[i])
    return change


def _usual_saving(change: Array, axis: int) -> float:
    return float(-change.min(axis=axis, initial=0).mean()) if change.size else 0.0


def _neighbours(arc_at: Array, none: int) -> tuple[Array, Array]:
    """Each vertex's run in a list of neighbours, in either direction; and that list."""
    joined = ((arc_at < none) | (none > arc_at.T)) & ~np.eye(len(arc_at), dtype=bool)
    return starts_of(joined.sum(axis=1)), contiguous(np.nonzero(joined)[1], np.int64)


@kernel
def _add_neighbours(
    problem: Problem, i: int, around: Array, starts: Array, others: Array, change: Array
) -> None:
    cost = np.empty((len(around), len(change)))
    solution = new_assignment(len(around), len(change))
    for p in range(len(change)):
        for row in range(len(around)):
            for column in range(starts[p + 1] - starts[p]):
                j = around[row]
                q = others[starts[p] + column]
                cost[row, column] = pair_change(problem, i, p, j, q) + problem.vertex_change[j, q]
        change[p] += assign(cost, len(around), starts[p + 1] - starts[p], solution) / 2


def _relaxed(problem: Problem, likelihood: Array, unit: float) -> Array:
    """The probabilities after relaxation, in which a label is supported by neighbours whose arcs fit."""
    n = len(likelihood)
    length = min(LIST_LENGTH, likelihood.shape[1])
    labels = np.argsort(-likelihood, axis=1, kind="stable")[:, :length]
    starts, others = _neighbours(problem.arc_at, len(problem.ends))
    degree = np.diff(starts)
    i = np.repeat(np.arange(n), degree)[:, None, None]
    j = others[:, None, None]
    own = np.arange(length)[:, None]
    other = np.arange(length)
    p = labels[i, own]
    q = labels[j, other]
    arc_change = np.vstack([problem.arc_change, np.zeros(len(problem.ends) + 1)])
    change = arc_change[problem.target_arc_at[p, q], problem.arc_at[i, j]]
    if problem.directed:
        change += arc_change[problem.target_arc_at[q, p], problem.arc_at[j, i]]
    compatibility = np.exp(np.clip(-change / unit, -MAX_EXPONENT, MAX_EXPONENT)) * (p != q) / degree[i]
    candidate, supporter = (
        np.broadcast_to(index, change.shape).ravel() for index in (i * length + own, j * length + other)
    )
    order = np.argsort(candidate, kind="stable")
    labelling = LabellingProblem(
        np.arange(n + 1) * length,
        np.take_along_axis(likelihood, labels, axis=1).ravel(),
        np.ones(n),
        starts_of(np.repeat(degree * length, length)),
        supporter[order].astype(np.int32),
        compatibility.ravel()[order].astype(np.float32),
    )
    probability = np.zeros_like(likelihood)
    np.put_along_axis(probability, labels, relax(labelling, SCHEDULE).probability.reshape(n, length), axis=1)
    return probability
