"""The other commands that take pictures, on the runner of `find`."""

from pathlib import Path

import pytest
from support.batch import contents, fade, greys, records, run, saved, video
from support.graphs import letters
from support.views import BANDS, view

from vitrail import write_graphs
from vitrail.core.image import as_rgb


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_segment_takes_globs_and_video_and_leaves_its_own_outputs_alone(capsys):
    greys(Path(), 2)
    fade(Path("clip.avi"), 3)
    command = "segment", "*", "--out", ".", "--stride", 2, "--method", "felzenszwalb"
    assert run(*command) == 0
    first = contents(Path())
    stems = ["000", "001", "clip-000000", "clip-000002"]
    assert sorted(name for name in first if "labels" in name) == [f"{stem}.labels.png" for stem in stems]
    assert run(*command) == 0
    assert "4 from an earlier run" in capsys.readouterr().err
    assert contents(Path()) == first


def test_classify_takes_video_and_reuses_results_of_the_same_classifier_only(capsys):
    names = list(BANDS)
    for seed, name in enumerate(names * 3):
        saved(Path("data", name, f"{seed}.png"), as_rgb(view(name, seed)))
    video(Path("clip.avi"), (as_rgb(view(name, 99)) for name in names))

    def reuses():
        assert run("classify", "m", "clip.avi", "--out", "out") == 0
        return "from an earlier run" in capsys.readouterr().err

    assert run("learn", "data", "--out", "m") == 0
    assert (reuses(), reuses()) == (False, True)
    lines = records(Path("out/classes.jsonl").read_text())
    assert [(line["frame"], line["class"]) for line in lines] == list(enumerate(names))
    Path("data", names[0]).rename("data/other")
    assert run("learn", "data", "--out", "m") == 0
    assert not reuses()


def test_a_folder_of_graphs_is_read_again_each_time():
    write_graphs("train.cxl", *letters(5))
    assert run("learn", "train.cxl", "--out", "m") == 0
    for graph, name in zip(*letters(1, seed=1), strict=True):
        write_graphs("test/a.gxl", graph)
        assert run("classify", "m", "test", "--out", "out") == 0
        assert records(Path("out/classes.jsonl").read_text())[0]["class"] == name
