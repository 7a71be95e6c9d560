"""The pieces and contours of models, against the geometry of a drawn shape."""

import numpy as np
from hypothesis import given
from support.stages import quick, seeds

from vitrail.drawing import samples
from vitrail.recognition.features.edges import ANCHOR
from vitrail.recognition.features.pieces import BLANK, KINDS, POINTS
from vitrail.recognition.models.foreground import prepare
from vitrail.recognition.models.model_pieces import MIN_APART, _spread, model_pieces_of

RADIUS = 128
DISC = model_pieces_of(
    prepare("disc", samples.drawing(lambda pen: pen.ellipse((0, 0, 999, 999), samples.BLUE)), "").foreground
)


def test_the_marks_of_a_disc_lie_along_its_rim_and_its_blanks_within():
    pieces = DISC.pieces[~DISC.pieces["stretched"] & ~DISC.pieces["small"]]
    assert len(pieces) >= 100
    for piece in pieces:
        samples_at, kinds = np.divmod(piece["marks"][: piece["count"]], KINDS)
        step = piece["step"].mean()
        points = (piece["centre"] - RADIUS) @ (1, 1j) + POINTS[samples_at] * np.exp(
            1j * piece["angle"]
        ) * step
        beyond = (np.abs(points) - RADIUS) / step
        assert np.abs(beyond[kinds != BLANK]).max() < 3
        assert (beyond[kinds == BLANK] < 0).all()
        normals = np.exp(1j * (piece["angle"] + np.pi * kinds / BLANK))
        assert np.abs(np.sin(np.angle(normals / points)))[kinds != BLANK].max() < 0.4


def test_a_discs_contour_is_its_rim():
    for contour in DISC.contours[0]:
        points = (1, 1j) @ contour["points"][:, : contour["count"]] + (contour["centre"] - RADIUS) @ (1, 1j)
        tangents = (1, 1j) @ contour["tangents"][:, : contour["count"]]
        assert len(points) >= 2 * RADIUS / contour["step"]
        assert np.abs(np.abs(points) - RADIUS).max() < 1.5 * contour["step"]
        assert np.abs(np.cos(np.angle(tangents / points))).max() < 0.3


@quick
@given(seeds)
def test_each_next_anchor_is_the_strongest_for_its_distance_from_those_before(seed):
    rng = np.random.default_rng(seed)
    anchors = np.zeros(40, ANCHOR)
    anchors["row"], anchors["column"], anchors["strength"] = rng.integers(1, 200, (3, 40))
    points = np.c_[anchors["row"], anchors["column"]]
    chosen = [anchors["strength"].argmax()]
    while len(chosen) < 10:
        distances = np.linalg.norm(points[:, None] - points[chosen], axis=2).min(1)
        chosen.append((anchors["strength"] * (distances - MIN_APART)).argmax())
    assert np.array_equal(
        _spread(anchors, np.ones((200, 200), np.uint8), np.zeros(2), 10, False), points[chosen]
    )
