"""The paper's steps and our own kernels, against slow and obvious versions."""

import numpy as np
import pytest
from support.depth import cloud, patchwork

from vitrail import Camera
from vitrail.depth.objects.bodies import join
from vitrail.depth.surfaces import fusion
from vitrail.depth.surfaces.cloud import cloud_of, grid_rays, inverse_depth, normals
from vitrail.depth.surfaces.convexity import contacts_of
from vitrail.depth.surfaces.facets import facets_of, find_facets, misfits
from vitrail.regions.label_operations import (
    connected_pieces,
)


def test_prune_drops_regions_that_are_out_of_range_or_hardly_measured():
    regions = np.arange(5, dtype=np.int32).repeat(10)[None]
    w = np.array([1.0, 5, 0.1, 1, 0], np.float32).repeat(10)[None]
    w[0, 32:40] = 0
    assert fusion.prune(regions, w, (0.5, 3), 0.25)[0, ::10].tolist() == [0, -1, -1, -1, -1]


def test_smooth_regions_are_large_and_compact():
    regions = np.zeros((30, 90), np.int32)
    regions[2:5, 2:5] = 1
    regions[10] = 2
    regions[15:25, 20:30] = 3
    assert fusion.is_smooth(regions).tolist() == [True, False, False, True]


@pytest.mark.parametrize("seed", range(5))
def test_fill_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    regions = patchwork(rng)
    w = (rng.uniform(1, 2, regions.shape) * (rng.random(regions.shape) < 0.1)).astype(np.float32)
    expected = w.copy()
    before = None
    while not np.array_equal(expected, before):
        before = expected.copy()
        for y, x in np.argwhere((before == 0) & (regions >= 0)):
            near = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            known = before[near][(regions[near] == regions[y, x]) & (before[near] > 0)]
            expected[y, x] = known.mean() if known.size else 0
    np.testing.assert_allclose(fusion.fill(w, regions), expected, rtol=1e-5)


def roof(slope, step=0.0):
    """Two planes that meet between columns 19 and 20: a ridge if `slope` is positive."""
    x = (np.indices((24, 40))[1] - 19.5) * 0.01
    return cloud(1 - slope * np.abs(x) + step * (x > 0))


def test_normals_are_those_of_each_side_of_a_jump():
    found = normals(roof(0.5, step=0.3), 2)
    np.testing.assert_allclose(found[:, :20] + np.array([0.5, 0, 1]) / np.hypot(0.5, 1), 0, atol=2e-3)
    np.testing.assert_allclose(found[:, 20:] + np.array([-0.5, 0, 1.3]) / np.hypot(0.5, 1.3), 0, atol=2e-3)


@pytest.mark.parametrize(
    ("slope", "step", "by_jump", "by_curvature"), [(0, 0, 0, 0), (1, 0, 0, 1), (0, 0.2, 1, 1)]
)
def test_surfaces_part_at_jumps_and_at_creases(slope, step, by_jump, by_curvature):
    points = roof(slope, step)
    linked = fusion.links(points, normals(points, 2), 0.2)
    pieces = [connected_pieces(np.zeros((24, 40), np.int32), bits) for bits in linked]
    assert [piece[5, 0] != piece[5, -1] for piece in pieces] == [by_jump, by_curvature]


@pytest.mark.parametrize("seed", range(5))
def test_detail_goes_to_the_smooth_region_with_most_mahalanobis_votes(seed):
    rng = np.random.default_rng(seed)
    regions = np.arange(30, dtype=np.int32).reshape(5, 6).repeat(4, 0).repeat(4, 1)
    points = cloud(rng.uniform(1, 1.1, 30)[regions] + rng.normal(0, 0.02, regions.shape))
    smooth = rng.random(30) < 0.4
    family = rng.integers(0, 2, 30)
    family[0] = 2
    smooth[0] = False
    members = [np.stack(points[:3], axis=-1)[regions == region].astype(float) for region in range(30)]

    def distances(detail, parent):
        offsets = members[detail] - members[parent].mean(axis=0)
        covariance = np.cov(members[parent].T, bias=True) + np.diag([0.01, 0.01, 0.001]) ** 2
        return np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(covariance), offsets)

    for region, parent in enumerate(fusion.attach_detail(points, regions, smooth, family)):
        rivals = np.flatnonzero(smooth & (family == family[region]))
        if smooth[region] or not rivals.size:
            assert parent == (region if smooth[region] else -1)
        else:
            votes = np.bincount(rivals[np.argmin([distances(region, rival) for rival in rivals], axis=0)])
            assert votes[parent] == votes.max()


def test_planes_and_misfits_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    points = cloud(rng.uniform(1, 1.05, (12, 20)))
    labels = rng.integers(0, 3, (12, 20), np.int32)
    facets = facets_of(points, labels)
    for label, plane in enumerate(facets.planes):
        x, y, w = (channel[labels == label].astype(float) for channel in points[:3])
        fit, squares = np.linalg.lstsq(np.column_stack([x, y, x * 0 + 1]), w)[:2]
        np.testing.assert_allclose(plane[:3], fit, atol=1e-4)
        assert misfits(facets.moments, plane)[label] == pytest.approx(np.sqrt(squares[0] / len(w)), rel=1e-3)


@pytest.mark.parametrize(
    ("slope", "step", "touching", "ahead"), [(1, 0, 24, 0), (-1, 0, 24, 0), (0, 0.03, 0, -24)]
)
def test_two_planes_are_two_facets_whatever_their_colours(slope, step, touching, ahead):
    points = roof(slope, step)
    stripes = np.indices((24, 40), np.int32)[0] // 5
    facets = find_facets(points, stripes, *fusion.links(points, normals(points, 2), 0.2))
    assert np.array_equal(facets.labels, np.indices((24, 40))[1] // 20)
    contacts = contacts_of(points, facets)
    assert (contacts.length.tolist(), contacts.touching.tolist(), contacts.ahead.tolist()) == (
        [24],
        [touching],
        [ahead],
    )
    assert contacts.bend[0] == pytest.approx(slope * np.pi / 2, abs=0.01)


def test_a_flush_side_does_not_outweigh_a_concave_edge():
    pairs = np.array([[0, 1], [2, 3], [1, 2], [0, 3]])
    area = np.full(4, 100.0)
    assert len(set(join(pairs, np.array([30.0, 30, 10, -20]), area))) == 2
    assert len(set(join(pairs, np.array([30.0, 30, 10, -2]), area))) == 1


def test_a_cell_does_not_mix_the_two_sides_of_a_jump():
    depth = np.array([[1, 2, 0, 0, 4, 4.02], [1, 2, 0, 0, 0, 0]], np.float32)
    np.testing.assert_allclose(
        inverse_depth(depth, Camera(500, 500, 3, 1), 2), [[0.5, 0, 1 / 4.01]], rtol=1e-6
    )


@pytest.mark.parametrize("power", [0, 2])
def test_noise_is_measured_from_the_depth_itself(power):
    w = np.linspace(0.6, 1.4, 160)[:, None] + np.zeros(200)
    noise = 0.004 * w**power
    w = (w + noise * np.random.default_rng(0).normal(size=w.shape)).astype(np.float32)
    camera = Camera(500, 500, 100, 80)
    np.testing.assert_allclose(
        cloud_of(w, w, grid_rays(camera, w.shape, 1), camera, 1).noise, noise, rtol=0.35
    )
