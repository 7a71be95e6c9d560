"""A scene's graph of regions with their label lists."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.parallel import serially
from vitrail.recognition.features.descriptors import Regions, describe
from vitrail.recognition.features.level_sets import level_sets
from vitrail.recognition.features.outlines import Outlines, closed_at_frame, near
from vitrail.recognition.propose.candidates import Candidates, Effort, label_lists
from vitrail.recognition.query import TASKS, Budget, Query

REGIONS = Budget(0, 0.0, 12_000)
QUICK = Effort(visits=6, max_cost=0.55, compared=16, kept=8)  # for every region
CAREFUL = Effort(visits=20, max_cost=1.1, compared=40, kept=12)  # for those near a telling one
SEEDS = Budget(0, 4.0, 25)  # by their best candidate's log_ratio
MIN_CLARITY = 700.0  # contrast times square radius: a lesser speck is labelled only near a seed
FEW = 500  # regions that are labelled at any rate
NEARBY = 2.0  # radii of a telling region
CHUNK = 700  # regions per task, at most

_RELATED = np.dtype([("step", "f4", 3)])  # All attributes would fill the memory; relations need only these.


class Graph(NamedTuple):
    """A scene's regions, and their label lists in the same order."""

    regions: Regions
    candidates: Candidates


def find_outlines(query: Query) -> Array:
    """The picture's level sets, top to bottom; of a picture that is all texture, the clearest."""
    outlines = level_sets(query.pyramid, parallel_map=query.parallel_map)
    most = REGIONS.most(query.pyramid)
    if len(outlines) > most:
        outlines = outlines.take(np.argsort(-outlines["contrast"] * outlines["radius"])[:most])
    outlines = joined([outlines, closed_at_frame(outlines, query.pyramid.layout[0, 1:])])
    return outlines.take(np.argsort(outlines["centre"][:, 1], kind="stable"))


def list_labels(query: Query, outlines: Outlines) -> Graph:
    """Describe the regions and list the labels that each may take, with more care near telling ones."""
    clarity = outlines["contrast"] * outlines["radius"] ** 2
    clear = clarity >= MIN_CLARITY
    clear[np.argsort(-clarity)[:FEW]] = True
    attributes = np.zeros(len(outlines), _RELATED)
    (_, attributes[clear]), candidates = listed(query, outlines.compress(clear), QUICK)
    candidates["region"] = np.flatnonzero(clear)[candidates["region"]]
    log_ratio = np.full(len(outlines), -np.inf, np.float32)
    np.maximum.at(log_ratio, candidates["region"], candidates["log_ratio"])
    again = near(outlines, np.argsort(-log_ratio)[: SEEDS.count(log_ratio, query.pyramid)], NEARBY)
    (_, attributes[again]), better = listed(query, outlines.compress(again), CAREFUL)
    better["region"] = np.flatnonzero(again)[better["region"]]
    candidates = joined([candidates.compress(~again[candidates["region"]]), better])
    return Graph(
        Regions(outlines, attributes), candidates.take(np.argsort(candidates["region"], kind="stable"))
    )


def listed(query: Query, outlines: Outlines, effort: Effort) -> Graph:
    """Describe and label outlines at one effort. The candidates are not yet in the regions' order."""
    labels = query.catalogue.regions
    index = query.catalogue.label_index
    limits = query.limits._replace(colour=query.in_colour)
    size = CHUNK if query.parallel_map is serially else min(CHUNK, len(outlines) // TASKS + 2)

    def lists_of(regions: Regions, numbers: Array) -> Array:
        candidates = label_lists(regions, labels, index, limits, query.method, effort)
        candidates["region"] = numbers[candidates["region"]]
        return candidates

    def task(start: int) -> tuple[Array, Array]:
        regions = describe(outlines[start : start + size], query.pyramid)
        numbers = start + np.arange(len(regions.outlines))
        chromatic = numbers[
            regions.attributes["chromatic"] > 0
        ]  # Their light may say little on a busy background.
        coloured = describe(outlines.take(chromatic), query.pyramid, by_colour=True)
        candidates = joined([lists_of(regions, numbers), lists_of(coloured, chromatic)])
        return regions.attributes[["step"]].astype(_RELATED), candidates

    related, candidates = zip(*query.parallel_map(task, range(0, len(outlines) + 1, size)), strict=True)
    return Graph(Regions(outlines, joined(related)), joined(candidates))
