"""A quick match of a reduced pair, which gives its range of disparities and its difference in exposure."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.stereo.sgbm import measure

WIDTH = 200  # Pixels.
SPECKLE = 60  # Pixels.
MIN_MATCHES = 500
MAX_SAMPLES = 3000
TOP_QUANTILE = 0.998  # Greater disparities are taken for mismatches.
MARGIN = 0.1  # The share of the range that is added above it.
MAX_GAIN = 4  # Between the two exposures.
REWEIGHTINGS = 6
RIDGE = 1e-3
BRIGHTNESS_REMOVED = 0.85  # The share of the local mean that is taken out before matching.
TOLERATED = 1.0  # Grey levels by which two exposures may differ and be left alone.


@dataclass(frozen=True)
class CoarseMatch:
    """A grey pair reduced by `scale`, and its disparities in reduced pixels, NaN where unmeasured."""

    left: Array
    right: Array
    disparity: Array
    scale: float

    def largest_disparity(self, low: int, corners: Array) -> int:
        """The top of the range with a margin. Matched corners speak for thin things that are near."""
        found = self.disparity[np.isfinite(self.disparity)] * self.scale
        top = float(np.quantile(found, TOP_QUANTILE)) if found.size else low
        near = np.sort(corners[corners < low + 2 * (top - low)])  # Any nearer are repeats of a pattern.
        top = max([top, *near[-3:-2]])
        return math.ceil(top + MARGIN * (top - low) + 2 * self.scale)

    def exposed_like_left(self, right: Array) -> Array:
        """The full right picture with the left one's gain, gamma and vignetting, as the matcher assumes."""
        v, u = np.nonzero(np.isfinite(self.disparity))
        if len(v) < MIN_MATCHES:
            return right
        v, u = np.stack([v, u])[:, :: 1 + len(v) // MAX_SAMPLES]
        height, width = self.left.shape
        there = np.rint(u - self.disparity[v, u]).astype(int).clip(0, width - 1)
        wanted = cv2.blur(self.left, (3, 3))[v, u]
        seen = cv2.blur(self.right, (3, 3))[v, there]
        terms = np.column_stack(_terms(seen / 255, there / width - 0.5, v / height - 0.5))
        change = np.zeros(len(v))
        difference = wanted - seen.astype(float)
        for _ in range(REWEIGHTINGS):  # Least absolute deviations, since some matches are wrong.
            weighted = terms.T / np.maximum(np.abs(difference - change), 1)
            factors = np.linalg.solve(
                weighted @ terms + RIDGE * np.eye(terms.shape[1]), weighted @ difference
            )
            change = terms @ factors
        if np.abs(change).mean() < TOLERATED:
            return right
        y, x = (np.linspace(-0.5, 0.5, side, dtype=np.float32) for side in right.shape)
        everywhere = _terms(right / np.float32(255), x, y[:, None])
        exposed: Array = right + sum(float(f) * term for f, term in zip(factors, everywhere, strict=True))
        return np.rint(exposed).clip(0, 255).astype(np.uint8)


def match_coarsely(left: Array, right: Array, low: int, high: int) -> CoarseMatch:
    """Match a grey pair at a small size, over at most half of its width."""
    height, width = left.shape
    scale = max(1.0, width / WIDTH)
    size = round(width / scale), max(1, round(height / scale))
    small, other = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in (left, right))
    start = math.floor(low / scale)
    stop = min(math.ceil(high / scale), start + size[0] // 2)
    gain = float(np.clip((small.std() + 1) / (other.std() + 1), 1 / MAX_GAIN, MAX_GAIN))
    return CoarseMatch(
        small, other, measure(_detail(small, 1), _detail(other, gain), start, stop, SPECKLE), scale
    )


def _detail(grey: Array, gain: float) -> Array:
    """The picture with most of its local brightness taken out, so that exposure hardly matters."""
    offset = 128 - (1 - BRIGHTNESS_REMOVED) * gain * grey.mean()
    return cv2.addWeighted(grey, gain, cv2.blur(grey, (7, 7)), -BRIGHTNESS_REMOVED * gain, offset)


def _terms(grey: Array, x: Array, y: Array) -> list[Array]:
    return [np.ones_like(grey), grey, grey * grey, grey * x, grey * y, grey * (x * x), grey * (y * y)]
