"""Removal of fictitious regions: the thin strips that a blurred edge leaves between two real regions."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel
from vitrail.regions.arcs import STEPS, weight_of
from vitrail.regions.label_operations import areas_and_perimeters


def border_coefficients(labels: Array, keys: Array) -> Array:
    """Each region's compactness * heaviest inner arc / area. Compactness is perimeter² / (4π area)."""
    count = int(labels.max()) + 1
    area, perimeter = areas_and_perimeters(labels, count)
    heaviest = _heaviest_inner_arcs(labels, keys, count)
    coefficients: Array = perimeter**2 / (4 * np.pi * area) * heaviest / area
    return coefficients


def without_fictitious(labels: Array, keys: Array, limit: float, seed: int) -> Array:
    """New labels in which the regions whose coefficient passes `limit` are shared out among the others.

    Their pixels go one by one, in random order from the outside in, to the region that holds most of their
    neighbours. Those that no real region can reach stay as they are.
    """
    waiting = np.append(border_coefficients(labels, keys) > limit, False)[labels]
    half = np.array(STEPS[: keys.shape[2]])
    shared = labels.copy()
    _share_out(shared, waiting, np.concatenate([half, -half]), np.random.default_rng([seed, 1]))
    return _in_reading_order(shared)


@kernel
def _in_reading_order(labels: Array) -> Array:
    numbers = np.full(labels.max() + 1, -1, np.int32)
    count = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                if numbers[labels[y, x]] < 0:
                    numbers[labels[y, x]] = count
                    count = count + 1
                labels[y, x] = numbers[labels[y, x]]
    return labels


@inline
def _inside(labels: Array, x: int, y: int) -> bool:
    return bool(0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] and labels[y, x] >= 0)


@kernel
def _heaviest_inner_arcs(labels: Array, keys: Array, count: int) -> Array:
    heaviest = np.zeros(count)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            if region < 0:
                continue
            for direction in range(keys.shape[2]):
                dx, dy = STEPS[direction]
                if _inside(labels, x + dx, y + dy) and labels[y + dy, x + dx] == region:
                    heaviest[region] = max(heaviest[region], weight_of(keys[y, x, direction]))
    return heaviest


@kernel
def _share_out(labels: Array, waiting: Array, steps: Array, random: np.random.Generator) -> None:
    height, width = labels.shape
    queued = np.zeros((height, width), np.bool_)
    votes = np.empty(len(steps), np.int32)
    front = np.empty(labels.size, np.int32)
    size = 0
    for y in range(height):
        for x in range(width):
            if waiting[y, x] and _majority(labels, waiting, x, y, steps, votes) >= 0:
                queued[y, x] = True
                front[size] = y * width + x
                size = size + 1
    while size:
        pick = int(random.random() * size)
        size = size - 1
        y, x = divmod(front[pick], width)
        front[pick] = front[size]
        labels[y, x] = _majority(labels, waiting, x, y, steps, votes)
        waiting[y, x] = False
        for step in range(len(steps)):
            u = x + steps[step, 0]
            v = y + steps[step, 1]
            if _inside(labels, u, v) and waiting[v, u] and not queued[v, u]:
                queued[v, u] = True
                front[size] = v * width + u
                size = size + 1


@inline
def _majority(labels: Array, waiting: Array, x: int, y: int, steps: Array, votes: Array) -> int:
    """The region with most of a pixel's labelled neighbours, or -1 if it has none."""
    best = -1
    most = 0
    cast = 0
    for step in range(len(steps)):
        u = x + steps[step, 0]
        v = y + steps[step, 1]
        if _inside(labels, u, v) and not waiting[v, u]:
            votes[cast] = labels[v, u]
            cast = cast + 1
            tally = 0
            for vote in range(cast):
                tally += votes[vote] == labels[v, u]
            if tally > most:
                best = labels[v, u]
                most = tally
    return best
