"""Recordings that keep each frame in files of its own."""

import functools
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from vitrail.core.errors import InputError
from vitrail.depth.camera import Camera
from vitrail.robot.recordings import tum
from vitrail.robot.recordings.calibrations import (
    BOP_CAMERAS,
    BopCameras,
    Calibrated,
    calibration_in,
    calibration_near,
)
from vitrail.robot.recordings.frames import Clip, RecordedFrame, RecordingOptions
from vitrail.robot.recordings.names import Role, by_place, natural_order, rest_of
from vitrail.robot.recordings.timing import paired_by_time

Partner: TypeAlias = Literal["depth", "right", "disparity"]

_TIMESTAMP = re.compile(r"[0-9]+\.[0-9]+")  # seconds


class FilePair(NamedTuple):
    """A picture, and the file that gives it depth."""

    colour: Path
    kind: Partner
    partner: Path
    time: float | None = None


def clip_of(pair: FilePair, calibrated: Calibrated, options: RecordingOptions, name: str = "") -> Clip:
    """The clip of one frame."""

    def frames() -> Iterator[RecordedFrame]:
        for path in pair.colour, pair.partner:
            if not path.is_file():
                raise InputError(f"{path} does not exist, or is no file")
        partner = pair.partner.absolute()  # The workers of a cluster have another working folder.
        yield RecordedFrame(
            str(pair.colour),
            pair.colour.absolute(),
            depth=partner if pair.kind == "depth" else None,
            right=partner if pair.kind == "right" else None,
            disparity=partner if pair.kind == "disparity" else None,
            camera=calibrated.camera(),
            options=options,
            time=pair.time,
        )

    return Clip(str(pair.colour), frames, name, (pair.partner, *calibrated.files), is_still=True)


def tum_clips(folder: Path, root: Path, options: RecordingOptions) -> list[Clip]:
    """The frames of a sequence in TUM's layout."""
    try:
        colours, depths = (tum.timed_files(folder / name) for name in (tum.COLOUR_LIST, tum.DEPTH_LIST))
        default = tum.FREIBURG_CAMERA if tum.is_freiburg(folder) else None
    except InputError as error:
        return [Clip.failing(str(folder), str(error))]
    found = calibration_near(folder, root, options)

    def camera() -> Camera | None:
        given = found.camera() or default
        return given and replace(given, depth_unit=given.depth_unit or tum.DEPTH_UNIT)

    calibrated = Calibrated(camera, (*found.files, folder / tum.COLOUR_LIST))
    pairs = _by_time(colours, "depth", depths, options)
    if not pairs:
        gap = f"{options.max_gap:g} s"
        return [
            Clip.failing(str(folder), f"{folder} has no depth within {gap} of a picture: raise --max-gap")
        ]
    _tell_unpaired(folder, len(colours), len(pairs))
    return [clip_of(pair, calibrated, options, _name(folder, pair.colour.stem)) for pair in pairs]


def named_clips(files: Sequence[Path], root: Path, options: RecordingOptions) -> list[Clip]:
    """The frames among some files whose names, or whose folders' names, say what they are."""
    recordings: dict[Path, dict[Role, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for place, roles in by_place(files).items():
        for role, own in roles.items():
            recordings[place.folder][role] += own
    clips = []
    for folder in sorted(recordings, key=lambda folder: natural_order(str(folder))):
        roles = recordings[folder]
        has_depth = roles["depth"] and (roles["colour"] or not roles["right"])
        if roles["right"] and (options.stereo or not has_depth):
            clips += paired_clips(
                roles["left"] or roles["colour"], "right", roles["right"], folder, root, options
            )
        elif has_depth and not options.stereo:
            clips += paired_clips(
                roles["colour"] or roles["left"], "depth", roles["depth"], folder, root, options
            )
        else:
            _tell_unpaired(folder, len(roles["colour"] + roles["left"]), 0)
    return clips


def paired_clips(
    colours: Sequence[Path],
    kind: Partner,
    partners: Sequence[Path],
    folder: Path,
    root: Path,
    options: RecordingOptions,
) -> list[Clip]:
    """Pair one recording's files by name or, if their names are timestamps, by time."""
    clips = []
    if all(_TIMESTAMP.fullmatch(rest_of(file)) for file in (*colours, *partners)):
        first, second = (
            sorted((float(rest_of(file)), file) for file in each) for each in (colours, partners)
        )
        pairs = _by_time(first, kind, second, options)
    else:
        by_name = defaultdict(list)
        for partner in partners:
            by_name[rest_of(partner)].append(partner)
        pairs = []
        for colour in sorted(colours, key=lambda file: natural_order(file.name)):
            found = by_name[rest_of(colour)]
            if len(found) > 1:
                message = f"{colour} could go with {found[0]} or {found[1]}: move one of them away"
                clips.append(Clip.failing(str(colour), message))
            elif found:
                pairs.append(FilePair(colour, kind, found[0]))
    _tell_unpaired(folder, len(colours), len(pairs) + len(clips))
    common = calibration_near(folder, root, options)
    bop = BopCameras(folder / BOP_CAMERAS) if (folder / BOP_CAMERAS).is_file() else None
    for pair in pairs:
        calibrated = common
        if bop:
            calibrated = Calibrated(functools.partial(_bop_camera, bop, pair.colour, options), (bop.path,))
        elif not options.camera and (kitti := folder / "calib" / f"{pair.colour.stem}.txt").is_file():
            calibrated = calibration_in((kitti,), options)
        clips.append(clip_of(pair, calibrated, options, _name(folder, rest_of(pair.colour))))
    return clips


def _bop_camera(cameras: BopCameras, picture: Path, options: RecordingOptions) -> Camera:
    own = cameras.camera(picture)
    return replace(options.camera, depth_unit=own.depth_unit) if options.camera else own


def _by_time(
    colours: Sequence[tuple[float, Path]],
    kind: Partner,
    partners: Sequence[tuple[float, Path]],
    options: RecordingOptions,
) -> list[FilePair]:
    paired = paired_by_time(colours, partners, options.max_gap)
    return [FilePair(colour, kind, partner, time) for time, colour, partner in paired if partner]


def _name(folder: Path, rest: str) -> str:
    """Many recordings call their frames alike, so the folder's name comes first."""
    return "-".join(filter(None, (folder.resolve().name, rest)))


def _tell_unpaired(folder: Path, pictures: int, paired: int) -> None:
    if paired < pictures:
        message = (
            f"{folder}: passed over {pictures - paired:,} of {pictures:,} pictures, which have no partner"
        )
        warnings.warn(message, stacklevel=2)
