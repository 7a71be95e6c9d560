"""Video that a browser plays: VP9 in MP4."""

import itertools
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from vitrail.batch.video.mp4 import set_durations
from vitrail.batch.video.reading import USUAL_RATE
from vitrail.core.arrays import Array
from vitrail.core.errors import VitrailError
from vitrail.core.image import shrunk

MAX_SIDE = 1280  # Pixels. VP9 is slow to encode, and OpenCV offers none of its presets.
RATE_FACTOR = 42  # From 0 to 63. At OpenCV's own bit rate, noise is kept, in nearly thrice the time.
# OpenCV 4 cannot be told.
_QUALITY = [cv2.VIDEOWRITER_PROP_CRF, RATE_FACTOR] if hasattr(cv2, "VIDEOWRITER_PROP_CRF") else []


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[Array, float], None]]:
    """Yield what adds an RGB frame at a time in seconds. All take the first's size, within the limit."""
    writer = cv2.VideoWriter()
    size = (0, 0)
    times: list[float] = []

    def add(rgb: Array, time: float) -> None:
        nonlocal size
        rgb = shrunk(rgb, MAX_SIDE)
        if not times:
            size = rgb.shape[1] + rgb.shape[1] % 2, rgb.shape[0] + rgb.shape[0] % 2  # as the codec needs
            writer.open(
                str(path.absolute()),
                cv2.CAP_FFMPEG,
                cv2.VideoWriter.fourcc(*"vp09"),
                USUAL_RATE,
                size,
                _QUALITY,
            )
        writer.write(cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR))
        times.append(time)

    try:
        yield add
    finally:
        writer.release()
    # OpenCV reports no failure to write.
    if cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != len(times):
        raise VitrailError(
            f"a video could not be written in {path.parent}: the disk is full, or this OpenCV has no VP9. "
            "--no-annotate does without it"
        )
    durations = [later - earlier for earlier, later in itertools.pairwise(times)]
    set_durations(path, [*durations, statistics.median(durations or [1 / USUAL_RATE])])
