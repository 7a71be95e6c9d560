import json
import random
from dataclasses import replace

import pytest
from support.depth import MATRIX, opencv_yaml, written

from vitrail import Camera, InputError

PLAIN = {"fx": 525.5, "fy": 525.5, "cx": 319.5, "cy": 239.5}
PINHOLE = Camera(**PLAIN)
TERMS = (-0.28, 0.07, 0.001, 0.002)
RADTAN = replace(PINHOLE, distortion=TERMS)
FIVE_TERMS = replace(PINHOLE, distortion=(*TERMS, 0))
FISHEYE = replace(RADTAN, fisheye=True)
STEREO = replace(PINHOLE, baseline=0.12)
FLAT = MATRIX.ravel().tolist()
ORB_SLAM = "%YAML:1.0\n" + "".join(f"Camera.{name}: {value}\n" for name, value in PLAIN.items())
KITTI = "".join(
    f"P{number}: 525.5 0 319.5 {-63.06 * (number % 2)} 0 525.5 239.5 0 0 0 1 0\n" for number in range(4)
)


def kalibr(model="radtan", terms=TERMS, indent="  "):
    lines = ["camera_model: pinhole", f"intrinsics: {list(PLAIN.values())}", f"distortion_model: {model}"]
    lines += [f"distortion_coeffs: {list(terms)}", "resolution: [640, 480]"]
    return "".join(f"{indent}{line}\n" for line in lines)


def pose(x):
    return [[1, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def euroc(x):
    return kalibr("radial-tangential", [0] * 4, "") + f"T_BS:\n  data: {[n for row in pose(x) for n in row]}"


def camera_in(tmp_path, *contents):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in contents)
    return Camera.from_file(*written(tmp_path, *texts))


CASES = {
    "kalibr": ([f"cam0:\n{kalibr()}"], RADTAN),
    "kalibr fisheye": ([f"cam0:\n{kalibr('equidistant')}"], FISHEYE),
    "kalibr pair": (
        [f"cam0:\n{kalibr(terms=[0] * 4)}cam1:\n{kalibr(terms=[0] * 4)}  T_cn_cnm1: {pose(-0.12)}"],
        STEREO,
    ),
    "euroc pair": ([euroc(0.02), euroc(0.14)], STEREO),
    "euroc pair, right first": ([euroc(0.14), euroc(0.02)], STEREO),
    "kitti tracking": ([KITTI + "R_rect 1 0 0 0 1 0 0 0 1\n"], STEREO),
    "kitti-360": ([KITTI.replace("P0", "P_rect_00").replace("P1", "P_rect_01").split("P2")[0]], STEREO),
    "bop scene": ([{"1": {"cam_K": FLAT, "cam_t_w2c": [1, 2, 3]}, "2": {"cam_K": FLAT}}], PINHOLE),
    "open3d parameters": (
        [{"extrinsic": [0] * 16, "intrinsic": {"intrinsic_matrix": MATRIX.T.tolist()}}],
        PINHOLE,
    ),
    "orb-slam": ([ORB_SLAM + "Camera.bf: 63.06\n"], STEREO),
    "orb-slam fisheye": (
        [
            ORB_SLAM
            + 'Camera.type: "KannalaBrandt8"\n'
            + "".join(f"Camera.k{n}: {k}\n" for n, k in enumerate(TERMS, 1))
        ],
        FISHEYE,
    ),
    "named terms": ([PLAIN | dict(zip(["k1", "k2", "p1", "p2"], TERMS, strict=True))], FIVE_TERMS),
    "nerfstudio": ([{"fl_x": 525.5, "fl_y": 525.5, "cx": 319.5, "cy": 239.5, "w": 640, "h": 480}], PINHOLE),
    "colmap": (
        ["# Camera list\n1 OPENCV 640 480 525.5 525.5 319.5 239.5 -0.28 0.07 0.001 0.002\n"],
        FIVE_TERMS,
    ),
    "colmap fisheye": (["1 OPENCV_FISHEYE 640 480 525.5 525.5 319.5 239.5 -0.28 0.07 0.001 0.002"], FISHEYE),
    "bare matrix": (["525.5 0 319.5 0\n0 525.5 239.5 0\n0 0 1 0\n0 0 0 1\n"], PINHOLE),
    "named fisheye": ([opencv_yaml(K=MATRIX, D=TERMS) + "distortion_model: equidistant\n"], FISHEYE),
    "named pinhole": ([opencv_yaml(K=MATRIX, D=TERMS) + "distortion_model: plumb_bob\n"], RADTAN),
    "a lens and a baseline": (
        [PLAIN | {"distortion": [*TERMS, 0], "baseline_mm": 120}],
        replace(FIVE_TERMS, baseline=0.12),
    ),
}


@pytest.mark.parametrize("dialect", CASES)
def test_each_dialect_gives_its_camera(tmp_path, dialect):
    contents, expected = CASES[dialect]
    assert camera_in(tmp_path, *contents) == expected


@pytest.mark.parametrize(
    ("content", "metres"),
    [
        (PLAIN | {"depth_scale": 0.1}, 0.0001),
        (PLAIN | {"depth_scale": 1.0}, 0.001),
        ({"7": {"cam_K": FLAT, "depth_scale": 0.1}}, 0.0001),
        ({"intrinsic_matrix": FLAT, "depth_scale": 4000}, 0.00025),
        (PLAIN | {"depth_scale": 0.00025}, 0.00025),
        (ORB_SLAM + "DepthMapFactor: 5000.0", 0.0002),
    ],
)
def test_a_depth_scale_is_read_as_its_tool_means_it(tmp_path, content, metres):
    assert camera_in(tmp_path, content).depth_unit == pytest.approx(metres)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (opencv_yaml(K=MATRIX, D=TERMS), "a fisheye's or a pinhole's: add distortion_model"),
        (f"cam0:\n{kalibr().replace('pinhole', 'omni')}", "camera model 'omni'"),
        ({"1": {"cam_K": FLAT}, "2": {"cam_K": [600, *FLAT[1:]]}}, "different cameras"),
        ("1 PINHOLE 9 9 5 5 4 4\n2 PINHOLE 9 9 6 6 4 4", "lists 2 cameras"),
        ("1 FOV 9 9 5 5 4 4 0.1", "FOV with 5 parameters"),
        ("1 2 3 4", "3x3 or 4x4"),
    ],
)
def test_what_is_ambiguous_or_unknown_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        camera_in(tmp_path, content)


def test_a_damaged_file_gives_a_camera_or_an_input_error(tmp_path):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(1500):
        texts = [
            each if isinstance(each, str) else json.dumps(each)
            for each in rng.choice(list(CASES.values()))[0]
        ]
        start = rng.randrange(len(texts[0]))
        token = rng.choice([*"{}[]:,-0 \n", "null", "nan", "[]", ""])
        texts[0] = texts[0][:start] + token + texts[0][start + rng.choice([0, 1, 5, 30]) :]
        try:
            outcomes.add(type(camera_in(tmp_path, *texts)))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {Camera, InputError}
