import pytest
from sklearn.metrics import adjusted_rand_score
from support.graphs import letters

from vitrail import AttributedGraph
from vitrail.prototypes.clustering import cluster_graphs
from vitrail.prototypes.learning.costs import PAPER_COSTS


@pytest.mark.parametrize("options", [{}, {"density": "histogram", "costs": PAPER_COSTS, "threshold": 0.35}])
@pytest.mark.parametrize("method", ["dynamic", "single", "complete"])
def test_clustering_finds_the_classes_and_a_common_labelling(method, options):
    graphs, classes = letters(8, noise=0.03)
    found = cluster_graphs(graphs, method, **options)
    assert adjusted_rand_score(classes, found.labels) == 1
    assert sorted((each.vertex_count, len(each.arcs)) for each in found.prototypes) == [
        (3, 2),
        (4, 3),
        (4, 3),
    ]


def test_single_linkage_follows_a_chain_that_complete_linkage_breaks():
    chain = [AttributedGraph(1, vertex_attributes={"x": [x]}) for x in range(12)]
    counts = [len(cluster_graphs(chain, method).prototypes) for method in ("single", "complete")]
    assert counts[0] == 1 < counts[1]
