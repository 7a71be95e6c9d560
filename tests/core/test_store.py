import io
import json
import os
import zipfile

import numpy as np
import pytest
from support.batch import model, scene

import vitrail
from vitrail.core import store
from vitrail.core.files import remove_drafts, replacing

ARRAYS = {"grid": np.arange(12.0).reshape(3, 4).T, "words": np.array(["é", "<b>"]), "none": np.zeros((0, 2))}


def load(path, kind="thing"):
    return store.load(path, kind, lambda *parts: parts)


def forged(path, members, kind="thing", version=1, fields=None):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("vitrail.json", json.dumps({"kind": kind, "version": version, "fields": fields}))
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def damaged(content, random):
    content, place = bytearray(content), random.integers(len(content))
    match random.integers(4):
        case 0:
            del content[place:]
        case 1:
            del content[place : place + random.integers(1, 9)]
        case 2:
            content[place : place + 4] = b"\xff" * 4
        case 3:
            content[place] ^= 1 << random.integers(8)
    return bytes(content)


def assert_whole(fields, arrays):
    assert fields == {"a": [1, "é"]}
    assert arrays.keys() == ARRAYS.keys()
    assert all(np.array_equal(arrays[name], array) for name, array in ARRAYS.items())


@pytest.fixture
def stored(tmp_path):
    store.save(tmp_path / "a", "thing", {"a": [1, "é"]}, ARRAYS)
    return tmp_path / "a"


def test_what_is_saved_is_loaded(stored):
    assert_whole(*load(stored))


def test_other_kinds_later_versions_and_missing_files_are_named(stored, tmp_path):
    with pytest.raises(vitrail.InputError, match="holds a thing, not a library"):
        load(stored, "library")
    with pytest.raises(vitrail.InputError, match="upgrade"):
        load(forged(tmp_path / "b", {}, version=store.FORMAT_VERSION + 1))
    with pytest.raises(vitrail.InputError, match="cannot be opened"):
        load(tmp_path / "c")


def test_pickles_and_false_lengths_are_refused(tmp_path):
    boastful = npy(np.zeros(1000, np.uint8)).replace(b"(1000,), }" + b" " * 9, b"(1000000000000,), }")
    for content in npy(np.array([{}], object)), boastful:
        with pytest.raises(vitrail.InputError, match="damaged"):
            load(forged(tmp_path / "a", {"x.npy": content}))


def test_a_file_past_the_limit_is_neither_unpacked_nor_written(stored, tmp_path, monkeypatch):
    bomb = forged(tmp_path / "bomb", {"x.npy": npy(np.zeros(1 << 20))})
    monkeypatch.setattr(store, "MAX_STORED_BYTES", 1 << 20)
    with pytest.raises(vitrail.InputError, match="the limit is 1 MiB"):
        load(bomb)
    with pytest.raises(vitrail.InputError, match="the limit is 1 MiB"):
        store.save(stored, "thing", {}, {"x": np.zeros(1 << 20)})
    assert_whole(*load(stored))


def test_a_damaged_file_is_refused_or_reads_as_it_was(stored):
    content, random, refused = stored.read_bytes(), np.random.default_rng(0), 0
    for _ in range(3000):
        stored.write_bytes(damaged(content, random))
        try:
            assert_whole(*load(stored))
        except vitrail.InputError:
            refused += 1
    assert refused > 2000


def test_a_full_disk_leaves_the_earlier_file_whole(stored, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        store.save(stored, "thing", {}, {})
    assert_whole(*load(stored))
    assert list(stored.parent.iterdir()) == [stored]


def test_only_a_files_own_drafts_are_removed(tmp_path):
    with replacing(tmp_path / "a.txt") as first, replacing(tmp_path / "b.txt") as second:
        first.touch()
        second.touch()
        remove_drafts(tmp_path / "a.txt")
        assert (first.exists(), second.exists()) == (False, True)
        first.touch()


def test_a_library_of_the_first_format_opens(tmp_path):
    members = {"model0.npy": npy(np.asarray(model("flag")))}
    library = vitrail.Library.load(forged(tmp_path / "a", members, "library", fields={"names": ["flag"]}))
    assert library.find(scene(("flag", 20, 30, 64))).names == ["flag"]


def test_a_tampered_library_is_refused_or_works(tmp_path):
    """The members are damaged and zipped again, so that checksums do not hide them from the reader."""
    path, random, refused = tmp_path / "a", np.random.default_rng(0), 0
    vitrail.Library({"flag": model("flag").reduce(6)}).save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for trial in range(150):
        victim = list(members)[trial % len(members)]
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                head = damaged(content[:200], random) if name == victim else content[:200]
                archive.writestr(name, head + content[200:])
        try:
            assert len(vitrail.Library.load(path).find(scene(size=(32, 32)))) == 0
        except vitrail.InputError:
            refused += 1
    assert 75 < refused < 150


@pytest.mark.parametrize("shape", [(), (4,), (9, 9), (0, 9, 4), (1, 1, 4), (9, 9, 3), (9, 9, 4, 2)])
@pytest.mark.parametrize("kind", ["u1", "f8", "U1"])
def test_a_library_of_unfit_pictures_is_refused(tmp_path, shape, kind):
    members = {"model0.npy": npy(np.ones(shape, kind))}
    with pytest.raises(vitrail.InputError):
        vitrail.Library.load(forged(tmp_path / "a", members, "library", fields={"names": ["a"]}))
