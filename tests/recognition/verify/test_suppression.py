"""Non-maximum suppression, against comparing all poses."""

import numpy as np
import pytest
from support.finding import library
from support.stages import scene_graph

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.features.sweep import sweep_of
from vitrail.recognition.geometry import overlaps
from vitrail.recognition.propose.poses import lone_proposals
from vitrail.recognition.propose.proposals import bare_proposals
from vitrail.recognition.verify.refinement import unchecked
from vitrail.recognition.verify.suppression import _overlapping, shortlist, suppress


def test_the_shortlist_is_what_comparing_all_poses_gives():
    _, candidates, labels = scene_graph()
    proposals = unchecked(lone_proposals(candidates, labels))
    catalogue = library().catalogue
    kept = []
    proposals["promise"] = proposals["score"]
    proposals["upright"] = np.cos(np.arctan2(proposals["pose"][:, 1, 0], proposals["pose"][:, 0, 0]))
    upright = proposals["upright"] > 0.92
    hulls = catalogue.hulls_of(proposals)
    boxes = catalogue.boxes_of(proposals)
    for i in np.argsort(-proposals["promise"], kind="stable"):
        size = (boxes[i, 2:] - boxes[i, :2]).max()
        here = np.array(kept, int)[np.abs(boxes[kept] - boxes[i]).max(1) < 0.25 * size]
        alike = np.abs(hulls[here] - hulls[i]).max((1, 2)) < 0.08 * size
        twins = alike & (proposals["model"][here] == proposals["model"][i])
        far_better = proposals["promise"][here] > proposals["promise"][i] + (7 if upright[i] else 3.5)
        models = set(proposals["model"][here])
        hope = not far_better.any() or (len(models) == 1 and proposals["model"][i] not in models)
        if (upright[here].sum() if upright[i] else len(here)) <= 3 and not twins.any() and hope:
            kept.append(i)
    assert 0 < len(kept) < len(proposals)
    assert shortlist(proposals, catalogue, 3).tolist() == kept


@pytest.mark.parametrize("seed", range(3))
def test_every_overlapping_pair_is_listed(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-50, 900, (200, 2))
    boxes = np.c_[corners, corners + np.exp(rng.uniform(1, 5.5, (200, 2)))]
    pairs = np.reshape(_overlapping(boxes, sweep_of(corners)), (-1, 2)).tolist()
    expected = {(i, j) for i in range(200) for j in np.flatnonzero(overlaps(boxes[i], boxes)) if i < j}
    assert {tuple(sorted(pair)) for pair in pairs} == expected


def ring(pen):
    pen.ellipse((0, 250, 499, 749), None, samples.BLACK, 50)


def ring_with_tail(pen):
    ring(pen)
    pen.line([(499, 500), (960, 500), (960, 260), (700, 260), (700, 740)], samples.BLACK, 50)


def winners(*placed, rivalry=(0, 0)):
    """Of poses given as (model, shift, logit), each as (model, logit)."""
    models = vitrail.Library(
        {
            "ring": samples.drawing(ring),
            "tail": samples.drawing(ring_with_tail),
            "twin": samples.drawing(ring),
        }
    )
    names, shifts, logits = zip(*placed, strict=True)
    poses = [[[1, 0, shift], [0, 1, 0], [0, 0, 1]] for shift in shifts]
    checked = unchecked(bare_proposals([models.names.index(name) for name in names], poses))
    checked["logit"] = checked["identity"] = checked["kin"] = logits
    return [
        (names[one.pose], round(one.logit, 1))
        for one in suppress(checked, models.catalogue, np.array(rivalry))
    ]


def test_a_likely_whole_wins_over_its_part_and_an_unlikely_one_does_not():
    assert winners(("ring", 0, 5), ("tail", 0, 3)) == [("tail", 3)]
    assert winners(("ring", 0, 5), ("tail", 0, -1)) == [("ring", 5)]


def test_likely_objects_may_overlap_if_each_has_edges_of_its_own():
    assert winners(("ring", 0, 5), ("ring", 35, 3)) == [("ring", 5), ("ring", 3)]
    assert winners(("ring", 0, 5), ("ring", 35, -1)) == [("ring", 5)]
    assert winners(("ring", 0, 5), ("ring", 2, 3)) == [("ring", 5)]


def test_an_unlikely_place_goes_to_the_pose_that_sees_a_look_alike_there():
    catalogue = vitrail.Library({"ring": samples.drawing(ring)}).catalogue
    checked = unchecked(bare_proposals([0, 0], [[[1, 0, shift], [0, 1, 0], [0, 0, 1]] for shift in (0, 35)]))
    checked["logit"] = -3, -5
    for kin, expected in ((-1, 4), 1), ((-1, 0), 0):
        checked["kin"] = kin
        assert [winner.pose for winner in suppress(checked, catalogue, np.zeros(2))] == [expected]


def test_only_a_look_alike_at_the_place_changes_a_confidence():
    assert winners(("ring", 0, 5), ("twin", 0, 5), rivalry=(-2, 3)) == [("ring", 3)]
    assert winners(("ring", 0, 5), ("twin", 0, -4), rivalry=(-2, 3)) == [("ring", 5)]
    assert winners(("ring", 0, 5), ("twin", 500, 4), rivalry=(-2, 3)) == [("ring", 5), ("twin", 4)]
