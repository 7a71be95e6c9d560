"""The dense source of poses: every place where a picture holds an exact copy of a model.

So a crop is found in the picture that it came from, however small or faint it is. One pass over the pixels
serves the whole library, as in the search for strings of Rabin and Karp.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, inline, kernel
from vitrail.recognition.models.fingerprints import Fingerprints, checksum, key_of
from vitrail.recognition.propose.proposals import Proposals, Source, bare_proposals
from vitrail.recognition.query import Query

SCORE = 12.0  # log odds
BATCH = 4096  # copies
MIN_APART = 8  # pixels between two copies of one model: the side of the smallest object


def exact_copies(query: Query) -> Proposals:
    """The poses of models that are in the picture pixel for pixel."""
    known = query.catalogue.fingerprints
    if not (
        len(known.entries) and query.method.copies and query.limits.min_scale <= 1 <= query.limits.max_scale
    ):
        return bare_proposals([], np.zeros((0, 3, 3)))
    pixels = query.pyramid.octave(0).view(np.uint32).ravel()
    batches = []
    start = 0
    while start >= 0:
        found = np.empty((BATCH + len(known.entries), 3), np.int64)
        count, start = _copies(pixels, int(query.pyramid.layout[0, 1]), start, known, found)
        batches.append(found[:count])
    found = np.concatenate(batches)
    cells = np.column_stack(
        [found[:, 0], found[:, 1:] // MIN_APART]
    )  # A straight edge matches all along itself.
    found = found[np.unique(cells, axis=0, return_index=True)[1]]
    proposals = bare_proposals(found[:, 0], np.eye(3), SCORE)
    proposals["pose"][:, :2, 2] = found[:, 1:]
    proposals["source"] = Source.COPIES
    picture = query.pyramid.octave(0)
    for proposal, (model, x, y) in zip(proposals, found.tolist(), strict=True):
        height, width, known_sum = known.wholes[model].tolist()
        proposal["exact"] = min(x, y) >= 0 and checksum(picture[y : y + height, x : x + width]) == known_sum
    return proposals


@kernel
def _copies(pixels: Array, width: int, start: int, known: Fingerprints, found: Array) -> tuple[int, int]:
    """List a batch of copies as model, x and y. Returns their number, and the pixel to go on from or -1."""
    count = 0
    while count < BATCH:
        start = _next_keyed(pixels, width, start, known.starts)
        if start < 0:
            break
        key = key_of(pixels[start], pixels[start + 1], pixels[start + width])
        for index in range(known.starts[key], known.starts[key + 1]):
            entry = known.entries[index]
            found[count, 0] = entry["model"]
            found[count, 1] = start % width - entry["origin"][0]
            found[count, 2] = start // width - entry["origin"][1]
            count += _is_copy(pixels, width, start, entry)
        start += 1
    return count, start


@inline
def _next_keyed(pixels: Array, width: int, start: int, starts: Array) -> int:
    """The next pixel that has a model's key, or -1."""
    for i in range(start, len(pixels) - width):
        pixel = pixels[np.uint64(i)]
        right = pixels[np.uint64(i + 1)]
        below = pixels[np.uint64(i + width)]
        if pixel != right or pixel != below:
            key = key_of(pixel, right, below)
            if starts[np.uint64(key)] < starts[np.uint64(key + 1)]:
                return i
    return -1


@inline
def _is_copy(pixels: Array, width: int, start: int, entry: Record) -> bool:
    for k in range(len(entry["pixels"])):
        x = start % width + entry["places"][k, 0]
        place = start + entry["places"][k, 1] * width + entry["places"][k, 0]
        if not (0 <= x < width and 0 <= place < len(pixels) and pixels[place] == entry["pixels"][k]):
            return False
    return True
