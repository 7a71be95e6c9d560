"""The edit distance of two small graphs in one call: handing arrays back and forth outlasts their search."""

from typing import Any, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import kernel
from vitrail.prototypes.matching.branch_and_bound import BEST_COST, LOWER_BOUND, advance, new_search
from vitrail.prototypes.matching.constraints import Constraints
from vitrail.prototypes.matching.edit import edit_table
from vitrail.prototypes.matching.packing import Structure
from vitrail.prototypes.matching.problem import Tables, problem_of

WORK = 100_000  # table entries to visit: up to about a millisecond

# Numba takes plain tuples much faster than named ones.
Values: TypeAlias = tuple[Array, Array, Array]  # of the vertices, of the arcs, and the arcs' ends
PlainMetric: TypeAlias = tuple[Any, ...]  # the fields of a `Metric`


@kernel
def edit_small(
    graph: Values, other: Values, vertex: PlainMetric, arc: PlainMetric, directed: bool, mapping: Array
) -> tuple[float, float, float]:
    """Fill in the best mapping. Returns its cost, a lower bound, and the part of the cost on vertices."""
    # NumPy's scalars, since Numba would compile the other kernels again for literal ones.
    first = np.int64(0)
    no = np.bool_(False)
    yes = np.bool_(True)
    vertices, arcs, _ = graph
    other_vertices, other_arcs, _ = other
    vertex_table = edit_table(vertices, other_vertices, *vertex, no)  # type: ignore[call-arg]
    arc_table = edit_table(arcs, other_arcs, *arc, yes)  # type: ignore[call-arg]
    tables = Tables(vertex_table, arc_table)
    problem = problem_of(_alone(graph, directed), first, _alone(other, directed), first, tables)  # type: ignore[arg-type]
    search = new_search(len(vertices), len(other_vertices))
    nodes = 1 + WORK // (1 + problem.vertex_change.size + problem.arc_change.size)
    advance(problem, _unconstrained(), search, nodes, np.inf, np.inf)
    for i in range(len(mapping)):
        mapping[i] = search.best[i]
    return search.status[BEST_COST], search.status[LOWER_BOUND], vertex_cost(tables.vertex, mapping)


@kernel
def vertex_cost(table: Array, mapping: Array) -> float:
    """The first term of eq. 2."""
    total = 0.0
    for i in range(len(mapping)):
        total += table[i, mapping[i]]  # NULL finds the last column.
    for p in range(table.shape[1] - 1):
        taken = False
        for i in range(len(mapping)):
            taken |= mapping[i] == p
        total += 0.0 if taken else table[-1, p]
    return total


@kernel
def _alone(graph: Values, directed: bool) -> Structure:
    vertices, arcs, ends = graph
    starts = np.empty((2, 2), np.int64)
    starts[0, 0] = 0
    starts[0, 1] = len(vertices)
    starts[1, 0] = 0
    starts[1, 1] = len(arcs)
    return Structure(starts[0], starts[1], ends, directed)


@kernel
def _unconstrained() -> Constraints:
    """A global's arrays would be read-only, which is another type."""
    relations = np.empty((3, 0, 0), np.bool_)
    costs = np.empty(0)
    places = np.empty((1, 0), np.int64)[0]
    states = np.empty((2, 0), np.int8)
    return Constraints(relations, relations, costs, states, costs, places, places, np.empty((0, 2)))
