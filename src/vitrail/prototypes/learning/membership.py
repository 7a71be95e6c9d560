"""What every kind of synthesis works on: which prototype each graph is in, and under what labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrail.core.arrays import Array
from vitrail.prototypes.learning.costs import PrototypeBlock, PrototypeCosts, Scales
from vitrail.prototypes.learning.structure import GraphAlignment, Pruning, align
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import (
    MAX_MATCHED_ARCS,
    MAX_MATCHED_VERTICES,
    Packed,
    batches,
    rows_of,
)
from vitrail.prototypes.matching.pairwise import BLOCK_ELEMENTS, Matches, SearchLimit, match_many

WORK = 5_000  # for each pair, while learning: see `SearchLimit`
SPARE_VERTICES = 3  # a learned prototype has at most so many times its largest graph's
SPARE_ARCS = 6
SPARE_ELEMENTS = 4  # added to that graph's, so that the prototypes of tiny graphs have room too


@dataclass(eq=False)
class Membership:
    """Prototypes go by any numbers, and so do their vertices. Both arrays change as graphs are placed."""

    prototype_of: Array  # (graphs,) int64
    labels: Array  # (vertices,) int64, or NULL
    rare: float = 0.0  # see `Pruning`

    @staticmethod
    def apart(graphs: Packed) -> "Membership":
        """Each graph as a prototype of its own."""
        return Membership(np.arange(len(graphs)), np.arange(len(graphs.vertex_values)))

    def extended(self, graphs: Packed) -> "Membership":
        """A copy for more graphs, in which each new one is apart."""
        numbers = self.prototype_of.max() + 1 + np.arange(len(graphs) - len(self.prototype_of))
        labels = np.arange(len(self.labels), len(graphs.vertex_values))
        return Membership(np.append(self.prototype_of, numbers), np.append(self.labels, labels), self.rare)

    def pruning(self, graphs: Packed) -> Pruning:
        vertices, arcs = (int(np.diff(starts).max()) + SPARE_ELEMENTS for starts in graphs.structure[:2])
        most = min(SPARE_VERTICES * vertices, MAX_MATCHED_VERTICES), min(SPARE_ARCS * arcs, MAX_MATCHED_ARCS)
        return Pruning(self.rare, *most)

    def aligned(self, graphs: Packed, chosen: Array) -> tuple[Packed, GraphAlignment]:
        """The chosen graphs, and their prototypes in the order of their numbers."""
        members = graphs.take(chosen)
        rows = rows_of(graphs.structure.vertex_starts, chosen)
        number = np.unique(self.prototype_of[chosen], return_inverse=True)[1]
        return members, align(members.structure, number, self.labels[rows], self.pruning(graphs))


@dataclass(frozen=True, eq=False)
class Space:
    """Encoded graphs, and how they are compared."""

    graphs: Packed
    scales: Scales
    costs: PrototypeCosts

    def rows(self, chosen: Array) -> Array:
        """The vertices of some graphs."""
        return rows_of(self.graphs.structure.vertex_starts, chosen)

    def prototypes(self, membership: Membership, chosen: Array) -> list[PrototypeBlock]:
        """The prototypes that the chosen graphs make, in the order of their numbers, in blocks."""
        members, alignment = membership.aligned(self.graphs, chosen)
        runs = batches(alignment.structure.sizes, BLOCK_ELEMENTS)
        number = np.unique(membership.prototype_of[chosen], return_inverse=True)[1]
        parts = (
            membership.aligned(self.graphs, chosen[(run[0] <= number) & (number <= run[-1])]) for run in runs
        )
        return [
            PrototypeBlock(*part, self.scales, self.costs)
            for part in (parts if len(runs) > 1 else [(members, alignment)])
        ]

    def distances(self, found: Matches, chosen: Array) -> Array:
        """Costs as a share of what the chosen graphs cost as clutter, so that all sizes compare."""
        distances: Array = found.cost / np.maximum(self.clutter_costs(self.graphs.take(chosen)), 1e-9)
        return distances

    def clutter_costs(self, graphs: Packed) -> Array:
        """(graphs, 1) what each encoded graph costs when all its elements are inserted."""
        return match_many(graphs, self._empty_prototype, SearchLimit(0)).cost

    @cached_property
    def _empty_prototype(self) -> list[PrototypeBlock]:
        first = np.zeros(1, np.int64)
        return self.prototypes(Membership(first, np.full(len(self.graphs.vertex_values), NULL)), first)

    def place(
        self, membership: Membership, members: Array, newcomers: Array, threshold: float = np.inf
    ) -> None:
        """Let each newcomer join the nearest of the members' prototypes, or start one if all are too far."""
        numbers = np.unique(membership.prototype_of[members])
        membership.labels[self.rows(members)] = membership.aligned(self.graphs, members)[1].labels
        found = match_many(
            self.graphs.take(newcomers), self.prototypes(membership, members), SearchLimit(WORK, 1, 0.0)
        )
        rows = self.rows(newcomers)
        membership.labels[rows] = np.where(found.mapping == NULL, MAX_MATCHED_VERTICES + rows, found.mapping)
        nearest = numbers[found.cost.argmin(axis=1)]
        if threshold < np.inf:
            far = self.distances(found, newcomers).min(axis=1) > threshold
            nearest = np.where(far, membership.prototype_of.max() + np.cumsum(far), nearest)
        membership.prototype_of[newcomers] = nearest
