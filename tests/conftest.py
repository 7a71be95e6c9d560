import os

# Before Numba loads: every kernel is tested with its indices checked.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
