"""Poses for tiny icons, from the boxes of small marks that stand alone on a flat background.

At ten pixels an icon has no region with a shape, and too few edges for pieces. But a screen leaves room
around it, and shows it upright.
"""

import cv2
import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.recognition.features.edges import EdgeMap
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.models.model_pieces import may_be_tiny
from vitrail.recognition.propose.piece_poses import fit_scores
from vitrail.recognition.propose.proposals import Proposals, Source, bare_proposals
from vitrail.recognition.query import Query

MIN_SIZE = 8  # pixels along the longer side
MAX_SIZE = 18  # Pieces find larger ones.
MIN_CONTRAST = 24  # grey levels
GAP = 2  # pixels by which a mark is grown, so that its parts join
MAX_INK = 0.5  # of a picture that has flat background
SLACK = 2.0  # pixels by which a box may differ from a model's
SCORE = 6.0  # about what the graph gives a small object
MIN_FIT = 0.0  # the score of the contour's fit


def island_proposals(query: Query, edges: EdgeMap) -> Proposals:
    """Each model that may be tiny, laid upright on each island that has its proportions and its contour."""
    limits = query.limits
    found = [bare_proposals([], np.zeros((0, 3, 3)))]
    sought = [
        (model, foreground)
        for model, foreground in enumerate(query.catalogue.foregrounds)
        if may_be_tiny(foreground)
        and max(limits.min_size, limits.min_scale * foreground.extent.max()) <= MAX_SIZE
    ]
    if not (sought and query.method.islands):
        return found[0]
    centres, sides = _islands_of(query.pyramid)
    for model, foreground in sought:
        scales = (sides - 0.5).sum(axis=1) / foreground.extent.sum()  # A box takes in the blurred pixels.
        alike = np.abs(scales[:, None] * foreground.extent - sides).max(axis=1) <= SLACK
        proposals = bare_proposals(np.full(alike.sum(), model), np.eye(3), SCORE)
        middle = foreground.box[:2] + foreground.extent / 2
        proposals["pose"][:, :2, :2] *= scales[alike, None, None]
        proposals["pose"][:, :2, 2] = centres[alike] - scales[alike, None] * middle
        proposals["source"] = Source.ISLANDS
        found.append(proposals.compress(fit_scores(query, proposals.copy(), edges) >= MIN_FIT))
    return joined(found)


def _islands_of(pyramid: Pyramid) -> tuple[Array, Array]:
    """The centres of the small marks, and their widths and heights."""
    grey = cv2.cvtColor(pyramid.octave(0), cv2.COLOR_RGBA2GRAY)
    spread = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2 * GAP + 1,) * 2, np.uint8))
    ink = cv2.threshold(spread, MIN_CONTRAST, 1, cv2.THRESH_BINARY)[1]
    flat = cv2.countNonZero(ink) <= MAX_INK * ink.size
    outlines = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0] if flat else ()
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines]).reshape(-1, 4)
    sides = boxes[:, 2:] - 2 * GAP
    small = (sides.max(axis=1) >= MIN_SIZE) & (sides.max(axis=1) <= MAX_SIZE)
    return (boxes[:, :2] + boxes[:, 2:] / 2)[small], sides[small]
