"""`vitrail stereo`."""

from pathlib import Path

from vitrail.cli.options import SpareFile, calibration_files
from vitrail.cli.run.compiling import announce_compilation


def stereo(
    left: Path,
    right: Path,
    /,
    *spare: SpareFile,
    out: Path,
    camera: list[Path] | None = None,
    baseline_unit: str | None = None,
    max_disparity: int | None = None,
    min_disparity: int | None = None,
) -> None:
    """Compute dense disparity from a stereo pair and, with a calibration, depth and a point cloud.

    Args:
        left: The left camera's picture. The files that are written start with its name.
        right: The right camera's picture.
        out: The folder to write to.
        camera: One or two calibration files: OpenCV, ROS, Middlebury, KITTI or JSON. A raw pair needs them.
        baseline_unit: The unit of the calibration's baseline: m, cm, mm or a number of metres.
        max_disparity: The greatest disparity in pixels. By default it is found from the pair.
        min_disparity: The least, 0 by default. Give a negative one for cameras that converge.
    """
    from vitrail.cli.run.job import one_result
    from vitrail.cli.tasks.depth_files import targets, unit_in, write_match
    from vitrail.depth.camera import Camera
    from vitrail.depth.stereo.disparity import match_stereo

    announce_compilation()
    camera = calibration_files(camera, spare)
    calibrated = Camera.from_file(*camera, baseline_unit=unit_in(baseline_unit)) if camera else None
    with one_result(out, "stereo", left, [right, *camera]) as (scratch, stem):
        match = match_stereo(left, right, max_disparity, min_disparity=min_disparity, camera=calibrated)
        write_match(match, targets(scratch, stem))
    print(f"Wrote {out / stem}.*")
