"""A sparse look at a pair: whether its rows line up, which picture is the left one, and its range."""

from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.core.arrays import Array

WIDTH = 640  # Pixels: larger pairs are looked at reduced.
CORNERS = 400
MIN_MATCHES = 12
MOST = 0.7
MAX_ROW_ERROR = 1.0  # Pixels at the reduced size, for half of the matches.


@dataclass(frozen=True)
class Alignment:
    """Where matched corners moved to, in pixels: left x less right x, and the same for y."""

    across: Array
    down: Array
    pixel: float

    @property
    def known(self) -> bool:
        return len(self.across) >= MIN_MATCHES

    @property
    def row_error(self) -> float:
        return float(np.median(np.abs(self.down))) if self.known else 0.0

    @property
    def rectified(self) -> bool:
        """Whether rows line up. Repeated patterns match wrongly, so a sharp peak at zero is enough."""
        level = np.abs(self.down) <= MAX_ROW_ERROR * self.pixel
        return not self.known or level.mean() >= (0.5 if self.row_error < 8 * self.pixel else 0.3)

    @property
    def disparities(self) -> Array:
        """Those of the matches that stayed in their row."""
        level: Array = self.across[np.abs(self.down) <= MAX_ROW_ERROR * self.pixel]
        return level if len(level) >= MIN_MATCHES else level[:0]

    def mostly_below(self, disparity: float) -> bool:
        return bool(np.sum(self.disparities < disparity - self.pixel) > MOST * len(self.disparities))

    def mostly_above(self, disparity: float) -> bool:
        return bool(np.sum(self.disparities > disparity + self.pixel) > MOST * len(self.disparities))


def alignment(left: Array, right: Array) -> Alignment:
    """Match the corners of two grey pictures, with no assumption about where they moved."""
    pixel = max(1.0, max(left.shape) / WIDTH)
    nothing = Alignment(np.zeros(0), np.zeros(0), pixel)
    if min(left.shape) < 48 * pixel:
        return nothing
    small = [
        cv2.resize(grey, None, fx=1 / pixel, fy=1 / pixel, interpolation=cv2.INTER_AREA)
        for grey in (left, right)
    ]
    orb = cv2.ORB.create(CORNERS, nlevels=1, edgeThreshold=16, fastThreshold=12)
    (corners, descriptors), (others, other_descriptors) = (orb.detectAndCompute(grey, None) for grey in small)
    if min(len(corners), len(others)) < MIN_MATCHES:
        return nothing
    rivals = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(descriptors, other_descriptors, k=2)
    matches = [best for best, second in rivals if best.distance < min(0.7 * second.distance, 50)]
    if len(matches) < MIN_MATCHES:
        return nothing
    start = np.array([corners[match.queryIdx].pt for match in matches], np.float32)
    end = np.array([others[match.trainIdx].pt for match in matches], np.float32)
    refined = cv2.calcOpticalFlowPyrLK(
        small[0], small[1], start, end.copy(), winSize=(9, 9), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )[0]
    end = np.where(np.abs(refined - end).max(axis=1, keepdims=True) < 1.5, refined, end)
    across, down = (start - end).T * pixel
    return Alignment(across, down, pixel)
