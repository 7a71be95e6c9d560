"""Compiled kernels on disk, each in one file that is named after all that it was compiled from.

Numba's own cache would not do. It looks at a kernel's own file alone, and runs stale code once a helper has
changed. It writes its index before the numbered file that the index names, so a kill or a second process can
pair an entry with other code. It does not read a folder that it cannot write to, and a full disk or a cut-off
file is an error.
"""

import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from vitrail.core.files import replacing


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles a function, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._stamp = source_stamp(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs for compiling, which is half a second of every start.
        rtsys.initialize(context)
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                with replacing(path) as draft:
                    draft.write_bytes(serialize.dumps(result._reduce()))
                for other in path.parent.glob(f"{self._name}.*.nbc"):
                    if self._stamp not in other.name:
                        other.unlink(missing_ok=True)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        """In NUMBA_CACHE_DIR or else beside the source, and then in the user's cache folder."""
        first = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator
        usual, own = (
            Path(locator(self._function, inspect.getfile(self._function)).get_cache_path())
            for locator in (first, caching.UserWideCacheLocator)
        )
        versions = sys.version_info[:2], numba.__version__, np.__version__, codegen.magic_tuple()
        variant = _digest(repr((versions, bool(numba.config.BOUNDSCHECK), [*map(str, signature)])).encode())
        name = f"{self._name}.{self._stamp}.{variant}.nbc"
        return [usual / name, own / name] if own.is_absolute() else [usual / name]  # There may be no home.


@functools.cache
def source_stamp(module: str) -> str:
    """A hash of a module's source, its constants, and the modules whose functions and types it imports.

    Take it while the module is being imported: by the first call, an upgrade may have replaced the file.
    """
    parts = [Path(inspect.getfile(sys.modules[module])).read_bytes()]
    for name, value in vars(sys.modules[module]).items():
        home = getattr(value, "__module__", module) if callable(value) else module
        if home != module and home.partition(".")[0] == module.partition(".")[0]:
            parts.append(source_stamp(home).encode())
        elif name.isupper() and isinstance(value, np.ndarray):
            parts.append(value.tobytes())
        elif name.isupper() and isinstance(value, int | float | tuple | np.dtype | np.generic):
            parts.append(repr(value).encode())
    return _digest(b"".join(parts))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()
