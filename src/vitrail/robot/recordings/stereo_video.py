"""Stereo pairs in video: side by side in one file, or in two."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

from vitrail.batch.video.reading import Video
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgb
from vitrail.robot.recordings.calibrations import Calibrated
from vitrail.robot.recordings.frames import Clip, RecordedFrame, RecordingOptions

LEFT, RIGHT = range(2)


def video_clip(path: Path, right: Path | None, calibrated: Calibrated, options: RecordingOptions) -> Clip:
    """The frames of a video whose left half is the left camera's, or of a left video and a right one."""

    def frames() -> Iterator[RecordedFrame]:
        camera = calibrated.camera()
        video = Video(path.absolute())
        others = Video(right.absolute()).frames(options.stride) if right else iter(())
        for frame, other in itertools.zip_longest(video.frames(options.stride), others):
            if right and (frame is None or other is None or frame.number != other.number):
                raise InputError(f"{path} and {right} do not have the same frames")
            pair = (frame.pixels, other.pixels) if right else _halves(frame.pixels, path)
            yield RecordedFrame(
                str(path),
                pair[LEFT],
                right=pair[RIGHT],
                camera=camera,
                options=options,
                number=frame.number,
                time=frame.time,
                share=video.share_at(frame.time),
            )

    return Clip(str(path), frames, others=(*filter(None, [right]), *calibrated.files))


def side_by_side_clip(path: Path, calibrated: Calibrated, options: RecordingOptions) -> Clip:
    """The one frame of a picture whose left half is the left camera's."""

    def frames() -> Iterator[RecordedFrame]:
        left, right = (functools.partial(_half, path.absolute(), side) for side in (LEFT, RIGHT))
        yield RecordedFrame(str(path), left, right=right, camera=calibrated.camera(), options=options)

    return Clip(str(path), frames, others=calibrated.files, is_still=True)


def _half(path: Path, side: int) -> Array:
    return _halves(as_rgb(path), path)[side]


def _halves(pixels: Array, path: Path) -> tuple[Array, Array]:
    middle, odd = divmod(pixels.shape[1], 2)
    if odd:
        raise InputError(
            f"{path} is {pixels.shape[1]} pixels wide, and so holds no two pictures side by side"
        )
    return pixels[:, :middle], pixels[:, middle:]
