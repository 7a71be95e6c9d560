"""The regions of models."""

import numpy as np
from hypothesis import given
from support.stages import quick, seeds, shape_and_its_image

from vitrail.core.arrays import joined
from vitrail.recognition.features.outlines import outline_of, separation
from vitrail.recognition.models.model_regions import SAME_LOOK, SAME_PLACE, _distinct


@quick
@given(seeds)
def test_a_region_is_kept_unless_an_earlier_one_has_its_place_and_look(seed):
    rng = np.random.default_rng(seed)
    polygon = shape_and_its_image(seed)[0]
    outlines = joined([outline_of(polygon + rng.uniform(0, 6, 2)) for _ in range(30)])
    descriptors = rng.uniform(0, 0.3, (30, 4)).astype(np.float32)
    kept = []
    for i in range(30):
        alike = [j for j in kept if np.linalg.norm(descriptors[i] - descriptors[j]) <= SAME_LOOK]
        if all(separation(outlines[j], outlines[i]) >= SAME_PLACE for j in alike):
            kept.append(i)
    assert 1 < len(kept) < 30
    assert np.flatnonzero(_distinct(outlines, descriptors)).tolist() == kept
