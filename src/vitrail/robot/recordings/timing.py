"""Pairing two streams of frames by their timestamps."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

Item = TypeVar("Item")


def paired_by_time(
    first: Iterable[tuple[float, Item]], second: Iterable[tuple[float, Item]], max_gap: float
) -> Iterator[tuple[float, Item, Item | None]]:
    """Each time and item of the first stream, with its partner in the second or None.

    Partners are each other's nearest in time, so a frame whose own partner was dropped does not borrow its
    neighbour's. Both streams are in the order of time, and only two items of each are held at once.
    """
    others = iter(second)
    nearest = next(others, None)
    following = next(others, None)
    earlier = float("-inf")
    for current, later in pairwise(chain(first, [None])):
        assert current is not None
        time, item = current
        while nearest and following and abs(following[0] - time) <= abs(nearest[0] - time):
            nearest = following
            following = next(others, None)
        partner = None
        if nearest and (gap := abs(nearest[0] - time)) <= max_gap:
            is_taken = abs(nearest[0] - earlier) <= gap or (later and abs(nearest[0] - later[0]) < gap)
            partner = None if is_taken else nearest[1]
        yield time, item, partner
        earlier = time
