"""Options that several commands share. Nothing heavy is imported here, so that help stays quick."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Parameter

from vitrail.core.errors import InputError

Flag: TypeAlias = Annotated[bool, Parameter(negative=())]  # off unless it is given
Corners: TypeAlias = tuple[float, float, float, float, float, float]  # of a box in space


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class Running:
    """How a batch is run.

    Args:
        stride: Take every so many frames of a video or recording.
        dpi: The pixels to an inch at which PDF pages are drawn. The default is 200, or less for a huge page.
        jobs: How many cores to use. The default is all.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
    """

    stride: int = 1
    dpi: float | None = None
    jobs: int | None = None
    scheduler: str | None = None


@Parameter(name="*", group="Searching")
@dataclass(frozen=True, kw_only=True)
class Searching:
    """What counts as a detection.

    Args:
        min_confidence: The least confidence, from 0 to 1. The default suits any library.
        max_angle: How far from upright an object may be turned, in degrees.
        min_size: The least length of an object, in pixels.
        max_size: The greatest length of an object, in pixels.
        scale: Scene pixels to one pixel of each model's picture: one number, or the least and the greatest.
        rigid: Objects face the camera: a pose is a shift, a rotation and a scale, with no slant.
        mirror: Find mirror images too.
        area: Search only within this box: X0 Y0 X1 Y1.
        colour: Whether an object must have its model's colours.
    """

    min_confidence: float | None = None
    max_angle: float | None = None
    min_size: float | None = None
    max_size: float | None = None
    scale: Annotated[tuple[float, ...] | None, Parameter(consume_multiple=(1, 2))] = None
    rigid: Flag = False
    mirror: Flag = False
    area: tuple[float, float, float, float] | None = None
    colour: bool = True

    def given(self) -> dict[str, Any]:
        """As the keywords of `Library.find`."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        if self.scale and len(self.scale) == 1:
            options["scale"] = self.scale[0]
        return options


@Parameter(name="*", group="Recordings")
@dataclass(frozen=True, kw_only=True)
class StereoSources:
    """Where stereo pairs and their calibration come from.

    Args:
        camera: One or two calibration files. By default, the calibration that the recording holds.
        right: The right picture, folder or video that goes with the one input.
        side_by_side: Each picture holds the left and the right one, as a video does.
        baseline_unit: The unit of the calibration's baseline: m, cm, mm or a number of metres.
        max_disparity: The greatest disparity in pixels. By default it is found from each pair.
        min_disparity: The least, 0 by default. Give a negative one for cameras that converge.
        colour_topic: A bag's colour or left pictures. A topic need only be named where several could serve.
        right_topic: A bag's right pictures.
        camera_topic: The camera_info of a bag's colour or left pictures.
        max_gap: The most seconds between two pictures that are paired by time.
    """

    camera: list[Path] | None = None
    right: Path | None = None
    side_by_side: Flag = False
    baseline_unit: str | None = None
    max_disparity: int | None = None
    min_disparity: int | None = None
    colour_topic: str | None = None
    right_topic: str | None = None
    camera_topic: str | None = None
    max_gap: float = 0.05


@Parameter(name="*", group="Recordings")
@dataclass(frozen=True, kw_only=True)
class DepthSources(StereoSources):
    """Where depth comes from: a stereo pair, or one of these.

    Args:
        depth: The depth map, or folder of them, that goes with the one input: 16-bit PNG, TIFF, PFM or .npy.
        disparity: Your own disparity map, in one of the formats of --depth.
        depth_unit: m, cm, mm or a number of metres. If the recording states none, floats are m, integers mm.
        disparity_scale: What the stored disparities were multiplied by, such as 256 for KITTI.
        depth_topic: A bag's depth, registered to its colour.
    """

    depth: Path | None = None
    disparity: Path | None = None
    depth_unit: str | None = None
    disparity_scale: float | None = None
    depth_topic: str | None = None


def calibration_files(camera: list[Path] | None, spare: tuple[Path, ...]) -> list[Path]:
    """The files of `--camera a b` or `--camera a --camera b`. An option of many would swallow the inputs."""
    if spare and (not camera or len(camera) + len(spare) > 2):
        raise InputError(f"{spare[-1]} is one file too many")
    return [*(camera or ()), *spare]


RUNNING = Running()
STEREO_SOURCES = StereoSources()
DEPTH_SOURCES = DepthSources()
SEARCHING = Searching()
DEMO_FOLDER = Path("vitrail-demo")
