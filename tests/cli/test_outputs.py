"""What every command promises of the files that it writes."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support.batch import contents, models_folder, records, run, saved, scene, video
from support.depth import STACK, sensed
from support.graphs import letters

import vitrail
from vitrail.core import store
from vitrail.prototypes.extract.examples import is_graph_set

FLAG = scene(("flag", 20, 30, 64))
ARROW = scene(("arrow", 130, 40, 80))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    models_folder(tmp_path / "project/models")
    monkeypatch.chdir(tmp_path / "project")
    saved(Path("photos/a.png"), FLAG)


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith("."))


def searched(capsys, *inputs):
    capsys.readouterr()
    assert run("find", "models", *inputs, "--format", "jsonl") == 0
    return [Path(line["source"]).as_posix() for line in records(capsys.readouterr().out)]


def coco_labels():
    content = json.loads(Path("out/annotations.json").read_text())
    names = {category["id"]: category["name"] for category in content["categories"]}
    files = {image["id"]: image["file_name"] for image in content["images"]}
    return sorted((files[each["image_id"]], names[each["category_id"]]) for each in content["annotations"])


def test_outputs_among_the_inputs_are_not_searched_unless_they_are_named(capsys):
    assert run("find", "models", "photos", "--out", "photos/results", "--format", "yolo") == 0
    assert run("segment", "photos/a.png", "--out", "photos", "--method", "felzenszwalb") == 0
    assert run("explain", "models/flag.png", "photos/a.png", "--out", "photos/why") == 0
    saved(Path("photos/results/mine.png"), ARROW)
    for given in "photos", "photos/**/*.*g", "photos/*":
        assert searched(capsys, given) == ["photos/a.png", "photos/results/mine.png"]
    assert searched(capsys, "photos/results/annotated") == ["photos/results/annotated/a.jpg"]
    assert searched(capsys, "photos/why") == ["photos/why/a.png.explained.png"]


def test_outputs_among_the_models_are_no_classes():
    assert run("find", "models", "photos", "--out", "models/results") == 0
    assert vitrail.Library.from_folder("models").names == ["arrow", "flag"]


def test_a_new_photo_at_an_old_path_joins_a_yolo_data_set():
    for picture in FLAG, ARROW, ARROW, FLAG:
        saved(Path("photos/a.png"), picture)
        assert run("find", "models", "photos", "--out", "out", "--format", "yolo") == 0
    assert {path.stem: path.read_text()[0] for path in Path("out/labels").iterdir()} == {
        "a": "1",
        "a-photos": "0",
    }
    assert Path("out/images/a.png").read_bytes() == Path("photos/a.png").read_bytes()
    assert names_in("out/images") == ["a-photos.png", "a.png"]


def test_a_coco_data_set_keeps_the_labels_of_a_formatted_card():
    saved(Path("photos/b.png"), FLAG[:, :200])
    saved(Path("elsewhere/c.png"), FLAG[:, :180])
    assert run("find", "models/flag.png", "photos", "elsewhere", "--out", "out", "--format", "coco") == 0
    shutil.rmtree("photos")
    saved(Path("photos/a.png"), ARROW)
    for _ in range(2):
        assert run("find", "models/arrow.png", "photos", "--out", "out", "--format", "coco") == 0
        assert coco_labels() == [("a-photos.png", "arrow"), ("a.png", "flag"), ("b.png", "flag")]


def test_outside_a_data_set_a_changed_picture_keeps_its_name():
    assert run("segment", "photos", "--out", "out", "--method", "felzenszwalb") == 0
    saved(Path("photos/a.png"), ARROW)
    assert run("find", "models", "photos", "--out", "out") == 0
    assert names_in("out/annotated") == ["a.jpg"]
    assert names_in("out") == [
        "annotated",
        "counts.csv",
        "detections.jsonl",
        "earlier",
    ]  # The old regions are not its own.


@pytest.mark.parametrize("change", ["move", "copy", "move the photos"])
def test_a_moved_project_is_reused_and_not_doubled(change, tmp_path, monkeypatch, capsys):
    video(Path("photos/clip.avi"), [FLAG, FLAG])
    assert run("find", "models", "photos", "--out", "out", "--format", "yolo") == 0
    before = contents(Path("out")).keys()
    photos = "photos"
    if change == "move the photos":
        photos = Path("photos").rename(tmp_path / "archive")
    else:
        (shutil.move if change == "move" else shutil.copytree)(tmp_path / "project", tmp_path / "renamed")
        monkeypatch.chdir(tmp_path / "renamed")
    assert run("find", "models", photos, "--out", "out", "--format", "yolo") == 0
    assert "3 from an earlier run" in capsys.readouterr().err
    assert contents(Path("out")).keys() == before


def test_a_data_set_can_be_labelled_again_in_place():
    assert run("find", "models/arrow.png", "photos", "--out", "out", "--format", "yolo") == 0
    assert run("find", "models", "out/images", "--out", "out", "--format", "yolo") == 0
    assert (names_in("out/images"), names_in("out/labels")) == (["a.png"], ["a.txt"])
    assert Path("out/labels/a.txt").read_text().startswith("1 ")


def test_what_a_later_run_outdates_moves_away():
    video(Path("photos/clip.avi"), [FLAG])
    assert run("find", "models", "photos", "--out", "out", "--format", "csv", "--report") == 0
    assert run("find", "models", "photos", "--out", "out", "--no-annotate") == 0
    assert names_in("out") == [
        "annotated",
        "counts.csv",
        "detections.csv",
        "detections.jsonl",
        "earlier",
        "tracks.csv",
    ]
    assert names_in("out/annotated") == []
    assert run("find", "models/arrow.png", "photos/a.png", "--out", "out", "--report", "out/own.html") == 0
    assert run("find", "models/arrow.png", "photos/a.png", "--out", "out") == 0
    assert names_in("out") == ["annotated", "counts.csv", "detections.jsonl", "earlier"]
    kept = {name.split("-")[0] for name in names_in("out/earlier")}
    assert kept == {"annotated", "detections", "own", "report", "tracks"}


@pytest.fixture
def rigs():
    rendered = sensed(STACK)
    camera = {name: getattr(rendered.camera, name) for name in ("fx", "fy", "cx", "cy")}
    Path("rig.json").write_text(json.dumps(camera | {"baseline_m": 0.08}))
    for folder, light in ("one", 1), ("two", 0.9):
        saved(Path(folder, "left.png"), (rendered.left * light).astype(np.uint8))
        saved(Path(folder, "right.png"), (rendered.right * light).astype(np.uint8))


def test_two_pairs_of_one_name_keep_their_own_files_and_no_stale_depth(rigs):
    for folder in "one", "two":
        assert (
            run("stereo", f"{folder}/left.png", f"{folder}/right.png", "--camera=rig.json", "--out=out") == 0
        )
    assert run("stereo", "one/left.png", "one/right.png", "--out=out") == 0
    arrays = [name for name in names_in("out") if name.endswith(".npy")]
    assert arrays == ["left-two.depth.npy", "left-two.disparity.npy", "left.disparity.npy"]


def test_stereo_replaces_no_file_of_the_users(rigs):
    Path("one/left.disparity.png").write_text("the truth")
    before = contents(Path("one"))
    assert "left.disparity.png exists" in run("stereo", "one/left.png", "one/right.png", "--out", "one")
    assert contents(Path("one")) == before


@pytest.mark.parametrize(
    "command",
    [
        "learn train.cxl --out notes.json",
        "learn train.cxl --out library.vitrail",
        "learn train.cxl --out new.vitrail --draw photos/a.png",
        "find models --save classifier.vitrail",
        "find models photos --out out --report index.html",
        "demo --out photos",
        "demo --stereo --out photos",
    ],
)
def test_a_named_file_of_another_kind_is_refused_and_nothing_is_written(command):
    vitrail.write_graphs("train.cxl", *letters(2))
    for name in "notes.json", "index.html", "photos/scene.jpg", "photos/left.png":
        Path(name).write_text("mine")
    for name, kind in ("library.vitrail", "library"), ("classifier.vitrail", "classifier"):
        store.save(name, kind, {}, {})
    before = contents(Path())
    assert " exists" in run(*command.split())
    assert contents(Path()) == before


def test_a_named_file_of_the_same_kind_is_replaced():
    vitrail.write_graphs("train.cxl", *letters(2))
    for _ in range(2):
        assert run("learn", "train.cxl", "--out", "m", "--draw", "m.png") == 0
        assert run("find", "models", "photos", "--report", "page.html", "--save", "library") == 0
    with pytest.raises(vitrail.InputError, match="holds a classifier"):
        vitrail.Library.load("library").save("m")


def test_redirected_results_are_utf8_with_plain_line_ends(monkeypatch):
    Path("models/flag.png").rename("models/旗.png")
    file = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file, "cp1252", newline="\r\n"))  # as on Windows
    assert run("find", "models", "photos", "--format", "csv") == 0
    sys.stdout.flush()
    assert b"\r" not in file.getvalue()
    assert [row["name"] for row in csv.DictReader(file.getvalue().decode().splitlines())] == ["旗"]


def test_a_picture_too_wide_for_a_jpeg_keeps_its_detections():
    saved(Path("strip.png"), np.pad(FLAG[20:100], ((0, 0), (0, 66_000), (0, 0)), "edge"))
    assert run("find", "models", "strip.png", "--area", 0, 0, 240, 80, "--out", "out", "--report") == 0
    (line,) = records(Path("out/detections.jsonl").read_text())
    assert [found["name"] for found in line["detections"]] == ["flag"]
    assert Path("out/annotated/strip.jpg").is_file()


def test_what_cannot_be_read_in_a_folder_gets_one_line(capsys):
    for name in "b.NEF", "c.nef", "d.jxl", "notes.txt":
        Path("photos", name).touch()
    assert run("find", "models", "photos") == 0
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "passed over" in line)
    assert "3 files of kinds that cannot be read (2 .nef, 1 .jxl)" in line
    with pytest.warns(UserWarning, match="2 .nef"):
        assert len(list(vitrail.Library.from_folder("models").find_all("photos"))) == 1


def test_graphs_that_a_command_wrote_do_not_stand_for_the_photos_around_them():
    saved(Path("photos/b.png"), ARROW)
    for regions, graph in (3, "gxl"), (4, "graphml"):
        assert (
            run("segment", "photos", "--out", "photos/regions", "--regions", regions, "--graph", graph) == 0
        )
    assert not is_graph_set(Path("photos"))
    assert is_graph_set(Path("photos/regions"))
    assert [graph.vertex_count for graph in vitrail.read_graphs("photos/regions")[0]] == [4, 4]
    shutil.move("photos/regions", "graphs/by class")
    assert is_graph_set(Path("graphs"))
