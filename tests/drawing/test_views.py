import numpy as np
import pytest

from vitrail.drawing.views import square_around, view_of


@pytest.mark.parametrize(("left", "side"), [(30, 20), (30, 900), (39_000, 60)])
def test_a_view_shows_its_box_wherever_and_however_large_it_is(left, side):
    picture = np.zeros((side + 60, left + side + 30, 3), np.uint8)
    picture[30 : 30 + side, left : left + side] = 200
    picture[30 : 30 + side : 2, left : left + side, 2] = 0  # stripes, which must not alias
    view = view_of(picture, square_around(np.array([left, 30, left + side, 30 + side]), 0.5, 8), 8)
    assert np.abs(view - np.pad(np.tile([200.0, 200, 100], (4, 4, 1)), ((2, 2), (2, 2), (0, 0)))).max() < 25
