"""Groups and their poses, against plain searches and least squares."""

import numpy as np
from support.finding import library
from support.stages import scene_graph

from vitrail.recognition.options import Method
from vitrail.recognition.propose.poses import (
    AXES_WEIGHT,
    ROUND_AXES_WEIGHT,
    gather_members,
    grouped_proposals,
    lone_proposals,
)
from vitrail.recognition.propose.relations import links_between
from vitrail.recognition.propose.relaxation import label_scene


def test_members_are_those_that_a_search_of_all_candidates_finds():
    nodes, candidates, labels = scene_graph()
    near = lone_proposals(candidates[np.argsort(-candidates["log_ratio"])[:200]], labels)
    everywhere = near.copy()
    gather_members(near, library().catalogue.boxes_of(near), candidates, nodes, labels)
    gather_members(everywhere, np.tile([-1e4, -1e4, 1e4, 1e4], (200, 1)), candidates, nodes, labels)
    assert near["count"].max() >= 6
    assert np.array_equal(near["members"], everywhere["members"])


def test_a_groups_pose_is_the_least_squares_fit_to_its_members():
    nodes, candidates, labels = scene_graph()
    links = links_between(candidates, nodes, labels)
    proposals = grouped_proposals(
        candidates, label_scene(candidates, links, labels, Method()), links, labels, 30
    )
    assert proposals["count"].max() >= 6
    for proposal in proposals:
        known = []
        seen = []
        for member in candidates[proposal["members"][: proposal["count"]]]:
            shape = labels[member["label"]]
            weight = np.sqrt(ROUND_AXES_WEIGHT if labels[member["label"]]["round"] else AXES_WEIGHT)
            rows = np.vstack([np.c_[weight * shape["axes"].T, [0, 0]], [*shape["centre"], 1]])
            known.append(rows)
            seen.append(rows @ member["pose"].T)
        fitted = np.linalg.lstsq(np.vstack(known), np.vstack(seen))[0].T
        np.testing.assert_allclose(proposal["pose"][:2], fitted, atol=0.02)
