"""Telling people why a first run is slow."""

import functools
import sys


@functools.cache
def announce_compilation() -> None:
    """From now on, say once on standard error when a kernel has to be compiled."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: object) -> None:
            if not self.given:
                self.given = True
                print("vitrail: compiling for this machine; later runs start at once.", file=sys.stderr)

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Notice())
