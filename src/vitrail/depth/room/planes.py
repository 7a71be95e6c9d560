"""The large planes of a frame, with what tells a part of the room from the face of an object."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.colours import same_material
from vitrail.depth.surfaces.convexity import Contacts
from vitrail.depth.surfaces.facets import Facets, misfits, planes_of
from vitrail.regions.label_operations import totals

CANDIDATES = 24  # The largest facets are tried.
MIN_SHARE = 0.005  # Of the cells with depth.
THICKNESS = 2.5  # Deviations of noise within which a facet lies in a plane.
MAIN_FACET = 40  # The cells that a facet needs to mark a plane's outline.
SAMPLE_STRIDE = 3  # Cells between the points that stand for a plane.
MAX_HIDDEN = 2.2  # How many times what is seen of a plane its spread may be: scattered bits are no table.
MAX_SKIRT = 0.2  # The area of the faces that fall away from a plane, over its own. A box has more.
MIN_THICKNESS = 0.15  # Of a solid, over the width of its face. A board has less.
MIN_FRAMED = 0.03  # The share of the picture's border along which a plane runs out of it.
MAX_MARGIN = 0.12  # The share of a side that a sensor may leave without depth.
MARGIN_SLANT = 0.03  # And the share by which that margin may vary.
MIN_CONTACT = 0.02  # The length of a border that counts, over the picture's width plus height.
MAX_BEHIND = 0.05  # The share of the cells that may be seen behind a floor or a wall.
NOTABLE = 0.035  # The share of the frame over which that must spread.
EDGE = math.radians(30)
UPWARD = 0.15  # The least that a level plane's normal points up in the picture.


class Cover(NamedTuple):
    """The shares of a plane's outline in the picture where it is seen, and where something behind it is."""

    seen: float
    gaps: float


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane through facets. Points and lengths are in metres."""

    coefficients: Array  # a, b, c of w = a x + b y + c, and the deviation to expect.
    members: Array  # Which facets lie in it.
    points: Array  # (n, 3): a sample of what is seen of it.
    scene: Array  # The same sample of the whole frame.
    sampled: Array  # The facet of each point of that.
    colour: Array  # Its mean, as in `mean_colours`.
    share: float  # Of the cells with depth.
    spread: float  # The share of the frame that it would fill if nothing hid it.
    behind: float  # The share of the cells with depth that lie behind it.
    framed: bool  # Whether it runs out of the picture.
    solid: bool  # Whether other faces fall away from its edges.
    loaded: bool  # Whether something rests on it.
    hidden: bool  # Whether something is in front of it.

    @cached_property
    def normal(self) -> Array:
        """The unit normal towards the camera."""
        normal: Array = -self.coefficients[:3] * self.distance
        return normal

    @cached_property
    def distance(self) -> float:
        """From the camera."""
        return float(1 / np.linalg.norm(self.coefficients[:3]))

    @property
    def encloses(self) -> bool:
        """Whether it is a floor or a wall: nothing is behind it, and it is more than an object's back."""
        backs = self.spread > NOTABLE and (self.framed or self.hidden or self.loaded)
        return self.behind < MAX_BEHIND and backs and not self.solid

    @property
    def faces_up(self) -> bool:
        return bool(self.normal[1] < -UPWARD)

    @cached_property
    def centre(self) -> Array:
        centre: Array = self.points.mean(axis=0)
        return centre

    @cached_property
    def _axes(self) -> Array:
        """(3, 2): two directions in the plane, which are right-handed about its normal."""
        across = np.linalg.svd(self.normal[None])[2][1]
        return np.column_stack([across, np.cross(self.normal, across)])

    @cached_property
    def _footprint(self) -> Array:
        """The corners of its convex hull, anticlockwise along `_axes`."""
        return cv2.convexHull((self.points @ self._axes).astype(np.float32))[:, 0]

    @cached_property
    def sides(self) -> list[float]:
        """The width and length of the least rectangle around it."""
        return sorted(cv2.minAreaRect(self._footprint)[1])

    @cached_property
    def covered(self) -> Cover:
        a, b, c, deviation = self.coefficients
        stretch = self.scene @ [
            a,
            b,
            c,
        ]  # How many times farther each point is than the plane, along its ray.
        ahead = stretch > 0
        inside = self.overhang_of(self.scene[ahead] / stretch[ahead, None]) < 0
        behind = ((stretch - 1) / self.scene[:, 2])[ahead][inside] / (THICKNESS * deviation)
        count = max(len(behind), 1)
        return Cover(seen=np.sum(np.abs(behind) < 2) / count, gaps=np.sum(behind > 2) / count)

    def extended(self, facets: Array) -> "Plane":
        """The plane with an outline that also holds the facets of a mask."""
        more = self.scene[(facets & ~self.members)[self.sampled]]
        return replace(self, points=np.concatenate([self.points, more]), members=self.members | facets)

    def height_of(self, points: Array) -> Array:
        """How far points are in front of it."""
        heights: Array = points @ self.normal + self.distance
        return heights

    def overhang_of(self, points: Array) -> Array:
        """How far (n, 3) points lie outside its footprint, seen along the normal. Negative inside."""
        edges = np.roll(self._footprint, -1, axis=0) - self._footprint
        outward = edges[:, ::-1] * [1, -1] / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-9)
        beyond = points @ (self._axes @ outward.T) - (outward * self._footprint).sum(axis=1)
        overhang: Array = beyond.max(axis=1)
        return overhang


def large_planes(cloud: Cloud, facets: Facets, contacts: Contacts, colours: Array) -> list[Plane]:
    """The planes that grow from the largest facets. No facet is in two."""
    area = facets.area
    cells = np.arange(cloud.w.size).reshape(cloud.w.shape)[::SAMPLE_STRIDE, ::SAMPLE_STRIDE].ravel()
    cells = cells[facets.labels.ravel()[cells] >= 0]
    sampled = facets.labels.ravel()[cells]
    points = points_of(cloud, cells)
    at_frame = frame_lengths(facets.labels, cloud.w > 0, len(area)) / (2 * sum(cloud.w.shape))
    normals = facets.normals
    free = np.ones(len(area), bool)
    planes = []
    for seed in np.argsort(-area)[:CANDIDATES]:
        if not free[seed] or area[seed] < MIN_SHARE * area.sum():
            continue
        members, whole = _grown(facets, int(seed), free, cloud.pitch)
        free &= ~members
        main = members & (area >= min(MAIN_FACET, area[seed]))
        main &= (normals @ normals[seed] > math.cos(EDGE)) & same_material(colours, colours[seed])
        if not main[sampled].any():
            continue
        height = heights_in_w(facets, whole.planes[0])
        solid, loaded, hidden = _surroundings(facets, contacts, members, whole)
        plane = Plane(
            whole.planes[0],
            members,
            points[main[sampled]],
            points,
            sampled,
            colour=area[main] @ colours[main] / area[main].sum(),
            share=whole.area[0] / area.sum(),
            spread=min(whole.field[0] / cloud.pitch**2, MAX_HIDDEN * whole.area[0]) / cloud.w.size,
            behind=area[~members & (height < -THICKNESS * whole.planes[0, 3])].sum() / area.sum(),
            framed=at_frame[members].sum() > MIN_FRAMED,
            solid=solid,
            loaded=loaded,
            hidden=hidden,
        )
        planes.append(plane)
    return planes


def heights_in_w(facets: Facets, coefficients: Array) -> Array:
    """How far in inverse depth each facet's centre is in front of a plane."""
    heights: Array = facets.centres @ [-coefficients[0], -coefficients[1], 1] - coefficients[2]
    return heights


def frame_lengths(labels: Array, known: Array, count: int) -> Array:
    """The cells along which each label meets the border of what the sensor measures.

    Depth that is registered to a colour camera often leaves a margin of the picture empty.
    """
    outermost = []
    for side in range(4):
        length = known.shape[side % 2]
        margin = np.rot90(known, side)[: 1 + int(MAX_MARGIN * length)]
        lines = np.flatnonzero(margin.any(axis=0))
        first = margin.argmax(axis=0)[lines]
        if len(lines):
            at_edge = first <= np.sort(first)[len(first) // 10] + MARGIN_SLANT * length
            outermost.append(np.rot90(labels, side)[first[at_edge], lines[at_edge]])
    return totals(np.concatenate([[-1], *outermost]), count=count)


def _grown(facets: Facets, seed: int, free: Array, pitch: float) -> tuple[Array, Facets]:
    """The free facets in a seed's plane, and all of them as one facet."""
    members = np.arange(len(free)) == seed
    coefficients = facets.planes[seed]
    for _ in range(2):
        members |= free & (misfits(facets.moments, coefficients) < THICKNESS * coefficients[3])
        moments = facets.moments[members].sum(axis=0, keepdims=True)
        coefficients = planes_of(moments, pitch)[0]
    return members, Facets(facets.labels, moments, coefficients[None])


def _surroundings(
    facets: Facets, contacts: Contacts, members: Array, whole: Facets
) -> tuple[bool, bool, bool]:
    """Whether a plane is solid, loaded and hidden, from the facets around it."""
    height = heights_in_w(facets, whole.planes[0])
    inside = members[contacts.pairs]
    rim = inside[:, 0] != inside[:, 1]
    other = contacts.pairs[np.arange(len(inside)), inside[:, 0].astype(int)]
    meets = rim & (contacts.touching > contacts.length / 2)
    skirt = np.unique(other[meets & (contacts.bend > EDGE) & (height[other] < 0)])
    before = rim & (height[other] > 0)
    least = MIN_CONTACT * sum(facets.labels.shape)
    fall = facets.places[skirt] @ whole.normals[0] + 1 / np.linalg.norm(whole.planes[0, :3])
    width = math.sqrt(whole.field[0]) / whole.centres[0, 2]
    # The middle of a side lies half of the thickness behind the plane.
    sides = skirt[-2 * fall > MIN_THICKNESS * width]
    return (
        facets.area[sides].sum() > MAX_SKIRT * whole.area[0],
        contacts.touching[before & (contacts.bend < -EDGE)].sum() > least,
        contacts.length[before].sum() > least,
    )
