"""Sixteen floats as one value inside kernels.

Numba vectorises long loops by itself, but unrolls short ones into scalar code, which is five times
slower. Kernels whose loops are short use these functions and `+ - * /` instead. Each has its meaning
written here in NumPy, and is compiled to one vector instruction of whatever width the CPU has. With a
Numba that lacks the internals for that, it is compiled to sixteen scalar ones.
"""

from typing import Any, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.scalar_lanes import WIDTH as WIDTH

try:
    from vitrail.core.jit.instructions import define_lanes
except (ImportError, AttributeError):
    from vitrail.core.jit.scalar_lanes import define_lanes

Lanes: TypeAlias = Any


def aligned(count: int, kind: np.dtype[np.void], *, zeroed: bool = True) -> Array:
    """A new record array that starts on a cache line, since a load that straddles two costs double."""
    memory = (np.zeros if zeroed else np.empty)(count * kind.itemsize + 4 * WIDTH, np.uint8)
    start = -memory.ctypes.data % (4 * WIDTH)
    return memory[start : start + count * kind.itemsize].view(kind)


def load(array: Array, start: int) -> Lanes:
    """The values from `start` on in a contiguous float32 row."""
    return array[start : start + WIDTH].copy()


def store(array: Array, start: int, values: Lanes) -> None:
    """Write the values from `start` on in a contiguous float32 row."""
    array[start : start + WIDTH] = values


def filled(value: float) -> Lanes:
    """One value in every lane."""
    return np.full(WIDTH, value, np.float32)


def root(values: Lanes) -> Lanes:
    """The square roots."""
    return np.sqrt(values)


def if_less(one: Lanes, other: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """`then` in the lanes where `one < other`."""
    return np.asarray(np.where(one < other, then, otherwise), np.float32)


def total(values: Lanes) -> Any:
    """The sum of the lanes."""
    return values.sum()


def lowest(values: Lanes) -> Any:
    """The least of the lanes."""
    return values.min()


def parity(one: Lanes, other: Lanes, third: Lanes) -> Lanes:
    """The bits that are set in one of three values, or in all. Their meaning as floats is ignored."""
    return (one.view(np.uint32) ^ other.view(np.uint32) ^ third.view(np.uint32)).view(np.float32)


def majority(one: Lanes, other: Lanes, third: Lanes) -> Lanes:
    """The bits that are set in at least two of three values."""
    a, b, c = (values.view(np.uint32) for values in (one, other, third))
    return (a & b | c & (a ^ b)).view(np.float32)


define_lanes(load, store, filled, root, if_less, total, lowest, parity, majority)
