"""From pieces of colour regions to facets: patches that are flat to within the noise."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.depth.plane_fit import Sums, fit_plane
from vitrail.depth.surfaces.cloud import Cloud
from vitrail.regions.label_operations import (
    DOWN,
    RIGHT,
    connected_pieces,
    relabel,
    renumbered,
)
from vitrail.regions.union_find import find_root

TILE = 6  # Cells: no first patch is larger, so none can run round a soft edge.
FLATNESS = 2.2  # How many deviations of noise a part of a facet may lie off its plane, as a root mean square.
WARP = 0.012  # And how much of the facet's extent, since sensors bend large planes.
JITTER = 0.3  # Cells by which a measurement may be displaced sideways.
MIN_FACET = 12  # Cells.
REACH = 3.5  # How many deviations a cell may lie off the plane of a facet that takes it in.
RIDGE = 0.002  # Squared cells: a single row of cells fixes only one gradient.
MERGE_STAGES = (0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.0)  # The tolerance of each pass, as a share of FLATNESS.
BORDER_PASSES = 4
SMOOTHING = 0.5  # Deviations of noise that each neighbouring cell of a facet counts for it.
LARGE_FACET = 0.3  # Of the largest one's area: on these, waves are measured.
WAVE_STRIDE = 3  # Rows.
WAVE_LAG = 8  # Cells.
LEAST_BEND = 0.1  # Of a cell's width in space. Less is rounding.
SHARP_WAVINESS = 3  # The bend at that lag over the bend at one cell. Structured light stays below it.
BLEED_PER_WAVINESS = 1.5  # Cells.
MAX_BLEED = 4  # Cells.

# The columns of a table of moments.
N, X, Y, W, XX, XY, YY, XW, YW, WW, NOISE = range(11)


class Facets(NamedTuple):
    """A label map, and each label's moments and plane (a, b, c, and the deviation to expect from it)."""

    labels: Array
    moments: Array
    planes: Array

    @property
    def area(self) -> Array:
        return self.moments[:, N]

    @property
    def centres(self) -> Array:
        """(n, 3): mean x, y and w."""
        return self.moments[:, X : W + 1] / self.moments[:, :1]

    @property
    def places(self) -> Array:
        """(n, 3): the centres in metres."""
        x, y, w = self.centres.T
        return np.column_stack([x / w, y / w, 1 / w])

    @property
    def field(self) -> Array:
        """The area, in x times y, of the parallelogram that is spread as widely as each facet."""
        x, y, _ = self.centres.T
        xx, xy, yy = self.moments[:, XX : YY + 1].T / self.area
        field: Array = 12 * np.sqrt(np.maximum((xx - x * x) * (yy - y * y) - (xy - x * y) ** 2, 0))
        return field

    @property
    def normals(self) -> Array:
        """(n, 3) unit normals towards the camera."""
        normals: Array = -self.planes[:, :3] / np.linalg.norm(self.planes[:, :3], axis=1, keepdims=True)
        return normals


def facets_of(cloud: Cloud, labels: Array) -> Facets:
    """Fit a plane to each label."""
    moments = _moments(cloud, labels, int(labels.max()) + 1)
    return Facets(labels, moments, planes_of(moments, cloud.pitch))


def find_facets(cloud: Cloud, regions: Array, unbroken: Array, smooth: Array) -> Facets:
    """Merge small smooth patches of the regions while they stay flat, then refine their borders."""
    within_tiles = smooth.copy()
    within_tiles[:, TILE - 1 :: TILE] &= DOWN
    within_tiles[TILE - 1 :: TILE] &= RIGHT
    patches = connected_pieces(regions, within_tiles)
    moments = _moments(cloud, patches, int(patches.max()) + 1)
    roots = _merge_flat(moments, _neighbours(patches, unbroken, moments), cloud.pitch)
    large = (roots == np.arange(len(roots))) & (moments[:, N] >= MIN_FACET)
    labels = relabel(patches, renumbered(roots, large))
    labels = _refine_borders(cloud, labels, regions, planes_of(moments[large], cloud.pitch))
    # What no facet took in is curved or rough: it stays, in pieces that no jump divides.
    return facets_of(
        cloud, connected_pieces(np.where(regions >= 0, labels + np.int32(1), np.int32(-1)), unbroken)
    )


def bleed_of(cloud: Cloud, facets: Facets) -> float:
    """The cells by which the sensor spreads an object's depth past its edge.

    A stereo matcher's window both fattens objects and turns noise into waves. So the flat surfaces tell: they
    bend much more over many cells than from one to the next.
    """
    large = facets.area > LARGE_FACET * facets.area.max(initial=0)
    labels = renumbered(facets.labels[::WAVE_STRIDE], large)
    w = cloud.w[::WAVE_STRIDE]
    bends = []
    for lag in 1, WAVE_LAG:
        middle = labels[:, lag:-lag]
        flat = (middle >= 0) & (middle == labels[:, : -2 * lag]) & (middle == labels[:, 2 * lag :])
        if not flat.any():
            return 0
        bend = w[:, : -2 * lag][flat] + w[:, 2 * lag :][flat] - 2 * w[:, lag:-lag][flat]
        bends.append(max(np.abs(bend).mean(), LEAST_BEND * cloud.pitch * w[labels >= 0].mean()))
    return float(np.clip(BLEED_PER_WAVINESS * (bends[1] / bends[0] - SHARP_WAVINESS), 0, MAX_BLEED))


@kernel
def _moments(cloud: Cloud, labels: Array, count: int) -> Array:
    moments = np.zeros((count, NOISE + 1))
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column] >= 0:
                x = np.float64(cloud.x[row, column])
                y = np.float64(cloud.y[row, column])
                w = np.float64(cloud.w[row, column])
                noise = np.float64(cloud.noise[row, column])
                terms = 1.0, x, y, w, x * x, x * y, y * y, x * w, y * w, w * w, noise * noise
                for place in range(NOISE + 1):
                    moments[np.uint32(labels[row, column]), place] += terms[place]
    return moments


@inline
def _plane(m: Array, i: int, j: int, pitch: float) -> tuple[float, float, float, float]:
    """The plane through labels i and j together, and the variance about it that a flat surface would have."""
    sums = Sums(
        m[i, N] + m[j, N],
        m[i, X] + m[j, X],
        m[i, Y] + m[j, Y],
        m[i, W] + m[j, W],
        m[i, XX] + m[j, XX],
        m[i, XY] + m[j, XY],
        m[i, YY] + m[j, YY],
        m[i, XW] + m[j, XW],
        m[i, YW] + m[j, YW],
    )
    ridge = RIDGE * pitch**2
    a, b, c = fit_plane(sums, ridge)
    share = 1 / sums.count
    squared_extent = (sums.xx + sums.yy - (sums.x**2 + sums.y**2) * share) * share + 2 * ridge
    variance = (m[i, NOISE] + m[j, NOISE]) * share + (JITTER * pitch) ** 2 * (a * a + b * b)
    return a, b, c, variance + (WARP / FLATNESS * sums.w * share) ** 2 * squared_extent


@inline
def _misfit(m: Array, i: int, a: float, b: float, c: float) -> float:
    """The mean square of a label's distances in w from a plane."""
    total = m[i, WW] + a * a * m[i, XX] + b * b * m[i, YY] + c * c * m[i, N]
    total += 2 * (a * b * m[i, XY] + a * c * m[i, X] + b * c * m[i, Y])
    misfit: float = (total - 2 * (a * m[i, XW] + b * m[i, YW] + c * m[i, W])) / m[i, N]
    return misfit


@inline
def _unevenness(moments: Array, i: int, j: int, pitch: float) -> float:
    a, b, c, variance = _plane(moments, i, j, pitch)
    return max(_misfit(moments, i, a, b, c), _misfit(moments, j, a, b, c)) / variance


@kernel
def unevenness(moments: Array, pairs: Array, pitch: float) -> Array:
    """For each pair, how many deviations the worse of the two lies off their common plane."""
    found = np.empty(len(pairs))
    for index in range(len(pairs)):
        found[index] = np.sqrt(max(_unevenness(moments, pairs[index, 0], pairs[index, 1], pitch), 0))
    return found


@kernel
def misfits(moments: Array, plane: Array) -> Array:
    """How far each label lies off one plane, as a root mean square in w."""
    found = np.empty(len(moments))
    for label in range(len(moments)):
        found[label] = np.sqrt(max(_misfit(moments, label, plane[0], plane[1], plane[2]), 0))
    return found


@kernel
def planes_of(moments: Array, pitch: float) -> Array:
    """The plane of each row of moments, and the deviation to expect from it."""
    planes = np.empty((len(moments), 4))
    for label in range(len(moments)):
        a, b, c, variance = _plane(moments, label, label, pitch)
        planes[label, 0] = a
        planes[label, 1] = b
        planes[label, 2] = c
        planes[label, 3] = np.sqrt(variance)
    return planes


@kernel
def _neighbours(patches: Array, unbroken: Array, moments: Array) -> Array:
    """Pairs of linked patches, with most repeats left out. Single cells fit any plane, so they wait."""
    pairs = np.empty((2 * patches.size, 2), np.uint32)
    count = 0
    latest = np.full((len(moments), 2), -1, np.int32)
    for row in range(patches.shape[0]):
        for column in range(patches.shape[1]):
            here = patches[row, column]
            for down in range(2):
                if here >= 0 and unbroken[row, column] >> down & 1:
                    there = patches[row + down, column + 1 - down]
                    new = (
                        there >= 0 and there != here and there != latest[here, 0] and there != latest[here, 1]
                    )
                    if new and min(moments[here, N], moments[there, N]) > 2:
                        pairs[count, 0] = here
                        pairs[count, 1] = there
                        latest[here, down] = there
                        count += 1
    return pairs[:count]


@kernel
def _merge_flat(moments: Array, pairs: Array, pitch: float) -> Array:
    """Each patch's root, whose moments become its set's. The tolerance rises, so the best go first."""
    parent = np.empty(len(moments), np.uint32)
    count = len(pairs)
    for patch in range(len(moments)):
        parent[patch] = patch
    for stage in MERGE_STAGES:
        left = 0
        for index in range(count):
            i = find_root(parent, pairs[index, 0])
            j = find_root(parent, pairs[index, 1])
            if i == j:
                continue
            if _unevenness(moments, i, j, pitch) < (stage * FLATNESS) ** 2:
                parent[max(i, j)] = min(i, j)
                for place in range(NOISE + 1):
                    moments[min(i, j), place] += moments[max(i, j), place]
            else:
                pairs[left, 0] = i
                pairs[left, 1] = j
                left += 1
        count = left
    for patch in range(len(moments)):
        parent[patch] = parent[parent[patch]]
    return parent


@kernel
def _refine_borders(cloud: Cloud, labels: Array, regions: Array, planes: Array) -> Array:
    """A few times over, give each cell on an edge to the neighbouring facet whose plane it lies nearest."""
    height, width = labels.shape
    for _ in range(BORDER_PASSES):
        before = labels.copy()
        for row in range(height):
            above = max(row - 1, 0)
            below = min(row + 1, height - 1)
            for column in range(width):
                own = before[row, column]
                left = max(column - 1, 0)
                right = min(column + 1, width - 1)
                around = (
                    own,
                    before[row, left],
                    before[row, right],
                    before[above, column],
                    before[below, column],
                )
                if regions[row, column] < 0 or own == around[1] == around[2] == around[3] == around[4]:
                    continue
                x = cloud.x[row, column]
                y = cloud.y[row, column]
                w = cloud.w[row, column]
                least = np.inf
                for label in around:
                    if label >= 0:
                        off = abs(planes[label, 0] * x + planes[label, 1] * y + planes[label, 2] - w)
                        company = (
                            (label == around[1])
                            + (label == around[2])
                            + (label == around[3])
                            + (label == around[4])
                        )
                        cost = off - SMOOTHING * company * cloud.noise[row, column]
                        if cost < least and (label == own or off < REACH * planes[label, 3]):
                            labels[row, column] = label
                            least = cost
    return labels
