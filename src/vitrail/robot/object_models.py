"""What is known of one object, and how well a view fits it."""

from functools import cached_property

import numpy as np

from vitrail.core.arrays import Array
from vitrail.prototypes.matching.assignment import NULL
from vitrail.prototypes.prototype import Prototype
from vitrail.robot.object_views import ObjectView
from vitrail.robot.palettes import palettes_in_each_light
from vitrail.robot.part_graphs import SCALES, fit, graph_of, parts_of

MAX_VIEWS = 32
MAX_PARTS = 24  # Of a prototype.
SAME_PALETTE = 0.985  # A view this like an earlier one, and within `SAME_SIZE` of it, adds nothing.
SAME_SIZE = 0.004  # Metres.


class ObjectModel:
    """A function-described graph of an object's parts, and the views that it was synthesised from.

    Attributes:
        name: What the object is called.
        views: Those that were kept of all that were shown.
    """

    def __init__(self, name: str, views: list[ObjectView]) -> None:
        self.name = name
        self.views = views

    def with_view(self, view: ObjectView) -> "ObjectModel":
        """The model with one more view. When it is full, the view that is most like another makes room."""
        palettes = np.sqrt([each.palette for each in (*self.views, view)])
        extents = np.array([each.extent for each in (*self.views, view)])
        size_change = np.abs(extents[:, None] - extents).max(axis=2) / SAME_SIZE
        novelty = np.maximum((1 - palettes @ palettes.T) / (1 - SAME_PALETTE), size_change)
        novelty[np.triu_indices(len(novelty))] = np.inf
        if novelty[-1].min() < 1:
            return self
        views = [*self.views, view]
        if len(views) > MAX_VIEWS:
            del views[int(novelty.min(axis=1).argmin())]
        return ObjectModel(self.name, views)

    @property
    def size(self) -> Array:
        """The greatest length, width and thickness that were seen of it, in metres."""
        size: Array = np.max([view.extent for view in self.views], axis=0)
        return size

    @cached_property
    def palettes(self) -> Array:
        """(views, lights, bins)."""
        return np.stack([palettes_in_each_light(view.colours) for view in self.views])

    @cached_property
    def prototype(self) -> Prototype:
        """The function-described graph. Each view in turn is labelled by the graph of those before it."""
        graphs = [graph_of(view, parts_of(view)) for view in self.views]
        labellings = [np.arange(graphs[0].vertex_count)]
        prototype = Prototype(graphs[:1], labellings, scales=SCALES)
        for count, graph in enumerate(graphs[1:], 2):
            labels = fit(graph, prototype)[0].astype(np.int64)
            new = labels == NULL
            labels[new] = prototype.vertex_count + np.arange(new.sum())
            labellings.append(np.where(labels < MAX_PARTS, labels, NULL))
            prototype = Prototype(graphs[:count], labellings, scales=SCALES)
        return prototype

    def __repr__(self) -> str:
        sides = " x ".join(f"{side:.3f}" for side in self.size)
        return f"ObjectModel({self.name!r}, {len(self.views)} views, {sides} m)"
