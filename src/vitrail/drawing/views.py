"""A part of a picture, rectified and at a size to look at."""

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.image import by_pixel_centres, shrunk

_OVERSAMPLING = 2


def square_around(box: Array, margin: float, side: int) -> Array:
    """The homography from a view of `side` pixels to a box with a margin, as a share of its longer side."""
    length = (box[2:] - box[:2]).max() * (1 + 2 * margin)
    x, y = (box[:2] + box[2:] - length) / 2
    return np.array([[length / side, 0, x], [0, length / side, y], [0, 0, 1]])


def view_of(picture: Array, to_picture: Array, side: int, outside: int = 0) -> Array:
    """The square view that a homography maps into a picture. A large object does not alias in it."""
    square = np.array([[(0, 0), (side, 0), (0, side), (side, side)]], float)
    corners = cv2.perspectiveTransform(square, to_picture)[0]
    size = np.array(picture.shape[1::-1])
    # The part that is seen, at about the size that is needed. OpenCV 4 warps no side past 32,767 pixels.
    low = np.clip(corners.min(0) - 2, 0, size - 1).astype(int)
    high = np.clip(corners.max(0) + 3, low + 1, size).astype(int)
    part = shrunk(picture[low[1] : high[1], low[0] : high[0]], 2 * _OVERSAMPLING * side)
    across, down = np.divide(part.shape[1::-1], high - low)
    to_part = np.array([[across, 0, -across * low[0]], [0, down, -down * low[1]], [0, 0, 1]])
    fine = cv2.warpPerspective(
        part,
        by_pixel_centres(to_part @ to_picture @ np.diag([1, 1, _OVERSAMPLING])),
        (side * _OVERSAMPLING,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(outside,) * 4,
    )
    return shrunk(fine, side)
