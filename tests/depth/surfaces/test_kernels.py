"""The kernels under facets and masks, against slow and obvious versions."""

import itertools

import numpy as np
import pytest
from support.depth import cloud, patchwork, sensed, staged

from vitrail import Camera
from vitrail.depth.objects.extraction import standing_objects
from vitrail.depth.objects.upsampling import to_pixels
from vitrail.depth.surfaces import facets as flat
from vitrail.depth.surfaces.cloud import NORMAL_RIDGE, STEEPEST, inverse_depth, jump_limit, normals
from vitrail.depth.surfaces.convexity import SHADOW, contacts_of
from vitrail.depth.surfaces.fusion import links
from vitrail.depth.surfaces.grid import grid_of
from vitrail.regions.label_operations import links_within

SEEDS = range(3)


def terraces(seed):
    """Tilted patches at a few depths, with some holes; and their labels."""
    rng = np.random.default_rng(seed)
    labels = patchwork(rng, 5)
    y, x = np.indices(labels.shape) / 100
    a, b = rng.normal(0, 0.5, (2, 5))[:, labels]
    w = rng.choice([1, 1.01, 1.5], 5)[labels] + a * x + b * y + rng.normal(0, 0.001, labels.shape)
    return cloud(w * (labels >= 0)), labels


def neighbours(shape):
    """Each cell, the bit of a link, and the cell that it leads to."""
    for (y, x), (bit, down, right) in itertools.product(np.ndindex(shape), ((1, 0, 1), (2, 1, 0))):
        if y + down < shape[0] and x + right < shape[1]:
            yield (y, x), bit, (y + down, x + right)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cell_is_the_mean_of_its_pixels_on_the_middle_ones_side(seed):
    rng = np.random.default_rng(seed)
    depth = (rng.choice([1, 2], (9, 12)) + rng.normal(0, 0.002, (9, 12))).astype(np.float32)
    for (y, x), w in np.ndenumerate(inverse_depth(depth, Camera(500, 500, 6, 4), 3)):
        block = depth[3 * y : 3 * y + 3, 3 * x : 3 * x + 3]
        assert 1 / w == pytest.approx(block[np.abs(block / block[1, 1] - 1) < 2 * STEEPEST * 3 / 500].mean())


@pytest.mark.parametrize("seed", SEEDS)
def test_normals_and_links_match_their_definitions(seed):
    points, _ = terraces(seed)
    found = normals(points, 2)
    for y, x in np.argwhere(points.w > 0):
        window = np.s_[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        near = np.abs(points.w[window] - points.w[y, x]) < jump_limit(points, y, x)
        u, v, w = (channel[window][near].astype(float) for channel in points[:3])
        terms = np.column_stack([u, v, np.ones(len(u))])
        ridge = np.diag([1, 1, 0]) * NORMAL_RIDGE * points.pitch**2 / len(u)
        plane = np.linalg.solve(terms.T @ terms + ridge, terms.T @ w)
        plane[2] = points.w[y, x] - plane[:2] @ [points.x[y, x], points.y[y, x]]
        np.testing.assert_allclose(found[y, x], -plane / np.linalg.norm(plane), atol=1e-4)
    unbroken, smooth = links(points, found, 0.1)
    for here, bit, there in neighbours(points.w.shape):
        change = abs(points.w[here] - points.w[there])
        joined = min(points.w[here], points.w[there]) > 0 and change <= jump_limit(points, *here)
        distance = np.hypot(1, change / (points.w[here] * points.pitch)) if joined else 0
        assert bool(unbroken[here] & bit) == joined
        assert bool(smooth[here] & bit) == (
            joined and np.linalg.norm(found[here] - found[there]) <= 0.1 * distance
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_contacts_count_the_sides_between_facets_across_narrow_shadows(seed):
    points, labels = terraces(seed)
    lengths = np.zeros((5, 5), int)
    behind_jumps = np.zeros((5, 5), int)
    for line, w in (*zip(labels, points.w, strict=True), *zip(labels.T, points.w.T, strict=True)):
        for i, j in itertools.pairwise(np.flatnonzero(line >= 0)):
            if j - i <= SHADOW + 1 and line[i] != line[j]:
                low, high = (i, j) if line[i] < line[j] else (j, i)
                lengths[line[low], line[high]] += 1
                behind_jumps[line[low], line[high]] += np.sign(w[low] - w[high]) * (abs(w[i] - w[j]) > 0.25)
    contacts = contacts_of(points, flat.facets_of(points, labels))
    assert np.array_equal(contacts.pairs, np.argwhere(lengths))
    assert np.array_equal(contacts.length, lengths[lengths > 0])
    far_apart = np.abs(behind_jumps[lengths > 0]) == contacts.length
    assert far_apart.any() and not contacts.touching[far_apart].any()
    assert np.array_equal(contacts.ahead[far_apart], behind_jumps[lengths > 0][far_apart])


def slow_unevenness(points, first, second):
    both = first | second
    terms = np.stack([points.x, points.y, np.ones(both.shape)], axis=-1).astype(float)
    plane = np.linalg.lstsq(terms[both], points.w[both])[0]
    variance = np.mean(points.noise[both] ** 2) + (flat.JITTER * points.pitch) ** 2 * (plane[:2] ** 2).sum()
    variance += (flat.WARP / flat.FLATNESS * points.w[both].mean()) ** 2 * terms[both].var(axis=0).sum()
    return np.sqrt(
        max(np.mean((terms[part] @ plane - points.w[part]) ** 2) for part in (first, second)) / variance
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_patches_merge_as_the_definition_of_flatness_says(seed):
    rng = np.random.default_rng(seed)
    patches = np.arange(30, dtype=np.int32).reshape(5, 6).repeat(3, 0).repeat(3, 1)
    points = cloud(rng.choice([1, 1.002, 1.03], 30)[patches] + rng.normal(0, 0.001, patches.shape))
    moments = flat.facets_of(points, patches).moments
    pairs = flat._neighbours(patches, links_within(patches * 0), moments)
    touching = {(patches[a], patches[b]) for a, _, b in neighbours(patches.shape) if patches[a] != patches[b]}
    assert set(map(tuple, pairs.tolist())) == touching
    expected = [slow_unevenness(points, patches == i, patches == j) for i, j in pairs]
    np.testing.assert_allclose(
        flat.unevenness(moments, pairs.astype(np.int64), points.pitch), expected, rtol=0.03
    )
    merged = patches.copy()
    for stage, (i, j) in itertools.product(flat.MERGE_STAGES, pairs):
        low, high = sorted(merged[patches == patch][0] for patch in (i, j))
        if low != high and slow_unevenness(points, merged == low, merged == high) < stage * flat.FLATNESS:
            merged[merged == high] = low
    assert np.array_equal(flat._merge_flat(moments, pairs, points.pitch)[patches], merged)


@pytest.mark.parametrize("seed", SEEDS)
def test_border_cells_go_to_the_nearest_neighbouring_plane(seed):
    points, labels = terraces(seed)
    planes = flat.facets_of(points, labels).planes
    start = np.where(labels >= 0, np.roll(labels, 1, axis=1), -1).astype(np.int32)
    expected = start.copy()
    for _ in range(flat.BORDER_PASSES):
        before = np.pad(expected, 1, "edge")
        for y, x in np.argwhere(labels >= 0):
            own, *around = before[[y + 1, y + 1, y + 1, y, y + 2], [x + 1, x, x + 2, x + 1, x + 1]].tolist()
            off = np.abs(planes[:, :3] @ [points.x[y, x], points.y[y, x], 1] - points.w[y, x])
            allowed = [
                k for k in (own, *around) if k >= 0 and (k == own or off[k] < flat.REACH * planes[k, 3])
            ]
            costs = [off[k] - flat.SMOOTHING * around.count(k) * points.noise[y, x] for k in allowed]
            expected[y, x] = allowed[np.argmin(costs)] if allowed else own
    assert np.array_equal(flat._refine_borders(points, start.copy(), labels, planes), expected)
    assert not np.array_equal(start, expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pixel_takes_the_object_of_the_cell_around_it_that_predicts_its_depth(seed):
    points, labels = terraces(seed)
    facets = flat.facets_of(points, labels)
    w = np.roll(points.w.repeat(2, 0).repeat(2, 1), 1, axis=1)
    depth = np.divide(1, w, np.zeros_like(w), where=w > 0)
    found, metres = to_pixels(depth, points, facets, labels, 2)
    assert np.array_equal(metres[w > 0], depth[w > 0])
    for v, u in np.argwhere(w > 0):
        row, column = (np.array([v, u]) - 0.5) / 2
        costs = {}
        for r, c in np.ndindex(labels.shape):
            if abs(r - row) < 1 and abs(c - column) < 1:
                tilt = (
                    facets.planes[labels[r, c], :2]
                    @ [column - c, row - r]
                    * points.pitch
                    * (labels[r, c] >= 0)
                )
                costs[r, c] = abs(w[v, u] - points.w[r, c] - tilt) + 0.001 * (abs(row - r) + abs(column - c))
        assert found[v, u] == labels[min(costs, key=costs.get)] + 1


def test_bleed_is_measured_from_the_waves_in_flat_surfaces():
    def bleed(colour, depth, camera):
        grid = grid_of(colour, depth, camera)
        return flat.bleed_of(grid.cloud, standing_objects(grid).facets)

    sharp = sensed([])
    assert bleed(sharp.left, sharp.depth, sharp.camera) == 0
    assert bleed(*staged(2, "table", ())[:3]) > 2
