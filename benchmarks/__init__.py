"""Measurements against peers. Run each as `python -m benchmarks.NAME DATA_FOLDER`."""

import os

# Before any numerical library loads: every figure is for one thread unless it says otherwise.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"
