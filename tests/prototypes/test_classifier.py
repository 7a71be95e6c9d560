import contextlib
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.graphs import damaged, letters, random_graph

from vitrail import AttributedGraph, InputError, PrototypeClassifier
from vitrail.core import store
from vitrail.prototypes.learning import membership
from vitrail.prototypes.learning.costs import PAPER_COSTS
from vitrail.prototypes.matching import pairwise
from vitrail.prototypes.neighbours import NeighbourClassifier

TRAIN = letters(8)
TEST = letters(6, seed=1)
PAPER = {"density": "histogram", "floor": PAPER_COSTS.floor, "weights": PAPER_COSTS.weights}


@pytest.fixture(scope="module")
def fitted():
    return PrototypeClassifier().fit(*TRAIN)


@pytest.fixture(scope="module")
def mixed():
    """A classifier of every kind of graph and attribute, and some graphs."""
    random = np.random.default_rng(0)
    graphs = [random_graph(random, count % 6, count == 3) for count in range(14)]
    graphs[2] = AttributedGraph(2, vertex_attributes={"kind": [1, 2]})
    return PrototypeClassifier().fit(graphs, [1, 5] * 7), graphs


@pytest.mark.parametrize(
    "classifier",
    [
        PrototypeClassifier(),
        PrototypeClassifier(synthesis="dynamic", **PAPER),
        PrototypeClassifier(synthesis="single", method="relaxation"),
        PrototypeClassifier(synthesis="complete", method="expanded"),
        NeighbourClassifier(),
    ],
    ids=repr,
)
def test_letters_are_told_apart(classifier):
    probabilities = clone(classifier).fit(*TRAIN).predict_proba(TEST[0])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2] * 6


def test_the_units_of_attributes_do_not_matter(fitted):
    def stretched(graphs):
        columns = ((graph, graph.vertex_attributes) for graph in graphs)
        return [
            replace(graph, vertex_attributes={"x": 1e6 * old["x"] + 5e7, "y": old["y"] / 1e6})
            for graph, old in columns
        ]

    found = PrototypeClassifier().fit(stretched(TRAIN[0]), TRAIN[1]).predict_proba(stretched(TEST[0]))
    np.testing.assert_allclose(found, fitted.predict_proba(TEST[0]), atol=0.01)


def test_a_class_of_several_looks_gets_several_prototypes():
    def spots(seed):
        random = np.random.default_rng(seed)
        return [
            AttributedGraph(1, vertex_attributes={"x": [k % 8 + random.normal(0, 0.1)]}) for k in range(96)
        ]

    assert PrototypeClassifier().fit(spots(0), [0, 1] * 48).score(spots(1), [0, 1] * 48) > 0.97


def test_it_works_in_a_pipeline_under_grid_search():
    pipeline = make_pipeline(FunctionTransformer(list), PrototypeClassifier(synthesis="dynamic"))
    search = GridSearchCV(
        pipeline, {"prototypeclassifier__density": ["smooth", "histogram"]}, cv=2, error_score="raise"
    )
    assert search.fit(*TRAIN).score(*TEST) == 1


@pytest.mark.parametrize("synthesis", ["auto", "dynamic", "single"])
def test_learning_goes_on_one_graph_at_a_time_and_takes_new_classes(synthesis):
    classifier = PrototypeClassifier(synthesis=synthesis)
    for index in np.argsort(TRAIN[1][:15], kind="stable"):
        classifier.partial_fit([TRAIN[0][index]], [TRAIN[1][index]])
    assert classifier.score(*TEST) == 1
    assert [sum(len(each.graphs) for each in own) for own in classifier.prototypes_.values()] == [5, 5, 5]


def test_a_refused_batch_leaves_the_classifier_as_it_was(fitted):
    classifier = copy.deepcopy(fitted)
    with pytest.raises(InputError, match="none of the learned"):
        classifier.partial_fit([AttributedGraph(1)], ["A"])
    np.testing.assert_array_equal(classifier.predict_proba(TEST[0]), fitted.predict_proba(TEST[0]))


def test_a_common_labelling_gives_one_prototype_for_each_class():
    graphs = [AttributedGraph(2, vertex_attributes={"x": x}) for x in ([0, 1], [1, 0], [5, 6], [6, 5])]
    classifier = PrototypeClassifier().fit(graphs, list("aabb"), [(0, 1), (1, 0), (0, 1), (1, 0)])
    assert [own.mean_graph().vertex_attributes["x"].tolist() for own in classifier.prototypes_["b"]] == [
        [5, 6]
    ]


def test_second_order_terms_tell_what_first_order_ones_cannot():
    def holding(words):
        return AttributedGraph(2, vertex_attributes={"word": list(words)})

    words = ["ab", "cd", "ac", "bd"] * 3
    classes = [0, 0, 1, 1] * 3
    graphs = list(map(holding, words))
    labellings = [["abcd".index(each) for each in pair] for pair in words]
    scores = [
        PrototypeClassifier(weights=(1, 1, *[weight] * 6))
        .fit(graphs, classes, labellings)
        .score(graphs, classes)
        for weight in (0, 1)
    ]
    assert scores == [0.5, 1]


def test_odd_graphs_are_classified(mixed):
    classifier, graphs = mixed
    unseen = AttributedGraph(
        2, [(0, 0)], vertex_attributes={"kind": ["new", ""], "hue": [1e9, np.nan], "more": [1, 2]}
    )
    np.testing.assert_allclose(classifier.predict_proba([*graphs, unseen]).sum(axis=1), 1)
    assert classifier.predict([]).shape == (0,)


@pytest.mark.parametrize("kind", [PrototypeClassifier, NeighbourClassifier])
@pytest.mark.parametrize(
    "graphs", [[AttributedGraph(0)], [AttributedGraph(0)] * 4, TRAIN[0][:1] * 4, TRAIN[0][:2]]
)
def test_tiny_and_degenerate_sets_are_learned(kind, graphs):
    classifier = kind().fit(graphs, np.arange(len(graphs)) % 2)
    np.testing.assert_allclose(classifier.predict_proba([*graphs, AttributedGraph(0)]).sum(axis=1), 1)
    assert classifier.predict([]).shape == (0,)


def test_batches_blocks_and_threads_change_nothing(fitted, monkeypatch):
    expected = fitted.predict_proba(TEST[0])
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_allclose(
            np.vstack(list(pool.map(lambda graph: fitted.predict_proba([graph]), TEST[0]))), expected
        )
    monkeypatch.setattr(membership, "BLOCK_ELEMENTS", 10)
    monkeypatch.setattr(pairwise, "TABLE_ENTRIES", 100)
    np.testing.assert_allclose(copy.deepcopy(fitted).predict_proba(TEST[0]), expected)


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({}, "ab", "one class for each"),
        ({}, ["a", "", "b"], "has no class"),
        ({}, [0.5, 1, 2], "whole numbers"),
        ({"synthesis": "other"}, "abc", "synthesis is 'other'"),
        ({"density": "other"}, "abc", "density is 'other'"),
        ({"weights": (1, 1)}, "abc", "K1 to K8"),
        ({"floor": 1}, "abc", "floor must be"),
        ({"planar": True}, "abc", "arc_order"),
    ],
)
def test_bad_classes_and_options_are_refused(options, classes, message):
    classifier = PrototypeClassifier(**options)
    with pytest.raises(InputError, match=message):
        classifier.fit(TRAIN[0][:3], list(classes))
    with pytest.raises(NotFittedError):
        classifier.predict(TEST[0])


def test_a_saved_or_pickled_classifier_gives_the_same(mixed, tmp_path):
    classifier, graphs = mixed
    classifier.save(tmp_path / "a")
    for back in (PrototypeClassifier.load(tmp_path / "a"), pickle.loads(pickle.dumps(classifier))):
        assert (back.get_params(), back.classes_.tolist()) == (classifier.get_params(), [1, 5])
        np.testing.assert_allclose(back.predict_proba(graphs), classifier.predict_proba(graphs))
        np.testing.assert_allclose(back.novelty(graphs), classifier.novelty(graphs))


def test_a_damaged_file_gives_a_working_classifier_or_our_error(mixed, tmp_path):
    (classifier, graphs) = mixed
    path = tmp_path / "a"
    random = np.random.default_rng(0)
    classifier.save(path)
    whole = path.read_bytes()
    stored = store.load(path, "classifier", lambda *parts: parts)
    oddities = [None, -1, 0, 2**40, 1e308, np.nan, "x", [], {}, True]
    for attempt in range(300):
        fields, arrays = copy.deepcopy(stored)
        holder = [fields, fields["options"], fields["voters"][0], arrays, arrays, arrays][attempt % 6]
        name = random.choice(list(holder))
        if holder is not arrays:
            holder[name] = oddities[random.integers(len(oddities))]
        elif random.random() < 0.6:
            arrays[name].flat[random.integers(arrays[name].size)] = random.choice(
                [-2, -1, 0, 3, 999, 2**31 - 1]
            )
        else:
            arrays[name] = [arrays[name][1:], arrays[name].T, arrays[name].astype(str), arrays[name][None]][
                random.integers(4)
            ]
        store.save(path, "classifier", fields, arrays)
        if attempt % 10 == 0:
            path.write_bytes(damaged(whole, random))
        with contextlib.suppress(InputError):
            np.testing.assert_allclose(
                PrototypeClassifier.load(path).predict_proba(graphs[:5]).sum(axis=1), 1
            )


def test_a_file_of_the_first_version_still_opens():
    classifier = PrototypeClassifier.load(Path(__file__).with_name("letters-version-1.vitrail"))
    assert classifier.score(*TEST) == 1
    assert classifier.recognise(TEST[0]).tolist() == TEST[1].tolist()
    assert classifier.recognise(letters(1, shift=1.5)[0]).tolist() == [None] * 3
