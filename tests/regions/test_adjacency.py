from collections import defaultdict

import numpy as np
import pytest
from support.regions import patches, sides

import vitrail
from vitrail.regions.adjacency import region_graph


def neighbours_clockwise(graph, vertex):
    arcs, ends = np.nonzero(graph.arcs == vertex)
    return graph.arcs[arcs, 1 - ends][np.argsort(graph.arc_order[arcs, ends])].tolist()


def rotations(items):
    return [items[start:] + items[:start] for start in range(len(items))]


@pytest.mark.parametrize("seed", range(8))
def test_attributes_equal_the_slow_version_for_any_labels(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, 14, 2))
    labels = random.choice([-7, 0, 3, 4, 10**10 if seed % 2 else 1], shape)
    picture = patches(seed, *shape)
    mask = random.random(shape) < 0.9
    graph = region_graph(labels, picture, mask)
    labels = np.where(mask, labels, -1)
    present = np.unique(labels[labels >= 0]).tolist()
    assert graph.vertex_count == len(present)
    for vertex, label in enumerate(present):
        inside = labels == label
        points = np.argwhere(inside)[:, ::-1]
        expected = {
            "area": inside.sum(),
            "centroid": points.mean(0),
            "colour": picture[inside].mean(0),
            "moments": np.cov(points, rowvar=False, bias=True).ravel()[[0, 1, 3]] if len(points) > 1 else 0,
            "perimeter": sum(np.diff(np.pad(inside, 1), axis=axis).sum() for axis in (0, 1)),
        }
        for name, value in expected.items():
            np.testing.assert_allclose(graph.vertex_attributes[name][vertex], value, atol=1e-9)
        ranks = graph.arc_order[graph.arcs == vertex]
        assert sorted(ranks) == list(range(len(ranks)))
    steps = defaultdict(list)
    for p, q in sides(labels):
        ends = sorted(present.index(labels[pixel]) for pixel in (p, q))
        steps[tuple(ends)].append(np.linalg.norm(picture[p].astype(float) - picture[q]))
    assert list(map(tuple, graph.arcs)) == sorted(steps)
    assert graph.arc_attributes["length"].tolist() == [len(steps[ends]) for ends in sorted(steps)]
    np.testing.assert_allclose(
        graph.arc_attributes["contrast"], [np.mean(steps[ends]) for ends in sorted(steps)]
    )


@pytest.mark.parametrize("turns", range(4))
def test_arcs_run_clockwise_however_the_picture_is_turned(turns):
    # Region 1 meets region 0 twice, and its longer stretch is at the top.
    labels = np.array([[1, 1, 1, 1, 1], [2, 0, 0, 0, 3], [2, 0, 0, 0, 4], [5, 5, 1, 6, 6]])
    labels = np.rot90(labels, turns)
    blank = np.zeros(labels.shape, np.uint8)
    assert neighbours_clockwise(region_graph(labels, blank), 0) in rotations([1, 3, 4, 6, 5, 2])
    assert neighbours_clockwise(region_graph(labels[::-1], blank), 0) in rotations([2, 5, 6, 4, 3, 1])


def test_a_segmentation_converts_to_networkx():
    found = vitrail.segment(patches(0, 60, 60))
    graph = found.graph().to_networkx()
    assert [graph.nodes[node]["area"] for node in range(len(found))] == np.bincount(
        found.labels.ravel()
    ).tolist()
    assert sum(length for *_, length in graph.edges(data="length")) == len(list(sides(found.labels)))


@pytest.mark.parametrize("labels", [np.zeros((3, 4), int), np.zeros((3, 3))])
def test_labels_must_fit_the_picture(labels):
    with pytest.raises(vitrail.InputError, match="integers like the picture"):
        region_graph(labels, np.zeros((3, 3), np.uint8))
