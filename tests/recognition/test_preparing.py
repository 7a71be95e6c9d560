import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.batch import model, models_folder, saved, scene

from vitrail import InputError, Library
from vitrail.recognition import preparing, recogniser

PICTURE = scene(("flag", 20, 30, 64), ("arrow", 130, 40, 80))


@pytest.fixture(autouse=True)
def two_models_are_many(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VITRAIL_CACHE_DIR", "cache")
    monkeypatch.setattr(preparing, "LARGE", 2)
    models_folder(Path("models"))


@pytest.fixture
def was_prepared(capsys):
    return lambda: "preparing 2 models" in capsys.readouterr().err


def found(**options):
    return Library.from_folder("models").find(PICTURE, **options).to_dict()


def entries():
    return sorted(Path("cache/prepared").iterdir())


def test_a_cached_library_is_prepared_once_and_finds_what_another_does(monkeypatch, was_prepared):
    first = found(mirror=True)
    assert len(first["detections"]) == 2
    assert was_prepared()
    monkeypatch.setattr(recogniser, "HUGE_BYTES", 1)  # It is now let go of after each task.
    assert found(mirror=True) == first
    assert not was_prepared()
    monkeypatch.setenv("VITRAIL_CACHE_GB", "0")
    assert found(mirror=True) == first
    assert was_prepared()


def test_processes_prepare_what_threads_do_and_name_a_bad_picture(monkeypatch):
    first = found()
    shutil.rmtree("cache")
    monkeypatch.setattr(preparing, "MODELS_PER_PROCESS", 1)
    monkeypatch.setattr(preparing, "usable_cores", lambda: 2)
    assert found() == first
    Path("models/z.png").write_text("no picture")
    with pytest.raises(InputError, match=r"z\.png"):
        found()
    assert len(entries()) == 1


def test_other_pixels_names_or_code_are_prepared_anew(monkeypatch, was_prepared):
    def is_new(pictures):
        library = Library(pictures)
        assert np.array_equal(library.models[1].picture[48], np.array(second)[48])
        return was_prepared()

    for name in "flag", "arrow":
        second = model(name)
        saved(Path("b.png"), second)
        os.utime("b.png", (0, 0))
        assert is_new({"a": model("flag"), "b": "b.png"})
        assert is_new({"a": model("flag"), "b": second})
    assert is_new({"a": model("flag"), "c": second})
    assert not is_new({"a": model("flag"), "c": second})
    monkeypatch.setattr(preparing, "code_hash", lambda: "later")
    assert is_new({"a": model("flag"), "c": second})


def test_a_saved_library_stays_the_source_of_truth(was_prepared):
    Library.from_folder("models").save("signs")
    Library.load("signs")
    assert was_prepared()
    assert sorted(Library.load("signs").find(PICTURE).names) == ["arrow", "flag"]
    assert not was_prepared()
    Library({"arrow": model("flag"), "flag": model("arrow")}).save("signs")
    assert Library.load("signs").find(PICTURE[:, :110]).names == ["arrow"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(bytes(file.stat().st_size))])
def test_a_damaged_cache_is_made_again(damage, was_prepared):
    first = found()
    for name in "singles", "layout.json":
        was_prepared()
        damage(entries()[0] / name)
        assert found() == first
        assert was_prepared()


def test_a_library_outlives_its_cache_and_does_without_one_that_cannot_be_written():
    library = Library.from_folder("models")
    shutil.rmtree("cache")
    Path("cache").write_text("in the way")
    assert library.find(PICTURE).to_dict() == found()
