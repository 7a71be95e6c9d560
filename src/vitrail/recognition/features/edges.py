"""The direction and strength of edges at every octave, and anchors along them.

Directions come from the structure tensor of all three channels. So they do not depend on which side of an
edge is lighter, and both sides of a thin stroke are one edge.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from vitrail.core.arrays import Array, joined
from vitrail.core.jit.decorators import Record, Scalar, inline, vector_kernel
from vitrail.core.jit.simd import aligned
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.pyramid import Pyramid, byte_of, yuv_of

DIRECTIONS = 32  # of an edge's normal, in half a turn. A code is direction + DIRECTIONS * level.
LEVELS = 8  # of strength: 0 is no edge, and each further one is twice the last
MIN_STRENGTH = 2.5  # grey levels across two pixels, at mid grey
MIN_ANCHOR_STRENGTH = 6
MAX_BEND = 4  # directions by which the edge on the two sides of an anchor may differ from it, together
CHROMA_WEIGHT = 1.5
SHADE = 16.0  # grey levels added before the root by which a gradient is divided, as noise would be
BORDER = 20  # pixels of no edge around each octave, so that a patch can be read without a check
CELL = 5  # pixels along the side of a square that has one anchor at most

_TILE_WIDTH = 120
_TILE_HEIGHT = 30
_HALO = 4  # pixels: one for the gradient, one for pooling, and two to look along an edge
_STRIDE = 128
_AREA = _STRIDE * (_TILE_HEIGHT + 2 * _HALO)
_TANGENTS = 2.4j * np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_ALONG = (np.rint(_TANGENTS.imag) * _STRIDE + np.rint(_TANGENTS.real)).astype(np.int64)
_BAND = 8 * _TILE_HEIGHT  # rows of one task
_TILE = np.dtype(
    [
        ("pixels", "u4", _AREA),
        ("yuv", "f4", (3, _AREA)),
        ("tensor", "f4", (2, _AREA)),  # the gradient with its angle doubled
        ("strength", "f4", _AREA),
        ("codes", "u1", _AREA),
        ("ridges", "u1", _AREA),
    ]
)

ANCHOR = np.dtype([("row", "i4"), ("column", "i4"), ("octave", "i4"), ("strength", "i4")])
Anchors: TypeAlias = Array  # records of ANCHOR, in the planes of an `EdgeMap`


class EdgeMap(NamedTuple):
    """All octaves in one column, each with its top left pixel at (`BORDER`, `tops[octave]`)."""

    codes: Array  # uint8
    ridges: Array  # uint8: the codes where the strength peaks across the edge, else 0
    tops: Array

    def points_of(self, anchors: Anchors) -> Array:
        """Where anchors are in the picture, (n, 2)."""
        places = np.column_stack([anchors["column"] - BORDER, anchors["row"] - self.tops[anchors["octave"]]])
        points: Array = (places + 0.5) * (1 << anchors["octave"][:, None])
        return points


def edges_of(
    pyramid: Pyramid, octaves: range, cell: int = CELL, parallel_map: ParallelMap = serially
) -> tuple[EdgeMap, Anchors]:
    """The edges of some octaves, and the strongest point of each cell. Anchors come tile by tile."""
    heights = pyramid.layout[:, 2]
    tops = np.cumsum(heights + BORDER) - heights
    codes, ridges = np.zeros(
        (2, tops[-1] + heights[-1] + BORDER, pyramid.layout[0, 1] + 2 * BORDER), np.uint8
    )
    edges = EdgeMap(codes, ridges, tops)
    bands = [(octave, top) for octave in octaves for top in range(0, heights[octave], _BAND)]
    anchors = parallel_map(
        lambda band: _band(pyramid, band[0], band[1], cell, edges, aligned(1, _TILE)), bands
    )
    return edges, joined([np.zeros(0, ANCHOR), *anchors])


@vector_kernel
def _band(pyramid: Pyramid, octave: int, first: int, cell: int, edges: EdgeMap, tiles: Array) -> Array:
    tile = tiles[0]
    offset = pyramid.layout[octave, 0]
    width = pyramid.layout[octave, 1]
    height = pyramid.layout[octave, 2]
    pixels = pyramid.pixels[offset : offset + width * height]
    anchors = np.empty((width // cell + 1) * (_BAND // cell) + 1, ANCHOR)
    count = 0
    for left in range(0, width, _TILE_WIDTH):
        for top in range(first, min(first + _BAND, height), _TILE_HEIGHT):
            if _read_tile(pixels, width, height, left, top, tile):
                _measure_tensor(tile)
                _encode(tile)
                _mark_ridges(tile)
                columns = min(_TILE_WIDTH, width - left)
                rows = min(_TILE_HEIGHT, height - top)
                _write_tile(tile, columns, rows, BORDER + left, edges.tops[octave] + top, edges)
                for y in range(0, rows, cell):
                    for x in range(0, columns, cell):
                        strength, down, across = _strongest(tile, x, y, cell)
                        anchors[count]["row"] = edges.tops[octave] + top + down
                        anchors[count]["column"] = BORDER + left + across
                        anchors[count]["octave"] = octave
                        anchors[count]["strength"] = strength
                        count += strength >= MIN_ANCHOR_STRENGTH and (
                            cell < CELL or _goes_on(tile, down, across)
                        )
    return anchors[:count]


@inline
def _read_tile(pixels: Array, width: int, height: int, left: int, top: int, tile: Record) -> bool:
    """Copy a tile with its halo, repeating the picture's frame. Says whether it has more than one colour."""
    start = max(_HALO - left, 0)
    stop = min(width - left + _HALO, _STRIDE)
    for y in range(_TILE_HEIGHT + 2 * _HALO):
        row = min(max(top + y - _HALO, 0), height - 1) * width
        source = np.uint64(row + left - _HALO + start)
        target = np.uint64(y * _STRIDE + start)
        for x in range(stop - start):
            tile["pixels"][target + np.uint64(x)] = pixels[source + np.uint64(x)]
        for x in range(start):
            tile["pixels"][y * _STRIDE + x] = pixels[row]
        for x in range(stop, _STRIDE):
            tile["pixels"][y * _STRIDE + x] = pixels[row + width - 1]
    differences = np.uint32(0)
    for i in range(_AREA):
        differences = np.uint32(differences | (tile["pixels"][i] ^ tile["pixels"][0]))
    return bool(differences)


@inline
def _measure_tensor(tile: Record) -> None:
    """Di Zenzo's tensor, scaled to grow as a gradient does and not as its square."""
    for i in range(_AREA):
        pixel = tile["pixels"][i]
        y, u, v = yuv_of(byte_of(pixel, 0), byte_of(pixel, 8), byte_of(pixel, 16))
        tile["yuv"][0, i] = y
        tile["yuv"][1, i] = u * np.float32(CHROMA_WEIGHT)
        tile["yuv"][2, i] = v * np.float32(CHROMA_WEIGHT)
    for i in range(_AREA - 2 * _STRIDE - 2):
        xx = xy = yy = np.float32(0)
        for channel in range(3):
            dx = tile["yuv"][channel, i + _STRIDE + 2] - tile["yuv"][channel, i + _STRIDE]
            dy = tile["yuv"][channel, i + 2 * _STRIDE + 1] - tile["yuv"][channel, i + 1]
            falling = tile["yuv"][channel, i + 2 * _STRIDE + 2] - tile["yuv"][channel, i]
            rising = tile["yuv"][channel, i + 2] - tile["yuv"][channel, i + 2 * _STRIDE]
            dx = np.float32(10 / 16) * dx + np.float32(3 / 16) * (falling + rising)  # Scharr's weights
            dy = np.float32(10 / 16) * dy + np.float32(3 / 16) * (falling - rising)
            xx += dx * dx
            xy += dx * dy
            yy += dy * dy
        light = (tile["yuv"][0, i + _STRIDE + 1] + np.float32(SHADE)) * np.float32(1 / (128 + SHADE))
        scale = np.float32(1) / np.sqrt((xx + yy + np.float32(1e-3)) * light)
        tile["tensor"][0, i + _STRIDE + 1] = (xx - yy) * scale
        tile["tensor"][1, i + _STRIDE + 1] = (xy + xy) * scale


@inline
def _encode(tile: Record) -> None:
    for i in range(_AREA - 2 * _STRIDE - 2):
        cos = _pooled(tile, 0, i)
        sin = _pooled(tile, 1, i)
        strength = np.sqrt(cos * cos + sin * sin)
        level = np.int32(0)
        for k in range(LEVELS - 1):
            level = np.int32(level + (strength >= np.float32(MIN_STRENGTH * (1 << k))))
        tile["strength"][i + _STRIDE + 1] = strength
        tile["codes"][i + _STRIDE + 1] = direction_of(cos, sin) + DIRECTIONS * level


@inline
def _pooled(tile: Record, row: int, corner: int) -> Scalar:
    """The binomial mean of the 3 by 3 values from a corner on."""
    total = np.float32(0)
    for y in range(3):
        i = corner + y * _STRIDE
        line = (
            tile["tensor"][row, i] + np.float32(2) * tile["tensor"][row, i + 1] + tile["tensor"][row, i + 2]
        )
        total += line * np.float32(2 / 16 if y == 1 else 1 / 16)
    return total


@inline
def direction_of(cos: Scalar, sin: Scalar) -> Scalar:
    """The angle of a vector in `DIRECTIONS` steps to a turn, by a cubic that errs by a twentieth of one."""
    slant = (abs(cos) - abs(sin)) / (abs(cos) + abs(sin) + np.float32(1e-6))
    turns = np.float32(0.125) - slant * (np.float32(0.1548) - np.float32(0.0305) * slant * slant)
    turns = turns if cos >= 0 else np.float32(0.5) - turns
    turns = turns if sin >= 0 else np.float32(1) - turns
    return np.int32(turns * np.float32(DIRECTIONS) + np.float32(0.5)) & (DIRECTIONS - 1)


@inline
def _mark_ridges(tile: Record) -> None:
    for i in range(_AREA - 2 * _STRIDE):
        here = tile["strength"][i + _STRIDE]
        across = (here >= tile["strength"][i + _STRIDE - 1]) & (here > tile["strength"][i + _STRIDE + 1])
        down = (here >= tile["strength"][i]) & (here > tile["strength"][i + 2 * _STRIDE])
        lying = (tile["codes"][i + _STRIDE] + DIRECTIONS // 4) & (DIRECTIONS // 2) > 0
        peak = ((lying & down) | (~lying & across)) & (here >= np.float32(MIN_STRENGTH))
        capped = np.int32(here if here < np.float32(255) else np.float32(255))
        tile["ridges"][i + _STRIDE] = capped if peak else np.int32(0)


@inline
def _write_tile(tile: Record, columns: int, rows: int, left: int, top: int, edges: EdgeMap) -> None:
    """Also clear the tile's ridges beyond the picture, so that no anchor is put there."""
    for y in range(_TILE_HEIGHT):
        source = np.uint64((y + _HALO) * _STRIDE + _HALO)
        inside = columns if y < rows else 0
        for x in range(inside):
            edges.codes[np.uint64(top + y), np.uint64(left + x)] = tile["codes"][source + np.uint64(x)]
        for x in range(inside):
            code = tile["codes"][source + np.uint64(x)]
            edges.ridges[np.uint64(top + y), np.uint64(left + x)] = code * (
                tile["ridges"][source + np.uint64(x)] > 0
            )
        for x in range(inside, _TILE_WIDTH):
            tile["ridges"][source + np.uint64(x)] = 0


@inline
def _strongest(tile: Record, left: int, top: int, cell: int) -> tuple[int, int, int]:
    """A cell's strongest ridge, and its row and column."""
    best: Scalar = 0
    for y in range(top, top + cell):
        for x in range(left, left + cell):
            place = y * _STRIDE + x
            best = max(
                best, np.int64(tile["ridges"][np.uint64(place + _HALO * _STRIDE + _HALO)]) << 16 | place
            )
    return best >> 16, (best & 0xFFFF) // _STRIDE, best % _STRIDE


@inline
def _goes_on(tile: Record, row: int, column: int) -> bool:
    """Whether an edge keeps its direction for a few pixels. Those of grain and foliage do not."""
    place = (row + _HALO) * _STRIDE + column + _HALO
    code = np.int64(tile["codes"][place])
    bend: Scalar = 0
    for side in (-1, 1):
        other = np.int64(tile["codes"][place + side * _ALONG[code % DIRECTIONS]])
        bend += abs((other - code + DIRECTIONS // 2) % DIRECTIONS - DIRECTIONS // 2)
    return bool(bend <= MAX_BEND)
