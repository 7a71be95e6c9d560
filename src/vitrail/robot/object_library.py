"""`ObjectLibrary`: show a robot an object, and have it named later."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from vitrail.core import store
from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike
from vitrail.depth.camera import Camera, Unit
from vitrail.depth.inputs import MapLike
from vitrail.depth.objects.assembly import assemble
from vitrail.depth.objects.extraction import standing_objects
from vitrail.depth.objects.scene import Scene
from vitrail.depth.room.limits import ObjectLimits, Workspace
from vitrail.depth.surfaces.grid import grid_of
from vitrail.regions.masks import Mask
from vitrail.robot.naming import Namer
from vitrail.robot.object_models import ObjectModel
from vitrail.robot.object_views import ObjectView
from vitrail.robot.regrouping import Regrouper
from vitrail.robot.selection import selected

KIND = "library of objects"


class ObjectLibrary:
    """Things that were seen in colour and depth, by name. A new library knows none.

    >>> from vitrail.depth.staged_rooms import stage_room
    >>> shown = stage_room(seed=1, items=[7], size=(320, 240))
    >>> objects = ObjectLibrary()
    >>> _ = objects.teach("box", shown.colour, shown.depth, shown.camera, mask=shown.objects == 1)
    >>> room = stage_room(seed=2, items=[7, 3], size=(320, 240))
    >>> scene = objects.recognise(room.colour, room.depth, room.camera)
    >>> sorted(str(item.name) for item in scene.objects)
    ['None', 'box']
    """

    def __init__(self) -> None:
        self._models: dict[str, ObjectModel] = {}
        self._namer: Namer | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The objects' names, in the order in which they were first taught."""
        return tuple(self._models)

    @property
    def models(self) -> Mapping[str, ObjectModel]:
        """What is known of each object."""
        return MappingProxyType(self._models)

    @checked_keywords
    def teach(
        self,
        name: str,
        colour: ImageLike,
        depth: MapLike,
        camera: Camera,
        mask: Mask | None = None,
        *,
        box: Sequence[float] | None = None,
        point: Sequence[float] | None = None,
        depth_unit: Unit | None = None,
    ) -> Scene:
        """Learn one view of an object. Call it again with the same name for each further view.

        With no mask, box or point, the object in the middle of the picture is taken.

        Args:
            name: What to call the object.
            colour: The picture, as an array or a file.
            depth: Its depth, as for `group`.
            camera: The camera that took it.
            mask: The object's pixels, as an array or a file that is not zero there.
            box: x0, y0, x1, y1 in pixels, around the object.
            point: x, y in pixels, on the object.
            depth_unit: As for `group`.

        Returns:
            A scene whose one object is what was taken. Its `picture()` shows that.

        Raises:
            InputError: If there is no object with depth at that place. The library is then unchanged.
        """
        check_name(name)
        grid = grid_of(colour, depth, camera, depth_unit=depth_unit)
        found = selected(grid, mask, box, point)
        scene = assemble(grid, found, [(name, 1.0)])
        if not scene.objects:
            raise InputError("too little of the object has depth: show it larger, or in other light")
        self.add(name, ObjectView.cut(grid.lab, found.cloud, found.objects == 0))
        return scene

    def add(self, name: str, view: ObjectView) -> None:
        """Add a `view` of the object `name`, such as one from another library's `models`."""
        known = self._models.get(check_name(name))
        self._models[name] = known.with_view(view) if known else ObjectModel(name, [view])
        self._namer = None

    def forget(self, name: str) -> None:
        """Remove all that is known of the object `name`."""
        if name not in self._models:
            raise InputError(
                f"no object is called {name!r}. The library has: {', '.join(self.names) or 'none'}"
            )
        del self._models[name]
        self._namer = None

    @checked_keywords
    def recognise(
        self,
        colour: ImageLike,
        depth: MapLike,
        camera: Camera,
        *,
        depth_unit: Unit | None = None,
        depth_range: tuple[float, float] = (0, math.inf),
        workspace: Workspace | None = None,
        min_pixels: int | None = None,
    ) -> Scene:
        """Find the objects of a frame, and name those that were taught.

        Args:
            colour: The picture, as an array or a file.
            depth: Its depth, as for `group`.
            camera: The camera that took it.
            depth_unit, depth_range, workspace, min_pixels: As for `group`.

        Returns:
            A scene as from `group`, whose objects each have a `confidence`, and a `name` or None.
        """
        limits = ObjectLimits(depth_range, workspace)
        grid = grid_of(colour, depth, camera, depth_unit=depth_unit, min_pixels=min_pixels)
        found = standing_objects(grid, limits.has_box)
        found = found._replace(objects=limits.select(found.objects, found.cloud, grid.min_area))
        if not self._models:
            return assemble(grid, found, [(None, 0.0)] * (found.objects.max() + 1))
        self._namer = self._namer or Namer(list(self._models.values()))
        named = sorted(Regrouper(self._namer, grid, found).named(), key=lambda item: -item.mask.sum())
        objects = np.full_like(found.objects, -1)
        for label, item in enumerate(named):
            objects[item.mask] = label
        names = [(item.naming.name, item.naming.confidence) for item in named]
        return assemble(grid, found._replace(objects=objects), names)

    @checked_keywords
    def save(self, path: PathLike) -> None:
        """Write the library to the file `path`, atomically. It holds the views, and no pickle."""
        views = [(model.name, view) for model in self._models.values() for view in model.views]
        arrays = {f"view{index}": view.packed for index, (_, view) in enumerate(views)}
        store.save(path, KIND, {"names": [name for name, _ in views]}, arrays)

    @classmethod
    @checked_keywords
    def load(cls, path: PathLike) -> Self:
        """The library that `save` wrote to `path`."""
        library = cls()
        library._models = store.load(path, KIND, _stored_models)
        return library

    def __len__(self) -> int:
        return len(self._models)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_namer": None}

    def __repr__(self) -> str:
        views = sum(len(model.views) for model in self._models.values())
        return f"<ObjectLibrary: {len(self)} objects, {views} views>"


def check_name(name: str) -> str:
    """The name, or an error if it is no text or is blank."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"an object's name must be some text, not {name!r}")
    return name


def _stored_models(fields: dict[str, Any], arrays: dict[str, Array]) -> dict[str, ObjectModel]:
    views: dict[str, list[ObjectView]] = {}
    for index, name in enumerate(fields["names"]):
        if not isinstance(name, str):
            raise ValueError("a name is no text")
        views.setdefault(name, []).append(ObjectView.unpacked(arrays[f"view{index}"]))
    return {name: ObjectModel(name, own) for name, own in views.items()}
