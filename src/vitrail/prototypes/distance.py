"""`match`: the distance from a graph to a prototype (eq. 1) or to another graph, with its mapping."""

import functools
import math
import time
import weakref
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.learning.costs import PrototypeCosts
from vitrail.prototypes.matching.approximations import Approximation, restricted
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.branch_and_bound import (
    BEST_COST,
    LOWER_BOUND,
    SearchState,
    advance,
    new_search,
)
from vitrail.prototypes.matching.constraints import (
    UNCONSTRAINED,
    Constraints,
    broken_relations,
    second_order,
    with_order,
)
from vitrail.prototypes.matching.edit import EditCosts, EditTargets, call_substitutions, metrics_of
from vitrail.prototypes.matching.packing import (
    Layout,
    Packed,
    Structure,
    checked_graphs,
    layout_of,
    pack,
    pack_like,
)
from vitrail.prototypes.matching.pairwise import SearchLimit, match_block
from vitrail.prototypes.matching.problem import TOLERANCE, Problem, Tables, problem_of
from vitrail.prototypes.matching.small_pairs import WORK, edit_small, vertex_cost
from vitrail.prototypes.prototype import Prototype

Method: TypeAlias = Literal["exact"] | Approximation
_Together: TypeAlias = tuple[Layout, Packed, Packed]  # two graphs in one layout

METHODS: tuple[Method, ...] = ("exact", *get_args(Approximation))
TERMS = (
    "vertices",
    "arcs",
    *(
        f"{element}_{relation}"
        for relation in ("antagonism", "occurrence", "existence")
        for element in ("vertex", "arc")
    ),
)
THRESHOLD = 0.05
SLICE_WORK = 2_000_000  # table entries between two looks at the clock: a few milliseconds
NODE_OVERHEAD = 100  # table entries
VERTEX_PASSES = 4  # over the vertex table, at each node
SMALL_PAIR = 150  # entries of the vertex table
UNIT_COSTS = EditCosts()

_ONE_GO = SearchLimit(WORK)
_NO_LEADER = np.full((1, 1), np.inf)
_NO_TERMS = dict.fromkeys(TERMS, 0.0)
_packed: weakref.WeakKeyDictionary[AttributedGraph, tuple[Layout, Packed]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Match:
    """The best mapping that `match` found.

    Attributes:
        cost: What the mapping costs.
        mapping: (n,) for each vertex of the graph, one of the other's, or -1 if it is matched to none.
        lower_bound: No mapping costs less.
        optimal: Whether it is proved that no mapping costs less than `cost`.
        terms: The eight weighted terms of eq. 2 by name, which add up to `cost`.

    >>> found = match(AttributedGraph(2, [(0, 1)]), AttributedGraph(2))
    >>> found.cost, found.optimal, found.terms["arcs"]
    (1.0, True, 1.0)
    """

    cost: float
    mapping: Array
    lower_bound: float
    optimal: bool
    terms: dict[str, float]

    def __repr__(self) -> str:
        proof = "optimal" if self.optimal else f"at least {self.lower_bound:.6g}"
        matched = np.count_nonzero(self.mapping != NULL)
        return f"Match(cost {self.cost:.6g}, {proof}, {matched} of {len(self.mapping)} vertices)"


class Pair(NamedTuple):
    """One graph and one target, with all their costs."""

    graph: Structure
    target: Structure
    tables: Tables
    constraints: Constraints


@checked_keywords
def match(
    graph: AttributedGraph,
    other: AttributedGraph | Prototype,
    *,
    costs: EditCosts | PrototypeCosts | None = None,
    method: Method = "exact",
    threshold: float = THRESHOLD,
    planar: bool = False,
    time_limit: float = 10.0,
) -> Match:
    """Match a graph to a prototype, or find its edit distance to another graph.

    >>> triangle = AttributedGraph(3, [(0, 1), (1, 2), (0, 2)])
    >>> match(triangle, AttributedGraph(4, [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]))
    Match(cost 4, optimal, 3 of 3 vertices)

    Args:
        graph: The graph whose vertices are mapped.
        other: The graph or prototype that they are mapped into.
        costs: `EditCosts` for a graph (by default unit costs), or `PrototypeCosts` (by default its own).
        method: "exact" is branch and bound. The approximations first forbid unlikely vertex pairs: by the
            distance of "expanded" vertices, by "relaxation", or by "expanded_relaxation", which is both.
        threshold: How unlikely, in 0..1 of the likeliest pair of the same vertex.
        planar: Allow only mappings that keep the clockwise order of arcs. Both sides need an `arc_order`.
        time_limit: In seconds, not counting compilation. Then the best mapping so far is returned. The
            first node is always finished, which takes a second or two at the limit of size.

    Returns:
        The cheapest mapping that was found, with its cost and a lower bound.
    """
    check_choice("method", method, METHODS)
    if not (time_limit >= 0 and 0 <= threshold <= 1):
        raise InputError(
            f"time_limit must be 0 or more and threshold in 0..1, not {time_limit} and {threshold}"
        )
    _compile(method)
    deadline = time.perf_counter() + time_limit
    if isinstance(other, Prototype):
        if isinstance(costs, EditCosts):
            raise InputError("a prototype is matched with PrototypeCosts, not EditCosts")
        pair = prototype_pair(pack_like([graph], other.scales.layout), other, costs or other.costs, planar)
    elif isinstance(costs, PrototypeCosts):
        raise InputError("two graphs are matched with EditCosts: for PrototypeCosts, give Prototype([other])")
    else:
        costs = costs or UNIT_COSTS
        packed = _packed_together(graph, other)
        if method == "exact" and not planar and (found := _edit_at_once(packed, costs)):
            return found
        pair = _edit_pair(graph, other, packed, costs, planar)
    return solve(pair, method, threshold, deadline)


def prototype_pair(graph: Packed, prototype: Prototype, costs: PrototypeCosts, planar: bool) -> Pair:
    """Put the costs of eq. 2 on one graph, packed in the prototype's layout."""
    constraints = UNCONSTRAINED
    if costs.second_order:
        constraints = second_order(
            prototype.vertex_relations, prototype.arc_relations, np.array(costs.weights[2:], float)
        )
    if planar:
        constraints = with_order(constraints, graph, prototype.arc_order)
    return Pair(graph.structure, prototype.structure, prototype.tables(graph, costs), constraints)


def solve(pair: Pair, method: Method, threshold: float, deadline: float, work: float = math.inf) -> Match:
    """Search until the best mapping is proved, the clock passes the deadline, or so much `work` is done."""
    if method == "exact" and pair.constraints is UNCONSTRAINED and (found := _solve_at_once(pair)):
        return found
    problem = problem_of(pair.graph, 0, pair.target, 0, pair.tables)
    if method == "exact":
        search = _search(problem, pair.constraints, deadline, work)
        bounded = search
    else:
        bounded = _search(problem, pair.constraints, deadline, 0)
        search = _search(restricted(problem, method, threshold, deadline), pair.constraints, deadline, work)
    cost = float(search.status[BEST_COST])
    lower_bound = max(float(bounded.status[LOWER_BOUND]), 0.0)
    optimal = lower_bound >= cost - TOLERANCE * problem.base
    broken = []
    if len(pair.constraints.weights):
        broken = (
            pair.constraints.weights * broken_relations(problem, pair.constraints, search.best)
        ).tolist()
    terms = _terms(pair.tables, search.best, cost, broken)
    return Match(cost, search.best, cost if optimal else lower_bound, optimal, terms)


def _solve_at_once(pair: Pair) -> Match | None:
    """Try a small pair in one call, as handing a search back and forth takes longer than the search."""
    if pair.tables.vertex.size > SMALL_PAIR:
        return None
    leaders = _NO_LEADER.copy()
    mapping = np.empty(len(pair.tables.vertex) - 1, np.int32)
    found = match_block(pair.graph, pair.target, pair.tables, UNCONSTRAINED, _ONE_GO, leaders, mapping)
    cost, lower_bound = found.ravel().tolist()
    if lower_bound < cost:
        return None
    return Match(cost, mapping, cost, True, _terms(pair.tables, mapping, cost, []))


def _edit_at_once(packed: _Together, costs: EditCosts) -> Match | None:
    """`_solve_at_once` for two small graphs, with their tables made in the same call."""
    layout, source, target = packed
    if (len(source.vertex_values) + 1) * (len(target.vertex_values) + 1) > SMALL_PAIR or costs.has_functions:
        return None
    vertex_metric, arc_metric = metrics_of(layout, costs)
    mapping = np.empty(len(source.vertex_values), np.int32)
    cost, lower_bound, vertices = edit_small(
        (source.vertex_values, source.arc_values, source.structure.ends),
        (target.vertex_values, target.arc_values, target.structure.ends),
        vertex_metric[:],
        arc_metric[:],
        layout.directed,
        mapping,
    )
    terms = {**_NO_TERMS, "vertices": vertices, "arcs": max(cost - vertices, 0.0)}
    return Match(cost, mapping, cost, True, terms) if lower_bound >= cost else None


def _search(problem: Problem, constraints: Constraints, deadline: float, work: float) -> SearchState:
    """The first node is visited in any case. No later slice is begun that might end past the deadline."""
    search = new_search(*problem.vertex_change.shape)
    relations = constraints.vertex_relations.size + constraints.arc_relations.size
    node_work = (
        NODE_OVERHEAD + VERTEX_PASSES * problem.vertex_change.size + problem.arc_change.size + relations
    )
    now = time.perf_counter()
    longest = 0.0
    while True:
        advance(problem, constraints, search, 1 + int(min(work, SLICE_WORK)) // node_work, math.inf, math.inf)
        work -= max(SLICE_WORK, node_work)
        began = now
        now = time.perf_counter()
        longest = max(longest, now - began)
        if search.status[LOWER_BOUND] >= search.status[BEST_COST] or work <= 0 or now + longest > deadline:
            return search


def _terms(tables: Tables, mapping: Array, cost: float, second_order_terms: list[float]) -> dict[str, float]:
    terms = _NO_TERMS.copy()
    if second_order_terms:
        terms.update(zip(TERMS[2:], second_order_terms, strict=True))
    terms["vertices"] = vertex_cost(tables.vertex, mapping)
    terms["arcs"] = max(cost - sum(terms.values()), 0.0)
    return terms


def _edit_pair(
    graph: AttributedGraph, other: AttributedGraph, packed: _Together, costs: EditCosts, planar: bool
) -> Pair:
    layout, source, target = packed
    tables = EditTargets(target, *metrics_of(layout, costs)).tables(source)
    if costs.has_functions:
        both = [each.to_directed() if layout.directed else each for each in (graph, other)]
        call_substitutions(tables, both[0], both[1], costs)
    constraints = with_order(UNCONSTRAINED, source, target.arc_order) if planar else UNCONSTRAINED
    return Pair(source.structure, target.structure, tables, constraints)


def _packed_together(graph: AttributedGraph, other: AttributedGraph) -> _Together:
    (layout, source) = _packed_alone(graph)
    (other_layout, target) = _packed_alone(other)
    if layout == other_layout:
        return layout, source, target
    layout = layout_of([graph, other])
    return layout, pack([graph], layout), pack([other], layout)


def _packed_alone(graph: AttributedGraph) -> tuple[Layout, Packed]:
    """Packing takes longer than matching a small graph, and most graphs are matched many times."""
    found = _packed.get(graph) if isinstance(graph, AttributedGraph) else None
    if found is None:
        layout = layout_of(checked_graphs([graph]))
        found = layout, pack([graph], layout)
        _packed[graph] = found
    return found


@functools.cache
def _compile(method: Method) -> None:
    """Load the kernels before the clock starts."""
    arc = AttributedGraph(2, [(0, 1)], arc_order=[(0, 0)])
    packed = _packed_together(arc, arc)
    _edit_at_once(packed, UNIT_COSTS)
    for planar in (False, True):
        solve(_edit_pair(arc, arc, packed, UNIT_COSTS, planar), method, THRESHOLD, math.inf)
