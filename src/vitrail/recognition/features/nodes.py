"""What every kind of node has, and all that relations and poses need of it: a frame."""

from typing import TypeAlias

import numpy as np

from vitrail.core.arrays import Array

NODE = np.dtype(
    [
        ("centre", "f4", 2),
        ("axes", "f4", (2, 2)),  # symmetric: takes the unit disc to the node's ellipse
        ("radius", "f4"),
        ("step", "f4", 3),  # a region's change of colour across its boundary
        # The rest is known only of a model's nodes, which are the labels.
        ("model", "i4"),
        ("share", "f4"),  # of the foreground's box
        ("round", "?"),  # looks the same at every rotation
        ("open", "?"),  # has no step to rely on
        ("piece", "?"),  # of contour, and not a region
    ],
    align=True,
)
Nodes: TypeAlias = Array  # records of NODE


def region_nodes(outlines: Array, attributes: Array) -> Nodes:
    """The nodes of regions."""
    nodes = np.zeros(len(outlines), NODE)
    for name in "centre", "axes", "radius":
        nodes[name] = outlines[name]
    nodes["step"] = attributes["step"]
    return nodes


def piece_nodes(centres: Array, radii: Array) -> Nodes:
    """The nodes of pieces of contour, which are discs."""
    nodes = np.zeros(len(radii), NODE)
    nodes["centre"] = centres
    nodes["axes"][:, 0, 0] = nodes["axes"][:, 1, 1] = nodes["radius"] = radii
    nodes["share"] = 1
    nodes["open"] = nodes["piece"] = True
    return nodes
