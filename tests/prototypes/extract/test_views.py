import cv2
import numpy as np
import pytest
from support.graphs import assert_same
from support.views import BANDS, view

from vitrail import Camera, InputError, PrototypeClassifier, group, view_graph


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
        colour = np.full((128, 128, 3), 120, np.uint8)
        inside = view(name, seed).max(axis=2) > 60
        colour[32:96, 32:96][inside] = view(name, seed)[inside]
        depth[32:96, 32:96][inside] = 0.9
        return max(
            group(colour, depth, Camera(fx=300, fy=300, cx=63.5, cy=63.5)).objects,
            key=lambda each: each.graph.vertex_count,
        ).graph

    names = list(BANDS) * 5
    graphs = [box(name, seed) for seed, name in enumerate(names)]
    of_depth = PrototypeClassifier().fit(graphs[:6], names[:6])
    assert of_depth.predict(graphs[6:]).tolist() == names[6:]
    photos = [view_graph(view(name, 0)) for name in BANDS]
    for classifier, other_kind in (
        (of_depth, photos),
        (PrototypeClassifier().fit(photos, list(BANDS)), graphs),
    ):
        with pytest.raises(InputError, match="of the learned vertex attributes"):
            classifier.predict(other_kind)


def test_the_fringes_of_compression_are_not_regions_and_a_thin_stroke_is():
    picture = view("flag", 95)
    compressed = cv2.imdecode(cv2.imencode(".jpg", picture[..., ::-1].copy())[1], cv2.IMREAD_COLOR)
    assert view_graph(compressed[..., ::-1].copy()).vertex_count == 4
    picture[2:4, 10:50] = 0, 255, 0
    assert view_graph(picture).vertex_count == 5
