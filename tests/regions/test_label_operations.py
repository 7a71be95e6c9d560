import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from support.depth import patchwork

from vitrail.regions.label_operations import (
    areas_and_perimeters,
    border_pairs,
    bounding_boxes,
    connected_pieces,
    links_within,
    nearest_labels,
    touching_labels,
)


@pytest.mark.parametrize("seed", range(5))
def test_pieces_are_the_connected_components(seed):
    rng = np.random.default_rng(seed)
    regions = patchwork(rng)
    bits = rng.integers(0, 4, regions.shape, np.uint8) & links_within(regions * 0)
    joined = np.zeros((regions.size,) * 2, bool)
    width = regions.shape[1]
    for cell, (bit, step) in itertools.product(range(regions.size), ((1, 1), (2, width))):
        if bits.flat[cell] & bit and regions.flat[cell] == regions.flat[cell + step]:
            joined[cell, cell + step] = True
    expected = connected_components(joined, directed=False)[1][regions.ravel() >= 0]
    pieces = connected_pieces(regions, bits)
    assert np.array_equal(pieces < 0, regions < 0)
    assert np.array_equal(pieces[regions >= 0], np.unique(expected, return_inverse=True)[1])


@pytest.mark.parametrize("seed", range(5))
def test_areas_perimeters_and_boxes_match_their_definitions(seed):
    labels = patchwork(np.random.default_rng(seed), side=2)
    areas, perimeters = areas_and_perimeters(labels, 4)
    boxes = bounding_boxes(labels + 1, 4)
    for label in np.unique(labels[labels >= 0]):
        inside = np.pad(labels == label, 1)
        rows, columns = np.nonzero(labels == label)
        assert areas[label] == inside.sum()
        assert perimeters[label] == np.diff(inside, axis=0).sum() + np.diff(inside, axis=1).sum()
        assert boxes[label].tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("seed", range(3))
def test_borders_and_near_labels_match_their_definitions(seed):
    labels = patchwork(np.random.default_rng(seed), 9, side=2)
    places = list(np.ndindex(labels.shape))
    pairs = [(a, b) for a in places for b in places if labels[a] >= 0 and labels[a] != labels[b]]

    def apart(steps):
        return [(a, b) for a, b in pairs if sorted(np.abs(np.subtract(a, b))) == [0, steps]]

    here, there = border_pairs(labels)
    assert sorted((places[i], places[j]) for i, j in zip(here, there, strict=True)) == apart(1)
    expected = {(labels[a], labels[b]) for a, b in apart(3) if labels[a] < labels[b]}
    assert set(map(tuple, touching_labels(labels, 2).tolist())) == expected
    nearest, distance = nearest_labels(labels)
    for place in places:
        true = np.linalg.norm(np.argwhere(labels == nearest[place]) - place, axis=1).min()
        assert true <= np.linalg.norm(np.argwhere(labels >= 0) - place, axis=1).min() * 1.1
        assert distance[place] == pytest.approx(true, rel=0.1)
