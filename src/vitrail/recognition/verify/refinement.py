"""Checking poses on pixels, from coarse templates to fine."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, vector_kernel
from vitrail.core.jit.simd import aligned
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.geometry import jacobian, stretch_and_upright
from vitrail.recognition.models.templates import Templates
from vitrail.recognition.propose.proposals import PROPOSAL, Proposals
from vitrail.recognition.verify.alignment import AFFINE, PROJECTIVE, advance, look, magnification
from vitrail.recognition.verify.measures import AGREEMENT, measure
from vitrail.recognition.verify.workspace import PROBE, WORK, compose, unpack

STEPS = 5  # at each size, at most
SETTLED = 0.12  # template pixels moved by a step
PERSPECTIVE_FROM = 3  # the first template that can bear a homography
OVERSAMPLING = 1.15  # template pixels per scene pixel, at most
COARSE = 1  # the template that every pose is measured on

CHECKED = np.dtype(
    [
        *((name, PROPOSAL[name]) for name in PROPOSAL.names or ()),
        ("size", "f4"),  # pixels along the longer side
        ("stretch", "f4"),
        ("upright", "f4"),
        ("perspective", "f4"),
        *AGREEMENT,
        ("odds", "f8"),  # log odds that some object is there; -inf for a pose that is not allowed
        ("fit", "f8"),  # log odds against its rivals, up to a constant
    ],
    align=True,
)


def unchecked(proposals: Proposals) -> Array:
    """Copies of proposals, with room for what verification finds."""
    records = np.zeros(len(proposals), CHECKED)
    for name in proposals.dtype.names or ():
        records[name] = proposals[name]
    return records


class Rungs(NamedTuple):
    """Which of a model's templates to align, as far as the object is large enough to fill them."""

    first: int
    last: int


SCREEN, REFINE, POLISH = Rungs(COARSE, COARSE), Rungs(2, 4), Rungs(5, 5)


def refine(proposals: Array, templates: Templates, pyramid: Pyramid, rungs: Rungs) -> None:
    """Align proposals in place, and fill in how well each then agrees with the scene."""
    _verify(proposals, templates, pyramid, rungs, *(aligned(1, kind, zeroed=False) for kind in (PROBE, WORK)))


@vector_kernel
def _verify(
    proposals: Array, templates: Templates, pyramid: Pyramid, rungs: Rungs, probes: Array, works: Array
) -> None:
    probe, work = probes[0], works[0]
    for proposal in proposals:
        pose, ladder = proposal["pose"], templates.table[proposal["model"]]
        compose(pose, ladder[0]["to_model"], work)
        last, scale = rungs.last, OVERSAMPLING * magnification(work["warp"])
        while last and not ladder[last]["unit"] <= scale:
            last -= 1
        rung = min(rungs.first, last)
        while True:
            template = ladder[rung]
            compose(pose, template["to_model"], work)
            unpack(templates, template, work)
            moved = np.inf
            for step in range(STEPS + 1):
                look(pyramid, probe, work, template["one_colour"], step == 0 or step == 2)
                if step == STEPS or moved < SETTLED:
                    break
                moved = advance(probe, work, PROJECTIVE if rung >= PERSPECTIVE_FROM else AFFINE)
            _keep_pose(work["warp"], template["to_model"], proposal)
            if rung == last:
                break
            rung = last
        measure(probe, work, template, proposal)


@inline
def _keep_pose(warp: Array, to_model: Array, proposal: Record) -> None:
    pose, (a, b, c, d) = proposal["pose"], jacobian(warp, 0.0, 0.0)
    for row in range(3):
        pose[row, 0], pose[row, 1] = warp[row, 0] / to_model[0, 0], warp[row, 1] / to_model[1, 1]
        pose[row, 2] = warp[row, 2] - pose[row, 0] * to_model[0, 2] - pose[row, 1] * to_model[1, 2]
    proposal["size"] = 2 * max(np.hypot(a, c), np.hypot(b, d))
    proposal["perspective"] = np.hypot(warp[2, 0], warp[2, 1]) / warp[2, 2]
    across, down = to_model[0, 0], to_model[1, 1]
    proposal["stretch"], proposal["upright"] = stretch_and_upright(a / across, b / down, c / across, d / down)
