import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from support.batch import contents, model, models_folder, python, records, run, saved, scene, video, wait_for

from vitrail import Library
from vitrail.batch.video.reading import Video

FLAG = scene(("flag", 20, 30, 64))


@pytest.fixture(autouse=True)
def drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models_folder(Path("models"))
    saved(Path("in/a.png"), FLAG)
    saved(Path("in/b.jpg"), scene())
    saved(Path("in/more/a.png"), scene(("arrow", 130, 40, 80)))


def found_in(text):
    return [
        (Path(line["source"]).as_posix(), [item["name"] for item in line["detections"]])
        for line in records(text)
    ]


def passing(path, count):
    """A flag that crosses the view and grows, beside an arrow that stands still."""
    return video(
        path,
        (
            scene(("flag", 10 + 60 * n // count, 20, 50 + 30 * n // count), ("arrow", 170, 90, 56))
            for n in range(count)
        ),
    )


def test_people_get_a_table_and_programs_json_lines(capsys):
    assert run("find", "models", "in") == 0
    header, *rows, totals = (line.split() for line in capsys.readouterr().out.splitlines())
    assert (header[0], [row[0] for row in rows]) == ("name", ["flag", "arrow"])
    assert " ".join(totals) == "Found 2 (arrow: 1, flag: 1)."
    assert run("find", "models", "in/**/*.*g", "--format", "jsonl") == 0
    printed = capsys.readouterr().out
    assert found_in(printed) == [("in/a.png", ["flag"]), ("in/b.jpg", []), ("in/more/a.png", ["arrow"])]
    assert (
        records(printed)[0]["detections"] == Library.from_folder("models").find(FLAG).to_dict()["detections"]
    )
    assert sorted(path.name for path in Path().iterdir()) == ["in", "models"]


def test_objects_are_counted_by_class_in_each_picture_page_and_video(capsys):
    two = Image.fromarray(scene(("flag", 20, 30, 64), ("flag", 130, 40, 80)))
    two.save("two.tif", save_all=True, append_images=[Image.fromarray(scene())])
    passing(Path("drive.avi"), 4)
    inputs = "in/a.png", "two.tif", "drive.avi"
    expected = "source,page,name,count\nin/a.png,,flag,1\ntwo.tif,1,flag,2\ntwo.tif,2,,0\n"
    expected += "drive.avi,,arrow,1\ndrive.avi,,flag,1\n"
    assert run("find", "models", *inputs, "--count", "--format", "csv") == 0
    assert capsys.readouterr().out == expected
    assert run("find", "models", *inputs, "--count", "--out", "out") == 0
    assert Path("out/counts.csv").read_text() == expected
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:4] == [
        "name count source",
        "flag 1 in/a.png",
        "flag 2 two.tif page 1",
        "- 0 two.tif page 2",
    ]
    assert lines[-1] == "Found 5 (arrow: 1, flag: 4)."


def test_finding_nothing_fails_on_request_and_unlike_an_error():
    assert run("find", "models", "in/b.jpg") == 0
    assert run("find", "models", "in/b.jpg", "--fail-if-none", "--out", "out") == 3
    assert len(records(Path("out/detections.jsonl").read_text())) == 1
    assert run("find", "models", "in", "--fail-if-none") == 0
    assert run("find", "models", "in/b.jpg", "gone.png", "--fail-if-none") == 1


def test_scale_and_mirror_are_followed_and_csv_has_the_pose(capsys):
    saved(Path("flipped.png"), np.rot90(FLAG[:, ::-1]).copy())

    def rows(*flags):
        assert run("find", "models", "flipped.png", "--format", "csv", *flags) == 0
        return list(csv.DictReader(capsys.readouterr().out.splitlines()))

    assert rows() == rows("--mirror", "--scale", 1) == []
    for scale in [0.67], [0.5, 1]:
        (row,) = rows("--mirror", "--rigid", "--scale", *scale)
        assert [float(row[key]) for key in ("centre_x", "centre_y", "angle")] == pytest.approx(
            [62, 52, 90], abs=1
        )
        assert (float(row["scale"]), row["mirrored"]) == (pytest.approx(2 / 3, abs=0.02), "1")


def test_bad_files_are_named_and_the_rest_finish(capsys):
    Path("in/0.png").write_bytes(Path("in/a.png").read_bytes()[:300])
    Path("in/c.mp4").write_text("notes")
    assert run("find", "models", "gone.jpg", "in", "--out", "out", "--report") == 1
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("gone.jpg does not", "0.png cannot", "c.mp4 is not", "3 failed"))
    assert len(records(Path("out/detections.jsonl").read_text())) == 3
    assert "c.mp4 is not" in Path("out/report.html").read_text("utf-8")


def test_results_are_reused_only_with_the_same_models_and_options(capsys):
    def reuses(*flags):
        assert run("find", "models", "in", "--out", "out", *flags) == 0
        return "3 from an earlier run" in capsys.readouterr().err

    assert not reuses()
    first = contents(Path("out"))
    assert reuses("--jobs", 1)
    assert contents(Path("out")) == first
    assert reuses("--format", "csv")
    assert not reuses("--max-angle", 90)
    saved(Path("models/flag.png"), model("flag").reduce(2))
    assert not reuses("--max-angle", 90)


def test_an_output_folder_that_is_the_input_folder_loses_nothing():
    before = contents(Path("in"))
    for _ in range(2):
        assert run("find", "models", "in", "--out", "in", "--format", "yolo") == 0
        assert len(records(Path("in/detections.jsonl").read_text())) == 3
    after = contents(Path("in"))
    assert before.items() <= after.items()
    assert sorted(name for name in after if "annotated" in name) == [
        f"annotated/{stem}.jpg" for stem in ("a-more", "a", "b")
    ]
    assert (np.asarray(Image.open("in/annotated/a.jpg"), int) - FLAG).max() > 60


def test_the_users_own_annotations_are_not_replaced():
    Path("in/annotations.json").write_text("mine")
    assert "annotations.json exists" in run("find", "models", "in", "--out", "in", "--format", "coco")
    assert Path("in/annotations.json").read_text() == "mine"


def test_a_yolo_data_set_keeps_its_class_numbers():
    assert run("find", "models/flag.png", "in/a.png", "in/b.jpg", "--out", "out", "--format", "yolo") == 0
    assert run("find", "models", "in/more", "--out", "out", "--format", "yolo") == 0
    assert yaml.safe_load(Path("out/data.yaml").read_text())["names"] == {0: "flag", 1: "arrow"}
    labels = {path.stem: path.read_text()[:1] for path in Path("out/labels").iterdir()}
    assert labels == {"a": "0", "b": "", "a-more": "1"}
    assert {path.stem for path in Path("out/images").iterdir()} == set(labels)
    assert "holds yolo labels" in run("find", "models", "in", "--out", "out", "--format", "yolo-obb")


def test_a_coco_export_can_be_loaded_scored_and_used_as_models(capsys):
    assert run("find", "models", "in", "--out", "out", "--format", "coco", "--no-annotate") == 0
    coco = COCO("out/annotations.json")
    assert len(coco.anns) == 2
    assert all(Path("out/images", image["file_name"]).is_file() for image in coco.imgs.values())
    assert not Path("out/annotated").exists()
    capsys.readouterr()
    assert run("evaluate", "out/annotations.json", "out/annotations.json", "--format", "json") == 0
    assert json.loads(capsys.readouterr().out)["map50"] == 1


def test_a_model_cut_by_a_box_can_be_saved_and_used(capsys):
    assert run("find", "in/more/a.png", "--box", 120, 30, 220, 130, "--save", "a.vitrail") == 0
    assert run("find", "a.vitrail", "in", "--format", "jsonl") == 0
    assert [names for _, names in found_in(capsys.readouterr().out)] == [[], [], ["a"]]
    assert run("find", "models", "--save", "a.vitrail") == 0
    assert "is no saved library" in run("find", "models", "--save", "in/a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any name")
def test_odd_names_stay_text_and_inside_the_output_folder(capsys):
    Library({"../a": model("flag"), "=1+1\x1b[2J": model("arrow")}).save("odd.vitrail")
    Path("in/a.png").rename(os.fsdecode(b"in/<b>\n\xff.png"))
    before = contents(Path())
    for flags in [], ["--format=csv", "--report"], ["--format=yolo-obb"], ["--format=coco"]:
        assert run("find", "odd.vitrail", "in", "--out", "out", *flags) == 0
    assert "=1+1\\x1b[2J" in capsys.readouterr().out
    assert {
        name: content for name, content in contents(Path()).items() if not name.startswith("out/")
    } == before
    with Path("out/detections.csv").open(newline="") as stream:
        assert [row["name"] for row in csv.DictReader(stream)] == ["../a", "'=1+1\x1b[2J"]


def test_an_object_in_a_video_is_listed_once_with_its_best_frame(capsys):
    assert run("find", "models", passing(Path("clip.mp4"), 12), "--stride", 2, "--out", "out") == 0
    assert capsys.readouterr().out.count("seen in 6 frames") == 2
    lines = records(Path("out/detections.jsonl").read_text())
    assert [line["frame"] for line in lines] == [0, 2, 4, 6, 8, 10]
    tracks = list(csv.DictReader(Path("out/tracks.csv").read_text().splitlines()))
    linked = {(item["name"], str(item["track"])) for line in lines for item in line["detections"]}
    assert linked == {(track["name"], track["track"]) for track in tracks}
    assert all(Path("out", track["picture"]).is_file() for track in tracks)
    drawn = Video(Path("out/annotated/clip.mp4"))
    assert (drawn.length, drawn.rate) == (6, 5)


def test_a_video_gives_the_same_files_on_any_number_of_cores_and_other_strides_are_not_reused(capsys):
    clip = passing(Path("clip.avi"), 20)
    for jobs in 1, 3:
        assert run("find", "models", clip, "--jobs", jobs, "--out", f"out{jobs}") == 0
    assert contents(Path("out1")) == contents(Path("out3"))
    assert run("find", "models", clip, "--out", "out1") == 0
    assert "20 from an earlier run" in capsys.readouterr().err
    assert run("find", "models", clip, "--stride", 2, "--out", "out1") == 0
    assert "earlier run" not in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "count"), [("--follow", 0), ("--no-follow", 1)])
def test_one_lucky_frame_counts_only_if_frames_are_searched_one_by_one(capsys, flag, count):
    video(Path("clip.avi"), [FLAG, *[scene()] * 5], rate=30)
    assert run("find", "models", "clip.avi", flag, "--format", "jsonl") == 0
    lines = records(capsys.readouterr().out)
    assert [len(line["detections"]) for line in lines] == [count, 0, 0, 0, 0, 0]


def test_a_killed_command_ends_as_if_it_had_never_been_stopped(capsys):
    passing(Path("in/clip.avi"), 40)
    command = "find", "models", "in", "--format", "coco", "--report", "--out"
    assert run(*command, "whole") == 0
    with python(["-m", "vitrail"], *command, "out", stderr=subprocess.DEVNULL) as process:
        wait_for(Path("out/images/clip-000003.jpg").exists)
        process.kill()
    assert not Path("out/annotations.json").exists()
    assert run(*command, "out") == 0
    assert "from an earlier run" in capsys.readouterr().err
    assert contents(Path("out")) == contents(Path("whole"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("models", "give pictures"),
        ("models gone", "no such file"),
        ("gone in", "gone does not exist"),
        ("models in --format yolo", "give --out"),
        ("models in --report", "needs a file name"),
        ("models in --report in/a.png", "ends in .html"),
        ("models in --stride 0", "stride is 0"),
        ("models in --jobs 0", "jobs is 0"),
        ("models in --min-confidence 50", "give 0 to 1"),
        ("models in --min-size 9 --max-size 3", "the smaller first"),
        ("models in --scale 2 1", "the least and the greatest"),
        ("models in --count --format coco", "a table or CSV"),
        ("models in --area 9 9 3 3", "top left corner first"),
    ],
)
def test_a_run_that_cannot_start_says_why(arguments, message):
    assert message in run("find", *arguments.split())


def test_help_loads_nothing_heavy():
    modules = "vitrail.cli.commands.find, vitrail.cli.commands.evaluate"
    program = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert python(["-c", program]).wait() == 0
