"""The pictures that a library accepts, and its file."""

import pickle
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image
from support.finding import MODELS, library, overlap, pose_error, scene_with

import vitrail
from vitrail.core.image import as_rgb
from vitrail.drawing import samples
from vitrail.formats.pictures import save_picture

SCENE, (POSE,) = scene_with(("window", (200, 150), 110, 25, 20))


def on_ground(model, ground, margin):
    canvas = np.full((256 + 2 * margin, 256 + 2 * margin, 3), ground, np.uint8)
    return samples.pasted(canvas, model, np.array([[1.0, 0, margin], [0, 1, margin], [0, 0, 1]]))


def test_the_colour_under_transparency_changes_nothing():
    noisy = MODELS["window"].copy()
    hidden = noisy[..., 3] == 0
    noisy[hidden, :3] = np.random.default_rng(0).integers(256, size=(hidden.sum(), 3))
    found = vitrail.Library({"window": noisy}).find(SCENE, min_confidence=0)
    assert found[0].confidence > 0.5
    assert found.to_dict() == library("window").find(SCENE, min_confidence=0).to_dict()


@pytest.mark.parametrize(("ground", "margin"), [(255, 0), (255, 40), (128, 10), ((40, 170, 200), 80)])
def test_a_model_on_a_plain_ground(tmp_path, ground, margin):
    save_picture(tmp_path / "window.jpg", on_ground(MODELS["window"], ground, margin))
    (found,) = vitrail.Library({"window": tmp_path / "window.jpg"}).find(SCENE)
    assert overlap(found, "window", POSE) > 0.9
    assert pose_error(found.pose @ [[1, 0, margin], [0, 1, margin], [0, 0, 1]], POSE) < 1


def test_a_tile_keeps_its_coloured_field():
    tile = np.array(Image.fromarray(on_ground(MODELS["star"], samples.GREEN, 0)).convert("RGBA"))
    scene, (pose,) = scene_with((tile, (200, 150), 100, 10))
    (found,) = vitrail.Library({"tile": tile[..., :3]}).find(scene)
    assert overlap(found, tile, pose) > 0.9


@pytest.mark.parametrize("size", [40, 150])
def test_a_flag_that_fills_its_picture_is_found_once(size):
    flag = np.full((256, 256, 4), 255, np.uint8)
    flag[:, :85, :3] = samples.BLUE
    flag[:, 171:, :3] = samples.RED
    pose = samples.pose_of(flag, (200, 150), size, 30)
    (found,) = vitrail.Library({"flag": flag[..., :3]}).find(
        samples.pasted(np.full_like(SCENE, 170), flag, pose)
    )
    assert pose_error(found.pose, pose) < 1


def test_a_badge_on_white_keeps_its_colour():
    recoloured = MODELS["ahead"][..., [2, 1, 0, 3]].copy()
    scene, poses = scene_with(("ahead", (100, 150), 80), (recoloured, (300, 150), 80))
    (found,) = vitrail.Library({"ahead": on_ground(MODELS["ahead"], 250, 20)}).find(scene)
    assert overlap(found, "ahead", poses[0]) > 0.9


@pytest.mark.parametrize("light", [1, 0.2])
def test_a_crop_of_a_photo(light):
    crop = scene_with(("window", (200, 150), 110), seed=5, light=light)[0][90:210, 150:250]
    (found,) = vitrail.Library({"crop": crop}).find(SCENE)
    assert overlap(found, "window", POSE) > 0.55


def test_a_piece_of_a_scene_is_found_in_a_slanted_view_of_it():
    wall = samples.clutter(500, 400, 3)
    view = np.array([[0.6, 0.25, 20], [-0.15, 0.95, 60], [4e-4, 0, 1]])
    (found,) = vitrail.Library({"piece": wall[:256, :256]}).find(cv2.warpPerspective(wall, view, (500, 400)))
    assert pose_error(found.pose, view) < 1


def test_a_class_may_have_several_pictures():
    models = vitrail.Library({"limit": [MODELS["30"], MODELS["80"]], "window": MODELS["window"]})
    found = models.find(scene_with(("30", (100, 150), 70), ("80", (300, 150), 70))[0])
    assert (found.names, len(models)) == (["limit", "limit"], 2)
    assert {item.model for item in found} == {0, 1}


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (np.full((40, 40, 3), 90, np.uint8), "constant"),
        (np.full((40, 40, 4), 255, np.uint8), "constant"),
        (np.zeros((1, 1, 3), np.uint8), "constant"),
        (MODELS["30"] * np.uint8([1, 1, 1, 0]), "transparent"),
        (cv2.resize(MODELS["30"], (5, 5)), "5x5"),
        (np.tile(np.arange(200, dtype=np.uint8), (200, 1)), "no clear region"),
    ],
)
def test_a_useless_model_is_refused_by_name(tmp_path, picture, reason):
    save_picture(tmp_path / "bad one.png", picture)
    with pytest.raises(vitrail.InputError, match=f"bad one.png.*{reason}"):
        vitrail.Library.from_folder(tmp_path)


def patchwork(shape):
    patches = np.random.default_rng(0).integers(256, size=(3, 12, 3), dtype=np.uint8)
    return cv2.resize(patches, shape[::-1], interpolation=cv2.INTER_NEAREST)


THIN = [(9, 9), (3, 400), (400, 12), (30, 3000)]


@pytest.mark.parametrize("shape", [(80, 240), (81, 250), *THIN])
def test_a_model_of_any_proportions_is_found_in_place(shape):
    scene = cv2.copyMakeBorder(patchwork(shape), 20, 20, 20, 20, cv2.BORDER_CONSTANT)
    (found,) = vitrail.find(patchwork(shape), scene)
    np.testing.assert_allclose(found.centre, np.divide(shape[::-1], 2) + 20, atol=2)


def test_a_folder_as_people_keep_it(tmp_path):
    (tmp_path / "höchst tempo").mkdir()
    Image.fromarray(as_rgb(MODELS["window"])).save(tmp_path / "Fenêtre 1.JPG", quality=95)
    for name in "30", "80":
        save_picture(tmp_path / "höchst tempo" / f"{name}.png", MODELS[name])
    for junk in ".DS_Store", "Thumbs.db", "._x.png", "notes.txt", "höchst tempo/._30.png":
        (tmp_path / junk).write_bytes(b"\0junk")
    models = vitrail.Library.from_folder(tmp_path)
    assert (sorted(models.names), len(models.models)) == (["Fenêtre 1", "höchst tempo"], 3)
    assert models.find(SCENE).names == ["Fenêtre 1"]


def test_a_saved_or_pickled_library_finds_the_same(tmp_path):
    library().save(tmp_path / "signs.vitrail")
    expected = library().find(SCENE, min_confidence=0).to_dict()
    assert expected["detections"][0]["name"] == "window"
    for again in vitrail.Library.load(tmp_path / "signs.vitrail"), pickle.loads(pickle.dumps(library())):
        assert again.find(SCENE, min_confidence=0).to_dict() == expected


def test_format_version_1_opens(tmp_path):
    with zipfile.ZipFile(tmp_path / "old.vitrail", "w") as archive:
        archive.writestr("vitrail.json", '{"kind": "library", "version": 1, "fields": {"names": ["pane"]}}')
        with archive.open("model0.npy", "w") as member:
            np.save(member, MODELS["window"])
    assert vitrail.Library.load(tmp_path / "old.vitrail").find(SCENE).names == ["pane"]


@pytest.mark.parametrize(
    "models", [{}, {"stop": []}, {"a": MODELS["30"], "stop": []}, "folder", [MODELS["30"]]]
)
def test_a_library_needs_named_pictures(models):
    with pytest.raises(vitrail.InputError):
        vitrail.Library(models)
