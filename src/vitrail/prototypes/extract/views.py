"""A view of an object as the adjacency graph of its regions."""

import os

import cv2
import numpy as np
from scipy import ndimage

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgba, shrunk
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.learning.costs import PLAIN_REGIONS
from vitrail.regions.adjacency import region_graph
from vitrail.regions.masks import OPAQUE
from vitrail.regions.segmenting import segment

SIDE = 128  # pixels: a larger view is scaled down to this, on its longer side
FINEST_LEVEL = 0.1  # of the hierarchy: finer regions of a plain object are noise
FRINGE = 2  # pixels: how far compression smears a colour to each side of a border
FRINGE_TINT = 20.0  # in CIELAB units: how far a fringe may be from a blend of the colours beside it
BLEND_STEPS = 17  # the mixtures of two colours that are tried
WIDE_SHARE = 0.25  # of a wide region, at least, lies away from its border
PLAIN_DEVIATION = 3.5  # in CIELAB units: the most that a plain region's colour varies, away from its border
PLAIN_SHARE = 0.5  # of a plain picture, at least, lies away from the borders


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
    colours = rgb.astype(np.float32) / 255
    lab = cv2.cvtColor(colours, cv2.COLOR_RGB2Lab).astype(float)
    measured = inside
    if not hue_only:
        labels, measured = _without_fringes(labels, lab, inside)
    graph = region_graph(labels, rgb)
    area = graph.vertex_attributes["area"]
    side = max(labels.shape)

    def means(pixels: Array) -> Array:
        return _means(labels[measured], pixels[measured])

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


def _means(labels: Array, values: Array) -> Array:
    """(regions, channels), from (pixels,) labels and (pixels, channels) values."""
    sums = np.stack([np.bincount(labels, channel) for channel in values.T], axis=1)
    means: Array = sums / np.bincount(labels)[:, None]
    return means


def _without_fringes(labels: Array, lab: Array, inside: Array) -> tuple[Array, Array]:
    """The labels, and the pixels on which to measure colours.

    A picture of a few plain colours has regions to spare, and the fringes that compression leaves along its
    borders would take them. There, a thin region whose colour is a blend of the wide ones beside it is
    shared out among them. Other pictures stay as they are.
    """
    window = 2 * FRINGE + 1
    cores = inside & (ndimage.minimum_filter(labels, window) == ndimage.maximum_filter(labels, window))
    is_wide = _means(labels[inside], cores[inside, None])[:, 0] >= WIDE_SHARE
    cores &= is_wide[labels]
    if is_wide.all() or cores.sum() < PLAIN_SHARE * inside.sum():
        return labels, inside
    wide, core_labels = np.unique(labels[cores], return_inverse=True)
    colours = _means(core_labels, lab[cores])
    if _means(core_labels, (lab[cores] - colours[core_labels]) ** 2).sum(axis=1).max() > PLAIN_DEVIATION**2:
        return labels, inside
    beside = np.stack([ndimage.maximum_filter(labels == label, 2 * window + 1) for label in wide], axis=-1)
    joined = labels.copy()
    measured = cores.copy()
    for thin in np.flatnonzero(~is_wide):
        own = labels == thin
        near = beside[own].any(axis=0)
        if near.any() and _distance_to_blends(lab[own].mean(axis=0), colours[near]) <= FRINGE_TINT:
            differences = np.linalg.norm(lab[own][:, None] - colours[near], axis=-1)
            joined[own] = wide[near][differences.argmin(axis=1)]
        else:
            measured |= own
    kept, joined[inside] = np.unique(joined[inside], return_inverse=True)
    if len(kept) > PLAIN_REGIONS:
        return labels, inside
    return joined, measured


def _distance_to_blends(colour: Array, colours: Array) -> float:
    """How far a colour is from the nearest mixture of two of some (colours, 3)."""
    shares = np.linspace(0, 1, BLEND_STEPS)[:, None, None, None]
    blends = shares * colours[:, None] + (1 - shares) * colours
    return float(np.linalg.norm(blends - colour, axis=-1).min())


def _at_working_size(rgba: Array) -> tuple[Array, Array]:
    """The colours and the mask at working size. Colours under transparency do not bleed in."""
    if max(rgba.shape[:2]) > SIDE:
        rgba = cv2.cvtColor(shrunk(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), SIDE), cv2.COLOR_mRGBA2RGBA)
    inside = rgba[..., 3] >= OPAQUE
    return rgba[..., :3] * inside[..., None], inside
