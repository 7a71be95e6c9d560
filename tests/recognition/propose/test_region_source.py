"""Objects without a closed outline of their own are proposed, and none is lost in a crowd."""

import cv2
import numpy as np
import pytest
from support.finding import library, pose_error
from support.stages import PICTURE, POSE

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Method
from vitrail.recognition.propose.proposals import Source, bare_proposals
from vitrail.recognition.propose.region_source import label_regions
from vitrail.recognition.query import Query


def door(pen):
    pen.arc((-999, 0, 999, 1998), 270, 360, samples.BLACK, 40)
    pen.line([(20, 0), (20, 999)], samples.BLACK, 40)


def valve(pen):
    pen.line([(20, 220), (980, 780), (980, 220), (20, 780), (20, 220)], samples.BLACK, 50)


def graph_of(picture, models, **method):
    return label_regions(Query(pyramid_of(picture), models.catalogue, method=Method(**method)))


def least_error(proposals, pose):
    return min((pose_error(found, pose) for found in proposals["pose"]), default=np.inf)


@pytest.mark.parametrize(("size", "angle"), [(30, 0), (55, 130), (140, 250)])
def test_an_open_stroke_that_lines_run_through_is_proposed_by_its_pieces(size, angle):
    model = samples.drawing(door)
    pose = samples.pose_of(model, (150, 150), size, angle)
    picture = samples.pasted(np.full((300, 300, 3), 255, np.uint8), model, pose)
    picture[148:150] = 0
    cv2.line(picture, (0, 20), (299, 290), (0, 0, 0), 1, cv2.LINE_AA)
    proposals = graph_of(picture, vitrail.Library({"door": model})).proposals
    assert (
        least_error(proposals[proposals["source"] == Source.PIECES], pose) < 0.1 * size
    )  # what alignment pulls in


@pytest.mark.parametrize("angle", [20, 75, 140])
def test_an_object_is_proposed_with_a_bar_across_its_middle(angle):
    picture = PICTURE.copy()
    along = 100 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    cv2.line(picture, *np.int32(np.add([-along, along], (200, 150))).tolist(), (90, 140, 60), 20)
    assert least_error(graph_of(picture, library("window"), regions=False).proposals, POSE) < 5


@pytest.mark.parametrize("side", [10, 13, 16])
def test_a_tiny_icon_is_proposed_in_a_dark_theme(side):
    model = samples.drawing(
        lambda pen: pen.line([(50, 950), (50, 80), (500, 600), (950, 80), (950, 950)], samples.BLACK, 130)
    )
    picture = np.full((80, 120, 3), 30, np.uint8)
    picture[30 : 30 + side, 50 : 50 + side] += np.uint8(
        0.8 * cv2.resize(model[..., 3], (side, side), interpolation=cv2.INTER_AREA)
    )[..., None]
    pose = samples.pose_of(model, (50 + side / 2, 30 + side / 2), side)
    assert least_error(graph_of(picture, vitrail.Library({"m": model})).proposals, pose) < 1.2


def test_a_tiny_icon_of_several_parts_is_proposed_as_an_island():
    def paint(pen):
        for top in 0, 420, 840:
            pen.ellipse((0, top, 160, top + 159), samples.BLACK)
            pen.rectangle((350, top, 999, top + 159), samples.BLACK)

    model = samples.drawing(paint)
    picture = np.full((80, 120, 3), 240, np.uint8)
    picture[30:41, 50:61] -= np.uint8(
        0.8 * cv2.resize(model[..., 3], (11, 11), interpolation=cv2.INTER_AREA)
    )[..., None]
    models = vitrail.Library({"list": model})
    proposals = graph_of(picture, models).proposals
    islands = proposals[proposals["source"] == Source.ISLANDS]
    assert least_error(islands, samples.pose_of(model, (55.5, 35.5), 11)) < 1
    assert Source.ISLANDS not in graph_of(picture, models, islands=False).proposals["source"]


def test_every_symbol_of_a_crowded_sheet_is_proposed():
    model = samples.drawing(valve)
    tile = samples.pasted(
        np.full((31, 43, 3), 255, np.uint8), model, samples.pose_of(model, (21.5, 15.5), 32)
    )
    tile[15, :6] = tile[15, -6:] = 0
    proposals = graph_of(
        np.tile(tile, (40, 40, 1)), vitrail.Library({"valve": model}), regions=False
    ).proposals
    cells, offsets = np.divmod(posed(np.array([[128.0, 128]]), proposals["pose"])[:, 0], (43, 31))
    scales = np.sqrt(np.linalg.det(proposals["pose"])) * 256 / 32
    right = (np.abs(offsets - (21.5, 15.5)).max(1) < 3) & (np.abs(scales - 1) < 0.15)
    assert len(np.unique(cells[right], axis=0)) == 1600


def test_a_picture_without_colour_is_labelled_as_if_colour_were_turned_off():
    grey = cv2.cvtColor(cv2.cvtColor(PICTURE, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    query = Query(pyramid_of(grey), library("window").catalogue)
    by_shape = Query(query.pyramid, query.catalogue, query.limits._replace(colour=False))
    proposals = label_regions(query).proposals
    assert np.array_equal(proposals["score"], label_regions(by_shape).proposals["score"])
    assert least_error(proposals[proposals["source"] == Source.REGIONS], POSE) < 3


@pytest.mark.parametrize("kind", ["regions", "pieces"])
def test_either_kind_of_node_supports_a_pose_and_can_be_drawn(kind):
    graph = graph_of(PICTURE, library("window"), **{"regions": False, "pieces": False, kind: True})
    assert set(graph.proposals["source"]) == {Source[kind.upper()]}
    given = bare_proposals([0], [POSE])
    graph.gather(given)
    known, seen = graph.outlines_of(given["members"][0, : given["count"][0]])
    assert len(known) >= 3
    assert np.linalg.norm(posed(known.mean(1), POSE) - seen.mean(1), axis=1).max() < 8
