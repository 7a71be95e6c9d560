"""The first-order density of one attribute, at every vertex or arc of some prototypes at once.

A *scale* is what all prototypes share about an attribute. It encodes values, and fits densities to them.
An element that has seen no value gets the attribute's background density, which is what insertion costs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from scipy import linalg, sparse

from vitrail.core.arrays import Array, starts_of
from vitrail.prototypes.matching.assignment import NULL

Densities: TypeAlias = Callable[[Array], Array]  # encoded values (k, width) to -ln p, (k, elements)

TAILS = 3.0  # degrees of freedom of a Student density of many values, which tend to stray all together
SCALAR_TAILS = 30.0  # more of them, for one value
SPREAD_PRIOR = 20.0  # in values: how long an element keeps the pooled spread before it trusts its own
NARROWEST = 0.25  # an element's variance, as a share of the pooled one
FIRST_GUESS = 0.1  # the variance within an element, as a share of the total, before any is known
LEAST_WITHIN = 1e-3  # the same share, at least
DIAGONAL_PRIOR = 0.1  # in values for each entry of a vector: how long the entries count as independent
SHARED_SPREAD = 0.05  # added to each bin of a histogram, as a share of the bins' mean variance
CAUTION = 0.5  # nats for each further entry of a vector, before it is taken for clutter
CATEGORY_PRIOR = 0.5  # in values, spread as the categories are over all graphs
MAX_CATEGORIES = 1_000  # rarer ones count as one
CONSTANT_VARIANCE = 1e-24  # as a share of the squared mean: less is rounding
SHARE_TOLERANCE = 0.01  # how far from one the sum of a histogram may be
BINS = 8  # of a fuzzy histogram
EMPTY_BIN = 1e-3  # its probability


class Scale(Protocol):
    """See the module's description."""

    @property
    def width(self) -> int: ...

    def encode(self, values: Array) -> Array: ...

    def fit(self, encoded: Array, element: Array, count: int) -> Densities: ...


@dataclass(frozen=True, eq=False)
class Smooth:
    """Student densities, along axes in which values vary by 1 within an element and by `between` across them.

    The covariance within elements is pooled over all prototypes, so a few graphs are enough for each.
    """

    period: float
    shares: bool  # the values of a row add up to one
    centre: Array  # (d,)
    axes: Array  # (d, width)
    between: Array  # (width,)

    @staticmethod
    def learn(values: Array, period: float, element: Array | None, noise: float = 0) -> "Smooth":
        """From observed rows, and the element that each belongs to if that is known yet.

        The deviation within an element is at least `noise`, in every direction.
        """
        shares = are_shares(values)
        points = embedded(values, period, shares)
        centre = np.nan_to_num(np.nansum(points, axis=0) / np.maximum(np.isfinite(points).sum(axis=0), 1))
        points = np.nan_to_num(points - centre)
        total = points.T @ points / max(len(points), 1)
        variance = np.diag(total)
        if not variance.max() > CONSTANT_VARIANCE * (centre**2).max():  # A constant tells nothing.
            return Smooth(period, shares, centre, np.empty((len(centre), 0)), np.empty(0))
        within = FIRST_GUESS * np.diag(variance + variance.mean()) / 2
        if element is not None:
            _, seen, _, residuals = _moments(points, element, int(element.max(initial=0)) + 1)
            freedom = np.maximum(seen - 1, 0).sum()
            scatter = residuals.T @ residuals
            own = (np.diag(scatter) + np.diag(within)) / (freedom + 1)
            weight = DIAGONAL_PRIOR * len(centre)
            within = (scatter + weight * np.diag(own)) / (freedom + weight)
            within += SHARED_SPREAD * np.eye(len(centre)) * own.mean() * shares
        within += LEAST_WITHIN * np.diag(variance + 1e-6 * variance.mean())
        if noise:
            variances, directions = linalg.eigh(within)
            within += directions * np.maximum(noise**2 - variances, 0) @ directions.T
        ratios, axes = linalg.eigh(total, within)
        return Smooth(period, shares, centre, axes, np.maximum(ratios - 1, 0))

    @property
    def width(self) -> int:
        return len(self.between)

    def encode(self, values: Array) -> Array:
        encoded: Array = np.nan_to_num(embedded(values, self.period, self.shares) - self.centre) @ self.axes
        return encoded

    def fit(self, encoded: Array, element: Array, count: int) -> Densities:
        member, seen, sums, residuals = _moments(encoded, element, count)
        doubt = self.between / (seen[:, None] * self.between + 1)  # the variance of the element's mean
        mean = sums * doubt
        scatter = member @ (residuals**2).mean(axis=1)
        spread = (SPREAD_PRIOR + scatter) / (SPREAD_PRIOR + np.maximum(seen - 1, 0))
        variance = np.maximum(spread, NARROWEST)[:, None] + doubt
        # Counted from the peak of the narrowest density, so that no cost is negative.
        peak = np.log(variance / NARROWEST).sum(axis=1) / 2
        peak[seen == 0] += CAUTION * (self.width - 1)
        tails = TAILS + SCALAR_TAILS / self.width
        precision = 1 / (tails * variance)
        terms = np.vstack([precision.T, -2 * (mean * precision).T, (mean**2 * precision).sum(axis=1) + 1])

        def densities(values: Array) -> Array:
            costs: Array = np.hstack([values**2, values, np.ones((len(values), 1))]) @ terms
            np.log(np.maximum(costs, 1, out=costs), out=costs)
            costs *= (tails + self.width) / 2
            costs += peak
            return costs

        return densities


@dataclass(frozen=True, eq=False)
class Categories:
    """Frequencies. The last place stands for every category that was not learned."""

    codes: Array  # sorted
    background: Array  # (codes + 1,)
    prior: float
    width: int = 1

    @staticmethod
    def learn(values: Array, prior: float) -> "Categories":
        codes, seen = np.unique(values, return_counts=True)
        kept = np.sort(np.argsort(-seen, kind="stable")[:MAX_CATEGORIES])
        counts = np.append(seen[kept], 1 + seen.sum() - seen[kept].sum())
        return Categories(codes[kept], counts / counts.sum(), prior)

    def encode(self, values: Array) -> Array:
        place = np.searchsorted(self.codes, values)
        return np.where(np.append(self.codes, np.nan)[place] == values, place, len(self.codes))

    def fit(self, encoded: Array, element: Array, count: int) -> Densities:
        seen = np.zeros((len(self.background), count + 1))  # NULL lands in the last column.
        np.add.at(seen, (encoded[:, 0].astype(int), element), 1)
        seen = seen[:, :-1] + self.prior * self.background[:, None]
        costs = np.log(seen.sum(axis=0) / seen)
        return lambda values: costs[values[:, 0].astype(int)]


@dataclass(frozen=True, eq=False)
class Histogram:
    """The paper's fuzzy discretisation: a value is shared between the two bins whose centres it lies between.

    A vector has one histogram for each entry, and their geometric mean as its probability.
    """

    circular: bool
    low: Array  # (width,)
    step: Array  # (width,)

    @staticmethod
    def learn(values: Array, period: float) -> "Histogram":
        if period or not len(values):
            return Histogram(True, np.zeros(values.shape[1]), np.full(values.shape[1], (period or 1) / BINS))
        low = np.nan_to_num(np.fmin.reduce(values))
        high = np.nan_to_num(np.fmax.reduce(values))
        return Histogram(False, low, np.where(high > low, high - low, 1) / (BINS - 1))

    @property
    def width(self) -> int:
        return len(self.low)

    def encode(self, values: Array) -> Array:
        place: Array = np.nan_to_num((values - self.low) / self.step, nan=(BINS - 1) / 2)
        return place % BINS if self.circular else place.clip(0, BINS - 1)

    def fit(self, encoded: Array, element: Array, count: int) -> Densities:
        member, seen, _, _ = _moments(encoded, element, count)
        sums = member @ self._memberships(encoded).reshape(len(encoded), self.width * BINS)
        frequencies = np.where(seen[:, None] > 0, sums / np.maximum(seen, 1)[:, None], 1 / BINS)
        by_entry = frequencies.T.reshape(self.width, BINS, count)

        def densities(values: Array) -> Array:
            shares = self._memberships(values)
            costs = np.zeros((len(values), count))
            for entry in range(self.width):
                costs -= np.log((shares[:, entry] @ by_entry[entry]).clip(EMPTY_BIN, 1)) / self.width
            return costs

        return densities

    def _memberships(self, encoded: Array) -> Array:
        distance = np.abs(encoded[..., None] - np.arange(BINS))
        shares: Array = np.maximum(1 - np.minimum(distance, BINS - distance), 0)
        return shares


def are_shares(values: Array) -> bool:
    """Whether every row is a histogram."""
    return values.shape[1] > 1 and bool(
        (values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=SHARE_TOLERANCE)
    )


def embedded(values: Array, period: float, shares: bool) -> Array:
    """Points whose straight distance means something: angles on a circle, and histograms by their roots."""
    if period:
        angles = values * (2 * math.pi / period)
        return np.hstack([np.cos(angles), np.sin(angles)])
    return np.sqrt(np.abs(values)) if shares else values


def _moments(points: Array, element: Array, count: int) -> tuple[sparse.csc_array, Array, Array, Array]:
    """Which rows each element has, their number and their sum; and each row less its element's mean."""
    counted = element != NULL
    starts = starts_of(counted)
    member = sparse.csc_array((np.ones(starts[-1]), element[counted], starts), shape=(count, len(points)))
    seen = np.bincount(element[counted], minlength=count)
    sums = member @ points
    means = sums / np.maximum(seen, 1)[:, None]
    return member, seen, sums, (points - means[element]) * counted[:, None]
