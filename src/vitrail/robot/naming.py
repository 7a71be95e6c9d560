"""Which taught object a view shows, if any.

The answer is a logit. It starts from a fixed credit, and loses for every way in which the view differs from
the nearest taught one, in deviations of what differs between views of one object. The function-described
graph then adds or takes away by how well it explains the view's parts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from vitrail.core.arrays import Array
from vitrail.robot.object_models import ObjectModel
from vitrail.robot.object_views import ObjectView
from vitrail.robot.palettes import LIGHT_STEPS, LIGHTS
from vitrail.robot.part_graphs import PLAIN, fit, graph_of, parts_of

CREDIT = 5.8  # The logit of a view that differs in nothing.
COLOUR_COST = 21.0  # For palettes that have nothing in common.
OTHER_LIGHT = 0.015  # The similarity that one step in the light costs. Two cost four times as much.
SLACK = 0.02  # Metres that are added to sizes before they are compared, for a sensor's fat edges.
LARGER = np.array([0.13, 0.2, 0.3])  # Deviations of the log of length, width and thickness, upwards.
SMALLER = np.array([0.13, 0.18, 0.35])  # And downwards, as more sides of a thing can be hidden than shown.
SHRINKAGE = 1.5  # By how much the log of a size may fall, for a view whose whole outline is hidden.
UNSEEN_COST = 3.5  # For each unit of that fall in length and width: the less is seen, the less is known.
MOST_HIDDEN = 0.6  # The share of a palette that may be hidden.
COLOUR_GROWTH = 6  # A colour is there if its share is at least its taught share over this.
BULGE = 0.3  # Its deviation.
PRINT = 0.4  # The deviation of the log of the mean print.
# The degrees of freedom of all those. The bulge of a mug changes wholly with the point of view.
TAILS = np.array([8, 8, 8, 1, 4])
GRAPH_WEIGHT = 0.25
USUAL_EVIDENCE = 4.5  # Of a part: between that under its own object's graph and under a look-alike's.
MAX_GRAPH_GAIN = 1.0
MAX_GRAPH_LOSS = 0.25  # Less, since a side that was never shown has parts of its own.
NEGLIGIBLE = 2e-5  # The share of a bin that is left out, to save time.
RIVALS = 2  # How many objects' graphs are matched.


class Naming(NamedTuple):
    """The likeliest object, and the logit that the view shows it."""

    model: ObjectModel | None
    logit: float

    @property
    def name(self) -> str | None:
        return self.model.name if self.model and self.logit >= 0 else None

    @property
    def confidence(self) -> float:
        return float(expit(self.logit))


class Namer:
    """All taught views side by side."""

    def __init__(self, models: Sequence[ObjectModel]) -> None:
        self.models = models
        views = [view for model in models for view in model.views]
        self.owner = np.repeat(np.arange(len(models)), [len(model.views) for model in models])
        self.palettes = np.concatenate([model.palettes for model in models])
        self.extents = np.array([view.extent for view in views])
        self._roots = np.sqrt(self.palettes.reshape(-1, self.palettes.shape[2]).T, order="C")
        self._bulges = np.array([view.bulge for view in views])
        self._prints = np.log([view.print.mean() + PLAIN for view in views])

    def similarities(self, palettes: Array) -> Array:
        """(n, views, lights): Bhattacharyya's coefficient of (n, bins) palettes, less the light's cost."""
        used = palettes.max(axis=0) > NEGLIGIBLE
        overlap = (np.sqrt(palettes[:, used]) @ self._roots[used]).reshape(len(palettes), -1, len(LIGHTS))
        similarities: Array = overlap - OTHER_LIGHT * (LIGHT_STEPS**2).sum(axis=1)
        return similarities

    def name(self, view: ObjectView, hidden: float) -> Naming:
        """Name a view. `hidden` is the share of its outline that nearer things or the frame draw."""
        logits, lights = self._against_views(view, hidden)
        order = np.argsort(-logits)
        rivals = order[np.sort(np.unique(self.owner[order], return_index=True)[1])][:RIVALS]
        best = Naming(self.models[self.owner[order[0]]], float(logits[order[0]]))
        rivals = rivals[logits[rivals] > max(best.logit - MAX_GRAPH_GAIN, -MAX_GRAPH_GAIN)]
        if not len(rivals):
            return best
        parts = parts_of(view)
        namings = []
        for rival in rivals:
            model = self.models[self.owner[rival]]
            evidence = fit(graph_of(view, parts, LIGHTS[lights[rival]]), model.prototype)[1][parts].mean()
            gain = np.clip(GRAPH_WEIGHT * (evidence - USUAL_EVIDENCE), -MAX_GRAPH_LOSS, MAX_GRAPH_GAIN)
            namings.append(Naming(model, float(logits[rival] + gain)))
        return max(namings, key=lambda naming: naming.logit)

    def _against_views(self, view: ObjectView, hidden: float) -> tuple[Array, Array]:
        """The logit under each taught view, and the light that suits it best."""
        palette = view.palette
        similarities = self.similarities(palette[None])[0]
        lights = similarities.argmax(axis=1)
        taught = self.palettes[np.arange(len(lights)), lights]
        # Colours that are missing altogether may be those of the hidden side.
        present = np.minimum(taught, COLOUR_GROWTH * palette).sum(axis=1)
        similarity = similarities.max(axis=1) / np.sqrt(np.maximum(present, 1 - min(hidden, MOST_HIDDEN)))
        growth = np.log((view.extent + SLACK) / (self.extents + SLACK))
        unseen = np.clip(-growth, 0, SHRINKAGE * hidden)
        deviations = np.column_stack(
            [
                np.maximum(growth / LARGER, -(growth + unseen) / SMALLER),
                (view.bulge - self._bulges) / BULGE,
                (np.log(view.print.mean() + PLAIN) - self._prints) / PRINT,
            ]
        )
        costs = (TAILS + 1) / 2 * np.log1p(deviations**2 / TAILS)
        logits = CREDIT - COLOUR_COST * (1 - similarity.clip(max=1)) - costs.sum(axis=1)
        logits -= UNSEEN_COST * unseen[:, :2].sum(axis=1)
        return logits, lights
