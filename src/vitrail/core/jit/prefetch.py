"""A hint to the processor's cache, for kernels that know where they will read next."""

import numpy as np
from numba.extending import register_jitable

from vitrail.core.arrays import Array

try:
    from vitrail.core.jit.instructions import define_prefetch
except (ImportError, AttributeError):
    define_prefetch = register_jitable(forceinline=True)


def prefetch(array: Array, index: int | np.uint32) -> None:
    """Start loading an element of a flat array. It never faults, and outside a kernel it does nothing."""


define_prefetch(prefetch)
