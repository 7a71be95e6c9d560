"""Building networkx's graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

from vitrail.core.errors import MissingExtraError
from vitrail.graphs.records import ARC_ORDER, Attributes


def networkx_graph(
    vertices: Sequence[Attributes],
    ends: Sequence[Sequence[int]],
    arcs: Sequence[Attributes],
    directed: bool,
    fields: Mapping[str, object],
) -> Any:
    """The simplest kind of networkx graph that holds these arcs, with the `fields` that are not empty."""
    try:
        import networkx
    except ImportError as error:
        raise MissingExtraError("to_networkx", "networkx") from error

    repeated = len({tuple(pair) if directed else frozenset(pair) for pair in ends}) < len(ends)
    kinds = [[networkx.Graph, networkx.DiGraph], [networkx.MultiGraph, networkx.MultiDiGraph]]
    converted = kinds[repeated][directed]()
    converted.graph.update({name: value for name, value in fields.items() if value})
    converted.add_nodes_from(enumerate(vertices))
    for (first, second), arc in zip(ends, arcs, strict=True):
        # networkx does not keep which end of an undirected edge came first.
        if ARC_ORDER in arc and not directed and first > second:
            arc = {**arc, ARC_ORDER: arc[ARC_ORDER][::-1]}
        converted.add_edges_from([(first, second, arc)])
    return converted
