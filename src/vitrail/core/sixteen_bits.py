"""From 16 bits to 8, for files that fill the range and for sensors that use a small part of it."""

import cv2
import numpy as np

from vitrail.core.arrays import Array

WIDENING = 257  # by which 8 bits become 16
MAX_SENSOR_BITS = 14
NARROW_SPAN = 1 << 13  # A range under this would keep fewer than 32 grey levels.
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def as_eight_bits(pixels: Array) -> Array:
    """(h, w, channels) uint16 as uint8. Of two or four channels the last is alpha, which is only scaled.

    Values that use their range keep their brightness. Those that fill 8 to 14 bits lose the low ones. A
    narrow range, as of a thermal camera, is stretched to full contrast.
    """
    result = ((pixels.astype(np.uint32) + WIDENING // 2) // WIDENING).astype(np.uint8)
    channels = 1 if pixels.shape[2] < 3 else 3
    colour = np.ascontiguousarray(pixels[..., :channels], np.uint16)
    if not (colour % WIDENING).any():
        return result
    low, high = _range_of(colour)
    bits = max(8, high.bit_length())
    if bits <= MAX_SENSOR_BITS and high - low >= 1 << bits - 1:
        result[..., :channels] = np.minimum(colour >> bits - 8, 255)
    elif high > low and (bits <= MAX_SENSOR_BITS or high - low < NARROW_SPAN):
        result[..., :channels] = np.rint((colour.clip(low, high) - low) * np.float32(255 / (high - low)))
    return result


def _range_of(colour: Array) -> tuple[int, int]:
    """The least and the greatest value, but for single dead or hot pixels that lie far outside the rest."""
    if min(colour.shape[:2]) > 2:
        low = int(np.maximum(colour, cv2.erode(colour, _NEIGHBOURS).reshape(colour.shape)).min())
        high = int(np.minimum(colour, cv2.dilate(colour, _NEIGHBOURS).reshape(colour.shape)).max())
        if high > low:
            colour = colour[(colour >= max(0, 2 * low - high)) & (colour <= min(0xFFFF, 2 * high - low))]
    return int(colour.min()), int(colour.max())
