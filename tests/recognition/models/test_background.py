"""What counts as the object in a model's picture."""

import cv2
import numpy as np
import pytest

from vitrail.core.image import as_rgba
from vitrail.drawing import samples
from vitrail.recognition.models.foreground import prepare


def model_of(picture):
    return prepare("model", as_rgba(picture), "model")


def paper(*boxes, size=(60, 50)):
    picture = np.full((size[1], size[0], 3), 255, np.uint8)
    for left, top, right, bottom in boxes:
        picture[top:bottom, left:right] = 0
    return picture


def test_bits_of_text_and_stubs_of_pipes_are_no_part_of_a_symbol():
    symbol = (15, 14, 45, 40)
    cut = model_of(paper(symbol, (0, 26, 60, 28), (10, 0, 14, 6), (20, 0, 27, 5)))
    assert cut.box == symbol
    assert np.array_equal(cut.foreground.cutout, model_of(paper(symbol)).foreground.cutout)


@pytest.mark.parametrize(
    "boxes",
    [[(0, 12, 60, 50), (26, 0, 34, 6)], [(0, 23, 60, 27), (28, 0, 32, 50), (15, 12, 45, 38)]],
    ids=["dot", "arms"],
)
def test_a_tight_crop_keeps_what_touches_its_border(boxes):
    picture = paper(*boxes)
    picture[30:, :4] = picture[30:, -4:] = 255
    assert model_of(picture).box == (0, 0, 60, 50)


def test_a_drawing_cropped_at_its_outermost_line_is_ink_on_paper():
    picture = paper(size=(120, 80))
    cv2.rectangle(picture, (0, 0), (119, 79), (0, 0, 0), 3)
    foreground = model_of(picture).foreground
    assert (foreground.box, foreground.background, foreground.one_colour) == (
        (0, 0, 120, 80),
        (255,) * 3,
        True,
    )


def test_a_ringed_icon_has_one_colour_and_a_badge_has_two():
    icon = paper(size=(80, 80))
    badge = paper(size=(80, 80))
    cv2.circle(icon, (40, 40), 32, (30, 40, 60), 5)
    cv2.circle(icon, (40, 40), 10, (30, 40, 60), -1)
    cv2.circle(badge, (40, 40), 34, samples.BLUE[:3], -1)
    cv2.circle(badge, (40, 40), 12, (255, 255, 255), -1)
    assert [model_of(picture).foreground.one_colour for picture in (icon, badge)] == [True, False]


def test_a_roof_that_runs_out_of_a_crop_of_sky_is_a_crop_of_a_scene():
    sky = np.linspace(150, 175, 32)[:, None, None] + np.random.default_rng(0).normal(0, 3, (32, 32, 3))
    sky[20:, 8:] = 40
    model = model_of(np.uint8(sky))
    assert (model.box, model.foreground.background) == ((0, 0, 32, 32), None)
