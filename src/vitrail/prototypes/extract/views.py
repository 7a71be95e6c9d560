"""A view of an object as the adjacency graph of its regions."""

import os

import cv2
import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgba, shrunk
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.adjacency import region_graph
from vitrail.regions.masks import OPAQUE
from vitrail.regions.segmenting import segment

SIDE = 128  # pixels: a larger view is scaled down to this, on its longer side
FINEST_LEVEL = 0.1  # of the hierarchy: finer regions of a plain object are noise


@checked_keywords
def view_graph(image: ImageLike, *, regions: int = 10, hue_only: bool = False) -> AttributedGraph:
    """The graph of a picture that one object mostly fills. Transparent parts are left out.

    A vertex is a region, with its mean `lab` colour, its `texture` (the roots of the deviations of L, a and
    b) and its `geometry` (x and y from the picture's centre, their deviations, and the root of the area, all
    as shares of the longer side). An arc joins regions that touch, and has the root of the border's `length`.

    Args:
        image: A path, a Pillow image or an RGB array.
        regions: How many to cut the picture into, at most.
        hue_only: Give the paper's graph instead, whose only attribute is each region's mean `hue` in degrees.

    Returns:
        The regions' adjacency graph, named after the file if there is one.

    >>> view = np.zeros((90, 120, 3), np.uint8)
    >>> view[20:70, 30:90] = 200, 40, 40
    >>> view_graph(view)
    AttributedGraph(2 vertices [lab, texture, geometry], 1 arcs [length], undirected)
    """
    name = str(image) if isinstance(image, str | os.PathLike) else ""
    rgb, inside = _at_working_size(as_rgba(image))
    if not inside.any():
        raise InputError(f"{name or 'the picture'} is wholly transparent")
    found = segment(rgb, regions=regions, mask=None if inside.all() else inside)
    assert found.hierarchy is not None
    labels = min(found.labels, found.hierarchy.labels(level=FINEST_LEVEL), key=np.max)
    graph = region_graph(labels, rgb)
    area = graph.vertex_attributes["area"]
    side = max(labels.shape)

    def means(pixels: Array) -> Array:
        return np.stack([np.bincount(labels[inside], channel) / area for channel in pixels[inside].T], axis=1)

    colours = rgb.astype(np.float32) / 255
    if hue_only:
        angle = np.radians(cv2.cvtColor(colours, cv2.COLOR_RGB2HSV)[..., :1])
        hue = np.degrees(np.arctan2(means(np.sin(angle)), means(np.cos(angle))))[:, 0] % 360
        return AttributedGraph(
            graph.vertex_count,
            graph.arcs,
            vertex_attributes={"hue": hue},
            circular={"hue": 360},
            arc_order=graph.arc_order,
            name=name,
        )
    lab = cv2.cvtColor(colours, cv2.COLOR_RGB2Lab).astype(float)
    colour = means(lab)
    texture = np.maximum(means(lab**2) - colour**2, 0) ** 0.25
    centroid = graph.vertex_attributes["centroid"] - (np.array(labels.shape[::-1]) - 1) / 2
    extent = np.sqrt(np.maximum(graph.vertex_attributes["moments"][:, [0, 2]], 0))
    return AttributedGraph(
        graph.vertex_count,
        graph.arcs,
        vertex_attributes={
            "lab": colour,
            "texture": texture,
            "geometry": np.column_stack([centroid, extent, np.sqrt(area)]) / side,
        },
        arc_attributes={"length": np.sqrt(graph.arc_attributes["length"] / side)},
        arc_order=graph.arc_order,
        name=name,
    )


def _at_working_size(rgba: Array) -> tuple[Array, Array]:
    """The colours and the mask at working size. Colours under transparency do not bleed in."""
    if max(rgba.shape[:2]) > SIDE:
        rgba = cv2.cvtColor(shrunk(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), SIDE), cv2.COLOR_mRGBA2RGBA)
    inside = rgba[..., 3] >= OPAQUE
    return rgba[..., :3] * inside[..., None], inside
