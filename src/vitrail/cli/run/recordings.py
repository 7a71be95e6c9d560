"""What the commands that take recordings share: from their arguments to a job over frames with depth.

A command gives `job_over_frames` its inputs, and `job.batch` a task. The task gets its frame from `frame_of`.
The command takes its inputs as `*inputs`, so that the b of `--camera a b` can arrive among them.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NoReturn

from vitrail.batch.hashes import content_hash
from vitrail.batch.inputs import Outcome, WorkItem
from vitrail.cli.options import DepthSources, Running, StereoSources, calibration_files
from vitrail.cli.run.job import Job, job_over, printable
from vitrail.core.errors import InputError, VitrailError
from vitrail.depth.camera import METRES, Camera, metres_in
from vitrail.robot.recordings.folders import Partner
from vitrail.robot.recordings.frames import Clip, RecordedFrame, RecordingOptions
from vitrail.robot.recordings.reading import clips_in, clips_of_pair, is_calibration, is_recording
from vitrail.robot.recordings.ros.bags import METADATA


class ClipReader:
    """A batch's `Reader` of recordings. Each work item's payload is a `RecordedFrame`."""

    def __init__(self, clips: Sequence[Clip], options: RecordingOptions, calibration: Sequence[Path]) -> None:
        self._clips = {clip.source: clip for clip in clips}
        self._calibration = calibration
        self._settings = asdict(replace(options, camera=None, stride=1))
        self._hashes: dict[Path, str | None] = {}

    @property
    def sources(self) -> list[str]:
        """The files that stand for the frames, in order."""
        return list(self._clips)

    def others(self, source: str) -> list[Path]:
        """The other files that a source's frames are read from."""
        return [*self._calibration, *self._clips[source].others]

    def name(self, source: str) -> str:
        """What a source's output files are best called."""
        return self._clips[source].name

    def fingerprint(self, source: str) -> object:
        """All but the source's own bytes that its frames depend on."""
        for path in set(self.others(source)) - self._hashes.keys():
            self._hashes[path] = content_hash(path) if path.is_file() else None
        return self._settings, [self._hashes[path] for path in self.others(source)]

    def work_items(self, source: str) -> Iterator[WorkItem | Outcome]:
        """A source's frames. A failure comes last, as an outcome."""
        path = Path(source).absolute()
        try:
            for frame in self._clips[source].frames():
                if not self._settings["stereo"]:  # Here it is said once, and not for each frame of a video.
                    frame.checked_camera()
                yield WorkItem(source, path, frame.number, frame.time, frame.share, payload=frame)
        except (VitrailError, OSError) as error:
            yield Outcome(WorkItem(source, path), error=error)


@contextmanager
def job_over_frames(
    inputs: Sequence[str], out: Path | None, running: Running, sources: StereoSources
) -> Iterator[Job]:
    """Yield the job for a command's recordings, as `job_over` does for pictures.

    With `DepthSources` the frames have depth from any source, and with `StereoSources` they are stereo pairs.
    If there is only one frame or one file, what ends the job is raised, and leaves no new folder behind.
    """
    reader, clips = _reader(inputs, running, sources)
    if not any(Path(clip.source).is_file() for clip in clips):
        next(clips[0].frames())  # It says why.
    if isinstance(sources, DepthSources) and all(map(_is_uncalibrated_still, clips)):
        next(clips[0].frames()).checked_camera()
    with job_over(reader.sources, out, running, reader=reader) as job:

        def stop(message: str) -> NoReturn:
            raise InputError(message)

        if len(clips) == 1:
            job.on_failure = lambda message: stop(message) if _is_hopeless(job, clips[0]) else None
        yield job


def frame_of(item: WorkItem) -> RecordedFrame:
    """The frame of a work item of such a job."""
    assert isinstance(item.payload, RecordedFrame)
    return item.payload


def origin_of(item: WorkItem) -> dict[str, Any]:
    """The fields that say where a result came from. A ROS 2 bag goes by its folder."""
    source = Path(item.source)
    return item.origin | ({"source": str(source.parent)} if source.name == METADATA else {})


def place_of_frame(item: WorkItem) -> str:
    """A frame's file, and its number there if it has one."""
    return printable(origin_of(item)["source"]) + ("" if item.frame is None else f" frame {item.frame}")


def is_one_frame(job: Job) -> bool:
    """Whether a job is over one picture, and not over a sequence."""
    return len(job.files) == 1 and not is_recording(Path(job.files[0]))


def report_frames(job: Job, outcomes: Iterator[Outcome], name: str) -> None:
    """Print each outcome's `summary`. For a sequence, the rest of each is a line of the file of this name."""
    assert job.folder is not None
    if is_one_frame(job):
        for outcome in outcomes:
            print(*outcome.value["summary"], f"Wrote {job.folder.path / outcome.item.stem}.*", sep="\n")
        job.folder.retire([name])
        return
    with job.folder.writing(name) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        for outcome in outcomes:
            record = origin_of(outcome.item) | {"stem": outcome.item.stem} | outcome.value
            print(f"{place_of_frame(outcome.item)}: {record.pop('summary')[0]}")
            print(json.dumps(record), file=stream)


def _is_uncalibrated_still(clip: Clip) -> bool:
    with suppress(InputError, OSError):  # It fails in its turn.
        return clip.is_still and next(clip.frames()).camera is None
    return False


def _is_hopeless(job: Job, clip: Clip) -> bool:
    """One bad frame of a video or bag does not stop the others, but a file that gives none has failed."""
    return clip.is_still or not job.met_frames


def _reader(inputs: Sequence[str], running: Running, sources: StereoSources) -> tuple[ClipReader, list[Clip]]:
    given = asdict(sources)
    kinds: tuple[Partner, ...] = ("depth", "right", "disparity")
    partners = [(kind, given[kind]) for kind in kinds if given.get(kind)]
    if len(partners) > 1:
        raise InputError("give exactly one of --depth, --right and --disparity")
    if given.get("depth_unit") and partners and not given["depth"]:
        raise InputError("--depth-unit is the unit of --depth: for a stereo pair, use --baseline-unit")
    named = [name for name in inputs if not is_calibration(Path(name))][: 1 if partners else None]
    spare = [name for name in inputs if name not in named]
    calibration = calibration_files(sources.camera, tuple(map(Path, spare)))
    if not named:
        raise InputError("give a picture, a folder, a video or a bag")
    settings = {field.name: given[field.name] for field in fields(RecordingOptions) if field.name in given}
    settings |= {name: _unit_in(given.get(name)) for name in ("depth_unit", "baseline_unit")}
    unit = settings["baseline_unit"]
    settings["camera"] = Camera.from_file(*calibration, baseline_unit=unit) if calibration else None
    options = RecordingOptions(
        **settings, stereo=not isinstance(sources, DepthSources), stride=running.stride
    )
    clips = clips_of_pair(Path(named[0]), *partners[0], options) if partners else clips_in(named, options)
    return ClipReader(clips, options, calibration), clips


def _unit_in(text: str | None) -> float | None:
    """The metres in a unit that was typed as a name or a number."""
    if text is None:
        return None
    try:
        return metres_in(METRES.get(text) or float(text))
    except ValueError as error:
        raise InputError(f"a unit is m, cm, mm or a positive number of metres, not {text!r}") from error
