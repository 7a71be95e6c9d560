"""The paper's source of poses: regions take labels, neighbours relax them, and groups give poses."""

from dataclasses import dataclass

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.recognition.features.descriptors import Regions
from vitrail.recognition.features.nodes import Nodes, region_nodes
from vitrail.recognition.features.outlines import OUTLINE, SAMPLES, Outlines, outline_of, polygons_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.propose.candidates import Candidates, Effort
from vitrail.recognition.propose.piece_lists import list_pieces
from vitrail.recognition.propose.piece_poses import best_fitted, with_contours
from vitrail.recognition.propose.poses import gather_members, grouped_proposals, lone_proposals
from vitrail.recognition.propose.proposals import Proposals
from vitrail.recognition.propose.relations import links_between, no_links
from vitrail.recognition.propose.relaxation import Ranking, label_scene
from vitrail.recognition.propose.scene_graph import find_outlines, list_labels, listed
from vitrail.recognition.query import Budget, Query

POSES = Budget(180, -2.0, 2500)  # by their score
SURE = 8.0  # the score from which a pose of regions is verified even if its contour does not fit
THOROUGH = Effort(visits=64, max_cost=0.7, compared=200, kept=14)
_CIRCLE = np.column_stack([wave(2 * np.pi * np.arange(SAMPLES) / SAMPLES) for wave in (np.cos, np.sin)])


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A scene's graph after relaxation, with the poses that it proposes. It is a `Support`."""

    query: Query
    regions: Regions
    nodes: Nodes  # the regions, and then the pieces of contour
    all_candidates: Candidates  # in that order
    ranking: Ranking
    proposals: Proposals

    @property
    def candidates(self) -> Candidates:
        """Those of the regions."""
        return self.all_candidates[
            : np.searchsorted(self.all_candidates["region"], len(self.regions.outlines))
        ]

    def gather(self, proposals: Proposals) -> None:
        catalogue = self.query.catalogue
        gather_members(
            proposals, catalogue.boxes_of(proposals), self.all_candidates, self.nodes, catalogue.labels
        )

    def relabel(self, places: Proposals) -> Proposals:
        """A look-alike, even wrongly rotated, aligns the parts that it shares with the true model.

        Those give a frame free of leaks and hidden parts, in which a long list of labels is affordable.
        """
        catalogue = self.query.catalogue
        outlines = [np.zeros(0, OUTLINE)]
        for place in places:
            anchors = np.unique(catalogue.anchors[place["model"]])
            outlines += map(
                outline_of,
                posed(polygons_of(catalogue.regions.outlines.take(anchors[anchors >= 0])), place["pose"]),
            )
        return lone_proposals(listed(self.query, joined(outlines), THOROUGH).candidates, catalogue.labels)

    def outlines_of(self, members: Array) -> tuple[Array, Array]:
        """Some candidates' nodes as polygons, in the model's picture and in the scene. A piece is a disc."""
        candidates = self.all_candidates[members]
        catalogue = self.query.catalogue
        known = _polygons(candidates["label"], catalogue.labels, catalogue.regions.outlines)
        return known, _polygons(candidates["region"], self.nodes, self.regions.outlines)


def _polygons(chosen: Array, nodes: Nodes, outlines: Outlines) -> Array:
    polygons: Array = nodes["centre"][chosen, None] + nodes["radius"][chosen, None, None] * _CIRCLE
    polygons[chosen < len(outlines)] = polygons_of(outlines.take(chosen[chosen < len(outlines)]))
    return polygons


def label_regions(query: Query, outlines: Outlines | None = None) -> LabelledGraph:
    """Label a picture's level sets and pieces of contour, or else the given outlines alone."""
    labels = query.catalogue.labels
    method = query.method
    pieces = list_pieces(query) if method.pieces and outlines is None else None
    if outlines is None:
        outlines = find_outlines(query) if method.regions else np.zeros(0, OUTLINE)
    regions, candidates = list_labels(query, outlines)
    nodes = region_nodes(*regions)
    region_count = len(candidates)
    if pieces:
        candidates = joined([candidates, pieces.candidates])
        candidates["region"][region_count:] += len(nodes)
        candidates["label"][region_count:] += len(query.catalogue.regions.facts)
        nodes = joined([nodes, pieces.nodes])
    links = (
        links_between(candidates, nodes, labels, query.parallel_map)
        if method.relaxation
        else no_links(candidates)
    )
    ranking = label_scene(candidates, links, labels, method)
    most = int(method.poses or POSES.most(query.pyramid))
    proposals = grouped_proposals(
        candidates, ranking._replace(order=ranking.order[ranking.order < region_count]), links, labels, most
    )
    proposals = proposals[: method.poses or POSES.count(proposals["score"], query.pyramid)]
    if pieces and not method.poses:
        doubted = (np.arange(len(proposals)) >= POSES.least) & (proposals["score"] < SURE)
        doubted[doubted] = ~with_contours(query, proposals.compress(doubted), pieces.edges)
        proposals = proposals.compress(~doubted)
    if pieces:
        order = ranking.order[ranking.order >= region_count]
        rough = grouped_proposals(candidates, ranking._replace(order=order), links, labels, len(order))
        proposals = joined([proposals, best_fitted(query, rough, pieces.edges)])
    return LabelledGraph(query, regions, nodes, candidates, ranking, proposals)
