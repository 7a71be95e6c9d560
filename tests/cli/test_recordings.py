import json
from pathlib import Path

import numpy as np
import pytest
from support.depth import STACK, overlaps, sensed
from support.recordings import Bag, save, save_camera, save_video

import vitrail
from vitrail.cli.app import main


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return sensed(STACK)


def run(command):
    """The exit code, or the message of a failure."""
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code or 0


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def save_scenes(scene, *names):
    for name in names:
        save(f"scenes/{name}/colour.png", scene.left)
        save(f"scenes/{name}/depth.png", (scene.depth * 1000).astype(np.uint16))
        save_camera(f"scenes/{name}/camera.json", scene.camera)


def test_a_folder_of_scenes_is_grouped_and_only_what_changed_is_done_again(scene, capsys):
    save_scenes(scene, "a", "b", "c")
    assert run("group scenes --out scenes/out") == 0
    assert [line["stem"] for line in lines("scenes/out/objects.jsonl")] == ["a", "b", "c"]
    assert overlaps(np.load("scenes/out/b.objects.npy"), scene.objects).min() > 0.7
    assert not list(Path("scenes/out").glob("*.ply"))
    save("scenes/b/depth.png", np.full(scene.depth.shape, 900, np.uint16))
    save_camera("scenes/c/camera.json", scene.camera, depth_unit_m=0.002)
    assert run("group scenes --out scenes/out") == 0
    assert "1 from an earlier run" in capsys.readouterr().err
    same, flat, doubled = (line["objects"] for line in lines("scenes/out/objects.jsonl"))
    assert flat == []
    assert doubled[0]["position"][2] == pytest.approx(2 * same[0]["position"][2], rel=0.05)


def test_a_bad_frame_does_not_stop_the_others(scene, capsys):
    save_scenes(scene, "a", "b")
    Path("scenes/a/depth.png").write_text("not a picture")
    assert run("group scenes --clouds --out out") == 1
    assert str(Path("a/depth.png")) in capsys.readouterr().err
    assert [path.name for path in Path("out").glob("*.ply")] == ["b.objects.ply"]


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_a_bag_is_grouped_past_a_bad_message_and_a_wrong_topic_leaves_nothing(scene, kind, capsys):
    bag = Bag(kind)
    bag.info("/rgb/camera_info", scene.camera, scene.depth.shape[::-1])
    for time in range(3):
        bag.image("/rgb/image", time, scene.left, "rgb8" if time else "rgba8")
        bag.image("/depth/image", time, scene.depth.astype(np.float32), "32FC1")
    path = bag.write("run")
    assert "Its topics are: /depth/image, /rgb/image" in run(f"group {path} --depth-topic /deep --out out")
    assert not Path("out").exists()
    assert run(f"group {path} --out out") == 1
    assert "(frame 0)" in capsys.readouterr().err
    found = [(line["source"], line["frame"], line["stem"]) for line in lines("out/objects.jsonl")]
    assert found == [(str(path), 1, "run-000001"), (str(path), 2, "run-000002")]
    assert overlaps(np.load("out/run-000002.objects.npy"), scene.objects).min() > 0.7


def test_stereo_takes_video_pictures_and_folders_and_gives_the_same(scene):
    both = np.hstack([scene.left, scene.right])
    save_video("both.avi", [both] * 3)
    save("both.png", both)
    for name in "ab":
        save(f"pairs/left/{name}.png", scene.left)
        save(f"pairs/right/{name}.png", scene.right)
    save_camera("rig.json", scene.camera, baseline_m=0.08)
    commands = {
        "both.avi --stride 2": ["both-000000", "both-000002"],
        "both.png --side-by-side": ["both"],
        "pairs/left pairs/right": ["pairs-a", "pairs-b"],
    }
    expected = vitrail.disparity(scene.left, scene.right)
    for number, (inputs, stems) in enumerate(commands.items()):
        assert run(f"stereo {inputs} --out {number}") == 0
        maps = sorted(Path(str(number)).glob("*.npy"))
        assert [path.name for path in maps] == [f"{stem}.disparity.npy" for stem in stems]
        np.testing.assert_array_equal(np.load(maps[-1]), expected)
    for uncalibrated in "both.avi", "pairs":
        assert "no calibration" in run(f"group {uncalibrated} --out objects")
    assert run("group both.avi --stride 3 --camera rig.json --out objects") == 0
    assert overlaps(np.load("objects/both-000000.objects.npy"), scene.objects).min() > 0.7
