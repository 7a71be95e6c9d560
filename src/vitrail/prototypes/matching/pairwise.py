"""Matching many graphs to many targets, with fixed work for each pair and so the same result anywhere."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.core.parallel import ParallelMap, serially
from vitrail.prototypes.matching.branch_and_bound import BEST_COST, LOWER_BOUND, advance, new_search
from vitrail.prototypes.matching.constraints import UNCONSTRAINED, Constraints
from vitrail.prototypes.matching.packing import Packed, Structure, batches
from vitrail.prototypes.matching.problem import Tables, change_of, problem_of

SEARCHED_MARGIN_DIVISOR = 3  # see `SearchLimit.margin`
BLOCK_ELEMENTS = 4_096  # vertices and arcs of the targets that share one pair of tables
TABLE_ENTRIES = 200_000  # in one pair of tables: they stay in the cache, and Python soon has its turn again


class Targets(Protocol):
    """Graphs or prototypes to match against."""

    @property
    def structure(self) -> Structure: ...

    def tables(self, graphs: Packed) -> Tables: ...


class SearchLimit(NamedTuple):
    """How hard to search. Give each field the type that it has here."""

    work: int  # table entries to visit for each pair; every pair gets one node, however large
    nearest: int = 1  # a pair is given up once it is sure to cost more than this many others,
    margin: float = np.inf  # by this much; past a third of it, it gets one node


class Matches(NamedTuple):
    """The outcome for each graph and each target. A pair that was given up may cost inf."""

    cost: Array  # (graphs, targets)
    lower_bound: Array  # (graphs, targets)
    mapping: Array  # (vertices of all graphs,) int32: into each graph's cheapest target


def match_many(
    graphs: Packed, blocks: Sequence[Targets], budget: SearchLimit, parallel_map: ParallelMap = serially
) -> Matches:
    """Match every graph to every target of every block."""
    widest = max(int(block.structure.sizes.sum()) for block in blocks)
    chunks = batches(graphs.structure.sizes, TABLE_ENTRIES / (widest + 1))
    if len(chunks) <= 1:
        return _match_chunk(graphs, blocks, budget)
    found = parallel_map(lambda chunk: _match_chunk(graphs.take(chunk), blocks, budget), chunks)
    return Matches(*map(np.concatenate, zip(*found, strict=True)))


def _match_chunk(graphs: Packed, blocks: Sequence[Targets], budget: SearchLimit) -> Matches:
    leaders = np.full((len(graphs), budget.nearest), np.inf)
    mapping = np.empty(len(graphs.vertex_values), np.int32)
    costs, lower_bounds = np.concatenate(
        [
            match_block(
                graphs.structure,
                block.structure,
                block.tables(graphs),
                UNCONSTRAINED,
                budget,
                leaders,
                mapping,
            )
            for block in blocks
        ],
        axis=2,
    )
    return Matches(costs, lower_bounds, mapping)


@kernel
def match_block(
    graphs: Structure,
    targets: Structure,
    tables: Tables,
    constraints: Constraints,
    budget: SearchLimit,
    leaders: Array,
    mapping: Array,
) -> Array:
    """Costs and lower bounds, (2, graphs, targets). Updates each graph's lowest costs and best mapping."""
    count = len(targets.vertex_starts) - 1
    found = np.empty((2, len(leaders), count))
    costs = found[0]
    lower_bounds = found[1]
    waiting = np.empty(count)
    for graph in range(len(leaders)):
        for target in range(count):
            bound = _quick_bound(tables.vertex, graphs.vertex_starts, graph, targets.vertex_starts, target)
            bound += _quick_bound(tables.arc, graphs.arc_starts, graph, targets.arc_starts, target)
            costs[graph, target] = np.inf
            lower_bounds[graph, target] = bound
            waiting[target] = bound
        for _ in range(count):  # The most promising first, so that the others can be given up.
            target = 0
            reach = leaders[graph, -1] + budget.margin
            for other in range(count):
                if waiting[other] < waiting[target]:
                    target = other
            if waiting[target] >= reach:
                break
            waiting[target] = np.inf
            problem = problem_of(graphs, graph, targets, target, tables)
            search = new_search(len(problem.arc_at), len(problem.target_arc_at))
            nodes = 1 + budget.work // (1 + problem.vertex_change.size + problem.arc_change.size)
            advance(
                problem,
                constraints,
                search,
                nodes,
                leaders[graph, -1] + budget.margin / SEARCHED_MARGIN_DIVISOR,
                reach,
            )
            cost = search.status[BEST_COST]
            costs[graph, target] = cost
            lower_bounds[graph, target] = search.status[LOWER_BOUND]
            if cost < leaders[graph, 0]:
                for i in range(len(search.best)):
                    mapping[graphs.vertex_starts[graph] + i] = search.best[i]
            for place in range(leaders.shape[1]):
                if cost < leaders[graph, place]:
                    cost, leaders[graph, place] = leaders[graph, place], cost
    return found


@inline
def _quick_bound(table: Array, starts: Array, graph: int, target_starts: Array, target: int) -> float:
    """The cost of one kind of element if each of the graph's took its favourite."""
    total = 0.0
    for column in range(target_starts[target], target_starts[target + 1]):
        total += table[-1, column]
    for row in range(starts[graph], starts[graph + 1]):
        lowest = 0.0
        for column in range(target_starts[target], target_starts[target + 1]):
            lowest = min(lowest, change_of(table, row, column))
        total += table[row, -1] + lowest
    return total
