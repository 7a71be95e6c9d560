"""Video that a browser plays: AV1 in MP4.

Of the codecs that browsers play, OpenCV's wheels write only VP8 and VP9, and offer none of their fast modes.
Pillow's encoder for animated AVIF does, and is over ten times faster. So each run of frames is encoded as one
such animation, and their frames are moved into one MP4 file.
"""

import io
import itertools
import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
from PIL import Image, features

from vitrail.batch.video.mp4 import Mp4Writer, Samples, samples_of
from vitrail.batch.video.reading import USUAL_RATE
from vitrail.core.arrays import Array
from vitrail.core.errors import VitrailError
from vitrail.core.image import shrunk
from vitrail.core.parallel import usable_cores

MAX_SIDE = 1280  # pixels
RUN_FRAMES = 30  # that are encoded together. Each run starts with a key frame.
MAX_THREADS = 3  # Each holds a run, and more would wait for the decoder.
QUALITY = 60  # from 0 to 100
# libaom's fastest mode for live video, without a filter and three statistics that cost more than they give.
_FASTEST = {
    "cpu-used": "11",
    "tune": "psnr",
    "enable-cdef": "0",
    **{f"{kind}-cost-upd-freq": "3" for kind in ("coeff", "mode", "mv")},
}


@contextmanager
def writing_video(path: Path, threads: int | None = None) -> Iterator[Callable[[Array, float], None]]:
    """Yield what adds an RGB frame at a time in seconds. All take the first's size, within the limit."""
    if not features.check("avif"):
        raise VitrailError("this Pillow cannot write video: install it with pip, or pass --no-annotate")
    threads = min(threads or usable_cores(), MAX_THREADS)
    size = (0, 0)
    times: list[float] = []
    run: list[Image.Image] = []
    encoding: deque[Future[Samples]] = deque()

    def flush(unfinished: int) -> None:
        if run:
            encoding.append(pool.submit(_encoded, run.copy()))
            run.clear()
        while len(encoding) > unfinished:
            writer.add(encoding.popleft().result())

    def add(rgb: Array, time: float) -> None:
        nonlocal size
        rgb = shrunk(rgb, MAX_SIDE)
        if not times:
            size = rgb.shape[1] + rgb.shape[1] % 2, rgb.shape[0] + rgb.shape[0] % 2  # as players need
        run.append(Image.fromarray(cv2.resize(rgb, size)))
        times.append(time)
        if len(run) == RUN_FRAMES:
            flush(threads)

    try:
        with path.open("wb") as stream, ThreadPoolExecutor(threads) as pool:
            writer = Mp4Writer(stream)
            yield add
            flush(0)
            durations = [later - earlier for earlier, later in itertools.pairwise(times)]
            writer.finish(size, [*durations, statistics.median(durations or [1 / USUAL_RATE])])
    except OSError as error:
        raise VitrailError(f"a video could not be written in {path.parent}: {error}") from error


def _encoded(frames: Sequence[Image.Image]) -> Samples:
    first, *others = frames
    stream = io.BytesIO()
    first.save(
        stream,
        "AVIF",
        save_all=True,
        append_images=others or [first],  # One frame alone would be a still picture.
        codec="aom",
        quality=QUALITY,
        speed=10,
        advanced=_FASTEST,
        range="limited",
        max_threads=1,
        autotiling=False,
    )
    samples = samples_of(stream)
    return samples._replace(frames=samples.frames[: len(frames)])
