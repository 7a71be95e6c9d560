"""Naming a frame's objects, and using what is known to join pieces and to split things that touch."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from vitrail.core.arrays import Array
from vitrail.depth.objects.extraction import GridObjects
from vitrail.depth.surfaces.cloud import points_of
from vitrail.depth.surfaces.colours import shares
from vitrail.depth.surfaces.grid import Grid
from vitrail.regions.label_operations import totals
from vitrail.regions.masks import window_around
from vitrail.robot.naming import Namer, Naming
from vitrail.robot.object_views import MIN_CELLS, ObjectView
from vitrail.robot.palettes import palette_bins, palette_counts, reflectance_of

SURE = 2.5  # The logit above which an object is not tried in two.
CERTAIN = 4.0  # And that at which a half needs no other evidence.
MAX_GAP = 3  # Cells of the room that may show between two pieces of one object.
BETTER = 1.0  # A clear difference between logits.
JOIN_GAIN = 0.5  # By how much the logit of joined pieces must pass that of each.
FITS = 1.25  # The length of joined pieces, over that of a taught view.
PROMISING = 0.7  # The similarity of palettes from which a grouping is tried.
COARSE = 10  # One point in so many is enough to tell a length.
SLABS = 10  # The places at which an object may be cut, along each direction.
MIN_SIDE = 0.2  # The share of it on each side of a cut.
CLOSE = 0.83  # The similarity to a taught view that one of the sides needs.
MAX_STRADDLING = 0.2  # The share of the smaller half that may lie in facets which are mostly the other's.
OUTLINE = 2  # Cells: how far around an object something nearer is looked for.
NEARER = 0.003  # By this share of the distance.
RARE = 0.002  # The probability that is added to every colour's.
SEAM = 0.1  # The distance from a cut, over the object's length, that counts as much as colour can.
BLUR = 1.5  # Cells.


class Candidate(NamedTuple):
    """Some cells of the frame, and what they are taken for."""

    mask: Array
    view: ObjectView
    naming: Naming


class Regrouper:
    """Names the objects of one frame."""

    def __init__(self, namer: Namer, grid: Grid, found: GridObjects) -> None:
        self.namer = namer
        self.grid = grid
        self.found = found

    def named(self) -> list[Candidate]:
        """The objects after splitting and joining."""
        objects = self.found.objects
        candidates = [self._candidate(objects == label) for label in range(objects.max() + 1)]
        return self._joined([piece for candidate in candidates for piece in self._split(candidate)])

    def _candidate(self, mask: Array) -> Candidate:
        view = ObjectView.cut(self.grid.lab, self.found.cloud, mask)
        return Candidate(mask, view, self.namer.name(view, self._hidden(mask)))

    def _hidden(self, mask: Array) -> float:
        """The share of the cells around a mask that are out of the frame, or belong to a nearer object."""
        rows, columns = window_around(mask)
        window = tuple(slice(max(side.start - OUTLINE, 0), side.stop + OUTLINE) for side in (rows, columns))
        w = self.found.cloud.w[window]
        own = cv2.dilate(w * mask[window], np.ones((2 * OUTLINE + 1,) * 2, np.uint8))
        around = (own > 0) & ~mask[window]
        nearer = around & (self.found.objects[window] >= 0) & (w > (1 + NEARER) * own)
        outside = OUTLINE * sum(int(side.sum()) for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
        return float((nearer.sum() + outside) / max(around.sum() + outside, 1))

    def _split(self, whole: Candidate) -> list[Candidate]:
        """The two things that a candidate is, if it is better explained so; or else itself."""
        if whole.naming.logit > SURE or whole.mask.sum() < 2 * self.grid.min_area:
            return [whole]
        masks = self._best_cut(whole)
        measured = self.found.facets.labels >= 0
        if masks is None or min((mask & measured).sum() for mask in masks) < max(
            self.grid.min_area, MIN_CELLS
        ):
            return [whole]
        halves = [self._candidate(mask) for mask in masks]
        worse, better = sorted(half.naming.logit for half in halves)
        if not self._has_seam(*masks):
            return halves if worse > max(whole.naming.logit, CERTAIN) else [whole]
        different = halves[0].naming.model is not halves[1].naming.model
        # Beside a half that is sure, the other need only be plausible. Twins must both be sure.
        needed = -BETTER if different and better > SURE else 0 if different else SURE
        both_known = worse > max(whole.naming.logit + BETTER, needed)
        # A part of an untaught object may look like a taught one, so one known half must be beyond doubt.
        one_known = whole.naming.logit < 0 and better > CERTAIN
        return halves if both_known or one_known else [whole]

    def _has_seam(self, first: Array, second: Array) -> bool:
        """Whether the surface changes where two halves meet, and not just the print on it."""
        facets = self.found.facets
        areas = [totals(facets.labels[half], count=len(facets.area)) for half in (first, second)]
        return bool(np.minimum(*areas).sum() < MAX_STRADDLING * min(map(np.sum, areas)))

    def _best_cut(self, whole: Candidate) -> tuple[Array, Array] | None:
        """The plane on whose two sides the colours are most like two taught views, bent to follow those."""
        view = whole.view
        offsets = view.places - view.places.mean(axis=0)
        directions = list(np.linalg.eigh(offsets.T @ offsets)[1].T[1:])
        directions += [] if self.found.up is None else [self.found.up]
        ranks = np.argsort(np.argsort(view.places @ np.transpose(directions), axis=0), axis=0).T
        slab = ranks * SLABS // len(view.places) + SLABS * np.arange(len(directions))[:, None]
        counts = palette_counts(
            slab.ravel(), np.tile(view.colours, (len(directions), 1)), len(directions) * SLABS
        )
        cumulative = counts.reshape(len(directions), SLABS, -1).cumsum(axis=1)
        first = int(MIN_SIDE * SLABS)
        before = cumulative[:, first - 1 : SLABS - first]
        sides = shares(np.stack([before, (cumulative[:, -1:] - before).clip(0)]))
        similarities = self.namer.similarities(sides.reshape(-1, sides.shape[-1])).reshape(
            *sides.shape[:3], -1
        )
        # Only what is shorter than the whole can be a part of it.
        shorter = self.namer.extents[:, 0] < view.extent[0]
        similarities *= shorter.repeat(similarities.shape[3] // len(shorter))
        likeness = similarities.max(axis=3)
        direction, cut = np.unravel_index(likeness.sum(axis=0).argmax(), likeness.shape[1:])
        if likeness[:, direction, cut].max() < CLOSE:
            return None
        along = view.places @ directions[direction]
        place = np.quantile(along, (first + cut) / SLABS)
        palettes = self.namer.palettes.reshape(-1, sides.shape[-1])[
            similarities[:, direction, cut].argmax(axis=1)
        ]
        return self._halves(whole.mask, directions[direction], place, SEAM * np.ptp(along), palettes)

    def _halves(
        self, mask: Array, direction: Array, place: float, seam: float, palettes: Array
    ) -> tuple[Array, Array]:
        cloud = self.found.cloud
        points = points_of(cloud, np.flatnonzero(mask))
        likelihoods = np.log(palettes[:, palette_bins(reflectance_of(self.grid.lab[mask]))] + RARE)
        window = window_around(mask)
        evidence = np.zeros(mask[window].shape, np.float32)
        evidence[mask[window]] = np.tanh(likelihoods[1] - likelihoods[0]) + (
            points @ direction - place
        ) / max(seam, 1e-9)
        beyond = np.zeros_like(mask)
        beyond[window] = cv2.GaussianBlur(evidence, (0, 0), BLUR) > 0
        return mask & ~beyond, mask & beyond

    def _joined(self, candidates: list[Candidate]) -> list[Candidate]:
        """Join pairs, for as long as two together are more like a taught object than either alone."""
        done: list[Candidate] = []
        waiting = sorted(candidates, key=lambda candidate: candidate.mask.sum())
        while waiting:
            candidate = waiting.pop()
            unions = []
            for index, other in enumerate(waiting):
                if self._may_be_one(candidate, other):
                    union = self._candidate(candidate.mask | other.mask)
                    if (
                        union.naming.logit
                        > max(candidate.naming.logit, other.naming.logit, -JOIN_GAIN) + JOIN_GAIN
                    ):
                        unions.append((union, index))
            if unions:
                union, index = max(unions, key=lambda pair: pair[0].naming.logit)
                del waiting[index]
                waiting.append(union)
            else:
                done.append(candidate)
        return done

    def _may_be_one(self, first: Candidate, second: Candidate) -> bool:
        """A quick test, by the length and the colours of both together."""
        names = first.naming.name, second.naming.name
        if (
            None not in names
            and names[0] != names[1]
            and min(first.naming.logit, second.naming.logit) > BETTER
        ):
            return False
        length = cdist(first.view.places[::COARSE], second.view.places[::COARSE]).max()
        long_enough = FITS * self.namer.extents[:, 0] > length
        if not long_enough.any():
            return False
        if not self._meet(first.mask, second.mask):
            return False
        palette = shares(np.sum([piece.mask.sum() * piece.view.palette for piece in (first, second)], axis=0))
        return bool(self.namer.similarities(palette[None])[0, long_enough].max() > PROMISING)

    def _meet(self, first: Array, second: Array) -> bool:
        """Whether two masks touch, or have only holes and other objects between their nearest cells."""
        outlines = [
            np.concatenate(
                cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            )[:, 0]
            for mask in (first, second)
        ]
        distances = cdist(*outlines)
        i, j = np.unravel_index(distances.argmin(), distances.shape)
        columns, rows = (
            np.rint(np.linspace(outlines[0][i], outlines[1][j], int(distances[i, j]) + 1)).astype(int).T
        )
        room = (self.found.objects[rows, columns] < 0) & (self.grid.measured[rows, columns] > 0)
        return bool(room.sum() <= MAX_GAP)
