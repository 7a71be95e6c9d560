"""From `sensor_msgs/CameraInfo` messages to a `Camera`."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.depth.camera import Camera

SAME_LENS = 0.01  # of the focal length: by how much the matrices of one camera may differ


def camera_of(infos: Mapping[str, Any], is_rectified: bool) -> Camera | None:
    """The camera of one topic's message, or of the left and the right one's. None if it is not calibrated.

    The messages go through the reader of calibration files, which knows their dialect.
    """
    entries = [_entries(message, is_rectified) for message in infos.values() if is_calibrated(message)]
    if len(entries) < len(infos) or not entries:
        return None
    if len(entries) == 1 or not entries[1]["P"][3]:  # A baseline is the right camera's, in its projection.
        entries = entries[:1]
        entries[0]["P"] = None
    source = " and ".join(infos)
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{number}.json") for number in range(len(entries))]
        for file, own in zip(files, entries, strict=True):
            file.write_text(json.dumps(own), encoding="utf-8")
        try:
            return replace(Camera.from_file(*files, baseline_unit="m"), source=source)
        except InputError as error:
            message = str(error)
            for file, topic in zip(files, infos, strict=False):
                message = message.replace(str(file), topic)
            raise InputError(message) from error


def is_calibrated(info: Any) -> bool:
    """A camera that was never calibrated sends zeros."""
    return bool(_field(info, "K")[0])


def are_one_camera(info: Any, other: Any) -> bool:
    """Whether two messages have one matrix, raw or rectified."""
    own, others = (
        [_field(each, "K").reshape(3, 3), _field(each, "P").reshape(3, 4)[:, :3]] for each in (info, other)
    )
    tolerance = SAME_LENS * own[0][0, 0]
    return any(
        first.any() and np.abs(first - second).max() <= tolerance for first in own for second in others
    )


def _entries(info: Any, is_rectified: bool) -> dict[str, Any]:
    """The matrices are those of the whole sensor, and the pictures may be a binned part of it."""
    across = max(info.binning_x, 1)
    down = max(info.binning_y, 1)
    window = np.array([[1, 0, -info.roi.x_offset], [0, 1, -info.roi.y_offset], [0, 0, 1]])
    to_picture = np.diag([1 / across, 1 / down, 1]) @ window
    matrix = to_picture @ _field(info, "K").reshape(3, 3)
    projection = to_picture @ _field(info, "P").reshape(3, 4)
    entries = {
        "width": (info.roi.width or info.width) // across,
        "height": (info.roi.height or info.height) // down,
        "P": projection.ravel().tolist(),
    }
    if is_rectified:
        return entries | {"K": (projection[:, :3] if projection.any() else matrix).ravel().tolist()}
    lens = {name: _field(info, name).tolist() for name in ("D", "R")}
    return entries | lens | {"K": matrix.ravel().tolist(), "distortion_model": info.distortion_model}


def _field(info: Any, name: str) -> Array:
    """ROS 1 names the matrices in capitals, and ROS 2 does not."""
    return np.asarray(getattr(info, name if hasattr(info, name) else name.lower()), float)
