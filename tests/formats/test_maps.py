import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from vitrail import InputError
from vitrail.formats.maps import read_map
from vitrail.formats.ply import write_ply

VALUES = np.array([[0.5, np.inf, 2], [300, 4, 5]], np.float32)


@pytest.mark.parametrize(("scale", "order"), [(b"-1.0", "<f4"), (b"1.0", ">f4")])
def test_a_pfm_is_read_from_its_bottom_row_up(tmp_path, scale, order):
    (tmp_path / "map.pfm").write_bytes(b"Pf\n3 2\n" + scale + b"\n" + VALUES[::-1].astype(order).tobytes())
    assert np.array_equal(read_map(tmp_path / "map.pfm"), VALUES)


def test_maps_keep_their_values(tmp_path):
    whole = np.array([[0, 40_000]], np.uint16)
    np.save(tmp_path / "map.npy", VALUES)
    Image.fromarray(VALUES).save(tmp_path / "map.tiff")
    Image.fromarray(whole).save(tmp_path / "map.png")
    for name, expected in (("map.npy", VALUES), ("map.tiff", VALUES), ("map.png", whole)):
        assert np.array_equal(read_map(tmp_path / name), expected)


def tiff(values, order, width=None):
    """Floats in one deflated strip."""
    strip = zlib.compress(values.astype(values.dtype.newbyteorder(order)).tobytes())
    tags = {256: width or values.shape[1], 257: len(values), 258: 8 * values.itemsize, 259: 8, 262: 1, 273: 8}
    tags |= {277: 1, 278: len(values), 279: len(strip), 339: 3}
    listed = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(strip))
    return head + strip + struct.pack(f"{order}H", len(tags)) + listed + bytes(4)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_float_tiff_keeps_its_values(tmp_path, kind, order):
    (tmp_path / "map.tif").write_bytes(tiff(VALUES.astype(kind), order))
    assert np.array_equal(read_map(tmp_path / "map.tif"), VALUES)
    (tmp_path / "map.tif").write_bytes(tiff(VALUES.astype(kind), order, width=70_000_000))
    with pytest.raises(InputError, match="past the limit"):
        read_map(tmp_path / "map.tif")


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (b"P5\n2 1\n4095\n" + struct.pack(">2H", 1000, 4000), [1000, 4000]),
        (b"P5 2 1 65535\n" + struct.pack(">2H", 35, 8995), [35, 8995]),
        (b"P2\n# 7 by 9\n2 1\n100\n85 1\n", [85, 1]),
    ],
)
def test_a_pgm_is_not_stretched(tmp_path, content, values):
    (tmp_path / "map.pgm").write_bytes(content)
    assert read_map(tmp_path / "map.pgm").tolist() == [values]


@pytest.mark.parametrize("mode", ["1", "P", "I;16", "I"])
@pytest.mark.parametrize("options", [{}, {"big_tiff": True}, {"compression": "tiff_lzw"}])
def test_a_tiff_of_any_kind_gives_its_labels(tmp_path, mode, options):
    picture = Image.new(mode, (2, 1))
    picture.putpixel((1, 0), 1)
    picture.save(tmp_path / "map.tif", **options)
    assert read_map(tmp_path / "map.tif", indices=True).tolist() == [[0, 1]]


def test_a_tiff_whose_zero_is_white_is_not_inverted(tmp_path):
    Image.new("L", (1, 1), 170).save(tmp_path / "map.tif", tiffinfo={262: 0})  # which stores 255 - 170
    assert read_map(tmp_path / "map.tif").tolist() == [[85]]


def test_what_is_not_a_map_is_refused(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "colour.png")
    np.save(tmp_path / "pickled.npy", np.array([[{}]]))
    (tmp_path / "cut.pfm").write_bytes(b"Pf\n3 2\n-1.0\n1234")
    Image.new("LA", (2, 2)).save(tmp_path / "two.tif")
    Image.new("P", (2, 2)).save(tmp_path / "palette.png")
    (tmp_path / "cut.pgm").write_bytes(b"P5\n9 9\n4095\n1234")
    (tmp_path / "notes.tif").write_text("no picture at all")
    for name in "empty.npy", "empty.tif", "empty.pgm":
        (tmp_path / name).touch()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            read_map(path)


def test_a_ply_holds_its_points_colours_and_labels(tmp_path):
    write_ply(tmp_path / "a.ply", np.array([[1, 2, 3.5]]), np.array([[255, 0, 9]]), np.array([90_000]))
    header, body = (tmp_path / "a.ply").read_bytes().split(b"end_header\n")
    assert header.startswith(b"ply\nformat binary_little_endian 1.0\nelement vertex 1\nproperty float x\n")
    assert np.frombuffer(body, "<f4,<f4,<f4,u1,u1,u1,<i4").tolist() == [(1, 2, 3.5, 255, 0, 9, 90_000)]
