"""What thumbnails tell of a video: how the camera moves, where it cuts, and so which frames to search."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array

SEARCH_SECONDS = 0.334  # between two full searches, at most
SEARCH_FRAMES = 20  # the same, which bounds the frames that are held in slow motion
THUMBNAIL = (96, 64)  # width and height
SAMPLES = 4  # along each side of a thumbnail's pixel
MIN_RESPONSE = 0.2  # of phase correlation, below which its shift is noise
MAX_SHIFT = 0.4  # of the frame
CHANGE = 12  # grey levels
CUT_SHARE = 0.4  # of the pixels that must change so much at a cut
CUT_CORRELATION = 0.5  # above which two frames show one scene, in whatever light
_WINDOW = np.sqrt(cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F))


class Moment(NamedTuple):
    """One frame's place in its video."""

    time: float  # seconds
    step: float  # seconds since the frame before; 0 for the first
    camera: Array  # (2,) pixels by which the whole scene has moved since the first frame
    cut: bool  # whether a new shot begins
    search: bool  # whether it is a key frame, which gets a full search


class SearchSchedule:
    """Takes a video's frames in order. It knows nothing of objects, so searches can run ahead of them."""

    def __init__(self) -> None:
        self._last: Moment | None = None
        self._shape: tuple[int, ...] = ()
        self._thumbnail = np.zeros(0)
        self._searched = -math.inf
        self._unsearched = 0

    def next(self, picture: Array, time: float) -> Moment:
        """The moment of the next RGB frame."""
        thumbnail = _thumbnail_of(picture)
        step = 0.0 if self._last is None else time - self._last.time
        camera = np.zeros(2) if self._last is None else self._last.camera
        shift = _shift_between(self._thumbnail, thumbnail) if picture.shape == self._shape else None
        if shift is not None:
            camera = camera + shift * picture.shape[1::-1] / THUMBNAIL
        self._unsearched += 1
        overdue = time + step - self._searched > SEARCH_SECONDS or self._unsearched >= SEARCH_FRAMES
        self._last = Moment(time, step, camera, shift is None, shift is None or overdue)
        self._shape = picture.shape
        self._thumbnail = thumbnail
        if self._last.search:
            self._searched = time
            self._unsearched = 0
        return self._last


def _thumbnail_of(picture: Array) -> Array:
    samples = cv2.resize(picture, (SAMPLES * THUMBNAIL[0], SAMPLES * THUMBNAIL[1]))
    return cv2.resize(samples, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)


def _shift_between(before: Array, after: Array) -> Array | None:
    """How far the scene has moved between two thumbnails, or None if they show different scenes."""
    greys = [cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY) for thumbnail in (before, after)]
    first, second = ((grey - grey.mean()) * _WINDOW for grey in greys)
    peak, response = cv2.phaseCorrelate(first, second)
    shift = np.array(peak)
    plausible = bool((np.abs(shift) < np.multiply(MAX_SHIFT, THUMBNAIL)).all())
    if plausible and _is_one_scene(before, after, shift):
        return shift if response > MIN_RESPONSE else np.zeros(2)
    return np.zeros(2) if _is_one_scene(before, after, np.zeros(2)) else None


def _is_one_scene(before: Array, after: Array, shift: Array) -> bool:
    x, y = np.rint(shift).astype(int).tolist()
    width, height = THUMBNAIL
    old = before[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
    new = after[max(y, 0) : height - max(-y, 0), max(x, 0) : width - max(-x, 0)]
    steady = cv2.inRange(cv2.absdiff(old, new), np.zeros(3), np.full(3, float(CHANGE)))
    if cv2.countNonZero(steady) > (1 - CUT_SHARE) * steady.size:
        return True
    return bool(cv2.matchTemplate(new, old, cv2.TM_CCOEFF_NORMED)[0, 0] > CUT_CORRELATION)
