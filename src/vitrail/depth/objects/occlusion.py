"""Joining the parts of an object that do not meet in the picture, because something hides the link."""

import math
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, contiguous
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.depth.surfaces.convexity import Contacts
from vitrail.depth.surfaces.facets import FLATNESS, Facets, planes_of, unevenness
from vitrail.regions.union_find import find_root, roots_of

HOLLOW = 0.5  # The least length of curved borders in a hollow, over the square root of its area.
SAME_COLOUR = 10.0  # Distances in Lab.
LIKE_COLOUR = 25.0
PARALLEL = math.radians(20)
MIN_FACE = 40  # The cells that a facet needs to be joined across a gap, and how many may be.
MAX_FACES = 100
MAIN_FACE = 0.15  # And the share of its body that it needs.
# A hollow and its front wall.
MIN_CONCAVITY = 0.25  # How much its normals point towards its middle.
MAX_WALL = 6  # The wall's area over the hollow's.
MAX_APART = 3.5  # Between their middles, over the hollow's radius.
RIM_PASSES = 3  # A handle or a piece of the rim may lie between the two.
# What is seen through an opening.
ENCLOSED = 0.85  # The share of its outline along the body around it.
HIDDEN = 0.2, 0.8  # The least and the greatest share of that along which it is behind.
# The lines between two faces of one plane.
LINES = 12
LINE_SAMPLES = 48
CLEAR = 3  # Deviations of noise by which a point is off the plane.
MIN_BLOCKED = 0.6  # The share of the points that must be in front of it.
MAX_OPEN = 0.03  # And the share that may be behind it.


class Bodies(NamedTuple):
    """Each facet's body, named by one of its facets. A background facet is a body of its own."""

    body: Array
    background: Array
    facets: Facets
    colours: Array

    @property
    def size(self) -> Array:
        return np.bincount(self.body, self.facets.area, len(self.body))

    def means(self, values: Array) -> Array:
        """Each body's mean of (facets, d) values."""
        sums = [np.bincount(self.body, self.facets.area * column, len(self.body)) for column in values.T]
        means: Array = np.column_stack(sums) / np.maximum(self.size, 1)[:, None]
        return means

    def merged(self, first: Array, second: Array) -> "Bodies":
        body = self.body.copy()
        for i, j in zip(first, second, strict=True):
            body[find_root(body, i)] = find_root(body, j)
        return self._replace(body=roots_of(body))


def reunite(bodies: Bodies, cloud: Cloud, contacts: Contacts, dished: Array) -> Array:
    """Each facet's final body, or -1. `dished` is the length of each facet's borders in a concave curve."""
    for _ in range(RIM_PASSES):
        bodies = _join_hollows(bodies, contacts.among(~bodies.background), dished)
    bodies = _join_enclosed(bodies, contacts)
    bodies = _join_hidden(bodies, cloud)
    return np.where(bodies.background[bodies.body], -1, bodies.body)


def _between(body: Array, contacts: Contacts) -> tuple[Array, Array, Array, Array]:
    """Each ordered pair of neighbouring bodies, their border's length, and how much the first hides."""
    ends = body[contacts.pairs]
    apart = ends[:, 0] != ends[:, 1]
    first, second = np.concatenate([ends[apart], ends[apart, ::-1]]).T
    keys, border = np.unique(first * len(body) + second, return_inverse=True)
    length = np.bincount(border, np.tile(contacts.length[apart], 2), len(keys))
    hides = np.bincount(border, np.outer([1, -1], contacts.ahead[apart]).ravel(), len(keys))
    return *np.divmod(keys, len(body)), length, hides


def _join_hollows(bodies: Bodies, contacts: Contacts, dished: Array) -> Bodies:
    """Join the inside of a bowl or cup to its front wall, which is near and hides it or has its colour."""
    body = bodies.body
    size = bodies.size
    places = bodies.facets.places
    middle = bodies.means(places)
    colour = bodies.means(bodies.colours)
    offsets = places - middle[body]
    # The normals of a convex body point away from its middle, and those of a hollow one towards it.
    outward = bodies.means(offsets * bodies.facets.normals).sum(axis=1)
    radius = np.sqrt(bodies.means(offsets**2).sum(axis=1))
    hollow = (outward < -MIN_CONCAVITY * radius) & (
        np.bincount(body, dished, len(body)) > HOLLOW * np.sqrt(size)
    )
    inside, wall, length, hides = _between(body, contacts)
    alike = np.linalg.norm(colour[inside] - colour[wall], axis=1) < SAME_COLOUR
    fits = hollow[inside] & (hides < length / 2) & (alike | (-hides > np.sqrt(size[inside])))
    fits &= size[wall] < MAX_WALL * size[inside]
    fits &= np.linalg.norm(middle[inside] - middle[wall], axis=1) < MAX_APART * radius[inside]
    order = np.flatnonzero(fits)[np.argsort(-length[fits], kind="stable")]
    best = order[np.unique(inside[order], return_index=True)[1]]
    return bodies.merged(inside[best], wall[best])


def _join_enclosed(bodies: Bodies, contacts: Contacts) -> Bodies:
    """Join what is seen only through one body's opening and hides nothing of it, such as a pot's bottom."""
    body, background, facets, colours = bodies
    inner, outer, length, hides = _between(body, contacts)
    around = np.bincount(inner, length, len(body))[inner]
    enclosed = (length > ENCLOSED * around) & (-HIDDEN[1] * length < hides) & (hides < -HIDDEN[0] * length)
    enclosed &= ~background[outer] & (bodies.size[inner] < bodies.size[outer])
    if background.any():  # A thin bottom lies in the table's plane, and only its colour tells it from a hole.
        table = np.average(colours, 0, facets.area * background)
        wall = bodies.means(colours)[outer]
        nearer = np.linalg.norm(colours[inner] - wall, axis=1) < np.linalg.norm(
            colours[inner] - table, axis=1
        )
        enclosed &= ~background[inner] | nearer
    return bodies.merged(inner[enclosed], outer[enclosed])


def _join_hidden(bodies: Bodies, cloud: Cloud) -> Bodies:
    """Join main facets of one plane and like colour, between which something nearer blocks the view."""
    body, background, facets, colours = bodies
    faces = np.flatnonzero(~background & (facets.area >= np.maximum(MIN_FACE, MAIN_FACE * bodies.size[body])))
    faces = faces[np.argsort(-facets.area[faces])[:MAX_FACES]]
    normals = facets.normals[faces]
    pairs = faces[np.argwhere(np.triu(normals @ normals.T > math.cos(PARALLEL), 1))]
    pairs = pairs[body[pairs[:, 0]] != body[pairs[:, 1]]]
    pairs = pairs[np.linalg.norm(colours[pairs[:, 0]] - colours[pairs[:, 1]], axis=1) < LIKE_COLOUR]
    pairs = pairs[unevenness(facets.moments, contiguous(pairs, np.int64), cloud.pitch) < FLATNESS]
    blocked = np.array([_blocked(cloud, facets, i, j) for i, j in pairs], bool)
    return bodies.merged(*pairs[blocked].T)


def _blocked(cloud: Cloud, facets: Facets, i: int, j: int) -> bool:
    """Whether a bundle of lines from one facet to the other meets nothing behind their plane."""
    ends = [np.flatnonzero(facets.labels == label) for label in (i, j)]
    spaced = [cells[np.linspace(0, len(cells) - 1, LINES + 2).astype(int)[1:-1]] for cells in ends]
    start, end = (np.array(np.divmod(cells, cloud.w.shape[1]))[..., None] for cells in spaced)
    path = tuple(np.rint(start + (end - start) * np.linspace(0, 1, LINE_SAMPLES)).astype(int))
    a, b, c, deviation = planes_of(facets.moments[[i]] + facets.moments[[j]], cloud.pitch)[0]
    between = (facets.labels[path] != i) & (facets.labels[path] != j) & (cloud.w[path] > 0)
    height = (cloud.w[path] - a * cloud.x[path] - b * cloud.y[path] - c)[between] / deviation
    blocked = np.sum(height > CLEAR) > MIN_BLOCKED * len(height)
    return bool(blocked and np.sum(height < -CLEAR) < MAX_OPEN * len(height))
