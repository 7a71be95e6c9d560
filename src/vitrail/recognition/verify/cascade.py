"""The stages that look at pixels: which poses are verified, and how finely."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.parallel import serially
from vitrail.recognition.geometry import MIRRORS, reflections
from vitrail.recognition.propose.proposals import Proposals, Support
from vitrail.recognition.query import TASKS, Budget, Query
from vitrail.recognition.verify.refinement import POLISH, REFINE, SCREEN, Rungs, refine, unchecked
from vitrail.recognition.verify.scoring import (
    PRESENCE,
    SCREENING,
    likeness,
    objections,
    overruled,
    rate,
    rate_unverified,
)
from vitrail.recognition.verify.suppression import Winner, compete, shortlist

REFINED = Budget(30, -3.0, 1500)  # by their odds after screening
LOOKS = Budget(4, -4.0, 60)  # places that get a second look
FIRST_RIVALS, SECOND_RIVALS = 4, 8  # poses refined at one place
MIRROR_LEAD = 4.0  # log odds
POLISH_BAR = -2.0  # log odds
POLISH_FROM = 80  # pixels


class Verdicts(NamedTuple):
    """What verification made of some poses."""

    checked: Array  # those that passed screening, aligned and scored
    winners: list[Winner]


def verify(query: Query, proposals: Proposals, support: Support | None = None) -> Verdicts:
    """Judge bare poses on the pixels. The support of a graph is one more input, if there is one."""
    checked = check(query, proposals, support)
    if support and query.method.second_look:
        best = checked.take(shortlist(checked, query.catalogue, 1))
        rivals = support.relabel(best[: LOOKS.count(best["odds"], query.pyramid)])
        checked = joined([checked, check(query, rivals, support, SECOND_RIVALS)])
    winners = compete(checked, query.catalogue, objections(checked, query.limits.colour))
    winners = without_mirror_images(query, checked, winners)
    polish(query, checked, winners)
    return Verdicts(checked, winners)


def unverified(query: Query, proposals: Proposals) -> Verdicts:
    """The verdicts of the graph alone."""
    rated = rate_unverified(unchecked(proposals))
    return Verdicts(rated, compete(rated, query.catalogue, np.zeros(len(rated))))


def check(query: Query, proposals: Array, support: Support | None, rivals: int = FIRST_RIVALS) -> Array:
    """Screen poses on a coarse template, then align and rate the best few at each place."""
    screened = _verified(query, proposals, SCREEN)
    rate(screened, query.limits, SCREENING)
    order = shortlist(screened, query.catalogue, rivals)
    promising = screened.take(order[: REFINED.count(screened["odds"][order], query.pyramid)])
    checked = _verified(query, promising, REFINE)
    if support:
        support.gather(checked)
    rate(checked, query.limits, PRESENCE)
    scales = _scales(query, checked)
    checked["odds"][(scales < query.limits.min_scale) | (scales > query.limits.max_scale)] = -np.inf
    return checked


def _scales(query: Query, checked: Array) -> Array:
    """Scene pixels to a model pixel, at the middle of each model."""
    middles = query.catalogue.hulls[checked["model"]].mean(axis=1)
    with np.errstate(all="ignore"):
        depths = (checked["pose"][:, 2, :2] * middles).sum(axis=1) + checked["pose"][:, 2, 2]
        scales: Array = np.sqrt(np.abs(np.linalg.det(checked["pose"]) / depths**3))
    return scales


def without_mirror_images(query: Query, checked: Array, winners: list[Winner]) -> list[Winner]:
    """Overrule each likely winner whose mirror image fits the scene clearly better."""
    likely = [winner for winner in winners if winner.odds > 0]
    if not likely:
        return winners
    originals = checked.take([winner.pose for winner in likely])
    images = np.repeat(originals, len(MIRRORS))
    images["pose"] = images["pose"] @ reflections(query.catalogue.hulls[originals["model"]]).reshape(-1, 3, 3)
    images = _verified(query, images, SCREEN)
    closest = likeness(images).reshape(-1, len(MIRRORS)).argmax(1) + len(MIRRORS) * np.arange(len(likely))
    mirrored = likeness(_verified(query, images.take(closest), REFINE)) > likeness(originals) + MIRROR_LEAD
    judged = [
        w._replace(odds=overruled(w.odds, float(lost))) for w, lost in zip(likely, mirrored, strict=True)
    ]
    return sorted(judged + winners[len(likely) :], key=lambda winner: -winner.odds)


def polish(query: Query, checked: Array, winners: list[Winner]) -> None:
    """Make the poses of large, likely winners more exact, in place."""
    chosen = np.array(
        [w.pose for w in winners if w.odds > POLISH_BAR and checked["size"][w.pose] > POLISH_FROM]
    )
    if len(chosen):
        polished = _verified(query, checked.take(chosen), POLISH)
        rate(polished, query.limits, SCREENING)
        sound = np.isfinite(polished["odds"])
        checked["pose"][chosen[sound]] = polished["pose"][sound]


def _verified(query: Query, proposals: Array, rungs: Rungs) -> Array:
    proposals = unchecked(proposals)
    parts = np.array_split(
        proposals, 1 if query.parallel_map is serially else max(1, min(len(proposals) // 2, TASKS))
    )
    query.parallel_map(lambda part: refine(part, query.catalogue.templates, query.pyramid, rungs), parts)
    return proposals
