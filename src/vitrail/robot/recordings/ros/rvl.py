"""RVL, the lossless depth codec of `compressedDepth` (Wilson 2017).

It is a stream of numbers: a run of zeros, a run of others, and each of those as its difference from the one
before. A number takes as many nibbles as it needs, lowest bits first, and a word's nibbles start at its top.
"""

import struct

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size

_SIZE = struct.Struct("<II")  # width and height
_VALUE_BITS = 3  # of a nibble
_MORE = 1 << _VALUE_BITS  # the bit that says that the number goes on
_MAX_NIBBLES = 11  # of a 32-bit number


def decode_rvl(content: bytes, name: str) -> Array:
    """(h, w) uint16. It raises ValueError or struct.error for a damaged stream."""
    width, height = _SIZE.unpack_from(content)
    check_size(width, height, name)
    numbers = _numbers(content[_SIZE.size :])
    is_known = np.zeros(width * height, bool)
    is_difference = np.zeros(len(numbers), bool)
    pixel = 0
    place = 0
    while pixel < len(is_known) and place + 2 <= len(numbers):
        zeros, others = numbers[place : place + 2].tolist()
        pixel += zeros + others
        place += 2 + others
        is_known[pixel - others : pixel] = True
        is_difference[place - others : place] = True
    if pixel != len(is_known) or place > len(numbers):
        raise ValueError("its RVL stream is damaged")
    zigzag = numbers[is_difference]
    depth = np.zeros(width * height, np.uint16)
    depth[is_known] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return depth.reshape(height, width)


def _numbers(content: bytes) -> Array:
    octets = np.frombuffer(content, "<u4").astype(">u4").view(np.uint8)
    nibbles = np.column_stack(np.divmod(octets, 16)).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < _MORE) + 1
    lengths = np.diff(ends, prepend=0)
    if not len(ends) or lengths.max() > _MAX_NIBBLES:
        raise ValueError("its RVL stream is damaged")
    starts = ends - lengths
    rank = np.arange(ends[-1]) - np.repeat(starts, lengths)
    numbers: Array = np.add.reduceat((nibbles[: ends[-1]] % _MORE) << (_VALUE_BITS * rank), starts)
    return numbers
