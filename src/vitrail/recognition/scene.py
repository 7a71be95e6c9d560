"""One picture under search, and its graph of regions with their label lists."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.threads import Spread, serially
from vitrail.recognition.attributes import Regions, describe
from vitrail.recognition.budget import Budget
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.label_lists import Breadth, label_lists
from vitrail.recognition.settings import Limits, Method
from vitrail.regions.level_sets import level_sets
from vitrail.regions.outlines import closed_at_frame, near
from vitrail.regions.pyramid import Pyramid

REGIONS = Budget(0, 0.0, 12_000)
QUICK = Breadth(visits=6, max_cost=0.55, compared=16, kept=8)  # for every region
CAREFUL = Breadth(visits=20, max_cost=1.1, compared=40, kept=12)  # for those near a telling one
TELLING = Budget(0, 4.0, 25)  # by their best candidate's evidence
NEARBY = 2.0  # radii of a telling region
TASKS = 8  # into which a stage is dealt, so that no thread waits long for another
CHUNK = 700  # regions per task, at most

_RELATED = np.dtype([("step", "f4", 3)])  # All attributes would fill the memory; relations need only these.


@dataclass(frozen=True, eq=False)
class Scene:
    """What every stage needs."""

    pyramid: Pyramid
    catalogue: Catalogue
    limits: Limits = field(default_factory=Limits)
    method: Method = field(default_factory=Method)
    spread: Spread = serially


class Graph(NamedTuple):
    """A scene's regions, and their label lists in the same order."""

    regions: Regions
    candidates: Array


def find_outlines(scene: Scene) -> Array:
    """The picture's level sets, top to bottom; of a picture that is all texture, the clearest."""
    outlines, most = level_sets(scene.pyramid, spread=scene.spread), REGIONS.most(scene.pyramid)
    if len(outlines) > most:
        outlines = outlines.take(np.argsort(-outlines["contrast"] * outlines["radius"])[:most])
    outlines = joined([outlines, closed_at_frame(outlines, scene.pyramid.layout[0, 1:])])
    return outlines.take(np.argsort(outlines["centre"][:, 1], kind="stable"))


def list_labels(scene: Scene, outlines: Array) -> Graph:
    """Describe the regions and list the labels that each may take, with more care near telling ones."""
    regions, candidates = listed(scene, outlines, QUICK)
    evidence = np.full(len(outlines), -np.inf, np.float32)
    np.maximum.at(evidence, candidates["region"], candidates["evidence"])
    again = near(outlines, np.argsort(-evidence)[: TELLING.count(evidence, scene.pyramid)], NEARBY)
    better = listed(scene, outlines.compress(again), CAREFUL).candidates
    better["region"] = np.flatnonzero(again)[better["region"]]
    candidates = joined([candidates.compress(~again[candidates["region"]]), better])
    return Graph(regions, candidates.take(np.argsort(candidates["region"], kind="stable")))


def listed(scene: Scene, outlines: Array, breadth: Breadth) -> Graph:
    """Describe and label outlines at one breadth. The candidates are not yet in the regions' order."""
    labels, lookup = scene.catalogue.labels, scene.catalogue.lookup
    size = CHUNK if scene.spread is serially else min(CHUNK, len(outlines) // TASKS + 2)

    def lists_of(regions: Regions, numbers: Array) -> Array:
        candidates = label_lists(regions, labels, lookup, scene.limits, scene.method, breadth)
        candidates["region"] = numbers[candidates["region"]]
        return candidates

    def task(start: int) -> tuple[Array, Array]:
        regions = describe(outlines[start : start + size], scene.pyramid)
        numbers = start + np.arange(len(regions.outlines))
        vivid = numbers[regions.attributes["vivid"] > 0]  # Their light may say little on a busy ground.
        coloured = describe(outlines.take(vivid), scene.pyramid, by_colour=True)
        candidates = joined([lists_of(regions, numbers), lists_of(coloured, vivid)])
        return regions.attributes[["step"]].astype(_RELATED), candidates

    related, candidates = zip(*scene.spread(task, range(0, len(outlines) + 1, size)), strict=True)
    return Graph(Regions(outlines, joined(related)), joined(candidates))
