"""Depth-first branch and bound that can stop and go on, so that Python keeps the clock and hears Ctrl-C.

At each node, an assignment problem over the undecided vertices gives a lower bound, its prices bound the
children, and its solution completes the mapping. So the first node alone is a good approximate matcher.
"""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.prototypes.matching.assignment import NULL, Assignment, assign, new_assignment
from vitrail.prototypes.matching.constraints import UNDECIDED, Constraints, penalty
from vitrail.prototypes.matching.problem import (
    TOLERANCE,
    Problem,
    descend,
    fill_field,
    find_holders,
    first_order_cost,
)

BEST_COST, LOWER_BOUND, DEPTH, NODES = range(4)  # the entries of `SearchState.status`
BASE_DEGREE = 0.5  # arcs, added to each vertex's so that a lone one has a degree too
POLISH_EVERY = 8  # nodes between two local searches
REASSIGNMENTS = 4  # in one local search, at most


class SearchState(NamedTuple):
    """All that a paused search must remember."""

    status: Array  # (4,) float64
    best: Array  # (n,) int32: the cheapest mapping so far
    mapping: Array  # (n,) int32: the decisions down to the present node
    branching: Array  # (n,) int32: the vertex decided at each depth
    open_bounds: Array  # (n, m + 1): each depth's children, null last; inf once visited


class _Workspace(NamedTuple):
    """Scratch arrays."""

    field: Array  # (n, m)
    estimate: Array  # (n, m): undecided vertices by free target vertices
    by_target_arc: Array  # (n, m)
    by_arc: Array  # (2 a, m)
    cheapest: Array  # (2, n)
    rows: Array  # (n,) the undecided vertices
    columns: Array  # (m,) the free target vertices
    arcs: Array  # (a,) the arcs between undecided vertices
    trial: Array  # (n,)
    holder: Array  # (m,)
    solution: Assignment


@kernel
def new_search(n: int, m: int) -> SearchState:
    """A search that has not begun."""
    status = np.empty(4)
    best = np.empty(n, np.int32)
    mapping = np.empty(n, np.int32)
    status[BEST_COST] = np.inf
    status[LOWER_BOUND] = -np.inf
    status[DEPTH] = -1
    status[NODES] = 0
    for i in range(n):
        best[i] = NULL
        mapping[i] = UNDECIDED
    return SearchState(status, best, mapping, np.empty(n, np.int32), np.empty((n, m + 1)))


@kernel
def advance(
    problem: Problem, constraints: Constraints, search: SearchState, nodes: int, ceiling: float, reach: float
) -> None:
    """Visit up to `nodes` more nodes. Mappings that cost `ceiling` or more are not sought.

    The search is over when its lower bound has reached its best cost, or the ceiling. The first node
    still gives its mapping unless its bound is past `reach`, which is no lower.
    """
    n, m = problem.vertex_change.shape
    status = search.status
    workspace = _new_workspace(n, m, len(problem.ends))
    depth = int(search.status[DEPTH])
    bound = -np.inf
    slack = TOLERANCE * problem.base
    if status[NODES] == 0:
        _offer(problem, constraints, search, search.best, workspace.holder)
    while nodes > 0 and (depth >= 0 or status[NODES] == 0):
        if depth >= 0:
            child = 0
            for option in range(m + 1):
                if search.open_bounds[depth, option] < search.open_bounds[depth, child]:
                    child = option
            bound = search.open_bounds[depth, child]
            if bound >= min(status[BEST_COST], ceiling) - slack:
                search.mapping[search.branching[depth]] = UNDECIDED
                depth -= 1
                continue
            search.open_bounds[depth, child] = np.inf
            search.mapping[search.branching[depth]] = child if child < m else NULL
        depth += _expand(
            problem, constraints, search, workspace, depth + 1, bound, ceiling if depth >= 0 else reach
        )
        status[NODES] += 1
        nodes -= 1
    if status[BEST_COST] <= slack:
        status[BEST_COST] = 0.0
    lowest = min(status[BEST_COST], ceiling)
    for level in range(depth + 1):
        for option in range(m + 1):
            if search.open_bounds[level, option] < lowest - slack:
                lowest = search.open_bounds[level, option]
    status[LOWER_BOUND] = lowest
    status[DEPTH] = depth


@kernel
def _new_workspace(n: int, m: int, a: int) -> _Workspace:
    return _Workspace(
        field=np.empty((n, m)),
        estimate=np.empty((n, m)),
        by_target_arc=np.empty((n, m)),
        by_arc=np.empty((2 * a, m)),
        cheapest=np.empty((2, n)),
        rows=np.empty(n, np.int32),
        columns=np.empty(m, np.int32),
        arcs=np.empty(a, np.int32),
        trial=np.empty(n, np.int32),
        holder=np.empty(m, np.int32),
        solution=new_assignment(n, m),
    )


@inline
def _expand(
    problem: Problem,
    constraints: Constraints,
    search: SearchState,
    workspace: _Workspace,
    depth: int,
    bound: float,
    ceiling: float,
) -> bool:
    """Bound one node and complete its mapping. If it may hide a better one, list its children and say so."""
    status = search.status
    slack = TOLERANCE * problem.base
    solution = workspace.solution
    find_holders(search.mapping, workspace.holder)
    own = first_order_cost(problem, workspace.holder) + penalty(
        problem, constraints, search.mapping, workspace.holder
    )
    rows, columns = _estimate(problem, search.mapping, workspace)
    own += assign(workspace.estimate, rows, columns, solution)
    if own >= min(status[BEST_COST], ceiling) - slack:
        return False
    for i in range(len(workspace.trial)):
        workspace.trial[i] = search.mapping[i]
    for row in range(rows):
        column = solution.column_of[row]
        workspace.trial[workspace.rows[row]] = workspace.columns[column] if column != NULL else NULL
    _offer(problem, constraints, search, workspace.trial, workspace.holder)
    worth = min(status[BEST_COST], ceiling) - slack - own
    if rows == 0 or worth <= 0:
        return False
    row = _most_constrained(problem, workspace, rows, columns, worth)
    search.branching[depth] = workspace.rows[row]
    for option in range(search.open_bounds.shape[1]):
        search.open_bounds[depth, option] = np.inf
    for column in range(columns):
        extra = workspace.estimate[row, column] - solution.row_price[row] - solution.column_price[column]
        search.open_bounds[depth, workspace.columns[column]] = max(bound, own + extra)
    search.open_bounds[depth, -1] = max(bound, own - solution.row_price[row])
    if status[NODES] % POLISH_EVERY == 0:
        _polish(problem, workspace)
        _offer(problem, constraints, search, workspace.trial, workspace.holder)
    return True


@inline
def _offer(
    problem: Problem, constraints: Constraints, search: SearchState, mapping: Array, holder: Array
) -> None:
    """Keep a whole mapping if it is the cheapest so far."""
    find_holders(mapping, holder)
    cost = first_order_cost(problem, holder)
    if cost < search.status[BEST_COST]:
        cost += penalty(problem, constraints, mapping, holder)
    if cost < search.status[BEST_COST]:
        search.status[BEST_COST] = cost
        for i in range(len(mapping)):
            search.best[i] = mapping[i]


@inline
def _estimate(problem: Problem, mapping: Array, workspace: _Workspace) -> tuple[int, int]:
    """Fill `workspace.estimate` with the least that each free pair can add. Returns its shape.

    Arcs to decided vertices count in full. An arc between undecided vertices gives half its saving to each
    end; a pair saves no more than if each of the graph's arcs, or of the target's, took its favourite.
    """
    fill_field(problem, mapping, workspace.field)
    rows = 0
    columns = 0
    arcs = 0
    for i in range(len(mapping)):
        if mapping[i] == UNDECIDED:
            workspace.rows[rows] = i
            rows = rows + 1
    for p in range(len(workspace.holder)):
        if workspace.holder[p] == NULL:
            workspace.columns[columns] = p
            columns = columns + 1
    for arc in range(len(problem.ends)):
        i = problem.ends[arc, 0]
        j = problem.ends[arc, 1]
        if i != j and mapping[i] == UNDECIDED and mapping[j] == UNDECIDED:
            workspace.arcs[arcs] = arc
            arcs = arcs + 1
    _clear(workspace.by_target_arc, len(mapping))
    _clear(workspace.estimate, len(mapping))
    _clear(workspace.by_arc, 2 * arcs)
    head = 1 if problem.directed else 0  # An undirected arc's two ends can stand for each other.
    for other in range(len(problem.target_ends)):
        p = problem.target_ends[other, 0]
        q = problem.target_ends[other, 1]
        if p == q or workspace.holder[p] != NULL or workspace.holder[q] != NULL:
            continue
        _clear(workspace.cheapest, head + 1)
        for place in range(arcs):
            arc = workspace.arcs[place]
            change = problem.arc_change[other, arc]
            i = problem.ends[arc, 0]
            j = problem.ends[arc, 1]
            workspace.cheapest[0, i] = min(workspace.cheapest[0, i], change)
            workspace.cheapest[head, j] = min(workspace.cheapest[head, j], change)
            workspace.by_arc[2 * place, p] = min(workspace.by_arc[2 * place, p], change)
            workspace.by_arc[2 * place + head, q] = min(workspace.by_arc[2 * place + head, q], change)
        for i in range(len(mapping)):
            workspace.by_target_arc[i, p] += workspace.cheapest[0, i]
            workspace.by_target_arc[i, q] += workspace.cheapest[head, i]
    for place in range(arcs):
        i = problem.ends[workspace.arcs[place], 0]
        j = problem.ends[workspace.arcs[place], 1]
        for p in range(len(workspace.holder)):
            workspace.estimate[i, p] += workspace.by_arc[2 * place, p]
            workspace.estimate[j, p] += workspace.by_arc[2 * place + head, p]
    for row in range(rows):  # Compacting in place only ever reads ahead of what it writes.
        for column in range(columns):
            i = workspace.rows[row]
            p = workspace.columns[column]
            workspace.estimate[row, column] = (
                workspace.field[i, p] + max(workspace.estimate[i, p], workspace.by_target_arc[i, p]) / 2
            )
    return rows, columns


@inline
def _polish(problem: Problem, workspace: _Workspace) -> None:
    """Improve the trial: descend, reassign all vertices against the others' places, and descend again."""
    n, m = workspace.field.shape
    descend(problem, workspace.trial, workspace.holder, workspace.field)
    cost = first_order_cost(problem, workspace.holder)
    reassigned = workspace.solution.column_of
    for _ in range(REASSIGNMENTS):
        assign(workspace.field, n, m, workspace.solution)
        moved = False
        for i in range(n):
            moved |= reassigned[i] != workspace.trial[i]
        if not moved:
            return
        descend(problem, reassigned, workspace.holder, workspace.field)
        lowered = first_order_cost(problem, workspace.holder)
        if lowered >= cost:
            return
        cost = lowered
        for i in range(n):
            workspace.trial[i] = reassigned[i]


@inline
def _most_constrained(problem: Problem, workspace: _Workspace, rows: int, columns: int, worth: float) -> int:
    """The row with the fewest children that cost less than `worth` more, for its number of arcs."""
    chosen = 0
    lowest = np.inf
    solution = workspace.solution
    for row in range(rows):
        children = int(-solution.row_price[row] < worth)
        degree = BASE_DEGREE
        for column in range(columns):
            children += (
                workspace.estimate[row, column] - solution.row_price[row] - solution.column_price[column]
                < worth
            )
        for j in range(len(problem.arc_at)):
            degree += problem.arc_at[workspace.rows[row], j] < len(problem.ends)
        if children / degree < lowest:
            chosen = row
            lowest = children / degree
    return chosen


@inline
def _clear(table: Array, rows: int) -> None:
    for row in range(rows):
        for column in range(table.shape[1]):
            table[row, column] = 0.0
