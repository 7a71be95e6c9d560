import numpy as np
from support.graphs import letters

from vitrail.prototypes.matching.edit import EditCosts, edit_distances
from vitrail.prototypes.neighbours import NeighbourClassifier


def test_neighbours_vote_as_the_distances_say():
    (graphs, classes) = letters(8, noise=1)
    (asked, _) = letters(8, seed=1, noise=1)
    costs = EditCosts(vertex_substitution={"x": 1, "y": 1})
    nearest = classes[np.argsort(edit_distances(asked, graphs, costs=costs)[0])[:, :3]]
    found = NeighbourClassifier(3, costs=costs, work=100_000).fit(graphs, classes).predict_proba(asked)
    np.testing.assert_allclose(found, (nearest[..., None] == np.unique(classes)).mean(axis=1), atol=1e-5)
