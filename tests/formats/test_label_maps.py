import cv2
import numpy as np
import pytest

from vitrail import InputError
from vitrail.formats.label_maps import read_labels, write_labels


@pytest.mark.parametrize(("name", "count"), [("a.png", 65_535), ("a.tiff", 90_000), ("a.NPY", 90_000)])
def test_labels_survive_a_file(name, count, tmp_path):
    labels = np.minimum(np.arange(-1, 90_299), count - 1).reshape(300, 301).T
    write_labels(tmp_path / name, labels)
    assert np.array_equal(read_labels(tmp_path / name), labels)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_opencv_reads_the_same_labels(name, tmp_path):
    labels = np.arange(60_000).reshape(200, 300)
    write_labels(tmp_path / name, labels)
    assert np.array_equal(cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED), labels)


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("a.png", [[65_535]], r"write \.tiff or \.npy"),
        ("a.npy", [[2**31]], "cannot hold"),
        ("a.jpg", [[1]], "ends in"),
        ("a.png", [[0.5]], "integers"),
    ],
)
def test_an_export_that_would_lose_labels_refuses(name, labels, message, tmp_path):
    with pytest.raises(InputError, match=message):
        write_labels(tmp_path / name, labels)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.png", "a.npy"])
def test_a_cut_off_file_is_named(name, tmp_path):
    write_labels(tmp_path / name, np.arange(900).reshape(30, 30))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:70])
    with pytest.raises(InputError, match=name):
        read_labels(tmp_path / name)
