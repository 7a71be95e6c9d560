"""Aligning poses on pixels, from coarse templates to fine."""

from typing import NamedTuple, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, vector_kernel
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.geometry import jacobian, stretch_and_upright
from vitrail.recognition.models.templates import Templates
from vitrail.recognition.propose.proposals import PROPOSAL, Proposals
from vitrail.recognition.verify.alignment import AFFINE, PROJECTIVE, RIGID, gauss_newton_step
from vitrail.recognition.verify.measures import MEASURES, measure
from vitrail.recognition.verify.photometry import magnification, warp_and_fit
from vitrail.recognition.verify.workspace import compose, unpack, workspace

PERSPECTIVE_FROM = 1800  # pixels in a template that can bear a homography
OVERSAMPLING = 1.15  # template pixels per scene pixel, at most

CHECKED = np.dtype(
    [
        *((name, PROPOSAL[name]) for name in PROPOSAL.names or ()),
        ("size", "f4"),  # pixels along the longer side
        ("scale", "f4"),  # scene pixels to a model's pixel
        ("mirrored", "?"),  # then the next two are those of the pose without its reflection
        ("stretch", "f4"),
        ("upright", "f4"),
        ("perspective", "f4"),
        *((name, "f4") for name in MEASURES),
        ("promise", "f4"),  # a logit from the measures alone; -inf for a pose that is not allowed
        ("errors", "f4", 3),  # of its comparison
        ("same", "f4"),  # the network's logit that this is the model
        ("kin", "f4"),  # and that it is the model or a look-alike
        ("logit", "f4"),  # that this is the model, from all of those
        ("identity", "f4"),  # the same against its rivals at one place, up to a constant
    ],
    align=True,
)
Checked: TypeAlias = Array  # records of CHECKED


class Levels(NamedTuple):
    """Which of a model's templates to align, as far as the object is large enough to fill them."""

    first: int
    last: int
    tolerance: float = 0.12  # template pixels: a smaller step ends a level
    steps: int = 5  # at each level, at most


SCREEN = Levels(1, 1)
REFINE = Levels(2, 4)
IN_PLACE = Levels(4, 4, steps=0)


def unchecked(proposals: Proposals) -> Checked:
    """Copies of proposals, with room for what verification finds."""
    records = np.zeros(len(proposals), CHECKED)
    for name in proposals.dtype.names or ():
        records[name] = proposals[name]
    return records


def refine(
    checked: Checked, templates: Templates, pyramid: Pyramid, levels: Levels, rigid: bool = False
) -> None:
    """Align poses in place, and fill in how well each then agrees with the scene."""
    _refine(checked, templates, pyramid, levels, rigid, *workspace())


@vector_kernel
def _refine(
    checked: Checked,
    templates: Templates,
    pyramid: Pyramid,
    levels: Levels,
    rigid: bool,
    probes: Array,
    works: Array,
) -> None:
    probe = probes[0]
    work = works[0]
    for found in checked:
        own = templates.table[found["model"]]
        if rigid:
            _make_rigid(found["pose"], own[0]["to_model"])
        compose(found["pose"], own[0]["to_model"], work)
        finest = OVERSAMPLING * magnification(work["warp"])
        last = levels.last
        while last and not own[last]["unit"] <= finest:
            last -= 1
        level = min(levels.first, last)
        while True:
            unpack(templates, own[level], found["pose"], work)
            freedom = RIGID if rigid else PROJECTIVE if work["count"] >= PERSPECTIVE_FROM else AFFINE
            moved = np.inf
            for step in range(levels.steps + 1):
                warp_and_fit(pyramid, probe, work, step == 0 or step == 2)
                if step == levels.steps or moved < levels.tolerance:
                    break
                moved = gauss_newton_step(probe, work, freedom)
            _keep_pose(work["warp"], own[level]["to_model"], rigid, found)
            if level == last:
                break
            level = last
        measure(pyramid, probe, work, found)


@inline
def _make_rigid(pose: Array, to_model: Array) -> None:
    """Replace a pose by the similarity that is nearest at the middle of the model."""
    x = to_model[0, 2]
    y = to_model[1, 2]
    a, b, c, d = jacobian(pose, x, y)
    cos = (a + d) / 2
    sin = (c - b) / 2
    distance = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
    pose[0, 2] = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) / distance - cos * x + sin * y
    pose[1, 2] = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) / distance - sin * x - cos * y
    pose[0, 0] = pose[1, 1] = cos
    pose[0, 1] = -sin
    pose[1, 0] = sin
    pose[2, 0] = pose[2, 1] = 0
    pose[2, 2] = 1


@inline
def _keep_pose(warp: Array, to_model: Array, rigid: bool, found: Record) -> None:
    pose = found["pose"]
    across = to_model[0, 0]
    down = to_model[1, 1]
    for row in range(3):
        pose[row, 0] = warp[row, 0] / across
        pose[row, 1] = warp[row, 1] / down
        pose[row, 2] = warp[row, 2] - pose[row, 0] * to_model[0, 2] - pose[row, 1] * to_model[1, 2]
    if rigid:  # A template's pixels are not quite square.
        _make_rigid(pose, to_model)
    a, b, c, d = jacobian(pose, to_model[0, 2], to_model[1, 2])
    found["size"] = 2 * max(across * np.hypot(a, c), down * np.hypot(b, d))
    found["scale"] = np.sqrt(abs(a * d - b * c))
    found["perspective"] = np.hypot(warp[2, 0], warp[2, 1]) / warp[2, 2]
    found["mirrored"] = a * d < b * c
    flip = -1.0 if found["mirrored"] else 1.0
    found["stretch"], found["upright"] = stretch_and_upright(flip * a, b, flip * c, d)
