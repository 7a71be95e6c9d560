"""Prototypes from graphs without classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.learning.blas import one_blas_thread
from vitrail.prototypes.learning.costs import Density, PrototypeCosts
from vitrail.prototypes.learning.membership import Membership, Space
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
    """Graphs in clusters, and each cluster's prototype.

    Attributes:
        labels: (graphs,) the cluster of each graph, from 0 up.
        prototypes: The prototype of each cluster.
        threshold: The threshold that was given or learned.
    """

    labels: Array
    prototypes: list[Prototype]
    threshold: float

    def __repr__(self) -> str:
        return f"Clustering({len(self.labels)} graphs, {len(self.prototypes)} prototypes)"


@one_blas_thread()
@checked_keywords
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
        graphs: At least one.
        method: "dynamic" takes the graphs in their order, and each joins the nearest prototype or starts one.
            "single" and "complete" are the linkages of hierarchical clustering.
        threshold: The largest distance at which to join: a cost, as a share of the graph's cost as clutter.
            Higher gives fewer prototypes. By default it is learned.
        density: "smooth", or the paper's fuzzy "histogram".
        costs: Only the first-order terms count here, as a prototype of few graphs has every relation.

    Returns:
        The cluster of each graph, and the prototype of each cluster.

    >>> graphs = [AttributedGraph(1, vertex_attributes={"x": [x]}) for x in (0.0, 0.1, 0.2, 5.0, 5.1, 5.2)]
    >>> cluster_graphs(graphs).labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    check_choice("method", method, get_args(Clusterer))
    listed = checked_graphs(graphs)
    if not listed:
        raise InputError("there are no graphs to cluster")
    layout = layout_of(listed)
    space = space_without_classes(pack(listed, layout), layout, density, costs or PrototypeCosts())
    threshold = usual_threshold(space) if threshold is None else threshold
    membership = cluster(space, [np.arange(len(listed))], method, threshold)
    labels = np.unique(membership.prototype_of, return_inverse=True)[1]
    return Clustering(labels, prototypes_of(listed, space, membership), threshold)


def cluster(space: Space, groups: list[Array], method: Clusterer, threshold: float) -> Membership:
    """Cluster each group of graphs on its own."""
    if not threshold >= 0:
        raise InputError(f"threshold must be a number from 0 up, not {threshold}")
    membership = Membership.apart(space.graphs)
    for members in groups:
        if method == "dynamic":
            cluster_in_turn(space, membership, members, threshold)
        else:
            cluster_by_linkage(space, membership, members, threshold, method)
    return membership


def prototypes_of(graphs: list[AttributedGraph], space: Space, membership: Membership) -> list[Prototype]:
    """A membership's prototypes, in the order of their numbers."""
    labellings = np.split(membership.labels, space.graphs.structure.vertex_starts[1:-1])
    groups = (
        np.flatnonzero(membership.prototype_of == number) for number in np.unique(membership.prototype_of)
    )
    pruning = membership.pruning(space.graphs)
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
