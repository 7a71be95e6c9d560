"""`vitrail group`."""

import math
from pathlib import Path
from typing import Any, Literal

from vitrail.cli.options import SpareFile, calibration_files
from vitrail.cli.run.compiling import announce_compilation
from vitrail.core.errors import InputError


def group(
    colour: Path,
    /,
    *spare: SpareFile,
    camera: list[Path],
    out: Path,
    depth: Path | None = None,
    right: Path | None = None,
    disparity: Path | None = None,
    depth_unit: str | None = None,
    baseline_unit: str | None = None,
    disparity_scale: float | None = None,
    max_disparity: int | None = None,
    min_disparity: int | None = None,
    regions: Path | None = None,
    near: float = 0.0,
    far: float = math.inf,
    min_pixels: int | None = None,
    method: Literal["convex", "paper"] = "convex",
) -> None:
    """Turn colour and depth into one graph per object. Give one of --depth, --right and --disparity.

    Args:
        colour: The picture, or the left one of a pair. The files that are written start with its name.
        camera: One or two calibration files: OpenCV, ROS, Middlebury, KITTI or JSON.
        out: The folder to write to.
        depth: A depth map registered to the picture: 16-bit PNG, float TIFF, PFM or .npy.
        right: The right picture of a stereo pair.
        disparity: Your own disparity map, in one of the formats of --depth.
        depth_unit: m, cm, mm or a number of metres. By default floats are metres and integers millimetres.
        baseline_unit: The unit of the calibration's baseline.
        disparity_scale: What the stored disparities were multiplied by, such as 256 for KITTI.
        max_disparity: With --right: the greatest disparity in pixels. By default it is found from the pair.
        min_disparity: With --right: the least, 0 by default.
        regions: Your own segmentation of the picture, as integer labels.
        near: The least mean depth of an object, in metres.
        far: The greatest.
        min_pixels: The least size of an object. By default, a thousandth of the picture.
        method: paper stops after the fusion of colour and depth; convex goes on to whole objects.
    """
    if sum(source is not None for source in (depth, right, disparity)) != 1:
        raise InputError("give exactly one of --depth, --right and --disparity")
    if depth_unit and not depth:
        raise InputError("--depth-unit is the unit of --depth: for a stereo pair, use --baseline-unit")
    from vitrail.cli.run.job import one_result
    from vitrail.cli.tasks.depth_files import (
        targets,
        unit_in,
        write_match,
        write_scene,
    )
    from vitrail.core.image import as_rgb
    from vitrail.depth.camera import Camera
    from vitrail.depth.inputs import as_disparity, check_registered
    from vitrail.depth.objects import group as grouping
    from vitrail.depth.stereo.disparity import match_stereo

    announce_compilation()
    camera = calibration_files(camera, spare)
    calibrated = Camera.from_file(*camera, baseline_unit=unit_in(baseline_unit))
    picture = as_rgb(colour)
    options: dict[str, Any] = {
        "regions": regions,
        "depth_range": (near, far),
        "min_pixels": min_pixels,
        "method": method,
    }
    with one_result(out, "group", colour, [depth, right, disparity, regions, *camera]) as (scratch, stem):
        paths = targets(scratch, stem)
        if right:
            calibrated.check_baseline()
            match = match_stereo(
                picture, right, max_disparity, min_disparity=min_disparity, camera=calibrated
            )
            scene = grouping.group(
                match.left, match.depth(measured_only=True), match.camera or calibrated, **options
            )
            write_match(match, paths)
        elif disparity:
            check_registered(colour, disparity)
            metres = calibrated.depth(as_disparity(disparity, picture.shape, disparity_scale))
            scene = grouping.group(picture, metres, calibrated, **options)
        elif depth:
            scene = grouping.group(colour, depth, calibrated, depth_unit=unit_in(depth_unit), **options)
        write_scene(scene, paths)
    print(f"Wrote {out / stem}.*")
