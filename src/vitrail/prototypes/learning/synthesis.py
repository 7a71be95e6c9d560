"""Ways to put graphs into prototypes. Each changes a `Membership` for some graphs, such as one class."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.prototypes.learning.costs import Density, PrototypeCosts, Scales
from vitrail.prototypes.learning.membership import WORK, Membership, Space
from vitrail.prototypes.learning.structure import align
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import Layout, Packed
from vitrail.prototypes.matching.pairwise import Matches, SearchLimit, match_many

Linkage: TypeAlias = Literal["single", "complete"]

FOLDS = 5  # a graph is labelled again against the other folds, as against itself it would never move
SAMPLE = 150  # graphs that are all compared with each other, to learn a threshold or scales without classes
LEAST_SAMPLE = 10
SAMPLE_ELEMENTS = 20_000  # vertices and arcs in a sample of large graphs
GROWTH_DIVISOR = 3  # while prototypes grow, a batch is a third of the graphs that are in them
BATCH_DIVISOR = 100  # and in dynamic clustering, a hundredth
MAX_LINKED_GRAPHS = 5_000


def grow(space: Space, membership: Membership, chosen: Array, seeds: int) -> None:
    """Start from the first `seeds` graphs, and let the others join, in ever larger batches."""
    done = seeds
    while done < len(chosen):
        batch = chosen[done : done + max(1, done // GROWTH_DIVISOR)]
        space.place(membership, chosen[:done], batch)
        done += len(batch)


def refine(space: Space, membership: Membership, chosen: Array) -> None:
    """Take each graph out, and let it join again."""
    for fold in range(min(FOLDS, len(chosen)) if len(chosen) > 2 else 0):
        space.place(membership, np.delete(chosen, np.s_[fold::FOLDS]), chosen[fold::FOLDS])


def cluster_in_turn(
    space: Space, membership: Membership, chosen: Array, threshold: float, done: int = 1
) -> None:
    """Dynamic clustering: each graph in turn joins the nearest prototype, or starts a new one.

    Past a few hundred graphs, one in a hundred are placed at a time, which keeps the time nearly linear.
    """
    while done < len(chosen):
        batch = chosen[done : done + max(1, done // BATCH_DIVISOR)]
        space.place(membership, chosen[:done], batch, threshold)
        done += len(batch)


def cluster_by_linkage(
    space: Space, membership: Membership, chosen: Array, threshold: float, linkage: Linkage
) -> None:
    """Hierarchical clustering. Two clusters take their common labelling from the pair that links them."""
    if len(chosen) > MAX_LINKED_GRAPHS:
        raise InputError(
            f"hierarchical clustering takes up to {MAX_LINKED_GRAPHS:,} graphs: cluster dynamically"
        )
    if len(chosen) < 2:
        return
    distances = _mutual_distances(space, chosen)
    clusters = [[place] for place in range(len(chosen))]
    for first, second, height, _ in hierarchy.linkage(squareform(distances, checks=False), linkage):
        if height > threshold:
            break
        staying = clusters[int(first)]
        joining = clusters[int(second)]
        between = distances[np.ix_(staying, joining)]
        row, column = np.unravel_index(
            between.argmin() if linkage == "single" else between.argmax(), between.shape
        )
        anchor = chosen[[staying[row]]]
        link = chosen[[joining[column]]]
        mapping = _match_apart(space, link, anchor).mapping
        moved = space.rows(chosen[joining])
        old = membership.labels[space.rows(link)][mapping != NULL]
        new = membership.labels[space.rows(anchor)][mapping[mapping != NULL]]
        renamed = np.arange(len(membership.labels))
        renamed[old] = new
        membership.labels[moved] = renamed[membership.labels[moved]]
        membership.prototype_of[chosen[joining]] = membership.prototype_of[anchor]
        clusters.append(staying + joining)


def usual_threshold(space: Space) -> float:
    """Halfway from the usual distance to a graph's nearest neighbour to that between any two."""
    sample = _sample(space.graphs)
    if len(sample) < 3:
        return np.inf
    distances = _mutual_distances(space, sample)
    np.fill_diagonal(distances, np.nan)
    return float(np.median(np.nanmin(distances, axis=1)) + np.nanmedian(distances)) / 2


def space_of(
    graphs: Packed, layout: Layout, density: Density, costs: PrototypeCosts, membership: Membership | None
) -> Space:
    """The graphs under the scales that a membership shows, or under guessed ones."""
    alignment = membership.aligned(graphs, np.arange(len(graphs)))[1] if membership else None
    scales = Scales.learn(graphs, layout, density, alignment)
    return Space(scales.encode(graphs), scales, costs)


def space_without_classes(graphs: Packed, layout: Layout, density: Density, costs: PrototypeCosts) -> Space:
    """The graphs under the scales that each one and its nearest neighbour show."""
    space = space_of(graphs, layout, density, costs, None)
    sample = _sample(graphs)
    if len(sample) < 3:
        return space
    costs_apart = _match_apart(space, sample, sample).cost
    np.fill_diagonal(costs_apart, np.inf)
    nearest = sample[costs_apart.argmin(axis=1)]
    mappings = [
        _match_apart(space, sample[[place]], nearest[[place]]).mapping for place in range(len(sample))
    ]
    own = [np.arange(count) for count in np.diff(graphs.structure.vertex_starts)[nearest]]
    pairs = graphs.take(np.concatenate([sample, nearest]))
    alignment = align(pairs.structure, np.tile(np.arange(len(sample)), 2), np.concatenate(mappings + own))
    scales = Scales.learn(pairs, layout, density, alignment)
    return replace(space, graphs=scales.encode(graphs), scales=scales)


def _sample(graphs: Packed) -> Array:
    """Fewer of large graphs, whose pairs cost more."""
    count = int(np.clip(SAMPLE_ELEMENTS / (graphs.structure.sizes.mean() + 1), LEAST_SAMPLE, SAMPLE))
    return np.sort(np.random.default_rng(0).permutation(len(graphs))[:count])


def _match_apart(space: Space, chosen: Array, targets: Array) -> Matches:
    """Match graphs to others, listed in rising order, each of which is taken as a prototype."""
    return match_many(
        space.graphs.take(chosen),
        space.prototypes(Membership.apart(space.graphs), targets),
        SearchLimit(WORK),
    )


def _mutual_distances(space: Space, chosen: Array) -> Array:
    one_way = space.distances(_match_apart(space, chosen, chosen), chosen)
    mean: Array = (one_way + one_way.T) / 2
    return mean
