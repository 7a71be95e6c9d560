"""Outlines, as (n, 2) points that span -0.5 to 0.5."""

import numpy as np

from training.drawing.chance import one_of


def spanning(points):
    points = np.asarray(points, float)
    return (points - (points.min(0) + points.max(0)) / 2) / np.maximum(np.ptp(points, axis=0), 1e-6)


def regular(corners, phase=0.0):
    angles = 2 * np.pi * (np.arange(corners) + phase) / corners
    return spanning(np.c_[np.sin(angles), -np.cos(angles)])


def arc(start, stop):
    """A part of the circle, between two shares of a turn."""
    angles = 2 * np.pi * np.linspace(start, stop, 24)
    return np.c_[np.cos(angles), np.sin(angles)] / 2


def rounded(radius, aspect=1.0):
    """A rectangle `aspect` times as wide as high, whose corners' radius is this share of its shorter side."""
    reach = radius * min(aspect, 1) * np.array([1 / aspect, 1])
    centres = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (0.5 - reach)
    return np.concatenate(
        [centre + 2 * reach * arc(k / 4, (k + 1) / 4)[::3] for k, centre in enumerate(centres)]
    )


CIRCLE = regular(64)
SQUARE = regular(4, 0.5)
DIAMOND = regular(4)
TRIANGLE = regular(3)
OCTAGON = regular(8, 0.5)
SHIELD = spanning([(0, 0), (4, 0), (4, 2.5), (3.4, 4), (2, 5), (0.6, 4), (0, 2.5)])
FRAMES = [CIRCLE, TRIANGLE, -TRIANGLE, DIAMOND, SQUARE, rounded(0.15), OCTAGON, SHIELD, regular(6)]


def star(rng):
    corners = 2 * rng.integers(4, 9)
    return spanning(regular(corners) * np.resize([1, rng.uniform(0.35, 0.7)], corners)[:, None])


def arrow(rng):
    shaft = rng.uniform(0.1, 0.25)
    neck = rng.uniform(-0.15, 0.1)
    half = np.array([(0.5, neck), (shaft, neck), (shaft, 0.5)])
    points = np.concatenate([[(0, -0.5)], half, half[::-1] * (-1, 1)])
    return rotated(points, one_of(rng, [0, 0, 90, 180, 270, 45, 135]))


def cross(rng):
    arm = rng.uniform(0.08, 0.2)
    quarter = np.array([(-arm, -0.5), (arm, -0.5), (arm, -arm)])
    points = np.concatenate([quarter, quarter[:, ::-1] * (-1, 1), -quarter, quarter[:, ::-1] * (1, -1)])
    return rotated(points, one_of(rng, [0, 45]))


def blob(rng):
    """A smooth closed curve."""
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    waves = [rng.uniform(0, 0.6) / k * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 6)]
    return spanning(np.exp(sum(waves))[:, None] * np.c_[np.cos(angles), np.sin(angles)])


def jagged(rng):
    """A polygon of a few corners, convex or not."""
    count = rng.integers(4, 9)
    angles = 2 * np.pi * (np.arange(count) + rng.uniform(-0.4, 0.4, count)) / count
    return spanning(rng.uniform(0.2, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)])


def bent_band(rng):
    """A thick stroke with a bend, as in a tick, a chevron or a swoosh."""
    spine = np.array([(0, rng.uniform(0, 0.6)), (rng.uniform(0.2, 0.5), 1), (1, rng.uniform(-0.2, 0.3))])
    widths = np.array([rng.uniform(0, 0.25), rng.uniform(0.2, 0.4), rng.uniform(0, 0.25)])
    return rotated(np.concatenate([spine, (spine - widths[:, None] * (0, 1))[::-1]]), 90 * rng.integers(4))


def open_ring(rng):
    gap = rng.uniform(0.05, 0.25)
    return spanning(np.concatenate([arc(gap, 1 - gap), rng.uniform(0.5, 0.8) * arc(1 - gap, gap)]))


def figure(rng):
    """Any solid shape that is no frame."""
    return one_of(rng, [star, arrow, arrow, cross, blob, jagged, bent_band, open_ring])(rng)


def rotated(points, degrees):
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    return spanning(points @ np.array([[cos, sin], [-sin, cos]]))
