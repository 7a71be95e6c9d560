from threadpoolctl import threadpool_info, threadpool_limits

import vitrail
from vitrail.prototypes.learning import densities
from vitrail.prototypes.learning.blas import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if "scipy_openblas" in pool["prefix"]}


def test_learning_uses_one_thread_and_then_gives_the_others_back(monkeypatch):
    seen = set()
    solve = densities.linalg.eigh
    monkeypatch.setattr(densities.linalg, "eigh", lambda *given: seen.update(threads()) or solve(*given))
    graphs = [vitrail.AttributedGraph(1, vertex_attributes={"x": [x]}) for x in range(4)]
    with threadpool_limits(2):
        vitrail.PrototypeClassifier().fit(graphs, [0, 0, 1, 1]).partial_fit(graphs[:1], [0])
        vitrail.cluster_graphs(graphs)
        assert (seen, threads()) == ({1}, {2})


def test_blocks_may_end_in_any_order():
    with threadpool_limits(2):
        first = one_blas_thread()
        second = one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
