"""The recogniser's pipeline: propose poses, then verify them."""

from collections.abc import Callable
from dataclasses import dataclass

from vitrail.core.arrays import Array, joined
from vitrail.recognition.propose.copies import exact_copies
from vitrail.recognition.propose.proposals import Proposals
from vitrail.recognition.propose.region_source import LabelledGraph, label_regions
from vitrail.recognition.query import Query
from vitrail.recognition.verify.cascade import unverified, verify
from vitrail.recognition.verify.network import Weights, shipped
from vitrail.recognition.verify.suppression import Winner

# Each takes the picture and its labelled graph, and gives poses.
SOURCES: tuple[Callable[[Query, LabelledGraph], Proposals], ...] = (
    lambda query, graph: graph.proposals,
    lambda query, graph: exact_copies(query),
)


@dataclass(frozen=True, eq=False)
class Search:
    """What each stage made of one picture."""

    graph: LabelledGraph
    proposals: Proposals
    checked: Array  # those that passed screening, aligned and scored
    winners: list[Winner]


def search(query: Query, outlines: Array | None = None, weights: Weights | None = None) -> Search:
    """Run every stage, on the given outlines (sorted top to bottom) or on the picture's level sets."""
    graph = label_regions(query, outlines)
    proposals = propose(query, graph)
    verdicts = (
        verify(query, proposals, graph, weights or shipped())
        if query.method.verification
        else unverified(query, proposals)
    )
    return Search(graph, proposals, *verdicts)


def propose(query: Query, graph: LabelledGraph) -> Proposals:
    """The poses of every source."""
    return joined([source(query, graph) for source in SOURCES])
