import os
import struct
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from vitrail import InputError
from vitrail.core.decoding import open_upright
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb, as_rgba
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.formats.pictures import save_picture

# Blocks of 16 pixels, which JPEG keeps nearly as they are.
COLOURS = np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8).repeat(16, 0).repeat(16, 1)
GREY = COLOURS[..., 0]
Turn = Image.Transpose
STORED_AS = {2: Turn.FLIP_LEFT_RIGHT, 3: Turn.ROTATE_180, 4: Turn.FLIP_TOP_BOTTOM, 5: Turn.TRANSPOSE}
STORED_AS |= {6: Turn.ROTATE_90, 7: Turn.TRANSVERSE, 8: Turn.ROTATE_270}
FAITHFUL_JPEG = {"quality": 100, "subsampling": 0}


def assert_near(picture, expected, tolerance=0):
    assert picture.dtype == np.uint8
    assert picture.shape == (*expected.shape[:2], 3)
    assert np.abs(picture.astype(int) - np.atleast_3d(expected)).max() <= tolerance


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIB4x", width, height, 8)) + chunk(b"IDAT")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.jpg", FAITHFUL_JPEG), ("a.png", {}), ("a.tiff", {}), ("a.webp", {"lossless": True})],
)
@pytest.mark.parametrize("upright", [COLOURS, GREY], ids=["colour", "grey"])
def test_every_orientation_comes_upright(upright, orientation, name, options, tmp_path):
    stored, exif = Image.fromarray(upright), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = stored.transpose(STORED_AS[orientation]) if orientation > 1 else stored
    stored.save(tmp_path / name, exif=exif, **options)
    assert_near(as_rgb(tmp_path / name), upright, 2)
    with (tmp_path / name).open("rb") as stream:
        assert_near(as_rgb(Image.open(stream)), upright, 2)


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a.png", "P", {}, 0),
        ("a.gif", "P", {}, 0),
        ("a.png", "RGBA", {}, 0),
        ("a.png", "L", {}, 0),
        ("a.png", "LA", {}, 0),
        ("a.tiff", "CMYK", {}, 0),
        ("a.jpg", "CMYK", FAITHFUL_JPEG, 2),
        ("a.jpg", "RGB", {"progressive": True, **FAITHFUL_JPEG}, 2),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("a.tiff", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.bmp", "RGB", {}, 0),
    ],
)
def test_every_way_to_save_gives_the_same_picture(name, mode, options, tolerance, tmp_path):
    expected = GREY if mode[0] == "L" else COLOURS
    Image.fromarray(expected).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, **options)
    assert_near(as_rgb(str(tmp_path / name)), expected, tolerance)


@pytest.mark.parametrize(
    ("name", "expected"),
    [(n, GREY) for n in ("png", "tif", "pgm")] + [(n, COLOURS) for n in ("png", "tif", "ppm")],
)
def test_sixteen_bits_are_scaled_not_clipped(name, expected, tmp_path):
    cv2.imwrite(str(tmp_path / f"a.{name}"), np.atleast_3d(expected)[..., ::-1].astype(np.uint16) * 257)
    assert_near(as_rgb(tmp_path / f"a.{name}"), expected)
    assert as_rgb(np.full((1, 1), 0x8000, np.uint16))[0, 0, 0] == 128


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(mode, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    stored = Image.fromarray(COLOURS[..., ::-1]).convert(mode, palette=Image.Palette.ADAPTIVE)
    stored.save(tmp_path / "a.png", icc_profile=swapped)
    assert_near(as_rgb(tmp_path / "a.png"), COLOURS, 1)


def test_a_broken_profile_is_taken_for_srgb(tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / "a.png", icc_profile=b"not a profile")
    assert_near(as_rgb(tmp_path / "a.png"), COLOURS)


def test_the_colour_under_transparency_changes_nothing(tmp_path):
    rgba = np.dstack([COLOURS, np.where(GREY > 100, 255, 0).astype(np.uint8)])
    Image.fromarray(rgba).save(tmp_path / "a.png")
    for source in (rgba, tmp_path / "a.png"):
        assert_near(as_rgb(source), np.where(rgba[..., 3:], COLOURS, 255))
        assert np.array_equal(as_rgba(source), rgba)


EVERY_VALUE = np.arange(768).reshape(16, 16, 3).astype(np.uint8)
FROZEN = EVERY_VALUE.copy()
FROZEN.flags.writeable = False


@pytest.mark.parametrize(
    "array",
    [
        EVERY_VALUE.astype(np.uint16) * 257,
        (EVERY_VALUE.astype(np.uint16) * 257).astype(">u2"),
        *((EVERY_VALUE / 255).astype(kind) for kind in ("f2", "f4", "f8", ">f4")),
        EVERY_VALUE.repeat(2, 1)[:, ::2],
        np.asfortranarray(EVERY_VALUE),
        FROZEN,
    ],
)
def test_type_and_layout_are_settled(array):
    before, picture = array.copy(), as_rgb(array)
    assert_near(picture, EVERY_VALUE)
    assert picture.flags.c_contiguous
    assert picture.flags.writeable
    assert np.array_equal(array, before)


@pytest.mark.parametrize(
    ("image", "remedy"),
    [
        (COLOURS.astype(float), "array / 255"),
        (np.full((4, 4), np.nan), "nan_to_num"),
        (COLOURS.astype(np.int64), r"astype\('uint8'\)"),
        (Image.fromarray(GREY.astype(np.int32)), r"astype\('uint8'\)"),
        (COLOURS.transpose(2, 0, 1), r"transpose\(1, 2, 0\)"),
        (COLOURS[None], r"\(height, width, 3\)"),
        (COLOURS[:0], "no pixels"),
        (None, "a path, a Pillow image or an RGB array"),
    ],
)
def test_an_unusable_array_is_told_how_to_convert(image, remedy):
    with pytest.raises(InputError, match=remedy):
        as_rgb(image)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp", "a.bmp", "a.gif"])
def test_a_cut_off_file_is_named(name, tmp_path):
    save_picture(tmp_path / name, np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
    whole = (tmp_path / name).read_bytes()
    assert as_rgb(tmp_path / name).shape == (64, 64, 3)
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        as_rgb(tmp_path / name)


def test_a_cut_off_file_behind_a_pillow_image_is_named(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header(9, 9))
    with Image.open(tmp_path / "a.png") as lazy, pytest.raises(InputError, match=r"a\.png cannot be read"):
        as_rgb(lazy)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"<html>404</html>", "not a known picture format"),
        ("a.png", b"", "not a known picture format"),
        ("a.HEIC", b"\0\0\0\x18ftypheic" + bytes(20), "is cut off, or is no HEIC"),
        ("a.png", png_header(12_000, 11_000), "limit of 120,000,000 pixels"),
        ("a.png", png_header(60_000, 60_000), "limit of 120,000,000 pixels"),
        ("a.jpg", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "PostScript"),
        ("a.png", None, "No such file"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unusable_file_is_named_with_the_cause(name, content, cause, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        as_rgb(tmp_path / name)


def test_fifty_megapixels_are_read(tmp_path):
    Image.new("L", (8660, 5774), 90).save(tmp_path / "a.jpg")
    assert as_rgb(tmp_path / "a.jpg")[-1, -1].tolist() == [90, 90, 90]


def test_stored_values_are_left_as_they_are(tmp_path):
    depth = np.arange(0, 60_000, 100, np.uint16).reshape(20, 30)
    save_picture(tmp_path / "a.png", depth)
    assert np.array_equal(np.asarray(open_upright(tmp_path / "a.png")), depth)


def test_a_folder_gives_its_pictures_alone(tmp_path):
    pictures = ["a b.JPG", "sub/größe.png"]
    for name in [*pictures, ".DS_Store", "Thumbs.db", "._x.png", "notes.txt", ".cache/a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert files_in(tmp_path, PICTURE_SUFFIXES) == [tmp_path / name for name in pictures]


def test_a_folder_that_is_a_link_is_followed_but_not_in_circles(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a.png").touch()
    (tmp_path / "signs").mkdir()
    (tmp_path / "signs/stop").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../signs")
    assert files_in(tmp_path / "signs", PICTURE_SUFFIXES) == [tmp_path / "signs/stop/a.png"]


def test_a_second_name_for_a_folder_or_a_broken_link_adds_nothing(tmp_path):
    (tmp_path / "year/day").mkdir(parents=True)
    (tmp_path / "year/day/a.png").touch()
    for name, target in ("latest", "year/day"), ("self", "self"), ("gone", "nowhere"):
        (tmp_path / name).symlink_to(target)
    assert files_in(tmp_path, PICTURE_SUFFIXES) == [tmp_path / "year/day/a.png"]


def test_a_folder_that_cannot_be_read_is_not_passed_over(tmp_path, monkeypatch):
    (tmp_path / "locked").mkdir()
    scandir = os.scandir  # Permissions do not bind root.
    monkeypatch.setattr(os, "scandir", lambda path: scandir(path / "no" if path.name == "locked" else path))
    with pytest.raises(OSError, match="locked"):
        files_in(tmp_path, PICTURE_SUFFIXES)


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (tmp_path / "a.png").touch(0o600)
    save_picture(tmp_path / "a.png", COLOURS)
    assert (tmp_path / "a.png").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_odd_exif_does_not_stop_a_picture(name, tmp_path):
    turned, resolution_as_text = (274, 3, 1, struct.pack("<I", 6)), (282, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (turned, resolution_as_text))
    for exif, stored in (b"II*\0\x08\0\0\0\x02\0" + tags + bytes(4), np.rot90(GREY)), (b"rubbish!", GREY):
        Image.fromarray(stored).save(tmp_path / name, exif=b"Exif\0\0" + exif, lossless=True, quality=100)
        assert_near(as_rgb(tmp_path / name), GREY, 2)
        assert_near(as_rgb(open_upright(tmp_path / name)), GREY, 2)


HEIC = Path(__file__).with_name("red-over-blue.heic")  # stored on its side, as a phone does


@pytest.mark.parametrize("name", ["a.HEIC", "misnamed.jpg"])
def test_heic_is_read_upright(name, tmp_path):
    (tmp_path / name).write_bytes(HEIC.read_bytes())
    picture = as_rgb(tmp_path / name)
    assert picture.shape == (64, 32, 3)
    assert_near(picture[[8, 56], 8:9], np.array([[(200, 30, 30)], [(30, 30, 200)]]), 6)


def test_heic_without_its_decoder_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    monkeypatch.delitem(Image.OPEN, "HEIF", raising=False)
    with pytest.raises(InputError, match=r"blue\.heic is HEIC.*'heic' extra"):
        as_rgb(HEIC)


@pytest.mark.parametrize(
    ("name", "tags"), [("a.NEF", {}), ("a.tif", {50706: b"\1\4\0\0"}), ("b.tif", {254: 1, 330: 8})]
)
def test_a_raw_photo_is_not_read_as_its_thumbnail(name, tags, tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / name, "TIFF", tiffinfo=tags)
    with pytest.raises(InputError, match=f"{name} is a raw photo"):
        as_rgb(tmp_path / name)
