import io
import json

import numpy as np
import pytest
from PIL import Image
from support.batch import detection, detections, saved, scene

from vitrail import Detections, InputError
from vitrail.drawing.detections import colour_of

FOUND = detections(
    detection("flag", 20, 60, 64, runner_up=("arrow", 0.2), model=5),
    detection("arrow", 150, 70, 40, 0.6, angle=20),
    classes=["arrow", "flag"],
    source="a.mp4",
    frame=3,
    time=0.1,
)


def test_json_holds_everything_but_the_matches():
    again = Detections.from_dict(json.loads(json.dumps(FOUND.to_dict())))
    assert again.to_dict() == FOUND.to_dict()
    assert np.array_equal(again.pose, FOUND.pose)
    assert (again[0].runner_up, again.frame, again.size) == (("arrow", 0.2), 3, (240, 160))


def test_a_selection_keeps_its_origin():
    sure = FOUND[FOUND.confidence > 0.8]
    assert (sure.names, sure.source, sure.frame) == (["flag"], "a.mp4", 3)


def test_supervision_takes_detections_and_draws_them():
    supervision = pytest.importorskip("supervision")
    theirs = FOUND.to_supervision()
    assert (theirs.class_id.tolist(), theirs["class_name"].tolist()) == ([1, 0], ["flag", "arrow"])
    assert theirs.xyxy == pytest.approx(FOUND.xyxy)
    assert (supervision.OrientedBoxAnnotator().annotate(scene(), theirs) != scene()).any()
    assert len(FOUND[:0].to_supervision()) == 0


def test_outlines_are_drawn_on_a_copy():
    picture = scene()
    drawn = FOUND.draw(picture)
    assert np.array_equal(picture, scene())
    assert tuple(drawn[90, 20]) == colour_of("flag")
    assert np.array_equal(drawn[70:115, 30:75], picture[70:115, 30:75])
    with pytest.raises(InputError, match="pass it to draw"):
        FOUND.draw()


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3)])
def test_any_name_can_be_drawn_on_any_picture(shape):
    found = detections(detection("停止\n\udcff" * 30, -1e12, 0, 1e13))
    assert found.draw(np.zeros(shape, np.uint8)).shape == (*shape, 3)


def test_a_notebook_shows_the_picture(tmp_path):
    path = saved(tmp_path / "a.png", scene(size=(2048, 600)))
    assert Image.open(io.BytesIO(detections(*FOUND, picture=path)._repr_jpeg_())).size == (1024, 300)
    assert FOUND._repr_jpeg_() is None


def test_a_line_of_the_first_release_has_a_centre_an_angle_and_a_scale():
    item = {"name": "a", "confidence": 0.9, "xyxy": [10, 10, 30, 50], "model": 0, "runner_up": None}
    corners = [[10, 50], [10, 10], [30, 10], [30, 50]]
    item |= {"pose": [[0, 2, 10], [-2, 0, 50], [0, 0, 1]], "outline": corners, "corners": corners}
    (found,) = Detections.from_dict({"source": "a.png", "width": 99, "height": 99, "detections": [item]})
    assert [*found.centre, found.angle, found.scale, found.mirrored] == pytest.approx([20, 30, 90, 2, False])


def test_counts_name_every_class_and_add_up():
    assert dict(FOUND[:1].counts) == {"arrow": 0, "flag": 1}
    assert FOUND.counts + FOUND[:1].counts == {"arrow": 1, "flag": 2}


def test_no_detections_have_empty_arrays():
    none = FOUND[:0]
    assert [x.shape for x in (none.centre, none.angle, none.scale, none.mirrored)] == [(0, 2), *[(0,)] * 3]


@pytest.mark.parametrize("pitch", [36, 90])
def test_on_a_crowded_sheet_nothing_is_drawn_over_a_symbol(pitch):
    places = [(50 + pitch * column, 50 + pitch * row) for row in range(12) for column in range(20)]
    sheet = np.full((2000, 3000, 3), 255, np.uint8)
    drawn = detections(*(detection("gate valve", x, y, 24) for x, y in places)).draw(sheet)
    for x, y in places:
        assert (drawn[y : y + 24, x : x + 24] == 255).all()
        assert tuple(drawn[y + 12, x - 4]) == colour_of("gate valve")
    assert (drawn[32:43, 50:74] != 255).any()  # a caption, or a number
    assert (drawn[-10:, -10:] != 255).any() == (pitch == 36)  # the legend of those numbers
