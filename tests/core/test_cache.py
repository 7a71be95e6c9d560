import os

import numpy as np
import pytest

from vitrail import InputError
from vitrail.core.cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VITRAIL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("VITRAIL_CACHE_GB", "25e-6")  # two entries
    return tmp_path / "prepared"


def kept(letter, size=10_000):
    return cached(lambda: 32 * letter, lambda writer: writer.set_value(np.ones(size, np.uint8)))


def letters(folder):
    return "".join(sorted(entry.name[0] for entry in folder.iterdir()))


def test_the_entry_that_was_used_longest_ago_goes_first(folder):
    for age, letter in enumerate("ab"):
        kept(letter)
        os.utime(folder / (32 * letter), (age, age))
    kept("a")
    kept("c")
    assert letters(folder) == "ac"
    assert kept("e", 30_000).sum() == 30_000
    assert letters(folder) == "ac"


def test_an_abandoned_draft_is_deleted_and_nothing_of_the_users(folder):
    for name in "draft-12345678", "mine":
        (folder / name).mkdir(parents=True)
        os.utime(folder / name, (0, 0))
    kept("a")
    assert letters(folder) == "am"


def test_what_changed_while_it_was_read_is_not_kept(folder):
    keys = iter([32 * "a", 32 * "b"])
    assert cached(keys.__next__, lambda writer: writer.set_value((1, "two"))) == (1, "two")
    assert letters(folder) == ""


def test_a_limit_that_is_no_number_is_refused(folder, monkeypatch):
    monkeypatch.setenv("VITRAIL_CACHE_GB", "4 GB")
    with pytest.raises(InputError, match="number of gigabytes"):
        kept("a")


def test_records_keep_their_exact_type_and_can_be_changed_without_harm(folder):
    inner = np.dtype([("flag", "?"), ("point", "f4", (2, 3))], align=True)
    records = np.ones(3, np.dtype([("byte", "u1"), ("inner", inner, 2)], align=True))
    for _ in range(2):
        _, back = cached(lambda: 32 * "a", lambda writer: writer.set_value((np.zeros(1, bool), records)))
        assert (back.dtype, back.dtype.isalignedstruct, back.ctypes.data % 64) == (records.dtype, True, 0)
        assert np.array_equal(back, records)
        back["byte"] = 7
