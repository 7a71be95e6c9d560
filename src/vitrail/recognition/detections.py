"""What `find` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np

from vitrail.core.arrays import Array


@dataclass(frozen=True, eq=False)
class RegionMatch:
    """One region of the model, and the region of the scene that took its label."""

    model_outline: Array = field(repr=False)  # (k, 2) in the model's picture
    scene_outline: Array = field(repr=False)  # (k, 2) in the scene
    probability: float  # of that label, after relaxation


@dataclass(frozen=True, eq=False)
class Detection:
    """One object. Coordinates are x, y from the top left corner of the upright picture."""

    name: str
    confidence: float
    xyxy: Array  # (4,): the tight box of the posed mask, clipped to the frame
    pose: Array = field(repr=False)  # (3, 3): from the model picture's pixels to the scene's
    outline: Array = field(repr=False)  # (k, 2): the model's silhouette, posed
    corners: Array = field(repr=False)  # (4, 2): the model's box, posed; clockwise from its top left
    model: int = field(repr=False)  # index into `Library.models`
    matches: tuple[RegionMatch, ...] = field(default=(), repr=False)
    runner_up: tuple[str, float] | None = field(default=None, repr=False)  # the best other name, its confidence


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one picture, best first. Iterate over it, index it, or read its aligned arrays."""

    items: tuple[Detection, ...]
    size: tuple[int, int]  # the picture's width and height

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @property
    def confidence(self) -> Array:
        """(n,) in 0..1."""
        return np.array([item.confidence for item in self.items], np.float64)

    @property
    def xyxy(self) -> Array:
        """(n, 4); x1 and y1 are exclusive."""
        return np.array([item.xyxy for item in self.items], np.float64).reshape(-1, 4)

    @property
    def pose(self) -> Array:
        """(n, 3, 3) homographies from each model picture's pixels to the scene's."""
        return np.array([item.pose for item in self.items], np.float64).reshape(-1, 3, 3)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Detection]:
        return iter(self.items)

    @overload
    def __getitem__(self, index: int) -> Detection: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> "Detections": ...
    def __getitem__(self, index: int | slice | Sequence[int] | Array) -> "Detection | Detections":
        if isinstance(index, int | np.integer):
            return self.items[index]
        return Detections(tuple(self.items[i] for i in np.arange(len(self))[index]), self.size)

    def __repr__(self) -> str:
        listed = ", ".join(f"{item.name!r} {item.confidence:.2f}" for item in self.items[:8])
        return f"<Detections: {listed or 'none'}{f', and {len(self) - 8} more' if len(self) > 8 else ''}>"
