"""Array types, and the one memory layout that kernels are compiled for."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]


def contiguous(values: ArrayLike, dtype: DTypeLike) -> Array:
    """The values as a C-ordered, aligned, writable array, copied only if they are not one yet.

    Numba compiles a kernel again for each other layout.
    """
    return np.require(values, dtype, ["C", "A", "W", "E"])


def starts_of(counts: ArrayLike) -> Array:
    """The n + 1 offsets of n consecutive runs with these lengths."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def joined(parts: Sequence[Array]) -> Array:
    """Concatenate record arrays of one type as plain bytes, many times faster than field by field."""
    records: Array = np.concatenate([part.view(f"V{part.itemsize}") for part in parts])
    return records.view(parts[0].dtype)
