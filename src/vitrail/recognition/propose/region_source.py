"""The paper's source of poses: regions take labels, neighbours relax them, and groups give poses."""

from dataclasses import dataclass

import numpy as np

from vitrail.core.arrays import joined
from vitrail.recognition.features.descriptors import Regions
from vitrail.recognition.features.outlines import OUTLINE, Outlines, outline_of, polygons_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.propose.candidates import Candidates, Effort
from vitrail.recognition.propose.poses import gather_members, grouped_proposals, lone_proposals
from vitrail.recognition.propose.proposals import Proposals, Source
from vitrail.recognition.propose.relations import links_between, no_links
from vitrail.recognition.propose.relaxation import Ranking, label_scene
from vitrail.recognition.propose.scene_graph import find_outlines, list_labels, listed
from vitrail.recognition.query import Budget, Query

POSES = Budget(180, -2.0, 2500)  # by their score
THOROUGH = Effort(visits=64, max_cost=0.7, compared=200, kept=14)


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A scene's regions after relaxation, with the poses that they propose. It is a `Support`."""

    query: Query
    regions: Regions
    candidates: Candidates
    ranking: Ranking
    proposals: Proposals

    def gather(self, proposals: Proposals) -> None:
        catalogue = self.query.catalogue
        boxes = catalogue.boxes_of(proposals)
        gather_members(proposals, boxes, self.candidates, self.regions.outlines, catalogue.regions)

    def relabel(self, places: Proposals) -> Proposals:
        """A look-alike, even wrongly rotated, aligns the parts that it shares with the true model.

        Those give a frame free of leaks and hidden parts, in which a long list of labels is affordable.
        """
        catalogue = self.query.catalogue
        outlines = [np.zeros(0, OUTLINE)]
        for place in places:
            anchors = catalogue.regions.outlines.take(np.unique(catalogue.anchors[place["model"]]))
            outlines += map(outline_of, posed(polygons_of(anchors), place["pose"]))
        return lone_proposals(listed(self.query, joined(outlines), THOROUGH).candidates, catalogue.regions)


def label_regions(query: Query, outlines: Outlines | None = None) -> LabelledGraph:
    """Label the given outlines, which are sorted top to bottom, or else the picture's level sets."""
    labels = query.catalogue.regions
    method = query.method
    regions, candidates = list_labels(query, find_outlines(query) if outlines is None else outlines)
    if method.relaxation:
        links = links_between(candidates, regions, labels, query.parallel_map)
    else:
        links = no_links(candidates)
    ranking = label_scene(candidates, links, labels, method)
    most = int(method.poses or POSES.most(query.pyramid))
    proposals = grouped_proposals(candidates, ranking, links, labels, most)
    proposals = proposals[: method.poses or POSES.count(proposals["score"], query.pyramid)]
    proposals["source"] = Source.REGIONS
    return LabelledGraph(query, regions, candidates, ranking, proposals)
