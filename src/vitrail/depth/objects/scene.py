"""What `group` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.depth.camera import Camera
from vitrail.formats.pictures import for_notebook
from vitrail.graphs.attributed import AttributedGraph


class SceneArrays(NamedTuple):
    """The arrays that a scene and its objects share."""

    colour: Array
    depth: Array
    labels: Array
    camera: Camera


@dataclass(frozen=True, eq=False, repr=False)
class SceneObject:
    """One object. Space is the camera's, in metres: x right, y down, z ahead.

    Attributes:
        label: Its number in `Scene.labels`.
        xyxy: Its box in the picture, with x1 and y1 exclusive.
        position: The centre of the oriented box around what is seen of it.
        extent: That box's sides, longest first.
        axes: (3, 3): the directions of those sides as rows, right-handed.
        graph: Its surfaces, and which of them are neighbours.
        name: What `ObjectLibrary.recognise` takes it for. None if it was never taught, and from `group`.
        confidence: From 0 to 1: how well it fits the likeliest taught object, whose name it gets from 0.5.
            None from `group`.
    """

    label: int
    xyxy: tuple[int, int, int, int]
    position: Array
    extent: Array
    axes: Array
    graph: AttributedGraph
    _arrays: SceneArrays
    name: str | None = None
    confidence: float | None = None

    @property
    def mask(self) -> Array:
        """(h, w) bool."""
        mask: Array = self._arrays.labels == self.label
        return mask

    @property
    def points(self) -> Array:
        """(n, 3) float32 metres, one for each pixel of the mask, row by row."""
        return self._arrays.camera.points(self._arrays.depth, self.mask)

    @property
    def colours(self) -> Array:
        """(n, 3) uint8 RGB of the points."""
        colours: Array = self._arrays.colour[self.mask]
        return colours

    def to_dict(self) -> dict[str, Any]:
        """Everything but the mask and the points, ready for JSON."""
        graph = self.graph
        return {
            "label": self.label,
            **(
                {}
                if self.confidence is None
                else {"name": self.name, "confidence": round(self.confidence, 4)}
            ),
            "xyxy": list(self.xyxy),
            **_listed({"position": self.position, "extent": self.extent, "axes": self.axes}),
            "graph": {
                "vertex_count": graph.vertex_count,
                "arcs": graph.arcs.tolist(),
                "vertex_attributes": _listed(dict(graph.vertex_attributes)),
                "arc_attributes": _listed(dict(graph.arc_attributes)),
            },
        }

    def __repr__(self) -> str:
        size = " x ".join(f"{side:.3f}" for side in self.extent)
        place = ", ".join(f"{x:.3f}" for x in self.position)
        name = "" if self.confidence is None else f" {self.name!r} {self.confidence:.2f}"
        return f"SceneObject({self.label}{name}: {size} m at ({place}), {self.graph.vertex_count} surfaces)"


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """The objects of one frame, largest first.

    Attributes:
        objects: The objects.
        labels: (h, w) int32. 0 is background, and i is `objects[i - 1]`.
        planes: (n, 4): the supporting planes, as a unit normal towards the camera and the camera's distance.
        colour: The picture, (h, w, 3) uint8.
        depth: (h, w) float32 metres, with the holes in objects filled, and NaN where it is unknown.
        camera: The camera that took it.
    """

    objects: tuple[SceneObject, ...]
    labels: Array
    planes: Array
    colour: Array
    depth: Array
    camera: Camera

    def to_dict(self) -> dict[str, Any]:
        """The planes and the objects, ready for JSON."""
        return {**_listed({"planes": self.planes}), "objects": [item.to_dict() for item in self.objects]}

    def picture(self) -> Array:
        """The frame with each object tinted, outlined, numbered and named: (h, w, 3) uint8."""
        from vitrail.drawing.depth import draw_names, draw_objects

        picture = draw_objects(self.colour, self.labels, [item.xyxy for item in self.objects])
        return draw_names(
            picture, [(item.name, item.confidence or 0, item.mask) for item in self.objects if item.name]
        )

    def _repr_png_(self) -> bytes:
        return for_notebook(self.picture())

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"Scene({width}x{height}, {len(self.objects)} objects, {len(self.planes)} supporting planes)"


def _listed(arrays: dict[str, Array]) -> dict[str, Any]:
    return {name: np.round(values, 6).tolist() for name, values in arrays.items()}
