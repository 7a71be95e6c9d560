from pathlib import Path

import numpy as np
import pytest
from support.batch import fade, saved

from vitrail.batch.inputs import Outcome, listed, work_items_of

DOT = np.zeros((2, 2), np.uint8)


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "b/2.png", "b/1 é.JPG", "b/deep/3.png", "a.png", "[a].png", "b/._1.png", "b/.old/4.png":
        saved(Path(name), DOT)
    Path("b/notes.txt").write_text("notes")
    Path("empty").mkdir()
    fade(Path("b/clip.avi"), 7)


def test_inputs_keep_their_order_and_come_once(drive):
    files = listed(["b/deep/3.png", "b", "a.png", Path("a.png").absolute()])
    assert [Path(file).name for file in files] == ["3.png", "1 é.JPG", "2.png", "clip.avi", "a.png"]


def test_globs_take_pictures_videos_and_folders(drive):
    assert [Path(file).name for file in listed(["**/*.png"])] == ["[a].png", "a.png", "2.png", "3.png"]
    assert listed(["b/*"]) == listed(["b"])


def test_a_file_name_is_not_a_pattern(drive):
    assert listed(["[a].png"]) == ["[a].png"]


@pytest.mark.parametrize(
    ("given", "cause"), [("z.png", "does not exist"), ("*.tif", "matches no file"), ("empty", "holds no")]
)
def test_an_input_that_names_nothing_fails_in_its_turn(drive, given, cause):
    assert listed([given, "a.png"]) == [given, "a.png"]
    (outcome,) = work_items_of(given)
    assert isinstance(outcome, Outcome)
    assert f"{given} {cause}" in str(outcome.error)


def test_a_stride_takes_every_so_many_frames(drive):
    items = list(work_items_of("b/clip.avi", 3))
    assert [(item.frame, item.time) for item in items] == [(0, 0), (3, 0.3), (6, 0.6)]
    assert [item.picture.mean() for item in items] == pytest.approx([0, 15, 30], abs=2)
