"""A view as an attributed graph of its coloured parts, and how well that fits a function-described graph."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from vitrail.core.arrays import Array
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.distance import prototype_pair, solve
from vitrail.prototypes.learning.costs import Scales
from vitrail.prototypes.learning.densities import Smooth
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.matching.packing import Column, Layout, pack_like
from vitrail.prototypes.prototype import Prototype
from vitrail.robot.object_views import ObjectView

MAX_PARTS = 5
MIN_PART = 0.07  # The share of a view.
PART_RADIUS = np.array([0.4, 0.2, 0.2])  # How far the brightness and tints of one part spread.
SEED_STRIDE = 8  # One sampled cell in so many may be the middle of a part's colours.
PLAIN = 0.04  # The contrast of print that noise and shading give.
LEAST_SIZE = 0.005  # Metres.
WORK = 200_000  # Table entries, after which the best labelling so far will do.

# For each attribute: its usual value, and its deviations between views of one part and between any parts.
# They are fixed, so that an object's confidence does not depend on what else was taught.
_SPREADS = {
    "colour": ((4.1, 0, 0), (0.2, 0.09, 0.09), (0.4, 0.3, 0.3)),
    "print": ((-2.0,), (0.3,), (0.6,)),
    "size": ((-3.3,), (0.22,), (0.5,)),
    "distance": ((-3.3,), (0.45,), (0.7,)),
}


def _scale(name: str) -> Smooth:
    centre, within, between = map(np.array, _SPREADS[name])
    return Smooth(0, False, centre, np.diag(1 / within), (between / within) ** 2)


_ON_VERTICES = ("colour", "print", "size")
SCALES = Scales(
    Layout(
        tuple(Column(name, len(_SPREADS[name][0]), 0) for name in _ON_VERTICES),
        (Column("distance", 1, 0),),
        False,
    ),
    "smooth",
    tuple(map(_scale, _ON_VERTICES)),
    (_scale("distance"),),
)


def parts_of(view: ObjectView) -> Array:
    """Each sampled cell's part. A part is all of one colour wherever it lies, as a label's letters are."""
    colours = view.colours / PART_RADIUS
    alike = cdist(colours[::SEED_STRIDE], colours) < 1
    free = np.ones(len(colours), bool)
    centres: list[Array] = []
    while len(centres) < MAX_PARTS:
        members = free & alike[(alike & free).sum(axis=1).argmax()]
        if centres and members.mean() < MIN_PART:
            break
        centres.append(colours[members].mean(axis=0))
        free &= ~members
    parts: Array = np.unique(cdist(colours, centres).argmin(axis=1), return_inverse=True)[1]
    return parts


def graph_of(view: ObjectView, parts: Array, light: Array | float = 0) -> AttributedGraph:
    """The complete graph of a view's parts, with `light` taken off their colours.

    A vertex has its mean `colour`, and the logarithms of its `print` and of its `size`, which is its radius
    of gyration in metres. An arc has the logarithm of the `distance` between two parts' middles.
    """
    weights = (parts == np.arange(parts.max() + 1)[:, None]) / np.bincount(parts)[:, None]
    middles = weights @ view.places
    sizes = np.sqrt(weights @ ((view.places - middles[parts]) ** 2).sum(axis=1))
    first, second = np.triu_indices(len(weights), 1)
    distances = np.linalg.norm(middles[first] - middles[second], axis=1)
    return AttributedGraph(
        len(weights),
        np.column_stack([first, second]),
        vertex_attributes={
            "colour": weights @ view.colours - light,
            "print": np.log(weights @ view.print + PLAIN),
            "size": np.log(sizes + LEAST_SIZE),
        },
        arc_attributes={"distance": np.log(distances + 2 * LEAST_SIZE)},
    )


def fit(graph: AttributedGraph, prototype: Prototype) -> tuple[Array, Array]:
    """The best labelling of a graph by a prototype, and each vertex's evidence: what it saves as no clutter.

    A part of the prototype that the graph lacks costs nothing, since it may be hidden or on the far side.
    """
    pair = prototype_pair(pack_like([graph], SCALES.layout), prototype, prototype.costs, planar=False)
    vertex, arc = pair.tables
    vertex[-1] = 0
    arc[-2:] = 0
    mapping = solve(pair, "exact", 0, math.inf, WORK).mapping
    evidence = vertex[:-1, NULL] - vertex[np.arange(len(mapping)), mapping]
    return mapping, evidence
