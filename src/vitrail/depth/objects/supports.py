"""Supporting planes: the floor, walls and tables that objects stand on or before."""

import math
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.objects.cloud import Cloud
from vitrail.depth.objects.convexity import Contacts
from vitrail.depth.objects.facets import Facets, misfits, planes_of
from vitrail.regions.label_operations import (
    totals,
)

CANDIDATES = 12  # The largest facets are tried.
MIN_SHARE = 0.01  # Of the cells with depth.
THICKNESS = 2.5  # Deviations of noise within which a facet lies in a plane.
WIDE = 0.2  # The share of the frame over which a plane spreads.
VAST = 0.4
MAX_HIDDEN = 2.2  # How many times what is seen of it that spread may be: scattered bits are no table.
MAX_BEHIND = 0.04  # The share of the cells that may be seen behind a floor or a wall.
MAX_SKIRT = 0.2  # The area of the faces that fall away from a plane, over its own. A box has more.
MIN_LEGS = 0.2  # A table's height over the floor, over its own extent. A book has less.
MAX_WARP = 8.0  # Deviations of noise, and tilt, of a bent part of a support.
WARP_ANGLE = math.radians(12)
RIPPLE_AREA = 3.0  # Times the least area of an object; deviations of noise.
RIPPLE_HEIGHT = 4.0
EDGE = math.radians(30)


class Plane(NamedTuple):
    """A plane through facets, and what tells a support from the face of an object."""

    coefficients: Array  # a, b, c of w = a x + b y + c, and the deviation to expect.
    members: Array  # Which facets lie in it.
    centre: Array  # x, y, w.
    extent: float  # Metres.
    spread: float  # The share of the frame that it would fill if nothing hid it.
    framed: bool  # Whether it runs out of the picture.
    behind: Array  # Which facets are behind it.
    solid: bool  # Whether other faces fall away from its edges.
    loaded: bool  # Whether something rests on it.
    hidden: bool  # Whether something is in front of it.

    @property
    def normal(self) -> Array:
        normal: Array = -self.coefficients[:3] / np.linalg.norm(self.coefficients[:3])
        return normal

    @property
    def distance(self) -> float:
        """Metres from the camera."""
        return float(1 / np.linalg.norm(self.coefficients[:3]))


def find_supports(cloud: Cloud, facets: Facets, contacts: Contacts) -> tuple[list[Plane], Array]:
    """The supporting planes, and which facets are background. A scene may have none."""
    planes = _large_planes(cloud, facets, contacts)
    known = facets.area.sum()
    background = np.zeros(len(facets.area), bool)
    supports = []
    for plane in planes:
        encloses = facets.area[plane.behind].sum() < MAX_BEHIND * known
        backs = plane.framed or (plane.spread > WIDE and (plane.hidden or plane.loaded))
        if encloses and backs and not plane.solid:
            supports.append(plane)
            background |= plane.members
    for plane in planes:
        level = plane.spread > WIDE and plane.normal[1] < -0.15 and plane.loaded and not plane.solid
        vast = plane.spread > VAST and (plane.loaded or (plane.framed and plane.hidden))
        new = not any(plane is support or _lies_on(plane, support) for support in supports)
        if (level or vast) and new:
            supports.append(plane)
            background |= plane.members
    return supports, _with_warps(background, facets, contacts, supports)


def without_ripples(body: Array, facets: Facets, supports: list[Plane], least: float) -> Array:
    """Each facet's body, or -1 for one that is small and barely leaves a support, as stereo's errors do."""
    area = np.bincount(body + 1, facets.area)[body + 1]
    for plane in supports:
        height = _heights(facets, plane.coefficients) / plane.coefficients[3]
        mean = np.bincount(body + 1, facets.area * np.abs(height))[body + 1] / area
        body = np.where((area < RIPPLE_AREA * least) & (mean < RIPPLE_HEIGHT), -1, body)
    return body


def _with_warps(background: Array, facets: Facets, contacts: Contacts, supports: list[Plane]) -> Array:
    """Add the facets near a support that continue it without an edge, or that lie just behind it."""
    near, sunk = np.zeros((2, len(background)), bool)
    for plane in supports:
        height = _heights(facets, plane.coefficients) / plane.coefficients[3]
        near |= (np.abs(height) < MAX_WARP) & (facets.normals @ plane.normal > math.cos(WARP_ANGLE))
        sunk |= (height < 0) & (height > -MAX_WARP)
    first, second = np.concatenate([contacts.pairs, contacts.pairs[:, ::-1]]).T
    joined = np.tile(contacts.touching > contacts.length / 2, 2) & near[first] | sunk[first]
    background = background.copy()
    while (added := first[joined & background[second] & ~background[first]]).size:
        background[added] = True
    return background


def _heights(facets: Facets, coefficients: Array) -> Array:
    """How far in w each facet's centre is in front of a plane."""
    heights: Array = facets.centres @ [-coefficients[0], -coefficients[1], 1] - coefficients[2]
    return heights


def _large_planes(cloud: Cloud, facets: Facets, contacts: Contacts) -> list[Plane]:
    area = facets.area
    labels = facets.labels
    frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    at_frame = totals(frame, count=len(area)) / len(frame)
    free = np.ones(len(area), bool)
    planes = []
    for seed in np.argsort(-area)[:CANDIDATES]:
        if not free[seed] or area[seed] < MIN_SHARE * area.sum():
            continue
        members = np.arange(len(area)) == seed
        coefficients = facets.planes[seed]
        for _ in range(2):
            members |= free & (misfits(facets.moments, coefficients) < THICKNESS * coefficients[3])
            moments = facets.moments[members].sum(axis=0, keepdims=True)
            coefficients = planes_of(moments, cloud.pitch)[0]
        free &= ~members
        planes.append(
            _described(
                cloud, facets, contacts, members, Facets(labels, moments, coefficients[None]), at_frame
            )
        )
    return planes


def _described(
    cloud: Cloud, facets: Facets, contacts: Contacts, members: Array, whole: Facets, at_frame: Array
) -> Plane:
    coefficients = whole.planes[0]
    centre = whole.centres[0]
    height = _heights(facets, coefficients)
    inside = members[contacts.pairs]
    rim = inside[:, 0] != inside[:, 1]
    other = contacts.pairs[np.arange(len(inside)), inside[:, 0].astype(int)]
    meets = rim & (contacts.touching > contacts.length / 2)
    skirt = np.unique(other[meets & (contacts.bend > EDGE) & (height[other] < 0)])
    before = rim & (height[other] > 0)
    least = 0.02 * sum(facets.labels.shape)
    field = whole.field[0]
    return Plane(
        coefficients,
        members,
        centre,
        extent=math.sqrt(field) / centre[2],
        spread=min(field / cloud.pitch**2, MAX_HIDDEN * whole.area[0]) / facets.labels.size,
        framed=at_frame[members].sum() > 0.03,
        behind=~members & (height < 0),
        solid=facets.area[skirt].sum() > MAX_SKIRT * whole.area[0],
        loaded=contacts.touching[before & (contacts.bend < -EDGE)].sum() > least,
        hidden=contacts.length[before].sum() > least,
    )


def _lies_on(plane: Plane, support: Plane) -> bool:
    x, y, w = plane.centre
    height = support.normal @ [x / w, y / w, 1 / w] + support.distance
    return bool(plane.normal @ support.normal > 0.7 and 0 < height < MIN_LEGS * plane.extent)
