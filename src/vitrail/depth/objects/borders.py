"""Moving the borders of objects to where colour puts them.

A stereo matcher spreads an object's depth over the table around it, measures nothing on what is dark or
shiny, and cannot tell the bottom of a bowl from the table under it. So the colours of each object's core are
compared with those around it, and each doubtful cell goes with the likelier. Evidence is a log likelihood
ratio, which is positive for the object.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.colours import histograms, shares
from vitrail.depth.surfaces.fusion import MIN_MEASURED
from vitrail.regions.label_operations import (
    border_pairs,
    bounding_boxes,
    convex_hull,
    nearest_labels,
    relabel,
    renumbered,
    totals,
)

RARE = 0.002  # The probability that is added to every colour's.
SURROUND = 8  # Cells: the width of the ring whose colours are the background's.
BORROWED = 30  # Cells' worth of all rings' colours that each ring gets, since some are almost empty.
CORE = 0.6  # The share of a thin object's half width that may be doubted.
SURE = 3.0  # The most evidence that colour gives.
LIKELY = 1.5
PLAUSIBLE = 0.5
BLEED_PRIOR = 1.0  # The evidence that a cell needs to stay, where its depth says nothing.
SURE_DEPTH = 1.5  # Times the bleed: from this far inside an object, no colour takes a cell from it.
MOSTLY = 0.8  # The share of a colour region that makes it the room's.
GLARE = 3  # How much more a support may seem bent where its colour goes on.
# A region without depth is part of an object by the share of its outline that runs along that.
ENCLOSED = 0.55
LID = 0.15  # For a compact one that reaches into the object.
MAX_COMPACTNESS = 40  # Perimeter squared over area, which is 20 for a disc.


class Clues(NamedTuple):
    """What is known of each cell of the grid."""

    bins: Array  # Its place in a histogram of colour.
    regions: Array  # Of colour.
    holes: Array  # Whether its depth is unknown.
    in_support: Array  # Whether it lies in a plane of the room.
    clearance: Array  # Its height over the supports, which may be bent by up to 1.
    bleed: float  # Cells by which the sensor spreads an object's depth.


def trim(objects: Array, clues: Clues) -> Array:
    """Take from each object the cells at its edge or near a support that look like its surroundings."""
    inside = objects >= 0
    if clues.bleed < 1 or inside.all() or not inside.any():
        return objects
    inward = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    half_width = np.zeros(objects.max() + 1, np.float32)
    np.maximum.at(half_width, objects[inside], inward[inside])
    band = np.minimum(clues.bleed, CORE * half_width)[objects]
    nearest, outward = nearest_labels(objects)
    ring = ~inside & ~clues.holes & (outward <= SURROUND)
    evidence = _evidence(nearest, inside & (inward > band), ring, clues)
    of_room = _of_room(clues)
    evidence[of_room] = np.minimum(evidence[of_room], -LIKELY)
    risen = np.minimum(clues.clearance / np.where(evidence < -PLAUSIBLE, GLARE, 1), 1)
    sureness = (np.minimum((inward - 0.5) / (SURE_DEPTH * band), 1) * risen) ** 2
    doubted = inside & (evidence + (SURE + BLEED_PRIOR) * sureness < BLEED_PRIOR)
    return np.where(_reached(doubted, ~inside), np.int32(-1), objects)


def complete(objects: Array, clues: Clues) -> Array:
    """Give each object the holes, and the cells of its support, that look like it and lie in or beside it."""
    inside = objects >= 0
    if inside.all() or not inside.any():
        return objects
    nearest, outward = nearest_labels(objects)
    in_hull = _in_own_hull(objects, nearest)
    ring = ~inside & ~clues.holes & ~in_hull & (outward <= SURROUND)
    evidence = _evidence(nearest, inside, ring, clues)
    mostly_inside = totals(clues.regions, inside | in_hull) > 0.5 * totals(clues.regions)
    beside = (outward <= max(clues.bleed, 2)) | (relabel(clues.regions, mostly_inside) > 0)
    taken = clues.holes & ((in_hull & (evidence > -PLAUSIBLE)) | (beside & (evidence > PLAUSIBLE)))
    taken |= in_hull & (evidence > LIKELY)
    taken |= clues.in_support & (outward <= clues.bleed) & (evidence > LIKELY)
    taken |= in_hull & (evidence > -PLAUSIBLE) & ~_reached(~inside, ring)
    of_room = _of_room(clues)
    taken &= in_hull | ~of_room
    taken = _reached(taken & ~inside & (clues.regions >= 0), inside)
    return _with_dark_parts(np.where(taken, nearest, objects), clues, of_room)


def _of_room(clues: Clues) -> Array:
    """The cells of those colour regions whose measured part is nearly all in the room's planes."""
    mostly = totals(clues.regions, clues.in_support) > MOSTLY * totals(clues.regions, ~clues.holes)
    return np.append(mostly, False).take(clues.regions)


def _evidence(nearest: Array, core: Array, ring: Array, clues: Clues) -> Array:
    """For each cell, how much more its colour and its region's are like its nearest object than the ring."""
    count = int(nearest.max()) + 1
    own, around = (histograms(nearest[part], clues.bins[part], count) for part in (core, ring))
    around += BORROWED * shares(around.sum(axis=0))
    table = np.log((shares(own) + RARE) / (shares(around) + RARE)).clip(-SURE, SURE)
    evidence = table.ravel().take(nearest * table.shape[1] + clues.bins)
    pooled = totals(clues.regions, evidence) / totals(clues.regions).clip(1)
    mixed: Array = (cv2.GaussianBlur(evidence, (3, 3), 0) + np.append(pooled, 0).take(clues.regions)) / 2
    return mixed


def _reached(cells: Array, sources: Array) -> Array:
    """Those of the cells that a path through the others joins to a source."""
    count, pieces = cv2.connectedComponents(cells.view(np.uint8), connectivity=4)
    beside = cv2.dilate(sources.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    reached = np.zeros(count, bool)
    reached[pieces[beside & cells]] = True
    return reached.take(np.asarray(pieces, np.int32))


def _in_own_hull(objects: Array, nearest: Array) -> Array:
    """The cells that are in the convex hull of their nearest object."""
    found = np.zeros(objects.shape, bool)
    for label, (x0, y0, x1, y1) in enumerate(bounding_boxes(objects + np.int32(1), int(objects.max()) + 1)):
        if x1:
            window = np.s_[y0:y1, x0:x1]
            found[window] |= convex_hull(objects[window] == label) & (nearest[window] == label)
    return found


def _with_dark_parts(objects: Array, clues: Clues, of_room: Array) -> Array:
    """Give objects the regions without depth that they hold, or that sit in their outline as a lid does."""
    dark = totals(clues.regions, ~clues.holes) < MIN_MEASURED * totals(clues.regions)
    regions = clues.regions
    dark[np.setdiff1d(np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]]), -1)] = False
    holes = renumbered(np.where(clues.holes & (objects < 0) & ~of_room, regions, -1), dark)
    here, there = border_pairs(holes)
    hole = holes.ravel()[here]
    area = totals(holes)
    outline = np.bincount(hole, minlength=len(area)).clip(1)
    taken = totals(regions, objects >= 0)[dark][: len(area)]
    object_area = totals(objects)
    owner = np.full(len(area) + 1, -1)
    for _ in range(2):  # The side of a lid may lie between its top and the object.
        along = np.zeros((len(area), len(object_area) + 1))
        np.add.at(along, (hole, np.maximum(objects.ravel()[there], owner[holes.ravel()[there]])), 1)
        likeliest = along[:, :-1].argmax(axis=1)
        shared = along[:, :-1].max(axis=1) / outline
        is_lid = (taken > 0) & (shared > LID) & (outline**2 < MAX_COMPACTNESS * area)
        is_part = (
            ((taken > area) | is_lid | (shared > ENCLOSED)) & (area < object_area[likeliest]) & (shared > 0)
        )
        owner[:-1] = np.where(is_part, likeliest, -1)
    return np.maximum(objects, relabel(holes, owner[:-1]))
