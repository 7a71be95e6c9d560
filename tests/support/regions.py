"""Pictures to segment, and slow, obvious versions of the segmenter's kernels."""

import math

import numpy as np
from scipy import ndimage

from vitrail.regions.arcs import NO_ARC, STEPS

# The weight that each key stands for: 4,096 even steps from 0 to 2, from 2 to 6, from 6 to 14, and so on.
WEIGHTS = np.concatenate([np.linspace(2**n, 2 ** (n + 1), 4096, endpoint=False) - 2 for n in range(1, 9)])


def patches(seed, height=24, width=30, noise=6.0):
    """Noisy patches of random colours."""
    random = np.random.default_rng(seed)
    seeds = random.random((6, 2)) * (height, width)
    nearest = np.linalg.norm(
        np.moveaxis(np.indices((height, width)), 0, 2)[:, :, None] - seeds, axis=3
    ).argmin(2)
    picture = random.integers(0, 256, (6, 3))[nearest] + random.normal(0, noise, (height, width, 3))
    return picture.clip(0, 255).astype(np.uint8)


def quadrants(side, noise=0.0):
    """A picture of four colours, and its labels."""
    labels = np.kron([[0, 1], [2, 3]], np.ones((side // 2, side // 2), int))
    colours = np.array([[200, 30, 30], [30, 200, 30], [30, 30, 200], [200, 200, 30]])
    picture = colours[labels] + np.random.default_rng(0).normal(0, noise, (side, side, 3))
    return picture.clip(0, 255).astype(np.uint8), labels


def in_reading_order(labels):
    numbers = {}
    return np.reshape(
        [-1 if v < 0 else numbers.setdefault(v, len(numbers)) for v in labels.ravel()], labels.shape
    )


def assert_valid(labels, min_size, connectivity=4):
    """Labels run from 0 in reading order, and each region is connected, and large enough or alone."""
    assert labels.dtype == np.int32
    assert np.array_equal(labels, in_reading_order(labels))
    structure = ndimage.generate_binary_structure(2, connectivity // 4)
    for region in range(labels.max() + 1):
        inside = labels == region
        assert ndimage.label(inside, structure)[1] == 1
        assert (
            inside.sum() >= min_size or not (ndimage.binary_dilation(inside) & ~inside & (labels >= 0)).any()
        )


def sorted_arcs(keys):
    """(weight, pixel, pixel) for each arc, lightest first and then by number."""
    width = keys.shape[1]
    arcs = [
        (WEIGHTS[keys[y, x, d]], y * width + x, (y + STEPS[d][1]) * width + x + STEPS[d][0])
        for y, x, d in np.argwhere(keys != NO_ARC)
    ]
    return sorted(arcs, key=lambda arc: arc[0])


def slow_partition(keys, k=0, threshold=0, temperature=0, min_size=1, seed=0):
    """The labels, and each pixel's Sim before small regions are absorbed."""
    pixels = keys.shape[0] * keys.shape[1]
    random = np.random.default_rng(seed)
    owner = np.arange(pixels)
    heaviest = np.zeros(pixels)

    def similarity(pixel):
        return max(heaviest[owner[pixel]] + k / np.sum(owner == owner[pixel]), threshold)

    for weight, p, q in sorted_arcs(keys):
        if owner[p] != owner[q]:
            limit = min(similarity(p), similarity(q))
            rise = weight - WEIGHTS[np.searchsorted(WEIGHTS, limit, "right") - 1]
            if weight <= limit or (temperature and random.random() < math.exp(-rise / temperature)):
                owner[owner == owner[q]] = owner[p]
                heaviest[owner[p]] = weight
    similarities = [similarity(pixel) for pixel in range(pixels)]
    for _, p, q in sorted_arcs(keys):
        if min(np.sum(owner == owner[p]), np.sum(owner == owner[q])) < min_size:
            owner[owner == owner[q]] = owner[p]
    return in_reading_order(owner.reshape(keys.shape[:2])), similarities


def sides(labels):
    """Each pair of pixels that share a side and lie in two regions."""
    for y, x in np.ndindex(labels.shape):
        for v, u in ((y + 1, x), (y, x + 1)):
            if v < labels.shape[0] and u < labels.shape[1] and 0 <= labels[y, x] != labels[v, u] >= 0:
                yield (y, x), (v, u)
