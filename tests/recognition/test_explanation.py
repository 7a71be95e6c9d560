import numpy as np
import pytest
from support.finding import MODELS, icon, library, scene_with

import vitrail
from vitrail.cli.app import app
from vitrail.core.image import as_rgb
from vitrail.drawing import samples
from vitrail.formats.pictures import save_picture

SCENE, _ = scene_with(("80", (200, 150), 90, 40))
BOX = 155, 105, 245, 195


@pytest.mark.parametrize("box", [BOX, None])
def test_each_stage_is_named(box):
    assert library().explain(SCENE, "80", box=box).stage == "found"
    assert library().explain(SCENE, "80", box=box, max_angle=10).stage == "limits"
    lost = library().explain(SCENE, "30", box=box)
    assert (lost.stage, "'80' fits" in lost.text) == ("competition", True)
    alone = library("30").explain(SCENE, "30", box=box)
    assert (alone.stage, "look-alike" in alone.text) == ("confidence", True)
    np.testing.assert_allclose(alone.box, BOX, atol=3)


@pytest.mark.parametrize("limit", [{"area": (0, 0, 120, 300)}, {"scale": 1}, {"max_size": 50}])
def test_the_limit_that_lost_an_object_is_named(limit):
    why = library().explain(SCENE, "80", box=BOX, **limit)
    assert (why.stage, next(iter(limit)) in why.text) == ("limits", True)


def test_the_options_of_find_are_followed():
    within = library().explain(SCENE, "80", area=(120, 80, 300, 250), threads=1)
    assert within.stage == "found"
    np.testing.assert_allclose(within.box, BOX, atol=3)
    assert library("80").explain(SCENE, "80", box=BOX, min_confidence=1).stage == "confidence"
    flipped, _ = scene_with((MODELS["window"][:, ::-1].copy(), (200, 150), 120))
    assert library("window").explain(flipped, "window").stage != "found"
    assert library("window").explain(flipped, "window", mirror=True).stage == "found"


def test_a_loose_box_explains_the_object_within_it():
    assert library().explain(SCENE, "80", box=(100, 50, 310, 260)).stage == "found"


def test_wrong_colours_and_missing_regions_are_named():
    scene, _ = scene_with((icon(samples.RED), (200, 150), 90))
    assert "colours" in vitrail.Library({"home": icon(samples.BLUE)}).explain(scene, "home").text
    assert library().explain(np.full((50, 50, 3), 90, np.uint8), "star").stage == "regions"
    with pytest.raises(vitrail.InputError, match="no class 'nope'"):
        library().explain(SCENE, "nope")


def test_the_command_writes_the_model_beside_the_place(tmp_path, capsys):
    save_picture(tmp_path / "30.png", MODELS["30"])
    save_picture(tmp_path / "street.png", SCENE)
    arguments = ["explain", tmp_path / "30.png", tmp_path / "street.png", "--out", tmp_path / "why"]
    app(list(map(str, arguments)), result_action="return_value")
    assert "was lost at confidence" in capsys.readouterr().out
    left, right = np.hsplit(as_rgb(tmp_path / "why" / "street.png.explained.png"), 2)
    assert not (left == (255, 0, 255)).all(2).any()
    assert (right == (255, 0, 255)).all(2).sum() > 300
