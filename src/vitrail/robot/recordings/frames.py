"""What every kind of recording gives: frames that are decoded only when they are asked for their pixels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgb
from vitrail.depth.camera import Camera, Unit, metres_in
from vitrail.depth.inputs import as_disparity, as_metres, check_registered
from vitrail.depth.stereo.disparity import StereoMatch, match_stereo

Pixels: TypeAlias = Path | Array | Callable[[], Array]  # a file, an array, or what decodes one

MAX_GAP = 0.05  # seconds


@dataclass(frozen=True, kw_only=True)
class RecordingOptions:
    """How recordings are read. `read_recording` explains each field."""

    camera: Camera | None = None
    stereo: bool = False
    stride: int = 1
    side_by_side: bool = False
    depth_unit: Unit | None = None
    baseline_unit: Unit | None = None
    disparity_scale: float | None = None
    max_disparity: int | None = None
    min_disparity: int | None = None
    colour_topic: str | None = None
    depth_topic: str | None = None
    right_topic: str | None = None
    camera_topic: str | None = None
    max_gap: float = MAX_GAP

    def __post_init__(self) -> None:
        if self.stride < 1:
            raise InputError(f"stride is {self.stride}: give 1 for every frame, 2 for every other, and so on")
        if not self.max_gap >= 0:
            raise InputError(f"max_gap (--max-gap) is {self.max_gap}: give seconds, from 0 up")
        if self.depth_topic and self.right_topic:
            raise InputError("give a topic for depth or for the right camera, not both")
        for unit in self.depth_unit, self.baseline_unit:
            if unit is not None:
                metres_in(unit)


class Rgbd(NamedTuple):
    """A frame as `group` takes it.

    Attributes:
        colour: (h, w, 3) 8-bit RGB. Of a stereo pair, it is the rectified left picture.
        depth: (h, w) float32 metres. 0 and NaN are unknown.
        camera: The camera that both belong to.
    """

    colour: Array
    depth: Array
    camera: Camera

    @staticmethod
    def of_match(match: StereoMatch) -> "Rgbd":
        """A calibrated pair's left picture, with the depth of its measured pixels."""
        assert match.camera is not None
        return Rgbd(match.left, match.depth(measured_only=True), match.camera)


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    """One moment of a recording: a picture, with a depth map or a second picture.

    Attributes:
        source: The picture's file, or the video or bag.
        colour: The picture, or the left one, not yet decoded.
        depth: Its depth map, if it has one.
        right: Its right picture, if it has one.
        disparity: Its disparity map, if it has one.
        camera: The calibration that was given or recorded, if there is one.
        options: How it is read.
        number: Its number in a video or in a bag's colour topic, from 0.
        time: Seconds into a video, or the recorded timestamp, if there is one.
        share: How much of its video or bag is done with it.
    """

    source: str
    colour: Pixels = field(repr=False)
    depth: Pixels | None = field(default=None, repr=False)
    right: Pixels | None = field(default=None, repr=False)
    disparity: Path | None = field(default=None, repr=False)
    camera: Camera | None = field(default=None, repr=False)
    options: RecordingOptions = field(default=RecordingOptions(), repr=False)
    number: int | None = None
    time: float | None = None
    share: float = field(default=1.0, repr=False)

    @property
    def is_stereo(self) -> bool:
        """Whether its depth has to come from matching two pictures."""
        return self.depth is None and self.disparity is None

    def rgbd(self) -> Rgbd:
        """Decode the frame, and match it if it is a stereo pair.

        Returns:
            The colour, the depth in metres and the camera, in the order that `group` takes them.
        """
        if self.is_stereo:
            return Rgbd.of_match(self.match(needs_depth=True))
        camera = self.checked_camera()
        if isinstance(self.colour, Path) and isinstance(partner := self.disparity or self.depth, Path):
            check_registered(self.colour, partner)
        colour = as_rgb(_decoded(self.colour))
        if self.disparity is not None:
            disparity = as_disparity(self.disparity, colour.shape, self.options.disparity_scale)
            return Rgbd(colour, camera.depth(disparity), camera)
        assert self.depth is not None
        metres = as_metres(_decoded(self.depth), colour.shape, self.options.depth_unit, camera.depth_unit)
        return Rgbd(colour, metres, camera)

    def match(self, *, needs_depth: bool = False) -> StereoMatch:
        """Decode a stereo pair and match it.

        Args:
            needs_depth: Whether to refuse at once a pair whose baseline is not known.

        Returns:
            What `match_stereo` gives.
        """
        if self.right is None:
            raise InputError(f"{self.source} has a depth map, and no right picture to be matched with")
        if needs_depth:
            self.checked_camera()
        return match_stereo(
            _decoded(self.colour),
            _decoded(self.right),
            self.options.max_disparity,
            min_disparity=self.options.min_disparity,
            camera=self.camera,
        )

    def checked_camera(self) -> Camera:
        """The camera, or an error if the frame has none that can give it depth."""
        if self.camera is None:
            raise InputError(f"{self.source} comes with no calibration: give one as camera (--camera)")
        if self.is_stereo:
            self.camera.check_baseline()
        return self.camera


@dataclass(frozen=True)
class Clip:
    """The frames that one file stands for: a picture's one, or all those of a video or bag."""

    source: str  # that file, as the user would name it
    frames: Callable[[], Iterator[RecordedFrame]]
    name: str = ""  # for output files, where the file's own name says too little
    others: tuple[Path, ...] = ()  # the other files that its frames are read from
    is_still: bool = False

    @staticmethod
    def failing(source: str, message: str) -> "Clip":
        """A clip that fails in its turn, so that those after it are still read."""

        def frames() -> Iterator[RecordedFrame]:
            raise InputError(message)

        return Clip(source, frames)


def _decoded(pixels: Pixels) -> Path | Array:
    return pixels() if callable(pixels) else pixels
