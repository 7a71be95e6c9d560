"""One frame, and what the verifier says of poses in it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection
from vitrail.recognition.features.pyramid import Pyramid, pyramid_of
from vitrail.recognition.following.schedule import Moment
from vitrail.recognition.geometry import posed
from vitrail.recognition.motion import Place
from vitrail.recognition.options import Options, window_of
from vitrail.recognition.propose.proposals import bare_proposals
from vitrail.recognition.query import Query
from vitrail.recognition.recogniser import Recogniser, flip_of
from vitrail.recognition.results import detection_at
from vitrail.recognition.verify.cascade import aligned, judge, polish
from vitrail.recognition.verify.network import shipped
from vitrail.recognition.verify.refinement import REFINE, SCREEN, Checked, Levels
from vitrail.recognition.verify.scoring import allowed
from vitrail.recognition.verify.suppression import contests

# A coarse template reaches further, but on a fine pattern such as stripes it spoils a pose that was right.
FROM_NEAR = (Levels(REFINE.last, REFINE.last),)
FROM_AFAR = (SCREEN, REFINE)


class Hypothesis(NamedTuple):
    """A model in a pose."""

    model: int
    mirrored: bool  # whether the pose is that of the flipped model
    pose: Array  # (3, 3), to the area that is searched

    def moved(self, origin: Place, destination: Place) -> "Hypothesis":
        """The same, shifted and scaled from one place to another."""
        scale = float(destination.size / origin.size)
        x, y = destination.centre - scale * origin.centre
        return self._replace(pose=np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]]) @ self.pose)


class Judgement(NamedTuple):
    """A hypothesis, aligned and scored."""

    hypothesis: Hypothesis
    checked: Checked  # one record, as an array
    is_allowed: bool

    @property
    def logit(self) -> float:
        return float(self.checked["logit"][0])


class Examiner:
    """Verifies hypotheses in one frame, by the stages that a search ends with."""

    def __init__(self, recogniser: Recogniser, options: Options, picture: Array, moment: Moment) -> None:
        self.moment = moment
        self._recogniser = recogniser
        self._limits = options.limits
        self._picture = picture
        rows, columns = window_of(options.area, picture)
        self._origin = columns.start, rows.start
        self._queries: dict[bool, Query] = {}
        self.area = picture[rows, columns]

    @cached_property
    def pyramid(self) -> Pyramid:
        return pyramid_of(self.area)

    def hypothesis_of(self, found: Detection) -> Hypothesis:
        """What a search of this frame found."""
        pose = np.array([[1, 0, -self._origin[0]], [0, 1, -self._origin[1]], [0, 0, 1]]) @ found.pose
        if found.mirrored:
            pose = pose @ flip_of(self._recogniser.models[found.model])
        return Hypothesis(found.model, found.mirrored, pose)

    def name_of(self, hypothesis: Hypothesis) -> str:
        return self._recogniser.models[hypothesis.model].name

    def hull_of(self, hypothesis: Hypothesis) -> Array:
        """The object's extreme points."""
        return posed(self._side(hypothesis.mirrored).catalogue.hulls[hypothesis.model], hypothesis.pose)

    def judged(self, hypothesis: Hypothesis, stages: Sequence[Levels] = FROM_NEAR) -> Judgement:
        """A hypothesis, aligned from its pose."""
        query = self._query(hypothesis.mirrored)
        checked = bare_proposals([hypothesis.model], hypothesis.pose)
        for levels in stages:
            checked = aligned(query, checked, levels)
        is_allowed = bool(allowed(checked, self._limits)[0])
        checked["logit"] = -np.inf
        if is_allowed:
            judge(query, checked, shipped())
        return Judgement(hypothesis._replace(pose=checked["pose"][0].copy()), checked, is_allowed)

    def survivors(self, judgements: Sequence[Judgement], logits: Sequence[float]) -> set[int]:
        """Which are objects of their own, and no part or second reading of a likelier one."""
        kept: set[int] = set()
        for mirrored, indices in _by_side([judgement.hypothesis for judgement in judgements]).items():
            checked = np.zeros(len(indices), judgements[0].checked.dtype)
            for row, index in enumerate(indices):
                checked[row] = judgements[index].checked[0]
            checked["logit"] = checked["identity"] = [logits[index] for index in indices]
            kept.update(indices[each.rivals[0]] for each in contests(checked, self._side(mirrored).catalogue))
        return kept

    def detection_of(self, judgement: Judgement, is_aligned: bool) -> Detection | None:
        """What users are given, unless it lies outside the frame. An aligned pose is polished first."""
        hypothesis = judgement.hypothesis
        query = self._query(hypothesis.mirrored)
        checked = judgement.checked.copy()
        checked["pose"] = hypothesis.pose
        if is_aligned:
            polish(query, checked, [0])
        model = self._side(hypothesis.mirrored).models[hypothesis.model]
        found = detection_at(checked[0], model, query, self._origin, self._picture, compared=is_aligned)
        return found and self._recogniser.in_plain_terms(found, hypothesis.mirrored)

    def _side(self, mirrored: bool) -> Recogniser:
        return self._recogniser.flipped if mirrored else self._recogniser

    def _query(self, mirrored: bool) -> Query:
        if mirrored not in self._queries:
            catalogue = self._side(mirrored).catalogue
            self._queries[mirrored] = Query(self.pyramid, catalogue, self._limits)
        return self._queries[mirrored]


def _by_side(hypotheses: Sequence[Hypothesis]) -> dict[bool, list[int]]:
    sides: dict[bool, list[int]] = {}
    for index, hypothesis in enumerate(hypotheses):
        sides.setdefault(hypothesis.mirrored, []).append(index)
    return sides
