"""Lets Numba's cache read a folder that it cannot write to, and outlast a full disk or a cut-off file.

Without the first, an image that was warmed up by one user and is run by another compiles at every start. This
uses Numba's internals. Where they are gone, importing it fails, and the cache works as Numba made it.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    InTreeCacheLocator,
    UserProvidedCacheLocator,
)

_DAMAGE = (OSError, EOFError, pickle.UnpicklingError)


class _Unwritten:
    def ensure_cache_path(self) -> None:
        """Numba would try to write a file here."""


class _NamedFolder(_Unwritten, UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class _BesideSource(_Unwritten, InTreeCacheLocator):  # type: ignore[misc]
    pass


class _ReadOnlyFiles(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_NamedFolder, _BesideSource)


class _ReadOnlyCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _ReadOnlyFiles


class GuardedCache:
    """Stands between a dispatcher and the cache that Numba gave it."""

    def __init__(self, cache: Any, function: Callable[..., Any]) -> None:
        self._cache = cache
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, signature: Any, *context: Any) -> Any:
        """The compiled kernel, or None if it has to be compiled."""
        compiled = None
        try:
            compiled = self._cache.load_overload(signature, *context)
        except _DAMAGE:
            with suppress(OSError):
                self._cache.flush()
        with suppress(*_DAMAGE, AttributeError, TypeError, RuntimeError):
            compiled = compiled or _ReadOnlyCache(self._function).load_overload(signature, *context)
        # Two processes that save different signatures at once can pair one's entry with the other's code.
        return compiled if compiled and compiled.signature.args == signature else None

    def save_overload(self, *entry: Any) -> None:
        """Keep a compiled kernel if there is room, and delete those that older sources gave."""
        with suppress(*_DAMAGE):
            self._cache.save_overload(*entry)
            if self._cache.cache_path:
                self._delete_stale(Path(self._cache.cache_path))

    def _delete_stale(self, folder: Path) -> None:
        module = Path(self._function.__code__.co_filename).stem
        name, sources, _ = self._function.__qualname__.split(".")
        for path in folder.glob(f"{module}.{name}.*.nb[ci]"):
            if sources not in path.name:
                path.unlink(missing_ok=True)
