"""How hot loops are compiled: serial, without the GIL, on first use, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import register_jitable

from vitrail.core.jit.cache import cache_name, source_hash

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
    source_hash(function.__module__)  # Kept from now, for the kernels that will call it.
    register = register_jitable(forceinline=True, error_model="numpy", **_without_reference_counts())
    return cast(Function, register(function))


def _without_reference_counts() -> dict[str, bool]:
    """Numba's private option for that, while it has one."""
    try:
        from numba.core.options import DefaultOptions
    except ImportError:
        return {}
    return {"_nrt": False} if hasattr(DefaultOptions, "_nrt") else {}


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    function.__qualname__ = cache_name(function)
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder can be written to.
        dispatcher = numba.njit(**options)(function)
    with suppress(ImportError, AttributeError):
        from vitrail.core.jit.cache_guard import GuardedCache

        dispatcher._cache = GuardedCache(dispatcher._cache, function)
    return cast(Function, dispatcher)
