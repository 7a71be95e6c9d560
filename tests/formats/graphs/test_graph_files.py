import contextlib
from dataclasses import replace

import networkx
import numpy as np
import pytest
from support.graphs import assert_same, damaged, random_graph

from vitrail import AttributedGraph, InputError, read_graphs, write_graphs

NAMES = ["set.gxl", "set.cxl", "set.graphml", "set"]
GXL = """<?xml version="1.0"?><!DOCTYPE gxl SYSTEM "http://www.gupro.de/GXL/gxl-1.0.dtd">
<gxl><graph id="g" edgemode="undirected">{}</graph></gxl>"""


def gxl_with(path, *values):
    nodes = (
        f'<node id="_{number}"><attr name="a">{value}</attr></node>' for number, value in enumerate(values)
    )
    path.write_text(GXL.format("".join(nodes)), encoding="utf-8")
    return path


def some_graphs(directed):
    random = np.random.default_rng(2)
    return [replace(random_graph(random, count, directed), name=f"<{count}> é") for count in (4, 0, 1, 5, 0)]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_what_is_written_is_read_back(tmp_path, name, directed):
    graphs, classes = some_graphs(directed), ["a&b", "07", "../c", "a&b", "1"]
    write_graphs(tmp_path / name, graphs, classes)
    back, labels = read_graphs(tmp_path / name)
    assert labels.tolist() == classes
    for graph, other in zip(graphs, back, strict=True):
        assert_same(graph, other)
        assert graph.name == other.name


@pytest.mark.parametrize("name", NAMES)
def test_gaps_booleans_and_numbered_categories_survive(tmp_path, name):
    attributes = {"size": [1.5, np.nan], "word": ["", "b"], "flag": [True, False], "code": ["1", "2"]}
    graph = AttributedGraph(2, vertex_attributes=attributes | {"pair": [[1, np.nan], [2, 3]]})
    write_graphs(tmp_path / name, graph)
    (back,), classes = read_graphs(tmp_path / name)
    assert_same(graph, back)
    assert classes.tolist() == [""]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["<Integer>1</Integer>", "<int> 2 </int>"], [1, 2]),
        (["<Double>1.5</Double>", "<Float>\n2e1</Float>"], [1.5, 20]),
        (["<String>-.40</String>", "<string> 3 </string>", "<String>\ufffd</String>"], [-0.4, 3, np.nan]),
        (["<string>C  </string>", "<string>1</string>", "<string>Na</string>"], ["C", "1", "Na"]),
    ],
)
def test_gxl_values_as_tools_write_them(tmp_path, values, expected):
    (graph,), _ = read_graphs(gxl_with(tmp_path / "a.gxl", *values))
    np.testing.assert_array_equal(graph.vertex_attributes["a"], expected)


def test_a_collection_decides_over_all_its_files_what_is_a_number(tmp_path):
    gxl_with(tmp_path / "a.gxl", "<string>1</string>")
    gxl_with(tmp_path / "b.gxl", "<string>x</string>")
    entries = '<print file="a.gxl" class="A "/><print file="b.gxl" class="B"/>'
    (tmp_path / "all.cxl").write_text(f"<GraphCollection><set>{entries}</set></GraphCollection>")
    graphs, classes = read_graphs(tmp_path / "all.cxl")
    assert [graph.vertex_attributes["a"].tolist() for graph in graphs] == [["1"], ["x"]]
    assert classes.tolist() == ["A", "B"]


def test_subfolders_name_the_classes(tmp_path):
    for name in ("b/1.gxl", "a/1.graphml", "a/._2.gxl"):
        write_graphs(tmp_path / name, AttributedGraph(1))
    assert read_graphs(tmp_path)[1].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GXL.format('<node id="a"/><node id="a"/>'), "same id"),
        (GXL.format('<node id="a"/><edge from="a" to="b"/>'), "'b', which is not listed"),
        (GXL.format('<node id="a"><attr name="x"><float>1,5</float></attr></node>'), "'x' cannot be read"),
        (GXL.format("<rel/>"), "hyperedges"),
        ('<!DOCTYPE gxl [<!ENTITY e SYSTEM "other.txt">]><gxl>&e;</gxl>', "cannot be read"),
        ("<html/>", "not with <gxl>"),
        ("", "cannot be read"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.gxl").write_text(content)
    with pytest.raises(InputError, match=f"bad.gxl.*{message}"):
        read_graphs(tmp_path / "bad.gxl")


def test_graphml_goes_to_and_from_networkx(tmp_path):
    source = networkx.DiGraph([("u", "v", {"weight": 2.5})], node_default={"size": 3})
    source.nodes["u"].update(size=1, word="w")
    networkx.write_graphml(source, tmp_path / "a.graphml")
    (graph,), _ = read_graphs(tmp_path / "a.graphml")
    assert graph.directed
    assert graph.vertex_attributes["size"].tolist() == [1, 3]
    write_graphs(tmp_path / "b.graphml", graph)
    back = networkx.read_graphml(tmp_path / "b.graphml")
    assert list(back.edges(data=True)) == [("n0", "n1", {"weight": 2.5})]


@pytest.mark.parametrize(("arcs", "directed", "count"), [("1, 2\n2, 1\n", False, 1), ("2,1\r\n", True, 1)])
def test_a_plain_tudataset(tmp_path, arcs, directed, count):
    files = {
        "A": arcs,
        "graph_indicator": "1\n1\n3\n",
        "graph_labels": "1\n-1\n1\n",
        "node_labels": "0\n4\n0\n",
    }
    for part, text in files.items():
        (tmp_path / f"DS_{part}.txt").write_bytes(text.encode())
    graphs, classes = read_graphs(tmp_path)
    assert [(graph.vertex_count, graph.arc_count) for graph in graphs] == [(2, count), (0, 0), (1, 0)]
    assert (graphs[0].directed, graphs[0].vertex_attributes["label"].tolist()) == (directed, ["0", "4"])
    assert classes.tolist() == ["1", "-1", "1"]


def test_a_tudatasets_numbers_may_be_written_as_floats_if_they_are_whole(tmp_path):
    np.savetxt(tmp_path / "DS_A.txt", [(1, 2), (2, 1)], delimiter=",")
    np.savetxt(tmp_path / "DS_graph_indicator.txt", [1, 1])
    assert read_graphs(tmp_path)[0][0].arcs.tolist() == [[0, 1]]
    np.savetxt(tmp_path / "DS_graph_indicator.txt", [1, 1.5])
    with pytest.raises(InputError, match="whole numbers"):
        read_graphs(tmp_path)


def test_a_failed_write_loses_nothing(tmp_path):
    for name in NAMES:
        write_graphs(tmp_path / name, AttributedGraph(3))
        with pytest.raises(InputError):
            write_graphs(tmp_path / name, AttributedGraph(1, vertex_attributes={"a": ["\x01"]}))
        assert read_graphs(tmp_path / name)[0][0].vertex_count == 3


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_gives_graphs_or_our_error(tmp_path, name):
    write_graphs(tmp_path / name, some_graphs(False)[:3], "abc")
    random, files = np.random.default_rng(0), sorted(path for path in tmp_path.rglob("*") if path.is_file())
    for attempt in range(400):
        path = files[attempt % len(files)]
        whole = path.read_bytes()
        path.write_bytes(damaged(whole, random))
        with contextlib.suppress(InputError):
            graphs, classes = read_graphs(tmp_path / name)
            assert len(graphs) == len(classes)
        path.write_bytes(whole)


def test_letters_kept_in_an_int_are_a_category(tmp_path):
    node = '<node id="{}"><attr name="aaLength"><int>3</int></attr>'
    node += '<attr name="sequence"><int>{}</int></attr></node>'
    nodes = node.format(1, "NAN") + node.format(2, "DEQ")
    (tmp_path / "enzyme.gxl").write_text(f'<gxl><graph edgemode="undirected">{nodes}</graph></gxl>')
    (graph,), _ = read_graphs(tmp_path / "enzyme.gxl")
    assert graph.vertex_attributes["sequence"].tolist() == ["NAN", "DEQ"]
    assert graph.vertex_attributes["aaLength"].tolist() == [3, 3]
