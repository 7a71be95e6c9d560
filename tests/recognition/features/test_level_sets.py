"""Level lines, outlines and the pyramid, each against a slow and obvious version."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from vitrail.core.arrays import joined
from vitrail.core.jit.decorators import kernel
from vitrail.recognition.features import level_sets as lines
from vitrail.recognition.features.outlines import (
    COPY_DISTANCE,
    outline_of,
    outlines_of_labels,
    polygons_of,
    separation,
    without_copies,
)
from vitrail.recognition.features.pyramid import probe_type, pyramid_of, sample

quick = settings(deadline=None, derandomize=True, max_examples=25)
seeds = st.integers(0, 10**6)


def blob(rng, points=200):
    turns = np.linspace(0, 2 * np.pi, points, endpoint=False)
    radius = 20 + sum(rng.uniform(0, 3) * np.cos(k * turns + rng.uniform(0, 7)) for k in (2, 3, 4))
    return radius[:, None] * np.c_[np.cos(turns), np.sin(turns)]


@quick
@given(seeds)
def test_every_steep_level_set_of_either_polarity_is_found_with_its_holes_filled(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(70, 90)), 4)
    plane = np.pad(np.uint8(np.clip(124 + 45 * field / field.std(), 0, 255)), 1, constant_values=124)
    found = lines.closed_lines(plane, 1, 14.0, True, lambda all_of_them: all_of_them)
    gradient = np.hypot(*np.gradient(plane.astype(float)))
    checked = 0
    for level in range(8, 255, lines.LEVEL_STEP):
        for mask, neighbours in (plane > level, np.ones((3, 3))), (plane <= level, None):
            labels, count = ndimage.label(mask, neighbours)
            for label in set(range(1, count + 1)) - {labels[0, 0]}:
                region = ndimage.binary_fill_holes(labels == label)
                if 60 < region.sum() < 600 and gradient[region & ~ndimage.binary_erosion(region)].min() > 7:
                    centre = np.array(ndimage.center_of_mass(region))[::-1] - 0.5
                    alike = np.abs(found["area"] / region.sum() - 1) < 0.12
                    assert np.linalg.norm(found["centre"][alike] - centre, axis=1).min() < 0.6
                    checked += 1
    assert checked


@pytest.mark.parametrize(
    ("inside", "outside"), [((30, 30, 30), (14, 14, 14)), ((200, 70, 90), (60, 140, 90))]
)
def test_a_disc_in_deep_shade_or_of_equal_brightness_is_one_region(inside, outside):
    distance = np.hypot(*(np.indices((90, 120)) + 0.5 - [[[40.3]], [[61.6]]]))
    picture = np.uint8(
        np.add(outside, np.clip(20.5 - distance, 0, 1)[..., None] * np.subtract(inside, outside))
    )
    found = lines.level_sets(pyramid_of(picture))
    (disc,) = found[found["quality"] > found["quality"].max() / 2]
    np.testing.assert_allclose([*disc["centre"], disc["radius"]], [61.6, 40.3, 20], atol=0.6)


def test_a_disc_on_a_pole_is_cut_free():
    picture = np.full((200, 120, 3), 40, np.uint8)
    cv2.circle(picture, (60, 50), 25, (220,) * 3, -1, cv2.LINE_AA)
    picture[50:, 55:66] = 220
    found = lines.level_sets(pyramid_of(picture))
    assert np.abs(np.c_[found["centre"], found["radius"]] - (60.5, 50.5, 25.5)).max(1).min() < 1


@quick
@given(seeds, st.booleans())
def test_an_outline_has_its_regions_moments_and_undoes_any_affine_map(seed, backwards):
    rng = np.random.default_rng(seed)
    polygon = blob(rng)
    warp = np.eye(2) + rng.uniform(-0.35, 0.35, (2, 2))
    (plain,) = outline_of(polygon)
    (warped,) = outline_of((polygon @ warp.T + 50)[:: -1 if backwards else 1])
    moments = cv2.moments(np.float32(polygon))
    covariance = (
        np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    )
    np.testing.assert_allclose(plain["axes"] @ plain["axes"], 4 * covariance, atol=0.1)
    assert plain["area"] == pytest.approx(moments["m00"], 1e-3)
    one, other = (np.abs(np.fft.fft(outline["x"] + 1j * outline["y"])) / 32 for outline in (plain, warped))
    np.testing.assert_allclose(one, other, atol=0.005)


@quick
@given(seeds)
def test_near_copies_give_way_to_the_one_of_most_quality(seed):
    rng = np.random.default_rng(seed)
    outlines = joined(
        [outline_of(blob(rng, 30) * rng.uniform(0.7, 1.3) + rng.uniform(0, 12, 2)) for _ in range(40)]
    )
    outlines["quality"] = rng.permutation(40)
    kept = []
    for outline in outlines[np.argsort(-outlines["quality"])]:
        if all(separation(better, outline) > COPY_DISTANCE for better in kept):
            kept.append(outline)
    assert sorted(without_copies(outlines)["quality"]) == sorted(outline["quality"] for outline in kept)


def test_a_label_map_gives_filled_outlines():
    labels = np.full((60, 80), -1)
    labels[10:50, 20:70] = 7
    labels[20:30, 30:40] = 900
    boxes = [(*points.min(0), *points.max(0)) for points in polygons_of(outlines_of_labels(labels))]
    np.testing.assert_allclose(sorted(boxes), [(20, 10, 70, 50), (30, 20, 40, 30)], atol=0.4)


@kernel
def sampled(pyramid, octave, probes):
    sample(pyramid, octave, probes[0], 50)


@pytest.mark.parametrize("octave", [0, 1])
def test_sampling_is_bilinear_and_survives_any_coordinate(octave):
    rng = np.random.default_rng(octave)
    probes = np.zeros(1, probe_type(50))
    pyramid = pyramid_of(rng.integers(256, size=(20, 30, 3), dtype=np.uint8))
    points = rng.uniform(-5, 35, (2, 50))
    probes["y"], probes["x"] = points
    probes["x"][0, :3] = np.nan, np.inf, -1e30
    sampled(pyramid, octave, probes)
    planes = np.moveaxis(pyramid.octave(octave), 2, 0)[:3].astype(float)
    r, g, b = (
        ndimage.map_coordinates(plane, points / 2**octave - 0.5, order=1, mode="nearest") for plane in planes
    )
    expected = np.array([(r + 2 * g + b) / 4, (2 * b - r - g) / 4, (r - g) / 2])
    np.testing.assert_allclose(probes["yuv"][0, :, 3:], expected[:, 3:], atol=0.01)
    inside = (points >= 0).all(0) & (points <= [[20], [30]]).all(0)
    assert probes["inside"][0].tolist() == [0, 0, 0, *inside[3:]]
