"""The layout of the TUM RGB-D data set: rgb.txt and depth.txt list each file with its timestamp."""

import math
from pathlib import Path

from vitrail.core.errors import InputError
from vitrail.depth.camera import Camera

COLOUR_LIST = "rgb.txt"
DEPTH_LIST = "depth.txt"
DEPTH_UNIT = 1 / 5000  # metres
# What its authors recommend for their own sequences, whose depth is registered to this camera.
FREIBURG_CAMERA = Camera(525, 525, 319.5, 239.5, width=640, height=480, source="TUM's default camera")
_FREIBURG = "rgbd_dataset_freiburg"


def is_tum(folder: Path) -> bool:
    """Whether a folder has both lists."""
    return (folder / COLOUR_LIST).is_file() and (folder / DEPTH_LIST).is_file()


def is_freiburg(folder: Path) -> bool:
    """Whether a sequence is one of TUM's own. Others copy the layout, with other cameras."""
    return _FREIBURG in folder.resolve().name or _FREIBURG in _text(folder / COLOUR_LIST)


def timed_files(path: Path) -> list[tuple[float, Path]]:
    """The timestamps and files of one list, in the order of time."""
    found = []
    for number, line in enumerate(_text(path).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            stamp, name = line.strip().split(maxsplit=1)
            if not math.isfinite(float(stamp)):
                raise ValueError(stamp)
        except ValueError as error:
            raise InputError(f"{path}, line {number}, must be a timestamp and a file's name") from error
        found.append((float(stamp), path.parent / name.replace("\\", "/")))
    if not found:
        raise InputError(f"{path} lists no file")
    return sorted(found)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
