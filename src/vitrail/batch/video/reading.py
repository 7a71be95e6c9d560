"""The frames of videos and animations, as a player shows them."""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
from PIL import Image, ImageSequence

from vitrail.batch.video.containers import DAMAGED, inspect
from vitrail.batch.video.interlacing import without_combs
from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size, naming
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgb
from vitrail.core.suffixes import ANIMATION_SUFFIXES, VIDEO_SUFFIXES

USUAL_RATE = 25.0  # frames a second, where a file states none
UNTIMED_ANIMATION_SECONDS = 0.1  # for which browsers show a frame that states no duration

# OpenCV's `grab` fails in one way for three reasons: the end, a bad packet, and 4,096 packets of sound in a
# row. So reading goes on until it has failed this often, and once more for each frame that is still due.
PATIENCE = 200
MAX_PATIENCE = 20_000
MIN_PAUSE_SECONDS = 4.0  # of sound in those 4,096 packets, with several tracks of the shortest packets
DECODER_DELAY = 32  # frames by which a decoder may lag behind the packets that it was given
MAX_REORDERED = 4  # packets that a container may time after the last frame
EMPTY_PACKET_BYTES = 16  # A packet this short repeats a frame, and gives none.

_GREY_16 = cv2.VideoWriter.fourcc("Y", "1", "\0", "\x10")
_BLACKENING_OPENCV = ("4.13.", "4.14.", "5.0.")  # On Linux, these give black for interlaced frames.


class VideoFrame(NamedTuple):
    """One picture of a video."""

    number: int  # from 0, counting those that decode
    time: float  # seconds
    pixels: Array  # upright RGB, with square pixels


def is_video(path: Path) -> bool:
    """Whether a file is a video by its name, or a picture file that holds an animation."""
    if path.suffix.lower() not in ANIMATION_SUFFIXES:
        return path.suffix.lower() in VIDEO_SUFFIXES
    try:
        with naming(str(path)), Image.open(path, formats=["GIF", "PNG", "WEBP", "AVIF"]) as picture:
            return bool(getattr(picture, "is_animated", False))
    except InputError:  # It is named when it is read as a picture.
        return False


def open_video(path: Path) -> "Video | Animation":
    """A file for which `is_video` holds."""
    return Animation(path) if path.suffix.lower() in ANIMATION_SUFFIXES else Video(path)


class Animation:
    """An animated GIF, PNG, WebP or AVIF file, with the methods of `Video`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def share_at(self, time: float) -> float:
        """An animation does not state its length."""
        return 0.0

    def frames(self, stride: int = 1) -> Iterator[VideoFrame]:
        """Frames 0, stride, 2 * stride and so on."""
        time = 0.0
        with naming(str(self.path)), Image.open(self.path) as animation:
            check_size(*animation.size, name=str(self.path))
            for number, frame in enumerate(ImageSequence.Iterator(animation)):
                frame.load()
                if number % stride == 0:
                    yield VideoFrame(number, round(time, 4), as_rgb(frame))
                time += frame.info.get("duration", 0) / 1000 or UNTIMED_ANIMATION_SECONDS


class Video:
    """A video file, to be read once from its start.

    Attributes:
        rate: The frames a second that the file announces. Only the frames' own times are sure.
        length: The number of frames that the file announces, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._capture = _opened(path)
        self._container = inspect(path)
        stated = self._capture.get
        rate = stated(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate < math.inf else USUAL_RATE
        self.length = max(0, int(stated(cv2.CAP_PROP_FRAME_COUNT)))
        self._is_on_its_side = stated(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        shape = stated(cv2.CAP_PROP_SAR_NUM), stated(cv2.CAP_PROP_SAR_DEN)
        aspect = shape[0] / shape[1] if min(shape) > 0 else 1.0
        stretch = max(aspect, 1), max(1 / aspect, 1)  # The shorter side of a pixel keeps its size.
        self._stretch = stretch[::-1] if self._is_on_its_side else stretch
        width = round(stated(cv2.CAP_PROP_FRAME_WIDTH) * self._stretch[0])
        height = round(stated(cv2.CAP_PROP_FRAME_HEIGHT) * self._stretch[1])
        check_size(width, height, str(path))
        if stated(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16:  # As of a thermal camera: keep all its bits.
            self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def share_at(self, time: float) -> float:
        """How much of the video is done with the frame at this time, as far as the file tells."""
        return min(1.0, (time * self.rate + 1) / self.length) if self.length else 0.0

    def frames(self, stride: int = 1) -> Iterator[VideoFrame]:
        """Frames 0, stride, 2 * stride and so on. A damaged file gives all that decode, and then an error."""
        times: list[float] = []
        failures: list[int] = []  # for each failed read, the number of the next frame
        all_black = True
        try:
            for number, failed in enumerate(_grabs(self._capture, self.length)):  # Seeking is not exact.
                failures += [number] * failed
                stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                times.append(stated if not times or stated > times[-1] else times[-1] + 1 / self.rate)
                if number % stride == 0:
                    pixels = self._retrieved(number)
                    all_black = all_black and not pixels.any()
                    yield VideoFrame(number, round(times[-1], 4), pixels)
        finally:
            self._capture.release()
        if not times:
            raise InputError(f"{self.path} holds no frame that can be decoded: convert it to H.264")
        if all_black and sys.platform == "linux" and cv2.__version__.startswith(_BLACKENING_OPENCV):
            raise InputError(
                f"{self.path} came out black, as interlaced video does under OpenCV {cv2.__version__}: "
                "install OpenCV 5.1 or later"
            )
        lost_frames = _is_unexplained(failures, times) or self._has_packets_after(times[-1])
        if fault := self._container.fault or (DAMAGED if lost_frames else None):
            raise InputError(f"{self.path} {fault}: {len(times):,} of its frames could be decoded")

    def _retrieved(self, number: int) -> Array:
        decoded, stored = self._capture.retrieve()
        if not decoded:
            raise InputError(f"{self.path} is damaged at frame {number}")
        rgb = without_combs(as_rgb(stored) if stored.ndim == 2 else cv2.cvtColor(stored, cv2.COLOR_BGR2RGB))
        if (
            self._container.mirrored
        ):  # OpenCV has turned the x axis into place, so the y axis is left to flip.
            rgb = cv2.flip(rgb, 1 if self._is_on_its_side else 0)
        if self._stretch != (1, 1):
            rgb = cv2.resize(rgb, None, None, *self._stretch, cv2.INTER_CUBIC)
        return rgb

    def _has_packets_after(self, last_time: float) -> bool:
        """Whether the end is damaged. Sound may outlast the frames, and a trimmed clip hides some packets."""
        if last_time * self.rate + MAX_REORDERED >= self.length - 1:
            return False
        packets = _opened(self.path)
        packets.set(cv2.CAP_PROP_FORMAT, -1)
        late = 0
        for _ in _grabs(packets, self.length):
            time = packets.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if last_time + 1 / self.rate < time < self._container.seconds:
                late += packets.retrieve()[1].size > EMPTY_PACKET_BYTES
        return late > MAX_REORDERED


def _grabs(capture: cv2.VideoCapture, announced: int) -> Iterator[int]:
    """Grab each frame, and yield how many reads failed just before it."""
    for number in itertools.count():
        patience = min(PATIENCE + max(0, announced - number), MAX_PATIENCE)
        failed = next((attempt for attempt in range(patience) if capture.grab()), None)
        if failed is None:
            return
        yield failed


def _is_unexplained(failures: Sequence[int], times: Sequence[float]) -> bool:
    """Whether any read failed other than in a pause of the picture, while the sound went on."""
    excuses: dict[int, int] = {}  # how many are left of each gap, by the frame that ends it
    for failure in failures:
        if (
            failure == 0 and times[0] <= 0
        ):  # The sound began long before the picture, and no frame is missing.
            continue
        for number in range(failure, min(failure + DECODER_DELAY, len(times))):
            gap = times[number] - times[max(number - 1, 0)]
            if excuses.setdefault(number, int(gap // MIN_PAUSE_SECONDS)) > 0:
                excuses[number] -= 1
                break
        else:
            return True
    return False


def _opened(path: Path) -> cv2.VideoCapture:
    try:
        path.open("rb").close()
        name = str(path.absolute()).encode().decode()  # FFmpeg would take a relative "a:b.mp4" for a URL.
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} has a name that is not UTF-8, which the decoder needs: rename it"
        ) from error
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(f"{path} is not a known video format, or is cut off")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture
