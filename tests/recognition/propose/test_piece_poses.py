"""The quotas on poses, against comparing each with all that were kept."""

import numpy as np
from hypothesis import given
from support.stages import quick, seeds

from vitrail.recognition.features.sweep import sweep_of
from vitrail.recognition.propose.piece_poses import SAME_PLACE, SAME_POSE, _Quota, _within_quota
from vitrail.recognition.propose.proposals import bare_proposals


@quick
@given(seeds)
def test_each_model_and_each_place_keeps_its_best_distinct_poses(seed):
    rng = np.random.default_rng(seed)
    models = rng.integers(4, size=150)
    proposals = bare_proposals(models, np.eye(3), np.linspace(10, 0, 150))
    points = 100.0 * rng.integers(4, size=(150, 1, 2)) + rng.uniform(0, 4, (150, 4, 2))
    centres = points.mean(1)
    sizes = rng.uniform(30, 50, 150)
    kept = np.zeros(150, bool)
    for i in range(150):
        here = kept & (np.abs(centres - centres[i]).max(1) <= SAME_PLACE * sizes[i])
        here &= np.abs(sizes - sizes[i]) < SAME_PLACE * sizes[i]
        own = here & (models == models[i])
        twins = own & (np.linalg.norm(points - points[i], axis=2).max(1) < SAME_POSE * sizes[i])
        wanted = (kept.sum() < 40 or proposals["score"][i] >= 4) and here.sum() < 4
        kept[i] = own.sum() < 2 and not twins.any() and (wanted or (models[kept] == models[i]).sum() < 12)
    quota = _Quota(per_model=12, per_picture=40, per_place=4, turns=2, sure=4.0)
    assert 40 <= kept.sum() < 100
    assert np.array_equal(_within_quota(proposals, points, centres, sizes, sweep_of(centres), quota, 4), kept)
