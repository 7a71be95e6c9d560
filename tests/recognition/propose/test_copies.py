"""Exact copies, against sliding each model over the picture."""

import numpy as np
from hypothesis import given
from numpy.lib.stride_tricks import sliding_window_view
from support.stages import quick, seeds

import vitrail
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.options import Limits
from vitrail.recognition.propose.copies import exact_copies
from vitrail.recognition.query import Query


@quick
@given(seeds)
def test_every_exact_copy_is_proposed_and_nothing_else(seed):
    rng = np.random.default_rng(seed)
    picture = rng.integers(100, 140, (60, 90, 3), dtype=np.uint8)
    crops = [picture[:12, :9].copy(), picture[-10:, -16:].copy()]
    x, y = rng.integers(15, 35, 2)
    picture[y : y + 12, x : x + 9] = crops[0]
    picture[:10, 60:76] = crops[1] + 1
    catalogue = vitrail.Library(dict(zip("ab", crops, strict=True))).catalogue
    found = exact_copies(Query(pyramid_of(picture), catalogue))
    expected = [
        [model, x, y]
        for model, crop in enumerate(crops)
        for y, x, _ in np.argwhere((sliding_window_view(picture, crop.shape) == crop).all((3, 4, 5))).tolist()
    ]
    assert len(expected) == 3
    assert sorted(np.c_[found["model"], found["pose"][:, :2, 2]].tolist()) == sorted(expected)
    assert not len(exact_copies(Query(pyramid_of(picture), catalogue, Limits(min_scale=2))))
