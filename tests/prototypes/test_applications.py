import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.graphs import assert_same
from support.views import BANDS, face, view

from vitrail import Camera, InputError, PrototypeClassifier, face_graph, group, match, view_graph
from vitrail.core.errors import MissingExtraError
from vitrail.prototypes.extract.faces import PARTS
from vitrail.prototypes.extract.landmarks import face_landmarks


def test_a_view_is_a_graph_of_adjacent_regions():
    graph = view_graph(view("flag", 0), regions=4, hue_only=True)
    assert (graph.vertex_count, graph.arc_count, graph.circular) == (4, 5, {"hue": 360})
    assert np.cos(np.radians(graph.vertex_attributes["hue"][[1, 3]] - (0, 240))).min() > 0.99


def test_views_with_the_same_colours_are_told_apart_at_any_size():
    names = list(BANDS) * 4
    classifier = PrototypeClassifier().fit(
        [view_graph(view(name, seed)) for seed, name in enumerate(names)], names
    )
    larger = [view(name, 50 + seed).repeat(5, 0).repeat(5, 1) for seed, name in enumerate(names)]
    assert classifier.predict(map(view_graph, larger)).tolist() == names


@pytest.mark.parametrize("scale", [1, 3])
def test_the_colour_under_transparency_changes_nothing(scale):
    rgba = np.dstack([view("flag", 0), np.zeros((64, 64), np.uint8)]).repeat(scale, 0).repeat(scale, 1)
    rgba[10:-10, 13:-13, 3] = 255
    other = np.where(rgba[..., 3:] == 0, np.uint8([0, 255, 0, 0]), rgba)
    assert_same(view_graph(rgba), view_graph(other))


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (3, 2)])
def test_a_blank_or_tiny_view_is_one_region(shape):
    assert view_graph(np.zeros((*shape, 3), np.uint8)).vertex_count == 1


def test_objects_cut_out_by_group_are_learned_as_they_are():
    def box(name, seed):
        depth = np.full((128, 128), 1.0)
        colour, inside = np.full((128, 128, 3), 120, np.uint8), view(name, seed).max(axis=2) > 60
        colour[32:96, 32:96][inside], depth[32:96, 32:96][inside] = view(name, seed)[inside], 0.9
        return max(
            group(colour, depth, Camera(fx=300, fy=300, cx=63.5, cy=63.5)).objects,
            key=lambda each: each.graph.vertex_count,
        ).graph

    names = list(BANDS) * 5
    graphs = [box(name, seed) for seed, name in enumerate(names)]
    assert PrototypeClassifier().fit(graphs[:6], names[:6]).predict(graphs[6:]).tolist() == names[6:]


def test_a_face_graph_is_the_same_moved_and_turned_and_ignores_hidden_landmarks():
    points, turn = face(0, 0), np.array([[0.8, 0.6], [-0.6, 0.8]])
    moved = points @ turn + 100
    moved[PARTS["mouth"].points] = 0
    graph, other = face_graph(points, ["mouth"]), face_graph(moved, "mouth")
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


def test_landmarks_from_a_photo_name_the_extra_that_they_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(MissingExtraError, match="'faces' extra"):
        face_landmarks(view("flag", 0), "model.dat")


def test_dlibs_detector_is_used_by_one_thread_at_a_time(monkeypatch):
    inside, crowds = [], []

    def detector(*_):
        inside.append(None)
        time.sleep(0.005)
        crowds.append(len(inside))
        inside.pop()
        return []

    monkeypatch.setattr("vitrail.prototypes.extract.landmarks._dlib", lambda model: (None, detector, None))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(face_landmarks, np.zeros((9, 9), np.uint8), "model.dat") for _ in range(8)]
    assert all("no face was found" in str(call.exception()) for call in calls)
    assert set(crowds) == {1}
