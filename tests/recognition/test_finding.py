"""What `Library.find` promises, on scenes whose truth is known."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from support.finding import MODELS, icon, library, overlap, pose_error, scene_with, true_box

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Method


@pytest.mark.parametrize("angle", [0, 37, 90, 161, 250, 313])
@pytest.mark.parametrize("size", [24, 64, 600])
@pytest.mark.parametrize("name", ["window", "voltage"])
def test_one_model_is_found_at_any_size_and_angle(name, size, angle):
    side = max(300, size * 3 // 2)
    scene, (pose,) = scene_with((name, (side / 2, side / 2), size, angle), size=(side, side), seed=angle)
    found = library(name).find(scene)
    assert found.names == [name]
    assert pose_error(found.pose[0], pose) < 0.5 + size / 200
    assert overlap(found[0], name, pose) > 0.85


def test_a_model_larger_than_the_scene():
    scene, (pose,) = scene_with(("window", (60, 50), 70, 20), size=(120, 100))
    large = cv2.resize(MODELS["window"], None, fx=8, fy=8)
    found = vitrail.Library({"large": large}).find(scene)
    assert pose_error(found.pose[0] @ np.diag([8, 8, 1]), pose) < 1


@pytest.mark.parametrize("angle", [0, 25, 80, 135])
def test_a_small_slanted_disc_with_one_bar(angle):
    scene, (pose,) = scene_with(("no-entry", (200, 150), 32, angle, 30), seed=angle)
    found = library().find(scene)
    assert found.names == ["no-entry"]
    assert overlap(found[0], "no-entry", pose) > 0.8


SHAPES = {
    "disc": lambda pen: pen.ellipse((0, 0, 999, 999), samples.RED),
    "triangle": lambda pen: pen.polygon([(500, 0), (999, 900), (0, 900)], samples.BLUE),
    "cross": lambda pen: [
        pen.rectangle(box, samples.RED) for box in ((350, 0, 650, 999), (0, 350, 999, 650))
    ],
    "tick": lambda pen: pen.polygon([(0, 500), (300, 900), (999, 100), (320, 620)], samples.BLACK),
    "ring": lambda pen: pen.ellipse((0, 0, 999, 999), samples.WHITE, samples.BLUE, 200),
}


@pytest.mark.parametrize("angle", [0, 110])
@pytest.mark.parametrize("size", [40, 150])
@pytest.mark.parametrize("shape", SHAPES)
def test_plain_shapes(shape, size, angle):
    model = samples.drawing(SHAPES[shape])
    pose = samples.pose_of(model, (200, 150), size, angle, 20)
    found = vitrail.Library({shape: model}).find(
        samples.pasted(np.full((300, 400, 3), 190, np.uint8), model, pose)
    )
    assert len(found) == 1
    assert overlap(found[0], model, pose) > 0.85


@pytest.mark.parametrize("size", [40, 100])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_bare_mark_on_a_busy_ground_as_bright_as_itself(shape, size, request):
    if (shape, size) == ("tick", 40):
        request.applymarker(pytest.mark.xfail(reason="the network doubts a small dark mark on dark texture"))
    model = samples.drawing(SHAPES[shape])
    grain = np.random.default_rng(0).normal(60, 35, (40, 40, 1))
    ground = cv2.resize(
        np.uint8((grain * (1.1, 1, 0.7)).clip(0, 255)), (200, 200), interpolation=cv2.INTER_CUBIC
    )
    pose = samples.pose_of(model, (100, 100), size, 20)
    (found,) = vitrail.Library({shape: model}).find(samples.pasted(ground, model, pose))
    assert overlap(found, model, pose) > 0.85


@pytest.mark.parametrize("light", [1.0, 0.25])
@pytest.mark.parametrize("size", [48, 110])
def test_colour_tells_copies_apart_unless_it_is_turned_off(size, light):
    blue = icon(samples.BLUE)
    grey = icon((90, 90, 90))
    red = icon(samples.RED)
    placed = (blue, (90, 150), size, 10), (grey, (250, 150), size, 0), (red, (410, 150), size, -10)
    scene, poses = scene_with(*placed, size=(500, 300), light=light)
    models = vitrail.Library({"home": blue})
    found = models.find(scene)
    assert len(found) == 1
    assert overlap(found[0], blue, poses[0]) > 0.85
    assert len(models.find(scene, colour=False)) == 3


def test_a_one_colour_mark_is_found_in_other_colours_but_ranks_lower():
    def mark(colour):
        return samples.drawing(
            lambda pen: pen.polygon([(0, 0), (999, 300), (500, 450), (800, 999), (100, 700)], colour)
        )

    scene = np.full((200, 400, 3), 235, np.uint8)
    scene[:, 200:] = 30
    for colour, x in (samples.RED, 100), (samples.WHITE, 300):
        scene = samples.pasted(scene, mark(colour), samples.pose_of(mark(colour), (x, 100), 100))
    found = vitrail.Library({"mark": mark(samples.RED)}).find(scene)
    assert (found.xyxy[:, 0] > 200).tolist() == [False, True]


@pytest.mark.parametrize("size", [40, 64, 100, 180])
@pytest.mark.parametrize("angle", [0, 50])
def test_look_alikes_get_their_own_names_or_none(size, angle):
    scene, poses = scene_with(("30", (100, 150), size, angle), ("80", (300, 150), size, angle), seed=size)
    both = library("30", "80").find(scene)
    assert [item.name for item in sorted(both, key=lambda item: item.xyxy[0])] == ["30", "80"]
    assert {item.runner_up[0] for item in both} == {"30", "80"}
    for name, pose in zip(("30", "80"), poses, strict=True):
        alone = library(name).find(scene)
        assert alone.names == [name]
        assert overlap(alone[0], name, pose) > 0.85


def test_unrelated_models_change_nothing():
    scene, _ = scene_with(("30", (100, 150), 60, 10), ("window", (280, 150), 130, 100))
    for name in "30", "window":
        (alone,) = library(name).find(scene)
        among = library(name, "star", "voltage", "ahead").find(scene)
        assert among.names == [name]
        assert among[0].confidence == pytest.approx(alone.confidence, abs=0.01)
        np.testing.assert_allclose(among.xyxy[0], alone.xyxy, atol=0.3)


def test_a_crop_that_shows_little_is_found_exactly_where_it_was_cut():
    rng = np.random.default_rng(0)
    photo = cv2.resize(
        rng.integers(60, 110, (12, 16, 3), np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC
    )
    photo += rng.integers(0, 4, photo.shape, np.uint8)
    for left, top in (30, 40), (200, 100), (304, 224):
        best = vitrail.find(photo[top : top + 16, left : left + 16], photo)[0]
        np.testing.assert_allclose(best.pose, [[1, 0, left], [0, 1, top], [0, 0, 1]], atol=1e-6)


def test_among_turned_twins_the_least_turn_wins():
    models = vitrail.Library({"ahead": MODELS["ahead"], "right": np.rot90(MODELS["ahead"], -1)})
    scene, _ = scene_with(("ahead", (100, 150), 70, 15), ("ahead", (300, 150), 70, 80))
    assert [item.name for item in sorted(models.find(scene), key=lambda item: item.xyxy[0])] == [
        "ahead",
        "right",
    ]


def test_a_mirror_image_is_another_object():
    scene, _ = scene_with((MODELS["window"][:, ::-1].copy(), (200, 150), 120))
    assert not library("window").find(scene)
    assert library("window").find(scene[:, ::-1]).names == ["window"]


@pytest.mark.parametrize("name", ["star", "30", "no-entry"])
def test_five_copies_touching_or_cut_by_the_frame(name):
    centres = (100, 100), (170, 100), (135, 161), (380, 200), (250, 283)
    found = library().find(scene_with(*((name, centre, 70) for centre in centres))[0])
    assert found.names == [name] * 5
    assert found.xyxy[:, 2:].max(0).tolist() == [400, 300]


@pytest.mark.parametrize("share", [0.15, 0.3])
@pytest.mark.parametrize("name", ["no-entry", "voltage", "80"])
def test_the_box_of_a_cut_object_is_tight_on_what_is_left(name, share):
    pose = samples.pose_of(MODELS[name], (80 * (0.5 - share), 100), 80)
    (found,) = library().find(samples.pasted(np.full((200, 200, 3), 225, np.uint8), MODELS[name], pose))
    points = posed(np.argwhere(MODELS[name][..., 3] > 127)[:, ::-1] + 0.5, pose)
    points = points[points[:, 0] >= 0]
    assert found.name == name
    np.testing.assert_allclose(found.xyxy, [*points.min(0), *points.max(0)], atol=2.5)


def test_a_sheet_of_copies_loses_none():
    places = [
        (name, (45 + 70 * (i % 14), 45 + 70 * (i // 14)), 52, 7 * i) for i, name in enumerate([*MODELS] * 20)
    ]
    found = library().find(scene_with(*places, size=(1000, 720))[0])
    assert sorted(found.names) == sorted(name for name, *_ in places)


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (110, 130, 90)])
def test_a_hidden_side_does_not_drag_the_pose(colour):
    scene, (pose,) = scene_with(("80", (200, 150), 80), light=0.4)
    scene[105:195, 224:250] = colour
    found = library().find(scene)
    assert found.names == ["80"]
    assert pose_error(found.pose[0], pose) < 1.5


def test_perspective_is_recovered():
    scene, (pose,) = scene_with(("window", (200, 150), 240, 10, 55))
    assert pose_error(library().find(scene).pose[0], pose) < 0.5


def test_a_detection_names_the_regions_behind_it():
    scene, (pose,) = scene_with(("window", (200, 150), 150, 30, 20))
    (found,) = library().find(scene)
    assert len(found.matches) >= 5
    for match in found.matches:
        assert np.linalg.norm(posed(match.model_outline, pose).mean(0) - match.scene_outline.mean(0)) < 12
    assert np.abs(np.r_[found.outline.min(0), found.outline.max(0)] - found.xyxy).max() < 2


def test_clutter_alone_gives_next_to_nothing():
    found = [item for seed in range(6) for item in library().find(samples.clutter(800, 600, seed))]
    assert len(found) <= 1  # It does hold one disc with a bar.


def test_an_empty_ring_is_not_a_number():
    scene, _ = scene_with((samples.limit_sign(""), (100, 150), 70), ("30", (300, 150), 70))
    np.testing.assert_allclose(library("30").find(scene).centre, [(300, 150)], atol=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (200, 300), *np.ndindex(9, 9)])
def test_blank_and_tiny_scenes_give_an_empty_result(shape):
    shape = (*(np.add(shape, 1) if max(shape) < 9 else shape), 3)
    for scene in (
        np.full(shape, 128, np.uint8),
        np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8),
    ):
        found = library().find(scene, threads=1)
        assert (found.names, found.xyxy.shape, found.pose.shape) == ([], (0, 4), (0, 3, 3))


def test_limits_on_angle_size_and_area():
    scene, poses = scene_with(("window", (100, 150), 60, 10), ("window", (280, 150), 160, 100))

    def lefts(**limits):
        return [bool(x < 150) for x in library().find(scene, **limits).xyxy[:, 0]]

    assert sorted(lefts()) == [False, True]
    assert lefts(max_angle=20) == lefts(max_size=100) == lefts(area=(40.5, 80, 160, 900)) == [True]
    assert lefts(min_size=100) == [False]
    assert lefts(max_angle=5) == lefts(min_size=66, max_size=150) == []
    assert pose_error(library().find(scene, area=(40, 80, 160, 220)).pose[0], poses[0]) < 1


@pytest.mark.parametrize(
    "options",
    [
        {"min_confidence": 2},
        {"max_angle": -1},
        {"min_size": 9, "max_size": 3},
        {"area": (50, 0, 9, 9)},
        {"area": "all"},
        {"regions": [[0]]},
        {"min_confidence": "high"},
        {"scale": 0},
        {"scale": (2, 1)},
        {"scale": (1, 2, 3)},
        {"threads": 0},
        {"method": "paper"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(vitrail.InputError, match=next(iter(options))):
        library().find(np.zeros((20, 20, 3), np.uint8), **options)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_are_in_the_upright_picture(tmp_path, orientation):
    scene, (pose,) = scene_with(("voltage", (120, 90), 80))
    exif = Image.Exif()
    exif[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    undone = Image.fromarray(scene)
    undone.info["exif"] = exif.tobytes()
    exif[0x0112] = orientation
    ImageOps.exif_transpose(undone).save(tmp_path / "scene.png", exif=exif)
    np.testing.assert_allclose(
        library().find(tmp_path / "scene.png").xyxy, [true_box(MODELS["voltage"], pose)], atol=2
    )


def test_layout_type_and_threads_change_nothing():
    scene, _ = scene_with(("30", (100, 150), 60, 10), ("star", (280, 150), 130, 100), size=(900, 600))
    expected = library().find(scene, min_confidence=0, threads=1)
    frozen = scene.copy()
    frozen.flags.writeable = False
    for same in frozen, np.asfortranarray(scene), scene / 255, (scene * np.uint16(257)).astype(">u2"):
        found = library().find(same, min_confidence=0, threads=3)
        assert found.to_dict() == expected.to_dict()
    assert (np.diff(expected.confidence) <= 0).all()
    assert 0 <= expected.confidence.min() < 0.5 < expected.confidence.max() <= 1


@pytest.mark.parametrize(
    "method",
    [
        Method(representations=9, pattern=False),
        Method(representations=1),
        Method(squared=True),
        Method(relaxation=False),
        Method(pruning=False),
        Method(second_look=False),
    ],
)
def test_every_variant_works_in_its_own_way_and_finds_a_clear_object(method):
    scene, (pose,) = scene_with(("window", (200, 150), 150, 30, 20))
    best = library().find(scene, method=method, min_confidence=0)[0]
    assert best.name == "window"
    assert overlap(best, "window", pose) > 0.75
    assert work_of(scene, method) != work_of(scene, Method())


def work_of(scene, method):
    """What a search leaves behind: every pose and the labels' probabilities."""
    found = library().find(scene, method=method, min_confidence=0)
    return found.pose.tolist(), [match.probability for item in found for match in item.matches]


def test_the_graph_alone_gives_a_rough_pose():
    scene, (pose,) = scene_with(("voltage", (200, 150), 150, 30, 20))
    best = library().find(scene, method=Method(verification=False))[0]
    assert best.name == "voltage"
    assert 0.3 < pose_error(best.pose, pose) < 8


def test_one_segmentation_can_stand_for_the_hierarchy():
    def segmenter(picture):
        return vitrail.segment(picture, method="felzenszwalb", k=300, sigma=0.5, min_size=20)

    scene, (pose,) = scene_with(("window", (200, 150), 150, 30, 20))
    models = vitrail.Library({"window": MODELS["window"]}, segmenter=segmenter)
    assert pose_error(models.find(scene, regions=segmenter(scene)).pose[0], pose) < 1
    assert not models.find(scene, regions=np.zeros(scene.shape[:2], int))
