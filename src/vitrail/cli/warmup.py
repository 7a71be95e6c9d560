"""`vitrail warmup`."""

import time


def warmup() -> None:
    """Compile every kernel now, so that no later run has to. For containers and clusters.

    The code is compiled for this kind of processor, and kept in NUMBA_CACHE_DIR if that is set, or else
    beside the package. Whoever runs vitrail later must be able to write to that folder.
    """
    from vitrail.cli.rehearsals import REHEARSALS

    for job, rehearse in REHEARSALS.items():
        start = time.monotonic()
        rehearse()
        print(f"{job}: ready in {time.monotonic() - start:.1f} s", flush=True)
