"""`PrototypeClassifier`: learn prototypes of each class, and classify graphs by matching them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.graphs.attributed import AttributedGraph
from vitrail.graphs.collection import members_of
from vitrail.prototypes.clustering import Clusterer, cluster, prototypes_of
from vitrail.prototypes.distance import METHODS, THRESHOLD, Method, prototype_pair, solve
from vitrail.prototypes.estimator import GraphClassifier, checked_examples
from vitrail.prototypes.learning.blas import one_blas_thread
from vitrail.prototypes.learning.costs import Density, PrototypeCosts
from vitrail.prototypes.learning.ensemble import Member, MemberClassifier, learn_ensemble, learn_scales, stack
from vitrail.prototypes.learning.membership import Membership, Space
from vitrail.prototypes.learning.rejection import distances_to_classes, learn_thresholds
from vitrail.prototypes.learning.synthesis import cluster_in_turn, grow, space_of, usual_threshold
from vitrail.prototypes.matching.packing import Packed, checked_graphs, layout_of, pack, pack_like
from vitrail.prototypes.prototype import Prototype, checked_labellings
from vitrail.prototypes.storage import Learned, load_learned, save_learned

Synthesis: TypeAlias = Literal["auto"] | Clusterer

FULL_WORK = 200_000  # table entries for one pair that is matched with more than its first-order costs
QUERY_BATCH = 1_000  # graphs that are packed at once


class _Comparison(NamedTuple):
    scores: Array  # (graphs, classes), highest for the likeliest
    distances: Array  # (graphs, classes), or zeros if they were not asked for


@checked_keywords
class PrototypeClassifier(GraphClassifier):
    """A scikit-learn classifier of `AttributedGraph`s. It learns its scales from the data.

    Args:
        synthesis: "auto" learns coarse and fine prototypes, and weighs them on held-out graphs. "dynamic",
            "single" and "complete" are the paper's clusterings, within each class.
        threshold: For those three, as in `cluster_graphs`.
        density: "smooth", or the paper's fuzzy "histogram".
        weights: K1 to K8, as in `PrototypeCosts`. The last six count when classifying, and not when learning.
        floor: The paper's K_pr, as in `PrototypeCosts`.
        method: How graphs are matched when classifying, as in `match`, with fixed work for each pair.
        planar: Whether they must then keep the order of their arcs.
        random_state: The seed of the order in which "auto" takes the graphs.

    Attributes:
        classes_: The classes, sorted.
        prototypes_: For each class, those of the ensemble's most weighted member, the largest first.

    >>> graphs = [AttributedGraph(1, vertex_attributes={"x": [x]}) for x in (0.0, 0.1, 0.2, 5.0, 5.1, 5.2)]
    >>> classifier = PrototypeClassifier().fit(graphs, ["low"] * 3 + ["high"] * 3)
    >>> classifier.save("levels.vitrail")
    >>> asked = AttributedGraph(1, vertex_attributes={"x": [4.9]})
    >>> PrototypeClassifier.load("levels.vitrail").predict([asked]).tolist()
    ['high']
    """

    def __init__(
        self,
        *,
        synthesis: Synthesis = "auto",
        threshold: float | None = None,
        density: Density = "smooth",
        weights: tuple[float, ...] = (1, 1, 0, 0, 0, 0, 0, 0),
        floor: float | None = None,
        method: Method = "exact",
        planar: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.synthesis = synthesis
        self.threshold = threshold
        self.density = density
        self.weights = weights
        self.floor = floor
        self.method = method
        self.planar = planar
        self.random_state = random_state

    @one_blas_thread()
    @checked_keywords
    def fit(
        self, X: Iterable[AttributedGraph], y: ArrayLike, labellings: Iterable[ArrayLike] | None = None
    ) -> Self:
        """Learn from graphs and their classes.

        Args:
            X: The graphs.
            y: The class of each: all names, or all whole numbers.
            labellings: As for `Prototype`, and common within each class. A class then has one prototype.

        Returns:
            The classifier itself.
        """
        graphs, labels = checked_examples(X, y)
        classes = np.unique(labels, return_inverse=True)[1]
        random = np.random.default_rng(self.random_state)
        layout = layout_of(graphs)
        costs = self._costs()
        threshold = math.inf
        packed = pack(graphs, layout)
        if labellings is not None:
            anchor = Membership(classes.copy(), np.concatenate(checked_labellings(graphs, labellings)))
            space = space_of(packed, layout, self.density, costs, anchor)
            members = stack(space, [Member(anchor)], classes, random).members
        elif self.synthesis == "auto":
            anchor, members = learn_ensemble(packed, layout, self.density, costs, classes, random)
        else:
            anchor = learn_scales(packed, layout, self.density, costs, classes, random)
            space = space_of(packed, layout, self.density, costs, anchor)
            threshold = usual_threshold(space) if self.threshold is None else self.threshold
            membership = cluster(space, members_of(classes), self.synthesis, threshold)
            members = stack(space, [Member(membership)], classes, random).members
        return self._derive(
            Learned(graphs, labels, anchor, members, threshold, len(graphs) if labellings is None else 0)
        )

    @one_blas_thread()
    @checked_keywords
    def partial_fit(
        self, X: Iterable[AttributedGraph], y: ArrayLike, classes: ArrayLike | None = None
    ) -> Self:
        """Learn from more graphs, also of new classes, so `classes` is not needed.

        They join the prototypes that there are. Each time that the graphs have doubled, all is learned anew.

        Args:
            X: The graphs.
            y: The class of each: all names, or all whole numbers.
            classes: Ignored. It is there for scikit-learn.

        Returns:
            The classifier itself.
        """
        if not hasattr(self, "classes_"):
            return self.fit(X, y)
        old = self._learned
        added, added_labels = checked_examples(X, y)
        if (old.labels.dtype.kind in "UO") != (added_labels.dtype.kind in "UO"):
            raise InputError(
                "the classes must be all names or all numbers, as when the classifier was fitted"
            )
        pack_like(added, self._space.scales.layout)
        graphs = old.graphs + added
        labels = np.concatenate([old.labels, added_labels])
        if len(graphs) >= 2 * old.fitted > 0 or self.synthesis in ("single", "complete"):
            return self.fit(graphs, labels)
        layout = layout_of(graphs)
        packed = pack(graphs, layout)
        anchor = old.anchor.extended(packed)
        members = [
            Member(member.membership.extended(packed), member.weight, member.grows) for member in old.members
        ]
        space = space_of(packed, layout, self.density, self._costs(), anchor)
        for of_class in members_of(np.unique(labels, return_inverse=True)[1]):
            known = max(int((of_class < len(old.graphs)).sum()), 1)
            grow(space, anchor, of_class, known)
            for member in members:
                if member.grows:
                    cluster_in_turn(space, member.membership, of_class, old.threshold, known)
        return self._derive(Learned(graphs, labels, anchor, members, old.threshold, old.fitted))

    @checked_keywords
    def predict_proba(self, X: Iterable[AttributedGraph]) -> Array:
        """How likely each class is for each graph.

        Args:
            X: The graphs.

        Returns:
            (graphs, classes) probabilities, calibrated on held-out graphs, in the order of `classes_`.
        """
        probabilities: Array = softmax(self._compare(X, with_distances=False).scores, axis=1)
        return probabilities

    @checked_keywords
    def recognise(self, X: Iterable[AttributedGraph]) -> Array:
        """The class of each graph, as from `predict`, or None for a graph that is of none of them.

        Args:
            X: The graphs.

        Returns:
            (graphs,) objects: entries of `classes_`, and None where `novelty` is above 1.

        >>> graphs = [AttributedGraph(1, vertex_attributes={"x": [x]}) for x in (0, 0.1, 0.2, 5, 5.1, 5.2, 9)]
        >>> classifier = PrototypeClassifier().fit(graphs[:6], ["low"] * 3 + ["high"] * 3)
        >>> classifier.recognise(graphs[5:]).tolist()
        ['high', None]
        """
        likeliest, novelty = self._likeliest(X)
        names: Array = self.classes_.astype(object)[likeliest]
        names[novelty > 1] = None
        return names

    @checked_keywords
    def novelty(self, X: Iterable[AttributedGraph]) -> Array:
        """How far each graph is from its likeliest class, for those who want a threshold of their own.

        Args:
            X: The graphs.

        Returns:
            (graphs,) distances, as a share of the class's threshold, which the training graphs gave.
        """
        return self._likeliest(X)[1]

    @property
    def prototypes_(self) -> dict[Any, list[Prototype]]:
        check_is_fitted(self, "classes_")
        place = int(np.argmax([member.weight for member in self._learned.members]))
        found: dict[Any, list[Prototype]] = {label: [] for label in self.classes_.tolist()}
        for number, prototype in zip(self._scorers[place].classes, self._prototypes[place], strict=True):
            found[self.classes_.tolist()[number]].append(prototype)
        return {
            label: sorted(own, key=lambda prototype: -len(prototype.graphs)) for label, own in found.items()
        }

    @checked_keywords
    def save(self, path: PathLike) -> None:
        """Write the classifier, which includes the graphs that it learned, as one file without pickle.

        Args:
            path: The file. An earlier one stays whole until the new one is complete.
        """
        check_is_fitted(self, "classes_")
        save_learned(path, self.get_params(), replace(self._learned, rejection=self._thresholds))

    @classmethod
    @checked_keywords
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote.

        Args:
            path: The file.

        Returns:
            The classifier, ready to classify and to learn more.
        """
        return load_learned(path, lambda options, learned: cls(**options)._derive(learned))

    def _likeliest(self, X: Iterable[AttributedGraph]) -> tuple[Array, Array]:
        """The number of each graph's likeliest class, and its novelty there."""
        scores, distances = self._compare(X, with_distances=True)
        likeliest = scores.argmax(axis=1)
        return likeliest, distances[np.arange(len(scores)), likeliest] / self._thresholds[likeliest]

    def _compare(self, X: Iterable[AttributedGraph], *, with_distances: bool) -> _Comparison:
        check_is_fitted(self, "classes_")
        graphs = checked_graphs(X)
        members = self._learned.members
        scores, distances = np.zeros((2, len(graphs), len(self.classes_)))
        for start in range(0, len(graphs), QUERY_BATCH):
            batch = slice(start, start + QUERY_BATCH)
            packed = pack_like(graphs[batch], self._space.scales.layout)
            encoded = self._space.scales.encode(packed)
            matches = [scorer.match(encoded) for scorer in self._scorers]
            for place, (member, scorer) in enumerate(zip(members, self._scorers, strict=True)):
                costs, bounds, _ = matches[place]
                if self._space.costs.second_order or self.planar or self.method != "exact":
                    costs = self._match_in_full(packed, self._prototypes[place], bounds, scorer.margin)
                scores[batch] += member.weight * scorer.scores(costs)
            if with_distances:
                distances[batch] = distances_to_classes(self._space, encoded, members, self._scorers, matches)
        return _Comparison(scores, distances)

    @cached_property
    def _thresholds(self) -> Array:
        """Learned when first needed, so that `fit` is no slower for those who only predict."""
        learned = self._learned
        if learned.rejection is not None:
            return learned.rejection
        graphs = pack(learned.graphs, self._space.scales.layout)
        classes = np.unique(learned.labels, return_inverse=True)[1]
        with one_blas_thread():
            return learn_thresholds(graphs, self._space, learned.anchor, learned.members, classes)

    def _costs(self) -> PrototypeCosts:
        check_choice("method", self.method, METHODS)
        check_choice("synthesis", self.synthesis, ("auto", *get_args(Clusterer)))
        return PrototypeCosts(weights=self.weights, floor=self.floor)

    @one_blas_thread()
    def _derive(self, learned: Learned) -> Self:
        """Derive all that classifying needs. The classifier changes only once that has worked."""
        names, classes = np.unique(learned.labels, return_inverse=True)
        layout = layout_of(learned.graphs)
        if self.planar and any(graph.arc_order is None and graph.arc_count for graph in learned.graphs):
            raise InputError("planar matching needs an arc_order on every graph")
        space = space_of(pack(learned.graphs, layout), layout, self.density, self._costs(), learned.anchor)
        scorers = [
            MemberClassifier(space, member.membership, classes, np.arange(len(classes)))
            for member in learned.members
        ]
        for cached in "_prototypes", "_thresholds":
            self.__dict__.pop(cached, None)
        self._learned = learned
        self._scorers = scorers
        self.classes_ = names
        self._space: Space = space
        return self

    @cached_property
    def _prototypes(self) -> list[list[Prototype]]:
        return [
            prototypes_of(self._learned.graphs, self._space, member.membership)
            for member in self._learned.members
        ]

    def _match_in_full(
        self, graphs: Packed, prototypes: list[Prototype], bounds: Array, margin: float
    ) -> Array:
        """The costs with all their terms, of the prototypes whose first-order bounds leave them a chance."""
        costs = np.full(bounds.shape, np.inf)
        for row in range(len(graphs)):
            graph = graphs.take(np.array([row]))
            for column in np.argsort(bounds[row]):
                if bounds[row, column] > costs[row].min() + margin:
                    break
                pair = prototype_pair(graph, prototypes[column], self._space.costs, self.planar)
                costs[row, column] = solve(pair, self.method, THRESHOLD, math.inf, FULL_WORK).cost
        return costs

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_space", "_scorers", "_prototypes")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_learned" in state:
            self._derive(replace(self._learned, rejection=state.get("_thresholds", self._learned.rejection)))
