import sqlite3
import struct
import sys
from contextlib import closing

import numpy as np
import pytest
from support.recordings import CAMERA, EPOCH, Bag, colour, encoded, millimetres, slow_rvl

from vitrail import Camera, InputError, MissingExtraError, read_recording
from vitrail.robot.recordings.ros.rvl import decode_rvl

COLOUR = "/camera/color/image_raw"
DEPTH = "/camera/aligned_depth_to_color/image_raw"
INFO = "/camera/color/camera_info"
METRES = (millimetres() / 1000).astype(np.float32)
BGR = colour()[..., ::-1]


def bag_with(add_colour=None, add_depth=None, kind="sqlite3", **info):
    bag = Bag(kind)
    bag.info(INFO, **info)
    (add_colour or (lambda bag: bag.image(COLOUR, 0, colour(), "rgb8")))(bag)
    (add_depth or (lambda bag: bag.image(DEPTH, 0, millimetres(), "16UC1")))(bag)
    return bag


def only_frame(bag, **options):
    (frame,) = read_recording(bag.write("bag"), **options)
    return frame


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap"])
def test_frames_are_paired_by_their_stamps_and_not_by_when_they_were_recorded(kind):
    bag = Bag(kind)
    bag.info(INFO)
    for number in range(5):
        bag.image(COLOUR, number / 30, colour(number), "rgb8")
        if number != 1:
            bag.image(DEPTH, number / 30 + 0.01, millimetres(number), "16UC1", recorded=number / 30 + 0.07)
    path = bag.write("bag")
    with pytest.warns(UserWarning, match="passed over 1 of 5"):
        frames = list(read_recording(path))
        assert [frame.number for frame in read_recording(".", stride=2)] == [0, 3]
    assert [frame.number for frame in frames] == [0, 2, 3, 4]
    for frame in frames:
        rgb, depth, camera = frame.rgbd()
        assert (camera, frame.time) == (CAMERA, pytest.approx(EPOCH + frame.number / 30, abs=1e-5))
        np.testing.assert_array_equal(rgb, colour(frame.number))
        np.testing.assert_allclose(depth, millimetres(frame.number) / 1000, atol=1e-6)
    with pytest.raises(InputError, match="raise --max-gap"):
        list(read_recording(path, max_gap=0.005))


def mosaic(pattern):
    return np.tile(colour()[0, 0, ["rgb".index(letter) for letter in pattern]].reshape(2, 2), (12, 16))


def yuv(order):
    values = {"y": 70, "u": 112, "v": 214}  # BT.601, for 200, 0, 30
    return np.tile(np.uint8([values[letter] for letter in order]).reshape(2, 2), (24, 16, 1))


@pytest.mark.parametrize(
    ("encoding", "pixels", "options"),
    [
        ("bgr8", BGR, {"padding": 5}),
        ("8UC3", BGR, {}),
        ("bgra8", np.dstack([BGR, 0 * BGR[..., 0]]), {}),
        ("rgba8", np.dstack([colour(), 0 * BGR[..., 0]]), {}),
        ("rgb16", colour().astype(np.uint16) * 257, {"big": True}),
        ("yuv422", yuv("uyvy"), {}),
        ("yuv422_yuy2", yuv("yuyv"), {}),
        *((f"bayer_{pattern}8", mosaic(pattern), {}) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
        ("rgb8; jpeg compressed bgr8", encoded(".jpg", BGR), None),
        ("rgb8; png compressed rgb8", encoded(".png", colour()), None),
        ("bayer_rggb8; png compressed ", encoded(".png", mosaic("rggb")), None),
        ("jpeg", encoded(".jpg", BGR), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_colour_encoding_gives_rgb(encoding, pixels, options):
    def add(bag):
        if options is None:
            bag.compressed(f"{COLOUR}/compressed", 0, pixels, encoding)
        else:
            bag.image(COLOUR, 0, pixels, encoding, **options)

    np.testing.assert_allclose(only_frame(bag_with(add_colour=add)).rgbd().colour, colour(), atol=3)


NO_SCALE = struct.pack("<iff", 0, 0, 0)
INVERSE = struct.pack("<iff", 0, 10100, -1009)  # ROS's defaults
QUANTISED = np.where(METRES > 0, np.rint(10100 / np.maximum(METRES, 1) - 1009), 0).astype(np.uint16)


@pytest.mark.parametrize(
    ("encoding", "pixels", "options"),
    [
        ("16UC1", millimetres(), {"padding": 3, "big": True}),
        ("mono16", millimetres(), {}),
        ("32FC1", np.where(METRES > 0, METRES, np.float32("nan")), {"padding": 4}),
        ("32FC1", np.where(METRES > 0, METRES, np.float32("inf")), {"big": True}),
        ("16UC1; png compressed ", encoded(".png", millimetres()), "compressed"),
        ("16UC1; compressedDepth", NO_SCALE + encoded(".png", millimetres()), "compressedDepth"),
        ("16UC1; compressedDepth rvl", NO_SCALE + slow_rvl(millimetres()), "compressedDepth"),
        ("32FC1; compressedDepth png", INVERSE + encoded(".png", QUANTISED), "compressedDepth"),
        ("32FC1; compressedDepth rvl", INVERSE + slow_rvl(QUANTISED), "compressedDepth"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_depth_encoding_gives_metres(encoding, pixels, options):
    def add(bag):
        if isinstance(options, str):
            bag.compressed(f"{DEPTH}/{options}", 0, pixels, encoding)
        else:
            bag.image(DEPTH, 0, pixels, encoding, **options)

    np.testing.assert_allclose(only_frame(bag_with(add_depth=add)).rgbd().depth, METRES, atol=2e-4)


@pytest.mark.parametrize("seed", range(10))
def test_rvl_undoes_the_slow_encoder_and_refuses_a_cut_off_stream(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 12, 2)
    depth = (random.integers(1 << 16, size=shape) * (random.random(shape) < seed / 9)).astype(np.uint16)
    np.testing.assert_array_equal(decode_rvl(slow_rvl(depth), ""), depth)
    with pytest.raises(ValueError, match="damaged"):
        decode_rvl(slow_rvl(depth)[:-4], "")


def test_a_raw_picture_has_the_lens_and_a_rectified_one_the_projection():
    ideal = Camera(55, 55, 16, 12)
    bag = bag_with(lens=(0.1, 0, 0, 0, 0), rectified=ideal)
    bag.image("/camera/color/image_rect_color", 0, colour(), "rgb8")
    path = bag.write("bag")
    assert next(read_recording(path)).camera.distortion == (0.1, 0, 0, 0, 0)
    assert next(read_recording(path, colour_topic="camera/color/image_rect_color")).camera == ideal
    assert next(read_recording(path, camera=Camera(1, 2, 3, 4))).camera == Camera(1, 2, 3, 4)


def test_binning_and_a_region_of_interest_change_the_camera():
    bag = bag_with(camera=Camera(120, 122, 41, 43), size=(100, 90), binning=2, roi=(10, 20, 48, 64))
    camera = only_frame(bag).camera
    assert (camera, camera.width, camera.height) == (CAMERA, 32, 24)


def test_a_stereo_bag_gets_its_baseline_from_the_right_projection():
    bag = Bag("ros1")
    for side, number, baseline in ("left", 1, 0), ("right", 2, 0.12):
        bag.info(f"/zed/{side}/camera_info", baseline=baseline)
        for topic in "image_raw", "image_rect_color":
            bag.image(f"/zed/{side}/{topic}", 0, colour(number * ("rect" in topic)), "rgb8")
    frame = only_frame(bag)
    assert frame.camera == Camera(60, 61, 15.5, 11.5, baseline=0.12)
    np.testing.assert_array_equal([frame.colour(), frame.right()], [colour(1), colour(2)])


def add_unaligned_depth(bag):
    bag.image("/camera/depth/image_rect_raw", 0, millimetres(5), "16UC1", frame="depth")
    bag.info("/camera/depth/camera_info", Camera(40, 40, 16, 12))


def test_depth_in_the_colours_frame_with_another_matrix_is_taken_only_when_it_is_named():
    bag = bag_with(add_depth=lambda bag: bag.image("/camera/depth/image", 0, METRES, "32FC1"))
    bag.info("/camera/depth/camera_info", Camera(40, 40, 16, 12))
    path = bag.write("bag")
    with pytest.raises(InputError, match="name it with --depth-topic"):
        next(read_recording(path))
    assert next(read_recording(path, depth_topic="/camera/depth/image")).camera == CAMERA


def test_aligned_depth_and_colour_are_chosen_among_all_that_a_realsense_sends():
    bag = bag_with()
    add_unaligned_depth(bag)
    bag.info("/camera/aligned_depth_to_color/camera_info")
    bag.compressed(f"{COLOUR}/compressed", 0, encoded(".jpg", colour(9)), "jpeg")
    for number in 1, 2:
        bag.image(f"/camera/infra{number}/image_rect_raw", 0, colour()[..., 0], "mono8", frame="depth")
    rgb, depth, camera = only_frame(bag).rgbd()
    assert camera == CAMERA
    np.testing.assert_array_equal(rgb, colour())
    np.testing.assert_allclose(depth, METRES)


@pytest.mark.parametrize(
    ("bag", "options", "problem"),
    [
        (bag_with(), {"depth_topic": "/kinect/depth"}, "no topic /kinect/depth"),
        (bag_with(), {"camera_topic": COLOUR}, "with camera_info"),
        (bag_with(), {"stereo": True}, "no topic for the right camera"),
        (bag_with(add_depth=lambda bag: None), {}, "no topic for depth"),
        (bag_with(add_depth=add_unaligned_depth), {}, "not registered"),
        (
            bag_with(add_depth=lambda bag: bag.image("/depth", 0, millimetres(), "16UC1", frame="other")),
            {},
            "another coordinate frame",
        ),
        (
            bag_with(add_depth=lambda bag: [bag.image(f"/{n}/depth", 0, METRES, "32FC1") for n in "ab"]),
            {},
            "several topics for depth",
        ),
    ],
)
def test_a_missing_or_unfit_topic_is_answered_with_those_that_there_are(bag, options, problem):
    with pytest.raises(InputError, match=f"{problem}.* Its topics are: .*{COLOUR}.*{INFO}"):
        only_frame(bag, **options)


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda bag: bag.image(COLOUR, 0, colour(), "nv24"), "the encoding 'nv24'"),
        (lambda bag: bag.image(COLOUR, 0, colour()[..., 0], "rgb8"), "no 32x24 picture in rgb8"),
        (lambda bag: bag.compressed(COLOUR, 0, b"\0\0\0\1 no picture", "h264"), "not a known picture format"),
    ],
)
def test_a_message_that_cannot_be_decoded_is_named(add, cause):
    with pytest.raises(InputError, match=f"{COLOUR} .*{cause}"):
        only_frame(bag_with(add_colour=add)).rgbd()


def test_one_file_of_a_bag_opens_alone_and_without_definitions():
    (storage,) = bag_with().write("bag").glob("*.db3")
    with closing(sqlite3.connect(storage)) as database, database:
        database.execute("DELETE FROM message_definitions")
    np.testing.assert_allclose(next(read_recording(storage)).rgbd().depth, METRES)


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap"])
def test_a_cut_off_bag_is_refused(kind):
    path = bag_with(kind=kind).write("bag")
    storage = path if path.is_file() else next(path.glob(f"*.{'db3' if kind == 'sqlite3' else kind}"))
    storage.write_bytes(storage.read_bytes()[:5000])
    with pytest.raises(InputError, match="is damaged"):
        list(read_recording(path))


def test_without_rosbags_the_extra_is_named(monkeypatch):
    path = bag_with().write("bag")
    monkeypatch.setitem(sys.modules, "rosbags.highlevel", None)
    with pytest.raises(MissingExtraError, match="'ros' extra"):
        list(read_recording(path))
