import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco
from support.depth import staged

from vitrail import ObjectLibrary
from vitrail.cli.app import main


def run(*arguments):
    """The exit code, or the message of a failure."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code or 0
    return 0


def record(folder, rooms):
    for kind in "rgb", "depth":
        Path(folder, kind).mkdir(parents=True)
    for number, room in enumerate(rooms):
        Image.fromarray(room.colour).save(f"{folder}/rgb/{number}.png")
        Image.fromarray(np.rint(room.depth * 1000).astype(np.uint16)).save(f"{folder}/depth/{number}.png")
    camera = {name: getattr(rooms[0].camera, name) for name in ("fx", "fy", "cx", "cy")}
    Path(folder, "camera.json").write_text(json.dumps(camera))


@pytest.fixture
def rooms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = staged(1, "table", (0, 1, 2, 3, 6))
    later = staged(4, "floor", (0, 1, 3, 6, 7, 10))
    record("shown", [shown])
    record("later", [later, shown])
    np.save("labels.npy", shown.objects)
    return shown, later


def test_what_is_taught_is_shown_added_to_the_file_and_named_later(rooms, capsys):
    shown, later = rooms
    rows, columns = np.nonzero(shown.objects == 2)
    assert run("teach", "things", "box", "shown", "--mask", "labels.npy", "--label", 1) == 0
    assert run("teach", "things", "../é <b>", "shown", "--point", np.median(columns), np.median(rows)) == 0
    assert ObjectLibrary.load("things").names == ("box", "../é <b>")
    assert len(list(Path("things-taught").glob("*.png"))) == 2
    capsys.readouterr()
    assert run("recognise", "things", "later") == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(lines) == 2
    found = {item["name"]: item for item in lines[0]["objects"]}
    assert set(found) == {"box", "../é <b>", None} and found["box"]["confidence"] > 0.5
    mask = coco.decode(coco.frPyObjects(found["box"]["mask"], *later.objects.shape)) > 0
    assert np.mean(later.objects[mask] == 1) > 0.9
    assert found["box"]["position"][2] == pytest.approx(np.median(later.depth[later.objects == 1]), abs=0.05)


def test_a_folder_of_masks_teaches_many_views_and_replace_starts_again(rooms):
    Path("masks").mkdir()
    for number, room in enumerate(rooms[::-1]):
        Image.fromarray(room.objects == 1).save(f"masks/{number}.png")
    assert run("teach", "things", "box", "later", "--mask", "masks") == 0
    assert len(ObjectLibrary.load("things").models["box"].views) == 2
    assert run("teach", "things", "box", "shown", "--mask", "masks/1.png", "--replace") == 0
    assert len(ObjectLibrary.load("things").models["box"].views) == 1


def test_results_are_kept_until_more_is_taught(rooms, capsys):
    def names():
        assert run("recognise", "things", "later", "--out", "out") == 0
        first = json.loads(Path("out/recognised.jsonl").read_text().splitlines()[0])
        assert Path(f"out/{first['stem']}.recognised.png").exists()
        assert np.load(f"out/{first['stem']}.recognised.npy").max() == len(first["objects"])
        return {item["name"] for item in first["objects"]}

    run("teach", "things", "box", "shown", "--mask", "labels.npy", "--label", 1)
    assert names() == names() == {"box", None}
    assert "2 from an earlier run" in capsys.readouterr().err
    run("teach", "things", "can", "shown", "--mask", "labels.npy", "--label", 2)
    assert names() == {"box", "can", None}


def test_a_workspace_limits_both_commands(rooms, capsys):
    run("teach", "things", "box", "shown", "--mask", "labels.npy", "--label", 1)
    capsys.readouterr()
    far_away = "--workspace", -1, -1, 20, 1, 1, 30
    assert run("recognise", "things", "shown", *far_away) == 0
    assert json.loads(capsys.readouterr().out)["objects"] == []
    assert run("group", "shown", "--out", "out", *far_away) == 0
    assert "Objects: 0." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("teach labels.npy box shown", "is no saved library of objects"),
        ("teach things box shown --label 1", "--label"),
        ("teach things box shown --point 1 1 --box 1 1 9 9", "not several"),
        ("teach things box shown --mask labels.npy --label 99", "mask is empty"),
        ("teach things box shown --mask missing.png", "missing.png"),
        ("recognise things shown", "things cannot be opened"),
        ("recognise labels.npy shown", "not a vitrail library of objects"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(rooms, arguments, cause):
    before = Path("labels.npy").read_bytes()
    assert cause in run(*arguments.split())
    assert not Path("things").exists() and Path("labels.npy").read_bytes() == before
