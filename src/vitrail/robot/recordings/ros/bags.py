"""Reading a bag's frames, paired by the timestamps in their headers."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from vitrail.core.errors import InputError, MissingExtraError, VitrailError
from vitrail.depth.camera import METRES
from vitrail.robot.recordings.frames import Clip, Pixels, RecordedFrame, RecordingOptions
from vitrail.robot.recordings.ros.images import image_of
from vitrail.robot.recordings.ros.topics import Topics
from vitrail.robot.recordings.timing import paired_by_time

BAG_SUFFIXES = frozenset({".bag", ".db3", ".mcap"})
METADATA = "metadata.yaml"  # of a ROS 2 bag, which is a folder
NANOSECOND = 1e-9

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO = "sensor_msgs/msg/CameraInfo"


def is_bag_folder(folder: Path) -> bool:
    """Whether a folder is a ROS 2 bag."""
    metadata = folder / METADATA
    return metadata.is_file() and b"rosbag2_bagfile_information" in metadata.read_bytes()


def bag_clip(path: Path, options: RecordingOptions) -> Clip:
    """The frames of a ROS 1 bag, of a ROS 2 bag's folder, or of one file of that."""
    if path.is_dir():  # Its metadata states when each file starts and how many messages it has.
        return Clip(str(path / METADATA), lambda: _frames(path, options), path.resolve().name)
    return Clip(str(path), lambda: _frames(path, options))


def _frames(path: Path, options: RecordingOptions) -> Iterator[RecordedFrame]:
    # Each stream has a reader of its own, so that neither has to hold the other's messages while it waits.
    with _opened(path) as reader, _opened(path) as second_reader:
        topics = _topics(reader, str(path))
        streams = topics.streams(options)
        camera = topics.camera(streams, options)
        if camera and not camera.depth_unit:  # ROS fixes the unit of integer depth.
            camera = replace(camera, depth_unit=METRES["mm"])
        total = reader.topics[streams.colour].msgcount
        paired = 0
        colours = _images(reader, streams.colour)
        partners = _images(second_reader, streams.partner)
        for number, (time, colour, partner) in enumerate(paired_by_time(colours, partners, options.max_gap)):
            if partner is None:
                continue
            if paired % options.stride == 0:
                yield RecordedFrame(
                    str(path),
                    colour,
                    depth=None if streams.is_stereo else partner,
                    right=partner if streams.is_stereo else None,
                    camera=camera,
                    options=options,
                    number=number,
                    time=round(time, 6),
                    share=min((number + 1) / total, 1),
                )
            paired += 1
    gap = f"{options.max_gap:g} s"
    if not paired:
        raise InputError(
            f"{path} has no message of {streams.partner} within {gap} of one of {streams.colour}: "
            "if they belong together, raise --max-gap"
        )
    if paired < total:
        message = f"{path}: passed over {total - paired:,} of {total:,} pictures, which have no partner"
        warnings.warn(f"{message} within {gap}", stacklevel=2)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{path} is a ROS bag. Reading it", "ros") from error
    try:
        # Bags from before ROS 2 Iron hold no definitions of their messages.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except VitrailError:
        raise
    except Exception as error:  # A damaged bag fails in rosbags, SQLite or a decompressor, in many ways.
        raise InputError(
            f"{path} is no ROS bag, or is damaged ({error}): if it was cut off, reindex it with ROS"
        ) from error


def _topics(reader: Any, name: str) -> Topics:
    images: dict[str, Any] = {}
    infos: dict[str, Any] = {}
    others = []
    for topic, about in reader.topics.items():
        first = None
        if about.msgtype in (*_IMAGES, _INFO):
            with closing(reader.messages(about.connections)) as messages:
                first = next(messages, None)
        if first is None:
            others.append(topic if about.msgcount else f"{topic} (empty)")
            continue
        _, _, content = first
        (infos if about.msgtype == _INFO else images)[topic] = reader.deserialize(content, about.msgtype)
    return Topics(name, images, infos, others)


def _images(reader: Any, topic: str) -> Iterator[tuple[float, Pixels]]:
    """A driver that stamps nothing leaves zero, and then the time of recording stands in."""
    for connection, recorded, content in reader.messages(reader.topics[topic].connections):
        message = reader.deserialize(content, connection.msgtype)
        stamp = message.header.stamp
        yield stamp.sec + stamp.nanosec * NANOSECOND or recorded * NANOSECOND, image_of(topic, message)
