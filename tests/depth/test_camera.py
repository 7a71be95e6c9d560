import json
import random

import cv2
import numpy as np
import pytest
from support.depth import DIALECTS, MATRIX, opencv_yaml, projection, ros_yaml, written

from vitrail import Camera, InputError

STEREO = Camera(525.5, 525.5, 319.5, 239.5, baseline=0.12)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_camera(tmp_path, dialect):
    paths = written(tmp_path, *DIALECTS[dialect])
    assert Camera.from_file(*paths) == Camera.from_file(*paths[::-1]) == STEREO
    assert Camera.from_file(*paths).views is None


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("newline", [" \r\n", "\r"])
def test_a_byte_order_mark_and_other_line_ends_change_nothing(tmp_path, dialect, newline):
    texts = ("\ufeff" + text.replace("\n", newline) + newline for text in DIALECTS[dialect])
    assert Camera.from_file(*written(tmp_path, *texts)) == STEREO


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_reads_what_opencv_itself_writes(tmp_path, suffix):
    path = tmp_path / f"camera.{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.writeComment('flags: +fix_k4, "wide"')
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([[-0.2, 0.1, 0, 0, 0]]))
    storage.release()
    camera = Camera.from_file(path)
    assert camera == Camera(525.5, 525.5, 319.5, 239.5, distortion=(-0.2, 0.1, 0, 0, 0))
    assert (camera.width, camera.height) == (640, 480)


def test_a_comment_may_come_before_opencvs_directive(tmp_path):
    assert Camera.from_file(*written(tmp_path, "# Caméra 左\n" + DIALECTS["opencv"][0])) == STEREO


def test_doffs_is_added_to_disparities(tmp_path):
    text = DIALECTS["middlebury"][0].replace("doffs=0", "doffs=30")
    depth = Camera.from_file(*written(tmp_path, text)).depth([[20, -30, np.inf, np.nan]])
    np.testing.assert_allclose(depth, [[525.5 * 0.12 / 50, np.nan, np.nan, np.nan]], rtol=1e-6)


def test_a_baseline_of_doubtful_unit_is_refused_until_the_unit_is_stated(tmp_path):
    paths = written(tmp_path, opencv_yaml(M1=MATRIX, M2=MATRIX, T=[-12.0, 0, 0]))
    with pytest.raises(InputError, match=r"baseline is 12,.*baseline_unit"):
        Camera.from_file(*paths)
    assert (
        Camera.from_file(*paths, baseline_unit="cm") == Camera.from_file(*paths, baseline_unit=0.01) == STEREO
    )


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["name: kitchen"], "holds no camera"),
        ([b"\xff\xfef\x00x\x00"], "UTF-8"),
        (["x" * 2_000_000], "limit"),
        (['{"fx": 0, "fy": 1, "cx": 1, "cy": 1}'], "fx must be a positive"),
        (['{"fx": "525,5", "fy": 1, "cx": 1, "cy": 1}'], "fx must hold plain numbers"),
        ([DIALECTS["middlebury"][0] + "baseline=80"], "baseline twice"),
        ([DIALECTS["json"][0][:-1] + ', "fx": 2}'], "fx twice"),
        ([DIALECTS["kitti"][0] + "P2: 1 0 0 0 0 1 0 0 0 0 1 0"], "p2 twice"),
        ([opencv_yaml(M1=MATRIX, M2=MATRIX, T=[120.0, 0, 0])], "left camera first"),
        ([opencv_yaml(M1=MATRIX, M2=MATRIX, T=[1.0, -120, 0])], "side by side"),
        ([opencv_yaml(K=MATRIX), opencv_yaml(K=MATRIX + np.diag([1, 1, 0]))], "disagree"),
        ([ros_yaml(MATRIX, projection(0))] * 2, "not a stereo pair"),
        ([ros_yaml(MATRIX, projection(0), (0.1,) * 5, model="omni")], "distortion model 'omni'"),
    ],
)
def test_a_bad_calibration_is_refused_with_its_name_and_cause(tmp_path, texts, cause):
    with pytest.raises(InputError, match=f"calibration0.txt.*{cause}"):
        Camera.from_file(*written(tmp_path, *texts))


def test_a_damaged_file_gives_a_camera_or_an_input_error(tmp_path):
    rng, outcomes = random.Random(0), set()
    tokens = [
        *"{}[]:,;=-.0&*!%#\"'\n\t\0",
        "nan",
        "1e999",
        "1e-320",
        "null",
        "true",
        "[]",
        "{}",
        "&a [*a]",
        "[" * 999,
    ]
    for _ in range(1200):
        texts = list(rng.choice(list(DIALECTS.values())))
        which = rng.randrange(len(texts))
        for _ in range(rng.randint(1, 3)):
            text = texts[which]
            start = rng.randrange(len(text) + 1)
            end = start + rng.choice([0, 0, 1, 1, 3, 40])
            texts[which] = text[:start] + rng.choice([*tokens, "", text[end : end + 60]]) + text[end:]
        try:
            camera = Camera.from_file(*written(tmp_path, *texts))
            assert np.isfinite([camera.fx, camera.fy, camera.cx, camera.cy, camera.baseline or 0]).all()
            outcomes.add("camera")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"camera", "refused"}


@pytest.mark.parametrize("dialect", ["middlebury", "kitti"])
def test_a_picture_of_another_size_is_refused_with_both_sizes(tmp_path, dialect):
    camera = Camera.from_file(*written(tmp_path, *DIALECTS[dialect]))
    camera.check_size(np.empty((480, 640)))
    with pytest.raises(InputError, match=r"640x480.*1280x960"):
        camera.check_size(np.empty((960, 1280)))


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        (cv2, (-0.1, 0.02, 0.001, 0.002)),
        (cv2, (5.2, 3.3, 0, 0, 0.17, 5.5, 5.0, 0.9)),  # wide, and slow to settle
        (cv2.fisheye, (-0.1, 0.02, 0.001, 0.002)),
    ],
)
def test_rays_undo_distortion(model, distortion):
    points = np.array([[[0.3, -0.2, 1]], [[-0.4, 0.1, 1]], [[1.1, 0.9, 1]]])
    u, v = model.projectPoints(points, np.zeros(3), np.zeros(3), MATRIX, np.array(distortion))[0][:, 0].T
    camera = Camera(525.5, 525.5, 319.5, 239.5, distortion=distortion, fisheye=model is not cv2)
    np.testing.assert_allclose(camera.rays(u, v), points[:, 0, :2].T, atol=1e-5)


@pytest.mark.parametrize(("distortion", "fisheye"), [((-0.3, 0, 0, 0), False), ((0, 0, 0, 0), True)])
def test_no_ray_is_invented_where_the_lens_has_none(distortion, fisheye):
    camera = Camera(100, 100, 0, 0, distortion=distortion, fisheye=fisheye)
    assert np.isnan(camera.rays(np.array([20, 170, 300]), np.zeros(3))[0]).tolist() == [False, True, True]


def test_distortion_is_read_or_refused_and_never_left_out(tmp_path):
    def camera(name):
        content = {"camera_matrix": MATRIX.tolist(), name: [[-0.2, 0.1, 0, 0, 0]], "distance": 2}
        return Camera.from_file(*written(tmp_path, json.dumps(content)))

    for name in "dist", "dist_coeff", "distCoeffs", "distortion_coeffs":
        assert camera(name).distortion == (-0.2, 0.1, 0, 0, 0)
    for name in "distortion_matrix", "radial_distortion", "lens_coefficients":
        with pytest.raises(InputError, match="looks like distortion"):
            camera(name)


def test_a_fisheye_is_known_by_any_of_its_names(tmp_path):
    plain = {"fx": 285, "fy": 285, "ppx": 424, "ppy": 400, "undistorted": False, "dist_max": 4.0}
    assert Camera.from_file(*written(tmp_path, json.dumps(plain))) == Camera(285, 285, 424, 400)
    for model in {"model": "distortion.kannala_brandt4"}, {"distortion_type": "Fisheye"}:
        content = json.dumps(plain | model | {"coeffs": [0.1, 0.2, 0.3, 0.4, 0]})
        expected = Camera(285, 285, 424, 400, distortion=(0.1, 0.2, 0.3, 0.4), fisheye=True)
        assert Camera.from_file(*written(tmp_path, content)) == expected


def test_depth_needs_a_baseline():
    with pytest.raises(InputError, match="no baseline"):
        Camera(500, 500, 320, 240).depth([[1.0]])
