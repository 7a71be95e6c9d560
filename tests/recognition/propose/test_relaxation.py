"""The labelling of a scene, against the dense equations."""

import numpy as np
import pytest
from support.finding import library, pose_error
from support.stages import POSE, scene_graph

from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Method
from vitrail.recognition.propose.poses import grouped_proposals
from vitrail.recognition.propose.relations import links_between, no_links
from vitrail.recognition.propose.relaxation import ITERATIONS, LONE_SUPPORT, NULL_WEIGHT, label_scene


def test_relaxation_labels_the_object_nulls_the_clutter_and_proposes_its_pose_first():
    nodes, candidates, labels = scene_graph()
    links = links_between(candidates, nodes, labels)
    ranking = label_scene(candidates, links, labels, Method())
    sure = candidates[ranking.probability > 0.5]
    expected = posed(labels["centre"][sure["label"]], POSE)
    right = np.linalg.norm(expected - nodes["centre"][sure["region"]], axis=1) < 5
    assert right.sum() >= 6
    assert (~right).sum() < 0.03 * len(nodes)
    best = grouped_proposals(candidates, ranking, links, labels, 5)[0]
    assert (library().models[best["model"]].name, best["count"] >= 6) == ("window", True)
    assert pose_error(best["pose"], POSE) < 2
    unrelaxed = label_scene(candidates, no_links(candidates), labels, Method(relaxation=False))
    assert len(ranking.order) < len(unrelaxed.order) == len(candidates)


@pytest.mark.parametrize("squared", [False, True])
def test_the_labelling_follows_the_papers_equations(squared):
    nodes, candidates, labels = scene_graph()
    candidates = candidates[candidates["log_ratio"] > -1]
    links = links_between(candidates, nodes, labels)
    compatibility = np.zeros((len(candidates),) * 2)
    compatibility[np.repeat(np.arange(len(candidates)), np.diff(links.starts)), links.other] = (
        links.compatibility
    )
    same_node = candidates["region"][:, None] == candidates["region"]
    weight = np.exp(candidates["log_ratio"].astype(float))
    null_weight = NULL_WEIGHT
    for _ in range(ITERATIONS + 1):
        total = same_node @ weight + null_weight
        probability = weight / total  # eq. 10, and then eq. 7
        null = null_weight / total
        support = LONE_SUPPORT + compatibility @ probability  # eq. 8
        weight = probability ** (1 + squared) * support
        null_weight = null ** (1 + squared)
    ranking = label_scene(candidates, links, labels, Method(pruning=False, squared=squared))
    assert (probability > 0.5).sum() >= 6
    np.testing.assert_allclose(ranking.probability, probability, atol=2e-3)
