import numpy as np
import pytest
from support.graphs import letter, letters
from support.views import face

from vitrail import PAPER_COSTS, AttributedGraph, PrototypeClassifier, face_graph
from vitrail.prototypes import classifier as module


def drawings(names, seed):
    random = np.random.default_rng(seed)
    return [letter(name, random) for name in names]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"synthesis": "dynamic"},
        {"synthesis": "complete", "density": "histogram", "floor": 1e-3, "weights": PAPER_COSTS.weights},
    ],
    ids=["auto", "dynamic", "paper"],
)
@pytest.mark.parametrize("taught", ["N", "LN"])
def test_an_untaught_letter_gets_none_and_predict_still_names_it(taught, options):
    classifier = PrototypeClassifier(**options).fit(drawings(taught * 12, 0), list(taught * 12))
    named = classifier.recognise(drawings(taught * 30, 1)) == np.array(list(taught * 30))
    assert named.mean() >= 0.85
    assert classifier.recognise(drawings("Z" * 20, 2)).tolist() == [None] * 20
    assert set(classifier.predict(drawings("Z" * 20, 2))) <= set(taught)


def test_a_class_that_is_learned_later_is_no_longer_unknown():
    classifier = PrototypeClassifier().fit(drawings("LN" * 8, 0), [0, 1] * 8)
    asked = drawings("LZ", 1)
    assert classifier.recognise(asked).tolist() == [0, None]
    assert classifier.partial_fit(drawings("Z" * 8, 2), [2] * 8).recognise(asked).tolist() == [0, 2]


def test_one_graph_for_each_class_is_enough():
    classifier = PrototypeClassifier().fit(drawings("LN", 0), list("LN"))
    assert classifier.recognise(drawings("LNZ", 1)).tolist() == ["L", "N", None]


def test_faces_are_not_refused_for_differing_from_the_few_that_gave_the_scales():
    people, shots = np.divmod(np.arange(24), 4)
    classifier = PrototypeClassifier().fit(map(face_graph, map(face, people, shots)), people)
    asked = [face_graph(face(person, 9)) for person in range(9)]
    assert classifier.recognise(asked).tolist() == [*range(6), None, None, None]


@pytest.mark.parametrize("graphs", [letters(1)[0][:1], letters(1)[0][:1] * 4, [AttributedGraph(0)] * 4])
@pytest.mark.parametrize("class_count", [1, 2])
def test_copies_are_recognised_in_degenerate_sets(graphs, class_count):
    classifier = PrototypeClassifier().fit(graphs, np.arange(len(graphs)) % class_count)
    assert None not in classifier.recognise(graphs).tolist()
    assert classifier.recognise([]).shape == (0,)


def test_a_saved_classifier_does_not_learn_its_thresholds_again(tmp_path, monkeypatch):
    PrototypeClassifier().fit(drawings("LN" * 8, 0), list("LN" * 8)).save(tmp_path / "a")
    monkeypatch.delattr(module, "learn_thresholds")
    assert PrototypeClassifier.load(tmp_path / "a").recognise(drawings("NZ", 1)).tolist() == ["N", None]
