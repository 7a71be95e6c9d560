import pickle
from dataclasses import replace

import networkx
import numpy as np
import pytest
from support.graphs import assert_same, random_graph

from vitrail import AttributedGraph, InputError, match
from vitrail.drawing.graphs import draw_graph, sheet
from vitrail.graphs.collection import joined, parted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arcs": [(0, 2)]}, "graph of 2 vertices"),
        ({"arcs": [(0, -1)]}, "graph of 2 vertices"),
        ({"arcs": [(0.5, 1)]}, "vertex numbers"),
        ({"vertex_attributes": {"a": [1]}}, "'a' has shape"),
        ({"vertex_attributes": {"a": [[1], [1, 2]]}}, "different lengths"),
        ({"vertex_attributes": {"a": [1, np.inf]}}, "infinity"),
        ({"vertex_attributes": {"a": [1, None]}}, "numbers, strings or booleans"),
        ({"vertex_attributes": {"a": [1, 2]}, "circular": {"b": 1}}, "no such numeric"),
        ({"vertex_attributes": {"a": [1, 2]}, "circular": {"a": 0}}, "positive"),
        ({"arcs": [(0, 1)], "arc_order": [1]}, "arc_order"),
    ],
)
def test_a_bad_graph_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        AttributedGraph(2, **options)


def test_a_graph_never_changes():
    given = np.array([1.0, 2.0])
    graph = AttributedGraph(2, vertex_attributes={"a": given})
    given[0] = 5
    assert graph.vertex_attributes["a"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        graph.vertex_attributes["a"][0] = 5
    with pytest.raises(TypeError):
        graph.vertex_attributes["a"] = given
    assert replace(graph, name="other").name == "other"
    assert_same(graph, pickle.loads(pickle.dumps(graph)))


def test_a_subgraph_keeps_the_arcs_inside_it():
    graph = AttributedGraph(4, [(0, 1), (1, 2), (2, 3)], arc_attributes={"a": [5, 6, 7]})
    part = graph.subgraph([2, 1])
    assert (part.arcs.tolist(), part.arc_attributes["a"].tolist()) == ([[1, 0]], [6])


@pytest.mark.parametrize("directed", [False, True])
def test_networkx_gives_the_graph_back(directed):
    graph = random_graph(np.random.default_rng(1), 7, directed)
    back = AttributedGraph.from_networkx(graph.to_networkx())
    result = match(graph, back, planar=True)
    assert (result.cost, result.mapping.tolist(), back.circular) == (0, list(range(7)), {"hue": 360})


def test_networkx_may_have_any_nodes_gaps_and_repeated_edges():
    source = networkx.MultiGraph([("a", (1, 2)), ("a", (1, 2))])
    source.nodes["a"].update(size=2, word="w")
    graph = AttributedGraph.from_networkx(source)
    np.testing.assert_array_equal(graph.vertex_attributes["size"], [2, np.nan])
    assert graph.vertex_attributes["word"].tolist() == ["w", ""]
    assert graph.to_networkx().number_of_edges() == 2


def test_joined_graphs_come_apart_again():
    graphs = [random_graph(np.random.default_rng(count), count) for count in (3, 0, 5, 1)]
    for graph, back in zip(graphs, parted(*joined(graphs), [""] * 4), strict=True):
        assert_same(graph, back)


@pytest.mark.parametrize(
    "colours",
    [{"colour": [(255, 0, 0), (0, 255, 0)]}, {"lab": [(53.24, 80.09, 67.2), (87.73, -86.18, 83.18)]}],
)
def test_a_drawing_puts_vertices_where_they_are_in_their_colours(colours):
    attributes = {"x": [0, 1], "y": [0, 1], **colours}
    picture = draw_graph(AttributedGraph(2, [(0, 1)], vertex_attributes=attributes), size=100)
    assert picture[[14, 90, 14], [14, 90, 90]].tolist() == [[255, 0, 0], [0, 255, 0], [255, 255, 255]]
    assert picture[52, 52].max() < 128


def test_any_graph_can_be_drawn():
    pictures = [
        draw_graph(random_graph(np.random.default_rng(0), count, True), size=60) for count in (0, 1, 6)
    ]
    assert [(picture < 255).any() for picture in pictures] == [False, True, True]
    assert sheet(pictures).shape == (122, 122, 3)
