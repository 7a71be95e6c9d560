"""Linking detections across the frames of a video, so that an object passed once is listed once."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection, Detections

PATIENCE_SECONDS = (
    1.0  # An object may go unseen this long, or for this many of the frames that are looked at.
)
PATIENCE_FRAMES = 3
MEMORY = 4  # sightings from which motion is judged
# How far from its predicted place an object may be found, in its own sizes.
REACH = 1.0  # and further by the length of the predicted step, since speed changes
FIRST_REACH = 4.0  # while its motion is unknown
RENAMED_REACH = 0.5  # under another name, as look-alikes are while they are far away
MAX_GROWTH = 2.5  # of its size, either way, against the prediction
_NEVER = 1e6


class Sighting(NamedTuple):
    """One detection in one frame."""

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
        self.number, self.first, self.last, self.sightings = number, sighting.frame, sighting.frame, 0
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
        self.last, self.sightings = sighting.frame, self.sightings + 1
        self._votes[found.name] += round(found.confidence * _place(found)[2] ** 2)
        self._best[found.name] = max(self._best.get(found.name, sighting), sighting, key=_merit)

    def __repr__(self) -> str:
        return f"<Track {self.number}: {self.name!r}, frames {self.first} to {self.last}>"


class Tracker:
    """Links the detections of one video, frame by frame. `tracks` holds every object so far."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._paths: list[_Path] = []
        self._looks = 0

    def update(self, found: Detections) -> list[int]:
        """Take the next frame's detections, and return the track number of each."""
        self._looks += 1
        frame = self._looks - 1 if found.frame is None else found.frame
        self._paths = [path for path in self._paths if path.is_alive(self._looks, found.time)]
        linked, numbers = self._linked(found, frame), []
        for index, detection in enumerate(found):
            sighting = Sighting(frame, found.time, detection)
            if index not in linked:
                self.tracks.append(Track(len(self.tracks) + 1, sighting))
                linked[index] = _Path(self.tracks[-1])
                self._paths.append(linked[index])
            linked[index].add(sighting, self._looks)
            numbers.append(linked[index].track.number)
        return numbers

    def _linked(self, found: Detections, frame: int) -> "dict[int, _Path]":
        if not (self._paths and found):
            return {}
        from scipy.optimize import linear_sum_assignment

        costs = np.array([path.costs(found, frame) for path in self._paths])
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(index): self._paths[row] for row, index in pairs if costs[row, index] < _NEVER}


def link(frames: Iterable[Detections]) -> list[Track]:
    """The objects in one video, each once, from the detections of its frames in order."""
    tracker = Tracker()
    for found in frames:
        tracker.update(found)
    return tracker.tracks


class _Path:
    """The recent motion of a track that may yet go on."""

    def __init__(self, track: Track) -> None:
        self.track, self.look = track, 0
        self.recent: deque[Sighting] = deque(maxlen=MEMORY)

    def add(self, sighting: Sighting, look: int) -> None:
        self.track.add(sighting)
        self.recent.append(sighting)
        self.look = look

    def is_alive(self, look: int, time: float | None) -> bool:
        seen = self.recent[-1].time
        lately = time is not None and seen is not None and time - seen <= PATIENCE_SECONDS
        return lately or look - self.look <= PATIENCE_FRAMES + 1

    def predicted(self, frame: int) -> Array:
        """Centre and size. As a camera moves steadily, x / size, y / size and 1 / size change steadily."""
        old, new = self.recent[0], self.recent[-1]
        before, now = _place(old.detection), _place(new.detection)
        ahead = (frame - new.frame) / max(new.frame - old.frame, 1)
        growth = 1 / np.clip(1 + ahead * (1 - now[2] / before[2]), 1 / MAX_GROWTH, MAX_GROWTH)
        centre = now[:2] + ahead * (now[:2] - before[:2]) * growth * now[2] / before[2]
        return np.append(centre, now[2] * growth)

    def costs(self, found: Detections, frame: int) -> Array:
        expected, places = self.predicted(frame), np.array([_place(detection) for detection in found])
        last = _place(self.recent[-1].detection)
        size = np.maximum(places[:, 2], last[2])
        miss = np.linalg.norm(places[:, :2] - expected[:2], axis=1) / size
        growth = np.abs(np.log(places[:, 2] / expected[2]))
        known = {self.track.name, *(sighting.detection.name for sighting in self.recent)}
        renamed = np.array([name not in known for name in found.names])
        step = np.linalg.norm(expected[:2] - last[:2]) / size
        reach = FIRST_REACH if len(self.recent) == 1 else np.minimum(REACH + step, FIRST_REACH)
        near = (miss <= np.where(renamed, RENAMED_REACH, reach)) & (growth <= np.log(MAX_GROWTH))
        # Squares favour all moving alike; a new name costs more than any distance under the old one.
        return np.where(near, miss**2 + growth**2 + renamed * 2 * FIRST_REACH**2, _NEVER)


def _place(detection: Detection) -> Array:
    """The centre and size of the whole object, even where the frame cuts it."""
    low, high = detection.corners.min(0), detection.corners.max(0)
    return np.append((low + high) / 2, max(1.0, float((high - low).max())))


def _merit(sighting: Sighting) -> tuple[bool, float, float]:
    found = sighting.detection
    seen, whole = found.xyxy[2:] - found.xyxy[:2], np.ptp(found.outline, axis=0)
    return bool((seen >= 0.95 * whole).all()), round(found.confidence, 2), float(seen.prod())
