"""`read_recording`: from files, folders and globs to the frames that they hold."""

import functools
import glob
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vitrail.batch.output.earlier_outputs import without_outputs
from vitrail.batch.video.reading import is_video
from vitrail.core.arguments import checked_keywords
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, files_in
from vitrail.core.suffixes import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from vitrail.depth.camera import Camera, Unit
from vitrail.robot.recordings import tum
from vitrail.robot.recordings.calibrations import CALIBRATION_SUFFIXES, Calibrated, calibration_near
from vitrail.robot.recordings.folders import FilePair, Partner, clip_of, named_clips, paired_clips, tum_clips
from vitrail.robot.recordings.frames import MAX_GAP, Clip, RecordedFrame, RecordingOptions
from vitrail.robot.recordings.names import by_place, recording_folder, role_of
from vitrail.robot.recordings.ros.bags import BAG_SUFFIXES, METADATA, bag_clip, is_bag_folder
from vitrail.robot.recordings.stereo_video import side_by_side_clip, video_clip

FRAME_SUFFIXES = PICTURE_SUFFIXES | {".npy", ".pfm"}
_LISTED_SUFFIXES = FRAME_SUFFIXES | VIDEO_SUFFIXES | BAG_SUFFIXES | {".txt", ".yaml"}


@checked_keywords
def read_recording(
    path: PathLike,
    *,
    camera: Camera | None = None,
    stereo: bool = False,
    stride: int = 1,
    side_by_side: bool = False,
    depth_unit: Unit | None = None,
    baseline_unit: Unit | None = None,
    max_disparity: int | None = None,
    min_disparity: int | None = None,
    colour_topic: str | None = None,
    depth_topic: str | None = None,
    right_topic: str | None = None,
    camera_topic: str | None = None,
    max_gap: float = MAX_GAP,
) -> Iterator[RecordedFrame]:
    """Read the frames of a recording of colour and depth, or of a stereo pair.

    Args:
        path: A folder of paired frames, or one picture of it; a side-by-side stereo video; a ROS bag, which
            needs the `ros` extra; or a folder or glob of any of these.
        camera: The calibration. By default it is the one that the recording holds.
        stereo: Take the two pictures, also where there is a depth map.
        stride: Take every so many frames.
        side_by_side: Take each picture as a stereo pair, as a video is.
        depth_unit: "m", "cm", "mm" or the metres in one step of the depth maps. By default the layout tells.
        baseline_unit: The unit of the baseline in the recording's calibration, as for `Camera.from_file`.
        max_disparity: For stereo pairs, as for `match_stereo`.
        min_disparity: The same.
        colour_topic: A bag's colour or left pictures. A topic need only be named where several could serve.
        depth_topic: Its depth, registered to the colour.
        right_topic: Its right pictures.
        camera_topic: The camera_info of its colour.
        max_gap: The most seconds between two pictures that are paired by time.

    Returns:
        The frames in order. Each is decoded only by its `rgbd` or `match`.

    >>> import cv2, numpy as np
    >>> os.mkdir("shelf")
    >>> cv2.imwrite("shelf/colour.png", np.zeros((48, 64, 3), np.uint8))
    True
    >>> cv2.imwrite("shelf/depth.png", np.full((48, 64), 1500, np.uint16))
    True
    >>> [frame.rgbd().depth.max().item() for frame in read_recording("shelf", camera=Camera(50, 50, 32, 24))]
    [1.5]
    """
    options = RecordingOptions(
        camera=camera,
        stereo=stereo,
        stride=stride,
        side_by_side=side_by_side,
        depth_unit=depth_unit,
        baseline_unit=baseline_unit,
        max_disparity=max_disparity,
        min_disparity=min_disparity,
        colour_topic=colour_topic,
        depth_topic=depth_topic,
        right_topic=right_topic,
        camera_topic=camera_topic,
        max_gap=max_gap,
    )
    return itertools.chain.from_iterable(clip.frames() for clip in clips_in([path], options))


def clips_in(inputs: Iterable[PathLike], options: RecordingOptions) -> list[Clip]:
    """The clips that files, folders and globs hold, once each. An input with none gives one that fails."""
    finder = _Finder(options)
    clips: dict[str, Clip] = {}
    for given in (os.fspath(entry) for entry in inputs):
        is_literal = os.path.lexists(given) or not glob.has_magic(given)
        names = [given] if is_literal else sorted(glob.glob(given, recursive=True))  # noqa: PTH207
        found = [clip for name in names for clip in finder.clips(Path(name))]
        for clip in _thinned(found, options.stride) or [Clip.failing(given, _why_nothing(given, options))]:
            clips.setdefault(os.path.abspath(clip.source), clip)  # noqa: PTH100 (no disk access)
    return list(clips.values())


def clips_of_pair(colour: Path, kind: Partner, partner: Path, options: RecordingOptions) -> list[Clip]:
    """The clips of two things that the user names as partners: two files, two folders or two videos."""
    given = Calibrated(lambda: options.camera)
    if colour.is_dir() and partner.is_dir():
        colours, partners = (_outside_outputs(each, FRAME_SUFFIXES) for each in (colour, partner))
        if len({file.parent for file in colours}) > 1:
            raise InputError(f"{colour} has subfolders: name the folder that holds the pictures themselves")
        clips = paired_clips(colours, kind, partners, colour.parent, colour.parent, options)
        message = f"no picture of {colour} has a file of its name in {partner}"
        return _thinned(clips, options.stride) or [Clip.failing(str(colour), message)]
    if kind == "right" and is_video(colour):
        return [video_clip(colour, partner, given, options)]
    return [clip_of(FilePair(colour, kind, partner), given, options)]


def is_recording(path: Path) -> bool:
    """Whether a path is one that can hold frames by itself, going by its name."""
    is_pattern = glob.has_magic(str(path)) and not path.exists()
    is_bag = path.suffix.lower() in BAG_SUFFIXES or path.name == METADATA
    return path.is_dir() or is_video(path) or is_bag or is_pattern


def is_calibration(path: Path) -> bool:
    """Whether a file's name is that of a calibration."""
    return path.suffix.lower() in CALIBRATION_SUFFIXES and not is_recording(path)


def are_left_and_right(first: Path, second: Path) -> bool:
    """Whether two inputs of `vitrail stereo` are the two sides of one recording, and not two recordings."""
    if not is_recording(first):
        are_both_left = role_of(first) == role_of(second) == "left"  # as from a shell's */left.png
        return not (is_recording(second) or is_calibration(second) or are_both_left)
    return role_of(first) == "left" and role_of(second) == "right"


class _Finder:
    """Looks through folders, each only once however many of its pictures are named."""

    def __init__(self, options: RecordingOptions) -> None:
        self._options = options
        self._beside = functools.cache(self._stills_by_source)

    def clips(self, path: Path) -> list[Clip]:
        options = self._options
        if path.is_dir():
            return self._in_folder(path)
        if not path.is_file():
            return []
        if path.name == METADATA and is_bag_folder(path.parent):
            return [bag_clip(path.parent, options)]
        if path.suffix.lower() in BAG_SUFFIXES:
            return [bag_clip(path, options)]
        if is_video(path):
            return [video_clip(path, None, calibration_near(path.parent, path.parent, options), options)]
        if options.side_by_side and path.suffix.lower() in PICTURE_SUFFIXES:
            return [side_by_side_clip(path, calibration_near(path.parent, path.parent, options), options)]
        clip = self._beside(recording_folder(path)).get(str(path))
        return [clip] if clip else []

    def _in_folder(self, root: Path) -> list[Clip]:
        options = self._options
        files = _outside_outputs(root, _LISTED_SUFFIXES)
        bags = [file.parent for file in files if file.name == METADATA and is_bag_folder(file.parent)]
        sequences = [
            file.parent for file in files if file.name == tum.COLOUR_LIST and tum.is_tum(file.parent)
        ]
        whole = {*bags, *sequences}
        files = [file for file in files if whole.isdisjoint(file.parents)]
        clips = [bag_clip(folder, options) for folder in bags]
        clips += [bag_clip(file, options) for file in files if file.suffix.lower() in BAG_SUFFIXES]
        if not options.stereo:
            clips += [clip for folder in sequences for clip in tum_clips(folder, root, options)]
        if options.side_by_side:
            pictures = (file for file in files if file.suffix.lower() in PICTURE_SUFFIXES)
            stills = [
                side_by_side_clip(file, calibration_near(file.parent, root, options), options)
                for file in pictures
            ]
        else:
            stills = named_clips(
                [file for file in files if file.suffix.lower() in FRAME_SUFFIXES], root, options
            )
        # A video beside a recording's own frames is a preview of them.
        with_stills = {recording_folder(Path(clip.source)) for clip in stills if not options.side_by_side}
        videos = [file for file in files if is_video(file) and file.parent not in with_stills]
        return clips + stills + self._videos(videos, root)

    def _videos(self, videos: Sequence[Path], root: Path) -> list[Clip]:
        """Those whose names say left and right are pairs, and the others are side by side."""
        pairs = [
            roles for roles in by_place(videos).values() if len(roles["left"]) == len(roles["right"]) == 1
        ]
        right_of = {roles["left"][0]: roles["right"][0] for roles in pairs}
        return [
            video_clip(
                video, right_of.get(video), calibration_near(video.parent, root, self._options), self._options
            )
            for video in videos
            if video not in right_of.values()
        ]

    def _stills_by_source(self, folder: Path) -> dict[str, Clip]:
        with warnings.catch_warnings(action="ignore"):  # The pictures that were not named are of no concern.
            if tum.is_tum(folder):
                clips = tum_clips(folder, folder, self._options)
            else:
                near = (file for pattern in ("[!.]*", "*/[!.]*") for file in sorted(folder.glob(pattern)))
                own = [file for file in near if file.suffix.lower() in FRAME_SUFFIXES]
                own = without_outputs(folder, [file for file in own if recording_folder(file) == folder])
                clips = named_clips(own, folder, self._options)
        return {clip.source: clip for clip in clips}


def _outside_outputs(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    return without_outputs(folder, files_in(folder, suffixes))


def _thinned(clips: Sequence[Clip], stride: int) -> list[Clip]:
    """Every so many of the clips that are single frames. Videos and bags thin their own."""
    stills = itertools.count()
    return [clip for clip in clips if not clip.is_still or next(stills) % stride == 0]


def _why_nothing(given: str, options: RecordingOptions) -> str:
    path = Path(given)
    if not path.exists():
        return f"{given} {'matches no frame' if glob.has_magic(given) else 'does not exist'}"
    pairs = "left and right" if options.stereo else "colour and depth, or left and right"
    if path.is_dir():
        return f"{given} holds no video, no ROS bag, and no files or folders that are named {pairs}"
    remedy = "give the right picture too" if options.stereo else "give --depth, --right or --disparity"
    return f"{given} has no partner beside it: {remedy}, or --side-by-side if it holds both pictures"
