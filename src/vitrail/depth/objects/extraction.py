"""From a frame on the grid to a label map of its objects, by the paper's steps or by ours."""

from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.objects.bodies import join_convex, with_detail
from vitrail.depth.objects.borders import Clues, complete, trim
from vitrail.depth.objects.fragments import Joiner
from vitrail.depth.objects.occlusion import Bodies, reunite
from vitrail.depth.room.body_points import BodyPoints
from vitrail.depth.room.layout import Room, clearance_of, find_room
from vitrail.depth.room.planes import Plane, large_planes
from vitrail.depth.room.standing import beneath, is_behind, is_furniture, is_speck, standing
from vitrail.depth.surfaces.cloud import Cloud, normals
from vitrail.depth.surfaces.colours import colour_bins, mean_colours
from vitrail.depth.surfaces.convexity import contacts_of
from vitrail.depth.surfaces.facets import Facets, bleed_of, facets_of, find_facets
from vitrail.depth.surfaces.fusion import MIN_MEASURED, attach_detail, fill, is_smooth, links, prune
from vitrail.depth.surfaces.grid import Grid
from vitrail.regions.label_operations import connected_pieces, links_within, relabel, renumbered, totals

# The paper's t_U, in radians a cell: this much, and more on a noisy sensor.
MAX_CURVATURE = 0.15
CURVATURE_PER_NOISE = 0.3  # For a deviation of one cell's width.
NORMAL_RADIUS = 2  # Cells.
PICTURE_UP = np.array([0, -1.0, 0])


class GridObjects(NamedTuple):
    """A method's result on the grid."""

    objects: Array
    cloud: Cloud  # With depth in every cell of an object.
    facets: Facets
    smooth_links: Array
    supports: list[Plane]
    up: Array | None  # The normal of the main level support.


def fused_regions(grid: Grid, depth_range: tuple[float, float]) -> GridObjects:
    """The paper's steps: prune, split at jumps and curvature, sort again, and attach the detail."""
    regions = prune(grid.regions, grid.measured, depth_range, MIN_MEASURED)
    _, smooth_links = _links(grid.cloud)
    whole = relabel(regions, is_smooth(regions)) == 0
    pieces = connected_pieces(regions, np.where(whole, links_within(regions), smooth_links))
    smooth = is_smooth(pieces)
    parent = attach_detail(grid.cloud, pieces, smooth, np.zeros(len(smooth), np.int64))
    return GridObjects(
        relabel(pieces, parent), grid.cloud, facets_of(grid.cloud, pieces), smooth_links, [], None
    )


def standing_objects(grid: Grid, anywhere: bool = False) -> GridObjects:
    """Facets, less the room, joined into bodies, whose borders colour corrects.

    With `anywhere`, a body need not stand on a support: the caller has limits of its own.
    """
    # A wide hole is filled with depth that continues no plane, so it gets its label only afterwards.
    narrow = cv2.morphologyEx(np.sign(grid.measured), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cloud = grid.cloud._replace(w=grid.cloud.w * narrow)
    holes = cloud.w == 0
    unbroken, smooth_links = _links(cloud)
    facets = find_facets(cloud, np.where(holes, np.int32(-1), grid.regions), unbroken, smooth_links)
    contacts = contacts_of(cloud, facets)
    colours = mean_colours(facets.labels, grid.lab)
    planes = large_planes(cloud, facets, contacts, colours)
    room = find_room(planes, facets, contacts, colours)
    in_room = relabel(facets.labels, room.background) > 0
    piles = connected_pieces(np.where(in_room, np.int32(-1), np.minimum(facets.labels, 0)), unbroken)
    pile = np.rint(totals(facets.labels, piles) / facets.area).astype(np.int64)

    body, curved = join_convex(facets, contacts.among(~room.background), colours)
    body = with_detail(cloud, facets, body, room.background, pile, grid.min_area)
    body = reunite(Bodies(body, room.background, facets, colours), cloud, contacts, curved)
    bodies = relabel(facets.labels, np.unique(np.append(body, -1), return_inverse=True)[1][:-1] - 1)
    objects = _out_of_room(bodies, cloud, piles, grid, room, anywhere)

    bleed = bleed_of(cloud, facets)
    clues = Clues(
        colour_bins(grid.lab), grid.regions, holes, in_room, clearance_of(cloud, objects, room), bleed
    )
    objects = trim(objects, clues)
    up = room.levels[0].normal if room.levels else None
    objects = Joiner(
        objects, cloud, facets, clues.bins, PICTURE_UP if up is None else up, grid.min_area
    ).joined()
    kept = BodyPoints(cloud, objects, piles, grid.lab)
    objects = renumbered(objects, (kept.area > grid.min_area / 2) & ~is_speck(kept, room, grid.min_area))
    objects = complete(objects, clues)

    filled = np.where(objects >= 0, fill(cloud.w, objects), grid.cloud.w)
    objects[filled == 0] = -1
    beside_holes = cv2.dilate(holes.view(np.uint8), np.ones((3, 3), np.uint8))
    smooth_links |= beside_holes * links_within(objects)
    return GridObjects(objects, cloud._replace(w=filled), facets, smooth_links, room.supports, up)


def _out_of_room(bodies: Array, cloud: Cloud, piles: Array, grid: Grid, room: Room, anywhere: bool) -> Array:
    """The label map of those bodies that are objects."""
    samples = BodyPoints(cloud, bodies, piles, grid.lab)
    unreal = beneath(cloud, bodies, samples, room)
    if room.compartment and (floor := room.compartment.floor(samples, grid.min_area)):
        unreal |= is_behind(cloud, *floor)
    if unreal.any():
        bodies = np.where(unreal, np.int32(-1), bodies)
        samples = BodyPoints(cloud, bodies, piles, grid.lab)
    if anywhere:
        return renumbered(bodies, ~is_furniture(samples, room, grid.min_area))
    return renumbered(bodies, standing(samples, room, grid.min_area))


def _links(cloud: Cloud) -> tuple[Array, Array]:
    known = cloud.w > 0
    roughness = cloud.noise[known].sum() / max(cloud.w[known].sum() * cloud.pitch, 1e-30)
    return links(cloud, normals(cloud, NORMAL_RADIUS), MAX_CURVATURE + CURVATURE_PER_NOISE * float(roughness))
