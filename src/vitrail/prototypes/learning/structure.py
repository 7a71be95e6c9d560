"""Graphs under a common labelling, counted up into the structure of their prototypes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import MAX_MATCHED_ARCS, MAX_MATCHED_VERTICES, Structure


class Pruning(NamedTuple):
    """Which elements a prototype keeps.

    Attributes:
        rare: A vertex must be in this share of the prototype's graphs.
        vertices: Only the commonest so many vertices are kept.
        arcs: Only the commonest so many arcs are kept.
    """

    rare: float = 0.0
    vertices: int = MAX_MATCHED_VERTICES
    arcs: int = MAX_MATCHED_ARCS


KEEP_ALL = Pruning()


@dataclass(frozen=True, eq=False)
class GraphAlignment:
    """Which prototype element each element of the graphs is an outcome of.

    The elements of all the prototypes are numbered through, as `structure` lays them out.
    """

    structure: Structure
    members: Array  # (prototypes,) the graphs in each
    labels: Array  # (vertices,) counted within the prototype, without gaps; or NULL
    vertex_of: Array  # (vertices,) or NULL
    arc_of: Array  # (arcs,) or NULL
    vertex_seen: Array  # (prototype vertices,) the graphs that hold it
    arc_seen: Array  # (prototype arcs,)
    ends_seen: Array  # (prototype arcs,) the graphs that hold both its ends


def align(
    graphs: Structure, prototype_of: Array, labels: Array, pruning: Pruning = KEEP_ALL
) -> GraphAlignment:
    """Count graphs into their prototypes. Vertices with one label are one vertex; NULL ones are left out."""
    owner = prototype_of[graphs.vertex_owner]
    span = int(labels.max(initial=0)) + 1
    members = np.bincount(prototype_of)
    count = len(members)
    least = pruning.rare * members
    keys, vertex_of, vertex_seen = _tally(
        owner * span + labels, owner, labels != NULL, least, pruning.vertices
    )
    vertex_starts = starts_of(np.bincount(keys // span, minlength=count))
    ends = vertex_of[graphs.ends + graphs.vertex_starts[graphs.arc_owner, None]]
    if not graphs.directed:
        ends.sort(axis=1)
    joins = ends[:, 0] * len(keys) + ends[:, 1]
    inside = (ends != NULL).all(axis=1)
    pairs, arc_of, arc_seen = _tally(joins, prototype_of[graphs.arc_owner], inside, 0 * least, pruning.arcs)
    ends = np.stack(np.divmod(pairs, max(len(keys), 1)), axis=1)
    arc_owner = keys[ends[:, 0]] // span
    arc_starts = starts_of(np.bincount(arc_owner, minlength=count))
    local_ends = (ends - vertex_starts[arc_owner, None]).astype(np.int32)
    presence = _presence(vertex_of, _ranks(prototype_of, prototype_of)[graphs.vertex_owner], len(keys))
    return GraphAlignment(
        Structure(vertex_starts, arc_starts, local_ends, graphs.directed),
        members,
        np.where(vertex_of == NULL, NULL, vertex_of - vertex_starts[owner]),
        vertex_of,
        arc_of,
        vertex_seen,
        arc_seen,
        np.bitwise_count(presence[ends[:, 0]] & presence[ends[:, 1]]).sum(axis=1, dtype=np.int64),
    )


def _tally(keys: Array, owner: Array, counted: Array, least: Array, most: int) -> tuple[Array, Array, Array]:
    """The distinct keys that are common enough, which of them each key is (or NULL), and their counts."""
    distinct, first, inverse, seen = np.unique(keys[counted], True, True, True)
    prototype = owner[counted][first]
    kept = (seen >= least[prototype]) & (_ranks(prototype, -seen) < most)
    index = np.full(len(keys), NULL)
    index[counted] = np.where(kept, np.cumsum(kept) - 1, NULL)[inverse]
    return distinct[kept], index, seen[kept]


def _ranks(group: Array, key: Array) -> Array:
    """Each item's place within its group, by rising key."""
    order = np.lexsort((key, group))
    ranks = np.empty(len(group), np.int64)
    ranks[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return ranks


def _presence(vertex_of: Array, member: Array, count: int) -> Array:
    """A bitset for each prototype vertex, of the graphs that hold it."""
    words = int(member.max(initial=0)) // 64 + 1
    bits = np.zeros((count + 1, words), np.uint64)  # NULL lands in the last row.
    np.bitwise_or.at(bits, (vertex_of, member // 64), np.uint64(1) << (member % 64).astype(np.uint64))
    return bits
