"""The recogniser's pipeline."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.threads import Spread, serially
from vitrail.graphs.relaxation import Labelling, LabellingProblem, Schedule, relax
from vitrail.recognition.attributes import Regions, describe
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.confidence import log_odds
from vitrail.recognition.geometry import boxes_around, posed, shared_areas
from vitrail.recognition.label_lists import label_lists
from vitrail.recognition.poses import PROPOSAL, Ranking, propose
from vitrail.recognition.relations import Links, links_between
from vitrail.recognition.settings import Limits, Method
from vitrail.recognition.verification import verify
from vitrail.regions.level_sets import level_sets
from vitrail.regions.outlines import OUTLINE, outline_of
from vitrail.regions.pyramid import Pyramid, pyramid_of

POSES = 300
REFINED = 40
LOOKS = 6


class Search:
    def __init__(self, picture, catalogue, limits=Limits(), method=Method(), spread=serially):
        cat = self.catalogue = catalogue
        p = self.pyramid = pyramid_of(picture)
        r = self.regions = describe(level_sets(p), p)
        c = self.candidates = label_lists(r, cat.labels, cat.index, limits)
        lk = self.links = links_between(c, r, cat.labels, len(cat.classes))
        st = np.searchsorted(c["region"], np.arange(len(r.outlines) + 1))
        lab = self.labelling = relax(LabellingProblem(st, np.exp(c["evidence"].astype(float)), np.full(len(r.outlines), 20.0), *lk), Schedule(5, 1e-3, 1e-4, 0.7, False))
        merit = c["evidence"] + 1.0 * np.log(1 + lab.support)
        pr = self.proposals = propose(c, Ranking(lab.probability, merit, np.argsort(-merit)), lk, r, cat.labels, POSES)
        self.checked, self.agreement, self.odds = self.check(pr, REFINED)
        best = self.winners(self.checked, self.odds)[:LOOKS]
        out = [np.zeros(0, OUTLINE)]
        for w in self.checked[best[self.odds[best] > -6]]:
            for label in set(cat.anchors[w["model"]]):
                o = cat.labels.outlines[label]
                out.append(outline_of(posed(np.c_[o["x"], o["y"]] @ o["axes"].T + o["centre"], w["pose"])))
        out = np.concatenate(out)
        out["contrast"] = 20
        c2 = label_lists(describe(out, p), cat.labels, cat.index, limits)
        again = np.zeros(len(c2), PROPOSAL)
        again["model"], again["pose"][:, :2], again["pose"][:, 2, 2] = cat.labels.facts["model"][c2["label"]], c2["pose"], 1
        more = self.check(again, REFINED)
        self.checked, self.agreement, self.odds = (np.concatenate(x) for x in zip((self.checked, self.agreement, self.odds), more))
        self.best = self.winners(self.checked, self.odds)

    def check(self, proposals, most):
        pr = proposals.copy()
        a = verify(self.catalogue.templates, self.pyramid, pr, 1, 1)
        odds = log_odds(a, True)
        order = np.argsort(-odds)[: 4 * most]
        pts = posed(self.catalogue.hulls[pr["model"][order], ::4], pr["pose"][order]).reshape(len(order), 12)
        size = np.ptp(pts.reshape(-1, 6, 2), axis=1).max(1)
        same = (pr["model"][order][:, None] == pr["model"][order]) & (np.abs(pts[:, None] - pts).max(2) < 0.1 * size)
        pr = pr[order[~np.triu(same, 1).any(0)][:most]]
        a = verify(self.catalogue.templates, self.pyramid, pr, 2, 4)
        return pr, a, log_odds(a, True)

    def boxes(self, pr):
        return boxes_around(posed(self.catalogue.hulls[pr["model"]], pr["pose"]))

    def winners(self, pr, odds):
        shared = shared_areas(self.boxes(pr))
        area = shared.diagonal()
        clash = shared > 0.5 * np.minimum(area[:, None], area)
        kept, free = [], odds > -50
        for i in np.argsort(-odds):
            if free[i]:
                kept.append(i)
                free &= ~clash[i]
        return np.array(kept, int)

    def detections(self, models, min_confidence):
        from vitrail.recognition.detections import Detection, Detections, RegionMatch
        from vitrail.regions.outlines import polygons_of

        size = tuple(int(v) for v in self.pyramid.layout[0, 1:])
        items = []
        for i in self.best:
            confidence = float(1 / (1 + np.exp(-self.odds[i])))
            if confidence >= min_confidence:
                w = self.checked[i]
                m, pose = models[w["model"]], w["pose"] / w["pose"][2, 2]
                members = w["members"][: w["size"]]
                c = self.candidates[members]
                matches = tuple(map(RegionMatch, polygons_of(self.catalogue.labels.outlines[c["label"]]), polygons_of(self.regions.outlines[c["region"]]), self.labelling.probability[members].tolist()))
                corners = np.array(m.box, float)[[[0, 1], [2, 1], [2, 3], [0, 3]],]
                items.append(Detection(m.name, confidence, np.clip(boxes_around(posed(m.hull, pose)), 0, size * 2), pose, posed(m.outline, pose), posed(corners, pose), int(w["model"]), matches))
        return Detections(tuple(items), size)
