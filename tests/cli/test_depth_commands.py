import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.depth import STACK, overlaps, sensed

import vitrail
from vitrail.cli.app import main
from vitrail.cli.commands.stereo_demo import SEED, stereo_demo
from vitrail.depth.rendering import render


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = sensed(STACK)
    Image.fromarray(scene.left).save("left.png")
    Image.fromarray(scene.right).save("right.png")
    Image.fromarray((scene.depth * 10_000).astype(np.uint16)).save("depth.png")
    Image.fromarray((256 * scene.camera.fx * 0.08 / scene.depth).astype(np.uint16)).save("disparity.png")
    camera = {name: getattr(scene.camera, name) for name in ("fx", "fy", "cx", "cy")}
    Path("mono.json").write_text(json.dumps(camera | {"depth_unit_m": 0.0001}))
    Path("rig.json").write_text(json.dumps(camera | {"baseline": 8}))
    return scene


def run(command):
    """The exit code, or the message of a failure."""
    try:
        main(command.split())
    except SystemExit as stop:
        return stop.code or 0
    return 0


def test_stereo_writes_disparity_and_with_a_camera_depth_and_points(scene):
    assert run("stereo left.png right.png --out plain") == 0
    assert {path.name for path in Path("plain").glob("[!.]*")} == {
        "left.disparity.npy",
        "left.disparity.png",
        "left.measured.png",
    }
    assert np.array_equal(np.load("plain/left.disparity.npy"), vitrail.disparity(scene.left, scene.right))
    assert run("stereo left.png right.png --camera rig.json --baseline-unit cm --out full") == 0
    assert np.median(np.abs(np.load("full/left.depth.npy") - scene.depth)) < 0.01
    assert b"element vertex 76800\n" in Path("full/left.cloud.ply").read_bytes()[:80]


@pytest.mark.parametrize(
    "source",
    [
        "--depth depth.png --camera mono.json",
        "--depth depth.png --depth-unit 0.0001 --camera rig.json --baseline-unit cm",
        "--right right.png --camera rig.json --baseline-unit 0.01",
        "--disparity disparity.png --disparity-scale 256 --camera rig.json --baseline-unit cm",
    ],
)
def test_group_writes_the_objects_from_any_source_of_depth(scene, source):
    assert run(f"group left.png {source} --out out") == 0
    assert overlaps(np.load("out/left.objects.npy"), scene.objects).min() > 0.7
    objects = json.loads(Path("out/left.objects.json").read_text())["objects"]
    coarser = "--right" in source and cv2.__version__.startswith("4.")  # Stereo is 0.027 off with 4.10.
    assert objects[0]["extent"][0] == pytest.approx(0.18, abs=0.03 if coarser else 0.025)
    graphs, _ = vitrail.read_graphs("out/left.objects.graphml")
    assert [graph.vertex_count for graph in graphs] == [item["graph"]["vertex_count"] for item in objects]
    assert Image.open("out/left.objects.png").size == (320, 240)


def test_the_camera_may_come_before_the_pictures(scene):
    assert run("stereo --camera rig.json left.png right.png --baseline-unit cm --out out") == 0
    assert run("group --camera mono.json left.png --depth depth.png --out out") == 0
    assert {"left.depth.npy", "left.objects.npy"} <= {path.name for path in Path("out").iterdir()}


def test_a_scene_without_objects_is_written_too(scene):
    assert run("group left.png --depth depth.png --camera mono.json --far 0.1 --out out") == 0
    assert json.loads(Path("out/left.objects.json").read_text())["objects"] == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("stereo right.png left.png", "swapped"),
        ("stereo left.png right.png --camera absent.yml", "absent.yml"),
        ("stereo left.png right.png --camera rig.json second.yml", "second.yml"),
        ("stereo left.png right.png rig.json", "rig.json is one file too many"),
        ("group left.png --depth depth.png --right right.png --camera mono.json", "exactly one"),
        ("group disparity.png --camera mono.json", "give --depth, --right or --disparity"),
        ("group left.png --depth depth.png", "--camera"),
        ("group left.png --right right.png --camera mono.json", "no baseline"),
        ("group left.png --right right.png --camera rig.json", "--baseline-unit"),
        ("group left.png --depth left.png --camera mono.json", "colour picture"),
        ("group left.png --depth depth.png --depth-unit yards --camera mono.json", "a unit is"),
        (
            "group left.png --disparity disparity.png --camera rig.json --baseline-unit cm",
            "--disparity-scale",
        ),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(scene, command, cause):
    assert cause in run(f"{command} --out out")
    assert not Path("out").exists()


def test_an_input_is_never_overwritten(scene):
    before = Path("depth.png").rename("left.objects.png").read_bytes()
    assert "overwritten" in run("group left.png --depth left.objects.png --camera mono.json --out .")
    assert Path("left.objects.png").read_bytes() == before


def test_the_demo_finds_what_it_rendered(tmp_path, capsys):
    stereo_demo(tmp_path)
    truth = render(SEED).objects
    assert f"Objects: {truth.max()}." in capsys.readouterr().out
    assert overlaps(np.load(tmp_path / "left.objects.npy"), truth).min() > 0.7
