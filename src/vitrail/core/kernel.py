"""How hot loops are compiled: serial, without the GIL, on first use, and cached on disk."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    InTreeCacheLocator,
    UserProvidedCacheLocator,
)
from numba.core.runtime import rtsys
from numba.extending import register_jitable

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
    return cast(Function, register_jitable(forceinline=True, _nrt=False, error_model="numpy")(function))


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)(
        function
    )
    with contextlib.suppress(RuntimeError):  # The source is no file, or no folder can be written to.
        dispatcher._cache = prepared = _PreparedCache(function)
        dispatcher._cache = _Cache(function)
        if dispatcher._cache.cache_path != prepared.cache_path:
            dispatcher._cache.prepared = prepared
    return cast(Function, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, also keyed on what a kernel takes from other files.

    Numba looks at the kernel's own file alone, and would run stale code after an upgrade of a helper.
    """

    prepared: "_Cache | None" = None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it needs for compiling, which is half a second of every start.
        rtsys.initialize(target_context)
        found = self.prepared and self.prepared.load_overload(sig, target_context)
        with self._guard_against_spurious_io_errors():
            return found or self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        stamp = _stamp(self._py_func.__module__)
        return (*super()._index_key(sig, codegen), stamp, bool(numba.config.BOUNDSCHECK))


class _PreparedCache(_Cache):
    """The usual folder, read even if it cannot be written to, as after `warmup` in a container's image."""

    class _impl_class(CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = tuple(
            type(kind.__name__, (kind,), {"ensure_cache_path": lambda self: None})
            for kind in (UserProvidedCacheLocator, InTreeCacheLocator)
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError):  # It need not be readable either.
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        pass


@functools.cache
def _stamp(module: str) -> str:
    """A hash of a module's source, its constants, and the modules whose functions and types it imports."""
    digest = hashlib.sha256(Path(inspect.getfile(sys.modules[module])).read_bytes())
    for name, value in vars(sys.modules[module]).items():
        home = getattr(value, "__module__", module) if callable(value) else module
        if home != module and home.partition(".")[0] == module.partition(".")[0]:
            digest.update(_stamp(home).encode())
        elif name.isupper() and isinstance(value, np.ndarray):
            digest.update(value.tobytes())
        elif name.isupper() and isinstance(value, int | float | tuple | np.dtype | np.generic):
            digest.update(repr(value).encode())
    return digest.hexdigest()
