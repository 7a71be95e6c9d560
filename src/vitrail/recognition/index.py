"""Finding the few labels that a region could be, by keys that do not change when it turns."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline, vector_kernel
from vitrail.recognition.attributes import KEY_SIZE, Regions
from vitrail.recognition.labels import Labels

BLOCK = 64  # labels compared in one pass
SHORTLIST = 16
MAX_DISTANCE = 0.45  # squared

_BLOCK = np.dtype([("keys", "f4", (KEY_SIZE, BLOCK)), ("labels", "i4", BLOCK), ("zone", "i4")])


class LabelIndex(NamedTuple):
    """Labels in blocks of similar keys."""

    blocks: Array


def index_of(labels: Labels) -> LabelIndex:
    """Arrange the labels for `shortlists`."""
    groups = []
    for zone in range(2):
        members = np.flatnonzero(labels.facts["zone"] == zone)
        groups += [(zone, members[i : i + BLOCK]) for i in range(0, len(members), BLOCK)]
    blocks = np.zeros(len(groups), _BLOCK)
    blocks["keys"] = 1e3
    for block, (zone, members) in zip(blocks, groups, strict=True):
        block["keys"][:, : len(members)] = labels.attributes["key"][members, zone].T
        block["labels"][: len(members)], block["zone"] = members, zone
    return LabelIndex(blocks)


@vector_kernel
def shortlists(index: LabelIndex, regions: Regions) -> Array:
    """For each region the nearest labels, nearest first, padded with -1."""
    found = np.full((len(regions.outlines), SHORTLIST), -1, np.int32)
    nearest, distances = np.empty(SHORTLIST, np.float32), np.empty(BLOCK, np.float32)
    for region in range(len(found)):
        nearest[:] = MAX_DISTANCE
        keys = regions.attributes[region]["key"]
        for block in index.blocks:
            for i in range(BLOCK):
                distances[i] = 0
            for k in range(KEY_SIZE):
                value = keys[block["zone"], k]
                for i in range(BLOCK):
                    distances[i] += (block["keys"][k, i] - value) ** 2
            for i in range(BLOCK):
                if distances[i] < nearest[SHORTLIST - 1]:
                    _insert(nearest, found[region], distances[i], block["labels"][i])
    return found


@inline
def _insert(distances: Array, items: Array, distance: float, item: int) -> None:
    place = len(distances) - 1
    while place and distances[place - 1] > distance:
        distances[place], items[place] = distances[place - 1], items[place - 1]
        place -= 1
    distances[place], items[place] = distance, item
