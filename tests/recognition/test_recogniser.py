"""Poses in plain terms, for plain, symmetric and mirrored objects, and the options that limit them."""

import numpy as np
import pytest
from support.finding import MODELS, library, scene_with

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.geometry import posed
from vitrail.recognition.models.symmetry import ROUND, symmetry_of

FLIPPED = MODELS["window"][:, ::-1].copy()


def polygon(sides, rotation=0, dot=None):
    def paint(pen):
        pen.regular_polygon((500, 500, 480), sides, rotation, samples.BLUE)
        pen.ellipse((380, 380, 620, 620), samples.WHITE)
        if dot:
            pen.circle((640, 300), 25, dot)

    return samples.drawing(paint)


@pytest.mark.parametrize("slant", [0, 40])
@pytest.mark.parametrize("angle", [-170, -35, 0, 90])
def test_centre_angle_and_scale(angle, slant):
    found = library("window").find(scene_with(("window", (210, 140), 128, -angle, slant))[0])
    np.testing.assert_allclose(found.centre, [(210, 140)], atol=0.6)
    np.testing.assert_allclose(found.angle, [angle], atol=1)
    np.testing.assert_allclose(found.scale, [0.5 * np.cos(np.radians(slant)) ** 0.5], rtol=0.02)
    assert found.mirrored.tolist() == [False]


@pytest.mark.parametrize(
    ("picture", "order"),
    [
        (MODELS["window"], 1),
        (MODELS["30"], 1),
        (MODELS["ahead"], 1),
        (MODELS["no-entry"], 2),
        (polygon(3, 17), 3),
        (polygon(4)[..., :3], 4),
        (polygon(7), 7),
        (polygon(200), ROUND),
        (polygon(4, dot=(40, 120, 225)), 1),
    ],
)
def test_the_symmetries_of_a_model(picture, order):
    symmetry = symmetry_of(vitrail.Library({"model": picture}).models[0])
    assert symmetry.order == order


@pytest.mark.parametrize(
    ("sides", "angle", "least"), [(4, 110, 20), (3, -100, 20), (6, 170, -10), (200, 77, 0)]
)
def test_a_symmetric_object_has_its_least_angle(sides, angle, least):
    pose = samples.pose_of(polygon(sides), (100, 100), 120, -angle)
    (found,) = vitrail.find(
        polygon(sides), samples.pasted(np.full((200, 200, 3), 200, np.uint8), polygon(sides), pose)
    )
    assert found.angle == pytest.approx(least, abs=1)
    np.testing.assert_allclose(posed(np.array([[128, 128]]), found.pose), [(100, 100)], atol=0.5)


def test_mirror_images_are_found_on_request_with_a_pose_that_reflects():
    scene, (_, pose) = scene_with(("window", (100, 150), 110, 10), (FLIPPED, (290, 150), 110, -50))
    assert library().find(scene).centre.round().tolist() == [[100, 150]]
    plain, flipped = sorted(library().find(scene, mirror=True), key=lambda item: item.centre[0])
    assert [(item.name, item.mirrored) for item in (plain, flipped)] == [("window", False), ("window", True)]
    assert (flipped.model, flipped.angle) == (plain.model, pytest.approx(50, abs=1))
    np.testing.assert_allclose(
        posed(np.array([[60, 200]]), flipped.pose), posed(np.array([[196, 200]]), pose), atol=1
    )
    assert flipped.matches
    for match in flipped.matches:
        assert (
            np.linalg.norm(posed(match.model_outline, flipped.pose).mean(0) - match.scene_outline.mean(0))
            < 12
        )


def test_a_symmetric_object_is_called_mirrored_only_if_no_allowed_rotation_explains_it():
    arrow = vitrail.Library({"right": np.rot90(MODELS["ahead"], -1)})
    scene, _ = scene_with(("ahead", (200, 150), 90, -80))
    (free,) = arrow.find(scene, mirror=True)
    (upright,) = arrow.find(scene, mirror=True, max_angle=30)
    assert (free.mirrored, free.angle) == (False, pytest.approx(170, abs=1))
    assert (upright.mirrored, upright.angle) == (True, pytest.approx(-10, abs=1))


def test_of_two_classes_that_mirror_each_other_the_plain_one_wins():
    both = vitrail.Library({"left": MODELS["window"], "right": FLIPPED})
    scene, _ = scene_with(("window", (100, 150), 110, 10), (FLIPPED, (290, 150), 110, -50))
    found = both.find(scene, mirror=True)
    assert found.to_dict() == both.find(scene).to_dict()
    assert sorted(found.names) == ["left", "right"]
    assert not both.find(np.zeros((50, 50, 3), np.uint8), mirror=True)


def test_scale_is_relative_to_each_models_own_picture():
    models = vitrail.Library({"window": MODELS["window"], "star": MODELS["star"][::2, ::2]})
    scene, _ = scene_with(("window", (100, 150), 128), ("star", (290, 150), 128))
    assert models.find(scene, scale=1).names == ["star"]
    assert models.find(scene, scale=(0.3, 0.5)).names == ["window"]
    assert len(models.find(scene, scale=(0.5, 1))) == 2


def test_a_rigid_pose_has_no_slant():
    scene, _ = scene_with(("window", (100, 150), 128, 20), ("window", (290, 150), 128, 20, 55))
    assert len(library("window").find(scene)) == 2
    (found,) = library("window").find(scene, rigid=True)
    (a, b, _), (c, d, _), perspective = found.pose
    assert [a, b, *perspective] == pytest.approx([d, -c, 0, 0, 1], abs=1e-6)
    assert found.angle == pytest.approx(-20, abs=0.5)
