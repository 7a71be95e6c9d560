"""Options that several commands share. Nothing heavy is imported here, so that help stays quick."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Parameter

from vitrail.core.errors import InputError

# The b of `--camera a b` arrives as a spare argument. An option that took many would swallow the pictures.
SpareFile: TypeAlias = Annotated[Path, Parameter(show=False)]
Flag: TypeAlias = Annotated[bool, Parameter(negative=())]  # off unless it is given


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class Running:
    """How a batch is run.

    Args:
        stride: Take every so many frames of a video.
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


def calibration_files(camera: list[Path] | None, spare: tuple[Path, ...]) -> list[Path]:
    """The files of `--camera a b`, or of `--camera a --camera b`."""
    if spare and (not camera or len(camera) + len(spare) > 2):
        raise InputError(f"{spare[-1]} is one file too many")
    return [*(camera or ()), *spare]


RUNNING = Running()
SEARCHING = Searching()
DEMO_FOLDER = Path("vitrail-demo")
