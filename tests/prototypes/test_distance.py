import _thread
import itertools
import math
import signal
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.graphs import edit_cost, keeps_order, mappings, random_graph

from vitrail import AttributedGraph, InputError, match
from vitrail.prototypes import distance
from vitrail.prototypes.matching.edit import EditCosts, edit_distances

COSTS = EditCosts(
    vertex=0.9,
    arc=0.6,
    vertex_substitution={"hue": 0.005, "place": 0.4, "kind": 0.3},
    arc_substitution={"bond": 1.5},
)


def small_pairs(count, seed):
    random = np.random.default_rng(seed)
    for _ in range(count):
        directed = random.random() < 0.5
        yield tuple(random_graph(random, random.integers(6), directed, 0.6) for _ in range(2))


def bare(count, seed):
    graph = random_graph(np.random.default_rng(seed), count, density=0.3)
    return AttributedGraph(count, graph.arcs[graph.arcs[:, 0] != graph.arcs[:, 1]])


def test_a_triangle_is_four_edits_from_four_joined_vertices():
    triangle, four = (AttributedGraph(n, list(itertools.combinations(range(n), 2))) for n in (3, 4))
    result = match(triangle, four)
    assert (result.cost, result.lower_bound, result.optimal) == (4, 4, True)
    assert (result.terms["vertices"], result.terms["arcs"]) == (1, 3)


@pytest.mark.parametrize("planar", [False, True])
def test_edit_distance_equals_brute_force(planar):
    for graph, other in small_pairs(80, planar):
        allowed = mappings(graph.vertex_count, other.vertex_count)
        allowed = [
            each for each in allowed if not planar or keeps_order(graph, other.arcs, other.arc_order, each)
        ]
        result = match(graph, other, costs=COSTS, planar=planar)
        assert result.optimal
        assert tuple(result.mapping) in allowed
        assert result.cost == pytest.approx(min(edit_cost(graph, other, each, COSTS) for each in allowed))
        assert result.cost == pytest.approx(edit_cost(graph, other, result.mapping, COSTS))


def test_a_search_that_pauses_at_every_node_finds_the_same(monkeypatch):
    pairs = list(small_pairs(40, 2))
    expected = [match(*pair, costs=COSTS).cost for pair in pairs]
    monkeypatch.setattr(distance, "SLICE_WORK", 1)
    monkeypatch.setattr(distance, "SMALL_PAIR", 0)
    for pair, cost in zip(pairs, expected, strict=True):
        assert match(*pair, costs=COSTS).cost == pytest.approx(cost)
        cut = match(*pair, costs=COSTS, time_limit=0)
        assert cut.lower_bound - 1e-9 <= cost <= cut.cost + 1e-9
        assert cut.optimal == (cut.lower_bound == cut.cost)


@pytest.mark.parametrize("method", distance.METHODS[1:])
def test_an_approximation_gives_a_real_mapping_and_a_true_bound(method):
    dearer = 0
    for graph, other in small_pairs(60, 3):
        exact = match(graph, other, costs=COSTS).cost
        result = match(graph, other, costs=COSTS, method=method, threshold=0.5)
        assert result.cost == pytest.approx(edit_cost(graph, other, result.mapping, COSTS))
        assert result.lower_bound - 1e-9 <= exact <= result.cost + 1e-9
        assert not result.optimal or result.cost == pytest.approx(exact)
        assert match(graph, other, costs=COSTS, method=method, threshold=0).cost == pytest.approx(exact)
        dearer += result.cost > exact + 1e-9
    assert dearer


@pytest.mark.parametrize("method", distance.METHODS)
def test_a_shuffled_copy_is_found(method):
    random = np.random.default_rng(4)
    graph = random_graph(random, 40, density=0.1)
    order = random.permutation(40)
    result = match(graph.subgraph(order), graph, costs=COSTS, method=method)
    assert (result.cost, result.mapping.tolist(), result.optimal) == (0, order.tolist(), True)


def test_many_distances_equal_single_ones():
    graphs = [random_graph(np.random.default_rng(seed), seed % 6, seed == 4) for seed in range(8)]
    distances, bounds = edit_distances(graphs, costs=COSTS)
    expected = [[match(a.to_directed(), b, costs=COSTS).cost for b in graphs] for a in graphs]
    np.testing.assert_allclose(distances, expected, atol=1e-9)
    np.testing.assert_array_equal(distances, bounds)


def test_costs_can_be_unit_or_functions():
    graph, other = (AttributedGraph(2, [(0, 1)], vertex_attributes={"a": a}) for a in ([1, 2], [2, 1.25]))
    assert match(graph, other).cost == 1
    assert (
        match(graph, other, costs=EditCosts(vertex_substitution=lambda u, v: abs(u["a"] - v["a"]))).cost
        == 0.25
    )
    assert match(graph, other, costs=EditCosts(vertex_substitution=lambda u, v: math.inf)).cost == 6


def test_a_mirror_image_breaks_the_order_of_arcs():
    star, mirrored = (
        AttributedGraph(
            4,
            [(0, 1), (0, 2), (0, 3)],
            vertex_attributes={"a": list("oxyz")},
            arc_order=[(k, 0) for k in ranks],
        )
        for ranks in ((0, 1, 2), (2, 1, 0))
    )
    assert (match(star, mirrored).cost, match(star, mirrored, planar=True).cost) == (0, 2)


def test_a_search_that_runs_out_of_time_says_so_and_beats_the_assignment_bound():
    graph = bare(30, 0)
    other = bare(30, 1)
    result = match(graph, other, time_limit=0.05)
    degrees = [np.sort(np.bincount(each.arcs.ravel(), minlength=30)) for each in (graph, other)]
    assert not result.optimal
    assert np.abs(degrees[0] - degrees[1]).sum() / 2 <= result.lower_bound < result.cost
    assert result.cost < (graph.arc_count + other.arc_count) / 2


def test_no_slice_is_begun_that_would_end_past_the_time_limit(monkeypatch):
    graph = bare(30, 0)
    other = bare(30, 1)
    clock = [0]
    advance = distance.advance
    match(graph, other, time_limit=0)

    def slowly(*arguments):
        clock[0] += 4
        advance(*arguments)

    monkeypatch.setattr(distance, "advance", slowly)
    monkeypatch.setattr(distance, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    assert not match(graph, other, time_limit=10).optimal
    assert clock == [8]


def test_ctrl_c_stops_a_search():
    graph = bare(30, 0)
    other = bare(30, 1)
    match(graph, other, time_limit=0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    start = time.monotonic()
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        match(graph, other, time_limit=60)
    assert time.monotonic() - start < 50


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (AttributedGraph(100_000), {}, "past the limit"),
        (AttributedGraph(2, [(0, 1), (1, 0)]), {}, "several arcs"),
        (AttributedGraph(2, [(0, 1)]), {"planar": True}, "arc_order"),
        (AttributedGraph(1, vertex_attributes={"x": [1]}), {"costs": COSTS}, "the graphs have x"),
        (AttributedGraph(1), {"method": "fast"}, "method is 'fast'"),
        (AttributedGraph(1), {"time_limit": math.nan}, "time_limit"),
        ("a.gxl", {}, "not a str"),
    ],
)
def test_what_cannot_be_matched_is_refused(graph, options, message):
    with pytest.raises(InputError, match=message):
        match(graph, graph, **options)
