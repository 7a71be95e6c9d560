"""Non-maximum suppression, against comparing all poses."""

import numpy as np
from support.finding import library
from support.stages import scene_graph

from vitrail.recognition.propose.poses import lone_proposals
from vitrail.recognition.verify.refinement import unchecked
from vitrail.recognition.verify.suppression import shortlist


def test_the_shortlist_is_what_comparing_all_poses_gives():
    _, candidates, labels = scene_graph()
    proposals = unchecked(lone_proposals(candidates, labels))
    catalogue = library().catalogue
    kept = []
    proposals["odds"] = proposals["score"]
    hulls = catalogue.hulls_of(proposals)
    boxes = catalogue.boxes_of(proposals)
    for i in np.argsort(-proposals["odds"]):
        size = (boxes[i, 2:] - boxes[i, :2]).max()
        here = np.array(kept, int)[np.abs(boxes[kept] - boxes[i]).max(1) < 0.25 * size]
        alike = np.abs(hulls[here] - hulls[i]).max((1, 2)) < 0.08 * size
        if len(here) < 3 and not (alike & (proposals["model"][here] == proposals["model"][i])).any():
            kept.append(i)
    assert 0 < len(kept) < len(proposals)
    assert shortlist(proposals, catalogue, 3).tolist() == kept
