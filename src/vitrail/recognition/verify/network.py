"""The learned functions: small perceptrons, and a convolutional network. `python -m training` fits them."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, vector_kernel
from vitrail.core.jit.simd import WIDTH, Lanes, aligned, if_less, load, store

BLOCK = 2 * WIDTH  # channels that are computed together; every layer has a multiple
PIXELS = 4  # likewise; every layer's picture has a multiple


class Layer(NamedTuple):
    """A convolution with a ReLU. All but those of side 1 are padded by one pixel."""

    side: int
    stride: int
    channels: int
    pooled: bool = False  # its means and maxima go to the head


LAYERS = (Layer(4, 2, 32), Layer(1, 1, 32), Layer(3, 2, 64, True), Layer(3, 2, 64), Layer(3, 1, 64, True))


class Weights:
    """Every fitted number, by name.

    A perceptron `p` has `p.0.weight` (inputs, outputs), `p.0.bias` and so on. The convolutions are
    `trunk.0.weight` (height, width, inputs, outputs), `trunk.0.bias` and so on.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = {name: np.asarray(values, np.float32) for name, values in arrays.items()}
        names = [f"trunk.{index}.weight" for index in range(len(LAYERS))]
        self._filters = [_in_blocks(self.arrays[name]) for name in names if name in self.arrays]

    def perceptron(self, name: str, inputs: Array) -> Array:
        """(n, outputs) from (n, inputs), with a ReLU between layers."""
        depth = 0
        while f"{name}.{depth}.weight" in self.arrays:
            inputs = np.maximum(inputs, 0) if depth else inputs
            inputs = inputs @ self.arrays[f"{name}.{depth}.weight"] + self.arrays[f"{name}.{depth}.bias"]
            depth += 1
        return inputs

    def pooled(self, picture: Array) -> Array:
        """The means and maxima of the pooled layers, for one (height, width, channels) picture."""
        values = np.zeros((picture.shape[0] + 2, picture.shape[1] + 2, picture.shape[2]), np.float32)
        values[1:-1, 1:-1] = picture
        pools = []
        for index, layer in enumerate(LAYERS):
            bias = self.arrays[f"trunk.{index}.bias"]
            values, pool = _convolve(values, self._filters[index], bias, layer.side, layer.stride)
            pools += [pool] if layer.pooled else []
        return np.concatenate(pools)


@cache
def shipped() -> Weights:
    """The weights that come with the package."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file:
        return Weights(dict(np.load(file)))


def _in_blocks(filters: Array) -> Array:
    """Filters as one row, in the order in which `_convolve` reads them."""
    blocks = filters.reshape(-1, filters.shape[-1] // BLOCK, BLOCK).transpose(1, 0, 2)
    row = aligned(filters.size, np.dtype(np.float32))  # type: ignore[arg-type]
    row[:] = blocks.ravel()
    return row


@vector_kernel
def _convolve(padded: Array, filters: Array, bias: Array, side: int, stride: int) -> tuple[Array, Array]:
    """One layer, from and to a picture with a border of zeros; and each channel's mean, then its maximum."""
    height = (padded.shape[0] - 2) // stride
    width = (padded.shape[1] - 2) // stride
    channels = len(bias)
    result = np.zeros((height + 2, width + 2, channels), np.float32)
    pool = np.zeros(2 * channels, np.float32)
    source = padded.reshape(-1)
    target = result.reshape(-1)
    per_pixel = padded.shape[2]
    per_row = padded.shape[1] * per_pixel
    origin = per_row + per_pixel if side == 1 else 0
    reads = np.empty(height * width, np.uint64)
    writes = np.empty(height * width, np.int64)
    for y in range(height):
        for x in range(width):
            reads[y * width + x] = origin + stride * (y * per_row + x * per_pixel)
            writes[y * width + x] = ((y + 1) * (width + 2) + x + 1) * channels
    for block in range(0, channels, BLOCK):
        for pixel in range(0, height * width, PIXELS):
            low_0 = low_1 = low_2 = low_3 = load(bias, block)
            high_0 = high_1 = high_2 = high_3 = load(bias, block + WIDTH)
            tap = block * side * side * per_pixel
            for row in range(side):
                for offset in range(row * per_row, row * per_row + side * per_pixel):
                    low = load(filters, tap)
                    high = load(filters, tap + WIDTH)
                    tap += BLOCK
                    value = source[reads[pixel] + np.uint64(offset)]
                    low_0 += low * value
                    high_0 += high * value
                    value = source[reads[pixel + 1] + np.uint64(offset)]
                    low_1 += low * value
                    high_1 += high * value
                    value = source[reads[pixel + 2] + np.uint64(offset)]
                    low_2 += low * value
                    high_2 += high * value
                    value = source[reads[pixel + 3] + np.uint64(offset)]
                    low_3 += low * value
                    high_3 += high * value
            _keep(low_0, high_0, target, writes[pixel], block, pool)
            _keep(low_1, high_1, target, writes[pixel + 1], block, pool)
            _keep(low_2, high_2, target, writes[pixel + 2], block, pool)
            _keep(low_3, high_3, target, writes[pixel + 3], block, pool)
    for channel in range(channels):
        pool[channel] /= height * width
    return result, pool


@inline
def _keep(low: Lanes, high: Lanes, target: Array, start: int, block: int, pool: Array) -> None:
    """Rectify one pixel's block of channels, store it and pool it."""
    for half in range(2):
        values = high if half else low
        values = if_less(values, 0, 0, values)
        channel = block + half * WIDTH
        store(target, start + channel, values)
        store(pool, channel, load(pool, channel) + values)
        greatest = load(pool, len(pool) // 2 + channel)
        store(pool, len(pool) // 2 + channel, if_less(greatest, values, values, greatest))
