"""`vitrail warmup`."""


def warmup() -> None:
    """Compile every kernel now, so that no later run has to. For containers and clusters.

    The code is compiled for this kind of processor, and kept in NUMBA_CACHE_DIR if that is set, or else
    beside the package. Later runs need only read it.
    """
    from vitrail.cli.tasks.tiny_jobs import warm_up

    for job in warm_up():
        print(f"{job}: ready", flush=True)
