import json

import pytest
from support.graphs import letters
from support.views import BANDS, view

from vitrail import write_graphs
from vitrail.cli.app import main
from vitrail.core.image import as_rgb
from vitrail.formats.pictures import save_picture


def run(*arguments):
    """The exit status or message."""
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code or 0


def records(printed):
    return [json.loads(line) for line in printed.out.splitlines() if line.startswith("{")]


def test_graphs_are_learned_drawn_and_classified(tmp_path, capsys):
    write_graphs(tmp_path / "train.cxl", *letters(5))
    write_graphs(tmp_path / "test", *letters(2, seed=1))
    assert run("learn", tmp_path / "train.cxl", "--out", tmp_path / "m", "--draw", tmp_path / "m.png") == 0
    assert as_rgb(tmp_path / "m.png").shape == (642, 642, 3)
    assert run("classify", tmp_path / "m", tmp_path / "test") == 0
    printed = capsys.readouterr()
    assert [record["class"] for record in records(printed)] == list("LNZLNZ")
    assert [record["object"] for record in records(printed)] == [1, 2, 3, 4, 5, 6]
    assert "6 of 6" in printed.err
    write_graphs(tmp_path / "far.graphml", letters(1, shift=2)[0])
    for options, refused in ([], 0), (["--unknown"], 3):
        assert run("classify", tmp_path / "m", tmp_path / "far.graphml", *options) == 0
        assert [record["class"] for record in records(capsys.readouterr())].count(None) == refused


def test_pictures_are_learned_by_folder_and_a_bad_one_does_not_stop_the_rest(tmp_path, capsys):
    for seed, name in enumerate(list(BANDS) * 3):
        save_picture(tmp_path / "data" / name / f"{seed}.PNG", view(name, seed))
    (tmp_path / "data" / "flag" / "Thumbs.db").write_text("")
    save_picture(tmp_path / "new" / "b.png", view("upside down", 99))
    (tmp_path / "new" / "a.png").write_text("not a picture")
    assert run("learn", tmp_path / "data", "--out", tmp_path / "m") == 0
    assert run("classify", tmp_path / "m", tmp_path / "new") == 1
    printed = capsys.readouterr()
    assert [record["class"] for record in records(printed)] == ["upside down"]
    assert "a.png" in printed.err


def test_a_picture_of_something_else_gets_no_class_unless_one_is_demanded(tmp_path, capsys):
    for seed, name in enumerate(list(BANDS) * 4):
        save_picture(tmp_path / "data" / name / f"{seed}.png", view(name, seed))
    save_picture(tmp_path / "green.png", view("flag", 99)[..., [1, 0, 1]])
    assert run("learn", tmp_path / "data", "--out", tmp_path / "m") == 0
    for options in [], ["--no-unknown"]:
        assert run("classify", tmp_path / "m", tmp_path / "green.png", *options) == 0
    refused, named = records(capsys.readouterr())
    assert refused["class"] is None
    assert refused["novelty"] > 1
    assert named["class"] == refused["nearest"] in BANDS


def test_mistakes_are_named_and_lose_nothing(tmp_path):
    data = tmp_path / "a.gxl"
    write_graphs(data, letters(1)[0])
    before = data.read_bytes()
    assert "has no class" in run("learn", data, "--out", tmp_path / "m")
    assert "name of an input" in run("learn", data, "--out", data)
    assert "is not a vitrail classifier" in run("classify", data, data)
    save_picture(tmp_path / "flat" / "a.png", view("flag", 0))
    assert "no subfolders" in run("learn", tmp_path / "flat", "--out", tmp_path / "m")
    assert data.read_bytes() == before
