"""One scene, and what the recogniser's first stages make of it."""

import functools

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from support.finding import library, scene_with

from vitrail.recognition.features.nodes import region_nodes
from vitrail.recognition.features.outlines import outline_of
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.propose.scene_graph import find_outlines, list_labels
from vitrail.recognition.query import Query

quick = settings(deadline=None, derandomize=True, max_examples=20)
seeds = st.integers(0, 10**6)
PICTURE, (POSE,) = scene_with(("window", (200, 150), 130, 40, 15))


@functools.cache
def scene_graph():
    scene = Query(pyramid_of(PICTURE), library().catalogue)
    regions, candidates = list_labels(scene, find_outlines(scene))
    return region_nodes(*regions), candidates, scene.catalogue.labels


@functools.cache
def scene_outlines():
    return find_outlines(Query(pyramid_of(PICTURE), library().catalogue))


def shape_and_its_image(seed):
    """A polygon, a random affine map, and the two outlines, which start at the same corner."""
    rng = np.random.default_rng(seed)
    turns = (np.arange(5) + rng.uniform(0, 0.6, 5)) * 2 * np.pi / 5
    angle = rng.uniform(0, 7)
    polygon = rng.uniform(20, 40, (5, 1)) * np.c_[np.cos(turns), np.sin(turns)]
    warp = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ np.diag(
        rng.uniform(0.6, 1.5, 2)
    )
    return polygon, warp, outline_of(polygon + 150), outline_of(polygon @ warp.T + 150)
