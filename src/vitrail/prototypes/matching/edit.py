"""Graph edit distance: what each edit costs, and the distances between many graphs."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.jit.decorators import kernel
from vitrail.core.parallel import thread_map
from vitrail.graphs.attributed import AttributedGraph, records_of
from vitrail.prototypes.matching.packing import (
    CATEGORICAL,
    Column,
    Layout,
    Packed,
    Structure,
    batches,
    checked_graphs,
    layout_of,
    pack,
)
from vitrail.prototypes.matching.pairwise import BLOCK_ELEMENTS, SearchLimit, match_many
from vitrail.prototypes.matching.problem import Tables

Substitution: TypeAlias = Mapping[str, float] | Callable[[dict[str, Any], dict[str, Any]], float] | None


@checked_keywords
@dataclass(frozen=True, kw_only=True)
class EditCosts:
    """What turning one graph into another costs. The defaults are unit costs.

    A substitution is one of:

    - None: 1 if any attribute differs, and otherwise 0.
    - Weights by attribute name: the Euclidean length of the weighted numeric differences (the short way
      round, if circular), plus the weight of each category that differs. Other attributes are free.
    - A function of two dictionaries of attributes, as in networkx.

    A value that was not observed differs from nothing.

    Args:
        vertex: The cost of inserting or deleting a vertex.
        arc: The cost of inserting or deleting an arc.
        vertex_substitution: The cost of turning one vertex into another.
        arc_substitution: The cost of turning one arc into another.

    >>> short, long = (AttributedGraph(1, vertex_attributes={"size": [size]}) for size in (1, 4))
    >>> edit_distances([short], [long], costs=EditCosts(vertex_substitution={"size": 0.5}))[0].item()
    1.5
    """

    vertex: float = 1.0
    arc: float = 1.0
    vertex_substitution: Substitution = None
    arc_substitution: Substitution = None

    def __post_init__(self) -> None:
        substitutions = (self.vertex_substitution, self.arc_substitution)
        weights = [
            weight for given in substitutions if isinstance(given, Mapping) for weight in given.values()
        ]
        if not all(0 <= cost < math.inf for cost in (self.vertex, self.arc, *weights)):
            raise InputError(f"edit costs must be finite and not negative: {self}")

    @property
    def has_functions(self) -> bool:
        """Whether Python must be called for a substitution's cost."""
        return callable(self.vertex_substitution) or callable(self.arc_substitution)


class Metric(NamedTuple):
    """The costs of one kind of element, by column of its packed values."""

    weights: Array  # (columns,) float64
    periods: Array  # (columns,) float64
    unit: bool  # any difference costs 1
    missing: float  # to insert or delete


@dataclass(frozen=True, eq=False)
class EditTargets:
    """Graphs to measure edit distances to."""

    graphs: Packed
    vertex_metric: Metric
    arc_metric: Metric

    @property
    def structure(self) -> Structure:
        return self.graphs.structure

    def tables(self, graphs: Packed) -> Tables:
        return Tables(
            edit_table(graphs.vertex_values, self.graphs.vertex_values, *self.vertex_metric, False),
            edit_table(graphs.arc_values, self.graphs.arc_values, *self.arc_metric, True),
        )


@checked_keywords
def edit_distances(
    graphs: Iterable[AttributedGraph],
    others: Iterable[AttributedGraph] | None = None,
    *,
    costs: EditCosts | None = None,
    work: int = 100_000,
    threads: int | None = None,
) -> tuple[Array, Array]:
    """The edit distance from each graph to each other one, and a lower bound. Where they meet, it is exact.

    Args:
        graphs: Those to measure from.
        others: By default, the graphs themselves.
        costs: Unit costs by default. Substitutions must be weights here, not functions.
        work: The table entries that each pair may visit. The default takes up to about a millisecond.
        threads: How many to use; all cores by default. The result does not depend on it.

    Returns:
        The distances and their lower bounds, each (graphs, others).

    >>> distances, lower_bounds = edit_distances([AttributedGraph(1), AttributedGraph(2, [(0, 1)])])
    >>> distances.tolist()
    [[0.0, 2.0], [2.0, 0.0]]
    """
    rows = checked_graphs(graphs)
    costs = costs or EditCosts()
    columns = rows if others is None else checked_graphs(others)
    if not rows or not columns:
        return np.empty((len(rows), len(columns))), np.empty((len(rows), len(columns)))
    layout = layout_of(rows + columns)
    targets = edit_blocks(pack(columns, layout), layout, costs)
    with thread_map(threads) as parallel_map:
        found = match_many(pack(rows, layout), targets, SearchLimit(int(work)), parallel_map)
    return found.cost, found.lower_bound.clip(0)


def edit_blocks(graphs: Packed, layout: Layout, costs: EditCosts) -> list[EditTargets]:
    """The graphs as targets for `match_many`."""
    if costs.has_functions:
        raise InputError("between many graphs, substitution costs must be weights: for a function, use match")
    metrics = metrics_of(layout, costs)
    return [
        EditTargets(graphs.take(run), *metrics) for run in batches(graphs.structure.sizes, BLOCK_ELEMENTS)
    ]


def metrics_of(layout: Layout, costs: EditCosts) -> tuple[Metric, Metric]:
    """The costs of vertices and of arcs, for a kernel."""
    vertex = costs.vertex_substitution
    arc = costs.arc_substitution
    return (
        _metric(
            layout.vertex, None if vertex is None or callable(vertex) else tuple(vertex.items()), costs.vertex
        ),
        _metric(layout.arc, None if arc is None or callable(arc) else tuple(arc.items()), costs.arc),
    )


def call_substitutions(
    tables: Tables, graph: AttributedGraph, other: AttributedGraph, costs: EditCosts
) -> None:
    """Fill in the costs that are given as functions."""
    functions = (costs.vertex_substitution, costs.arc_substitution)
    for table, function, rows, columns in zip(
        tables, functions, records_of(graph), records_of(other), strict=True
    ):
        if callable(function) and rows and columns:
            table[: len(rows), :-1] = [[function(row, column) for column in columns] for row in rows]
            if not (table >= 0).all():
                raise InputError("a substitution cost function gave a negative number or NaN")
    np.minimum(tables.arc, 2 * costs.arc, out=tables.arc)


@functools.lru_cache(maxsize=64)
def _metric(
    columns: tuple[Column, ...], weights: tuple[tuple[str, float], ...] | None, missing: float
) -> Metric:
    names = [column.name for column in columns]
    weighed = [name for name, _ in weights or ()]
    if names and weighed and set(names).isdisjoint(weighed):  # A misspelling would silently cost nothing.
        raise InputError(f"the costs weigh {', '.join(weighed)}, and the graphs have {', '.join(names)}")
    widths = np.array([column.width for column in columns], int)
    by_column = [1.0 if weights is None else float(dict(weights).get(column.name, 0)) for column in columns]
    periods = [column.period for column in columns]
    return Metric(np.repeat(by_column, widths), np.repeat(periods, widths), weights is None, float(missing))


@kernel
def edit_table(
    values: Array, others: Array, weights: Array, periods: Array, unit: bool, missing: float, arcs: bool
) -> Array:
    table = np.empty((len(values) + 1 + arcs, len(others) + 1))
    for row in range(len(table)):
        for column in range(table.shape[1]):
            if row >= len(values) or column == len(others):
                table[row, column] = missing
                continue
            squares = 0.0
            categories = 0.0
            for index in range(len(weights)):
                difference = abs(values[row, index] - others[column, index])
                if periods[index] > 0:
                    difference %= periods[index]
                    difference = min(difference, periods[index] - difference)
                if difference > 0 and (unit or periods[index] == CATEGORICAL):
                    categories += weights[index]
                elif difference > 0:
                    squares += (weights[index] * difference) ** 2
            table[row, column] = min(categories, 1.0) if unit else categories + math.sqrt(squares)
            if arcs:  # It can always be deleted and inserted instead.
                table[row, column] = min(table[row, column], 2 * missing)
    return table
