from collections import defaultdict

import cv2
import numpy as np
import pytest
from support.regions import assert_valid, patches, quadrants, sides

import vitrail
from vitrail.regions import merging
from vitrail.regions.appearance import TEXTURE_START, exposed_lab, histograms


def slow_energies(labels, lab):
    """The energy of each pair of neighbours, from the pixels."""
    sums = histograms(labels, lab, labels.max() + 1).astype(float)
    even = cv2.transform(lab, np.diag([0.5, 1, 1])).astype(float)
    steps = defaultdict(list)
    for p, q in sides(labels):
        steps[tuple(sorted((labels[p], labels[q])))].append(np.linalg.norm(even[p] - even[q]))
    energies = {}
    for (a, b), contrasts in steps.items():
        m = np.sum(labels == a)
        n = np.sum(labels == b)
        overlap = np.sqrt(sums[a] / m * sums[b] / n)
        colour = 1 - overlap[:TEXTURE_START].sum()
        texture = 1 - overlap[TEXTURE_START:].sum()
        drawn = (overlap[TEXTURE_START] * min(np.mean(contrasts) / merging.CLEAR_STEP, 1)) ** 4
        difference = (colour + merging.TEXTURE_WEIGHT * texture) * (1 + merging.FLAT_BOOST * drawn)
        contrast = np.mean(contrasts) + merging.CONTRAST_FLOOR
        energies[a, b] = m * n / (m + n) * difference * contrast / len(contrasts) ** 0.5
    return energies


@pytest.mark.parametrize("seed", range(3))
def test_each_merge_is_the_cheapest_one_left(seed):
    picture = patches(seed)
    hierarchy = vitrail.segment(picture, min_size=8).hierarchy
    labels = hierarchy.leaves.copy()
    lab = exposed_lab(picture)
    paid = []
    assert len(hierarchy.merges) == labels.max() > 15
    for a, b in hierarchy.merges:
        energies = slow_energies(labels, lab)
        assert energies[a, b] == pytest.approx(min(energies.values()), rel=1e-3)
        paid.append(energies[a, b])
        labels[labels == b] = a
    highest = np.maximum.accumulate(paid)
    np.testing.assert_allclose(hierarchy.levels / hierarchy.levels[-1], highest / highest[-1], rtol=1e-3)


@pytest.mark.parametrize("min_size", [5, 20, 150])
def test_cuts_are_nested_and_have_the_count_asked_for(min_size):
    found = vitrail.segment(patches(2, 48, 60), min_size=min_size)
    coarser = np.zeros((48, 60), int)
    leaves = found.hierarchy.leaves.max() + 1
    for count in (1, 2, 5, leaves, 10**30):
        labels = found.cut(count).labels
        assert_valid(labels, min_size)
        assert labels.max() + 1 == min(count, leaves) == len(set(zip(labels.flat, coarser.flat, strict=True)))
        coarser = labels


def test_a_cut_equals_segmenting_again():
    picture = patches(3, 48, 60)
    found = vitrail.segment(picture)
    assert np.array_equal(found.cut(level=1).labels, found.labels)
    assert len(found.cut(level=0.01)) > len(found) > len(found.cut(level=np.inf)) == 1
    for where in ({"regions": 9}, {"level": 0.01}):
        assert np.array_equal(found.cut(**where).labels, vitrail.segment(picture, **where).labels)


@pytest.mark.parametrize("side", [16, 100, 900])
@pytest.mark.parametrize("noise", [0, 12])
def test_flat_colours_are_found_to_the_pixel_at_any_size(side, noise):
    picture, truth = quadrants(side, noise)
    assert np.array_equal(vitrail.segment(picture).labels, truth)


def test_a_dim_picture_splits_like_a_bright_one():
    picture, truth = quadrants(100, noise=12)
    assert np.array_equal(vitrail.segment(picture // 8).labels, truth)


def test_a_faint_shape_in_a_drawing_is_kept():
    picture = np.full((200, 300), 235, np.uint8)
    picture[:, :40] = 0
    picture[60:140, 120:220] = 220
    assert len(vitrail.segment(picture)) == 3


def test_a_smooth_sky_stays_whole():
    sky = np.linspace((110, 150, 230), (190, 210, 250), 400) * np.ones((400, 1, 1))
    sky[300:] = 20
    assert len(vitrail.segment(sky.astype(np.uint8))) == 2


def test_a_fine_texture_is_one_region_and_differs_from_its_mean_colour():
    picture = np.full((120, 160), 128, np.uint8)
    picture[:, 80:] = np.random.default_rng(0).integers(60, 197, (120, 80))
    labels = vitrail.segment(picture).labels
    assert labels.max() == 1
    assert not labels[:, :80].any()
    assert labels[:, 80:].mean() > 0.9


def test_only_a_hierarchy_can_be_cut():
    with pytest.raises(vitrail.InputError, match="hierarchy"):
        vitrail.segment(patches(0), method="felzenszwalb").cut(3)
