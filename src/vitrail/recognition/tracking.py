"""Linking detections across the frames of a video, so that an object passed once is listed once."""

import bisect
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection, Detections
from vitrail.recognition.motion import MEMORY, Motion, Place, cheapest_links, place_around

# An object may go unseen this long, or for this many of the frames that are searched.
PATIENCE_SECONDS = 1.0
PATIENCE_FRAMES = 3
WHOLE = 0.95  # of an object's width and height that must lie in the frame for it to count as uncut


class Sighting(NamedTuple):
    """One detection in one frame.

    Attributes:
        frame: Its number, from 0.
        time: Its time in seconds, if it is a video's.
        detection: What was found in it.
    """

    frame: int
    time: float | None
    detection: Detection


class Track:
    """One object, through the frames in which it was found.

    Attributes:
        number: From 1, in order of appearance.
        first, last: Its first and last frames.
        sightings: In how many frames it was found.
    """

    def __init__(self, number: int, sighting: Sighting) -> None:
        self.number = number
        self.first = sighting.frame
        self.last = sighting.frame
        self.sightings = 0
        self._votes: Counter[str] = Counter()
        self._best: dict[str, Sighting] = {}

    @property
    def name(self) -> str:
        """The name with the most evidence over all frames. Near, sure sightings weigh most."""
        return self._votes.most_common(1)[0][0]

    @property
    def best(self) -> Sighting:
        """Under that name: whole rather than cut by the frame, then the surest, then the largest."""
        return self._best[self.name]

    def add(self, sighting: Sighting) -> None:
        """Count one more sighting."""
        found = sighting.detection
        self.last = sighting.frame
        self.sightings = self.sightings + 1
        self._votes[found.name] += round(found.confidence * float(place_around(found.corners).size) ** 2)
        self._best[found.name] = max(self._best.get(found.name, sighting), sighting, key=_quality)

    def __repr__(self) -> str:
        return f"<Track {self.number}: {self.name!r}, frames {self.first} to {self.last}>"


class Tracker:
    """Lists the objects of one video, frame by frame. `tracks` holds every object so far.

    Detections that were followed say which track they are on. Others are linked by their motion.
    """

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbered: dict[int, Track] = {}
        self._paths: list[_Path] = []
        self._updates = 0

    def update(self, found: Detections) -> list[int]:
        """Take the next frame's detections, and return the track number of each."""
        self._updates += 1
        frame = self._updates - 1 if found.frame is None else found.frame
        self._paths = [path for path in self._paths if path.is_alive(self._updates, found.time)]
        linked = self._linked(found, frame)
        numbers = []
        for index, detection in enumerate(found):
            sighting = Sighting(frame, found.time, detection)
            if detection.track is not None:
                track = self._track(detection.track, sighting)
            else:
                if index not in linked:
                    linked[index] = _Path(self._track(self._next_number, sighting))
                    self._paths.append(linked[index])
                linked[index].add(sighting, self._updates)
                track = linked[index].track
            track.add(sighting)
            numbers.append(track.number)
        return numbers

    @property
    def _next_number(self) -> int:
        return self.tracks[-1].number + 1 if self.tracks else 1

    def _track(self, number: int, sighting: Sighting) -> Track:
        if number not in self._numbered:
            self._numbered[number] = Track(number, sighting)
            bisect.insort(self.tracks, self._numbered[number], key=lambda track: track.number)
        return self._numbered[number]

    def _linked(self, found: Detections, frame: int) -> "dict[int, _Path]":
        if not (self._paths and found):
            return {}
        places = place_around(np.array([detection.corners for detection in found]))
        costs = np.array([path.costs(places, found.names, frame) for path in self._paths])
        return {index: self._paths[row] for index, row in cheapest_links(costs).items()}


@checked_keywords
def link(frames: Iterable[Detections]) -> list[Track]:
    """List the objects of one video, each once.

    Args:
        frames: The detections of its frames, in order. Those that were followed keep their `track`, and
            others are linked by their motion.

    Returns:
        A track for each object, in order of appearance.

    >>> import vitrail
    >>> from vitrail.drawing import samples
    >>> library = vitrail.Library({"window": samples.models()["window"]})
    >>> link(library.find_all(samples.scene()[:, shift:] for shift in (0, 10, 20)))
    [<Track 1: 'window', frames 0 to 2>]
    """
    tracker = Tracker()
    for found in frames:
        tracker.update(found)
    return tracker.tracks


class _Path:
    """The recent motion of a track that may yet go on."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self.last_update = 0
        self.motion = Motion()
        self.recent: deque[Sighting] = deque(maxlen=MEMORY)

    def add(self, sighting: Sighting, update: int) -> None:
        self.motion.add(sighting.frame, place_around(sighting.detection.corners))
        self.recent.append(sighting)
        self.last_update = update

    def is_alive(self, update: int, time: float | None) -> bool:
        seen = self.recent[-1].time
        lately = time is not None and seen is not None and time - seen <= PATIENCE_SECONDS
        return lately or update - self.last_update <= PATIENCE_FRAMES + 1

    def costs(self, places: Place, names: Sequence[str], frame: int) -> Array:
        known = {self.track.name, *(sighting.detection.name for sighting in self.recent)}
        return self.motion.costs(frame, places, np.array([name not in known for name in names]))


def _quality(sighting: Sighting) -> tuple[bool, float, float]:
    found = sighting.detection
    seen = found.xyxy[2:] - found.xyxy[:2]
    whole = np.ptp(found.outline, axis=0)
    return bool((seen >= WHOLE * whole).all()), round(found.confidence, 2), float(seen.prod())
