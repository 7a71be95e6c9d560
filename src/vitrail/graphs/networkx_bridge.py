"""To and from networkx."""

from collections.abc import Mapping
from typing import Any

from vitrail.core.errors import MissingExtraError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.graphs.records import ARC_ORDER, graph_of, records_of


def to_networkx(graph: AttributedGraph) -> Any:
    """See `AttributedGraph.to_networkx`."""
    try:
        import networkx
    except ImportError as error:
        raise MissingExtraError("to_networkx", "networkx") from error

    ends = [(first, second) for first, second in graph.arcs.tolist()]
    repeated = len({pair if graph.directed else frozenset(pair) for pair in ends}) < len(ends)
    kinds = [[networkx.Graph, networkx.DiGraph], [networkx.MultiGraph, networkx.MultiDiGraph]]
    converted = kinds[repeated][graph.directed]()
    converted.graph.update(
        {key: value for key, value in (("name", graph.name), ("circular", dict(graph.circular))) if value}
    )
    vertices, arcs = records_of(graph)
    if graph.arc_order is not None:  # networkx does not keep which end of an undirected edge came first.
        for pair, arc in zip(ends, arcs, strict=True):
            if not graph.directed and pair[0] > pair[1]:
                arc[ARC_ORDER].reverse()
    converted.add_nodes_from(enumerate(vertices))
    converted.add_edges_from((*pair, arc) for pair, arc in zip(ends, arcs, strict=True))
    return converted


def from_networkx(graph: Any, circular: Mapping[str, float] | None) -> AttributedGraph:
    """See `AttributedGraph.from_networkx`."""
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
