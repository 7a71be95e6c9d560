"""The recogniser's pipeline. Each stage is a function that can be called alone."""

from dataclasses import dataclass

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.recognition.attributes import Regions
from vitrail.recognition.budget import Budget
from vitrail.recognition.checking import check, look_again, polish, without_mirror_images
from vitrail.recognition.competition import Winner, compete
from vitrail.recognition.confidence import objections, rate_unverified
from vitrail.recognition.labelling import Ranking, label_scene
from vitrail.recognition.poses import propose
from vitrail.recognition.relations import links_between, no_links
from vitrail.recognition.scene import Graph, Scene, find_outlines, list_labels

POSES = Budget(180, -2.0, 2500)  # by their merit


@dataclass(frozen=True, eq=False)
class Search:
    """What each stage made of one picture."""

    regions: Regions
    candidates: Array
    ranking: Ranking
    proposals: Array  # as the graph proposed them
    checked: Array  # those that passed screening, aligned and rated
    winners: list[Winner]


def search(scene: Scene, outlines: Array | None = None) -> Search:
    """Run every stage, on the given outlines (sorted top to bottom) or on the picture's level sets."""
    labels, method = scene.catalogue.labels, scene.method
    regions, candidates = graph = list_labels(scene, find_outlines(scene) if outlines is None else outlines)
    links = (
        links_between(candidates, regions, labels, scene.spread)
        if method.relaxation
        else no_links(candidates)
    )
    ranking = label_scene(candidates, links, labels, method)
    proposals = propose(candidates, ranking, links, labels, int(method.poses or POSES.most(scene.pyramid)))
    proposals = proposals[: method.poses or POSES.count(proposals["merit"], scene.pyramid)]
    checked, winners = (
        _on_pixels(scene, proposals, graph) if method.verification else _on_graph(scene, proposals)
    )
    return Search(regions, candidates, ranking, proposals, checked, winners)


def _on_pixels(scene: Scene, proposals: Array, graph: Graph) -> tuple[Array, list[Winner]]:
    checked = check(scene, proposals, graph)
    if scene.method.second_look:
        checked = joined([checked, look_again(scene, checked, graph)])
    winners = compete(checked, scene.catalogue, objections(checked, scene.limits.colour))
    winners = without_mirror_images(scene, checked, winners)
    polish(scene, checked, winners)
    return checked, winners


def _on_graph(scene: Scene, proposals: Array) -> tuple[Array, list[Winner]]:
    rated = rate_unverified(proposals)
    return rated, compete(rated, scene.catalogue, np.zeros(len(rated)))
