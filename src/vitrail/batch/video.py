"""Video files, through the FFmpeg that OpenCV carries."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2

from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.image import shrunk
from vitrail.core.suffixes import VIDEO_SUFFIXES

USUAL_RATE = 25.0  # frames a second, where a file states none
# These count their frames, if roughly in fragmented files. Others state a duration, which sound may outlast.
_COUNTING = frozenset({".3gp", ".avi", ".m4v", ".mov", ".mp4"})
_WHOLE_SHARE = 0.98
_MAX_WRITTEN_SIDE = 8190  # pixels
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


class VideoFrame(NamedTuple):
    """One picture of a video."""

    number: int  # from 0
    time: float  # seconds
    pixels: Array  # upright RGB


def is_video(path: Path) -> bool:
    """Whether a file's name says that it is a video."""
    return path.suffix.lower() in VIDEO_SUFFIXES


class Video:
    """A video file, to be read once from its start.

    Attributes:
        rate: Frames a second.
        length: The number of frames that the file announces, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._capture = _opened(path)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate < math.inf else USUAL_RATE
        self.length = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        width, height = (
            self._capture.get(key) for key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        check_size(int(width), int(height), str(path))

    def share_at(self, time: float) -> float:
        """How much of the video is done with the frame at this time, as far as the file tells."""
        return min(1.0, (time * self.rate + 1) / self.length) if self.length else 0.0

    def frames(self, stride: int = 1) -> Iterator[VideoFrame]:
        """Frames 0, stride, 2 * stride and so on. A cut-off file gives those that it has, then an error."""
        capture = self._capture
        time = 0.0
        try:
            for number in itertools.count():  # Seeking is not exact in every codec.
                if not capture.grab():
                    break
                stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time = stated if stated > time or number == 0 else time + 1 / self.rate
                if number % stride == 0:
                    decoded, bgr = capture.retrieve()
                    if not decoded:
                        raise InputError(f"{self.path} is damaged at frame {number}")
                    yield VideoFrame(number, round(time, 4), cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        finally:
            capture.release()
        if number == 0:
            raise InputError(f"{self.path} holds no frame that can be decoded: convert it to H.264")
        if self._falls_short(number, time):
            raise InputError(
                f"{self.path} is cut off or damaged: it ends after {number} of {self.length} frames"
            )

    def _falls_short(self, frames: int, time: float) -> bool:
        expected = _WHOLE_SHARE * self.length - 2
        if max(frames, time * self.rate) >= expected:
            return False
        if self.path.suffix.lower() not in _COUNTING:
            return self.path.stat().st_size < _matroska_bytes(self.path)
        # A clip trimmed without re-encoding counts frames that it holds and does not show.
        packets = _opened(self.path)
        packets.set(cv2.CAP_PROP_FORMAT, -1)
        return sum(iter(packets.grab, False)) < expected


@contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[Array], None]]:
    """Yield what adds an RGB frame to an MPEG-4 file. All frames take the first's size, within its limit."""
    writer = cv2.VideoWriter()
    size = (0, 0)
    written = 0
    rate = float(f"{min(max(rate, 0.01), 1000):.4g}")  # The codec holds it as a fraction of 16-bit numbers.

    def add(rgb: Array) -> None:
        nonlocal size, written
        rgb = shrunk(rgb, _MAX_WRITTEN_SIDE)
        if not written:
            size = rgb.shape[1] + rgb.shape[1] % 2, rgb.shape[0] + rgb.shape[0] % 2  # as the codec needs
            writer.open(str(path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
        writer.write(cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR))
        written += 1

    try:
        yield add
    finally:
        writer.release()
    # OpenCV reports no failure to write.
    if cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != written:
        raise VitrailError(f"a video could not be written in {path.parent}: is the disk full?")


def _matroska_bytes(path: Path) -> int:
    """The size that an MKV or WebM file states for itself; 0 for a live recording, or another format."""
    with path.open("rb") as stream:
        before, segment, rest = stream.read(128).partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    length = 9 - rest[0].bit_length()  # Leading zeros say how many bytes the number has.
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(rest[:length]) & unknown
    return 0 if size == unknown else len(before + segment) + length + size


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
