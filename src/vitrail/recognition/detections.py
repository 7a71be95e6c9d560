"""What `find` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.drawing.detections import annotated
from vitrail.formats.pictures import NOTEBOOK_SIDE, encoded
from vitrail.formats.results import Record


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
    runner_up: tuple[str, float] | None = field(default=None, repr=False)  # next best name, confidence

    def to_dict(self) -> Record:
        """Everything but the region matches, as `json` can write it."""
        return {
            "name": self.name,
            "confidence": float(self.confidence),
            "xyxy": self.xyxy.tolist(),
            "pose": self.pose.tolist(),
            "outline": self.outline.astype(float).round(2).tolist(),
            "corners": self.corners.astype(float).round(2).tolist(),
            "model": int(self.model),
            "runner_up": self.runner_up and [self.runner_up[0], float(self.runner_up[1])],
        }

    @classmethod
    def from_dict(cls, record: Record) -> Self:
        """The inverse of `to_dict`."""
        xyxy, pose, outline, corners = (
            np.array(record[key], float) for key in ("xyxy", "pose", "outline", "corners")
        )
        name, confidence, model = record["name"], record["confidence"], record["model"]
        rival = record["runner_up"] and tuple(record["runner_up"])
        return cls(name, confidence, xyxy, pose, outline, corners, model, runner_up=rival)


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one picture, best first. Iterate over it, index it, or read its aligned arrays."""

    items: tuple[Detection, ...]
    size: tuple[int, int]  # the picture's width and height
    picture: ImageLike | None = field(default=None, kw_only=True)  # or its path; what `draw` draws on
    classes: Sequence[str] = field(default=(), kw_only=True)  # all that were looked for
    source: str | None = field(default=None, kw_only=True)  # the file, in a batch
    frame: int | None = field(default=None, kw_only=True)  # in a video, from 0
    time: float | None = field(default=None, kw_only=True)  # of that frame, in seconds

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

    def draw(self, picture: ImageLike | None = None, *, longest_side: int | None = None) -> Array:
        """A copy of the picture, as (h, w, 3) uint8, with each detection outlined and named."""
        picture = self.picture if picture is None else picture
        if picture is None:
            raise InputError("these detections do not hold their picture: pass it to draw")
        return annotated(as_rgb(picture), self, longest_side=longest_side)

    def to_dict(self) -> Record:
        """One line of `vitrail find --format jsonl`, as `json` can write it."""
        moment = {} if self.frame is None else {"frame": self.frame, "time": self.time}
        size = {"width": int(self.size[0]), "height": int(self.size[1])}
        return {"source": self.source, **moment, **size, "detections": [item.to_dict() for item in self]}

    @classmethod
    def from_dict(cls, record: Record) -> Self:
        """The inverse of `to_dict`."""
        items = tuple(map(Detection.from_dict, record["detections"]))
        origin: Record = {key: record.get(key) for key in ("source", "frame", "time")}
        return cls(items, (record["width"], record["height"]), **origin)

    def to_supervision(self) -> Any:
        """The same as `supervision.Detections`, with names and oriented boxes in its `data`.

        `class_id` is the index of the name in `classes`, which `find` takes from the library.
        """
        import supervision

        ids = [self.classes.index(item.name) if self.classes else item.model for item in self]
        corners = np.array([item.corners for item in self], np.float32).reshape(-1, 4, 2)
        return supervision.Detections(
            xyxy=self.xyxy.astype(np.float32),
            confidence=self.confidence.astype(np.float32),
            class_id=np.array(ids, int),
            data={"class_name": np.array(self.names, str), "xyxyxyxy": corners},
        )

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
        return replace(self, items=tuple(self.items[i] for i in np.arange(len(self))[index]))

    def __repr__(self) -> str:
        listed = ", ".join(f"{item.name!r} {item.confidence:.2f}" for item in self.items[:8])
        return f"<Detections: {listed or 'none'}{f', and {len(self) - 8} more' if len(self) > 8 else ''}>"

    def _repr_jpeg_(self) -> bytes | None:
        return None if self.picture is None else encoded(self.draw(longest_side=NOTEBOOK_SIDE), "JPEG")
