"""The recogniser's pipeline. Each stage is a function that can be called alone."""

from dataclasses import dataclass

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.threads import Spread, serially
from vitrail.recognition.attributes import Regions, describe
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.competition import Winner, compete, shortlist
from vitrail.recognition.confidence import rate, rate_unverified
from vitrail.recognition.geometry import posed
from vitrail.recognition.label_lists import CANDIDATE, Breadth, label_lists
from vitrail.recognition.labelling import Ranking, label_scene
from vitrail.recognition.poses import gather_members, lone_proposals, propose
from vitrail.recognition.relations import links_between, no_links
from vitrail.recognition.settings import Limits, Method
from vitrail.recognition.verification import POLISH, REFINE, SCREEN, Rungs, verify
from vitrail.regions.level_sets import level_sets
from vitrail.regions.outlines import OUTLINE, outline_of, polygons_of
from vitrail.regions.pyramid import Pyramid, pyramid_of

# Each budget is a floor, then a further allowance per megapixel for poses that clear a bar.
POSES, MORE_POSES, POSE_BAR = 300, 1200, -3.0
REFINED, MORE_REFINED, REFINE_BAR = 30, 500, -3.0
LOOKS, MORE_LOOKS, LOOK_BAR = 4, 60, -4.0
REGIONS_PER_MEGAPIXEL = 12_000
FIRST_RIVALS, SECOND_RIVALS = 4, 8  # poses refined at one place
SECOND_BREADTH = Breadth(visits=64, compared=400, kept=14)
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
        proposals = propose(candidates, ranking, links, labels, self._budget(POSES, MORE_POSES))
        proposals = proposals[: max(self._budget(POSES, 0), (proposals["merit"] > POSE_BAR).sum())]
        if self.method.verification:
            checked = self.check(proposals, candidates, FIRST_RIVALS)
            if self.method.second_look:
                checked = joined([checked, self.check(self.look_again(checked), candidates, SECOND_RIVALS)])
        else:
            checked = rate_unverified(proposals)
        winners = compete(checked, self.catalogue)
        if self.method.verification:
            self.polish(checked, winners)
        return Search(regions, candidates, ranking, proposals, checked, winners)

    def find_outlines(self) -> Array:
        """The picture's level sets; of a picture that is all texture, the clearest."""
        outlines = level_sets(self.pyramid, spread=self.spread)
        most = int(REGIONS_PER_MEGAPIXEL * max(self.megapixels, 0.5))
        if len(outlines) > most:
            outlines = outlines.take(np.sort(np.argsort(-outlines["contrast"] * outlines["radius"])[:most]))
        return outlines

    def list_labels(self, outlines: Array) -> tuple[Regions, Array]:
        """Describe the regions, and list the labels that each may take."""

        def task(start: int) -> tuple[Array, Array]:
            regions = describe(outlines[start : start + CHUNK], self.pyramid)
            candidates = self._label(regions, Breadth())
            candidates["region"] += start
            return regions.attributes[["step"]].astype(_STEP), candidates

        steps, candidates = zip(*self.spread(task, range(0, len(outlines) + 1, CHUNK)), strict=True)
        return Regions(outlines, joined(steps)), joined(candidates)

    def check(self, proposals: Array, candidates: Array, rivals: int) -> Array:
        """Screen poses on a coarse template, then align and rate the best few at each place."""
        screened = self._verified(proposals, SCREEN)
        order = shortlist(screened, self.catalogue, rivals)
        promising = min((screened["odds"][order] > REFINE_BAR).sum(), self._budget(REFINED, MORE_REFINED))
        checked = self._verified(screened[order[: max(self._budget(REFINED, 0), promising)]], REFINE)
        gather_members(checked, candidates, self.catalogue.labels)
        rate(checked, self.limits, REFINE)
        return checked

    def look_again(self, checked: Array) -> Array:
        """Label each promising place afresh, in the frames of the regions that its best pose implies.

        A look-alike, even wrongly turned, aligns the parts that it shares with the true model. Those give
        a frame free of leaks and hidden parts, in which a long list of labels is affordable.
        """
        best = checked[shortlist(checked, self.catalogue, 1)][: self._budget(LOOKS, MORE_LOOKS)]
        best = best[: max(LOOKS, (best["odds"] > LOOK_BAR).sum())]
        labels, outlines = self.catalogue.labels, [np.zeros(0, OUTLINE)]
        for place in best:
            anchors = labels.outlines[np.unique(self.catalogue.anchors[place["model"]])]
            outlines += map(outline_of, posed(polygons_of(anchors), place["pose"]))
        return lone_proposals(self._label(describe(joined(outlines), self.pyramid), SECOND_BREADTH), labels)

    def polish(self, checked: Array, winners: list[Winner]) -> None:
        """Make the poses of large, likely winners more exact, in place."""
        chosen = [w.index for w in winners if w.odds > POLISH_BAR and checked["size"][w.index] > 80]
        polished = self._verified(checked[chosen], POLISH)
        sound = np.isfinite(polished["odds"])
        checked["pose"][np.array(chosen, int)[sound]] = polished["pose"][sound]

    @property
    def megapixels(self) -> float:
        return float(self.pyramid.layout[0, 1:].prod() / 1e6)

    def _budget(self, floor: int, per_megapixel: int) -> int:
        return max(1, round(self.method.effort * (floor + per_megapixel * max(self.megapixels, 1))))

    def _label(self, regions: Regions, breadth: Breadth) -> Array:
        return label_lists(regions, self.catalogue.labels, self.catalogue.index, self.limits, self.method, breadth)

    def _verified(self, proposals: Array, rungs: Rungs) -> Array:
        proposals = proposals.copy()
        parts = np.array_split(proposals, 1 if self.spread is serially else min(len(proposals) // 4 + 1, 6))
        self.spread(lambda part: verify(part, self.catalogue.templates, self.pyramid, rungs), parts)
        rate(proposals, self.limits, rungs)
        return proposals


_STEP = np.dtype([("step", "f4", 3)])
