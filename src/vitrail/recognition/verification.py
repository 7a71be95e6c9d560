"""Checking poses on pixels."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, vector_kernel
from vitrail.recognition.agreement import AGREEMENT, measure
from vitrail.recognition.alignment import AFFINE, PROBE, PROJECTIVE, WORK, advance, compose, load, look, magnification
from vitrail.recognition.templates import SIZES, Templates
from vitrail.regions.pyramid import Pyramid

STEPS = 5
SETTLED = 0.12  # template pixels
PERSPECTIVE_FROM = 3  # the first template size that can bear a homography
OVERSAMPLING = 1.15


def verify(templates: Templates, pyramid: Pyramid, proposals: Array, first: int, last: int) -> Array:
    """Align each proposal in place, on the template sizes `first` to `last` that the scene can fill."""
    found = np.zeros(len(proposals), AGREEMENT)
    _verify(templates, pyramid, proposals, (first, last), found, np.empty(1, PROBE), np.empty(1, WORK))
    return found


@vector_kernel
def _verify(
    templates: Templates, pyramid: Pyramid, proposals: Array, sizes: tuple[int, int], found: Array, probes: Array, works: Array
) -> None:
    probe, work = probes[0], works[0]
    for index in range(len(proposals)):
        pose, ladder = proposals[index]["pose"], templates.table[proposals[index]["model"]]
        compose(pose, ladder[0]["to_model"], work["warp"], work)
        last, scale = sizes[1], OVERSAMPLING * magnification(work["warp"])
        while last and not ladder[last]["unit"] <= scale:
            last -= 1
        for size in range(min(sizes[0], last), last + 1):
            if size > sizes[0] and (last - size) % 2:
                continue
            template = ladder[size]
            compose(pose, template["to_model"], work["warp"], work)
            load(templates, template, work)
            moved = np.inf
            for step in range(STEPS + 1):
                look(pyramid, probe, work)
                if step == STEPS or moved < SETTLED:
                    break
                moved = advance(probe, work, PROJECTIVE if size >= PERSPECTIVE_FROM else AFFINE)
            _to_pose(work["warp"], template["to_model"], pose)
        measure(probe, work, ladder[last], found[index])
        found[index]["blemish"] = last


@inline
def _to_pose(warp: Array, to_model: Array, pose: Array) -> None:
    for row in range(3):
        pose[row, 0], pose[row, 1] = warp[row, 0] / to_model[0, 0], warp[row, 1] / to_model[1, 1]
        pose[row, 2] = warp[row, 2] - pose[row, 0] * to_model[0, 2] - pose[row, 1] * to_model[1, 2]
