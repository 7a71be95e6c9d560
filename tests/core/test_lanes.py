import numpy as np
import pytest

from vitrail.core.jit.decorators import kernel
from vitrail.core.jit.simd import WIDTH, filled, if_less, load, lowest, root, store, total


def every_operation(values, out):
    a, b = load(values, 0), load(values, 3)
    a += 2 * b - b / 3
    a -= filled(0.5) * (1 - b)
    store(out, 1, if_less(a, b, root(a * a + 1), 7))
    return total(a), lowest(b)


@pytest.mark.parametrize("seed", range(5))
def test_compiled_lanes_do_what_their_numpy_definitions_say(seed, compiled=kernel(every_operation)):  # noqa: B008
    values = np.random.default_rng(seed).normal(size=WIDTH + 3).astype(np.float32)
    fast, slow = np.zeros((2, WIDTH + 2), np.float32)
    np.testing.assert_allclose(compiled(values, fast), every_operation(values, slow), atol=1e-4)
    np.testing.assert_allclose(fast, slow, atol=1e-5)
