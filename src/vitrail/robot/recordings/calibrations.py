"""The calibration that lies with a recording's files."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from vitrail.core.errors import InputError
from vitrail.depth.camera import METRES, Camera
from vitrail.robot.recordings.frames import RecordingOptions

CALIBRATION_SUFFIXES = (".json", ".yaml", ".yml", ".xml", ".txt")
BOP_CAMERAS = "scene_camera.json"
# The first of these whose files a folder holds is its calibration.
_NAMES = (
    ("left.yaml", "right.yaml"),
    ("intrinsics.yml", "extrinsics.yml"),
    *(
        (f"{stem}{suffix}",)
        for stem in ("camera", "camera_info", "calib", "calibration", "intrinsics", "camera_intrinsic")
        for suffix in CALIBRATION_SUFFIXES
    ),
)


class Calibrated(NamedTuple):
    """A camera that is read on demand, and the files that it is read from."""

    camera: Callable[[], Camera | None]
    files: tuple[Path, ...] = ()


def calibration_near(folder: Path, root: Path, options: RecordingOptions) -> Calibrated:
    """The camera of the options, or else that of the nearest folder with one, from `folder` up to `root`."""
    if options.camera is None:
        for place in (each for each in (folder, *folder.parents) if each.is_relative_to(root)):
            for names in _NAMES:
                if all((place / name).is_file() for name in names):
                    return calibration_in(tuple(place / name for name in names), options)
    return Calibrated(lambda: options.camera)


def calibration_in(files: tuple[Path, ...], options: RecordingOptions) -> Calibrated:
    """The camera of these files, which are read once."""
    read = functools.partial(Camera.from_file, *files, baseline_unit=options.baseline_unit)
    return Calibrated(functools.cache(read), files)


class BopCameras:
    """A BOP scene's cameras: one matrix and one depth scale for each picture."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def camera(self, picture: Path) -> Camera:
        """The camera of a picture, whose name is its number."""
        entries = self._entries
        try:
            entry = entries[str(int(picture.stem))]
            fx, _, cx, _, fy, cy, _, _, _ = entry["cam_K"]
            return Camera(fx, fy, cx, cy, depth_unit=entry["depth_scale"] * METRES["mm"])
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{self.path} gives no valid cam_K and depth_scale for {picture.name}"
            ) from error

    @functools.cached_property
    def _entries(self) -> Any:
        try:
            return json.loads(self.path.read_bytes())
        except ValueError as error:
            raise InputError(f"{self.path} is not valid JSON: {error}") from error
