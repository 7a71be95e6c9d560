import json
from pathlib import Path

import numpy as np
import pytest
from support.recordings import CAMERA, colour, millimetres, save, save_camera, save_video

from vitrail import Camera, InputError, read_recording


def assert_frames(frames, numbers):
    frames = list(frames)
    assert len(frames) == len(numbers)
    for frame, number in zip(frames, numbers, strict=True):
        rgb, depth, _ = frame.rgbd()
        np.testing.assert_array_equal(rgb, colour(number))
        np.testing.assert_allclose(depth, millimetres(number) / 1000, atol=1e-6)


@pytest.mark.parametrize(
    ("colours", "depths"),
    [
        ("scene{}/colour.png", "scene{}/depth.png"),
        ("rgb/{}.png", "depth/{}.png"),
        ("Color/color_{}.PNG", "Depth/depth_{}.tif"),
        ("frame-{}.color.png", "frame-{}.depth.png"),
        ("run/{}_rgb.bmp", "run/{}_depth.png"),
        ("color/{}.50.png", "aligned_depth_to_color/{}.51.png"),
    ],
)
def test_frames_are_paired_by_their_names_and_come_in_order(colours, depths):
    for number in 2, 9, 10:
        save(Path("data", colours.format(number)), colour(number))
        save(Path("data", depths.format(number)), millimetres(number))
        save(Path("data", colours.format(number)).with_name(f"._{number}.png"), colour())
    save("data/notes.png", colour())
    save_camera("data/camera.json")
    assert_frames(read_recording("data"), [2, 9, 10])
    assert_frames(read_recording("data", stride=2), [2, 10])
    assert_frames(read_recording(Path("data", colours.format(9)), camera=CAMERA), [9])
    assert_frames(read_recording("data/" + colours.format("[29]"), camera=CAMERA), [2, 9])


def test_each_scene_has_its_own_camera_and_unit_unless_one_is_given():
    for number, steps in (0, 1), (1, 10):
        save(f"{number}/colour.png", colour(number))
        save(f"{number}/depth.png", millimetres(number) * steps)
        save_camera(f"{number}/camera.json", Camera(50 + number, 50, 16, 12), depth_unit_m=0.001 / steps)
    assert_frames(read_recording("."), [0, 1])
    assert [frame.camera.fx for frame in read_recording(".")] == [50, 51]
    assert_frames(read_recording("1", camera=CAMERA, depth_unit=1e-4), [1])


def write_tum(folder, header="# color images\n"):
    """Depth runs 12 ms late, and has lost its second frame."""
    lists = {"rgb": header, "depth": "# timestamp filename\n\n"}
    for number in range(4):
        for kind, delay, pixels in ("rgb", 0, colour(number)), ("depth", 0.012, millimetres(number) * 5):
            stamp = f"{1305031102 + number / 30 + delay:.6f}"
            if (kind, number) != ("depth", 1):
                save(f"{folder}/{kind}/{stamp}.png", pixels)
                lists[kind] += f"{stamp} {kind}/{stamp}.png\r\n"
    for kind, text in lists.items():
        Path(folder, f"{kind}.txt").write_text(text, encoding="utf-8-sig")


def test_tum_is_paired_by_time_and_has_5000_steps_to_a_metre():
    write_tum("desk")
    with pytest.warns(UserWarning, match="passed over 1 of 4"):
        frames = list(read_recording("desk", camera=CAMERA))
    assert_frames(frames, [0, 2, 3])
    assert frames[1].time == 1305031102.066667


@pytest.mark.filterwarnings("ignore:.*passed over")
def test_only_tums_own_sequences_get_its_camera():
    write_tum("theirs", "# file: 'rgbd_dataset_freiburg1_xyz.bag'\n")
    write_tum("mine")
    assert next(read_recording("theirs")).camera == Camera(525, 525, 319.5, 239.5)
    with pytest.raises(InputError, match="no calibration"):
        next(read_recording("mine")).rgbd()
    for text, cause in ("#\n1,5 depth/a.png", "txt, line 2"), ("", "lists no file"), ("1 a.png", "--max-gap"):
        Path("mine/depth.txt").write_text(text)
        with pytest.raises(InputError, match=cause):
            next(read_recording("mine"))


def test_bop_has_a_camera_and_a_depth_scale_for_each_picture():
    cameras = {}
    for number, scale in (1, 0.1), (12, 1.0):
        save(f"set/test/000048/rgb/{number:06}.png", colour(number))
        save(f"set/test/000048/depth/{number:06}.png", millimetres(number) * round(1 / scale))
        save(f"set/test/000048/mask_visib/{number:06}_000000.png", colour()[..., 0])
        cameras[number] = {"cam_K": [60, 0, number, 0, 61, 11, 0, 0, 1], "depth_scale": scale}
    Path("set/test/000048/scene_camera.json").write_text(json.dumps(cameras))
    save_camera("set/camera.json")
    assert_frames(read_recording("set"), [1, 12])
    assert_frames(read_recording("set", camera=CAMERA), [1, 12])
    assert [frame.camera for frame in read_recording("set")] == [Camera(60, 61, cx, 11) for cx in (1, 12)]
    for text, cause in ("{}", "no valid cam_K and depth_scale for 000001"), ("{,}", "not valid JSON"):
        Path("set/test/000048/scene_camera.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            next(read_recording("set"))


@pytest.mark.parametrize(
    ("left", "right"),
    [("left/0.png", "right/0.png"), ("image_2/0.png", "image_3/0.png"), ("a/im0.png", "a/im1.png")],
)
def test_stereo_pairs_are_found_by_their_names(left, right):
    save(left, colour())
    save(right, colour())
    (frame,) = read_recording(".")
    assert (frame.colour, frame.right) == (Path(left).absolute(), Path(right).absolute())


def test_a_video_is_cut_in_halves_and_two_are_paired_by_name():
    save_video("both.avi", [np.hstack([colour(number), colour(9)]) for number in range(3)])
    Path("two").mkdir()
    save_video("two/left.avi", [colour(number) for number in range(3)])
    save_video("two/right.avi", [colour(9)] * 3)
    for path in "both.avi", "two":
        frames = list(read_recording(path, stride=2))
        assert [(frame.number, frame.time) for frame in frames] == [(0, 0), (2, 0.2)]
        np.testing.assert_array_equal([frames[1].colour, frames[1].right], [colour(2), colour(9)])
    save_video("two/right.avi", [colour(9)] * 2)
    with pytest.raises(InputError, match="do not have the same frames"):
        list(read_recording("two"))


def test_what_cannot_be_paired_is_named():
    save("photos/a.png", colour())
    for name in "colour.png", "depth.png", "depth.tif":
        save(f"twice/{name}", colour())
    causes = {
        "photos": "holds no video",
        "photos/a.png": "no partner",
        "twice": "could go with",
        "no": "exist",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            list(read_recording(path))
