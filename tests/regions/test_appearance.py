import numpy as np
import pytest
from support.regions import patches

from vitrail.regions import appearance
from vitrail.regions.appearance import COLOUR_BINS, TEXTURE_START, exposed_lab, histograms


@pytest.mark.parametrize("enlarged", [1, 3])
def test_histograms_keep_each_regions_area_and_mean_lightness(enlarged):
    lab = exposed_lab(patches(0))
    grow = np.ones((enlarged, enlarged), np.int32)
    labels = np.random.default_rng(0).integers(-1, 4, (24 * enlarged, 30 * enlarged), np.int32)
    sums = histograms(labels, lab, 4)
    for region in range(4):
        lightness = np.kron(lab[..., 0], grow)[labels == region]
        by_lightness = sums[region, :TEXTURE_START].reshape(COLOUR_BINS).sum(axis=(1, 2))
        assert sums[region, TEXTURE_START:].sum() == pytest.approx(len(lightness), rel=1e-5)
        assert by_lightness @ np.linspace(0, 255, COLOUR_BINS[0]) == pytest.approx(lightness.sum(), rel=1e-5)


def test_accumulating_equals_sharing_each_pixel_between_the_bins_around_it():
    random = np.random.default_rng(0)
    labels = random.integers(-1, 2, (6, 8), np.int32)
    lab = random.integers(0, 256, (3, 4, 3), np.uint8)
    places = random.uniform(-1, 9, (3, 256))
    texture = random.uniform(-1, 17, (3, 4)).astype(np.float32)
    sums, expected = np.zeros((2, 2, TEXTURE_START + appearance.TEXTURE_BINS), np.float32)
    appearance._accumulate(labels, np.arange(6) // 2, np.arange(8) // 2, lab, places, texture, sums)

    def shares(place, bins):
        return np.maximum(1 - np.abs(np.clip(place, 0, bins - 1) - np.arange(bins)), 0)

    for y, x in np.argwhere(labels >= 0):
        colour = np.einsum("i,j,k", *map(shares, places[range(3), lab[y // 2, x // 2]], COLOUR_BINS))
        expected[labels[y, x]] += np.append(colour, shares(texture[y // 2, x // 2], appearance.TEXTURE_BINS))
    np.testing.assert_allclose(sums, expected, atol=1e-5)
