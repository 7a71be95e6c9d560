"""A function-described graph: what some graphs under a common labelling have in common."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.formats.pictures import for_notebook
from vitrail.graphs.attributed import AttributedGraph, is_categorical
from vitrail.graphs.collection import joined
from vitrail.prototypes.learning.costs import Density, PrototypeBlock, PrototypeCosts, Scales
from vitrail.prototypes.learning.structure import KEEP_ALL, Pruning, align
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.constraints import Relations, relations_of
from vitrail.prototypes.matching.packing import Packed, checked_graphs, layout_of, pack, pack_like
from vitrail.prototypes.matching.problem import Tables

MAX_LABEL = 2**31 - 1


@checked_keywords
class Prototype:
    """Synthesise a prototype from graphs whose vertices are labelled alike (supervised synthesis).

    Args:
        graphs: At least one.
        labellings: For each graph, a whole number for each vertex: vertices with the same number are outcomes
            of one random vertex, and -1 leaves a vertex out. By default each vertex's own number.
        density: "smooth", or the paper's fuzzy "histogram".
        costs: What `match` charges by default.
        scales: Another prototype's, to make their costs comparable. By default they are learned here.
        pruning: Which elements to keep. By default all, up to the limits of matching.

    Attributes:
        graphs: The graphs that it was made from.
        labellings: Their labellings.
        costs: What `match` charges by default.
        scales: How far each attribute spreads.
        labels: (m,) the label of each random vertex, rising.
        arcs: (b, 2) the ends of each random arc.
        vertex_probability: (m,) the share of the graphs that hold each vertex.
        arc_probability: (b,) the share that hold each arc, of those that hold both its ends.

    >>> prototype = Prototype([AttributedGraph(2, [(0, 1)]), AttributedGraph(1)])
    >>> prototype.vertex_probability.tolist(), prototype.arc_probability.tolist()
    ([1.0, 0.5], [1.0])
    """

    def __init__(
        self,
        graphs: Iterable[AttributedGraph],
        labellings: Iterable[ArrayLike] | None = None,
        *,
        density: Density = "smooth",
        costs: PrototypeCosts | None = None,
        scales: Scales | None = None,
        pruning: Pruning = KEEP_ALL,
    ) -> None:
        self.graphs = tuple(checked_graphs(graphs))
        if not self.graphs:
            raise InputError("a prototype needs at least one graph")
        self.labellings = checked_labellings(self.graphs, labellings)
        self.costs = costs or PrototypeCosts()
        layout = scales.layout if scales else layout_of(self.graphs)
        labels = np.concatenate(self.labellings)
        self._packed = pack_like(self.graphs, layout) if scales else pack(self.graphs, layout)
        alignment = align(self._packed.structure, np.zeros(len(self.graphs), int), labels, pruning)
        self._alignment = alignment
        self._shared_scales = scales
        self.scales = scales or Scales.learn(self._packed, layout, density, alignment)
        self.structure = alignment.structure
        self.labels = np.unique(labels[alignment.vertex_of != NULL])
        self.arcs = alignment.structure.ends.copy()
        self.vertex_probability = alignment.vertex_seen / len(self.graphs)
        self.arc_probability = alignment.arc_seen / alignment.ends_seen
        self._costed: dict[PrototypeCosts, PrototypeBlock] = {}

    @property
    def vertex_count(self) -> int:
        """How many random vertices there are."""
        return len(self.labels)

    @cached_property
    def vertex_relations(self) -> Relations:
        """Antagonism, occurrence and existence between vertices, each (m, m)."""
        return self._relations(
            self._alignment.vertex_of, self._packed.structure.vertex_owner, self.vertex_count
        )

    @cached_property
    def arc_relations(self) -> Relations:
        """Antagonism, occurrence and existence between arcs, each (b, b)."""
        return self._relations(self._alignment.arc_of, self._packed.structure.arc_owner, len(self.arcs))

    @cached_property
    def arc_order(self) -> Array:
        """(b, 2) each arc's place around its ends, as the first graph with it has it. NaN if unknown."""
        graphs = self._packed.structure
        order = np.full((len(self.arcs), 2), np.nan)
        if np.isnan(self._packed.arc_order).any():
            return order
        vertex = (graphs.ends + graphs.vertex_starts[graphs.arc_owner, None]).ravel()
        arc = np.repeat(self._alignment.arc_of, 2)
        centre = self._alignment.vertex_of[vertex]
        clockwise = np.lexsort((self._packed.arc_order.ravel(), vertex))
        clockwise = clockwise[arc[clockwise] != NULL]
        rings: list[list[int]] = [[] for _ in range(self.vertex_count)]
        for run in (
            np.split(clockwise, np.flatnonzero(np.diff(vertex[clockwise])) + 1) if len(clockwise) else []
        ):
            _weave(rings[centre[run[0]]], arc[run].tolist())
        for number, ring in enumerate(rings):
            for place, member in enumerate(ring):
                order[member, self.arcs[member] == number] = place
        return order

    def mean_graph(self) -> AttributedGraph:
        """Every vertex and arc, with its mean values and commonest categories."""
        whole, _ = joined(
            [graph.to_directed() if self.structure.directed else graph for graph in self.graphs]
        )
        alignment = self._alignment
        return AttributedGraph(
            self.vertex_count,
            self.arcs,
            vertex_attributes=_typical(
                whole.vertex_attributes, whole.circular, alignment.vertex_of, self.vertex_count
            ),
            arc_attributes=_typical(whole.arc_attributes, whole.circular, alignment.arc_of, len(self.arcs)),
            directed=whole.directed,
            circular=whole.circular,
            arc_order=None if whole.arc_order is None else self.arc_order,
        )

    @checked_keywords
    def merge(self, other: "Prototype", mapping: ArrayLike | None = None) -> "Prototype":
        """The prototype of the graphs of both.

        Args:
            other: A prototype of graphs of the same kind.
            mapping: For each vertex of `other`, one of this prototype's or -1 for a new one, such as
                `match(other.mean_graph(), self).mapping`. By default, equal labels are one vertex.

        Returns:
            A new prototype, with the costs of this one.
        """
        labellings = other.labellings
        if mapping is not None:
            (images,) = checked_labellings([other], [mapping])
            if images.max(initial=NULL) >= self.vertex_count:
                raise InputError(
                    f"the mapping names vertex {images.max()} of a prototype of {self.vertex_count}"
                )
            unused = max(int(labels.max(initial=0)) for labels in self.labellings) + 1
            names = np.where(
                images == NULL, unused + np.arange(len(images)), np.append(self.labels, NULL)[images]
            )
            renamed = np.append(names, NULL)[other._alignment.vertex_of]
            labellings = tuple(np.split(renamed, other._packed.structure.vertex_starts[1:-1]))
        return Prototype(
            self.graphs + other.graphs,
            self.labellings + labellings,
            density=self.scales.density,
            costs=self.costs,
            scales=self._shared_scales,
        )

    @checked_keywords
    def draw(self, *, size: int = 320, title: str = "", y_up: bool = False) -> Array:
        """Draw the mean graph, with rare vertices and arcs faint.

        Args:
            size: The side of the drawing, in pixels.
            title: A line of text to put on it.
            y_up: Whether y rises upwards, as in a plot, and not downwards, as in a picture.

        Returns:
            An RGB picture.
        """
        from vitrail.drawing.graphs import draw_graph

        held = self._alignment.arc_seen / len(self.graphs)
        return draw_graph(
            self.mean_graph(),
            size=size,
            title=title,
            y_up=y_up,
            vertex_strength=self.vertex_probability,
            arc_strength=held,
        )

    def _repr_png_(self) -> bytes:
        return for_notebook(self.draw())

    def tables(self, graphs: Packed, costs: PrototypeCosts) -> Tables:
        """The first-order costs of graphs that are packed in this prototype's layout."""
        if costs not in self._costed:
            self._costed[costs] = PrototypeBlock(
                self.scales.encode(self._packed), self._alignment, self.scales, costs
            )
        return self._costed[costs].tables(self.scales.encode(graphs))

    def _relations(self, element: Array, graph: Array, count: int) -> Relations:
        presence = np.zeros((count + 1, len(self.graphs)), bool)  # NULL lands in the last row.
        presence[element, graph] = True
        return relations_of(presence[:-1])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_costed": {}}

    def __repr__(self) -> str:
        return f"Prototype({len(self.graphs)} graphs, {self.vertex_count} vertices, {len(self.arcs)} arcs)"


def checked_labellings(
    graphs: Sequence[AttributedGraph | Prototype], labellings: Iterable[ArrayLike] | None
) -> tuple[Array, ...]:
    """One int64 array for each graph, which gives no label twice."""
    given = (
        [np.arange(graph.vertex_count) for graph in graphs]
        if labellings is None
        else list(map(np.array, labellings))
    )
    if len(given) != len(graphs):
        raise InputError(f"there are {len(graphs)} graphs and {len(given)} labellings: give one for each")
    for graph, labels in zip(graphs, given, strict=True):
        whole = labels.size == 0 or (
            labels.dtype.kind in "iu" and labels.min() >= NULL and labels.max() <= MAX_LABEL
        )
        if labels.shape != (graph.vertex_count,) or not whole:
            raise InputError(
                f"the labelling of {graph!r} must be {graph.vertex_count} whole numbers from -1 up"
            )
        if len(np.unique(labels[labels != NULL])) < np.count_nonzero(labels != NULL):
            raise InputError(f"the labelling of {graph!r} gives two vertices the same label")
    return tuple(labels.astype(np.int64) for labels in given)


def _weave(ring: list[int], clockwise: list[int]) -> None:
    """Put each arc that a ring lacks just after the one that it follows in `clockwise`."""
    start = next((place for place, arc in enumerate(clockwise) if arc in ring), 0)
    place = 0
    for arc in clockwise[start:] + clockwise[:start]:
        if arc not in ring:
            ring.insert(place, arc)
        place = ring.index(arc) + 1


def _typical(
    attributes: Mapping[str, Array], circular: Mapping[str, float], element: Array, count: int
) -> dict[str, Array]:
    typical = {}
    for name, values in attributes.items():
        if is_categorical(values):
            categories, code = np.unique(values, return_inverse=True)
            votes = np.zeros((count + 1, len(categories)))
            np.add.at(votes, (element, code), np.where(values.astype(str) == "", 1e-9, 1))
            typical[name] = categories[votes[:-1].argmax(axis=1)]
            continue
        radians = 2 * math.pi / circular[name] if name in circular else None
        points = np.exp(1j * radians * values) if radians else values.astype(float)
        sums, seen = np.zeros((2, count + 1, *values.shape[1:]), points.dtype)
        np.add.at(sums, element, np.nan_to_num(points))
        np.add.at(seen, element, ~np.isnan(points))
        means = sums[:-1] / np.maximum(seen[:-1].real, 1)
        typical[name] = np.where(
            seen[:-1] == 0, np.nan, np.angle(means) / radians % circular[name] if radians else means
        )
    return typical
