import numpy as np
import pytest
from PIL import Image
from support.regions import patches, quadrants

import vitrail
from vitrail.cli.app import main
from vitrail.formats.label_maps import read_labels


def run(*arguments):
    """The exit status, or the message that stands for it."""
    try:
        main(["segment", *map(str, arguments)])
    except SystemExit as stop:
        return stop.code or 0
    return 0


def saved(path, picture):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def test_labels_picture_and_graph_are_written(tmp_path):
    picture, truth = quadrants(40)
    assert run(saved(tmp_path / "tile.png", picture), "--out", tmp_path / "out") == 0
    assert np.array_equal(np.asarray(Image.open(tmp_path / "out/tile.labels.png")), truth)
    assert Image.open(tmp_path / "out/tile.regions.png").getpixel((0, 0)) == (200, 30, 30)
    (graph,), _ = vitrail.read_graphs(tmp_path / "out/tile.graphml")
    assert graph.vertex_attributes["area"].tolist() == [400] * 4
    assert graph.arc_attributes["length"].tolist() == [20] * 4


def test_options_and_a_mask_reach_the_segmenter(tmp_path):
    picture, mask = patches(0), np.tri(24, 30, 8, dtype=bool)
    options = {"method": "energy", "metric": "lab", "threshold": 1, "temperature": 0.5, "connectivity": 8}
    options |= {"seed": 4, "min_size": 3, "border_limit": np.inf, "k": 2, "sigma": 0.5}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += ["--mask", saved(tmp_path / "mask.png", mask), "--labels", "npy", "--graph", "gxl"]
    assert run(saved(tmp_path / "a.png", picture), "--out", tmp_path / "out", *flags) == 0
    expected = vitrail.segment(picture, mask=mask, **options)
    assert np.array_equal(np.load(tmp_path / "out/a.labels.npy"), expected.labels)
    assert vitrail.read_graphs(tmp_path / "out/a.gxl")[0][0].vertex_count == len(expected)


def test_a_bad_file_is_named_and_the_rest_goes_on(tmp_path, capsys):
    saved(tmp_path / "in/b.png", patches(0))
    (tmp_path / "in/a.jpg").write_text("notes")
    assert run(tmp_path / "in", "--out", tmp_path / "out", "--regions", 3) != 0
    assert "a.jpg is not a known picture format" in capsys.readouterr().err
    assert read_labels(tmp_path / "out/b.labels.png").max() == 2


def test_two_inputs_with_one_name_both_survive(tmp_path):
    inputs = [saved(tmp_path / f"{side}/a.png", patches(0, side, side)) for side in (10, 12)]
    assert run(*inputs, "--out", tmp_path / "out") == 0
    assert sorted(len(read_labels(path)) for path in (tmp_path / "out").rglob("*.labels.png")) == [10, 12]


def test_too_many_regions_for_a_png_are_refused(tmp_path, capsys):
    board = saved(tmp_path / "a.png", np.indices((300, 300)).sum(0) % 2 == 0)
    assert run(board, "--out", tmp_path / "out", "--method=felzenszwalb", "--sigma=0", "--min-size=1") != 0
    assert "cannot hold label 89,999" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.labels.png"))


@pytest.mark.parametrize(("flags", "message"), [(["--k", "9"], "k is an option"), ([], "no pictures")])
def test_a_run_that_cannot_start_says_why(flags, message, tmp_path):
    assert message in run(tmp_path, "--out", tmp_path / "out", *flags)


def test_a_failure_of_the_file_system_is_said_in_plain_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save("a.png")
    with pytest.raises(SystemExit, match=r"^vitrail: a\.png is a file, where a folder is needed$"):
        main(["segment", "a.png", "--out", "a.png"])
    with pytest.raises(SystemExit, match=r"^vitrail: \S*mask\.png: No such file or directory$"):
        main(["segment", "a.png", "--out", "out", "--mask", "mask.png"])
