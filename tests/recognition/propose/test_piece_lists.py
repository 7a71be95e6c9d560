"""The label lists of pieces of contour, against counting every mark of every label at every anchor."""

import numpy as np
import pytest
from support.finding import library
from support.stages import PICTURE, POSE

from vitrail.recognition.features.edges import DIRECTIONS, edges_of
from vitrail.recognition.features.pieces import BLANK, FAINTER, KINDS, TOLERANCE, offsets_for
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Limits
from vitrail.recognition.propose.piece_lists import EVEN_LEAD, LEAD_WEIGHT, LEAST_KEPT, MIN_LEAD, list_pieces
from vitrail.recognition.query import Query


def lists_of(*names, **limits):
    return list_pieces(Query(pyramid_of(PICTURE), library(*names).catalogue, Limits(**limits)))


def marks_at(edges, anchors):
    """(anchors, marks), with a last one that never holds."""
    centres = anchors["row"] * edges.codes.shape[1] + anchors["column"]
    own = edges.codes.ravel()[centres].astype(int)[:, None]
    codes = edges.codes.ravel()[centres[:, None] + offsets_for(edges.codes.shape[1])[own[:, 0] % DIRECTIONS]]
    fainter = own // DIRECTIONS - codes // DIRECTIONS
    turned = (codes - own)[..., None] - 2 * np.arange(BLANK)
    alike = np.minimum(turned % DIRECTIONS, -turned % DIRECTIONS) <= TOLERANCE
    marks = np.dstack([alike & ((codes >= DIRECTIONS) & (fainter <= FAINTER))[..., None], fainter >= FAINTER])
    assert marks.shape[2] == KINDS
    return np.pad(marks.reshape(len(anchors), -1), ((0, 0), (0, 1)))


def test_the_listed_pieces_are_the_best_by_a_plain_count_of_marks():
    pyramid = pyramid_of(PICTURE)
    edges, anchors = edges_of(pyramid, range(len(pyramid.layout)))
    pieces = library("window").catalogue.pieces.pieces
    held = marks_at(edges, anchors)[:, pieces["marks"]].sum(2)
    held[np.ix_(anchors["octave"] > 0, pieces["small"])] = 0
    leads = (2 * held - pieces["count"]).max(1)
    bar = max(np.sort(leads)[-LEAST_KEPT], MIN_LEAD)
    found = lists_of("window")
    listed = dict(zip(map(tuple, found.nodes["centre"].tolist()), found.candidates["log_ratio"], strict=True))
    expected = dict(zip(map(tuple, edges.points_of(anchors).tolist()), leads, strict=True))
    assert {point for point, lead in expected.items() if lead >= bar} <= set(listed)
    assert 30 < len(listed) < len(anchors) / 2
    for point, log_ratio in listed.items():
        if expected[point] >= bar:
            assert log_ratio == pytest.approx(LEAD_WEIGHT * (expected[point] - EVEN_LEAD), abs=1e-4)


def test_the_best_pieces_imply_the_true_pose():
    candidates = lists_of("window").candidates
    middle = np.array([[128.0, 128.0]])
    for pose in candidates["pose"][np.argsort(-candidates["log_ratio"])[:3]]:
        assert np.linalg.norm(pose @ [128, 128, 1] - posed(middle, POSE)) < 12


def test_a_model_lists_the_same_pieces_whatever_else_is_in_the_library():
    alone = lists_of("window").candidates
    among = lists_of("window", "30", "star").candidates
    among = among[among["label"] < len(library("window").catalogue.pieces.pieces)]
    assert len(alone) > 30
    assert np.array_equal(alone["pose"], among["pose"])


def test_limits_leave_out_other_scales_angles_and_slants():
    linear = lists_of("window", min_scale=0.5, max_scale=0.5, min_cosine=0.7, rigid=True).candidates["pose"][
        ..., :2
    ]
    assert len(linear) > 10
    scales = np.linalg.svd(linear, compute_uv=False)
    assert 0.39 < scales.min() <= scales.max() < 0.63
    assert (np.trace(linear, axis1=1, axis2=2) / scales.sum(1)).min() > 0.44
