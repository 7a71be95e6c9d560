"""The baseline: k nearest neighbours by edit distance."""

import itertools
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.estimator import GraphClassifier, checked_examples
from vitrail.prototypes.matching.edit import EditCosts, edit_blocks
from vitrail.prototypes.matching.packing import CATEGORICAL, Column, Packed, layout_of, pack, pack_like, spans
from vitrail.prototypes.matching.pairwise import SearchLimit, match_many

NEIGHBOURS = (1, 3, 5)
VERTEX_COSTS = (0.4, 1.2)  # where two values are usually about 1.4 apart
ARC_COSTS = (0.15, 0.5, 1.2)
TRIAL_WORK = 1e8  # table entries for trying one choice of costs
LEAST_TRIED = 10  # graphs
MAX_TRIED = 300
TIE_BREAK = 1e-6  # added to the nearest neighbour's vote, and half as much to each next one's


@checked_keywords
class NeighbourClassifier(GraphClassifier):
    """A scikit-learn classifier in which the nearest graphs vote. A tie goes to the class of the nearest.

    Args:
        k: How many vote. By default the best of 1, 3 and 5 on the training graphs, each left out in turn.
        costs: Edit costs with weights. By default attributes are weighed by their spread, and the costs of
            inserting are chosen as k is.
        work: The effort for each pair, as in `edit_distances`. With 0, an assignment and a local search.

    Attributes:
        classes_: The classes, sorted.
        k_: The k in use.
        costs_: The costs in use.

    >>> graphs = [AttributedGraph(1, vertex_attributes={"x": [x]}) for x in (0.0, 0.1, 0.2, 5.0, 5.1, 5.2)]
    >>> NeighbourClassifier(k=1).fit(graphs[::2], ["low", "low", "high"]).predict(graphs[3:4]).tolist()
    ['high']
    """

    def __init__(self, k: int | None = None, *, costs: EditCosts | None = None, work: int = 0) -> None:
        self.k = k
        self.costs = costs
        self.work = work

    @checked_keywords
    def fit(self, X: Iterable[AttributedGraph], y: ArrayLike) -> Self:
        """Keep the graphs, and choose what was left open.

        Args:
            X: The graphs.
            y: The class of each: all names, or all whole numbers.

        Returns:
            The classifier itself.
        """
        graphs, labels = checked_examples(X, y)
        if self.k is not None and not 1 <= self.k <= len(graphs):
            raise InputError(f"k must be from 1 to the {len(graphs)} graphs, not {self.k}")
        self.classes_, self._classes = np.unique(labels, return_inverse=True)
        self._layout = layout_of(graphs)
        packed = pack(graphs, self._layout)
        self.costs_, self.k_ = self._choose(packed)
        self._blocks = edit_blocks(packed, self._layout, self.costs_)
        return self

    @checked_keywords
    def predict_proba(self, X: Iterable[AttributedGraph]) -> Array:
        """How likely each class is for each graph.

        Args:
            X: The graphs.

        Returns:
            (graphs, classes) shares of the vote, in the order of `classes_`.
        """
        check_is_fitted(self, "classes_")
        graphs = pack_like(X, self._layout)
        return self._votes(
            match_many(graphs, self._blocks, SearchLimit(int(self.work), self.k_, 0.0)).cost, self.k_
        )

    def _votes(self, distances: Array, k: int) -> Array:
        nearest = self._classes[np.argsort(distances, axis=1, kind="stable")[:, :k]]
        votes = np.zeros((len(distances), len(self.classes_)))
        weights = 1 + TIE_BREAK * 0.5 ** np.arange(k)
        np.add.at(votes, (np.arange(len(votes))[:, None], nearest), weights / weights.sum())
        return votes

    def _choose(self, graphs: Packed) -> tuple[EditCosts, int]:
        vertex = _weights(graphs.vertex_values, self._layout.vertex)
        arc = _weights(graphs.arc_values, self._layout.arc)
        choices = [
            EditCosts(
                vertex=missing,
                arc=missing_arc,
                vertex_substitution=vertex,
                arc_substitution={name: weight * missing_arc for name, weight in arc.items()},
            )
            for missing, missing_arc in itertools.product(VERTEX_COSTS, ARC_COSTS)
        ]
        choices = [self.costs] if self.costs else choices
        counts = [int(self.k)] if self.k else [k for k in NEIGHBOURS if k < len(graphs)] or [1]
        if len(choices) == len(counts) == 1:
            return choices[0], counts[0]
        sizes = graphs.structure.sizes + 1
        tried = np.random.default_rng(0).permutation(len(graphs))[
            : int(np.clip(TRIAL_WORK / sizes.mean() / sizes.sum(), LEAST_TRIED, MAX_TRIED))
        ]
        right = []
        for costs in choices:
            blocks = edit_blocks(graphs, self._layout, costs)
            distances = match_many(graphs.take(tried), blocks, SearchLimit(0, max(counts) + 1, 0.0)).cost
            distances[np.arange(len(tried)), tried] = np.inf
            right += [
                (self._votes(distances, k).argmax(axis=1) == self._classes[tried]).sum() for k in counts
            ]
        return list(itertools.product(choices, counts))[int(np.argmax(right))]


def _weights(values: Array, columns: tuple[Column, ...]) -> dict[str, float]:
    """Weights under which the attributes of one element count alike, and have a spread of 1 together."""
    weights = {}
    for column, span in spans(columns):
        observed = values[~np.isnan(values[:, span]).any(axis=1), span]
        if column.period == CATEGORICAL:
            weights[column.name] = 1.0
        elif (
            len(observed)
            and (spread := column.period / 4 or np.sqrt(observed.var(axis=0).sum()))
            > 1e-12 * np.abs(observed).max()
        ):
            weights[column.name] = float(1 / spread)
    share = np.sqrt(
        max(
            sum((~np.isnan(values[:, span.start])).sum() for _, span in spans(columns)) / max(len(values), 1),
            1,
        )
    )
    return {name: float(weight / share) for name, weight in weights.items()}
