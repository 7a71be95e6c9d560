"""Prototypes from graphs without classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.learning.blas import one_blas_thread
from vitrail.prototypes.learning.costs import Density, PrototypeCosts
from vitrail.prototypes.learning.membership import Grouping, Space
from vitrail.prototypes.learning.synthesis import (
    cluster_by_linkage,
    cluster_in_turn,
    space_without_classes,
    usual_threshold,
)
from vitrail.prototypes.matching.packing import checked_graphs, layout_of, pack
from vitrail.prototypes.prototype import Prototype

Clusterer: TypeAlias = Literal["dynamic", "single", "complete"]


@dataclass(frozen=True, eq=False)
class Clustering:
    """Graphs in clusters, and each cluster's prototype."""

    labels: Array  # (graphs,) the cluster of each
    prototypes: list[Prototype]
    threshold: float  # the one that was used

    def __repr__(self) -> str:
        return f"Clustering({len(self.labels)} graphs, {len(self.prototypes)} prototypes)"


@one_blas_thread()
def cluster_graphs(
    graphs: Iterable[AttributedGraph],
    method: Clusterer = "dynamic",
    *,
    threshold: float | None = None,
    density: Density = "smooth",
    costs: PrototypeCosts | None = None,
) -> Clustering:
    """Find prototypes among graphs.

    Args:
        method: "dynamic" takes the graphs in their order, and each joins the nearest prototype or starts one.
            "single" and "complete" are the linkages of hierarchical clustering.
        threshold: The largest distance at which to join: a cost, as a share of the graph's cost as clutter.
            Higher gives fewer prototypes. By default it is learned.
        costs: Only the first-order terms count here, as a prototype of few graphs has every relation.
    """
    listed = checked_graphs(graphs)
    if not listed:
        raise InputError("there are no graphs to cluster")
    layout = layout_of(listed)
    space = space_without_classes(pack(listed, layout), layout, density, costs or PrototypeCosts())
    threshold = usual_threshold(space) if threshold is None else threshold
    grouping = cluster(space, [np.arange(len(listed))], method, threshold)
    labels = np.unique(grouping.prototype_of, return_inverse=True)[1]
    return Clustering(labels, prototypes_of(listed, space, grouping), threshold)


def cluster(space: Space, groups: list[Array], method: Clusterer, threshold: float) -> Grouping:
    """Cluster each group of graphs on its own."""
    if method not in ("dynamic", "single", "complete"):
        raise InputError(f"the clustering method must be 'dynamic', 'single' or 'complete', not {method!r}")
    if not threshold >= 0:
        raise InputError(f"threshold must be a number from 0 up, not {threshold}")
    grouping = Grouping.apart(space.graphs)
    for members in groups:
        if method == "dynamic":
            cluster_in_turn(space, grouping, members, threshold)
        else:
            cluster_by_linkage(space, grouping, members, threshold, method)
    return grouping


def prototypes_of(graphs: list[AttributedGraph], space: Space, grouping: Grouping) -> list[Prototype]:
    """A grouping's prototypes, in the order of their numbers."""
    labellings = np.split(grouping.labels, space.graphs.structure.vertex_starts[1:-1])
    groups = (np.flatnonzero(grouping.prototype_of == number) for number in np.unique(grouping.prototype_of))
    pruning = grouping.pruning(space.graphs)
    return [
        Prototype(
            [graphs[k] for k in group],
            [labellings[k] for k in group],
            costs=space.costs,
            scales=space.scales,
            pruning=pruning,
        )
        for group in groups
    ]
