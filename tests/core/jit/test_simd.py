import os
import subprocess
import sys

import numpy as np
import pytest

from vitrail.core.jit.decorators import inline, kernel
from vitrail.core.jit.prefetch import prefetch
from vitrail.core.jit.simd import WIDTH, filled, if_less, load, lowest, majority, parity, root, store, total

LOSE_INTERNALS = """
import runpy, sys, numba.extending, numba.core.options
numba.njit(lambda: 0)()  # Numba's own modules take what they need first.
del numba.extending.models, numba.core.options.DefaultOptions._nrt
runpy.run_path(sys.argv[1], run_name="__main__")
assert "vitrail.core.jit.instructions" not in sys.modules
"""


@inline
def every_operation(values, out):
    prefetch(values, 1000)
    a = load(values, 0)
    b = load(values, 3)
    mixed = total(parity(a, b, load(values, 1))) + total(majority(a, b, load(values, 2)))
    a += 2 * b - b / 3
    a -= filled(0.5) * (1 - b)
    a *= b
    store(out, 1, if_less(a, b, root(a * a + 1), 7))
    return total(a), lowest(b), mixed


@kernel
def compiled(values, out):
    return every_operation(values, out)


@pytest.mark.parametrize("seed", range(5))
def test_compiled_lanes_do_what_their_numpy_definitions_say(seed):
    values = np.random.default_rng(seed).normal(size=WIDTH + 3).astype(np.float32)
    fast, slow = np.zeros((2, WIDTH + 2), np.float32)
    np.testing.assert_allclose(compiled(values, fast), every_operation(values, slow), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(fast, slow, atol=1e-5)


def test_they_still_do_with_a_numba_that_lacks_the_internals(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", LOSE_INTERNALS, __file__], env=env, check=True)


if __name__ == "__main__":
    test_compiled_lanes_do_what_their_numpy_definitions_say(0)
