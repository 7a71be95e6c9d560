"""Fitting whole contours, against known poses."""

import cv2
import numpy as np
import pytest
from support.finding import library, pose_error
from support.stages import PICTURE, POSE

from vitrail.recognition.features.edges import edges_of
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.propose.contour_fit import fit_contours
from vitrail.recognition.propose.proposals import bare_proposals

CORNERS = np.float32([[0, 0], [256, 0], [0, 256]])


def fitted(pose, rigid=False):
    pyramid = pyramid_of(PICTURE)
    edges, _ = edges_of(pyramid, range(len(pyramid.layout)))
    proposals = bare_proposals([0], [pose])
    ((share, _),) = fit_contours(
        proposals, library("window").catalogue.pieces.contours, edges, pyramid, rigid
    )
    return proposals["pose"][0], share


def shaken(seed):
    rough = np.float32(posed(CORNERS, POSE) + np.random.default_rng(seed).uniform(-4, 4, (3, 2)))
    return np.array([*cv2.getAffineTransform(CORNERS, rough), (0, 0, 1)])


def test_most_rough_poses_are_pulled_in_and_then_most_of_the_contour_fits():
    """A few lock on to a parallel edge, and are left to alignment."""
    rough = [shaken(seed) for seed in range(40)]
    poses, shares = zip(*map(fitted, rough), strict=True)
    before, after = (np.array([pose_error(pose, POSE) for pose in group]) for group in (rough, poses))
    assert np.median(before) > 2
    assert np.mean(after < 1.5) >= 0.8
    assert np.median(shares) > 0.6


@pytest.mark.parametrize("shift", [(-130, 0), (140, 60), (1e5, 0), (0, -1e9)])
def test_little_of_it_fits_elsewhere_or_outside_the_picture(shift):
    assert fitted([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]] @ POSE)[1] < 0.4


def test_a_rigid_pose_gains_no_slant():
    similarity = np.array(
        [*cv2.estimateAffinePartial2D(CORNERS, np.float32(posed(CORNERS, POSE)))[0], (0, 0, 1)]
    )
    free, rigid = (np.linalg.cond(fitted(similarity, rigid)[0][:2, :2]) for rigid in (False, True))
    assert rigid < 1.005 < 1.015 < free
