import json
import pickle

import numpy as np
import pytest
from PIL import Image
from support.depth import STACK, overlaps, rendered, sensed, solid

import vitrail
from vitrail import Camera, InputError, group
from vitrail.depth.rendering import render
from vitrail.depth.stereo.disparity import match_stereo

FLAT = Camera(300, 300, 159.5, 119.5)


def grouped(scene, depth=None, **options):
    return group(scene.left, scene.depth if depth is None else depth, scene.camera, **options)


def assert_finds(found, truth, least=0.85):
    assert len(found.objects) == len(np.unique(truth[truth > 0]))
    assert overlaps(found.labels, truth).min() > least


def cards():
    """A red card 1 m away and a blue one at 1.5 m, before a grey wall at 2 m."""
    truth = np.zeros((240, 320), np.int32)
    truth[60:180, 40:140] = 1
    truth[80:160, 180:260] = 2
    colours = np.array([[128, 128, 128], [220, 30, 30], [30, 30, 220]], np.uint8)
    return colours[truth], np.array([2, 1, 1.5], np.float32)[truth], truth


def test_a_box_of_many_colours_is_one_object_with_its_size_and_place():
    scene = sensed([solid(0, 0, 0, (0.2, 0.13, 0.09))])
    found = grouped(scene)
    assert_finds(found, scene.objects, 0.93)
    box = found.objects[0]
    (plane,) = found.planes
    np.testing.assert_allclose(box.extent, [0.2, 0.13, 0.09], atol=0.01)
    assert plane[:3] @ box.position + plane[3] == pytest.approx(0.045, abs=0.005)
    assert np.linalg.det(box.axes) == pytest.approx(1) and abs(box.axes[2] @ plane[:3]) > 0.999
    rows, columns = np.nonzero(box.mask)
    assert box.xyxy == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert box.points.shape == box.colours.shape == (len(rows), 3)
    np.testing.assert_allclose(box.points[:, 2], scene.depth[box.mask])
    assert (np.abs((box.points - box.position) @ box.axes.T) < box.extent / 2 + 0.01).mean() > 0.99


def test_pixels_for_which_the_lens_has_no_ray_have_no_depth():
    colour, depth, truth = cards()
    found = group(colour, depth, Camera(200, 200, 159.5, 119.5, distortion=(-0.2, 0, 0, 0)))
    assert_finds(found, truth)
    assert np.isnan(found.depth[0, 0]) and found.depth[0, 160] == 2
    assert np.isfinite(found.camera.points(found.depth, np.isfinite(found.depth))).all()


def test_ripples_in_stereo_depth_are_no_objects():
    for seed in 203, 206:
        scene = render(seed)
        match = match_stereo(scene.left, scene.right, camera=scene.camera)
        assert_finds(grouped(scene, match.depth(measured_only=True)), scene.objects, 0.6)


def test_a_graph_describes_the_surfaces():
    box = grouped(sensed([solid(0, 0, 0, (0.2, 0.13, 0.09))])).objects[0].graph
    ball = grouped(sensed([solid(0, 0, 0, (0.16,) * 3, "ball")])).objects[0].graph
    assert {"position", "normal", "curvature", "detail", "area", "compactness"} <= set(box.vertex_attributes)
    top = box.vertex_attributes["normal"][:, 1] < -0.5
    assert box.vertex_attributes["area"][top].sum() == pytest.approx(0.2 * 0.13, rel=0.15)
    assert box.arc_attributes["bend"].max() == pytest.approx(90, abs=15)
    assert box.vertex_attributes["curvature"][0] < 4
    assert ball.vertex_attributes["curvature"][0] == pytest.approx(1 / 0.08, rel=0.5)


@pytest.mark.parametrize("noise", [0, 0.001, 0.004])
def test_two_stacked_boxes_are_two_at_any_noise(noise):
    scene = sensed(STACK, noise)
    assert_finds(grouped(scene), scene.objects, 0.8)


def test_the_scale_of_the_scene_changes_nothing():
    scene = sensed(STACK)
    camera = Camera(scene.camera.fx, scene.camera.fy, scene.camera.cx, scene.camera.cy)
    near, far = (group(scene.left, scene.depth * scale, camera) for scale in (0.25, 16))
    assert np.mean(near.labels == far.labels) > 0.999
    np.testing.assert_allclose(64 * near.objects[0].extent, far.objects[0].extent, rtol=0.01)


@pytest.mark.parametrize("solids", [STACK, STACK[:1], [solid(0, 0, 0, (0.4, 0.3, 0.2))]])
def test_with_nothing_around_them_no_face_is_taken_for_a_table(solids):
    scene = sensed(solids)
    found = grouped(scene, scene.depth * (scene.objects > 0))
    assert_finds(found, scene.objects)
    assert not len(found.planes)


def test_a_table_above_a_floor_is_a_support_and_a_large_book_is_not():
    table = sensed([solid(0, 0, 0.16, (0.5, 0.36, 0.012), rotation=0), solid(0, 0, 0.172, (0.1, 0.08, 0.06))])
    assert_finds(grouped(table), table.objects == 2)
    book = sensed([solid(0, -0.05, 0, (0.45, 0.36, 0.02), rotation=0), solid(0, 0, 0.02, (0.1, 0.08, 0.06))])
    assert_finds(grouped(book), book.objects)


def test_a_box_that_another_hides_in_the_middle_is_one_object():
    scene = sensed(
        [solid(0, 0.05, 0, (0.34, 0.08, 0.06), rotation=0), solid(0, -0.1, 0, (0.07, 0.05, 0.27), rotation=0)]
    )
    assert_finds(grouped(scene), scene.objects)


def test_the_inside_of_a_bowl_is_one_object():
    y, x = np.indices((240, 320)) - np.array([120, 160])[:, None, None]
    inside = np.hypot(x, y) < 50
    depth = np.where(inside, 0.9 + 0.07 * np.sqrt(np.maximum(1 - (x**2 + y**2) / 60**2, 0)), 1)
    assert_finds(group(np.where(inside, 240, 90).astype(np.uint8), depth, FLAT), inside)


@pytest.mark.parametrize("table", [True, False])
def test_a_stereo_pair_gives_its_objects(table):
    scene = rendered(3, table, (640, 480))
    depth = match_stereo(scene.left, scene.right, camera=scene.camera).depth(measured_only=True)
    assert overlaps(grouped(scene, depth).labels, scene.objects).mean() > 0.85


def test_every_form_of_depth_gives_one_scene(tmp_path):
    scene = sensed(STACK)
    millimetres = np.rint(scene.depth * 1000).astype(np.uint16)
    Image.fromarray(millimetres).save(tmp_path / "depth.png")
    frozen = np.asfortranarray(millimetres / 1000).astype(">f8")
    frozen.flags.writeable = False
    expected = grouped(scene, millimetres)
    forms = [
        (tmp_path / "depth.png", None),
        (millimetres * 10, 1e-4),
        (frozen, None),
        (millimetres * 1.0, "mm"),
    ]
    for depth, unit in [*forms, (millimetres[..., None], None)]:
        found = grouped(scene, depth, depth_unit=unit)
        assert np.array_equal(found.labels, expected.labels) and found.to_dict() == expected.to_dict()


@pytest.mark.parametrize("unknown", [0, -1, np.nan, np.inf, -np.inf])
def test_holes_are_filled_but_a_region_without_depth_gets_none(unknown):
    colour, depth, truth = cards()
    depth[truth == 2] = unknown
    depth[100:130, 70:100] = unknown
    before = depth.copy()
    found = group(colour, depth, FLAT)
    assert_finds(found, truth == 1, 0.99)
    np.testing.assert_allclose(found.depth[100:130, 70:100], 1, rtol=1e-5)
    assert np.isnan(found.depth[truth == 2]).all()
    assert np.array_equal(depth, before, equal_nan=True)


def test_a_few_stray_measurements_make_no_object():
    colour, depth, truth = cards()
    depth[(truth == 2) & (np.random.default_rng(0).random(truth.shape) > 0.03)] = 0
    assert_finds(group(colour, depth, FLAT), truth == 1)


@pytest.mark.parametrize("method", ["convex", "paper"])
def test_range_and_size_choose_the_objects(method):
    colour, depth, truth = cards()
    assert_finds(group(colour, depth, FLAT, depth_range=(1.2, 1.8), method=method), truth == 2)
    assert_finds(group(colour, depth, FLAT, depth_range=(0, 1.8), min_pixels=8000, method=method), truth == 1)


def test_small_objects_in_a_large_frame_are_found_when_asked_for():
    depth = np.full((1200, 1600), 2, np.float32)
    depth[600:616, 800:816] = 1.9
    colour = np.zeros(depth.shape, np.uint8)
    camera = Camera(1500, 1500, 800, 600)
    assert not group(colour, depth, camera).objects
    assert_finds(group(colour, depth, camera, min_pixels=200), depth < 2)


def test_the_papers_steps_split_by_depth_and_attach_detail():
    colour, depth, truth = cards()
    colour[truth == 2] = 128  # As grey as the wall.
    colour[100:105, 80:85] = 255
    found = group(colour, depth, FLAT, method="paper")
    assert_finds(found, truth + 1, 0.95)
    assert found.labels[102, 82] == found.labels[70, 60]


@pytest.mark.parametrize("method", ["convex", "paper"])
def test_the_users_own_regions_are_used(method):
    colour, depth, truth = cards()
    own = np.array([10**12, 7, -1])[truth]
    assert_finds(group(colour * 0, depth, FLAT, regions=own, depth_range=(0, 1.8), method=method), truth == 1)
    regions = vitrail.segment(colour, method="felzenszwalb")
    assert_finds(group(colour, depth, FLAT, regions=regions, depth_range=(0, 1.8), method=method), truth)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth": cards()[1] * 1000}, "read as metres.*depth_unit"),
        ({"depth": cards()[1].astype(np.int32)}, "read as millimetres.*depth_unit"),
        ({"depth": cards()[1].astype(np.uint8)}, "8 bits"),
        ({"depth": np.ones((120, 160))}, "160x120.*320x240"),
        ({"depth": np.ones((240, 320, 3))}, r"\(height, width\)"),
        ({"camera": Camera(600, 600, 320, 240, width=640, height=480)}, "640x480.*320x240"),
        ({"camera": {"fx": 1}}, "must be a Camera"),
        ({"regions": np.ones((240, 320))}, "integer labels"),
        ({"depth_unit": "feet"}, "a unit is"),
        ({"depth_range": (2, 1)}, "depth_range"),
        ({"method": "magic"}, "method"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        group(**{"colour": cards()[0], "depth": cards()[1], "camera": FLAT} | change)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["convex", "paper"])
def test_any_frame_gives_a_consistent_scene(method):
    rng = np.random.default_rng(0)
    for height, width in [*(np.array(list(np.ndindex(9, 9))) + 1), (1, 300), (300, 1), (61, 83), (433, 451)]:
        depth = rng.choice([0, 1, 1.01, 3], (height // 4 + 1, width // 4 + 1)).repeat(4, 0).repeat(4, 1)
        colour = rng.integers(0, 256, (height, width, 3), np.uint8)
        found = group(
            colour, depth[:height, :width], FLAT, min_pixels=int(rng.choice([1, 40])), method=method
        )
        assert found.labels.shape == (height, width) and found.labels.dtype == np.int32
        assert np.unique(found.labels[found.labels > 0]).tolist() == [item.label for item in found.objects]
        assert np.isfinite(found.depth[found.labels > 0]).all()
        json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("metres", [0, 1.0])
def test_an_empty_frame_has_no_objects(metres):
    found = group(cards()[0], np.full((240, 320), metres, np.float32), FLAT)
    assert not found.objects and not found.labels.any()


def test_a_scene_can_be_pickled_and_shown():
    found = group(*cards()[:2], FLAT)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert repr(found) == "Scene(320x240, 2 objects, 1 supporting planes)"
    assert found._repr_png_().startswith(b"\x89PNG")


def test_the_prototype_classifier_takes_the_graphs_as_they_are():
    shapes = {"box": (0.16, 0.1, 0.06), "can": (0.09, 0.09, 0.14), "ball": (0.12,) * 3}

    def graphs(rotation, x):
        scenes = (sensed([solid(x, 0, 0, sides, shape, rotation)]) for shape, sides in shapes.items())
        return [grouped(scene).objects[0].graph for scene in scenes]

    known = [graph for rotation, x in ((0.3, -0.1), (0.5, 0.1), (0.8, 0)) for graph in graphs(rotation, x)]
    classifier = vitrail.PrototypeClassifier().fit(known, [*shapes] * 3)
    assert list(classifier.predict(graphs(0.6, 0.05))) == [*shapes]
