"""A few pixels of each opaque model, by which an exact copy of it is known."""

import zlib
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array, starts_of
from vitrail.core.jit.decorators import Scalar, inline
from vitrail.recognition.models.foreground import Model

GRID = 6  # pixels across and down that are compared
MIN_DETAIL = 8  # the product of the changes across and down, each plus one: a smooth ramp has less
KEY_BITS = 13

FINGERPRINT = np.dtype(
    [
        ("model", "i4"),
        ("key", "i4"),  # of a pixel and those right of and below it, which are not all alike
        ("origin", "i4", 2),  # where it is in the model's picture
        ("places", "i4", (GRID * GRID + 4, 2)),  # from there
        ("pixels", "u4", GRID * GRID + 4),
    ]
)


class Fingerprints(NamedTuple):
    """A hash table."""

    entries: Array  # in the order of their keys
    starts: Array  # of each key's entries
    wholes: Array  # (models, 3): each picture's height, width and `checksum`


def checksum(pixels: Array) -> int:
    """Of an RGBA picture, or a window of one."""
    return zlib.crc32(pixels.tobytes())


@inline
def key_of(pixel: Scalar, right: Scalar, below: Scalar) -> Scalar:
    """A multiplicative hash of three packed pixels."""
    mixed = (np.int64(pixel) * 0x2545F491 + np.int64(right) * 0x1B873593 + np.int64(below) * 0x0C2B2AE3) >> 16
    return mixed & ((1 << KEY_BITS) - 1)


def hash_table(entries: Array, wholes: Array) -> Fingerprints:
    """The table of all models' fingerprints."""
    starts = starts_of(np.bincount(entries["key"], minlength=1 << KEY_BITS)).astype(np.int32)
    return Fingerprints(entries.take(np.argsort(entries["key"], kind="stable")), starts, wholes)


def fingerprint_of(model: Model, index: int) -> Array:
    """One record if the model could have been cut from a picture, and else none."""
    left, top, right, bottom = model.foreground.box
    box = model.picture[top:bottom, left:right]
    if min(box.shape[:2]) < 2 or box[..., 3].min() < 255:
        return np.zeros(0, FINGERPRINT)
    step = max(1, max(box.shape) // 64)
    step = step if step < min(box.shape[:2]) else 1  # A grid would miss all of a thin strip.
    corners = box[:-1:step, :-1:step].astype(np.int16)
    across = np.abs(corners - box[:-1:step, 1::step]).sum(axis=2) + 1
    down = np.abs(corners - box[1::step, :-1:step]).sum(axis=2) + 1
    if (across * down).max() < MIN_DETAIL:
        return np.zeros(0, FINGERPRINT)
    y, x = step * np.array(np.unravel_index((across * down).argmax(), across.shape))
    pixels = np.ascontiguousarray(box).view(np.uint32)[..., 0]
    rows, columns = (np.linspace(0, side - 1, GRID).astype(int) for side in pixels.shape)
    rows = np.r_[y, y, y + 1, y + 1, np.repeat(rows, GRID)]
    columns = np.r_[x, x + 1, x, x + 1, np.tile(columns, GRID)]
    entry = np.zeros(1, FINGERPRINT)
    entry["model"] = index
    entry["origin"] = left + x, top + y
    entry["places"] = np.column_stack([columns - x, rows - y])
    entry["pixels"] = pixels[rows, columns]
    entry["key"] = key_of(*entry["pixels"][0, :3])
    return entry
