"""The labels that training learns from. These need neither PyTorch nor the fonts and photos."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import vitrail
from training.drawing import shapes
from training.drawing.designs import Design, Part
from training.drawing.scenes import Shown, Subject
from training.truth import CLUTTER, KIN, SAME, UNSURE, Truth
from vitrail.recognition.propose.proposals import bare_proposals

PLATE = Part("polygon", shapes.CIRCLE, (90, 90, 180, 180), (200, 20, 20), "frame")
BAR = Part("polygon", shapes.SQUARE, (90, 90, 120, 30), (250, 250, 250))
DOT = Part("polygon", shapes.CIRCLE, (90, 45, 30, 30), (250, 250, 250))
KNOWN = Subject(Design((180, 180), (PLATE, BAR)), kin=0, shape=0)
DOTTED = Subject(Design((180, 180), (PLATE, BAR, DOT)), kin=0, shape=1)
BLUE = Subject(Design((180, 180), (replace(PLATE, colour=(20, 20, 200)), BAR)), kin=0, shape=0)


def label(seen, degrees=0, shift=0, in_colour=True):
    catalogue = vitrail.Library({"known": cv2.cvtColor(KNOWN.design.canvas, cv2.COLOR_mRGBA2RGBA)}).catalogue
    truth = Truth([Shown(KNOWN, np.eye(3))], catalogue, [Shown(seen, np.eye(3))], in_colour)
    pose = np.vstack([cv2.getRotationMatrix2D((104, 104), degrees, 1), (0, 0, 1)])
    pose[0, 2] += shift
    return truth.labels(bare_proposals([0], [pose]))[0]


@pytest.mark.parametrize(
    ("seen", "options", "expected"),
    [
        (KNOWN, {"shift": 5}, SAME),
        (KNOWN, {"degrees": 180}, SAME),
        (KNOWN, {"degrees": 90}, KIN),
        (KNOWN, {"shift": 30}, UNSURE),
        (KNOWN, {"shift": 300}, CLUTTER),
        (DOTTED, {}, KIN),
        (BLUE, {}, KIN),
        (BLUE, {"in_colour": False}, UNSURE),
    ],
)
def test_a_pose_is_labelled_by_what_it_lies_on(seen, options, expected):
    assert label(seen, **options) == expected
