"""Sparse probabilistic relaxation labelling with sum support, a null label and pruning.

This is eq. 7 and 8 of Ahmadyfard and Kittler. A *candidate* is one label on one node's list.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel


class LabellingProblem(NamedTuple):
    """Label lists and the compatibilities between their entries. Every array is C-ordered."""

    list_starts: Array  # (nodes + 1,) int64: node i owns candidates list_starts[i]:list_starts[i + 1]
    weight: Array  # (candidates,) float64: prior times likelihood, at any scale within a node
    null_weight: Array  # (nodes,) float64: the same for the null label
    link_starts: Array  # (candidates + 1,) int64: each candidate's run of links
    link_other: Array  # (links,) int32: a candidate of a neighbouring node
    compatibility: Array  # (links,) float32: p(A_ij | both labels) over the null label's broad density


class Schedule(NamedTuple):
    """How relaxation runs and stops. Give each field the type that it has here, or Numba compiles again."""

    iterations: int = 10
    tolerance: float = 1e-3  # stop when no probability moves by more
    prune_below: float = 1e-4  # a candidate this unlikely leaves its list for good
    base_support: float = 0.0  # what a candidate gets with no agreeing neighbour; the null label gets 1
    squared: bool = False  # multiply the support by the candidate's own probability, as eq. 8 is printed


class Labelling(NamedTuple):
    """The outcome. A node's candidates and its null label sum to one."""

    probability: Array  # (candidates,)
    null_probability: Array  # (nodes,)
    support: Array  # (candidates,): the sum in eq. 8 at the last iteration that the candidate took part in
    iterations: int


@kernel
def relax(problem: LabellingProblem, schedule: Schedule) -> Labelling:
    """Normalise the weights (eq. 10), then update all nodes at once until they converge."""
    probability = problem.weight.copy()
    null = problem.null_weight.copy()
    support = np.zeros(len(probability))
    _normalise(problem.list_starts, probability, null, 0.0)
    iteration = 0
    while iteration < schedule.iterations:
        iteration += 1
        updated = probability.copy()
        updated_null = null.copy()
        for candidate in range(len(probability)):
            if probability[candidate] > 0:
                total = 0.0
                for link in range(problem.link_starts[candidate], problem.link_starts[candidate + 1]):
                    total += problem.compatibility[link] * probability[problem.link_other[link]]
                support[candidate] = total
                own = probability[candidate] if schedule.squared else 1.0
                updated[candidate] *= own * (schedule.base_support + total)
        if schedule.squared:
            for node in range(len(null)):
                updated_null[node] *= null[node]
        _normalise(problem.list_starts, updated, updated_null, schedule.prune_below)
        change = 0.0
        for candidate in range(len(probability)):
            change = max(change, abs(updated[candidate] - probability[candidate]))
        probability = updated
        null = updated_null
        if change <= schedule.tolerance:
            break
    return Labelling(probability, null, support, iteration)


@kernel
def _normalise(list_starts: Array, probability: Array, null: Array, prune_below: float) -> None:
    """Prune each list and scale it to sum to one. A node with nothing left takes the null label."""
    for node in range(len(null)):
        first = list_starts[node]
        last = list_starts[node + 1]
        total = null[node]
        kept = null[node]
        for candidate in range(first, last):
            total += probability[candidate]
        for candidate in range(first, last):
            if probability[candidate] < prune_below * total:
                probability[candidate] = 0.0
            kept += probability[candidate]
        if kept > 0:
            for candidate in range(first, last):
                probability[candidate] /= kept
        null[node] = null[node] / kept if kept > 0 else 1.0
