"""The objects of one video, frame by frame: following them, taking up new ones, and deciding which count."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.following.examiner import Examiner, Hypothesis
from vitrail.recognition.following.observing import observation_of, observe
from vitrail.recognition.following.schedule import SEARCH_SECONDS, Moment
from vitrail.recognition.following.target import Grade, Observation, Target
from vitrail.recognition.geometry import boxes_around, overlaps
from vitrail.recognition.motion import NEVER, cheapest_links
from vitrail.recognition.options import Method, Options
from vitrail.recognition.recogniser import Recogniser
from vitrail.recognition.results import confidence_of

HINDSIGHT_SECONDS = 0.5  # for which frames are held, so that a new object can be followed back through them
HINDSIGHT_FRAMES = 24
PATIENCE_SECONDS = 1.5  # for which an object may go without a firm observation
PATIENCE_FRAMES = 3  # or for this many frames, if that is longer
GRACE_SECONDS = 0.2  # for which an object on trial may go so
MAX_PASSES = 3  # frames in which an object must reach the threshold before it counts
PASSING_SECONDS = 0.16  # or as many as last this long, if those are fewer
SAME_OBJECT = 0.5  # intersection over union of two boxes in one frame
LEAST_CONFIDENCE = 0.05  # Below it, clutter passes, and all of it would be followed.
# In logits:
SEED_SLACK = 1.0  # below the threshold, from which what a search finds is followed on trial
TRIAL_SLACK = 1.5  # the same, at which a belief ends that trial
MAX_BONUS = 2.0
SURE = 2.5  # from which another name at an object's place is another object
MAX_LOGIT = 20.0


@dataclass(eq=False)
class _Frame:
    """A recent frame, and what has been seen in it so far."""

    picture: Array
    moment: Moment
    seen: dict[Target, Observation] = field(default_factory=dict)

    def occupant(self, box: Array) -> Target | None:
        """The target that is observed in about this box."""
        if not self.seen:
            return None
        shares = overlaps(box, np.array([seen.box for seen in self.seen.values()]))
        return list(self.seen)[shares.argmax()] if shares.max() > SAME_OBJECT else None


def can_follow(options: Options) -> bool:
    """Whether these options leave something to follow by: scores from pixels, and a threshold for them."""
    return options.min_confidence >= LEAST_CONFIDENCE and (options.method or Method()).verification


def seed_options(options: Options) -> Options:
    """The options for searching key frames, which may happen to be poor ones."""
    return replace(options, min_confidence=confidence_of(_logit_of(options.min_confidence) - SEED_SLACK))


class Pursuit:
    """Takes a video's frames in order, and gives each one's detections.

    With `hindsight`, a frame is given half a second late, and so with all that was learned since.
    """

    def __init__(self, recogniser: Recogniser, options: Options, *, hindsight: bool) -> None:
        self._recogniser = recogniser
        self._options = options
        self._hindsight = hindsight
        self._threshold = _logit_of(options.min_confidence)
        self._targets: list[Target] = []
        self._recent: deque[_Frame] = deque()
        self._shot_length = 0  # frames
        self._tracks = 0

    def add(self, picture: Array, moment: Moment, seeds: Iterable[Detection] = ()) -> list[Detections]:
        """Take a frame and what a search found in it, if there was one. Return those that are settled."""
        settled = self.finish() if moment.cut else []
        frame = _Frame(picture, moment)
        examiner = self._examiner(frame)
        frame.seen = observe(self._targets, examiner, self._threshold, self._options.threads)
        for target, seen in frame.seen.items():
            target.add(seen)
        if moment.cut:
            self._targets = [target for target in self._targets if target in frame.seen]
        self._recent.append(frame)
        self._shot_length += 1
        self._take_up(seeds, examiner)
        self._promote(
            min(math.ceil(PASSING_SECONDS / moment.step), MAX_PASSES) if moment.step else MAX_PASSES
        )
        self._targets = [target for target in self._targets if self._is_alive(target, moment)]
        while len(self._recent) > 1 and self._is_due(self._recent[0], moment):
            oldest = self._recent.popleft()
            settled += [self._reported(oldest)] if self._hindsight else []
        return settled if self._hindsight else [self._reported(frame)]

    def finish(self) -> list[Detections]:
        """End the shot, and return the frames that were still held."""
        self._promote(min(self._shot_length, MAX_PASSES))
        settled = [self._reported(frame) for frame in self._recent] if self._hindsight else []
        self._recent.clear()
        self._shot_length = 0
        return settled

    def _examiner(self, frame: _Frame) -> Examiner:
        return Examiner(self._recogniser, self._options, frame.picture, frame.moment)

    def _is_due(self, frame: _Frame, now: Moment) -> bool:
        return now.time - frame.moment.time > HINDSIGHT_SECONDS or len(self._recent) > HINDSIGHT_FRAMES

    def _promote(self, passes: int) -> None:
        for target in self._targets:
            if target.passes >= passes:
                target.peak = max(target.peak, target.belief.value)

    def _is_alive(self, target: Target, now: Moment) -> bool:
        unseen = now.time - target.anchor.moment.time
        if target.peak >= self._threshold:
            return unseen <= max(PATIENCE_SECONDS, PATIENCE_FRAMES * now.step)
        return unseen <= max(GRACE_SECONDS, now.step) and target.belief.value > self._threshold - TRIAL_SLACK

    def _take_up(self, seeds: Iterable[Detection], examiner: Examiner) -> None:
        """Let each thing that a search found bear on the target at its place, or else be followed back."""
        frame = self._recent[-1]
        scouts = []
        for seed in seeds:
            hypothesis = examiner.hypothesis_of(seed)
            target = frame.occupant(boxes_around(examiner.hull_of(hypothesis)))
            if target and frame.seen[target].grade == Grade.FIRM:
                if target.number or _agrees(target, seed) or target.belief.value > _logit_of(seed.confidence):
                    self._compare(target, seed, hypothesis, examiner)
                    continue
                self._forget(target)
            judgement = examiner.judged(hypothesis)
            bonus = _bounded(_logit_of(seed.confidence) - judgement.logit)
            if judgement.is_allowed and (seen := observation_of(judgement, Grade.FIRM, bonus, examiner)):
                scouts.append(Target(seen, self._threshold, bonus))
                scouts[-1].runner_up = seed.runner_up
        if scouts:
            self._join(self._followed_back(scouts))

    def _forget(self, target: Target) -> None:
        self._targets.remove(target)
        for frame in self._recent:
            frame.seen.pop(target, None)

    def _compare(self, target: Target, seed: Detection, hypothesis: Hypothesis, examiner: Examiner) -> None:
        if not _agrees(target, seed):
            target.challenge(hypothesis)
            return
        own = target.anchor
        judgement = examiner.judged(hypothesis)
        # Alignment creeps on an object that is printed unlike its model, and never tries another rotation.
        if judgement.logit > own.judgement.logit:
            own = observation_of(judgement, Grade.FIRM, target.bonus, examiner) or own
            self._recent[-1].seen[target] = own
            target.restate(own)
        target.bonus = (target.bonus + _bounded(_logit_of(seed.confidence) - own.judgement.logit)) / 2
        target.runner_up = seed.runner_up

    def _followed_back(self, scouts: list[Target]) -> dict[Target, list[Observation]]:
        """Each scout's observations, the latest first, as far back as it is seen and no target is."""
        trails = {scout: [scout.anchor] for scout in scouts}
        for frame in list(self._recent)[-2::-1]:
            if not scouts:
                break
            found = observe(scouts, self._examiner(frame), self._threshold, self._options.threads)
            scouts = []
            for scout, seen in found.items():
                occupant = frame.occupant(seen.box)
                if not (occupant and frame.seen[occupant].grade == Grade.FIRM):
                    scout.add(seen)
                    trails[scout].append(seen)
                    scouts.append(scout)
        return trails

    def _join(self, trails: dict[Target, list[Observation]]) -> None:
        """Let each trail go on from a target that was lost, or start a new one."""
        lost = [target for target in self._targets if target.anchor.moment is not self._recent[-1].moment]
        costs = [[_link_cost(target, trail) for trail in trails.values()] for target in lost]
        links = cheapest_links(np.reshape(costs, (len(lost), len(trails))))
        for index, (scout, trail) in enumerate(trails.items()):
            if index in links:
                target = lost[links[index]]
                trail = _after(target, trail)
                target.bonus = scout.bonus
                target.rival = None
            else:
                while trail[-1].grade == Grade.DOUBTFUL:
                    trail.pop()
                target = Target(trail[-1], self._threshold, scout.bonus)
                self._targets.append(target)
            target.runner_up = scout.runner_up
            for frame, seen in list(zip(reversed(self._recent), trail, strict=False))[::-1]:
                occupant = frame.occupant(seen.box)
                if occupant:
                    del frame.seen[occupant]
                frame.seen[target] = seen
                if seen is not target.last:
                    target.add(seen)

    def _reported(self, frame: _Frame) -> Detections:
        items = []
        for target, seen in frame.seen.items():
            if not self._counts(target, seen):
                continue
            if not target.number:
                self._tracks += 1
                target.number = self._tracks
            if seen.rival and seen.rival.name == target.anchor.name != seen.name:
                seen = replace(seen.rival, rival=seen)
            confidence = max(
                confidence_of(max(seen.logit, target.belief.value)), self._options.min_confidence
            )
            runner_up = target.runner_up
            if seen.rival and seen.rival.name != seen.name:
                runner_up = seen.rival.name, min(confidence_of(seen.rival.logit), confidence)
            elif runner_up and runner_up[0] == seen.name:
                runner_up = None
            items.append(
                replace(seen.detection, confidence=confidence, runner_up=runner_up, track=target.number)
            )
        items.sort(key=lambda found: (-found.confidence, found.track))
        height, width = frame.picture.shape[:2]
        return Detections(tuple(items), (width, height), classes=list(self._recogniser.names))

    def _counts(self, target: Target, seen: Observation) -> bool:
        """A doubtful observation needs a firm one after it or, with no hindsight, shortly before it."""
        if not target.number and min(target.peak, target.belief.value) < self._threshold:
            return False
        since_firm = seen.moment.time - target.anchor.moment.time
        return seen.grade > Grade.DOUBTFUL or since_firm <= (0 if self._hindsight else SEARCH_SECONDS)


def _agrees(target: Target, seed: Detection) -> bool:
    return seed.name == target.anchor.name and seed.mirrored == target.anchor.judgement.hypothesis.mirrored


def _after(target: Target, trail: Sequence[Observation]) -> list[Observation]:
    return [seen for seen in trail if seen.moment.time > target.anchor.moment.time]


def _link_cost(target: Target, trail: Sequence[Observation]) -> float:
    if trail[0].name != target.anchor.name and target.anchor.logit > SURE:
        return NEVER
    firm = [seen for seen in trail if seen.grade == Grade.FIRM]
    later = _after(target, firm)
    return target.cost(later[-1]) if len(later) == len(firm) else NEVER  # No object is at two places at once.


def _bounded(bonus: float) -> float:
    return min(max(bonus, -MAX_BONUS), MAX_BONUS)


def _logit_of(confidence: float) -> float:
    least = confidence_of(-MAX_LOGIT)
    return math.log(max(confidence, least) / max(1 - confidence, least))
