"""Which bodies are objects: those that stand on a support, and are no part of the furniture."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.room.body_points import BodyPoints
from vitrail.depth.room.layout import MAX_EDGE, MIN_CLEARANCE, PARALLEL, SLACK, Room
from vitrail.depth.room.planes import Plane
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.depth.surfaces.colours import same_material
from vitrail.regions.label_operations import relabel

MIN_ABOVE = 0.6  # The share of an object's points that are in front of its support.
MIN_OVER = 0.3  # And the share that are over it, give or take `EDGE_SLACK`.
EDGE_SLACK = 0.3  # Of a body's own height: the edge of a support is hidden behind what stands near it.
MAX_FOOT = 0.3  # How high the lowest point of what rests on a support may seem, over its height.
MAX_LENGTH = 0.75  # Of its support's length, for a body that is cut off or touches no support.
REACH = 1.5  # How much farther than the objects on a table, one on the floor or at the frame may be.
POST = 0.85  # The share of the gap between two boards that a post fills.
UNDER = 0.3  # Of a table's width: the floor this near to it is under it.
BESIDE = 0.4  # Of a support's length: how far it may go on under things that hide it.
MAX_PAST = 0.2  # The share of such a thing under which the camera may see past the support.
SMALL = 3.0  # Times the least area of an object.
RIPPLE_HEIGHT = 4.0  # Deviations of noise.
CORNER_WARP = 3  # How much more a sensor bends planes at the edge of its view.


def standing(bodies: BodyPoints, room: Room, min_area: float) -> Array:
    """Which of the bodies are objects."""
    free = ~is_furniture(bodies, room, min_area)
    if room.compartment:
        return free & room.compartment.holds(bodies, min_area)
    if not room.levels:
        for wall in room.supports[:1]:
            free &= bodies.mean(wall.height_of(bodies.points) > 0) > MIN_ABOVE
        return free
    held = {support: free & _held_by(support, bodies, min_area) for support in room.levels}
    found = np.zeros(len(free), bool)
    for support in room.levels:
        found |= held[support] & _clear_of_furniture(support, held, bodies)
    return found


def beneath(cloud: Cloud, labels: Array, bodies: BodyPoints, room: Room) -> Array:
    """The cells that hang under a support from a body on it: its edge and legs, joined by a sensor's blur."""
    found = np.zeros(labels.shape, bool)
    for support in room.levels:
        height = support.height_of(bodies.points)
        on_top = bodies.mean((height > 0) & (support.overhang_of(bodies.points) < SLACK * support.sides[0]))
        straddles = (on_top > MIN_OVER) & (bodies.mean(height < -MIN_CLEARANCE / 2) > SLACK)
        if straddles.any():
            found |= (relabel(labels, straddles) > 0) & is_behind(cloud, support.normal, support.distance)
    return found


def is_behind(cloud: Cloud, normal: Array, distance: float) -> Array:
    """The cells behind a plane that is that far from the camera."""
    behind: Array = normal[0] * cloud.x + normal[1] * cloud.y + normal[2] + distance * cloud.w < 0
    return behind


def is_furniture(bodies: BodyPoints, room: Room, min_area: float) -> Array:
    """Which bodies are ripples in a plane of the room, or the rims and other walls of a bin or a shelf."""
    found = np.zeros(len(bodies.area), bool)
    for plane in room.planes:
        heights = np.abs(plane.height_of(bodies.points))
        deviations = heights / (plane.distance * bodies.points[:, 2] * plane.coefficients[3])
        alike = same_material(bodies.colour, plane.colour)
        small = (bodies.area < SMALL * min_area) & (plane in room.supports)
        found |= bodies.mean(deviations) < np.where(
            alike, RIPPLE_HEIGHT * np.where(bodies.cut_off, CORNER_WARP, 1), small * RIPPLE_HEIGHT / 2
        )
        if plane not in room.levels and len(room.planes) > 1:
            beside = bodies.mean(heights < min(SLACK * plane.sides[1], MAX_EDGE)) > MIN_ABOVE
            # A bin or a shelf has three planes of one material, or two that a further wall meets.
            twins = sum(bool(same_material(other.colour, plane.colour)) for other in room.planes)
            long = bodies.length > MAX_LENGTH * plane.sides[1]
            touches = bodies.span(heights)[0] < MAX_EDGE
            found |= alike & (beside | (long & (twins + touches > 2)))
    return found


def is_speck(objects: BodyPoints, room: Room, min_area: float) -> Array:
    """Which objects are small and hang in the air over a support, as a sensor's stray points do."""
    if not room.levels and not room.compartment:
        return np.zeros(len(objects.area), bool)
    hanging: Array = objects.area < SMALL * min_area
    for support in room.levels:
        hanging &= ~_rests_on(support, objects)
    return hanging


def _rests_on(support: Plane, bodies: BodyPoints) -> Array:
    """Which bodies reach down to a support, themselves or through others that they touch."""
    low, high = bodies.pile_span(support.height_of(bodies.points))
    rests: Array = low < MAX_FOOT * np.maximum(high, bodies.length)  # The side of a book may be out of sight.
    return rests


def _held_by(support: Plane, bodies: BodyPoints, min_area: float) -> Array:
    """Which bodies are over a support, and are either wholly in view or rest on it among those that are."""
    height = support.height_of(bodies.points)
    low, high = bodies.span(height)
    slack = EDGE_SLACK * (high - low)[bodies.owner]
    overhang = support.overhang_of(bodies.points)
    over = bodies.mean(overhang < slack) > MIN_OVER
    # Clutter hides much of a table. But under what stands behind one, the camera sees past its plane.
    pile_low, pile_high = bodies.pile_span(height)
    under = bodies.seen_towards(bodies.points - np.outer(height, support.normal))
    past = support.height_of(under) < -SLACK * pile_high[bodies.owner]
    beside = bodies.mean(overhang) < BESIDE * support.sides[1]
    beside &= ~bodies.cut_off | (bodies.distance < np.linalg.norm(support.centre))
    over |= beside & (pile_low > -MAX_FOOT * pile_high) & (bodies.mean(past) < MAX_PAST)
    over &= bodies.mean(height > 0) > MIN_ABOVE
    rests = _rests_on(support, bodies)
    long = bodies.length > MAX_LENGTH * support.sides[1]
    whole = over & ~bodies.cut_off & (rests | ~long)
    farthest = bodies.distance[whole & (bodies.area > min_area)].max(initial=0)
    near = bodies.distance < max(REACH * farthest, np.linalg.norm(support.centre))
    held: Array = whole | (over & rests & ~long & near & (bodies.area > SMALL * min_area))
    return held


def _clear_of_furniture(support: Plane, held: dict[Plane, Array], bodies: BodyPoints) -> Array:
    """Which bodies on a support are neither the legs of the furniture over it, nor the room around that."""
    clear = np.ones(len(bodies.area), bool)
    low, high = bodies.span(support.height_of(bodies.points))
    lowest = all(other.height_of(support.centre) < MIN_CLEARANCE for other in held)
    for upper in held:
        gap = support.height_of(upper.centre)
        if upper.normal @ support.normal < PARALLEL or gap < MIN_CLEARANCE:
            continue
        margin = UNDER * upper.sides[0]
        under = bodies.mean(upper.overhang_of(bodies.points) < margin) > MIN_OVER
        clear &= ~under | (high < POST * gap)
        is_floor = lowest and np.mean(upper.overhang_of(support.points) > margin) > MIN_OVER
        if is_floor:
            over_it = bodies.seen_towards(bodies.points + SLACK * gap * support.normal)
            clear &= (
                bodies.mean(upper.height_of(over_it) > -MIN_CLEARANCE) < SLACK / 2
            )  # The table hides no part.
            clear &= ~under & ~bodies.cut_off & (low < MAX_FOOT * high) & (high < gap)
            clear &= bodies.distance < REACH * bodies.distance[held[upper]].max(
                initial=np.linalg.norm(upper.centre)
            )
    return clear
