"""From facets to bodies: what meets convexly or smoothly is one body, and what meets concavely is two."""

import heapq
import math

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.depth.surfaces.convexity import Contacts
from vitrail.depth.surfaces.facets import Facets
from vitrail.depth.surfaces.fusion import attach_detail
from vitrail.regions.label_operations import (
    relabel,
)
from vitrail.regions.union_find import roots_of

SMOOTH = math.radians(20)  # A concave bend below this is no edge.
JUMP_WEIGHT = 0.1  # What a cell of jump says against a join, where one of concave edge says 1.
MIN_SEAM = 0.2  # The least net length of a join, over the square root of the smaller body's area.
CURVE = math.radians(60)  # The sharpest bend between two facets of one curved surface.
SAG = 20.0  # Deviations of noise by which such a facet's centre may lie off its neighbour's plane.
CURVE_WEIGHT = 0.7
SAME_COLOUR = 20.0  # A distance in Lab.


def join_convex(facets: Facets, contacts: Contacts, colours: Array) -> tuple[Array, Array]:
    """Each facet's body, named by one of its facets, and the length of its borders within a concave curve."""
    curved = _curved(facets, contacts, colours)
    sense = np.where(curved, CURVE_WEIGHT, np.clip((contacts.bend + SMOOTH) / (SMOOTH / 2), -1, 1))
    evidence = sense * contacts.touching - JUMP_WEIGHT * (contacts.length - contacts.touching)
    body = join(contacts.pairs, evidence, facets.area)
    first, second = contacts.pairs.T
    return body, np.bincount(first, (body[first] == body[second]) * curved * contacts.touching, len(body))


def with_detail(
    cloud: Cloud, facets: Facets, body: Array, background: Array, pile: Array, least: float
) -> Array:
    """Let the facets of bodies too small to stand alone vote among those of their pile."""
    own = np.arange(len(body))
    labels = relabel(facets.labels, np.where(background, -1, own))
    large = ~background & (np.bincount(body, facets.area)[body] >= least)
    parent = attach_detail(cloud, labels, large, pile)
    # Where there is nothing but detail, as on a plant, the whole pile is one body.
    _, first, cluster = np.unique(pile, return_index=True, return_inverse=True)
    return np.where(background, own, np.where(parent >= 0, body[parent], first[cluster]))


def _curved(facets: Facets, contacts: Contacts, colours: Array) -> Array:
    """Which concave borders only divide a curved surface, whose facets are as narrow as the noise allows."""
    first, second = contacts.pairs.T
    centres = facets.centres
    planes = facets.planes
    off = [
        np.abs((planes[i, :2] * centres[j, :2]).sum(axis=1) + planes[i, 2] - centres[j, 2]) / planes[i, 3]
        for i, j in ((first, second), (second, first))
    ]
    alike = np.linalg.norm(colours[first] - colours[second], axis=1) < SAME_COLOUR
    curved: Array = (
        (contacts.bend < -SMOOTH / 2) & (contacts.bend > -CURVE) & (np.maximum(*off) < SAG) & alike
    )
    return curved


def join(pairs: Array, evidence: Array, area: Array) -> Array:
    """Each facet's body, named by one of its facets: greedy contraction of the best summed evidence.

    Summing is what keeps a stack apart: one flush side does not outweigh a concave edge along another.
    """
    sizes = area.tolist()
    body = np.arange(len(area))
    borders: list[dict[int, float]] = [{} for _ in sizes]
    for (i, j), value in zip(pairs.tolist(), evidence.tolist(), strict=True):
        borders[i][j] = borders[i].get(j, 0) + value
        borders[j][i] = borders[i][j]
    queue = [
        (-value, i, j) for i, row in enumerate(borders) for j, value in row.items() if i < j and value > 0
    ]
    heapq.heapify(queue)
    while queue:
        cost, i, j = heapq.heappop(queue)
        if borders[i].get(j) != -cost or -cost < MIN_SEAM * math.sqrt(min(sizes[i], sizes[j])):
            continue
        i, j = (i, j) if sizes[i] >= sizes[j] else (j, i)
        body[j] = i
        sizes[i] += sizes[j]
        for other, value in borders[j].items():
            del borders[other][j]
            if other != i:
                total = borders[i].get(other, 0) + value
                borders[i][other] = total
                borders[other][i] = total
                if total > 0:
                    heapq.heappush(queue, (-total, i, other))
        borders[j] = {}
    return roots_of(body)
