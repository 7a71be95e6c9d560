"""Made-up graphs, and slow, obvious versions of matching."""

import itertools
import math

import numpy as np

from vitrail import AttributedGraph

STROKES = {
    "L": ([(0, 0), (0, 3), (2, 3)], [(0, 1), (1, 2)]),
    "N": ([(0, 3), (0, 0), (2, 3), (2, 0)], [(0, 1), (1, 2), (2, 3)]),
    "Z": ([(0, 0), (2, 0), (0, 3), (2, 3)], [(0, 1), (1, 2), (2, 3)]),
}


def letter(name, random, noise=0.15, shift=0):
    """A drawing of a letter, with its vertices in any order."""
    points, arcs = STROKES[name]
    order = random.permutation(len(points))
    x, y = (np.array(points) + shift + random.normal(0, noise, (len(points), 2)))[order].T
    return AttributedGraph(len(points), np.argsort(order)[arcs], vertex_attributes={"x": x, "y": y})


def letters(count, seed=0, **options):
    random = np.random.default_rng(seed)
    classes = list(STROKES) * count
    return [letter(name, random, **options) for name in classes], np.array(classes)


def random_graph(random, count, directed=False, density=0.45):
    """A graph with loops, an order of arcs, and every kind of attribute."""
    pairs = itertools.product(range(count), repeat=2)
    arcs = [
        (i, j) for i, j in pairs if (directed or i <= j) and random.random() < density / (1 + 2 * (i == j))
    ]
    arcs = [pair if directed or random.random() < 0.5 else pair[::-1] for pair in arcs]
    return AttributedGraph(
        count,
        arcs,
        vertex_attributes={
            "kind": random.choice(["a", "b", "7"], count),
            "hue": random.random(count) * 360,
            "place": random.normal(size=(count, 2)),
        },
        arc_attributes={"bond": random.integers(1, 3, len(arcs))},
        directed=directed,
        circular={"hue": 360},
        arc_order=random.random((len(arcs), 2)),
    )


def mappings(n, m):
    """Every mapping of n vertices into m, or to -1."""
    for mapping in itertools.product(range(-1, m), repeat=n):
        taken = [p for p in mapping if p >= 0]
        if len(set(taken)) == len(taken):
            yield mapping


def arc_numbers(arcs, directed):
    numbers = {(i, j): number for number, (i, j) in enumerate(arcs.tolist())}
    return numbers if directed else numbers | {(j, i): number for (i, j), number in numbers.items()}


def arc_images(graph, target_arcs, mapping):
    """The target's arc under each of the graph's, or None."""
    numbers = arc_numbers(target_arcs, graph.directed)
    return [numbers.get((mapping[i], mapping[j])) for i, j in graph.arcs.tolist()]


def edit_cost(graph, other, mapping, costs):
    """The cost of a mapping between two `random_graph`s, with weights on every attribute."""
    a = graph.vertex_attributes
    b = other.vertex_attributes
    weights = costs.vertex_substitution
    total = costs.vertex * (graph.vertex_count + other.vertex_count - 2 * sum(p >= 0 for p in mapping))
    for i, p in enumerate(mapping):
        if p >= 0:
            turn = min(abs(a["hue"][i] - b["hue"][p]), 360 - abs(a["hue"][i] - b["hue"][p]))
            total += math.hypot(weights["hue"] * turn, *weights["place"] * (a["place"][i] - b["place"][p]))
            total += weights["kind"] * (a["kind"][i] != b["kind"][p])
    total += costs.arc * (graph.arc_count + other.arc_count)
    for arc, image in enumerate(arc_images(graph, other.arcs, mapping)):
        if image is not None:
            difference = abs(graph.arc_attributes["bond"][arc] - other.arc_attributes["bond"][image])
            total += min(costs.arc_substitution["bond"] * difference - 2 * costs.arc, 0)
    return total


def keeps_order(graph, target_arcs, target_order, mapping):
    """Whether the matched arcs around each vertex are a rotation of the target's."""
    images = arc_images(graph, target_arcs, mapping)
    for vertex in range(graph.vertex_count):
        around = sorted(
            (
                graph.arc_order[arc, ends.index(vertex)],
                target_order[image, target_arcs[image].tolist().index(mapping[vertex])],
            )
            for arc, (ends, image) in enumerate(zip(graph.arcs.tolist(), images, strict=True))
            if image is not None and ends.count(vertex) == 1
        )
        ranks = [rank for _, rank in around]
        if ranks and not any(ranks[start:] + ranks[:start] == sorted(ranks) for start in range(len(ranks))):
            return False
    return True


def assert_same(graph, other):
    assert (graph.vertex_count, graph.directed) == (other.vertex_count, other.directed)
    np.testing.assert_array_equal(graph.arcs, other.arcs)
    for count, mine, theirs in (
        (graph.vertex_count, graph.vertex_attributes, other.vertex_attributes),
        (graph.arc_count, graph.arc_attributes, other.arc_attributes),
    ):
        assert not count or mine.keys() == theirs.keys()
        for name in mine if count else ():
            np.testing.assert_array_equal(mine[name], theirs[name])
    assert not graph.vertex_count or graph.circular == other.circular
    if graph.arc_count:
        np.testing.assert_array_equal(graph.arc_order, other.arc_order)


def damaged(content, random):
    """The bytes with a few changed, left out, repeated or swapped for a telling token."""
    tokens = [
        b"",
        b"-1",
        b"nan",
        b"inf",
        b"1e999",
        b"9" * 30,
        b'"',
        b"<",
        b"\n",
        b",",
        b"null",
        b"[]",
        b"0",
        b"x",
    ]
    for _ in range(random.integers(1, 4)):
        start = random.integers(len(content) + 1)
        stop = start + random.choice([0, 1, 1, 1, 2, 20])
        middle = [tokens[random.integers(len(tokens))], random.bytes(1), content[start:stop] * 2][
            random.choice([0, 0, 1, 2])
        ]
        content = content[:start] + middle + content[stop:]
    return content
