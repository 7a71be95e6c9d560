"""`group`: from colour and depth to one graph per object."""

import math
from typing import Literal

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.image import ImageLike
from vitrail.depth.camera import Camera, Unit
from vitrail.depth.inputs import MapLike
from vitrail.depth.objects.assembly import assemble
from vitrail.depth.objects.extraction import fused_regions, standing_objects
from vitrail.depth.objects.scene import Scene
from vitrail.depth.room.limits import ObjectLimits, Workspace
from vitrail.depth.surfaces.grid import grid_of
from vitrail.regions.result import Segmentation


@checked_keywords
def group(
    colour: ImageLike,
    depth: MapLike,
    camera: Camera,
    *,
    depth_unit: Unit | None = None,
    regions: Segmentation | MapLike | None = None,
    depth_range: tuple[float, float] = (0, math.inf),
    workspace: Workspace | None = None,
    min_pixels: int | None = None,
    method: Literal["convex", "paper"] = "convex",
) -> Scene:
    """Find the objects in a picture with depth, and describe each by a graph of its surfaces.

    Objects are what stands on a table, a shelf or the floor, or lies in a bin. The room is left out.

    >>> from vitrail.depth.staged_rooms import stage_room
    >>> room = stage_room(items=[0, 1, 2], size=(320, 240))
    >>> len(group(room.colour, room.depth, room.camera).objects)
    3

    Args:
        colour: The picture, as an array or a file.
        depth: (h, w) distances along the optical axis, registered to the picture, as an array or a file.
            0, negative, NaN and infinite values are unknown.
        camera: The camera that took the picture.
        depth_unit: "m", "cm", "mm", or the metres in one unit. By default floats are metres and integers
            are millimetres.
        regions: Your own segmentation of the picture. Pixels with a negative label are left out.
        depth_range: The nearest and farthest mean depth of an object, in metres.
        workspace: A box in the camera's space, as its least x, y, z and its greatest, in metres. Then the
            objects are all things that are mostly in it, whether or not they stand on anything.
        min_pixels: The least size of an object. By default, a thousandth of the picture.
        method: "paper" stops after the fusion of Sanfeliu et al. (2002), so each smooth region with its
            detail is an object. "convex" also takes out the room and joins surfaces into bodies.

    Returns:
        The objects, largest first, with a label map and the supporting planes.

    Raises:
        InputError: If the depth has another size than the picture, or seems to be in another unit.
    """
    check_choice("method", method, ["convex", "paper"])
    limits = ObjectLimits(depth_range, workspace)
    grid = grid_of(colour, depth, camera, depth_unit=depth_unit, regions=regions, min_pixels=min_pixels)
    found = fused_regions(grid, depth_range) if method == "paper" else standing_objects(grid, limits.has_box)
    return assemble(grid, found._replace(objects=limits.select(found.objects, found.cloud, grid.min_area)))
