import math

import numpy as np
import pytest
from support.regions import assert_valid, patches, quadrants, sorted_arcs

import vitrail
from vitrail.regions.arcs import STEPS, arc_keys
from vitrail.regions.fictitious import border_coefficients, without_fictitious


@pytest.mark.parametrize("connectivity", [4, 8])
def test_the_coefficient_follows_its_definition(connectivity):
    picture = patches(1)
    labels = vitrail.segment(picture, method="felzenszwalb", k=50, min_size=3).labels
    keys = arc_keys(picture, sigma=0.8, metric="rgb", connectivity=connectivity, mask=None)
    arcs = sorted_arcs(keys)
    for region, coefficient in enumerate(border_coefficients(labels, keys)):
        inside = labels == region
        perimeter = sum(np.diff(np.pad(inside, 1), axis=axis).sum() for axis in (0, 1))
        heaviest = max(weight for weight, p, q in arcs if inside.flat[p] and inside.flat[q])
        assert coefficient == pytest.approx(perimeter**2 / (4 * math.pi) * heaviest / inside.sum() ** 2)


def test_the_strips_along_blurred_edges_are_removed():
    picture, truth = quadrants(120, noise=3)
    assert len(vitrail.segment(picture, method="energy", border_limit=math.inf)) > 8
    labels = vitrail.segment(picture, method="energy").labels
    assert_valid(labels, 20)
    assert labels.max() == 3
    assert np.mean(labels == truth) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_a_pixel_goes_to_most_of_its_neighbours(seed):
    labels = np.array([[1, 1, 0, 0], [1, 2, 2, 0], [1, 1, 0, 0], [1, 1, 0, 0]], np.int32)
    keys = np.zeros((4, 4, 2), np.uint16)
    keys[1, 1, 0] = 20_000
    assert np.array_equal(without_fictitious(labels, keys, 0.5, seed), np.tile([0, 0, 1, 1], (4, 1)))


def test_regions_stay_when_all_are_fictitious():
    noise = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    kept, removed = (vitrail.segment(noise, method="energy", border_limit=limit) for limit in (math.inf, 0))
    assert len(kept) > 1
    assert np.array_equal(kept.labels, removed.labels)


def slowly_shared_out(labels, waiting, steps, random):
    """Draws the pixels in the same order as the kernel, so that the two can be compared."""
    labels = dict(np.ndenumerate(labels))
    waiting = {pixel for pixel in labels if waiting[pixel]}

    def around(pixel):
        return [near for x, y in steps if (near := (pixel[0] + y, pixel[1] + x)) in labels]

    front = [pixel for pixel in sorted(waiting) if set(around(pixel)) - waiting]
    while front:
        pick = int(random.random() * len(front))
        front[pick], front[-1] = front[-1], front[pick]
        pixel = front.pop()
        votes = [labels[near] for near in around(pixel) if near not in waiting]
        so_far = [votes[: place + 1].count(vote) for place, vote in enumerate(votes)]
        labels[pixel] = votes[np.argmax(so_far)]  # A tie goes to the first that has so many.
        waiting.remove(pixel)
        front += [near for near in around(pixel) if near in waiting and near not in front]
    in_reading_order = list(dict.fromkeys(labels.values()))
    return [in_reading_order.index(label) for label in labels.values()]


@pytest.mark.parametrize("connectivity", [4, 8])
def test_sharing_out_equals_the_slow_version(connectivity):
    picture = patches(2)
    labels = vitrail.segment(picture, method="felzenszwalb", k=50, min_size=3).labels
    keys = arc_keys(picture, sigma=0.8, metric="rgb", connectivity=connectivity, mask=None)
    coefficients = border_coefficients(labels, keys)
    limit = np.median(coefficients)
    steps = [(sign * x, sign * y) for sign in (1, -1) for x, y in STEPS[: connectivity // 2]]
    expected = slowly_shared_out(labels, (coefficients > limit)[labels], steps, np.random.default_rng([5, 1]))
    assert 0 < max(expected) < labels.max()
    assert without_fictitious(labels, keys, limit, 5).ravel().tolist() == expected
