"""What `find` returns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.drawing.detections import annotated
from vitrail.formats.pictures import NOTEBOOK_SIDE, encoded
from vitrail.formats.results import Record

ORIGIN = ("source", "page", "dpi", "frame", "time")  # the fields that say where a picture came from
NAMED_IN_REPR = 8  # detections


@dataclass(frozen=True, eq=False)
class RegionMatch:
    """One region of the model, and the region of the scene that took its label.

    Attributes:
        model_outline: (k, 2) points in the model's picture.
        scene_outline: (k, 2) points in the scene.
        probability: Of that label, after relaxation.
    """

    model_outline: Array = field(repr=False)
    scene_outline: Array = field(repr=False)
    probability: float


@dataclass(frozen=True, eq=False)
class Detection:
    """One object. Coordinates are x, y from the top left corner of the upright picture.

    `centre`, `angle`, `scale` and `mirrored` give its pose in plain terms.

    Attributes:
        name: Its class.
        confidence: From 0 to 1.
        xyxy: (4,) The tight box of the posed mask, clipped to the frame.
        pose: (3, 3) The homography from the model picture's pixels to the scene's.
        outline: (k, 2) The model's silhouette, posed.
        corners: (4, 2) The model's box, posed: its top left, top right, bottom right and bottom left.
        model: Which of `Library.models` matched.
        matches: The regions behind it.
        runner_up: The next best name at this place and its confidence, or None.
        missing: The (k, 2) outlines, in the scene, of the model's parts that are not there, largest first.
        unexplained: The same for what lies within the object and is not in the model, such as a sticker.
        track: The object's number, from 1, if it was followed through a video; otherwise None.

    >>> import vitrail
    >>> from vitrail.drawing import samples
    >>> (window,) = vitrail.find(samples.models()["window"], samples.scene())
    >>> window.centre.round().tolist(), round(window.angle), round(window.scale, 1), window.mirrored
    ([220.0, 100.0], 30, 0.5, False)
    """

    name: str
    confidence: float
    xyxy: Array
    pose: Array = field(repr=False)
    outline: Array = field(repr=False)
    corners: Array = field(repr=False)
    model: int = field(repr=False)
    matches: tuple[RegionMatch, ...] = field(default=(), repr=False)
    runner_up: tuple[str, float] | None = field(default=None, repr=False)
    missing: tuple[Array, ...] = field(default=(), repr=False)
    unexplained: tuple[Array, ...] = field(default=(), repr=False)
    track: int | None = field(default=None, repr=False)

    @property
    def centre(self) -> Array:
        """(2,) Where the middle of the model's box lies in the scene, even if that is outside the frame."""
        point: Array = self._centred_pose[:2, 2].copy()
        return point

    @property
    def angle(self) -> float:
        """Degrees anticlockwise from the model's picture, -180 to 180; from its flipped one if `mirrored`."""
        (a, b), (c, d) = self._jacobian * (-1 if self.mirrored else 1, 1)
        return math.degrees(math.atan2(b - c, a + d))

    @property
    def scale(self) -> float:
        """Scene pixels to one pixel of the model's picture; under a slant, the root of the ratio of areas."""
        return math.sqrt(abs(np.linalg.det(self._jacobian)))

    @property
    def mirrored(self) -> bool:
        """Whether this is the model flipped left to right, and then turned by `angle`."""
        return bool(np.linalg.det(self._jacobian) < 0)

    @cached_property
    def _centred_pose(self) -> Array:
        """The pose, for model coordinates that start at the middle of its box."""
        in_model = np.linalg.solve(self.pose, np.vstack([self.corners.T, np.ones(4)]))
        shift = np.eye(3)
        shift[:, 2] = (in_model / in_model[2]).mean(axis=1)
        pose: Array = self.pose @ shift
        return pose / float(pose[2, 2])

    @cached_property
    def _jacobian(self) -> Array:
        """The derivative of the pose at the centre."""
        pose = self._centred_pose
        jacobian: Array = pose[:2, :2] - np.outer(pose[:2, 2], pose[2, :2])
        return jacobian

    def to_dict(self) -> Record:
        """Everything but the region matches, as `json` can write it."""
        return {
            "name": self.name,
            "confidence": float(self.confidence),
            "xyxy": self.xyxy.tolist(),
            "centre": self.centre.tolist(),
            "angle": self.angle,
            "scale": self.scale,
            "mirrored": self.mirrored,
            "pose": self.pose.tolist(),
            "outline": self.outline.astype(float).round(2).tolist(),
            "corners": self.corners.tolist(),
            "model": int(self.model),
            "runner_up": self.runner_up and [self.runner_up[0], float(self.runner_up[1])],
            "missing": [part.round(1).tolist() for part in self.missing],
            "unexplained": [part.round(1).tolist() for part in self.unexplained],
            **({} if self.track is None else {"track": self.track}),
        }

    @classmethod
    def from_dict(cls, record: Record) -> Self:
        """The detection that `to_dict` gave this record for. What follows from the pose may be left out."""
        return cls(
            name=record["name"],
            confidence=record["confidence"],
            xyxy=np.array(record["xyxy"], float),
            pose=np.array(record["pose"], float),
            outline=np.array(record["outline"], float),
            corners=np.array(record["corners"], float),
            model=record["model"],
            runner_up=record["runner_up"] and tuple(record["runner_up"]),
            missing=tuple(map(np.array, record.get("missing", ()))),
            unexplained=tuple(map(np.array, record.get("unexplained", ()))),
            track=record.get("track"),
        )


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one picture, best first. Iterate over it, index it, or read its aligned arrays.

    Attributes:
        items: Each `Detection`.
        size: The picture's width and height.
        picture: The picture or its path, for `draw`; None if it was not kept.
        classes: Every name that was looked for.
        source: The file, in a batch.
        page: The page of a document, from 1.
        dpi: The pixels to an inch at which that page was drawn, if it is a PDF's.
        frame: The frame of a video, from 0.
        time: That frame's time, in seconds.

    >>> import vitrail
    >>> from vitrail.drawing import samples
    >>> found = vitrail.find(samples.models(), samples.scene())
    >>> found.counts["star"], found.counts["voltage"], found.centre.shape
    (1, 0, (2, 2))
    >>> found[found.centre[:, 0] < 150].names
    ['star']
    """

    items: tuple[Detection, ...]
    size: tuple[int, int]
    picture: ImageLike | None = field(default=None, kw_only=True)
    classes: Sequence[str] = field(default=(), kw_only=True)
    source: str | None = field(default=None, kw_only=True)
    page: int | None = field(default=None, kw_only=True)
    dpi: float | None = field(default=None, kw_only=True)
    frame: int | None = field(default=None, kw_only=True)
    time: float | None = field(default=None, kw_only=True)

    @property
    def names(self) -> list[str]:
        """The class of each."""
        return [item.name for item in self.items]

    @property
    def counts(self) -> Counter[str]:
        """How many there are of each class that was looked for. Those of several pictures can be added."""
        counts = Counter(dict.fromkeys(self.classes, 0))
        counts.update(self.names)
        return counts

    @property
    def confidence(self) -> Array:
        """(n,) in 0..1."""
        return np.array([item.confidence for item in self.items], np.float64)

    @property
    def xyxy(self) -> Array:
        """(n, 4); x1 and y1 are exclusive."""
        return np.array([item.xyxy for item in self.items], np.float64).reshape(-1, 4)

    @property
    def centre(self) -> Array:
        """(n, 2) pixels: the middle of each model's box, in the scene."""
        return np.array([item.centre for item in self.items], np.float64).reshape(-1, 2)

    @property
    def angle(self) -> Array:
        """(n,) degrees anticlockwise, from -180 to 180."""
        return np.array([item.angle for item in self.items], np.float64)

    @property
    def scale(self) -> Array:
        """(n,) scene pixels to one pixel of each model's picture."""
        return np.array([item.scale for item in self.items], np.float64)

    @property
    def mirrored(self) -> Array:
        """(n,) whether each is a mirror image of its model."""
        return np.array([item.mirrored for item in self.items], bool)

    @property
    def pose(self) -> Array:
        """(n, 3, 3) homographies from each model picture's pixels to the scene's."""
        return np.array([item.pose for item in self.items], np.float64).reshape(-1, 3, 3)

    @checked_keywords
    def draw(self, picture: ImageLike | None = None, *, longest_side: int | None = None) -> Array:
        """Outline and name each detection.

        Args:
            picture: What to draw on, if not the picture that was searched.
            longest_side: Shrink the picture to this many pixels first.

        Returns:
            A copy of the picture, as (h, w, 3) uint8.
        """
        picture = self.picture if picture is None else picture
        if picture is None:
            raise InputError("these detections do not hold their picture: pass it to draw")
        return annotated(as_rgb(picture), self, longest_side=longest_side)

    def to_dict(self) -> Record:
        """One line of `vitrail find --format jsonl`, as `json` can write it."""
        page = {
            key: value for key, value in {"page": self.page, "dpi": self.dpi}.items() if value is not None
        }
        moment = {} if self.frame is None else {"frame": self.frame, "time": self.time}
        size = {"width": int(self.size[0]), "height": int(self.size[1])}
        items = [item.to_dict() for item in self]
        return {"source": self.source, **page, **moment, **size, "detections": items}

    @classmethod
    def from_dict(cls, record: Record) -> Self:
        """The detections in a record of `to_dict`, such as a line of JSON Lines."""
        items = tuple(map(Detection.from_dict, record["detections"]))
        origin: Record = {key: record.get(key) for key in ORIGIN}
        return cls(items, (record["width"], record["height"]), **origin)

    def to_supervision(self) -> Any:
        """The same as `supervision.Detections`, with names and oriented boxes in its `data`.

        `class_id` is the index of the name in `classes`, which `find` takes from the library.
        """
        import supervision

        numbers = {name: number for number, name in enumerate(self.classes)}
        ids = [numbers[item.name] if numbers else item.model for item in self]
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
        listed = [f"{item.name!r} {item.confidence:.2f}" for item in self.items[:NAMED_IN_REPR]]
        if len(self) > NAMED_IN_REPR:
            listed.append(f"and {len(self) - NAMED_IN_REPR} more")
        return f"<Detections: {', '.join(listed) or 'none'}>"

    def _repr_jpeg_(self) -> bytes | None:
        return None if self.picture is None else encoded(self.draw(longest_side=NOTEBOOK_SIDE), "JPEG")
