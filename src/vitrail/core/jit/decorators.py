"""How hot loops are compiled: serial, without the GIL, on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import register_jitable

from vitrail.core.jit.cache import KernelCache, source_stamp

Record: TypeAlias = Any  # one element of an array with named fields, which kernels pass by reference
Scalar: TypeAlias = Any  # a number in a kernel, as wide as Numba infers

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Division by zero gives inf or NaN, as in NumPy."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise. NaN and inf keep their meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A small helper of kernels, which stays an ordinary function when Python calls it.

    It is compiled without reference counts, so it may neither allocate nor return arrays.
    """
    source_stamp(function.__module__)  # Kept from now, for the kernels that will call it.
    return cast(Function, register_jitable(forceinline=True, _nrt=False, error_model="numpy")(function))


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiler = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)
    dispatcher = compiler(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
