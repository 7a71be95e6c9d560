import cv2
import numpy as np
import pytest
from PIL import Image

import vitrail
from vitrail.core.image import as_rgb, as_rgba

COLOUR = np.random.default_rng(0).integers(0, 256, (6, 8, 3)).repeat(2, 0).repeat(2, 1).astype(np.uint16)
COLOUR[:2, :2] = 0
COLOUR[:2, 2:4] = 255
GREY = COLOUR[..., :1]


def stored(path, values):
    cv2.imwrite(str(path), values.astype(np.uint16)[..., ::-1])
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("gain", "offset"), [(1, 0), (4, 0), (16, 0), (64, 0), (2, 7000), (8, 29_000), (257, 0)]
)
def test_a_part_of_the_range_gives_the_picture_at_full_contrast(tmp_path, name, picture, gain, offset):
    values = picture * gain + offset
    assert (as_rgb(stored(tmp_path / name, values)) == picture).all()
    assert (as_rgb(values) == picture).all()


def test_a_dead_and_a_hot_pixel_do_not_flatten_a_thermal_picture():
    values = GREY * 2 + 7000
    values[5, 5] = 0
    values[9, 9] = 65_535
    assert (as_rgb(values) != GREY).any(axis=2).sum() == 2


def test_a_dim_picture_that_uses_its_range_stays_dim():
    assert np.abs(as_rgb(GREY * 100 + 1) - GREY * 100 / 257).max() < 1
    assert (as_rgb(GREY // 8 * 257) == GREY // 8).all()


def test_alpha_is_not_stretched_with_the_colours(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([COLOUR[..., ::-1] * 16, GREY * 257]))
    assert np.array_equal(as_rgba(tmp_path / "a.png"), np.dstack([COLOUR, GREY]))


def test_each_page_has_its_own_deep_colours(tmp_path):
    cv2.imwritemulti(str(tmp_path / "a.tif"), [COLOUR * 16, COLOUR[::-1] * 4])
    assert np.array_equal(as_rgb(vitrail.Page(tmp_path / "a.tif", 2)), COLOUR[::-1, :, ::-1])


def test_deep_colours_are_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("L", (1, 1)).save(tmp_path / "tag.png", exif=exif)
    tagged = (tmp_path / "tag.png").read_bytes()
    chunk = tagged[tagged.index(b"eXIf") - 4 : tagged.index(b"IDAT") - 4]
    content = stored(tmp_path / "a.png", np.rot90(COLOUR) * 16).read_bytes()
    start = content.index(b"IDAT") - 4
    (tmp_path / "a.png").write_bytes(content[:start] + chunk + content[start:])
    assert np.array_equal(as_rgb(tmp_path / "a.png"), COLOUR)
