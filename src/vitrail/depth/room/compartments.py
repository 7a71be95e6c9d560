"""A shelf's compartment seen from close by: walls of one material, and often a floor that gives no depth."""

import math
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.room.body_points import BodyPoints
from vitrail.depth.room.planes import Plane
from vitrail.depth.surfaces.colours import same_material

SQUARE = math.sin(math.radians(20))
PARALLEL = math.cos(math.radians(25))  # Cardboard bends.
UPRIGHT = math.cos(math.radians(45))  # How far the camera may be turned against it.
MAX_BEHIND = 0.08  # The share of the cells that may be seen behind its back.
MIN_SHARE = 0.08  # And the share that its walls need together.
MIN_WALL = 0.015  # And each of them.
MIN_INSIDE = 0.6  # The share of a body that must be on the inner side of each wall.
# Shares of its depth.
SLACK = 0.1  # How far off a wall's plane the wall may be measured.
BESIDE = 0.3  # How far past what is seen of its back it may reach.
MOUTH = 0.15  # The part that is its front.
FLOOR_QUANTILE = 0.03
SCRAP = 10  # Times the least area of an object: anything smaller of the walls' material is part of them.
LARGE = 4  # Times the least area of an object: anything smaller tells nothing of the floor.


class Compartment(NamedTuple):
    """The wall that faces the opening, the others that bound it, and all planes of their material."""

    back: Plane
    sides: list[Plane]
    walls: list[Plane]

    @property
    def depth(self) -> float:
        return max(float(self.back.height_of(side.points).max()) for side in self.sides)

    @property
    def up(self) -> Array:
        """The direction of the crease between its back and its side that points up in the picture."""
        crease = np.cross(self.back.normal, self.sides[0].normal)
        up: Array = crease / -np.copysign(np.linalg.norm(crease), crease[1])
        return up

    def holds(self, bodies: BodyPoints, min_area: float) -> Array:
        """Which bodies are in it: no part of its walls, nor next door, nor reaching in from outside."""
        depth = self.depth
        held = np.ones(len(bodies.area), bool)
        for wall in self.back, *self.sides:
            held &= bodies.mean(wall.height_of(bodies.points) > 0) > MIN_INSIDE
        across = self.sides[0].normal
        seen = (
            np.concatenate([wall.points for wall in self.walls if wall.normal @ self.back.normal > PARALLEL])
            @ across
        )
        place = bodies.mean(bodies.points @ across)
        beside = np.maximum(seen.min() - place, place - seen.max()) / depth
        deep = bodies.span(self.back.height_of(bodies.points))[0] < (1 - MOUTH) * depth
        held &= np.where(bodies.cut_off, deep & (beside < SLACK), beside < BESIDE)
        if self.up[1] < -UPRIGHT:  # Nothing hangs from its ceiling but reflections.
            held &= bodies.pile_span(bodies.points @ self.up)[0] < self.back.centre @ self.up
        alike = np.any([same_material(bodies.colour, wall.colour) for wall in self.walls], axis=0)
        off = np.min([np.abs(wall.height_of(bodies.points)) for wall in self.walls], axis=0)
        held &= ~alike | ((bodies.mean(off) > SLACK * depth) & (bodies.area > SCRAP * min_area))
        return held

    def floor(self, bodies: BodyPoints, min_area: float) -> tuple[Array, float] | None:
        """The floor's normal, and the camera's height over it.

        Polished metal shows only reflections, which are measured as if they hung under it. What stands at
        the front has no room for one, so nothing real is lower than that.
        """
        up = self.up
        points = bodies.points[
            (self.holds(bodies, min_area) & (bodies.area > LARGE * min_area))[bodies.owner]
        ]
        forward = self.back.height_of(points)
        if up[1] > -UPRIGHT or forward.max(initial=0) < (1 - 2 * MOUTH) * self.depth:
            return None
        front = points[forward > forward.max() - MOUTH * self.depth]
        return up, -float(np.quantile(front @ up, FLOOR_QUANTILE))


def find_compartment(planes: list[Plane]) -> Compartment | None:
    """The compartment whose walls cover most of the picture, if there is one."""
    planes = [plane for plane in planes if plane.share > MIN_WALL]
    found = []
    for back in planes:
        if back.behind > MAX_BEHIND or back.normal[2] > -UPRIGHT:
            continue
        alike = [plane for plane in planes if same_material(plane.colour, back.colour)]
        square = [plane for plane in alike if abs(plane.normal @ back.normal) < SQUARE and not plane.solid]
        sides = [side for side in square if _ends_at(back, side)]
        walls = square + [
            plane
            for plane in alike
            if plane.normal @ back.normal > PARALLEL and plane.behind < 2 * MAX_BEHIND
        ]
        if sides and sum(wall.share for wall in walls) > MIN_SHARE:
            found.append(Compartment(back, sides, walls))
    return max(found, key=lambda compartment: compartment.back.share, default=None)


def _ends_at(back: Plane, side: Plane) -> bool:
    depth = back.height_of(side.points).max()
    return bool(depth > 0 and np.quantile(side.height_of(back.points), SLACK) > -SLACK * depth)
