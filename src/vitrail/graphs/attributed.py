"""Attributed graphs, held as arrays."""

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.networkx_bridge import networkx_graph
from vitrail.graphs.records import ARC_ORDER, Attributes, to_columns, to_records

MAX_VERTICES = 2**31 - 1


@checked_keywords
@dataclass(frozen=True, init=False, repr=False, eq=False)
class AttributedGraph:
    """Vertices 0..n-1, arcs between them, and named attributes on both.

    An attribute has one row per vertex or arc. Numbers, (n,) or (n, d), are numeric, and NaN means that a
    value was not observed. Strings and booleans, (n,), are categorical, and "" means not observed.
    A graph copies what it is given and never changes: `dataclasses.replace` makes an altered one.

    >>> AttributedGraph(3, [(0, 1), (1, 2)], vertex_attributes={"hue": [10, 350, 90]}, circular={"hue": 360})
    AttributedGraph(3 vertices [hue], 2 arcs [], undirected)

    Each argument is also a field.

    Args:
        vertex_count: How many vertices there are.
        arcs: (m, 2) vertex numbers. An undirected arc is listed once, either way round. Loops are allowed.
        vertex_attributes: Name to values.
        arc_attributes: Name to values.
        directed: Whether an arc runs from its first vertex to its second.
        circular: The period of each numeric attribute that wraps around, such as a hue or an angle.
        arc_order: (m, 2) for a planar graph: each arc's place around its first and its second vertex.
            Any numbers that rise clockwise will do, such as ranks or angles.
        name: What the graph is called in files and messages.
    """

    vertex_count: int
    arcs: Array
    vertex_attributes: Mapping[str, Array]
    arc_attributes: Mapping[str, Array]
    directed: bool
    circular: Mapping[str, float]
    arc_order: Array | None
    name: str

    def __init__(
        self,
        vertex_count: int,
        arcs: ArrayLike = (),
        *,
        vertex_attributes: Mapping[str, ArrayLike] | None = None,
        arc_attributes: Mapping[str, ArrayLike] | None = None,
        directed: bool = False,
        circular: Mapping[str, float] | None = None,
        arc_order: ArrayLike | None = None,
        name: str = "",
    ) -> None:
        count = operator.index(vertex_count)
        if not 0 <= count <= MAX_VERTICES:
            raise InputError(f"a graph has 0 to {MAX_VERTICES:,} vertices, not {count:,}")
        ends = _ends(arcs, count)
        on_vertices = _attributes(vertex_attributes or {}, count, "vertex")
        on_arcs = _attributes(arc_attributes or {}, len(ends), "arc")
        vars(self).update(
            vertex_count=count,
            arcs=ends,
            vertex_attributes=MappingProxyType(on_vertices),
            arc_attributes=MappingProxyType(on_arcs),
            directed=bool(directed),
            circular=MappingProxyType(_periods(circular or {}, on_vertices | on_arcs)),
            arc_order=None if arc_order is None else _order(arc_order, len(ends)),
            name=str(name),
        )
        for array in (self.arcs, self.arc_order, *on_vertices.values(), *on_arcs.values()):
            if array is not None:
                array.flags.writeable = False

    @property
    def arc_count(self) -> int:
        """How many arcs there are."""
        return len(self.arcs)

    @checked_keywords
    def subgraph(self, vertices: ArrayLike) -> "AttributedGraph":
        """The graph on some vertices, with the arcs between them.

        Args:
            vertices: Their numbers, or a mask.

        Returns:
            A new graph, whose vertices are renumbered in the order given.

        >>> AttributedGraph(3, [(0, 1), (1, 2)]).subgraph([2, 1]).arcs.tolist()
        [[1, 0]]
        """
        chosen = np.asarray(vertices)
        kept = np.arange(self.vertex_count)[chosen if chosen.size else []]
        renumbered = np.full(self.vertex_count, -1)
        renumbered[kept] = np.arange(len(kept))
        ends = renumbered[self.arcs]
        inside = (ends >= 0).all(axis=1)
        return AttributedGraph(
            len(kept),
            ends[inside],
            vertex_attributes={name: values[kept] for name, values in self.vertex_attributes.items()},
            arc_attributes={name: values[inside] for name, values in self.arc_attributes.items()},
            directed=self.directed,
            circular=self.circular,
            arc_order=None if self.arc_order is None else self.arc_order[inside],
            name=self.name,
        )

    def to_directed(self) -> "AttributedGraph":
        """The graph with each undirected arc as one each way."""
        if self.directed:
            return self
        twice = self.arcs[:, 0] != self.arcs[:, 1]
        order = self.arc_order
        return replace(
            self,
            arcs=np.concatenate([self.arcs, self.arcs[twice, ::-1]]),
            arc_attributes={
                name: np.concatenate([rows, rows[twice]]) for name, rows in self.arc_attributes.items()
            },
            arc_order=None if order is None else np.concatenate([order, order[twice, ::-1]]),
            directed=True,
        )

    def to_networkx(self) -> Any:
        """A networkx `Graph` or `DiGraph` on the nodes 0..n-1; a multigraph if arcs are repeated."""
        vertices, arcs = records_of(self)
        fields = {"name": self.name, "circular": dict(self.circular)}
        return networkx_graph(vertices, self.arcs.tolist(), arcs, self.directed, fields)

    @staticmethod
    @checked_keywords
    def from_networkx(graph: Any, *, circular: Mapping[str, float] | None = None) -> "AttributedGraph":
        """Convert any networkx graph.

        Args:
            graph: The networkx graph.
            circular: The period of each attribute that wraps around; by default `graph.graph["circular"]`.

        Returns:
            A graph whose vertices are numbered in the order of `graph.nodes`.

        >>> AttributedGraph.from_networkx(AttributedGraph(2, [(0, 1)]).to_networkx())
        AttributedGraph(2 vertices [], 1 arcs [], undirected)
        """
        number = {node: index for index, node in enumerate(graph.nodes)}
        edges = list(graph.edges(data=True))
        return graph_of(
            [attributes for _, attributes in graph.nodes(data=True)],
            [(number[first], number[second]) for first, second, _ in edges],
            [attributes for _, _, attributes in edges],
            directed=graph.is_directed(),
            circular=graph.graph.get("circular", {}) if circular is None else circular,
            name=graph.name,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fields: dict[str, Any] = {
            key: dict(value) if isinstance(value, Mapping) else value for key, value in vars(self).items()
        }
        return functools.partial(AttributedGraph, **fields), ()

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        return (
            f"AttributedGraph({name}{self.vertex_count} vertices [{', '.join(self.vertex_attributes)}], "
            f"{self.arc_count} arcs [{', '.join(self.arc_attributes)}], "
            f"{'directed' if self.directed else 'undirected'})"
        )


def records_of(graph: AttributedGraph) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The plain Python attributes of each vertex and each arc, without those that were not observed."""
    on_arcs = dict(graph.arc_attributes)
    if graph.arc_order is not None:
        on_arcs[ARC_ORDER] = graph.arc_order
    return to_records(graph.vertex_attributes, graph.vertex_count), to_records(on_arcs, graph.arc_count)


def graph_of(
    vertices: Sequence[Attributes],
    ends: Sequence[tuple[int, int]],
    arcs: Sequence[Attributes],
    *,
    directed: bool,
    circular: Mapping[str, float],
    name: str,
) -> AttributedGraph:
    """The inverse of `records_of`. An attribute that an element lacks was not observed there."""
    on_vertices = to_columns(vertices)
    on_arcs = to_columns(arcs)
    order = on_arcs.pop(ARC_ORDER, None)
    return AttributedGraph(
        len(vertices),
        ends,
        vertex_attributes=on_vertices,
        arc_attributes=on_arcs,
        directed=directed,
        circular={key: period for key, period in circular.items() if key in on_vertices or key in on_arcs},
        arc_order=order,
        name=name,
    )


def is_categorical(values: Array) -> bool:
    """Whether an attribute's values are names, to be compared only for equality."""
    return values.dtype.kind in "Ub"


def _copied(values: ArrayLike, what: str) -> Array:
    try:
        array = np.array(values, order="C")
        return np.array(array.tolist()) if array.dtype.kind in "OT" else array
    except ValueError as error:
        raise InputError(f"{what} has rows of different lengths: give every row the same") from error


def _ends(arcs: ArrayLike, count: int) -> Array:
    ends = _copied(arcs, "the list of arcs")
    if ends.size == 0:
        return np.empty((0, 2), np.int32)
    if ends.ndim != 2 or ends.shape[1] != 2 or ends.dtype.kind not in "iu":
        raise InputError(f"arcs must be (m, 2) vertex numbers, not {ends.shape} of {ends.dtype}")
    if ends.min() < 0 or ends.max() >= count:
        raise InputError(f"arcs name vertices {ends.min()} to {ends.max()}, in a graph of {count} vertices")
    return ends.astype(np.int32, copy=False)


def _attributes(given: Mapping[str, ArrayLike], count: int, element: str) -> dict[str, Array]:
    attributes = {}
    for name, column in given.items():
        what = f"the {element} attribute {name!r}"
        values = _copied(column, what)
        if values.dtype.kind not in "Ubiuf":
            raise InputError(f"{what} has type {values.dtype}: give numbers, strings or booleans")
        shapes = f"({count},)" if is_categorical(values) else f"({count},) or ({count}, d)"
        if not 1 <= values.ndim <= 2 - is_categorical(values) or len(values) != count:
            raise InputError(f"{what} has shape {values.shape}, and must have {shapes}")
        if values.ndim == 2 and values.shape[1] == 0:
            raise InputError(f"{what} has no values in its rows")
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise InputError(f"{what} holds infinity: use NaN for a value that is unknown")
        attributes[str(name)] = values
    return attributes


def _periods(circular: Mapping[str, float], attributes: Mapping[str, Array]) -> dict[str, float]:
    for name, period in circular.items():
        if name not in attributes or is_categorical(attributes[name]):
            raise InputError(f"{name!r} is called circular, but the graph has no such numeric attribute")
        if not 0 < period < math.inf:
            raise InputError(f"the period of {name!r} must be a positive number, not {period}")
    return {name: float(period) for name, period in circular.items()}


def _order(arc_order: ArrayLike, count: int) -> Array:
    order = _copied(arc_order, "arc_order")
    if order.size == count == 0:
        return np.empty((0, 2))
    if order.shape != (count, 2) or order.dtype.kind not in "iuf" or not np.isfinite(order).all():
        raise InputError(f"arc_order must be ({count}, 2) finite numbers, not {order.shape} of {order.dtype}")
    return order.astype(np.float64, copy=False)
