"""From counts and densities to costs: eq. 3 and 4 of the paper, and their likelihood form."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.prototypes.learning.densities import (
    CATEGORY_PRIOR,
    Categories,
    Densities,
    Histogram,
    Scale,
    Smooth,
)
from vitrail.prototypes.learning.structure import GraphAlignment
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import CATEGORICAL, Column, Layout, Packed, Structure, spans
from vitrail.prototypes.matching.problem import Tables

Density: TypeAlias = Literal["smooth", "histogram"]

EXTRA_VERTEX = 0.3  # the probability of a vertex that the prototype has never had
EXTRA_ARC = 0.12  # the same for an arc between two vertices
PRESENCE_PRIOR = 0.25  # in graphs, added to those that hold an element and to those that lack it
OUTLIER = 6.0  # in nats: how much more one wild value can cost than it would as clutter
NO_PRIOR = 1e-12  # plain frequencies, with no logarithm of zero
# The deviations that compression and a pixel's shift give the regions of `view_graph`, by attribute and
# its width. Plain views that happen to be alike must not promise less.
VIEW_NOISE = {("lab", 3): 2.5, ("texture", 3): 0.5, ("geometry", 5): 0.02}
PLAIN_REGIONS = 5  # at most, in the view of a plain object


@checked_keywords
@dataclass(frozen=True, kw_only=True)
class PrototypeCosts:
    """The constants of the distance from a graph to a prototype (eq. 2 to 7).

    Args:
        weights: K1 to K8: first order, antagonism, occurrence and existence, each of vertices, then of arcs.
        floor: The paper's K_pr. An element costs ln p / ln floor, and at most 1. With None it costs -ln p,
            and each attribute little more than as clutter, which suits attributes of any number and scale.

    >>> PrototypeCosts().second_order, PAPER_COSTS.second_order
    (False, True)
    """

    weights: tuple[float, ...] = (1, 1, 0, 0, 0, 0, 0, 0)
    floor: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        if len(self.weights) != 8 or not all(0 <= weight < math.inf for weight in self.weights):
            raise InputError(f"weights must be K1 to K8, finite and not negative, and are {self.weights}")
        if self.floor is not None and not 0 < self.floor < 1:
            raise InputError(f"floor must be a probability above 0 and below 1, or None, and is {self.floor}")

    @property
    def second_order(self) -> bool:
        """Whether breaking a relation costs anything."""
        return any(self.weights[2:])


PAPER_COSTS = PrototypeCosts(weights=(1, 1, 0.02, 0.002, 0.02, 0.002, 0.02, 0.002), floor=1e-3)


@dataclass(frozen=True, eq=False)
class Scales:
    """What prototypes must share for their costs to be comparable.

    Attributes:
        layout: The attributes that were learned.
        density: The kind of their densities.
        vertex: For each vertex attribute, how its values are encoded and how far they spread.
        arc: The same for each arc attribute.
    """

    layout: Layout
    density: Density
    vertex: tuple[Scale, ...]
    arc: tuple[Scale, ...]

    @staticmethod
    def learn(
        graphs: Packed, layout: Layout, density: Density, alignment: GraphAlignment | None = None
    ) -> "Scales":
        """Without an alignment, the spread within an element is guessed from the spread over all."""
        check_choice("density", density, get_args(Density))
        vertex_of, arc_of = (alignment.vertex_of, alignment.arc_of) if alignment else (None, None)
        of_views = {(column.name, column.width) for column in layout.vertex} == VIEW_NOISE.keys()
        plain = of_views and len(graphs.vertex_values) <= PLAIN_REGIONS * len(graphs)
        on_vertices = _learn(graphs.vertex_values, layout.vertex, density, vertex_of, plain_views=plain)
        return Scales(layout, density, on_vertices, _learn(graphs.arc_values, layout.arc, density, arc_of))

    def encode(self, graphs: Packed) -> Packed:
        """The graphs as a `PrototypeBlock` takes them."""
        return replace(
            graphs,
            vertex_values=_encode(graphs.vertex_values, self.layout.vertex, self.vertex),
            arc_values=_encode(graphs.arc_values, self.layout.arc, self.arc),
        )


class PrototypeBlock:
    """Some prototypes, ready to put a cost on encoded graphs."""

    def __init__(
        self, graphs: Packed, alignment: GraphAlignment, scales: Scales, costs: PrototypeCosts
    ) -> None:
        self.structure: Structure = alignment.structure
        self._costs = costs
        prior = PRESENCE_PRIOR if costs.floor is None else NO_PRIOR
        members = alignment.members[self.structure.vertex_owner]
        self._vertex = _Elements(alignment.vertex_seen, members, prior, EXTRA_VERTEX)
        self._vertex.fit(graphs.vertex_values, alignment.vertex_of, scales.vertex)
        self._arc = _Elements(alignment.arc_seen, alignment.ends_seen, prior, EXTRA_ARC)
        self._arc.fit(graphs.arc_values, alignment.arc_of, scales.arc)

    def tables(self, graphs: Packed) -> Tables:
        vertex = self._vertex.table(graphs.vertex_values, 1, self._costs.floor)
        arc = self._arc.table(graphs.arc_values, 2, self._costs.floor)
        for table, weight in zip((vertex, arc), self._costs.weights, strict=False):
            if weight != 1:
                table *= weight
        return Tables(vertex, arc)


class _Elements:
    """Random vertices, or random arcs. The last one has seen nothing, and stands for insertion."""

    def __init__(self, seen: Array, chances: Array, prior: float, extra: float) -> None:
        self.present = -np.log(np.append((seen + prior) / (chances + 2 * prior), extra))
        self.absent = -np.log(np.append((chances - seen + prior) / (chances + 2 * prior), 1))
        self.attributes: list[tuple[slice, Densities]] = []

    def fit(self, values: Array, element: Array, scales: Sequence[Scale]) -> None:
        for scale, span in _spans(scales):
            rows = ~np.isnan(values[:, span.start]) & (element != NULL)
            self.attributes.append((span, scale.fit(values[rows, span], element[rows], len(self.present))))

    def table(self, values: Array, extra_rows: int, floor: float | None) -> Array:
        table = np.empty((len(values) + extra_rows, len(self.present)))
        costs = table[: len(values)]
        costs[:] = self.present
        table[len(values)] = self.absent
        table[len(values) + 1 :] = 0
        for span, densities in self.attributes:
            observed = ~np.isnan(values[:, span.start])
            if observed.any():
                rows = slice(None) if observed.all() else observed
                own = densities(values[rows, span])
                costs[rows] += own if floor else np.minimum(own, own[:, -1:] + OUTLIER, out=own)
        if floor:
            np.minimum(table / -math.log(floor), 1, out=table)
            costs[:, -1] = 1
        return table


def _learn(
    values: Array,
    columns: Sequence[Column],
    density: Density,
    element: Array | None,
    *,
    plain_views: bool = False,
) -> tuple[Scale, ...]:
    scales: list[Scale] = []
    for column, span in spans(columns):
        rows = ~np.isnan(values[:, span]).all(axis=1)
        observed = values[rows, span]
        if column.period == CATEGORICAL:
            scales.append(Categories.learn(observed, CATEGORY_PRIOR if density == "smooth" else NO_PRIOR))
        elif density == "smooth":
            noise = VIEW_NOISE[column.name, column.width] if plain_views else 0
            scales.append(
                Smooth.learn(observed, column.period, None if element is None else element[rows], noise)
            )
        else:
            scales.append(Histogram.learn(observed, column.period))
    return tuple(scales)


def _encode(values: Array, columns: Sequence[Column], scales: Sequence[Scale]) -> Array:
    encoded = [np.empty((len(values), 0))]
    for (_, span), scale in zip(spans(columns), scales, strict=True):
        unobserved = np.isnan(values[:, span]).all(axis=1, keepdims=True)
        encoded.append(np.where(unobserved, np.nan, scale.encode(values[:, span])))
    return np.hstack(encoded)


def _spans(scales: Sequence[Scale]) -> Iterator[tuple[Scale, slice]]:
    stops = np.cumsum([scale.width for scale in scales]).tolist()
    return (
        (scale, slice(stop - scale.width, stop))
        for scale, stop in zip(scales, stops, strict=True)
        if scale.width
    )
