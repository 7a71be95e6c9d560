import colorsys

import numpy as np
import pytest
from scipy import ndimage
from support.regions import WEIGHTS, patches

from vitrail.regions import arcs
from vitrail.regions.arcs import NO_ARC, STEPS, arc_keys, key_below, weight_of


@pytest.mark.parametrize("sigma", [0, 0.8, 2])
@pytest.mark.parametrize("connectivity", [4, 8])
def test_keys_are_distances_between_blurred_colours_across_strips(sigma, connectivity, monkeypatch):
    monkeypatch.setattr(arcs, "_STRIP_PIXELS", 1)
    picture = patches(0, 150, 11)
    mask = np.random.default_rng(0).random((150, 11)) < 0.9
    keys = arc_keys(picture, sigma=sigma, metric="rgb", connectivity=connectivity, mask=mask)
    blurred = ndimage.gaussian_filter(picture.astype(float), (sigma, sigma, 0), mode="mirror")
    for y, x, direction in np.ndindex(keys.shape):
        u = x + STEPS[direction][0]
        v = y + STEPS[direction][1]
        if 0 <= u < 11 and v < 150 and mask[y, x] and mask[v, u]:
            distance = np.linalg.norm(blurred[y, x] - blurred[v, u])
            assert abs(WEIGHTS[keys[y, x, direction]] - distance) < (distance + 2) / 8192 + 1e-4
        else:
            assert keys[y, x, direction] == NO_ARC


@pytest.mark.parametrize(
    ("metric", "first", "second", "distance"),
    [
        ("rgb", (0, 0, 0), (255, 255, 255), 255 * 3**0.5),
        ("grey", (0, 0, 0), (255, 255, 255), 255),
        ("grey", (100, 0, 0), (0, 0, 100), 29.9 - 11.4),
        ("hsi", (0, 0, 0), (255, 255, 255), 255),
        ("hsi", (255, 0, 0), (0, 255, 0), 127.5 * 3**0.5),
        ("hsi", (200, 100, 100), (100, 50, 50), 200 / 3),
        ("hsi", (150, 75, 75), (100, 100, 100), 127.5 / 4),
        ("lab", (0, 0, 0), (255, 255, 255), 100),
        ("lab", (255, 0, 0), (0, 255, 0), 170.57),
    ],
)
def test_metrics_give_known_distances(metric, first, second, distance):
    keys = arc_keys(np.array([[first, second]], np.uint8), sigma=0, metric=metric, connectivity=4, mask=None)
    assert WEIGHTS[keys[0, 0, 0]] == pytest.approx(distance, abs=0.07)


def test_hue_wraps_around():
    reds = (255 * np.array([[colorsys.hsv_to_rgb(hue, 1, 1) for hue in (0.99, 0.01)]])).astype(np.uint8)
    assert arc_keys(reds, sigma=0, metric="hsi", connectivity=4, mask=None)[0, 0, 0] < key_below(15)


def test_keys_and_weights_convert_both_ways():
    for key in range(1, len(WEIGHTS), 37):
        assert weight_of(key) == WEIGHTS[key]
        assert (key_below(WEIGHTS[key] - 1e-9), key_below(WEIGHTS[key])) == (key - 1, key)
    assert key_below(np.inf) == NO_ARC
