"""Makes Numba's own cache safe against stale code.

Numba looks at a kernel's own file alone, and would run old code once a helper or a constant in another file
has changed. It names the cache's files after the function, so each kernel's name gets a hash of all that it
is compiled from.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np


def cache_name(function: Callable[..., Any]) -> str:
    """A kernel's name, the hash of its sources, and the hash of the compiler's settings, joined by dots."""
    settings = repr((numba.__version__, np.__version__, bool(numba.config.BOUNDSCHECK)))
    return f"{function.__name__}.{source_hash(function.__module__)}.{_digest(settings.encode())}"


@functools.cache
def source_hash(module: str) -> str:
    """A hash of a module's source, its constants, and the modules whose functions and types it imports.

    Take it while the module is being imported: by the first call, an upgrade may have replaced the file.
    """
    parts = [Path(inspect.getfile(sys.modules[module])).read_bytes()]
    for name, value in vars(sys.modules[module]).items():
        home = getattr(value, "__module__", module) if callable(value) else module
        if home != module and home.partition(".")[0] == module.partition(".")[0]:
            parts.append(source_hash(home).encode())
        elif name.isupper() and isinstance(value, np.ndarray):
            parts.append(value.tobytes())
        elif name.isupper() and isinstance(value, int | float | tuple | np.dtype | np.generic):
            parts.append(repr(value).encode())
    return _digest(b"".join(parts))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=6).hexdigest()
