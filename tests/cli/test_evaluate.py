import base64
import json

import pytest
from support.batch import models_folder, run, saved, scene

from vitrail import Library


@pytest.fixture
def command(tmp_path):
    for name in "abc":
        saved(tmp_path / f"images/{name}.png", scene(("flag", 20, 30, 64)))
    content = {
        "images": [{"id": name, "file_name": f"{name}.png", "width": 240, "height": 160} for name in "abc"],
        "categories": [{"id": 1, "name": "flag"}],
        "annotations": [{"image_id": name, "category_id": 1, "bbox": [20, 30, 64, 64]} for name in "abc"],
    }
    (tmp_path / "truth.json").write_text(json.dumps(content))
    return "evaluate", models_folder(tmp_path / "models"), tmp_path / "truth.json"


def test_each_class_and_a_threshold_are_printed(command, capsys):
    assert run(*command) == 0
    printed = capsys.readouterr().out
    assert ["flag", "3", "3", "0", *["1.000"] * 4] in map(str.split, printed.splitlines())
    assert "mAP50 1.000" in printed
    assert "suggested threshold" in printed


def test_photos_that_are_missing_or_were_scaled_are_named_and_count_as_missed(command, tmp_path, capsys):
    (tmp_path / "images/a.png").unlink()
    saved(tmp_path / "images/b.png", scene(("flag", 20, 30, 64), size=(120, 100)))
    assert run(*command, "--out", tmp_path / "out") == 1
    errors = capsys.readouterr().err
    assert "a.png does not exist" in errors
    assert "b.png is 120x100" in errors
    assert json.loads((tmp_path / "out/evaluation.json").read_text())["map50"] == pytest.approx(1 / 3)


def test_a_photo_that_only_its_labelme_file_holds_is_searched(command, tmp_path, capsys):
    shapes = [{"label": "flag", "shape_type": "rectangle", "points": [[20, 30], [84, 94]]}]
    embedded = base64.b64encode((tmp_path / "images/a.png").read_bytes()).decode()
    (tmp_path / "truth.json").write_text(
        json.dumps({"shapes": shapes, "imagePath": "gone.png", "imageData": embedded})
    )
    assert run(*command) == 0
    assert "mAP50 1.000" in capsys.readouterr().out
    assert Library.from_folder(command[1]).evaluate(command[2]).map50 == 1
