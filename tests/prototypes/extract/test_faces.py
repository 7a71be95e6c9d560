import itertools

import numpy as np
import pytest
from support.views import face

from vitrail import InputError, PrototypeClassifier, face_graph, match
from vitrail.prototypes.extract.faces import PARTS


def test_a_face_graph_is_the_same_moved_and_turned_and_ignores_hidden_landmarks():
    points = face(0, 0)
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]])
    moved = points @ turn + 100
    moved[PARTS["mouth"].points] = 0
    graph = face_graph(points, ["mouth"])
    other = face_graph(moved, "mouth")
    for name, values in {**graph.vertex_attributes, **graph.arc_attributes}.items():
        if name != "part":
            np.testing.assert_allclose(
                values, {**other.vertex_attributes, **other.arc_attributes}[name], atol=1e-9
            )
            assert np.isnan(values).all() == ("mouth" in name)


def test_faces_are_known_with_parts_hidden():
    people, shots = np.divmod(np.arange(16), 4)
    classifier = PrototypeClassifier().fit(map(face_graph, map(face, people, shots)), people)
    for hidden in itertools.combinations(PARTS, 3):
        assert classifier.predict([face_graph(face(person, 9), hidden) for person in range(4)]).tolist() == [
            0,
            1,
            2,
            3,
        ]
    prototype = classifier.prototypes_[1][0]
    mapping = match(face_graph(face(1, 9), ["nose"]), prototype).mapping
    assert prototype.mean_graph().vertex_attributes["part"][mapping].tolist() == list(PARTS)


@pytest.mark.parametrize(
    ("landmarks", "hidden", "message"),
    [
        (np.zeros((5, 2)), [], "68, 2"),
        ("a.jpg", [], "face_landmarks"),
        (face(0, 0), ["ear"], "'ear'"),
        (face(0, 0), PARTS, "every part"),
    ],
)
def test_a_bad_face_is_refused(landmarks, hidden, message):
    with pytest.raises(InputError, match=message):
        face_graph(landmarks, hidden)
