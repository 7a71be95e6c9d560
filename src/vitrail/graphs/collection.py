"""Many graphs as one graph with no arcs between them, which is how data sets and stored files hold them."""

from collections.abc import Mapping, Sequence

import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph, is_categorical


def joined(graphs: Sequence[AttributedGraph]) -> tuple[AttributedGraph, Array]:
    """The graphs side by side, and the graph that each vertex is from. What one lacks is unobserved."""
    directed = any(graph.directed for graph in graphs)
    graphs = [graph.to_directed() for graph in graphs] if directed else graphs
    sizes = [graph.vertex_count for graph in graphs]
    arc_counts = [graph.arc_count for graph in graphs]
    ends = [graph.arcs + start for graph, start in zip(graphs, starts_of(sizes), strict=False)]
    orders = [graph.arc_order for graph in graphs if graph.arc_order is not None]
    on_vertices = _stacked([graph.vertex_attributes for graph in graphs], sizes)
    on_arcs = _stacked([graph.arc_attributes for graph in graphs], arc_counts)
    periods = {name: period for graph in graphs for name, period in graph.circular.items()}
    whole = AttributedGraph(
        sum(sizes),
        np.concatenate(ends) if ends else (),
        vertex_attributes=on_vertices,
        arc_attributes=on_arcs,
        directed=directed,
        circular={name: period for name, period in periods.items() if name in on_vertices | on_arcs},
        arc_order=np.concatenate(orders) if orders and sum(map(len, orders)) == sum(arc_counts) else None,
    )
    return whole, np.repeat(np.arange(len(graphs)), sizes)


def parted(whole: AttributedGraph, owner: Array, names: Sequence[str]) -> list[AttributedGraph]:
    """The inverse of `joined`: one graph for each name."""
    if owner.shape != (whole.vertex_count,) or not np.all((owner >= 0) & (owner < len(names))):
        raise InputError(
            f"each of the {whole.vertex_count} vertices must belong to one of {len(names)} graphs"
        )
    arc_owner = owner[whole.arcs[:, 0]]
    if np.any(arc_owner != owner[whole.arcs[:, 1]]):
        raise InputError("an arc joins two different graphs")
    local = np.empty(whole.vertex_count, np.int64)
    graphs = []
    for name, vertices, arcs in zip(
        names, members_of(owner, len(names)), members_of(arc_owner, len(names)), strict=False
    ):
        local[vertices] = np.arange(len(vertices))
        graphs.append(
            AttributedGraph(
                len(vertices),
                local[whole.arcs[arcs]],
                vertex_attributes={key: values[vertices] for key, values in whole.vertex_attributes.items()},
                arc_attributes={key: values[arcs] for key, values in whole.arc_attributes.items()},
                directed=whole.directed,
                circular=whole.circular,
                arc_order=None if whole.arc_order is None else whole.arc_order[arcs],
                name=name,
            )
        )
    return graphs


def as_words(values: Array) -> Array:
    """Values as categories. A number gives what a file would have held: 2.0 is "2"."""
    if is_categorical(values):
        return values.astype(str)
    return np.array(
        ["" if value != value else str(value).removesuffix(".0") for value in values.tolist()], str
    )


def members_of(owner: Array, count: int = 0) -> list[Array]:
    """The items of each owner, in order, for at least `count` owners."""
    return np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner, minlength=count))[:-1])


def _stacked(attributes: Sequence[Mapping[str, Array]], counts: Sequence[int]) -> dict[str, Array]:
    filled = [(given, count) for given, count in zip(attributes, counts, strict=True) if count]
    stacked = {}
    for name in dict.fromkeys(name for given, _ in filled for name in given):
        present = [given[name] for given, _ in filled if name in given]
        shapes = {values.shape[1:] for values in present}
        if len(shapes) > 1:
            raise InputError(f"the attribute {name!r} has a different length in different graphs")
        shape = shapes.pop()
        parts = [
            given[name] if name in given else np.full((count, *shape), np.nan) for given, count in filled
        ]
        if any(map(is_categorical, present)) and len({part.dtype.kind for part in parts}) > 1:
            parts = [as_words(part) for part in parts]
        stacked[name] = np.concatenate(parts)
    return stacked
