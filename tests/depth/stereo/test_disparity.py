import cv2
import numpy as np
import pytest
from support.depth import opencv_yaml, rendered, ros_yaml, written

from vitrail import Camera, InputError, disparity
from vitrail.depth.stereo.disparity import match_stereo


def truth(scene):
    return scene.camera.fx * scene.camera.baseline / scene.depth


@pytest.mark.parametrize("max_disparity", [None, 50])
def test_disparity_is_dense_and_right_up_to_the_left_border(max_disparity):
    scene = rendered()
    found = disparity(scene.left, scene.right, max_disparity)
    error = np.abs(found - truth(scene))
    assert found.dtype == np.float32 and np.isfinite(found).all()
    assert np.mean(error > 2) < 0.01 and np.median(error) < 0.2
    assert np.mean(error[:, :15] > 2) < 0.03


def test_what_the_right_camera_cannot_see_is_not_measured():
    scene = rendered()
    match = match_stereo(scene.left, scene.right, camera=scene.camera)
    assert not match.measured[:, :12].any() and match.measured[:, 50:].mean() > 0.9
    assert np.array_equal(np.isfinite(match.depth(measured_only=True)), match.measured)
    assert np.median(np.abs(match.depth() / scene.depth - 1)) < 0.01


def test_another_exposure_changes_little():
    scene = rendered()
    darker = (0.6 * 255 * (scene.right / 255) ** 1.3).astype(np.uint8)
    assert np.mean(np.abs(disparity(scene.left, darker) - truth(scene)) > 2) < 0.015


def test_converging_cameras_give_negative_disparities():
    scene = rendered()
    found = disparity(scene.left, np.roll(scene.right, 40, axis=1), min_disparity=-32)
    assert np.median(np.abs(found + 40 - truth(scene))) < 0.3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda left, right: (right, left), "swapped"),
        (lambda left, right: (right, left, 50), "swapped"),
        (lambda left, right: (left, np.roll(right, 3, axis=0)), r"not rectified.* 3\.0 px"),
        (lambda left, right: (left, right[:200]), "320x240.*320x200"),
        (lambda left, right: (left, right, 8), "above max_disparity=8"),
        (lambda left, right: (left, right, 0), "cannot be searched"),
        (lambda left, right: (left, right, 10**6), "cannot be searched"),
        (lambda left, right: (left, rendered(5).right[::-1]), "not of one scene"),
        (lambda left, right: (left * 0, right * 0), "blank"),
    ],
)
def test_a_bad_pair_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(InputError, match=cause):
        disparity(*spoil(*rendered()[:2]))


def raw_rig(scene, folder, dialect):
    """The pair as two turned cameras with distorting lenses would take it, and their calibration."""
    camera = scene.camera
    distortion = np.array([-0.15, 0.03, 0, 0, 0])
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    turns = [cv2.Rodrigues(np.array(angles))[0] for angles in ([0.015, 0.01, 0.01], [-0.015, -0.01, -0.02])]
    pixels = np.indices((320, 240), np.float32).T.reshape(-1, 1, 2)
    maps = (
        cv2.undistortPoints(pixels, matrix, distortion, R=turn, P=matrix).reshape(240, 320, 2)
        for turn in turns
    )
    pair = [
        cv2.remap(picture, where, None, cv2.INTER_CUBIC) for picture, where in zip(scene, maps, strict=False)
    ]
    if dialect == "ros":
        projections = (np.column_stack([matrix, [-camera.fx * shift, 0, 0]]) for shift in (0, 0.08))
        texts = [
            ros_yaml(matrix, p, distortion, turn, (320, 240))
            for p, turn in zip(projections, turns, strict=True)
        ]
    else:
        lenses = {"M1": matrix, "D1": distortion, "M2": matrix, "D2": distortion}
        texts = [opencv_yaml(**lenses, R=turns[1].T @ turns[0], T=turns[1].T @ [-80, 0, 0])]
    return *pair, Camera.from_file(*written(folder, *texts))


@pytest.mark.parametrize("dialect", ["ros", "opencv"])
def test_a_raw_pair_is_rectified_from_its_calibration(tmp_path, dialect):
    scene = rendered()
    left, right, camera = raw_rig(scene, tmp_path, dialect)
    depth = match_stereo(left, right, camera=camera).depth(measured_only=True)
    assert np.nanmedian(np.abs(depth / scene.depth - 1)) < 0.01
    with pytest.raises(InputError, match="not rectified"):
        disparity(left, right)
    with pytest.raises(InputError, match="swapped"):
        disparity(right, left, camera=camera)


def test_a_pair_that_a_driver_rectified_is_not_rectified_again(tmp_path):
    scene = rendered()
    camera = raw_rig(scene, tmp_path, "ros")[2]
    assert np.array_equal(match_stereo(scene.left, scene.right, camera=camera).left, scene.left)


def test_tiny_pairs_give_valid_maps():
    rng = np.random.default_rng(0)
    for shape in [*np.ndindex(9, 9), (0, 299), (299, 0)]:
        left, right = rng.integers(0, 256, (2, shape[0] + 1, shape[1] + 1, 3), np.uint8)
        found = disparity(left, right)
        assert found.shape == left.shape[:2] and np.isfinite(found).all()


def test_layout_changes_nothing_and_inputs_stay_as_they_are():
    scene = rendered()
    left = np.asfortranarray(scene.left)
    right = scene.right.copy()
    left.flags.writeable = False
    assert np.array_equal(disparity(left, right), disparity(scene.left, scene.right))
    assert np.array_equal(right, scene.right)
