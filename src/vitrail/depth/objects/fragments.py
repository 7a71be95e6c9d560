"""Joining the pieces of objects that are not convex: a mug's inside and outside, a handle, a drill's parts.

Things that are convex and whole stay apart however alike they are, as the cartons of a stack must.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist

from vitrail.core.arrays import Array
from vitrail.depth.surfaces.cloud import Cloud, points_of
from vitrail.depth.surfaces.colours import histograms, shares
from vitrail.depth.surfaces.facets import Facets
from vitrail.regions.label_operations import convex_hull, totals, touching_labels

SAMPLES = 100  # About how many points stand for a piece.
WIDTH_QUANTILE = 0.99  # Of the distances between those.
NEAR = 3  # Cells between two pieces that are neighbours in the picture.
MIN_CELLS = 8  # Smaller pieces are left to be taken for specks.
# Gaps in space, in cell widths.
TOUCHING = 5
BRIDGED = 14  # What a dark or hidden link may span.
# Convexity: how much a piece's normals point away from its middle. A box or a ball has about 0.4.
CONVEX = 0.2
FLAT = 0.05
HOLLOW = -0.3
WHOLE = 0.9  # The share of its convex hull in the picture that a whole thing fills, or that others hide.
WHOLE_BOX = 0.8  # The same for a box.
BOXY = 0.75  # The share of a box that lies in its three largest facets.
BOX_AREA = 12  # Times the least area of an object. Anything smaller has few facets.
# Similarity of colour: Bhattacharyya's coefficient.
SAME_COLOURS = 0.85
LIKE_COLOURS = 0.58
SOME_COLOURS = 0.4
# The width of two pieces seen from above, over that of the wider one.
SAME_FOOTPRINT = 1.2
NEAR_FOOTPRINT = 1.4
WIDE_FOOTPRINT = 1.6
OPPOSITE = 0.6  # The width of one wall of a vessel over that of the other. What stands in it has less.
PART = 0.35  # The area of a small part, over that of its object.
PART_AREA = 5  # And over the least area of an object.


class Piece(NamedTuple):
    """What decides whether a piece is part of another."""

    cells: Array
    points: Array  # A sample.
    colours: Array  # The square roots of a histogram's shares.
    convexity: float
    boxy: bool  # Whether it is large, and nearly all in three flat faces.
    hull: Array  # The cells of its convex hull.
    width: float  # Seen from above.


class Joiner:
    """Merges the pieces of a label map, best pair first, while some pair looks like one object."""

    def __init__(
        self, objects: Array, cloud: Cloud, facets: Facets, bins: Array, up: Array, min_area: float
    ) -> None:
        self.objects = objects.copy()
        self.cloud = cloud
        self.facets = facets
        self.normals = facets.normals
        self.bins = bins
        self.level = np.eye(3) - np.outer(up, up)
        self.min_area = min_area

    def joined(self) -> Array:
        """The label map, in which each object has the label of one of its pieces."""
        large = totals(self.objects) >= MIN_CELLS
        pairs = {(i, j) for i, j in touching_labels(self.objects, NEAR).tolist() if large[i] and large[j]}
        pieces = {label: self._piece(label) for label in set().union(*pairs)}
        scores = {pair: self._score(pieces, *pair) for pair in sorted(pairs)}
        while scores and scores[best := max(scores, key=scores.__getitem__)] > 0:
            kept, gone = best
            self.objects.ravel()[pieces.pop(gone).cells] = kept
            pieces[kept] = self._piece(kept)
            changed = [pair for pair in scores if kept in pair or gone in pair]
            for pair in changed:
                del scores[pair]
            for other in sorted(set().union(*changed) - {kept, gone}):
                scores[kept, other] = self._score(pieces, kept, other)
        return self.objects

    def _piece(self, label: int) -> Piece:
        cells = np.flatnonzero(self.objects == label)
        sample = cells[:: 1 + len(cells) // SAMPLES]
        points = points_of(self.cloud, sample)
        offsets = points - points.mean(axis=0)
        facet = self.facets.labels.ravel()[sample]
        outward = (offsets * self.normals[facet]).sum(axis=1).mean()
        convexity = outward / np.sqrt((offsets**2).sum(axis=1).mean())
        in_faces = np.sort(np.bincount(facet))[-3:].sum() / len(facet)
        rows, columns = np.divmod(cells, self.objects.shape[1])
        top = rows[0]
        left = columns.min()
        hull = np.nonzero(convex_hull(self.objects[top : rows[-1] + 1, left : columns.max() + 1] == label))
        return Piece(
            cells,
            points,
            colours=np.sqrt(shares(histograms(np.zeros_like(cells), self.bins.ravel()[cells], 1)[0])),
            convexity=convexity,
            boxy=len(cells) > BOX_AREA * self.min_area and in_faces > BOXY and convexity > -FLAT,
            hull=(hull[0] + top) * self.objects.shape[1] + hull[1] + left,
            width=self._width(points),
        )

    def _width(self, points: Array) -> float:
        distances = pdist(points[::2] @ self.level)
        rank = int(WIDTH_QUANTILE * len(distances))
        return float(np.partition(distances, rank)[rank])

    def _is_whole(self, piece: Piece, partner: int) -> bool:
        labels = self.objects.ravel()[piece.hull]
        fills = np.mean((labels >= 0) & (labels != partner)) > (WHOLE_BOX if piece.boxy else WHOLE)
        return bool(fills and (piece.boxy or piece.convexity > CONVEX))

    def _score(self, pieces: dict[int, Piece], first: int, second: int) -> float:
        """The similarity of two pieces' colours if they are one object, and else 0."""
        first, second = sorted((first, second), key=lambda label: len(pieces[label].cells))
        small = pieces[first]
        large = pieces[second]
        alike = float(small.colours @ large.colours)
        gap = cdist(small.points, large.points).min() / (self.cloud.pitch * small.points[:, 2].mean())
        footprint = self._width(np.concatenate([small.points, large.points])) / max(
            small.width, large.width, 1e-9
        )
        small_whole = self._is_whole(small, second)
        whole = small_whole or self._is_whole(large, first)
        concavity = min(small.convexity, large.convexity)
        touches = gap < TOUCHING and footprint < NEAR_FOOTPRINT
        opposite = not whole and min(small.width, large.width) > OPPOSITE * max(small.width, large.width)
        minor = len(small.cells) < min(PART * len(large.cells), PART_AREA * self.min_area)

        is_part = minor and touches and (alike > LIKE_COLOURS or (not small_whole and alike > SOME_COLOURS))
        if alike > SAME_COLOURS:
            is_wall = concavity < FLAT and gap < BRIDGED and footprint < NEAR_FOOTPRINT
            is_wall &= not (whole and (small.boxy or large.boxy))
        else:
            is_wall = concavity < FLAT and touches and opposite and alike > LIKE_COLOURS
        is_far_wall = concavity < HOLLOW and footprint < SAME_FOOTPRINT and opposite and alike > SOME_COLOURS
        linked = (gap < TOUCHING and footprint < WIDE_FOOTPRINT) or (
            gap < BRIDGED and footprint < SAME_FOOTPRINT
        )
        is_limb = linked and not whole and alike > SAME_COLOURS
        return alike if is_part or is_wall or is_far_wall or is_limb else 0.0
