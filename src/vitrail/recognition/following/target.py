"""One object that is being followed: where it goes, and the evidence that it is what it is called."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection
from vitrail.recognition.following.appearance import Patch
from vitrail.recognition.following.examiner import Hypothesis, Judgement
from vitrail.recognition.following.schedule import Moment
from vitrail.recognition.motion import Motion, Place

FORGETTING_SECONDS = 1.0  # in which the weight of a frame falls to 1 / e
FULL_SIZE = 100  # pixels. A frame weighs as the object's area does, up to this size.
MAX_DOUBT = 3.0  # logits below the threshold that one frame can count for
RENAMING_LEAD = 0.25  # in identity, so that a name does not flicker
SETTLED_LEAD = 3.0  # at which a rival name is given up
INCUMBENT_LEAD = 1.0  # with which a name starts against a new rival


class Grade(IntEnum):
    """How well a frame bears an object out."""

    DOUBTFUL = 0  # It looks as before, but does not pass for the model: it is partly hidden, or has changed.
    BLURRED = 1  # The same, in a frame that has lost the detail.
    FIRM = 2  # It passes for the model, if only weakly.


@dataclass(frozen=True, eq=False)
class Observation:
    """An object in one frame."""

    moment: Moment
    judgement: Judgement
    name: str
    logit: float
    grade: Grade
    box: Array
    place: Place
    detection: Detection
    patch: Patch
    pixels: Array  # those in the box, to tell that nothing has changed
    rival: "Observation | None" = None  # the same under the rival name


class Average:
    """A weighted mean that forgets."""

    def __init__(self) -> None:
        self.value = 0.0
        self._weight = 0.0
        self._time = 0.0

    def add(self, value: float, seen: Observation) -> None:
        weight = min(float(seen.place.size), FULL_SIZE) ** 2
        self._weight *= math.exp(-abs(seen.moment.time - self._time) / FORGETTING_SECONDS)
        self._weight += weight
        self._time = seen.moment.time
        self.value += (value - self.value) * weight / self._weight


class Target:
    """The state of one object.

    Attributes:
        last: Its latest observation.
        anchor: Its latest firm one, from which it is looked for.
        belief: The mean of its logits.
        passes: In how many frames it has reached the threshold.
        peak: The highest belief so far, once there were enough passes.
        number: Its track's, or 0 until it is first reported.
        bonus: What a full search adds to a logit, from the other models that it tried at the place.
        runner_up: As the last full search had it.
        rival: Another name that a full search gave it, with a pose in the model's own picture.
    """

    def __init__(self, first: Observation, threshold: float, bonus: float) -> None:
        self.last = first
        self.anchor = first
        self.belief = Average()
        self.passes = 0
        self.peak = -math.inf
        self.number = 0
        self.bonus = bonus
        self.runner_up: tuple[str, float] | None = None
        self.rival: Hypothesis | None = None
        self._threshold = threshold
        self._lead = Average()
        self._in_frame = Motion()
        self._in_scene = Motion()  # with the camera's own motion taken out
        self.add(first)

    @property
    def has_speed(self) -> bool:
        return self._in_frame.is_known

    def expected(self, moment: Moment) -> tuple[Place, Place]:
        """Where it is if it moves steadily through the frame, and if it does so through the scene."""
        in_scene = self._in_scene.predicted(moment.time).shifted(moment.camera)
        return self._in_frame.predicted(moment.time), in_scene

    def cost(self, seen: Observation) -> float:
        """How badly a later observation continues it."""
        time = seen.moment.time
        renamed = np.array(seen.name != self.anchor.name)
        in_scene = self._in_scene.costs(time, seen.place.shifted(-seen.moment.camera), renamed)
        return float(min(self._in_frame.costs(time, seen.place, renamed), in_scene))

    def add(self, seen: Observation) -> None:
        """Take the next observation."""
        self.last = seen
        if seen.grade > Grade.DOUBTFUL:  # What hides an object in part also drags its patch along.
            self._in_frame.add(seen.moment.time, seen.place)
            self._in_scene.add(seen.moment.time, seen.place.shifted(-seen.moment.camera))
        if seen.grade == Grade.FIRM:
            self.anchor = seen
        if seen.grade == Grade.FIRM or (seen.grade == Grade.DOUBTFUL and not self.number):
            logit = max(seen.logit, seen.rival.logit) if seen.rival else seen.logit
            self.belief.add(max(logit, self._threshold - MAX_DOUBT), seen)
            self.passes += logit >= self._threshold
        if seen.rival:
            self._weigh_names(seen, seen.rival)

    def restate(self, better: Observation) -> None:
        """Replace the anchor by another observation of its frame."""
        if self.rival:
            pose = self.anchor.judgement.hypothesis.pose @ self.rival.pose
            self.rival = self.rival._replace(pose=np.linalg.solve(better.judgement.hypothesis.pose, pose))
        self.anchor = self.last = better

    def challenge(self, rival: Hypothesis) -> None:
        """From now on, also try a hypothesis that a search gave for the anchor's frame."""
        own = self.anchor.judgement.hypothesis
        if not self.rival or self.rival[:2] != rival[:2]:
            self._lead = Average()
            self._lead.add(INCUMBENT_LEAD, self.anchor)
        self.rival = rival._replace(pose=np.linalg.solve(own.pose, rival.pose))

    def _weigh_names(self, own: Observation, rival: Observation) -> None:
        lead = own.judgement.checked["identity"][0] - rival.judgement.checked["identity"][0]
        self._lead.add(float(lead), own)
        if self._lead.value > SETTLED_LEAD:
            self.rival = None
        elif self._lead.value < -RENAMING_LEAD:
            self._lead.value = -self._lead.value
            self.anchor = self.last = replace(rival, rival=replace(own, rival=None))
            former = own.judgement.hypothesis
            self.rival = former._replace(pose=np.linalg.solve(rival.judgement.hypothesis.pose, former.pose))
