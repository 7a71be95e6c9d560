"""From facets to bodies: what meets convexly or smoothly is one body, and what meets concavely is two."""

import heapq
import math

import numpy as np

from vitrail.core.arrays import Array, settled
from vitrail.depth.cloud import Cloud
from vitrail.depth.contacts import Contacts
from vitrail.depth.facets import Facets, planes_of, unevenness

SMOOTH = math.radians(15)  # A concave bend below this is no edge.
JUMP_WEIGHT = 0.3  # What a cell of jump says against a join, where one of concave edge says 1.
MIN_SEAM = 0.2  # The least net length of a join, over the square root of the smaller body's area.
CURVE = math.radians(60)  # The sharpest bend between two facets of one curved surface.
SAG = 10.0  # Deviations of noise by which such a facet's centre may lie off its neighbour's plane.
CURVE_WEIGHT = 0.7
HOLLOW = 0.3  # The least concave bend, in radians times cells, over the square root of a hollow's area.
SAME_COLOUR, LIKE_COLOUR = 20.0, 25.0  # Distances in Lab.
MIN_FACE, MAX_FACES = 60, 150  # The cells that a facet needs to be joined across a gap, and how many may be.
COPLANAR = 2.2  # Deviations of noise.


def find_bodies(cloud: Cloud, facets: Facets, contacts: Contacts, background: Array, colours: Array) -> Array:
    """Each facet's body, named by one of its facets, or -1. `colours` holds each facet's mean in Lab."""
    near = contacts.among(~background)
    curved = _curved(facets, near, colours)
    sense = np.where(curved, CURVE_WEIGHT, np.clip((near.bend + SMOOTH) / (SMOOTH / 2), -1, 1))
    evidence = sense * near.touching - JUMP_WEIGHT * (near.length - near.touching)
    body = join(near.pairs, evidence, facets.area)
    body = _join_hollows(body, near, curved, facets.area)
    body = _join_enclosed(body, contacts, background, facets.area, colours)
    body = _join_hidden(body, cloud, facets, near, background, colours)
    return np.where(background[body], -1, body)


def _curved(facets: Facets, contacts: Contacts, colours: Array) -> Array:
    """Which concave borders only divide a curved surface, whose facets are as narrow as the noise allows."""
    first, second = contacts.pairs.T
    centres, planes = facets.centres, facets.planes
    off = [
        np.abs((planes[i, :2] * centres[j, :2]).sum(axis=1) + planes[i, 2] - centres[j, 2]) / planes[i, 3]
        for i, j in ((first, second), (second, first))
    ]
    alike = np.linalg.norm(colours[first] - colours[second], axis=1) < SAME_COLOUR
    curved: Array = (
        (contacts.bend < -SMOOTH / 2) & (contacts.bend > -CURVE) & (np.maximum(*off) < SAG) & alike
    )
    return curved


def _between(body: Array, contacts: Contacts) -> tuple[Array, Array, Array, Array]:
    """For each ordered pair of neighbouring bodies: both, their border's length, and how much the first hides."""
    ends = body[contacts.pairs]
    apart = ends[:, 0] != ends[:, 1]
    first, second = np.concatenate([ends[apart], ends[apart, ::-1]]).T
    keys, border = np.unique(first * len(body) + second, return_inverse=True)
    length = np.bincount(border, np.tile(contacts.length[apart], 2), len(keys))
    hides = np.bincount(border, np.outer([1, -1], contacts.ahead[apart]).ravel(), len(keys))
    return *np.divmod(keys, len(body)), length, hides


def _merged(body: Array, first: Array, second: Array) -> Array:
    body = body.copy()
    for i, j in zip(first, second, strict=True):
        body[body == body[i]] = body[j]
    return body


def _join_hollows(body: Array, contacts: Contacts, curved: Array, area: Array) -> Array:
    """Join the inside of a bowl or cup to its front wall: the body that hides most of it."""
    ends = body[contacts.pairs]
    inner = (ends[:, 0] == ends[:, 1]) * contacts.touching
    dished = np.bincount(ends[:, 0], inner * curved * -contacts.bend, len(body))
    domed = np.bincount(ends[:, 0], inner * contacts.bend.clip(0, CURVE), len(body))
    size = np.bincount(body, area, len(body))
    hollow = (dished > HOLLOW * np.sqrt(size)) & (dished > 0.5 * domed)
    inside, wall, _, hides = _between(body, contacts)
    order = np.argsort(hides)
    order = order[(hollow[inside] & (-hides > 0.5 * np.sqrt(size[inside])))[order]]
    best = order[np.unique(inside[order], return_index=True)[1]]
    return _merged(body, inside[best], wall[best])


def _join_enclosed(body: Array, contacts: Contacts, background: Array, area: Array, colours: Array) -> Array:
    """Join what is seen only through one body's opening and hides nothing of it, such as a pot's bottom."""
    inner, outer, length, hides = _between(body, contacts)
    around = np.bincount(inner, length, len(body))[inner]
    enclosed = (length > 0.85 * around) & (hides < -0.2 * length) & ~background[outer]
    if background.any():  # A thin bottom lies in the table's plane, and only its colour tells it from a hole.
        ground = np.linalg.norm(colours[inner] - np.average(colours, 0, area * background), axis=1)
        enclosed &= ~background[inner] | (np.linalg.norm(colours[inner] - colours[outer], axis=1) < ground)
    return _merged(body, inner[enclosed], outer[enclosed])


def _join_hidden(
    body: Array, cloud: Cloud, facets: Facets, contacts: Contacts, background: Array, colours: Array
) -> Array:
    """Join facets of one plane and like colour, between which the view is blocked by something nearer."""
    faces = np.flatnonzero(~background & (facets.area >= MIN_FACE))
    faces = faces[np.argsort(-facets.area[faces])[:MAX_FACES]]
    normals = facets.normals[faces]
    pairs = faces[np.argwhere(np.triu(normals @ normals.T > math.cos(SMOOTH), 1))]
    pairs = pairs[body[pairs[:, 0]] != body[pairs[:, 1]]]
    pairs = pairs[np.linalg.norm(colours[pairs[:, 0]] - colours[pairs[:, 1]], axis=1) < LIKE_COLOUR]
    pairs = pairs[unevenness(facets.moments, settled(pairs, np.int64), cloud.pitch) < COPLANAR]
    blocked = [_blocked(cloud, facets, i, j) for i, j in pairs]
    return _merged(body, *pairs[blocked].reshape(-1, 2).T)


def _blocked(cloud: Cloud, facets: Facets, i: int, j: int) -> bool:
    """Whether a bundle of lines from one facet to the other meets nothing behind their plane."""
    ends = [np.flatnonzero(facets.labels == label) for label in (i, j)]
    spaced = [cells[np.linspace(0, len(cells) - 1, 14).astype(int)[1:-1]] for cells in ends]
    start, end = (np.array(np.divmod(cells, cloud.w.shape[1]))[..., None] for cells in spaced)
    path = tuple(np.rint(start + (end - start) * np.linspace(0, 1, 48)).astype(int))
    a, b, c, deviation = planes_of(facets.moments[[i]] + facets.moments[[j]], cloud.pitch)[0]
    between = (facets.labels[path] != i) & (facets.labels[path] != j) & (cloud.w[path] > 0)
    height = (cloud.w[path] - a * cloud.x[path] - b * cloud.y[path] - c)[between] / deviation
    return bool(np.sum(height > 3) > 0.6 * len(height) and np.sum(height < -3) < 0.03 * len(height))


def join(pairs: Array, evidence: Array, area: Array) -> Array:
    """Each facet's body, named by one of its facets: greedy contraction of the best summed evidence.

    Summing is what keeps a stack apart: one flush side does not outweigh a concave edge along another.
    """
    sizes, body = area.tolist(), np.arange(len(area))
    borders: list[dict[int, float]] = [{} for _ in sizes]
    for (i, j), value in zip(pairs.tolist(), evidence.tolist(), strict=True):
        borders[i][j] = borders[j][i] = borders[i].get(j, 0) + value
    queue = [
        (-value, i, j) for i, row in enumerate(borders) for j, value in row.items() if i < j and value > 0
    ]
    heapq.heapify(queue)
    merges = []
    while queue:
        cost, i, j = heapq.heappop(queue)
        if borders[i].get(j) != -cost or -cost < MIN_SEAM * math.sqrt(min(sizes[i], sizes[j])):
            continue
        i, j = (i, j) if sizes[i] >= sizes[j] else (j, i)
        merges.append((i, j))
        sizes[i] += sizes[j]
        for other, value in borders[j].items():
            del borders[other][j]
            if other != i:
                total = borders[i][other] = borders[other][i] = borders[i].get(other, 0) + value
                if total > 0:
                    heapq.heappush(queue, (-total, i, other))
        borders[j] = {}
    for i, j in reversed(merges):
        body[j] = body[i]
    return body
