"""Alignment on pixels."""

import cv2
import numpy as np
from hypothesis import given
from support.finding import MODELS, library, pose_error
from support.stages import PICTURE, POSE, quick, seeds

from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.verify.refinement import CHECKED, REFINE, SCREEN, refine


@quick
@given(seeds)
def test_alignment_pulls_a_rough_pose_in(seed):
    proposals = np.zeros(1, CHECKED)
    catalogue = library().catalogue
    corners = np.float32([[0, 0], [256, 0], [0, 256]])
    rough = np.float32(posed(corners, POSE) + np.random.default_rng(seed).uniform(-6, 6, (3, 2)))
    proposals["model"] = list(MODELS).index("window")
    proposals["pose"] = [*cv2.getAffineTransform(corners, rough), (0, 0, 1)]
    for rungs in SCREEN, REFINE:
        refine(proposals, catalogue.templates, pyramid_of(PICTURE), rungs)
    assert pose_error(proposals["pose"][0], POSE) < 0.3
    assert (
        min(proposals["core_slope"][0], proposals["hue"][0], proposals["light"][0], proposals["visible"][0])
        > 0.95
    )
