"""What makes a classifier of graphs one of scikit-learn's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.matching.packing import checked_graphs


class GraphClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose `X` is a list of graphs. Subclasses give `fit` and `predict_proba`."""

    @checked_keywords
    def predict(self, X: Iterable[AttributedGraph]) -> Array:
        """The likeliest class of each graph.

        Args:
            X: The graphs.

        Returns:
            (graphs,) entries of `classes_`.
        """
        probabilities = self.predict_proba(X)
        predicted: Array = self.classes_[probabilities.argmax(axis=1)]
        return predicted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def checked_examples(
    graphs: Iterable[AttributedGraph], classes: ArrayLike
) -> tuple[list[AttributedGraph], Array]:
    """At least one graph, and a class for each: all names, or all whole numbers."""
    listed = checked_graphs(graphs)
    labels = np.array(np.asarray(classes).tolist())
    if not listed or labels.shape != (len(listed),):
        raise InputError(
            f"give one class for each of one or more graphs, not {labels.size} for {len(listed)}"
        )
    if labels.dtype.kind not in "Ubiuf" or (labels.dtype.kind == "f" and (labels % 1 != 0).any()):
        raise InputError("classes must be names or whole numbers")
    if labels.dtype.kind == "U" and (labels == "").any():
        raise InputError(
            f"{listed[int((labels == '').argmax())]!r} has no class: every graph to learn from needs one"
        )
    return listed, labels
