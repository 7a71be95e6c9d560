"""Recordings as cameras, data sets and ROS write them."""

import json
import struct
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from vitrail import Camera

CAMERA = Camera(60, 61, 15.5, 11.5)
EPOCH = 1_700_000_000  # seconds


def colour(number=0):
    return np.full((24, 32, 3), (200, 10 * number, 30), np.uint8)


def millimetres(number=0):
    depth = (1000 + 100 * number + np.arange(24 * 32).reshape(24, 32)).astype(np.uint16)
    depth[3, 5:9] = 0
    return depth


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_camera(path, camera=CAMERA, **more):
    Path(path).write_text(
        json.dumps({name: getattr(camera, name) for name in ("fx", "fy", "cx", "cy")} | more)
    )


def save_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()


def encoded(suffix, pixels):
    return cv2.imencode(suffix, np.ascontiguousarray(pixels))[1].tobytes()


def slow_rvl(depth):
    """Wilson's encoder, one number at a time."""
    numbers = []
    values = depth.ravel().tolist()
    previous = 0
    while values:
        zeros = next((place for place, value in enumerate(values) if value), len(values))
        values = values[zeros:]
        others = [*values, 0].index(0)
        numbers += [zeros, others]
        for value in values[:others]:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        values = values[others:]
    nibbles = ""
    for number in numbers:
        *more, last = map(int, f"{number:o}"[::-1])
        nibbles += "".join(f"{8 + digit:x}" for digit in more) + f"{last:x}"
    words = [int(nibbles[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(nibbles), 8)]
    return struct.pack(f"<II{len(words)}I", *depth.shape[::-1], *words)


class Bag:
    """Collects messages, and has rosbags write them: "ros1", or ROS 2's "sqlite3" or "mcap"."""

    def __init__(self, kind="sqlite3"):
        self.kind = kind
        self.store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
        self.messages = []

    def add(self, topic, kind, time, frame="camera", recorded=None, **fields):
        types = self.store.types
        stamp = types["builtin_interfaces/msg/Time"](*divmod(round((EPOCH + time) * 1e9), 10**9))
        header = types["std_msgs/msg/Header"](*[0] * (self.kind == "ros1"), stamp, frame)
        message = types[f"sensor_msgs/msg/{kind}"](header=header, **fields)
        self.messages.append(
            (round((EPOCH + (time if recorded is None else recorded)) * 1e9), topic, message)
        )

    def image(self, topic, time, pixels, encoding, padding=0, big=False, **header):
        rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C").reshape(
            len(pixels), -1
        )
        rows = np.pad(rows.view(np.uint8), [(0, 0), (0, padding)], constant_values=77)
        size = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
        self.add(
            topic, "Image", time, **header, **size, encoding=encoding, is_bigendian=big, data=rows.ravel()
        )

    def compressed(self, topic, time, content, form):
        self.add(topic, "CompressedImage", time, format=form, data=np.frombuffer(content, np.uint8))

    def info(
        self,
        topic,
        camera=CAMERA,
        size=(32, 24),
        baseline=0,
        lens=(),
        rectified=None,
        binning=0,
        roi=(0,) * 4,
    ):
        raw, ideal = (
            np.array([[each.fx, 0, each.cx], [0, each.fy, each.cy], [0, 0, 1.0]])
            for each in (camera, rectified or camera)
        )
        projection = np.column_stack([ideal, [-baseline * ideal[0, 0], 0, 0]])
        matrices = {"D": np.array(lens, float), "K": raw, "R": np.eye(3), "P": projection}
        self.add(
            topic,
            "CameraInfo",
            0,
            width=size[0],
            height=size[1],
            distortion_model="plumb_bob",
            binning_x=binning,
            binning_y=binning,
            roi=self.store.types["sensor_msgs/msg/RegionOfInterest"](*roi, False),
            **{
                name if self.kind == "ros1" else name.lower(): each.ravel() for name, each in matrices.items()
            },
        )

    def write(self, stem):
        path = Path(f"{stem}.bag" if self.kind == "ros1" else stem)
        if self.kind == "ros1":
            writer = rosbag1.Writer(path)
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[self.kind.upper()])
        serialise = self.store.serialize_ros1 if self.kind == "ros1" else self.store.serialize_cdr
        connections = {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic, message.__msgtype__, typestore=self.store
                    )
                writer.write(connections[topic], time, serialise(message, message.__msgtype__))
        return path
