"""Matching one graph to one target, a prototype or another graph, as a quadratic assignment problem.

A *mapping* gives each vertex of the graph (n vertices, a arcs) a vertex of the target (m, b), or NULL. Costs
are counted from the mapping of nothing, so the paper's null extensions are never built.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import Structure

TOLERANCE = 1e-11  # as a share of the cost of mapping nothing: smaller differences are rounding


class Tables(NamedTuple):
    """First-order costs between the elements of some graphs (rows) and of some targets (columns).

    The last column is the cost of inserting the graph's element. The last row is the cost of the target's
    element when it, or one of its ends, gets no vertex. An arc whose ends both get a vertex, and which the
    graph lacks, costs the row before that, which must be no less.
    """

    vertex: Array  # (vertices + 1, target vertices + 1) float64
    arc: Array  # (arcs + 2, target arcs + 1) float64


class Problem(NamedTuple):
    """A mapping costs `base`, plus a change for each mapped vertex and each target arc between two."""

    base: float
    vertex_change: Array  # (n, m); inf forbids a pair
    arc_change: Array  # (b, a + 1): by the graph's arc on it, or by none
    ends: Array  # (a, 2)
    target_ends: Array  # (b, 2)
    arc_at: Array  # (n, n): the arc from one vertex to another, or a
    target_arc_at: Array  # (m, m), or b
    directed: bool


@kernel
def problem_of(graphs: Structure, graph: int, targets: Structure, target: int, tables: Tables) -> Problem:
    """Cut one pair out of the tables."""
    row = graphs.vertex_starts[graph]
    column = targets.vertex_starts[target]
    arc_row = graphs.arc_starts[graph]
    arc_column = targets.arc_starts[target]
    n = graphs.vertex_starts[graph + 1] - row
    m = targets.vertex_starts[target + 1] - column
    ends = graphs.ends[arc_row : graphs.arc_starts[graph + 1]]
    target_ends = targets.ends[arc_column : targets.arc_starts[target + 1]]
    a = len(ends)
    b = len(target_ends)
    vertex_change = np.empty((n, m))
    arc_change = np.empty((b, a + 1))
    arc_at = np.empty((n, n), np.int32)
    target_arc_at = np.empty((m, m), np.int32)
    _index_arcs(ends, graphs.directed, arc_at)
    _index_arcs(target_ends, graphs.directed, target_arc_at)
    base = 0.0
    for i in range(n):
        base += tables.vertex[row + i, -1]
        for p in range(m):
            vertex_change[i, p] = change_of(tables.vertex, row + i, column + p)
    for p in range(m):
        base += tables.vertex[-1, column + p]
    for arc in range(a):
        base += tables.arc[arc_row + arc, -1]
        for other in range(b):
            arc_change[other, arc] = change_of(tables.arc, arc_row + arc, arc_column + other)
    for other in range(b):
        base += tables.arc[-1, arc_column + other]
        arc_change[other, a] = tables.arc[-2, arc_column + other] - tables.arc[-1, arc_column + other]
    return Problem(base, vertex_change, arc_change, ends, target_ends, arc_at, target_arc_at, graphs.directed)


@inline
def change_of(table: Array, row: int, column: int) -> float:
    """What pairing two elements costs, over leaving both out."""
    change: float = table[row, column] - table[row, table.shape[1] - 1] - table[table.shape[0] - 1, column]
    return change


@inline
def find_holders(mapping: Array, holder: Array) -> None:
    """Invert a mapping: the vertex that each target vertex got, or NULL."""
    for p in range(len(holder)):
        holder[p] = NULL
    for i in range(len(mapping)):
        if mapping[i] >= 0:
            holder[mapping[i]] = i


@inline
def first_order_cost(problem: Problem, holder: Array) -> float:
    """The first two terms of eq. 2, for an inverted mapping."""
    total = problem.base
    for p in range(len(holder)):
        if holder[p] != NULL:
            total += problem.vertex_change[holder[p], p]
    for arc in range(len(problem.target_ends)):
        i = holder[problem.target_ends[arc, 0]]
        j = holder[problem.target_ends[arc, 1]]
        if i != NULL and j != NULL:
            total += problem.arc_change[arc, problem.arc_at[i, j]]
    return total


@inline
def pair_change(problem: Problem, i: int, p: int, j: int, q: int) -> float:
    """What the arcs between two vertices add when i is mapped to p, and j to q."""
    total = 0.0
    if problem.target_arc_at[p, q] < len(problem.target_ends):
        total += problem.arc_change[problem.target_arc_at[p, q], problem.arc_at[i, j]]
    if problem.directed and problem.target_arc_at[q, p] < len(problem.target_ends):
        total += problem.arc_change[problem.target_arc_at[q, p], problem.arc_at[j, i]]
    return total


@inline
def fill_field(problem: Problem, mapping: Array, field: Array) -> None:
    """What mapping each i to each p would add, beside the other vertices that are mapped now."""
    n, m = field.shape
    for p in range(m):
        loop = problem.target_arc_at[p, p]
        for i in range(n):
            field[i, p] = problem.vertex_change[i, p]
            if loop < len(problem.target_ends):
                field[i, p] += problem.arc_change[loop, problem.arc_at[i, i]]
    for j in range(n):
        _add_to_field(problem, field, j, mapping[j], 1.0)


@inline
def descend(problem: Problem, mapping: Array, holder: Array, field: Array) -> None:
    """Lower the first-order cost by moving one vertex, or swapping two, until nothing helps."""
    n, m = field.shape
    find_holders(mapping, holder)
    fill_field(problem, mapping, field)
    improved = True
    while improved:
        improved = False
        for i in range(n):
            p = mapping[i]
            here = field[i, p] if p != NULL else 0.0
            best = NULL
            best_change = -here
            for q in range(m):
                j = holder[q]
                change = field[i, q] - here
                if j != NULL and j != i:
                    change -= field[j, q]
                    if p != NULL:  # The field counts the pair's old arcs twice, and its new ones not at all.
                        change += (
                            field[j, p] + pair_change(problem, i, p, j, q) + pair_change(problem, i, q, j, p)
                        )
                if change < best_change:
                    best = q
                    best_change = change
            if best_change < -TOLERANCE * problem.base:
                improved = True
                if best != NULL and holder[best] != NULL:
                    _move(problem, mapping, field, holder[best], p)
                _move(problem, mapping, field, i, best)
                find_holders(mapping, holder)


@inline
def _move(problem: Problem, mapping: Array, field: Array, i: int, p: int) -> None:
    for sign in (-1.0, 1.0):
        _add_to_field(problem, field, i, mapping[i], sign)
        mapping[i] = p


@inline
def _add_to_field(problem: Problem, field: Array, j: int, q: int, sign: float) -> None:
    """Add what j, mapped to q, does to the cost of putting any other vertex next to q."""
    if q < 0:
        return
    absent = len(problem.target_ends)
    for p in range(field.shape[1]):
        leaving = problem.target_arc_at[q, p]
        entering = problem.target_arc_at[p, q]
        if p != q and leaving < absent:
            for i in range(len(field)):
                field[i, p] += sign * (i != j) * problem.arc_change[leaving, problem.arc_at[j, i]]
        if problem.directed and p != q and entering < absent:
            for i in range(len(field)):
                field[i, p] += sign * (i != j) * problem.arc_change[entering, problem.arc_at[i, j]]


@inline
def _index_arcs(ends: Array, directed: bool, arc_at: Array) -> None:
    for i in range(len(arc_at)):
        for j in range(len(arc_at)):
            arc_at[i, j] = len(ends)
    for arc in range(len(ends)):
        arc_at[ends[arc, 0], ends[arc, 1]] = arc
        if not directed:
            arc_at[ends[arc, 1], ends[arc, 0]] = arc
