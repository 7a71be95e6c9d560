"""The boundary of matching: graphs become rows of floats in agreed columns, one graph after another."""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph, is_categorical
from vitrail.graphs.collection import as_words

MAX_MATCHED_VERTICES = 1_000
MAX_MATCHED_ARCS = 5_000
MAX_MAGNITUDE = 1e50  # of an attribute, so that products of variances stay finite
MAX_WIDTH = 4_096  # values of one attribute
CATEGORICAL = -1.0


class Column(NamedTuple):
    """One attribute. A category is held as the `code_of` its name, and an unobserved value as NaN."""

    name: str
    width: int
    period: float  # 0 if it is plainly numeric, or CATEGORICAL


class Layout(NamedTuple):
    """The columns that a set of graphs is compared on."""

    vertex: tuple[Column, ...]
    arc: tuple[Column, ...]
    directed: bool


class Structure(NamedTuple):
    """Graphs without their attributes. Graph g owns vertices vertex_starts[g]:vertex_starts[g + 1]."""

    vertex_starts: Array  # (graphs + 1,) int64
    arc_starts: Array  # (graphs + 1,) int64
    ends: Array  # (arcs, 2) int32, counted within each graph
    directed: bool

    @property
    def sizes(self) -> Array:
        """The elements, vertices and arcs together, of each graph."""
        return np.diff(self.vertex_starts + self.arc_starts)

    @property
    def vertex_owner(self) -> Array:
        return np.repeat(np.arange(len(self.vertex_starts) - 1), np.diff(self.vertex_starts))

    @property
    def arc_owner(self) -> Array:
        return np.repeat(np.arange(len(self.arc_starts) - 1), np.diff(self.arc_starts))


@dataclass(frozen=True, eq=False)
class Packed:
    """Graphs with a row of values for each element."""

    structure: Structure
    vertex_values: Array  # (vertices, columns) float64
    arc_values: Array  # (arcs, columns) float64
    arc_order: Array  # (arcs, 2) float64, NaN where a graph has none

    def __len__(self) -> int:
        return len(self.structure.vertex_starts) - 1

    def take(self, chosen: Array) -> "Packed":
        """The graphs with these numbers."""
        vertex_starts, arc_starts, ends, directed = self.structure
        vertices = rows_of(vertex_starts, chosen)
        arcs = rows_of(arc_starts, chosen)
        starts = [starts_of(offsets[chosen + 1] - offsets[chosen]) for offsets in (vertex_starts, arc_starts)]
        structure = Structure(starts[0], starts[1], ends[arcs], directed)
        return Packed(structure, self.vertex_values[vertices], self.arc_values[arcs], self.arc_order[arcs])


def rows_of(starts: Array, chosen: Array) -> Array:
    """The runs starts[k]:starts[k + 1] of the chosen k, one after another."""
    counts = starts[chosen + 1] - starts[chosen]
    rows: Array = np.repeat(starts[chosen + 1] - np.cumsum(counts), counts) + np.arange(counts.sum())
    return rows


def batches(sizes: Array, limit: float) -> list[Array]:
    """Consecutive runs of indices whose sizes add up to about `limit`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes + 1) // max(limit, 1))) + 1
    return np.split(np.arange(len(sizes)), cuts) if len(sizes) else []


def spans(columns: Sequence[Column]) -> Iterator[tuple[Column, slice]]:
    """Each attribute, and where it lies in a row."""
    start = 0
    for column in columns:
        yield column, slice(start, start + column.width)
        start += column.width


def checked_graphs(graphs: Iterable[AttributedGraph]) -> list[AttributedGraph]:
    """The graphs as a list, each within the limits of matching."""
    if isinstance(graphs, AttributedGraph):
        raise InputError("give a list of graphs, even for one: [graph]")
    listed = list(graphs)
    for graph in listed:
        if not isinstance(graph, AttributedGraph):
            raise InputError(
                f"expected an AttributedGraph, not a {type(graph).__name__}: make one with read_graphs, "
                "view_graph, face_graph or AttributedGraph.from_networkx"
            )
        if graph.vertex_count > MAX_MATCHED_VERTICES or graph.arc_count > MAX_MATCHED_ARCS:
            raise InputError(
                f"{graph!r} is past the limit for matching, of {MAX_MATCHED_VERTICES:,} vertices and "
                f"{MAX_MATCHED_ARCS:,} arcs: use fewer, larger regions"
            )
    return listed


def layout_of(graphs: Sequence[AttributedGraph]) -> Layout:
    """Every attribute that any of the graphs has. One that is categorical anywhere is so everywhere."""
    on_vertices = _columns((graph.vertex_attributes, graph.circular) for graph in graphs)
    on_arcs = _columns((graph.arc_attributes, graph.circular) for graph in graphs)
    return Layout(on_vertices, on_arcs, any(graph.directed for graph in graphs))


def pack(graphs: Sequence[AttributedGraph], layout: Layout) -> Packed:
    """Lay the graphs out. In a directed layout, an undirected arc becomes one each way."""
    graphs = [graph.to_directed() for graph in graphs] if layout.directed else graphs
    vertex_starts = [0, *accumulate(graph.vertex_count for graph in graphs)]
    arc_starts = [0, *accumulate(graph.arc_count for graph in graphs)]
    ends = np.empty((arc_starts[-1], 2), np.int32)
    order = np.empty((arc_starts[-1], 2))
    for graph, (start, stop) in zip(graphs, pairwise(arc_starts), strict=True):
        _refuse_repeated_arcs(graph)
        ends[start:stop] = graph.arcs
        order[start:stop] = np.nan if graph.arc_order is None else graph.arc_order
    return Packed(
        Structure(np.array(vertex_starts), np.array(arc_starts), ends, layout.directed),
        _values([graph.vertex_attributes for graph in graphs], vertex_starts, layout.vertex),
        _values([graph.arc_attributes for graph in graphs], arc_starts, layout.arc),
        order,
    )


def pack_like(graphs: Iterable[AttributedGraph], layout: Layout) -> Packed:
    """Lay out graphs for comparison with learned ones, unless they are plainly of another kind."""
    listed = checked_graphs(graphs)
    known = {column.name for column in layout.vertex}
    for graph in listed:
        own = set(graph.vertex_attributes)
        shared = own & known
        # Graphs of two kinds may share a name, as a photo's and a depth map's share their colour.
        if known and graph.vertex_count and (not shared or len(shared) < min(len(own), len(known)) / 2):
            raise InputError(
                f"{graph!r} has {'few' if shared else 'none'} of the learned vertex attributes "
                f"({', '.join(sorted(known))}): give graphs that were made as the learned ones were"
            )
        if graph.directed and graph.arc_count and not layout.directed:
            raise InputError(f"{graph!r} is directed, and the learned graphs were not")
    return pack(listed, layout)


@functools.lru_cache(maxsize=1 << 16)
def code_of(category: str) -> float:
    """A 48-bit hash, so that graphs packed apart agree on their categories."""
    digest = hashlib.blake2b(category.encode(errors="surrogatepass"), digest_size=6).digest()
    return float(int.from_bytes(digest)) if category else np.nan


def _columns(graphs: Iterable[tuple[Mapping[str, Array], Mapping[str, float]]]) -> tuple[Column, ...]:
    found: dict[str, Column] = {}
    for attributes, circular in graphs:
        for name, values in attributes.items():
            if len(values):
                period = CATEGORICAL if is_categorical(values) else circular.get(name, 0.0)
                if name not in found or (period and found[name].period != CATEGORICAL):
                    found[name] = Column(name, values.size // len(values), period)
    for name, width, _ in found.values():
        if width > MAX_WIDTH:
            raise InputError(f"the attribute {name!r} has {width:,} values, past the limit of {MAX_WIDTH:,}")
    return tuple(sorted(found.values()))


def _refuse_repeated_arcs(graph: AttributedGraph) -> None:
    pairs = [(i, j) if graph.directed or i < j else (j, i) for i, j in graph.arcs.tolist()]
    if len(set(pairs)) < len(pairs):
        raise InputError(
            f"{graph!r} has several arcs between the vertices {Counter(pairs).most_common(1)[0][0]}: "
            "keep one, and put their number in an attribute if it matters"
        )


def _values(attributes: Sequence[Mapping[str, Array]], starts: list[int], columns: Sequence[Column]) -> Array:
    if not columns:
        return np.empty((starts[-1], 0))
    table = np.full((starts[-1], sum(column.width for column in columns)), np.nan)
    for (name, width, period), span in spans(columns):
        for given, (start, stop) in zip(attributes, pairwise(starts), strict=True):
            if name not in given or start == stop:
                continue
            values = given[name]
            if values.size != (stop - start) * width:
                raise InputError(
                    f"the attribute {name!r} has {width} values in one graph, and not in another"
                )
            if period == CATEGORICAL:
                values = np.array([code_of(word) for word in as_words(values.ravel()).tolist()])
            elif values.dtype.kind == "U":
                values = _as_numbers(name, values)
            table[start:stop, span] = values.reshape(-1, width)
    if np.count_nonzero(np.abs(table) > MAX_MAGNITUDE):
        raise InputError(f"an attribute is larger than {MAX_MAGNITUDE:g}: scale it down")
    return table


def _as_numbers(name: str, words: Array) -> Array:
    try:
        return np.array([float(word or "nan") for word in words.tolist()])
    except ValueError as error:
        raise InputError(f"the attribute {name!r} was learned as a number: {error}") from error
