"""The shipped weights, and the compiled network against plain NumPy."""

from importlib import resources

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from vitrail.recognition.verify.comparison import CHANNELS, CLOSE_UP, OVERVIEWS
from vitrail.recognition.verify.network import LAYERS, Weights, shipped


@pytest.mark.parametrize("shape", [*OVERVIEWS, (CLOSE_UP, CLOSE_UP)])
def test_the_trunk_equals_plain_convolutions(shape):
    picture = np.random.default_rng(0).standard_normal((*shape, CHANNELS), np.float32)
    arrays = shipped().arrays
    values = picture.astype(float)
    expected = []
    for index, layer in enumerate(LAYERS):
        border = int(layer.side > 1)
        padded = np.pad(values, ((border, border), (border, border), (0, 0)))
        windows = sliding_window_view(padded, (layer.side, layer.side), (0, 1))[
            :: layer.stride, :: layer.stride
        ]
        sums = np.einsum("yxcij,ijco->yxo", windows, arrays[f"trunk.{index}.weight"], optimize=True)
        values = np.maximum(sums + arrays[f"trunk.{index}.bias"], 0)
        expected += [values.mean((0, 1)), values.max((0, 1))] * layer.pooled
    assert np.count_nonzero(expected[-1]) > 10
    np.testing.assert_allclose(shipped().pooled(picture), np.concatenate(expected), rtol=1e-4, atol=1e-3)


def test_a_perceptron_rectifies_between_its_layers_and_not_after_them():
    layers = {"p.0.weight": [[1, -1]], "p.0.bias": [0, 1], "p.1.weight": [[-1], [-10]], "p.1.bias": [0.5]}
    assert Weights(layers).perceptron("p", np.array([[3.0], [-2.0]])).tolist() == [[-2.5], [-29.5]]


def test_the_weights_are_small_and_few_are_fitted_on_real_pictures():
    assert len((resources.files("vitrail.recognition.verify") / "weights.npz").read_bytes()) <= 500_000
    last = [values for name, values in shipped().arrays.items() if name.startswith(("verdict", "rivalry"))]
    assert 0 < sum(values.size for values in last) <= 40
