"""Choosing among a bag's topics: the colour, its partner, and their calibrations."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vitrail.core.errors import InputError
from vitrail.depth.camera import Camera
from vitrail.robot.recordings.frames import RecordingOptions
from vitrail.robot.recordings.ros.camera_info import are_one_camera, camera_of, is_calibrated
from vitrail.robot.recordings.ros.images import DEPTH_ENCODINGS, image_of

_TRANSPORT = re.compile("/compressed(Depth)?$")
_NOT_DEPTH = re.compile(r"disparity|confidence|infra|(?<![a-z])ir(?![a-z])")
_REGISTERED = re.compile("aligned|registered|depth_to_")
_RECTIFIED = re.compile("(?<![a-z])rect")
_COLOUR = re.compile("colou?r|rgb")
_LEFT_OF = {"right": "left", "infra2": "infra1", "cam1": "cam0"}
_RIGHT = re.compile(rf"(?<![a-z])({'|'.join(_LEFT_OF)})(?![a-z0-9])")


class Streams(NamedTuple):
    """The two topics to pair."""

    colour: str
    partner: str
    is_stereo: bool


@dataclass(frozen=True)
class Topics:
    """The first message of each topic that has pictures or a calibration."""

    bag: str
    images: Mapping[str, Any]
    infos: Mapping[str, Any]
    others: Sequence[str]  # the names of the other topics

    def streams(self, options: RecordingOptions) -> Streams:
        """The topics that the options name, or else the only ones that make sense."""
        colour = self._named(options.colour_topic, self.images)
        depth = self._named(options.depth_topic, self.images)
        right = self._named(options.right_topic, self.images)
        depths = [topic for topic in self.images if self._is_depth(topic)]
        pictures = [topic for topic in self.images if topic not in (*depths, depth, right)]
        rights = [topic for topic in pictures if _RIGHT.search(topic) and topic != colour]
        if right or options.stereo or (rights and not depth and not depths):
            beside = {_TRANSPORT.sub("", colour or "")}
            right = right or self._only(
                "the right camera",
                "--right-topic",
                rights,
                lambda topic: _left_of(topic) in beside,
                _RECTIFIED.search,
                _COLOUR.search,
            )
            left = _left_of(right)
            lefts = [topic for topic in pictures if topic != right]
            colour = colour or self._only(
                "the left camera", "--colour-topic", lefts, lambda topic: _TRANSPORT.sub("", topic) == left
            )
            return Streams(colour, right, is_stereo=True)
        chosen = depth or self._only(
            "depth",
            "--depth-topic",
            depths,
            lambda topic: colour and self._frame(topic) == self._frame(colour),
            _REGISTERED.search,
            _RECTIFIED.search,
        )
        colour = colour or self._only(
            "colour",
            "--colour-topic",
            pictures,
            lambda topic: self._frame(topic) == self._frame(chosen),
            _COLOUR.search,
            lambda topic: not _RIGHT.search(topic),
            lambda topic: bool(_RECTIFIED.search(topic)) == bool(_RECTIFIED.search(chosen)),
        )
        self._check_registered(colour, chosen, is_named=depth is not None)
        return Streams(colour, chosen, is_stereo=False)

    def camera(self, streams: Streams, options: RecordingOptions) -> Camera | None:
        """The camera of the options, or else the recorded one. Only plain disparity needs neither."""
        if options.camera:
            return options.camera
        own = self._named(options.camera_topic, self.infos) or self._info_for(streams.colour)
        right = self._info_for(streams.partner) if streams.is_stereo else None
        infos = {topic: self.infos[topic] for topic in (own, right) if own and topic}
        camera = camera_of(infos, is_rectified=bool(_RECTIFIED.search(streams.colour)))
        if camera is None and not options.stereo:
            problem = f"has no calibrated camera_info for {streams.colour}: give --camera-topic or --camera"
            raise self._error(problem)
        return camera

    def _is_depth(self, topic: str) -> bool:
        encoding = image_of(topic, self.images[topic]).encoding
        name = topic.lower()
        if _NOT_DEPTH.search(name):
            return False
        if encoding in ("mono16", "png"):  # These could as well be pictures.
            return "depth" in name
        return encoding in DEPTH_ENCODINGS or name.endswith("compresseddepth")

    def _frame(self, topic: str) -> str:
        return str(self.images[topic].header.frame_id).lstrip("/")

    def _info_for(self, topic: str) -> str | None:
        """The calibration whose name shares most of the topic's, if one alone does."""
        shared = {
            info: len(posixpath.commonpath(["/" + info, "/" + topic]).rstrip("/")) for info in self.infos
        }
        nearest = [info for info in shared if shared[info] == max(shared.values())]
        return nearest[0] if len(nearest) == 1 else None

    def _check_registered(self, colour: str, depth: str, is_named: bool) -> None:
        """Depth from another lens may have the colour's size, and would misplace every object."""
        if _REGISTERED.search(depth):
            return
        topics = {self._info_for(topic) for topic in (colour, depth)}
        infos = [self.infos[topic] for topic in topics if topic and is_calibrated(self.infos[topic])]
        frames = {self._frame(colour), self._frame(depth)} - {""}
        # Some drivers register the depth, and go on sending the depth camera's own camera_info.
        if len(infos) == 2 and not are_one_camera(*infos) and not (is_named and len(frames) == 1):
            raise self._error(
                f"has depth in {depth} that is not registered to {colour}: record aligned depth, or give "
                "a --colour-topic of the depth camera itself"
                + (". If it is registered all the same, name it with --depth-topic" * (len(frames) == 1))
            )
        if len(infos) < 2 and len(frames) == 2 and not is_named:
            raise self._error(
                f"has {depth} in another coordinate frame than {colour}: if it is registered to the colour "
                "all the same, name it with --depth-topic"
            )

    def _named(self, name: str | None, among: Iterable[str]) -> str | None:
        """A topic as the user gave it, with or without its first slash and its transport."""
        if name is None:
            return None
        for form in (str, lambda topic: _TRANSPORT.sub("", topic)):
            for topic in among:
                if form(topic).lstrip("/") == name.lstrip("/"):
                    return topic
        kind = "pictures" if among is self.images else "camera_info"
        raise self._error(f"has no topic {name} with {kind}")

    def _only(
        self, what: str, option: str, topics: Sequence[str], *preferences: Callable[[str], object]
    ) -> str:
        """The one topic that is left when each preference in turn has narrowed them down."""
        raw = {topic for topic in topics if not _TRANSPORT.search(topic)}
        topics = [topic for topic in topics if topic in raw or _TRANSPORT.sub("", topic) not in raw]
        for prefers in preferences:
            topics = [topic for topic in topics if prefers(topic)] or topics
        if len(topics) != 1:
            count = "several topics" if topics else "no topic"
            raise self._error(f"has {count} for {what}: name one with {option}")
        return topics[0]

    def _error(self, problem: str) -> InputError:
        names = ", ".join([*sorted(self.images), *sorted(self.infos), *sorted(self.others)])
        return InputError(f"{self.bag} {problem}. Its topics are: {names or 'none'}")


def _left_of(topic: str) -> str:
    return _RIGHT.sub(lambda found: _LEFT_OF[found[0]], _TRANSPORT.sub("", topic))
