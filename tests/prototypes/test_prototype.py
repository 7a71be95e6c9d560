import itertools
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from support.graphs import arc_images, keeps_order, letters, mappings, random_graph

from vitrail import AttributedGraph, InputError, match
from vitrail.prototypes.learning.costs import PrototypeCosts
from vitrail.prototypes.prototype import Prototype

COSTS = PrototypeCosts(weights=(1, 0.7, 0.3, 0.11, 0.2, 0.07, 0.13, 0.05), floor=0.01)


def worded(random, directed):
    """A graph with categories alone, whose probabilities are plain frequencies."""
    graph = random_graph(random, random.integers(1, 5), directed, 0.6)
    vertices = {"kind": graph.vertex_attributes["kind"]}
    arcs = {"bond": graph.arc_attributes["bond"].astype(str)}
    return replace(graph, vertex_attributes=vertices, arc_attributes=arcs, circular={})


def outcomes(graph, labels):
    """The value of each vertex and arc that a labelled graph holds."""
    arcs = [tuple(pair if graph.directed else sorted(pair)) for pair in np.array(labels)[graph.arcs].tolist()]
    return dict(zip(labels, graph.vertex_attributes["kind"], strict=True)), dict(
        zip(arcs, graph.arc_attributes["bond"], strict=True)
    )


def paper_terms(graph, mapping, members, labels):
    """Eq. 2 to 7, counted straight from the `outcomes` of the graphs of a prototype."""
    own = outcomes(graph, [labels[p] if p >= 0 else 100 + i for i, p in enumerate(mapping)])
    terms = np.zeros(8)
    for side in (0, 1):
        held = [member[side] for member in members]
        known = set().union(*(member[side] for member in members))
        for element in known | set(own[side]):
            if side and not set(element) <= set(own[0]):
                continue
            able = [member[side] for member in members if not side or set(element) <= set(member[0])]
            probability = (
                np.mean([each.get(element) == own[side].get(element) for each in able]) if able else 0
            )
            terms[side] += math.log(max(probability, COSTS.floor)) / math.log(COSTS.floor)
        for first, second in itertools.permutations(known, 2):
            state = (first in own[side], second in own[side])
            if all((first in each, second in each) != state for each in held) and state != (False, True):
                term, share = {(True, True): (2, 0.5), (True, False): (4, 1), (False, False): (6, 0.5)}[state]
                terms[term + side] += share
    return terms * COSTS.weights


@pytest.mark.parametrize("planar", [False, True])
def test_the_eight_term_distance_equals_brute_force(planar):
    random = np.random.default_rng(int(planar))
    seen = np.zeros(8)
    for attempt in range(24):
        graph, *graphs = (worded(random, attempt % 2) for _ in range(4))
        labellings = [random.permutation(5)[: each.vertex_count].tolist() for each in graphs]
        prototype = Prototype(graphs, labellings, density="histogram", costs=COSTS)
        members = list(map(outcomes, graphs, labellings))
        labels = prototype.labels.tolist()
        allowed = mappings(graph.vertex_count, prototype.vertex_count)
        allowed = [
            each
            for each in allowed
            if not planar or keeps_order(graph, prototype.arcs, prototype.arc_order, each)
        ]
        result = match(graph, prototype, planar=planar)
        assert result.optimal
        assert result.cost == pytest.approx(
            min(paper_terms(graph, each, members, labels).sum() for each in allowed)
        )
        terms = list(result.terms.values())
        np.testing.assert_allclose(terms, paper_terms(graph, result.mapping, members, labels), atol=1e-6)
        seen += terms
    assert seen.all()


def test_relations_and_probabilities_are_those_of_the_graphs():
    graphs = [AttributedGraph(2, [(0, 1)]), AttributedGraph(2), AttributedGraph(2, [(0, 1)])]
    prototype = Prototype(graphs, [(0, 1), (0, 1), (0, 9)])
    antagonism, occurrence, existence = (np.argwhere(each).tolist() for each in prototype.vertex_relations)
    assert (antagonism, occurrence) == ([[1, 2], [2, 1]], [[1, 0], [2, 0]])
    assert len(existence) == 6
    assert prototype.arc_relations.antagonism.tolist() == [[False, True], [True, False]]
    assert prototype.vertex_probability.tolist() == [1, 2 / 3, 1 / 3]
    assert prototype.arc_probability.tolist() == [0.5, 1]


@pytest.mark.parametrize("density", ["smooth", "histogram"])
def test_merging_equals_learning_from_all_the_graphs(density):
    random = np.random.default_rng(5)
    query, *graphs = (random_graph(random, 4) for _ in range(7))
    labellings = [random.permutation(8)[:4] for _ in graphs]
    first, second, whole = (
        Prototype(graphs[part], labellings[part], density=density)
        for part in (np.s_[:2], np.s_[2:], np.s_[:])
    )
    assert match(query, first.merge(second), costs=COSTS).terms == pytest.approx(
        match(query, whole, costs=COSTS).terms
    )


def test_prototypes_without_a_common_labelling_merge_by_a_match():
    first, second = (Prototype([graph]) for graph in letters(2, noise=0.02)[0][1::3])
    merged = first.merge(second, match(second.mean_graph(), first).mapping)
    assert (merged.vertex_count, merged.arc_probability.tolist()) == (4, [1, 1, 1])
    assert first.merge(second, [-1] * 4).vertex_count == 8


def test_a_prototype_keeps_the_order_of_its_graphs_arcs():
    def star(leaves):
        arcs = [(0, leaf) for leaf in leaves]
        return AttributedGraph(5, arcs, arc_order=[(place, 0) for place in range(len(leaves))])

    graphs = [star([3, 1, 4]), star([4, 2, 3]), star([1, 4, 2, 3])]
    prototype = Prototype(graphs)
    assert all(keeps_order(graph, prototype.arcs, prototype.arc_order, range(5)) for graph in graphs)
    assert None not in arc_images(graphs[2], prototype.arcs, range(5))
    assert not keeps_order(star([1, 3, 4]), prototype.arcs, prototype.arc_order, range(5))


def test_a_prototype_is_drawn_and_pickled():
    graphs, _ = letters(1)
    prototype = Prototype(graphs[1:])
    cost = match(graphs[0], prototype).cost
    assert match(graphs[0], pickle.loads(pickle.dumps(prototype))).cost == cost
    assert prototype.draw(size=80).min() < 100
    assert prototype._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("labellings", [[(0, 0)], [(0,)], [(0.5, 1)], [(-2, 1)], []])
def test_a_bad_labelling_is_refused(labellings):
    with pytest.raises(InputError, match="labelling"):
        Prototype([AttributedGraph(2)], labellings)
