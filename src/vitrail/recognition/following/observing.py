"""Finding known objects again in one frame, each near its predicted place."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.parallel import thread_map
from vitrail.recognition.following.appearance import Recurrence, patch_of, recurrence
from vitrail.recognition.following.examiner import FROM_AFAR, Examiner, Judgement
from vitrail.recognition.following.target import Grade, Observation, Target
from vitrail.recognition.geometry import boxes_around, overlaps
from vitrail.recognition.motion import Place, place_around

# In an object's own sizes:
REACH = 0.75  # around a predicted place, within which its patch is looked for
FIRST_REACH = 1.5  # the same while its speed is unknown
NEAR = 0.15  # within which two places lead to one alignment

SETBACK = 1.5  # logits below the last frame's, from which a second alignment is tried
COLLAPSE = 5.0  # the same, from which a look-alike may have taken its place, as on a screen
SLACK = 5.5  # logits below the threshold at which an object that looks as before still passes for its model
ALIKE = 0.6  # the correlation from which it looks as before
BLURRED = 0.8  # of its former sharpness
ONE_PLACE = 0.6  # intersection over union of the boxes of two observations of one object
MIN_IN_FRAME = 0.5  # of an object's box, for its patch alone to hold it
UNCHANGED = 2  # grey levels
CROWD = 4  # moving objects, from which threads pay


class Contender(NamedTuple):
    """What may be a target in this frame."""

    target: Target
    judgement: Judgement
    grade: Grade
    box: Array
    miss: float  # from the nearer predicted place, in the object's sizes
    unseen: float  # seconds since the target's anchor


def observe(
    targets: Sequence[Target], frame: Examiner, threshold: float, threads: int | None
) -> dict[Target, Observation]:
    """Each target that the frame shows, and how."""
    still = {target: seen for target in targets if (seen := _unchanged(target, frame))}
    moving = [target for target in targets if target not in still]
    with thread_map(threads if len(moving) >= CROWD else 1) as parallel_map:
        candidates = parallel_map(lambda target: _candidates(target, frame, threshold), moving)
        chosen = _assigned(itertools.chain(*candidates), [seen.box for seen in still.values()], threshold)
        observations = parallel_map(lambda each: _observed(each, frame), chosen)
    moved = {each.target: seen for each, seen in zip(chosen, observations, strict=True) if seen}
    return _without_parts(still | moved, frame)


def observation_of(judgement: Judgement, grade: Grade, bonus: float, frame: Examiner) -> Observation | None:
    """A judgement with all that is kept of it, unless it lies outside the frame."""
    found = frame.detection_of(judgement, is_aligned=grade == Grade.FIRM)
    if found is None:
        return None
    hull = frame.hull_of(judgement.hypothesis)
    box = boxes_around(hull)
    place = place_around(hull)
    patch = patch_of(frame.pyramid, hull, place)
    pixels = _within(box, frame).copy()
    logit = judgement.logit + bonus
    return Observation(frame.moment, judgement, found.name, logit, grade, box, place, found, patch, pixels)


def _within(box: Array, frame: Examiner) -> Array:
    x0, y0, x1, y1 = np.rint(box).clip(0).astype(int).tolist()
    return frame.area[y0:y1, x0:x1]


def _unchanged(target: Target, frame: Examiner) -> Observation | None:
    """The target's anchor once more, if its pixels are the same, as they mostly are on a screen."""
    anchor = target.anchor
    pixels = _within(anchor.box, frame)
    if not pixels.size or pixels.shape != anchor.pixels.shape or (target.rival and not anchor.rival):
        return None
    if cv2.norm(pixels, anchor.pixels, cv2.NORM_INF) > UNCHANGED:
        return None
    return replace(
        anchor, moment=frame.moment, rival=anchor.rival and replace(anchor.rival, moment=frame.moment)
    )


def _candidates(target: Target, frame: Examiner, threshold: float) -> list[Contender]:
    graded = (_graded(target, start, frame, threshold) for start in _starts(target, frame))
    return [each for each in graded if each]


def _starts(target: Target, frame: Examiner) -> list[Recurrence]:
    """The places to align from: where its patch fits, and where it is expected, if that is elsewhere."""
    reach = REACH if target.has_speed else FIRST_REACH
    expected = [place for place in target.expected(frame.moment) if _is_at_hand(place, frame)]
    if len(expected) == 2 and _distance(*expected) < reach / 2:
        expected.pop()
    patch = target.anchor.patch
    starts: list[Recurrence] = []
    for radius, place in itertools.product((reach, NEAR), expected):
        if radius == reach or all(_distance(place, other.place) > 2 * NEAR for other in starts):
            start = recurrence(patch, frame.pyramid, place, radius)
            if all(_distance(start.place, other.place) > NEAR for other in starts):
                starts.append(start)
    return starts


def _is_at_hand(place: Place, frame: Examiner) -> bool:
    beyond = np.maximum(-place.centre, place.centre - frame.area.shape[1::-1])
    return bool(beyond.max() < place.size / 2)


def _distance(one: Place, other: Place) -> float:
    return float(np.hypot(*(one.centre - other.centre)) / one.size)


def _graded(target: Target, start: Recurrence, frame: Examiner, threshold: float) -> Contender | None:
    """What alignment from one start amounts to. If it fails, the start itself may hold the object."""
    carried = target.anchor.judgement.hypothesis.moved(target.anchor.place, start.place)
    judgement = frame.judged(carried)
    if judgement.logit < target.anchor.judgement.logit - SETBACK:
        judgement = max(judgement, frame.judged(carried, FROM_AFAR), key=lambda each: each.logit)
    box = boxes_around(frame.hull_of(carried))
    logit = judgement.logit + target.bonus
    looks_alike = start.correlation >= ALIKE
    miss = min(_distance(place, start.place) for place in target.expected(frame.moment))
    unseen = abs(frame.moment.time - target.anchor.moment.time)
    is_sharp = start.sharpness >= BLURRED
    has_changed = looks_alike and is_sharp and judgement.logit < target.anchor.judgement.logit - COLLAPSE
    if logit >= threshold - SLACK and not has_changed:
        aligned = boxes_around(frame.hull_of(judgement.hypothesis))
        if logit >= max(threshold, 0) or (looks_alike and overlaps(box, aligned) > ONE_PLACE):
            return Contender(target, judgement, Grade.FIRM, aligned, miss, unseen)
    in_frame = overlaps(box, np.array([0, 0, *frame.area.shape[1::-1]]), of_box=True)
    if not looks_alike or in_frame < MIN_IN_FRAME or frame.moment.cut:
        return None
    grade = Grade.DOUBTFUL if is_sharp else Grade.BLURRED
    return Contender(target, judgement._replace(hypothesis=carried), grade, box, miss, unseen)


def _assigned(candidates: Iterable[Contender], taken: list[Array], threshold: float) -> list[Contender]:
    """One place for each target, and one target for each place.

    Where two alike objects cross, the place goes to the one that was last seen, and then to the nearer.
    """

    def rank(each: Contender) -> tuple[bool, bool, float, float]:
        return each.grade < Grade.FIRM, each.target.peak < threshold, each.unseen, each.miss

    chosen: dict[Target, Contender] = {}
    for each in sorted(candidates, key=rank):
        if each.target not in chosen and not (
            taken and overlaps(each.box, np.array(taken)).max() > ONE_PLACE
        ):
            chosen[each.target] = each
            taken.append(each.box)
    return list(chosen.values())


def _observed(chosen: Contender, frame: Examiner) -> Observation | None:
    """The observation, and the same under the target's rival name."""
    target = chosen.target
    seen = observation_of(chosen.judgement, chosen.grade, target.bonus, frame)
    if not (seen and target.rival and seen.grade == Grade.FIRM):
        return seen
    rival = frame.judged(target.rival._replace(pose=seen.judgement.hypothesis.pose @ target.rival.pose))
    return (
        replace(seen, rival=observation_of(rival, Grade.FIRM, target.bonus, frame))
        if rival.is_allowed
        else seen
    )


def _without_parts(seen: dict[Target, Observation], frame: Examiner) -> dict[Target, Observation]:
    """Suppress as a search does: a part that came into view first yields to its whole."""
    boxes = np.array([each.box for each in seen.values()])
    touching = [target for target, own in seen.items() if np.count_nonzero(overlaps(own.box, boxes)) > 1]
    firm = [target for target in touching if seen[target].grade == Grade.FIRM]
    logits = [max(seen[target].logit, target.peak) for target in firm]
    kept = frame.survivors([seen[target].judgement for target in firm], logits)
    beaten = {target for index, target in enumerate(firm) if index not in kept}
    return {target: own for target, own in seen.items() if target not in beaten}
