"""The index of labels, against a plain search."""

import numpy as np
from support.finding import library
from support.stages import PICTURE, scene_outlines

from vitrail.recognition.features.descriptors import describe
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.models.index import DESCRIPTOR_NOISE, shortlists


def test_the_index_visited_whole_equals_a_plain_search():
    index = library().catalogue.label_index
    regions = describe(scene_outlines()[::10].copy(), pyramid_of(PICTURE))
    found = shortlists(index, regions, 5, len(index.leaves), 1e9)
    for descriptor, radius, listed in zip(
        regions.attributes["descriptor"], regions.outlines["radius"], found, strict=True
    ):
        costs = {
            block["items"][i]: (
                ((descriptor[block["zone"][0]] - block["descriptors"][:, i]) ** 2).sum() + DESCRIPTOR_NOISE
            )
            * block["factor"][i]
            for block in index.leaves
            for i in np.flatnonzero(block["least_radius"] < radius)
        }
        np.testing.assert_allclose([costs[label] for label in listed], sorted(costs.values())[:5], rtol=1e-3)
