"""Following through a video file, whose key frames are searched ahead, on any core or worker."""

from collections import deque
from dataclasses import replace
from typing import Any

from vitrail.batch.inputs import WorkItem
from vitrail.core.image import as_rgb
from vitrail.core.parallel import usable_cores
from vitrail.recognition.detections import Detections
from vitrail.recognition.following.pursuit import Pursuit
from vitrail.recognition.following.schedule import Moment, SearchSchedule
from vitrail.recognition.options import Options
from vitrail.recognition.recogniser import Recogniser


class FileFollower:
    """The `Propagation` of finding. It takes a key frame's detections, and gives every frame's."""

    def __init__(self, recogniser: Recogniser, options: Options, jobs: int | None) -> None:
        self._schedule = SearchSchedule()
        self._pursuit = Pursuit(recogniser, replace(options, threads=jobs or usable_cores()), hindsight=True)
        self._moments: deque[Moment] = deque()
        self._unsettled: deque[WorkItem] = deque()

    def is_key(self, frame: WorkItem) -> bool:
        self._moments.append(self._schedule.next(as_rgb(frame.picture), frame.time or 0))
        return self._moments[-1].search

    def add(self, frame: WorkItem, value: Any) -> list[WorkItem]:
        seeds = Detections.from_dict(value) if isinstance(value, dict) else value or ()
        self._unsettled.append(frame)
        return self._settled(self._pursuit.add(as_rgb(frame.picture), self._moments.popleft(), seeds))

    def finish(self) -> list[WorkItem]:
        return self._settled(self._pursuit.finish())

    def _settled(self, results: list[Detections]) -> list[WorkItem]:
        return [replace(self._unsettled.popleft(), payload=found) for found in results]
