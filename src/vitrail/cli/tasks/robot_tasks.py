"""The work of `vitrail teach` and `vitrail recognise` on one frame."""

import base64
import re
import tempfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.batch.hashes import content_hash
from vitrail.batch.inputs import WorkItem
from vitrail.batch.resuming import Product
from vitrail.cli.run.job import contents_of
from vitrail.cli.run.recordings import frame_of
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import files_in
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.formats.label_maps import read_labels
from vitrail.formats.maps import write_map
from vitrail.formats.pictures import save_picture
from vitrail.robot.object_library import ObjectLibrary, check_name
from vitrail.robot.object_views import ObjectView
from vitrail.robot.selection import check_one_choice

PLAIN_NAME = re.compile(r"[a-z0-9_-]{1,40}")  # One that every file system keeps apart from all others.


@dataclass(frozen=True)
class TeachTask:
    """Cuts an object's view out of a frame, and makes a picture of what it took."""

    name: str
    mask: Path | None  # absolute, for the workers of a cluster
    label: int | None
    box: tuple[float, float, float, float] | None
    point: tuple[float, float] | None

    def __post_init__(self) -> None:
        check_name(self.name)
        check_one_choice(self.mask, self.box, self.point)
        if self.label is not None and self.mask is None:
            raise InputError("--label is a number in a label map: give that as --mask")

    @cached_property
    def mask_files(self) -> list[Path]:
        """The mask, or all those of a folder."""
        if self.mask and self.mask.is_dir():
            return files_in(self.mask, PICTURE_SUFFIXES | {".npy"})
        return [self.mask] if self.mask else []

    def recipe(self) -> object:
        """Everything that the product depends on, but the frame."""
        masks = [(path.name, content_hash(path)) for path in self.mask_files]
        return "teach", self.name, masks, self.label, self.box, self.point

    def picture(self, item: WorkItem) -> str:
        """The name of a frame's picture. One frame may be used to teach several objects."""
        plain = PLAIN_NAME.fullmatch(self.name)
        word = self.name if plain else f"{zlib.crc32(ascii(self.name).encode()):08x}"
        return f"{item.stem}.taught-{word}.png"

    def __call__(self, item: WorkItem) -> Product:
        library = ObjectLibrary()
        rgbd = frame_of(item).rgbd()
        scene = library.teach(
            self.name, *rgbd, self._mask(item), box=self.box, point=self.point, depth_unit="m"
        )
        with tempfile.TemporaryDirectory() as scratch:
            save_picture(Path(scratch, self.picture(item)), scene.picture())
            files = contents_of(Path(scratch))
        (view,) = library.models[self.name].views
        sides = " x ".join(f"{side:.3f}" for side in scene.objects[0].extent)
        record = {
            "summary": f"took {sides} m at the pixels {list(scene.objects[0].xyxy)}",
            "shape": view.packed.shape,
            "view": base64.b64encode(zlib.compress(view.packed.astype("<f4").tobytes())).decode(),
        }
        return Product(record, files)

    def _mask(self, item: WorkItem) -> Path | Array | None:
        path = self.mask
        if path and path.is_dir():
            stem = Path(item.source).stem + ("" if item.frame is None else f"-{item.frame:06}")
            named = [file for file in self.mask_files if file.stem == stem]
            if len(named) != 1:
                raise InputError(f"{path} must hold one mask named {stem}, and holds {len(named)}")
            path = named[0]
        if path and self.label is not None:
            chosen: Array = read_labels(path) == self.label
            return chosen
        return read_labels(path) if path and path.suffix == ".npy" else path


def view_in(record: dict[str, Any]) -> ObjectView:
    """The view in a record of `TeachTask`."""
    values = np.frombuffer(zlib.decompress(base64.b64decode(record["view"])), "<f4")
    return ObjectView.unpacked(values.reshape(record["shape"]))


@dataclass(frozen=True)
class RecogniseTask:
    """Names a frame's objects and, if it `writes`, makes their picture and labels."""

    library: ObjectLibrary
    options: dict[str, Any]  # of `ObjectLibrary.recognise`
    writes: bool

    def __call__(self, item: WorkItem) -> Product:
        scene = self.library.recognise(*frame_of(item).rgbd(), depth_unit="m", **self.options)
        record = scene.to_dict()
        for fields, found in zip(record["objects"], scene.objects, strict=True):
            del fields["graph"]
            fields["mask"] = _run_lengths(found.mask)
        if not self.writes:
            return Product(record)
        with tempfile.TemporaryDirectory() as scratch:
            save_picture(Path(scratch, f"{item.stem}.recognised.png"), scene.picture())
            write_map(Path(scratch, f"{item.stem}.recognised.npy"), scene.labels)
            return Product(record, contents_of(Path(scratch)))


def _run_lengths(mask: Array) -> dict[str, list[int]]:
    """A mask in COCO's uncompressed form: runs down the columns, the first of which is outside it."""
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return {"size": list(mask.shape), "counts": np.diff(changes, prepend=0, append=mask.size).tolist()}
