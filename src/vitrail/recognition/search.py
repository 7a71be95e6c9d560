"""The recogniser's pipeline. Each stage is a function that can be called alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.threads import Spread, serially
from vitrail.recognition.attributes import Regions, describe
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.competition import Winner, compete, shortlist
from vitrail.recognition.confidence import (
    PRESENCE,
    SCREENING,
    likeness,
    objections,
    overruled,
    rate,
    rate_unverified,
)
from vitrail.recognition.geometry import MIRRORS, posed, reflections
from vitrail.recognition.label_lists import Breadth, label_lists
from vitrail.recognition.labelling import Ranking, label_scene
from vitrail.recognition.poses import gather_members, lone_proposals, propose
from vitrail.recognition.relations import links_between, no_links
from vitrail.recognition.settings import Limits, Method
from vitrail.recognition.verification import POLISH, REFINE, SCREEN, Rungs, verify
from vitrail.regions.level_sets import level_sets
from vitrail.regions.outlines import OUTLINE, outline_of, polygons_of
from vitrail.regions.pyramid import Pyramid


class Budget(NamedTuple):
    """How many to take on to the next stage: a few at any rate, and more as long as they are promising."""

    least: int
    bar: float  # the score above which they are promising
    per_megapixel: int  # at most, so that a page of text or a checkerboard takes bounded time

    def most(self, pyramid: Pyramid) -> int:
        return self.least + round(self.per_megapixel * max(pyramid.megapixels, 1))

    def count(self, scores: Array, pyramid: Pyramid) -> int:
        return min(max(self.least, int((scores > self.bar).sum())), self.most(pyramid))


POSES, REFINED, LOOKS = Budget(300, -3.0, 1200), Budget(30, -3.0, 500), Budget(4, -4.0, 60)
REGIONS_PER_MEGAPIXEL = 12_000
FIRST_RIVALS, SECOND_RIVALS = 4, 8  # poses refined at one place
FIRST_BREADTH = Breadth(visits=6, compared=16, kept=8)
SECOND_BREADTH = Breadth(visits=64, compared=400, kept=14)
MIRROR_LEAD = 4.0
POLISH_BAR = -2.0
CHUNK = 1000  # regions per task


@dataclass(frozen=True, eq=False)
class Search:
    """What each stage made of one picture."""

    regions: Regions
    candidates: Array
    ranking: Ranking
    proposals: Array  # as the graph proposed them
    checked: Array  # those that reached the finest check, aligned and rated
    winners: list[Winner]


@dataclass(frozen=True, eq=False)
class Scene:
    """One picture, and how it is searched."""

    pyramid: Pyramid
    catalogue: Catalogue
    limits: Limits = Limits()
    method: Method = Method()
    spread: Spread = serially

    def search(self, outlines: Array | None = None) -> Search:
        """Run every stage, on the given outlines (sorted top to bottom) or on the picture's level sets."""
        labels = self.catalogue.labels
        regions, candidates = self.list_labels(self.find_outlines() if outlines is None else outlines)
        links = links_between(candidates, regions, labels) if self.method.relaxation else no_links(candidates)
        ranking = label_scene(candidates, links, labels, self.method)
        proposals = propose(candidates, ranking, links, labels, self.method.poses or POSES.most(self.pyramid))
        proposals = proposals[: self.method.poses or POSES.count(proposals["merit"], self.pyramid)]
        if not self.method.verification:
            checked = rate_unverified(proposals)
            winners = compete(checked, self.catalogue, np.zeros(len(checked)))
            return Search(regions, candidates, ranking, proposals, checked, winners)
        checked = self.check(proposals, candidates, FIRST_RIVALS)
        if self.method.second_look:
            checked = joined([checked, self.check(self.look_again(checked), candidates, SECOND_RIVALS)])
        winners = compete(checked, self.catalogue, objections(checked, self.limits.colour))
        winners = self.without_mirror_images(checked, winners)
        self.polish(checked, winners)
        return Search(regions, candidates, ranking, proposals, checked, winners)

    def find_outlines(self) -> Array:
        """The picture's level sets; of a picture that is all texture, the clearest."""
        outlines = level_sets(self.pyramid, spread=self.spread)
        most = int(REGIONS_PER_MEGAPIXEL * max(self.pyramid.megapixels, 0.5))
        if len(outlines) > most:
            outlines = outlines.take(np.sort(np.argsort(-outlines["contrast"] * outlines["radius"])[:most]))
        return outlines

    def list_labels(self, outlines: Array) -> tuple[Regions, Array]:
        """Describe the regions, and list the labels that each may take."""

        def task(start: int) -> tuple[Array, Array]:
            regions = describe(outlines[start : start + CHUNK], self.pyramid)
            candidates = self._label(regions, FIRST_BREADTH)
            candidates["region"] += start
            return regions.attributes[["step"]].astype(_STEP), candidates

        steps, candidates = zip(*self.spread(task, range(0, len(outlines) + 1, CHUNK)), strict=True)
        return Regions(outlines, joined(steps)), joined(candidates)

    def check(self, proposals: Array, candidates: Array, rivals: int) -> Array:
        """Screen poses on a coarse template, then align and rate the best few at each place."""
        screened = self._verified(proposals, SCREEN)
        order = shortlist(screened, self.catalogue, rivals)
        checked = self._verified(
            screened[order[: REFINED.count(screened["odds"][order], self.pyramid)]], REFINE
        )
        gather_members(checked, candidates, self.catalogue.labels)
        rate(checked, self.limits, PRESENCE)
        return checked

    def look_again(self, checked: Array) -> Array:
        """Label each promising place afresh, in the frames of the regions that its best pose implies.

        A look-alike, even wrongly turned, aligns the parts that it shares with the true model. Those give
        a frame free of leaks and hidden parts, in which a long list of labels is affordable.
        """
        best = checked[shortlist(checked, self.catalogue, 1)]
        best = best[: LOOKS.count(best["odds"], self.pyramid)]
        labels, outlines = self.catalogue.labels, [np.zeros(0, OUTLINE)]
        for place in best:
            anchors = labels.outlines[np.unique(self.catalogue.anchors[place["model"]])]
            outlines += map(outline_of, posed(polygons_of(anchors), place["pose"]))
        return lone_proposals(self._label(describe(joined(outlines), self.pyramid), SECOND_BREADTH), labels)

    def without_mirror_images(self, checked: Array, winners: list[Winner]) -> list[Winner]:
        """Overrule each likely winner whose mirror image fits the scene clearly better."""
        likely = [winner for winner in winners if winner.odds > 0]
        originals = checked[[winner.index for winner in likely]]
        images = np.repeat(originals, len(MIRRORS))
        images["pose"] = images["pose"] @ reflections(self.catalogue.hulls[originals["model"]]).reshape(
            -1, 3, 3
        )
        images = self._verified(images, SCREEN).reshape(-1, len(MIRRORS))
        best = self._verified(images[np.arange(len(images)), likeness(images).argmax(1)], REFINE)
        mirrored = likeness(best) > likeness(originals) + MIRROR_LEAD
        judged = [
            w._replace(odds=overruled(w.odds, float(lost))) for w, lost in zip(likely, mirrored, strict=True)
        ]
        return sorted(judged + winners[len(likely) :], key=lambda winner: -winner.odds)

    def polish(self, checked: Array, winners: list[Winner]) -> None:
        """Make the poses of large, likely winners more exact, in place."""
        chosen = [w.index for w in winners if w.odds > POLISH_BAR and checked["size"][w.index] > 80]
        polished = self._verified(checked[chosen], POLISH)
        sound = np.isfinite(polished["odds"])
        checked["pose"][np.array(chosen, int)[sound]] = polished["pose"][sound]

    def _label(self, regions: Regions, breadth: Breadth) -> Array:
        return label_lists(
            regions, self.catalogue.labels, self.catalogue.index, self.limits, self.method, breadth
        )

    def _verified(self, proposals: Array, rungs: Rungs) -> Array:
        proposals = proposals.copy()
        parts = np.array_split(proposals, 1 if self.spread is serially else min(len(proposals) // 4 + 1, 6))
        self.spread(lambda part: verify(part, self.catalogue.templates, self.pyramid, rungs), parts)
        rate(proposals, self.limits, SCREENING)
        return proposals


_STEP = np.dtype([("step", "f4", 3)])
