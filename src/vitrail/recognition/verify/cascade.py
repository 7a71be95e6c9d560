"""The stages that look at pixels. Each spends more on fewer poses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.parallel import serially
from vitrail.recognition.geometry import MAX_STRETCH, reflections
from vitrail.recognition.models.templates import BLUR, MARGIN, template_of
from vitrail.recognition.options import Limits
from vitrail.recognition.propose.proposals import Proposals, Support
from vitrail.recognition.query import TASKS, Budget, Query
from vitrail.recognition.verify.comparison import Comparison, compare, detail_sides
from vitrail.recognition.verify.network import Weights
from vitrail.recognition.verify.refinement import IN_PLACE, REFINE, SCREEN, Checked, Levels, refine, unchecked
from vitrail.recognition.verify.scoring import (
    MIN_SIZE,
    Terms,
    allowed,
    error_terms,
    graph_terms,
    pixel_terms,
    table,
    verdict_terms,
)
from vitrail.recognition.verify.suppression import Winner, shortlist, suppress

# How many poses go on, by their promise.
REFINED = Budget(30, -4.0, 3000)
SECOND_LOOKS = Budget(4, -3.0, 60)
JUDGED = Budget(10, -3.0, 2500)
SIZE_CREDIT = 1.5  # towards those bars, for each factor of e above CREDITED_FROM: large poses are few
CREDITED_FROM = 50  # pixels
FIRST_RIVALS = 3  # poses that go on at one place, beside the best
SECOND_RIVALS = 6
JUDGED_RIVALS = 3
POLISH = Levels(0, 0, 0.01)
POLISH_BAR = -1.0  # logit
NEARLY_RIGID = 0.1  # stretch
# Times the residual of a free pose that a rigid one may leave and still be preferred, by the stretch.
RIGID_SLACK = ((0.02, 0.04), (1.6, 1.1))
EXACT = 4.0  # the least logit of a copy that is the model pixel for pixel
DOUBTED = 3.0  # the network's logit
MIRROR_AXES = 12  # close enough for alignment to reach any between them
MIRROR_LEAD = 4.5  # in that logit, at which a mirror image is as likely as the object
GRAPH_BAR = 5.0  # the score at which a pose is as likely as not, if no pixels are looked at


class Verdicts(NamedTuple):
    """What verification made of some poses."""

    checked: Checked  # those that the network judged
    winners: list[Winner]


def verify(query: Query, proposals: Proposals, support: Support | None, weights: Weights) -> Verdicts:
    """Judge bare poses on the pixels. The support of a graph is one more input, if there is one."""
    rough = refined(query, proposals.compress(~proposals["exact"]), support, weights)
    checked = _best(query, _with_exact_copies(query, rough, proposals, support), JUDGED_RIVALS, JUDGED)
    judge(query, checked, weights)
    settle_exact_copies(checked)
    winners = suppress(checked, query.catalogue, weights.arrays["rivalry"])
    winners = _without_mirror_images(query, checked, winners, weights)
    polish(
        query,
        checked,
        [
            winner.pose
            for winner in winners
            if winner.logit > POLISH_BAR and not checked["exact"][winner.pose]
        ],
    )
    return Verdicts(checked, winners)


def unverified(query: Query, proposals: Proposals) -> Verdicts:
    """The verdicts of the graph alone."""
    checked = unchecked(proposals)
    checked["logit"] = checked["identity"] = (checked["score"] - GRAPH_BAR) / 2
    return Verdicts(checked, suppress(checked, query.catalogue, np.zeros(2)))


def refined(query: Query, proposals: Proposals, support: Support | None, weights: Weights) -> Checked:
    """The poses that pass screening, finely aligned, with their promise."""
    checked = _screen_and_refine(query, proposals, support, weights, FIRST_RIVALS)
    if support and query.method.second_look:
        rivals = support.relabel(_best(query, checked, 0, SECOND_LOOKS))
        checked = joined([checked, _screen_and_refine(query, rivals, support, weights, SECOND_RIVALS)])
    return checked


def _with_exact_copies(
    query: Query, checked: Checked, proposals: Proposals, support: Support | None
) -> Checked:
    """An exact copy is where it is, however little it shows. Alignment could only move it away."""
    if not proposals["exact"].any():
        return checked
    copies = aligned(query, proposals.compress(proposals["exact"]), IN_PLACE)
    if support:
        support.gather(copies)
    copies["promise"] = np.where(
        allowed(copies, query.limits), checked["promise"].max(initial=EXACT) + 1, -np.inf
    )
    return joined([copies, checked])


def _screen_and_refine(
    query: Query, proposals: Proposals, support: Support | None, weights: Weights, rivals: int
) -> Checked:
    screened = aligned(query, proposals, SCREEN)
    _rate(query, screened, weights, "screening")
    checked = aligned(query, _best(query, screened, rivals, REFINED), REFINE)
    if support:
        support.gather(checked)
    _rate(query, checked, weights, "triage")
    return checked


def aligned(query: Query, proposals: Proposals, levels: Levels) -> Checked:
    """Copies of the proposals, aligned and measured."""
    checked = unchecked(proposals)
    templates = query.catalogue.templates
    count = 1 if query.parallel_map is serially else max(1, min(len(checked) // 2, TASKS))
    parts = np.array_split(checked, count)
    query.parallel_map(lambda part: refine(part, templates, query.pyramid, levels, query.limits.rigid), parts)
    return checked


def terms_of(query: Query, checked: Checked) -> Terms:
    """The `pixel_terms` of poses in this query."""
    return pixel_terms(checked, query.in_colour, query.limits.colour)


def comparison_of(query: Query, found: Checked) -> Comparison:
    """What the network is shown of one pose."""
    foreground = query.catalogue.foregrounds[found["model"]]
    pyramid = query.pyramid if query.limits.colour or foreground.one_colour else query.grey_pyramid
    return compare(foreground, found, pyramid, query.in_colour)


def _rate(query: Query, checked: Checked, weights: Weights, stage: str) -> None:
    logits = weights.perceptron(stage, table(terms_of(query, checked), graph_terms(checked)))
    checked["promise"] = np.where(allowed(checked, query.limits), logits[:, 0], -np.inf)


def _best(query: Query, checked: Checked, rivals: int, budget: Budget) -> Checked:
    checked = checked.take(shortlist(checked, query.catalogue, rivals))
    priority = checked["promise"] + SIZE_CREDIT * np.log(np.maximum(checked["size"] / CREDITED_FROM, 1))
    likely = int((checked["promise"] > 0).sum()) if rivals else 0  # No cap on work drops those.
    return checked.take(
        np.argsort(-priority, kind="stable")[: max(likely, budget.count(priority, query.pyramid))]
    )


def judge(query: Query, checked: Checked, weights: Weights) -> None:
    """Fill in the network's logits for aligned poses, and the last stage's."""

    def read(found: Checked) -> tuple[Array, tuple[float, ...]]:
        comparison = comparison_of(query, found)
        pools = [weights.pooled(comparison.overview), weights.pooled(comparison.close_up)]
        return np.concatenate(pools), comparison.errors

    if not len(checked):
        return
    pools, checked["errors"] = zip(*query.parallel_map(read, list(checked)), strict=True)
    terms = terms_of(query, checked)
    checked["promise"] = weights.perceptron("triage", table(terms, graph_terms(np.zeros_like(checked))))[:, 0]
    terms |= error_terms(checked["errors"])
    checked["same"], checked["kin"] = weights.perceptron("head", np.hstack([np.array(pools), table(terms)])).T
    checked["logit"], checked["identity"] = weights.perceptron(
        "verdict", table(verdict_terms(checked, terms))
    ).T


def _without_mirror_images(
    query: Query, checked: Checked, winners: list[Winner], weights: Weights
) -> list[Winner]:
    """Let each winner that the network doubts meet its own mirror image, which is another object."""
    likely = np.array([winner.pose for winner in winners if winner.logit > 0], int)
    doubted = likely[(checked["same"][likely] < DOUBTED) & ~checked["exact"][likely]]
    if not len(doubted):
        return winners
    free = replace(query, limits=Limits(colour=query.limits.colour))
    images = _mirror_images(free, checked.take(doubted))
    sound = images["mirrored"] & (images["size"] > MIN_SIZE) & (images["stretch"] < MAX_STRETCH)
    images = images.compress(sound)
    judge(free, images, weights)
    ceilings = np.full(len(checked), np.inf)
    ceilings[doubted[sound]] = 2 * (checked["same"][doubted[sound]] + MIRROR_LEAD - images["same"])
    winners = [winner._replace(logit=min(winner.logit, float(ceilings[winner.pose]))) for winner in winners]
    return sorted(winners, key=lambda winner: -winner.logit)


def _mirror_images(query: Query, originals: Checked) -> Checked:
    """For each pose, the reflection of it that fits best, aligned."""
    images = np.repeat(originals, MIRROR_AXES)
    middles = query.catalogue.hulls[originals["model"]].mean(axis=1)
    images["pose"] = images["pose"] @ reflections(middles, MIRROR_AXES).reshape(-1, 3, 3)
    images = aligned(query, images, SCREEN)
    fits = np.nan_to_num(images["direction"] - images["residual"] / (images["contrast"] + 1), nan=-np.inf)
    best = fits.reshape(-1, MIRROR_AXES).argmax(axis=1) + MIRROR_AXES * np.arange(len(originals))
    return aligned(query, images.take(best), REFINE)


def settle_exact_copies(checked: Checked) -> None:
    """Make each copy that is its model pixel for pixel sure, and the best of its rivals, in place."""
    exact = checked["exact"]
    checked["logit"][exact] = np.maximum(checked["logit"][exact], EXACT)
    checked["identity"][exact] = checked["identity"].max(initial=0) + EXACT


def polish(query: Query, checked: Checked, chosen: list[int]) -> None:
    """Make some poses as exact as the scene allows, in place; and rigid, if that fits about as well."""

    def polished(index: int) -> None:
        free = checked[index : index + 1].copy()
        foreground = query.catalogue.foregrounds[free["model"][0]]
        size = float(free["scale"][0] * np.sqrt(foreground.extent.prod()))
        detail = detail_sides(foreground, size)
        width, height = detail or foreground.fitted(min(round(size), 56), 200).tolist()
        template = template_of(foreground, (width, height), MARGIN, BLUR)
        free["model"] = 0
        rigid = free.copy()
        refine(free, template, query.pyramid, POLISH, query.limits.rigid)
        best = free
        if rigid["stretch"][0] < NEARLY_RIGID and not query.limits.rigid:
            slack = np.interp(rigid["stretch"][0], *RIGID_SLACK)
            refine(rigid, template, query.pyramid, POLISH, True)
            best = rigid if rigid["residual"][0] < slack * free["residual"][0] else free
        if allowed(best, query.limits)[0]:
            checked["pose"][index] = best["pose"][0]

    query.parallel_map(polished, chosen)
