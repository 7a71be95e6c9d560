"""Following objects through live frames."""

import math
import time as clock
from dataclasses import replace
from numbers import Real

from vitrail.core.arguments import checked_keywords
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.recognition.detections import Detections
from vitrail.recognition.following.pursuit import LEAST_CONFIDENCE, Pursuit, can_follow, seed_options
from vitrail.recognition.following.schedule import SearchSchedule
from vitrail.recognition.library import Library
from vitrail.recognition.options import DEFAULT_CONFIDENCE, Box, Options, Scale, window_of
from vitrail.recognition.tracking import Track, Tracker

USUAL_STEP = 1 / 30  # seconds between frames that come without a time


class Follower:
    """Follows a library's objects through the frames of one camera or screen, one frame at a time.

    Each known object is aligned from its predicted pose. Three times a second, and after a cut, a frame also
    gets a full search. An object is reported from the third frame that bears it out, and sooner if frames are
    far apart.

    Args:
        library: What to look for.
        min_confidence: What an object must reach over several frames, from 0.05 to 1.
        max_angle, min_size, max_size, scale, rigid, mirror, area, colour, threads: As in `Library.find`.

    >>> from vitrail.drawing import samples
    >>> follower = Follower(Library({"window": samples.models()["window"]}))
    >>> for number in range(5):
    ...     found = follower.update(samples.scene()[:, 4 * number :][:, :280], time=number / 30)
    >>> [(item.name, item.track, round(item.centre[0])) for item in found]
    [('window', 1, 204)]
    >>> follower.tracks
    [<Track 1: 'window', frames 2 to 4>]
    """

    @checked_keywords
    def __init__(
        self,
        library: Library,
        *,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        scale: Scale | None = None,
        rigid: bool = False,
        mirror: bool = False,
        area: Box | None = None,
        colour: bool = True,
        threads: int | None = None,
    ) -> None:
        self._options = Options.among(locals() | {"regions": None, "method": None})
        if not isinstance(library, Library):
            raise InputError(f"a Follower takes a vitrail.Library, not {type(library).__name__}")
        if not can_follow(self._options):
            raise InputError(
                f"min_confidence is {min_confidence}: following needs {LEAST_CONFIDENCE} or more"
            )
        self._recogniser = library.recogniser
        self._schedule = SearchSchedule()
        self._pursuit = Pursuit(self._recogniser, self._options, hindsight=False)
        self._tracker = Tracker()
        self._frames = 0
        self._time = -math.inf
        self._idle_since = 0.0

    @property
    def tracks(self) -> list[Track]:
        """Every object so far, in order of appearance."""
        return list(self._tracker.tracks)

    @checked_keywords
    def update(self, frame: ImageLike, time: float | None = None) -> Detections:
        """Take the next frame.

        Args:
            frame: An RGB array, a Pillow image or a path. It is copied, so its memory may be used again.
            time: When it was taken, in seconds on any clock. Without it, a frame comes 1/30 s after the last,
                or as much later as you paused between the two calls.

        Returns:
            The objects in it, each with its `track`.
        """
        picture = as_rgb(frame).copy()
        window_of(self._options.area, picture)  # A frame that is refused must leave no trace.
        self._time = self._next_time(time)
        moment = self._schedule.next(picture, self._time)
        seeds = self._recogniser.find(picture, seed_options(self._options)) if moment.search else ()
        (found,) = self._pursuit.add(picture, moment, seeds)
        found = replace(found, frame=self._frames, time=self._time)
        self._tracker.update(found)
        self._frames += 1
        self._idle_since = clock.monotonic()
        return replace(found, picture=picture)

    def _next_time(self, given: float | None) -> float:
        if given is None:
            return self._time + max(USUAL_STEP, clock.monotonic() - self._idle_since) if self._frames else 0.0
        if not (isinstance(given, Real) and self._time < float(given) < math.inf):
            raise InputError(f"time is {given!r}: give seconds, later than those of the frame before")
        return float(given)
