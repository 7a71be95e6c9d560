"""A sparse check of a pair: whether its rows line up, which picture is the left one, and its range."""

from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.core.arrays import Array

WIDTH = 640  # Pixels: larger pairs are looked at reduced.
CORNERS = 400
MIN_MATCHES = 12
MIN_SIDE = 48  # Pixels at the reduced size.
MAX_DISTANCE_RATIO = 0.7  # Lowe's ratio test.
MAX_DISTANCE = 50  # Bits by which two descriptors may differ.
MAX_REFINEMENT = 1.5  # Pixels by which optical flow may move a match.
MOST = 0.7  # The share of the matches that "mostly" means.
WILD_ROW_ERROR = 8  # Pixels at the reduced size: a median above this comes from wrong matches.
MIN_LEVEL = 0.5  # The share of the matches that must stay in their row.
MIN_LEVEL_IF_WILD = 0.3
MAX_ROW_ERROR = 1.0  # Pixels at the reduced size, for half of the matches.


@dataclass(frozen=True)
class CornerMatches:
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
        needed = MIN_LEVEL if self.row_error < WILD_ROW_ERROR * self.pixel else MIN_LEVEL_IF_WILD
        return not self.known or level.mean() >= needed

    @property
    def disparities(self) -> Array:
        """Those of the matches that stayed in their row."""
        level: Array = self.across[np.abs(self.down) <= MAX_ROW_ERROR * self.pixel]
        return level if len(level) >= MIN_MATCHES else level[:0]

    def mostly_below(self, disparity: float) -> bool:
        return bool(np.sum(self.disparities < disparity - self.pixel) > MOST * len(self.disparities))

    def mostly_above(self, disparity: float) -> bool:
        return bool(np.sum(self.disparities > disparity + self.pixel) > MOST * len(self.disparities))


def match_corners(left: Array, right: Array) -> CornerMatches:
    """Match the corners of two grey pictures, with no assumption about where they moved."""
    pixel = max(1.0, max(left.shape) / WIDTH)
    nothing = CornerMatches(np.zeros(0), np.zeros(0), pixel)
    if min(left.shape) < MIN_SIDE * pixel:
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
    matches = [
        best
        for best, second in rivals
        if best.distance < min(MAX_DISTANCE_RATIO * second.distance, MAX_DISTANCE)
    ]
    if len(matches) < MIN_MATCHES:
        return nothing
    start = np.array([corners[match.queryIdx].pt for match in matches], np.float32)
    end = np.array([others[match.trainIdx].pt for match in matches], np.float32)
    refined = cv2.calcOpticalFlowPyrLK(
        small[0], small[1], start, end.copy(), winSize=(9, 9), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )[0]
    end = np.where(np.abs(refined - end).max(axis=1, keepdims=True) < MAX_REFINEMENT, refined, end)
    across, down = (start - end).T * pixel
    return CornerMatches(across, down, pixel)
