"""Depth and disparity as other programs leave them."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.batch import run, saved
from support.depth import STACK, sensed

import vitrail
from vitrail.depth.inputs import as_disparity, as_metres, check_registered

CAMERA = vitrail.Camera(100, 100, 80, 20, baseline=0.1, doffs=30)


def tagged(path, pixels, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return saved(path, pixels, exif=exif)


@pytest.mark.parametrize("least", [0, 8, -4])
@pytest.mark.parametrize("matcher", ["block", "semi-global"])
def test_opencvs_marker_for_no_disparity_is_unknown(matcher, least):
    left = np.random.default_rng(0).integers(0, 255, (60, 160), np.uint8)
    stereo = cv2.StereoBM.create(16, 5) if matcher == "block" else cv2.StereoSGBM.create(0, 16, 5)
    stereo.setMinDisparity(least)
    stored = stereo.compute(left, np.roll(left, -10, axis=1))
    marker = stored == 16 * (least - 1)
    assert 0 < marker.mean() < 0.5
    for pixels in (
        stored / 16,
        as_disparity(stored, left.shape, 16),
        as_disparity(stored.view("u2"), left.shape, 16),
    ):
        depth = CAMERA.depth(pixels)
        assert np.isnan(depth[marker]).all()
        assert np.nanmedian(depth) == pytest.approx(0.25, rel=0.01)


def test_a_real_wall_at_a_whole_disparity_stays():
    disparity = np.full((40, 160), 7.0)
    disparity[10:30, 60:100] = 12
    assert np.isfinite(CAMERA.depth(as_disparity(disparity, disparity.shape, None))).all()


def test_sixteen_bits_that_may_be_tenths_of_a_millimetre_need_their_unit():
    values = np.full((4, 4), 8000, np.uint16)
    with pytest.raises(vitrail.InputError, match=r"nothing nearer than 8\.0 m"):
        as_metres(values, (4, 4), None, None)
    assert as_metres(values, (4, 4), "mm", None)[0, 0] == 8
    assert as_metres(values, (4, 4), None, 0.0001)[0, 0] == pytest.approx(0.8)


@pytest.mark.parametrize(("orientation", "shape"), [(3, (6, 8)), (2, (6, 8)), (6, (6, 8)), (6, (8, 8))])
def test_a_turned_photo_with_a_depth_map_as_stored_is_refused(
    tmp_path, monkeypatch, capsys, orientation, shape
):
    monkeypatch.chdir(tmp_path)
    colour = tagged(Path("colour.jpg"), np.zeros((*shape, 3), np.uint8), orientation)
    depth = np.full(shape, 900, np.uint16)
    for given in depth, saved(Path("depth.png"), depth):
        with pytest.raises(vitrail.InputError, match=r"colour\.jpg is turned by its EXIF"):
            vitrail.group(colour, given, vitrail.Camera(9, 9, 4, 3))
    Path("camera.json").write_text(json.dumps({"fx": 9, "fy": 9, "cx": 4, "cy": 3.5}))
    status = run("group", colour, "--depth", "depth.png", "--camera", "camera.json", "--out", "out")
    assert status != 0
    assert "turned by its EXIF" in f"{status}{capsys.readouterr().err}"
    check_registered(colour, tagged(Path("alike.png"), depth, orientation))


def test_a_depth_map_whose_shape_shows_that_it_is_upright_is_taken(tmp_path):
    check_registered(tagged(tmp_path / "a.jpg", np.zeros((6, 8, 3), np.uint8), 6), np.ones((8, 6)))


def test_a_pair_with_one_stated_lens_is_matched_without_its_distortion():
    scene = sensed(STACK)
    camera = replace(scene.camera, distortion=(-0.2, 0.05, 0, 0, 0))
    x, y = camera.rays(*np.indices(scene.depth.shape)[::-1])
    seen = np.float32(x * camera.fx + camera.cx), np.float32(y * camera.fy + camera.cy)
    raw = (cv2.remap(each, *seen, cv2.INTER_LINEAR) for each in (scene.left, scene.right))
    match = vitrail.match_stereo(*raw, camera=camera)
    assert match.camera == scene.camera
    assert np.nanmedian(np.abs(match.depth() - scene.depth)) < 0.01
