"""The paper's source of poses: nodes take labels, neighbours relax them, and groups give poses."""

from dataclasses import dataclass

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.recognition.features.descriptors import Regions
from vitrail.recognition.features.edges import EdgeMap
from vitrail.recognition.features.nodes import Nodes, region_nodes
from vitrail.recognition.features.outlines import OUTLINE, SAMPLES, Outlines, outline_of, polygons_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.propose.candidates import Candidates, Effort
from vitrail.recognition.propose.islands import island_proposals
from vitrail.recognition.propose.piece_lists import PieceLists, list_pieces
from vitrail.recognition.propose.piece_poses import best_fitted, with_contours
from vitrail.recognition.propose.poses import gather_members, grouped_proposals, lone_proposals
from vitrail.recognition.propose.proposals import Proposals
from vitrail.recognition.propose.relations import Links, links_between, no_links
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
    if pieces:
        nodes, candidates = _with_pieces(query, nodes, candidates, pieces)
    links = (
        links_between(candidates, nodes, labels, query.parallel_map)
        if method.relaxation
        else no_links(candidates)
    )
    ranking = label_scene(candidates, links, labels, method)
    proposals = _poses_of_regions(query, candidates, ranking, links)
    if pieces:
        others = _poses_of_pieces(query, candidates, ranking, links, pieces.edges)
        proposals = joined([_without_doubtful(query, proposals, pieces.edges), others])
    return LabelledGraph(query, regions, nodes, candidates, ranking, proposals)


def _with_pieces(
    query: Query, nodes: Nodes, candidates: Candidates, pieces: PieceLists
) -> tuple[Nodes, Candidates]:
    added = pieces.candidates.copy()
    added["region"] += len(nodes)
    added["label"] += len(query.catalogue.regions.facts)
    return joined([nodes, pieces.nodes]), joined([candidates, added])


def _groups(
    query: Query, candidates: Candidates, ranking: Ranking, links: Links, of_pieces: bool, most: int
) -> Proposals:
    labels = query.catalogue.labels
    order = ranking.order[labels["piece"][candidates["label"][ranking.order]] == of_pieces]
    return grouped_proposals(candidates, ranking._replace(order=order), links, labels, most)


def _poses_of_regions(query: Query, candidates: Candidates, ranking: Ranking, links: Links) -> Proposals:
    asked = query.method.poses
    proposals = _groups(query, candidates, ranking, links, False, int(asked or POSES.most(query.pyramid)))
    return proposals[: asked or POSES.count(proposals["score"], query.pyramid)]


def _poses_of_pieces(
    query: Query, candidates: Candidates, ranking: Ranking, links: Links, edges: EdgeMap
) -> Proposals:
    rough = _groups(query, candidates, ranking, links, True, len(candidates))
    return best_fitted(query, joined([rough, island_proposals(query, edges)]), edges)[: query.method.poses]


def _without_doubtful(query: Query, proposals: Proposals, edges: EdgeMap) -> Proposals:
    """Drop the weaker poses of regions whose contour does not fit."""
    doubted = (np.arange(len(proposals)) >= (query.method.poses or POSES.least)) & (proposals["score"] < SURE)
    doubted[doubted] = ~with_contours(query, proposals.compress(doubted), edges)
    return proposals.compress(~doubted)
