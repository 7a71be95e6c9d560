"""Links, against a search of all pairs."""

import numpy as np
from support.stages import scene_graph

from vitrail.recognition.propose.relations import PERFECT, _disagreement, links_between


def test_the_sweep_links_what_a_search_of_all_pairs_does():
    nodes, candidates, labels = scene_graph()
    candidates = candidates[candidates["log_ratio"] > 0]
    links = links_between(candidates, nodes, labels)
    outlines = nodes[candidates["region"]]
    table = np.zeros((len(candidates),) * 2)
    table[np.repeat(np.arange(len(table)), np.diff(links.starts)), links.other] = links.compatibility
    models = labels["model"][candidates["label"]]
    expected = np.zeros_like(table)
    scales = outlines["radius"] / labels["radius"][candidates["label"]]
    near = (
        np.abs(outlines["centre"][:, None] - outlines["centre"]).max(2) <= 4.5 * outlines["radius"][:, None]
    )
    near &= (scales[:, None] < 1.65 * scales) & (scales < 1.65 * scales[:, None])
    for i, j in np.argwhere(
        near & (models[:, None] == models) & (outlines["radius"][:, None] > outlines["radius"])
    ):
        disagreement = _disagreement(candidates[i], candidates[j], nodes, labels)
        expected[i, j] = expected[j, i] = PERFECT * np.exp(-disagreement / 2) * (disagreement < 11)
    assert np.count_nonzero(expected) > 100
    np.testing.assert_allclose(table, expected, atol=0.05)
