"""Unary attributes, against sums over samples."""

import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from support.stages import PICTURE, quick, seeds, shape_and_its_image

from vitrail.recognition.features.descriptors import (
    HARMONICS,
    INK,
    ORDERS,
    PATTERN_WEIGHTS,
    RING_SCALES,
    SURROUND,
    describe,
)
from vitrail.recognition.features.outlines import SAMPLES, outline_of
from vitrail.recognition.features.pyramid import pyramid_of


def test_descriptors_do_not_change_when_the_picture_turns():
    polygon = shape_and_its_image(3)[0] + (200, 150)
    upright = describe(outline_of(polygon), pyramid_of(PICTURE))
    turned = describe(
        outline_of(np.c_[polygon[:, 1], 400 - polygon[:, 0]]), pyramid_of(np.rot90(PICTURE).copy())
    )
    np.testing.assert_allclose(upright.attributes["descriptor"], turned.attributes["descriptor"], atol=0.01)
    assert np.linalg.norm(upright.attributes["descriptor"][0, SURROUND, :26]) == pytest.approx(1, abs=0.01)


@quick
@given(seeds)
def test_boundary_and_pattern_are_the_harmonics_of_samples(seed):
    outlines = outline_of(shape_and_its_image(seed)[0] / 4 + 150)
    (outline,), (found,) = describe(outlines, pyramid_of(PICTURE))
    points = outline["x"] + 1j * outline["y"]
    boundary = np.fft.fft(points)[ORDERS] / SAMPLES
    np.testing.assert_allclose(found["boundary"], [boundary.real, boundary.imag], atol=1e-4)
    rays = np.exp(2j * np.pi * np.arange(SAMPLES) / SAMPLES)
    support = (points * rays[:, None].conj()).real.max(1)
    hull = rays / ((rays * rays[:, None].conj()).real / support).max(1)
    rings = RING_SCALES[:, None] * hull
    x, y = np.moveaxis(np.dstack([rings.real, rings.imag]) @ outline["axes"] + outline["centre"] - 0.5, 2, 0)
    r, g, b = (ndimage.map_coordinates(PICTURE[..., k].astype(float), [y, x], order=1) for k in range(3))
    light = (r + 2 * g + b) / 4 - INK * (np.abs(2 * b - r - g) / 4 + np.abs(r - g) / 2)
    pattern = np.fft.fft(light)[:, :HARMONICS] / SAMPLES * PATTERN_WEIGHTS
    np.testing.assert_allclose(found["pattern"], np.hstack([pattern.real, pattern.imag]), atol=0.05)
