"""Linking detections across the frames of a video, so that an object passed once is listed once."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.recognition.detections import Detection, Detections

# An object may go unseen this long, or for this many of the frames that are searched.
PATIENCE_SECONDS = 1.0
PATIENCE_FRAMES = 3
MEMORY = 4  # sightings from which motion is judged
# How far from its predicted place an object may be found, in its own sizes.
REACH = 1.0  # and further by the length of the predicted step, since speed changes
FIRST_REACH = 4.0  # while its motion is unknown
RENAMED_REACH = 0.5  # under another name, as look-alikes are while they are far away
MAX_GROWTH = 2.5  # of its size, either way, against the prediction
WHOLE = 0.95  # of an object's width and height that must lie in the frame for it to count as uncut
_NEVER = 1e6  # the cost of a link that is not allowed


class Place(NamedTuple):
    """Where whole objects are, even those that the frame cuts: one, or one a row."""

    centre: Array
    size: Array  # pixels along the longer side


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
        self._votes[found.name] += round(found.confidence * float(_place(found.corners).size) ** 2)
        self._best[found.name] = max(self._best.get(found.name, sighting), sighting, key=_quality)

    def __repr__(self) -> str:
        return f"<Track {self.number}: {self.name!r}, frames {self.first} to {self.last}>"


class Tracker:
    """Links the detections of one video, frame by frame. `tracks` holds every object so far."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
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
            if index not in linked:
                self.tracks.append(Track(len(self.tracks) + 1, sighting))
                linked[index] = _Path(self.tracks[-1])
                self._paths.append(linked[index])
            linked[index].add(sighting, self._updates)
            numbers.append(linked[index].track.number)
        return numbers

    def _linked(self, found: Detections, frame: int) -> "dict[int, _Path]":
        if not (self._paths and found):
            return {}
        from scipy.optimize import linear_sum_assignment

        places = _place(np.array([detection.corners for detection in found]))
        names = found.names
        costs = np.array([path.costs(places, names, frame) for path in self._paths])
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(index): self._paths[row] for row, index in pairs if costs[row, index] < _NEVER}


@checked_keywords
def link(frames: Iterable[Detections]) -> list[Track]:
    """List the objects of one video, each once.

    Args:
        frames: The detections of its frames, in order.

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
        self.recent: deque[Sighting] = deque(maxlen=MEMORY)

    def add(self, sighting: Sighting, update: int) -> None:
        self.track.add(sighting)
        self.recent.append(sighting)
        self.last_update = update

    def is_alive(self, update: int, time: float | None) -> bool:
        seen = self.recent[-1].time
        lately = time is not None and seen is not None and time - seen <= PATIENCE_SECONDS
        return lately or update - self.last_update <= PATIENCE_FRAMES + 1

    def predicted(self, frame: int) -> Place:
        """As a camera moves steadily, x / size, y / size and 1 / size change steadily."""
        old = self.recent[0]
        new = self.recent[-1]
        before = _place(old.detection.corners)
        now = _place(new.detection.corners)
        ahead = (frame - new.frame) / max(new.frame - old.frame, 1)
        growth = 1 / np.clip(1 + ahead * (1 - now.size / before.size), 1 / MAX_GROWTH, MAX_GROWTH)
        centre = now.centre + ahead * (now.centre - before.centre) * growth * now.size / before.size
        return Place(centre, now.size * growth)

    def costs(self, places: Place, names: Sequence[str], frame: int) -> Array:
        expected = self.predicted(frame)
        last = _place(self.recent[-1].detection.corners)
        size = np.maximum(places.size, last.size)
        miss = np.linalg.norm(places.centre - expected.centre, axis=1) / size
        growth = np.abs(np.log(places.size / expected.size))
        known = {self.track.name, *(sighting.detection.name for sighting in self.recent)}
        renamed = np.array([name not in known for name in names])
        step = np.linalg.norm(expected.centre - last.centre) / size
        reach = FIRST_REACH if len(self.recent) == 1 else np.minimum(REACH + step, FIRST_REACH)
        near = (miss <= np.where(renamed, RENAMED_REACH, reach)) & (growth <= np.log(MAX_GROWTH))
        # Squares favour all moving alike; a new name costs more than any distance under the old one.
        return np.where(near, miss**2 + growth**2 + renamed * 2 * FIRST_REACH**2, _NEVER)


def _place(corners: Array) -> Place:
    """The place of (..., 4, 2) corners."""
    low = corners.min(axis=-2)
    high = corners.max(axis=-2)
    return Place((low + high) / 2, np.maximum(1.0, (high - low).max(axis=-1)))


def _quality(sighting: Sighting) -> tuple[bool, float, float]:
    found = sighting.detection
    seen = found.xyxy[2:] - found.xyxy[:2]
    whole = np.ptp(found.outline, axis=0)
    return bool((seen >= WHOLE * whole).all()), round(found.confidence, 2), float(seen.prod())
