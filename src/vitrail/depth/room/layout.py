"""Which planes are the room: floors, walls, tables, shelves and the sides of bins."""

import math
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.room.compartments import Compartment, find_compartment
from vitrail.depth.room.planes import MAIN_FACET, NOTABLE, Plane, heights_in_w
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.depth.surfaces.colours import same_material
from vitrail.depth.surfaces.convexity import Contacts
from vitrail.depth.surfaces.facets import Facets

MAX_GAPS = 0.15  # The share of a board through which one may see. More, and it is the tops of several things.
# Shares of the frame over which a plane spreads.
WIDE = 0.2
VAST = 0.4
MIN_LEVEL_SHARE = 0.03  # Of the cells: level supports that are seen this much decide where things stand.
PARALLEL = math.cos(math.radians(15))
SQUARE = math.sin(math.radians(20))  # The sides of a bin lean outwards.
FACE_ON = math.cos(math.radians(30))
MIN_LEGS = 0.2  # A table's height over the floor, over its own width. A book has less.
MIN_BENEATH = 0.02  # What is seen of the floor under a table, over what is seen of the table.
# Furniture is made for people, so these are metres.
MIN_BOARD_LENGTH = 0.45
MIN_CLEARANCE = 0.12
MIN_CABINET_LENGTH = 0.55
MIN_CABINET_HEIGHT = 0.25
MIN_BIN_LENGTH = 0.2
MAX_EDGE = 0.05  # The thickness of a table top or a rim.
MIN_FREE_TOP = 0.7  # The share of a cabinet's top that its load leaves in view.
MAX_BEYOND = 0.1  # The share of a plane that may be seen past a wall at which it ends.
MIN_SPAN = 0.7  # The share of that plane's width along which the wall runs, or half if they are alike.
MAX_GAP = 0.2  # Between the two, over the wall's height.
SLACK = 0.1  # Of a plane's width: how far off its outline may be.
# A bent part of a plane.
MAX_WARP = 8.0  # Deviations of noise.
WARP_ANGLE = math.radians(12)


class Room(NamedTuple):
    """The planes that are no object's."""

    supports: list[Plane]  # Things may stand on them, or before them. The largest is first.
    levels: list[Plane]  # Those of them that are level.
    walls: list[Plane]  # The sides of shelves and bins.
    compartment: Compartment | None  # What bounds the objects, if nothing level is seen.
    background: Array  # Which facets lie in any of these.

    @property
    def planes(self) -> list[Plane]:
        return self.supports + self.walls


def find_room(planes: list[Plane], facets: Facets, contacts: Contacts, colours: Array) -> Room:
    """Sort out the planes. A scene may have none that belong to the room."""
    supports = [plane for plane in planes if plane.encloses]
    for plane in planes:
        if plane not in supports and (_is_furniture(plane, supports) or _is_bottom(plane, planes)):
            supports.append(plane)
    supports = _with_bent_parts(supports, facets, colours)
    levels = _levels(supports)
    compartment = None if levels else find_compartment(planes)
    if not levels and not compartment:  # The camera may be on its side.
        levels = _parallel_to([main for main in supports[:1] if _carries(main)], supports)
    if compartment:
        supports = [compartment.back]
        walls = [wall for wall in compartment.walls if wall is not compartment.back]
    else:
        thin = [
            plane
            for plane in planes
            if not plane.solid
            and not any(
                (plane.members & support.members).sum() > plane.members.sum() / 2 for support in supports
            )
        ]
        walls = [plane for plane in thin if any(_ends_at(support, plane) for support in supports)]
        walls += _bin_walls([plane for plane in thin if plane not in walls], walls, supports)
    return Room(supports, levels, walls, compartment, _facets_in(supports + walls, facets, contacts, colours))


def clearance_of(cloud: Cloud, labels: Array, room: Room) -> Array:
    """At each labelled cell, its distance from the nearest support, over how far that may be bent."""
    cells = labels >= 0
    x, y, w = (channel[cells] for channel in cloud[:3])
    least = np.full(len(w), np.inf)
    for support in room.supports:
        a, b, c, deviation = support.coefficients
        least = np.minimum(least, np.abs(w - a * x - b * y - c) / (MAX_WARP * deviation))
    clearance = np.zeros(labels.shape, np.float32)
    clearance[cells] = least
    return clearance


def _with_bent_parts(supports: list[Plane], facets: Facets, colours: Array) -> list[Plane]:
    """Each support once, from the largest, with what the sensor has bent out of its plane."""
    whole: list[Plane] = []
    for support in sorted(supports, key=lambda plane: -plane.share):
        if any(
            facets.area @ (support.members & other.members) > facets.area @ support.members / 2
            for other in whole
        ):
            continue
        bent = np.abs(heights_in_w(facets, support.coefficients)) < MAX_WARP * support.coefficients[3]
        bent &= (facets.normals @ support.normal > PARALLEL) & same_material(colours, support.colour)
        whole.append(support.extended(bent & (facets.area > MAIN_FACET)))
    return whole


def _levels(supports: list[Plane]) -> list[Plane]:
    """The supports on which things can stand."""
    upward = [support for support in supports if support.faces_up]
    if sum(support.share for support in upward) < MIN_LEVEL_SHARE:
        upward = []
    # A camera that looks straight down sees the table face on.
    if not any(support.loaded for support in upward):
        upward += [main for main in supports[:1] if main.normal[2] < -FACE_ON and _carries(main)]
    return _parallel_to(upward, supports)


def _carries(plane: Plane) -> bool:
    return plane.loaded and plane.spread > WIDE


def _parallel_to(planes: list[Plane], supports: list[Plane]) -> list[Plane]:
    return [
        support for support in supports if any(support.normal @ plane.normal > PARALLEL for plane in planes)
    ]


def _is_bottom(plane: Plane, planes: list[Plane]) -> bool:
    """Whether a plane is the bottom of a bin or the back of a shelf: it ends at walls of its own material."""
    if plane.solid or plane.spread < WIDE:
        return False
    return any(
        not wall.solid and same_material(plane.colour, wall.colour) and _ends_at(plane, wall)
        for wall in planes
    )


def _is_furniture(plane: Plane, supports: list[Plane]) -> bool:
    """Whether a plane with things behind it is a table, a shelf or a wall all the same."""
    width, length = plane.sides
    below = [
        support
        for support in supports
        if plane.normal @ support.normal > PARALLEL and support.height_of(plane.centre) > 0
    ]
    height = max((float(support.height_of(plane.centre)) for support in below), default=math.inf)
    if height < min(MIN_LEGS * width, MIN_CABINET_HEIGHT):
        return False
    if plane.spread > VAST and (plane.loaded or (plane.framed and plane.hidden)):
        return True
    if not (plane.faces_up or (below and plane.loaded)):
        return False
    if plane.spread > WIDE and (plane.loaded or plane.framed) and not plane.solid:
        return True
    if (
        plane.share < MIN_LEVEL_SHARE / 2
        or length < MIN_BOARD_LENGTH
        or height < MIN_CLEARANCE
        or plane.covered.gaps > MAX_GAPS
    ):
        return False
    beneath = sum(np.sum(plane.overhang_of(support.points) < -SLACK * width) for support in below)
    if not plane.solid or beneath > MIN_BENEATH * len(plane.points):
        return True
    large = length > MIN_CABINET_LENGTH and MIN_CABINET_HEIGHT < height < math.inf
    return large and plane.loaded and (plane.framed or plane.covered.seen > MIN_FREE_TOP)


def _ends_at(support: Plane, wall: Plane) -> bool:
    """Whether a support ends at a wall that is square to it, as the back of a shelf does at its side."""
    if abs(support.normal @ wall.normal) > SQUARE or support.spread < NOTABLE:
        return False
    heights = support.height_of(wall.points)
    top = heights.max()
    if top <= 0 or np.mean(wall.height_of(support.points) < -SLACK * top) > MAX_BEYOND:
        return False
    crease = np.cross(support.normal, wall.normal)
    span = np.ptp(wall.points @ crease) / max(np.ptp(support.points @ crease), 1e-9)
    if same_material(support.colour, wall.colour):
        return bool(span > MIN_SPAN / 2)
    return bool(span > MIN_SPAN and heights.min() < MAX_GAP * top)


def _bin_walls(planes: list[Plane], partitions: list[Plane], supports: list[Plane]) -> list[Plane]:
    """Long walls of one material that stand on a support and face each other."""
    upright = [
        plane
        for plane in planes
        if plane.sides[1] > MIN_BIN_LENGTH
        and any(abs(plane.normal @ base.normal) < SQUARE for base in supports)
    ]
    return [
        plane for plane in upright if any(_face_each_other(plane, other) for other in upright + partitions)
    ]


def _face_each_other(first: Plane, second: Plane) -> bool:
    if first.normal @ second.normal > SQUARE or not same_material(first.colour, second.colour):
        return False
    inside = min(np.mean(a.height_of(b.points) > 0) for a, b in ((first, second), (second, first)))
    return bool(inside > 1 - MAX_BEYOND)


def _facets_in(planes: list[Plane], facets: Facets, contacts: Contacts, colours: Array) -> Array:
    """The planes' facets, and those near one that continue it without an edge or lie just behind it.

    A plane that is continued past its outline cuts through other things. There, only its material counts.
    """
    background, near, sunk = np.zeros((3, len(facets.area)), bool)
    normals = facets.normals
    places = facets.places
    for plane in planes:
        height = heights_in_w(facets, plane.coefficients) / plane.coefficients[3]
        overhang = plane.overhang_of(places)
        alike = same_material(colours, plane.colour)
        parallel = normals @ plane.normal > math.cos(WARP_ANGLE)
        within = (
            (overhang < SLACK * plane.sides[0])
            | alike
            | (plane.encloses or (not plane.faces_up and parallel))
        )
        background |= within & plane.members
        near |= within & parallel & (np.abs(height) < np.where(alike, MAX_WARP, MAX_WARP / 2))
        sunk |= within & (height < 0) & (height > -MAX_WARP)
        if plane.faces_up:
            sunk |= (height < 0) & (plane.height_of(places) > -MAX_EDGE) & (np.abs(overhang) < MAX_EDGE)
    first, second = np.concatenate([contacts.pairs, contacts.pairs[:, ::-1]]).T
    joined = np.tile(contacts.touching > contacts.length / 2, 2) & near[first] | sunk[first]
    while (added := first[joined & background[second] & ~background[first]]).size:
        background[added] = True
    return background
