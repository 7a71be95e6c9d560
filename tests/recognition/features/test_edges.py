"""Edges and anchors, against filters of whole pictures."""

import cv2
import numpy as np
from scipy import ndimage
from support.stages import PICTURE

from vitrail.recognition.features import edges as e
from vitrail.recognition.features.pyramid import pyramid_of

INNER = np.s_[4:-4, 4:-4]


def planes_of(picture, octave=0):
    pyramid = pyramid_of(picture)
    edges, anchors = e.edges_of(pyramid, range(octave, octave + 1))
    height, width = pyramid.octave(octave).shape[:2]
    window = np.s_[edges.tops[octave] :, e.BORDER :]
    return (
        edges.codes[window][:height, :width],
        edges.ridges[window][:height, :width],
        edges.points_of(anchors),
    )


def tensor_of(picture):
    r, g, b = np.moveaxis(picture.astype(float), 2, 0)
    yuv = [(r + 2 * g + b) / 4, e.CHROMA_WEIGHT * (2 * b - r - g) / 4, e.CHROMA_WEIGHT * (r - g) / 2]
    gradients = (
        np.array([cv2.Scharr(plane, -1, 1, 0) + 1j * cv2.Scharr(plane, -1, 0, 1) for plane in yuv]) / 16
    )
    light = (yuv[0] + e.SHADE) / (128 + e.SHADE)
    tensor = (gradients**2).sum(0) / np.sqrt(((np.abs(gradients) ** 2).sum(0) + 1e-3) * light)
    return ndimage.convolve(tensor, np.outer([1, 2, 1], [1, 2, 1]) / 16)


def test_codes_and_ridges_are_those_of_the_pooled_structure_tensor():
    codes, ridges, _ = planes_of(PICTURE)
    tensor = tensor_of(PICTURE)
    strength = np.abs(tensor)
    levels = np.clip(np.floor(np.log2(strength / e.MIN_STRENGTH + 1e-9)) + 1, 0, e.LEVELS - 1)
    assert (codes // e.DIRECTIONS == levels)[INNER].mean() > 0.999
    turned = np.angle(tensor * np.exp(-2j * np.pi * codes / e.DIRECTIONS)) / (2 * np.pi) * e.DIRECTIONS
    assert np.abs(turned[INNER][levels[INNER] > 0]).max() < 0.56
    lying = np.abs(codes % e.DIRECTIONS - e.DIRECTIONS / 2 + 0.5) < e.DIRECTIONS / 4
    across, down = (
        (strength >= np.roll(strength, 1, k)) & (strength > np.roll(strength, -1, k)) for k in (1, 0)
    )
    expected = codes * (np.where(lying, down, across) & (levels > 0))
    assert np.count_nonzero(expected) > 5000
    assert (ridges == expected)[INNER].mean() > 0.999


def test_anchors_are_the_strongest_ridges_of_their_cells():
    _, ridges, points = planes_of(PICTURE)
    strength = np.abs(tensor_of(PICTURE)) * (ridges > 0)
    points = points[((points > 2 * e.CELL) & (points < np.subtract(PICTURE.shape[1::-1], 2 * e.CELL))).all(1)]
    columns, rows = points.astype(int).T
    strongest = strength.reshape(300 // e.CELL, e.CELL, -1, e.CELL).max((1, 3))
    assert len(points) == len(np.unique(points // e.CELL, axis=0)) > 500
    assert (np.minimum(strongest[rows // e.CELL, columns // e.CELL], 255) < strength[rows, columns] + 1).all()


def test_a_coarser_octave_has_its_anchors_on_the_same_outline_and_blank_paper_has_none():
    picture = np.full((300, 500, 3), 255, np.uint8)
    assert not len(planes_of(picture)[2])
    cv2.circle(picture, (250, 140), 100, (0, 0, 0), -1, cv2.LINE_AA)
    points = planes_of(picture, 2)[2]
    assert len(points) > 20
    np.testing.assert_allclose(np.linalg.norm(points - (250.5, 140.5), axis=1), 100, atol=6)
