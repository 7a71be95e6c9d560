import math

import numpy as np
import pytest
from support.graphs import mappings, random_graph

from vitrail.prototypes.matching.approximations import expanded_changes
from vitrail.prototypes.matching.packing import layout_of, pack
from vitrail.prototypes.matching.problem import Tables, problem_of


def neighbours(graph, vertex):
    return sorted({int(end) for arc in graph.arcs if vertex in arc for end in arc} - {vertex})


def slow_arc_change(problem, graph, other, ends, images):
    """What the other graph's arcs between two images add, when these two vertices take them."""
    total = 0.0
    for number, arc in enumerate(other.arcs.tolist()):
        if sorted(arc) == sorted(images):
            under = [ends[images.index(image)] for image in arc]
            own = [
                place
                for place, pair in enumerate(graph.arcs.tolist())
                if pair == under or (not graph.directed and pair == under[::-1])
            ]
            total += problem.arc_change[number, own[0] if own else graph.arc_count]
    return total


@pytest.mark.parametrize("seed", range(6))
def test_expanded_vertices_cost_what_their_best_pairing_of_neighbours_does(seed):
    random = np.random.default_rng(seed)
    graph, other = (random_graph(random, count, seed % 2, 0.6) for count in (4, 5))
    source, target = (pack([each], layout_of([graph, other])).structure for each in (graph, other))
    tables = Tables(random.random((5, 6)), random.random((graph.arc_count + 2, other.arc_count + 1)))
    problem = problem_of(source, 0, target, 0, tables)
    expected = problem.vertex_change.copy()
    for i, p in np.ndindex(expected.shape):
        around = neighbours(graph, i)
        images = neighbours(other, p)
        pairings = (
            [(j, images[place]) for j, place in zip(around, mapping, strict=True) if place >= 0]
            for mapping in mappings(len(around), len(images))
        )
        expected[i, p] += 0.5 * min(
            sum(
                problem.vertex_change[j, q] + slow_arc_change(problem, graph, other, (i, j), (p, q))
                for j, q in pairs
            )
            for pairs in pairings
        )
    assert (expected < problem.vertex_change).any()
    np.testing.assert_allclose(expanded_changes(problem, math.inf), expected)
