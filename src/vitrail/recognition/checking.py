"""The stages that look at pixels: which poses are verified, and how finely."""

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.threads import serially
from vitrail.recognition.budget import Budget
from vitrail.recognition.competition import Winner, shortlist
from vitrail.recognition.confidence import PRESENCE, SCREENING, likeness, overruled, rate
from vitrail.recognition.geometry import MIRRORS, posed, reflections
from vitrail.recognition.label_lists import Breadth
from vitrail.recognition.poses import gather_members, lone_proposals
from vitrail.recognition.scene import TASKS, Graph, Scene, listed
from vitrail.recognition.verification import POLISH, REFINE, SCREEN, Rungs, verify
from vitrail.regions.outlines import OUTLINE, outline_of, polygons_of

REFINED = Budget(30, -3.0, 1500)  # by their odds after screening
LOOKS = Budget(4, -4.0, 60)  # places that get a second look
THOROUGH = Breadth(visits=64, max_cost=0.7, compared=200, kept=14)
FIRST_RIVALS, SECOND_RIVALS = 4, 8  # poses refined at one place
MIRROR_LEAD = 4.0  # log odds
POLISH_BAR = -2.0  # log odds
POLISH_FROM = 80  # pixels


def check(scene: Scene, proposals: Array, graph: Graph, rivals: int = FIRST_RIVALS) -> Array:
    """Screen poses on a coarse template, then align and rate the best few at each place."""
    screened = _verified(scene, proposals, SCREEN)
    rate(screened, scene.limits, SCREENING)
    order = shortlist(screened, scene.catalogue, rivals)
    promising = screened.take(order[: REFINED.count(screened["odds"][order], scene.pyramid)])
    checked = _verified(scene, promising, REFINE)
    gather_members(
        checked,
        scene.catalogue.boxes_of(checked),
        graph.candidates,
        graph.regions.outlines,
        scene.catalogue.labels,
    )
    rate(checked, scene.limits, PRESENCE)
    return checked


def look_again(scene: Scene, checked: Array, graph: Graph) -> Array:
    """Label each promising place afresh, in the frames that its best pose implies, and check those labels.

    A look-alike, even wrongly turned, aligns the parts that it shares with the true model. Those give
    a frame free of leaks and hidden parts, in which a long list of labels is affordable.
    """
    best = checked.take(shortlist(checked, scene.catalogue, 1))
    labels, outlines = scene.catalogue.labels, [np.zeros(0, OUTLINE)]
    for place in best[: LOOKS.count(best["odds"], scene.pyramid)]:
        anchors = labels.outlines.take(np.unique(scene.catalogue.anchors[place["model"]]))
        outlines += map(outline_of, posed(polygons_of(anchors), place["pose"]))
    proposals = lone_proposals(listed(scene, joined(outlines), THOROUGH).candidates, labels)
    return check(scene, proposals, graph, SECOND_RIVALS)


def without_mirror_images(scene: Scene, checked: Array, winners: list[Winner]) -> list[Winner]:
    """Overrule each likely winner whose mirror image fits the scene clearly better."""
    likely = [winner for winner in winners if winner.odds > 0]
    if not likely:
        return winners
    originals = checked.take([winner.pose for winner in likely])
    images = np.repeat(originals, len(MIRRORS))
    images["pose"] = images["pose"] @ reflections(scene.catalogue.hulls[originals["model"]]).reshape(-1, 3, 3)
    images = _verified(scene, images, SCREEN)
    closest = likeness(images).reshape(-1, len(MIRRORS)).argmax(1) + len(MIRRORS) * np.arange(len(likely))
    mirrored = likeness(_verified(scene, images.take(closest), REFINE)) > likeness(originals) + MIRROR_LEAD
    judged = [
        w._replace(odds=overruled(w.odds, float(lost))) for w, lost in zip(likely, mirrored, strict=True)
    ]
    return sorted(judged + winners[len(likely) :], key=lambda winner: -winner.odds)


def polish(scene: Scene, checked: Array, winners: list[Winner]) -> None:
    """Make the poses of large, likely winners more exact, in place."""
    chosen = np.array(
        [w.pose for w in winners if w.odds > POLISH_BAR and checked["size"][w.pose] > POLISH_FROM]
    )
    if len(chosen):
        polished = _verified(scene, checked.take(chosen), POLISH)
        rate(polished, scene.limits, SCREENING)
        sound = np.isfinite(polished["odds"])
        checked["pose"][chosen[sound]] = polished["pose"][sound]


def _verified(scene: Scene, proposals: Array, rungs: Rungs) -> Array:
    proposals = joined([proposals])  # a copy
    parts = np.array_split(
        proposals, 1 if scene.spread is serially else max(1, min(len(proposals) // 2, TASKS))
    )
    scene.spread(lambda part: verify(part, scene.catalogue.templates, scene.pyramid, rungs), parts)
    return proposals
