"""From a label map on the grid to a `Scene`, with masks in pixels, boxes and graphs."""

from collections.abc import Sequence

import numpy as np

from vitrail.depth.objects.boxes import oriented_boxes
from vitrail.depth.objects.extraction import GridObjects
from vitrail.depth.objects.scene import Scene, SceneArrays, SceneObject
from vitrail.depth.objects.surface_graphs import object_graphs
from vitrail.depth.objects.upsampling import to_pixels
from vitrail.depth.surfaces.grid import Grid
from vitrail.regions.label_operations import bounding_boxes


def assemble(grid: Grid, found: GridObjects, names: Sequence[tuple[str | None, float]] = ()) -> Scene:
    """The scene of objects that are numbered without gaps. `names` has each one's name and confidence."""
    labels, metres = to_pixels(grid.metres, found.cloud, found.facets, found.objects, grid.step)
    if grid.wanted is not None:
        labels *= grid.wanted
    graphs = object_graphs(found.cloud, grid.lab, grid.regions, found.smooth_links, found.objects)
    boxes = oriented_boxes(found.cloud, found.facets, found.objects, found.up)
    windows = bounding_boxes(labels, len(graphs))
    present = windows[:, 2] > 0
    if not present.all():  # Each pixel of a tiny object can go to a neighbour.
        labels[...] = np.cumsum([False, *present])[labels]
    arrays = SceneArrays(grid.rgb.copy(), metres, labels, grid.camera)
    objects = []
    for label, index in enumerate(np.flatnonzero(present).tolist(), 1):
        naming = names[index] if names else (None, None)
        xyxy = tuple(windows[index].tolist())
        objects.append(SceneObject(label, xyxy, *boxes[index], graphs[index], arrays, *naming))
    planes = np.array([[*plane.normal, plane.distance] for plane in found.supports]).reshape(-1, 4)
    return Scene(tuple(objects), labels, planes, arrays.colour, metres, grid.camera)
