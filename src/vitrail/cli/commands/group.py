"""`vitrail group`."""

import math
from pathlib import Path
from typing import Literal

from vitrail.cli.options import DEPTH_SOURCES, RUNNING, Corners, DepthSources, Running


def group(
    *inputs: str,
    out: Path,
    regions: Path | None = None,
    near: float = 0.0,
    far: float = math.inf,
    workspace: Corners | None = None,
    min_pixels: int | None = None,
    method: Literal["convex", "paper"] = "convex",
    clouds: bool | None = None,
    sources: DepthSources = DEPTH_SOURCES,
    running: Running = RUNNING,
) -> None:
    """Turn colour and depth into one graph per object.

    Args:
        inputs: Folders of frames, stereo videos and bags; or a picture with --depth, --right or --disparity.
        out: The folder to write to. A run that was stopped goes on.
        regions: Your own segmentation of the picture, as integer labels.
        near: The least mean depth of an object, in metres.
        far: The greatest.
        workspace: The box in which objects are: X0 Y0 Z0 X1 Y1 Z1, in metres in the camera's space.
        min_pixels: The least size of an object. By default, a thousandth of the picture.
        method: paper stops after the fusion of colour and depth; convex goes on to whole objects.
        clouds: Whether to write point clouds. By default one frame gets them, and those of a sequence do not.
    """
    from vitrail.cli.run.recordings import is_one_frame, job_over_frames, report_frames
    from vitrail.cli.tasks.depth_tasks import GroupTask
    from vitrail.core.errors import InputError
    from vitrail.depth.room.limits import ObjectLimits

    ObjectLimits((near, far), workspace)  # Wrong ones are refused once, and not for each frame.
    options = {"depth_range": (near, far), "workspace": workspace, "min_pixels": min_pixels, "method": method}
    with job_over_frames(inputs, out, running, sources) as job:
        if regions and not is_one_frame(job):
            raise InputError("--regions belongs to one picture, and these are several frames")
        if regions and job.folder:
            job.folder.protect([regions])
        task = GroupTask(
            options, regions and regions.absolute(), is_one_frame(job) if clouds is None else clouds
        )
        report_frames(job, job.results(job.batch("group", task, task.recipe())), "objects.jsonl")
