"""Output folders as version 0.1.0 wrote them."""

import hashlib
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from PIL import Image
from support.batch import contents, models_folder, run, saved, scene, video

from vitrail.batch.inputs import listed
from vitrail.batch.video.reading import Video
from vitrail.cli.run.job import one_result

FLAG = scene(("flag", 20, 30, 64))
ARROW = scene(("arrow", 130, 40, 80))
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE stems (origin TEXT PRIMARY KEY, stem TEXT, folded TEXT UNIQUE);
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, content TEXT);
CREATE TABLE entries (slot TEXT PRIMARY KEY, stamp TEXT, value TEXT, files TEXT);
"""


def jpeg(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=95)
    return stream.getvalue()


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """A project after `find models photos --out out --format yolo --report`, with the classes flag, arrow."""
    models_folder(tmp_path / "project/models")
    monkeypatch.chdir(tmp_path / "project")
    results = [
        (saved(Path("photos/a.png"), FLAG), None, "a"),
        (saved(Path("photos/more/a.png"), ARROW), None, "a-more"),
        (video(Path("photos/clip.avi"), [FLAG]), None, "clip"),
        (Path("photos/clip.avi"), 0, "clip-000000"),
    ]
    files = dict.fromkeys(["data.yaml", "report.html", "detections.jsonl", "annotated/clip.mp4"], b"old")
    Path("out").mkdir()
    with closing(sqlite3.connect("out/.vitrail-journal")) as journal, journal:
        journal.executescript(SCHEMA)
        for source, frame, stem in results:
            origin = hashlib.blake2b(json.dumps([str(source.absolute()), frame]).encode(), digest_size=16)
            journal.execute("INSERT INTO stems VALUES (?, ?, ?)", (origin.hexdigest(), stem, stem))
            if stem == "clip":
                continue
            own = {f"labels/{stem}.txt": b"old"}
            if frame is None:
                own |= {f"images/{stem}.png": source.read_bytes(), f"annotated/{stem}.jpg": b"old"}
            else:
                own[f"images/{stem}.jpg"] = jpeg(next(Video(source).frames()).pixels)
            record = json.dumps({"width": 240, "height": 160, "detections": []})
            journal.execute(
                "INSERT INTO entries VALUES (?, 's', ?, ?)", (stem, record, json.dumps(list(own)))
            )
            files |= own
        classes = json.dumps(["yolo", ["flag", "arrow"]])
        journal.execute("INSERT INTO entries VALUES ('yolo/classes', '', ?, '[]')", (classes,))
        for name, content in files.items():
            Path("out", name).parent.mkdir(exist_ok=True)
            Path("out", name).write_bytes(content)
            row = name, name, hashlib.sha256(content).hexdigest()
            journal.execute("INSERT INTO files VALUES (?, ?, ?)", row)


def labels():
    return {path.stem: path.read_text()[:1] for path in Path("out/labels").iterdir()}


@pytest.mark.parametrize("moved", [False, True])
def test_a_data_set_goes_on_with_its_names_and_classes(moved, tmp_path, monkeypatch):
    if moved:
        monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "renamed"))
    Path("out/labels/a.txt").write_text("corrected")
    assert run("find", "models", "photos/more", "photos", "--out", "out", "--format", "yolo") == 0
    assert labels() == {"a": "0", "a-more": "1", "clip-000000": "0"}
    assert yaml.safe_load(Path("out/data.yaml").read_text())["names"] == {0: "flag", 1: "arrow"}
    assert list(contents(Path("out/edited")).values()) == [b"corrected"]
    assert not Path("out/report.html").exists()


def test_a_new_photo_at_an_old_path_replaces_no_copy():
    before = Path("photos/a.png").read_bytes()
    saved(Path("photos/a.png"), ARROW)
    assert run("find", "models", "photos/a.png", "--out", "out", "--format", "yolo") == 0
    assert Path("out/images/a.png").read_bytes() == before
    assert labels() == {"a": "o", "a-photos": "1", "a-more": "o", "clip-000000": "o"}


def test_its_annotated_files_can_be_outdated():
    assert run("find", "models", "photos", "--out", "out", "--no-annotate") == 0
    assert not list(Path("out/annotated").iterdir())
    assert len(list(Path("out/images").iterdir())) == 3


def test_outputs_with_and_without_a_journal_are_no_inputs():
    for ending in "disparity.npy", "disparity.png", "measured.png", "png.explained.png":
        Path(f"photos/a.{ending}").touch()
    Path("photos/truth.disparity.png").touch()
    found = [Path(file).as_posix() for file in listed(["."]) if "models" not in file]
    assert found == ["photos/a.png", "photos/clip.avi", "photos/more/a.png", "photos/truth.disparity.png"]


def test_the_files_of_stereo_are_written_anew_and_none_is_lost():
    endings = "disparity.npy", "disparity.png", "measured.png"
    Path("depth").mkdir()
    for ending in *endings, "depth.npy":
        Path(f"depth/a.{ending}").write_text(f"old {ending}")
    with one_result(Path("depth"), "stereo", Path("photos/a.png")) as (scratch, stem):
        for ending in endings:
            (scratch / f"{stem}.{ending}").write_text("new")
    assert {path.name: path.read_text() for path in Path("depth").glob("a.*")} == {
        f"a.{ending}": "new" for ending in endings
    }
    assert len(contents(Path("depth/earlier"))) == 4
