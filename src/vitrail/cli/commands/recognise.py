"""`vitrail recognise`."""

import math
import sys
from contextlib import ExitStack
from pathlib import Path

from vitrail.cli.options import DEPTH_SOURCES, RUNNING, Corners, DepthSources, Running

RESULTS = "recognised.jsonl"


def recognise(
    objects: Path,
    /,
    *inputs: str,
    out: Path | None = None,
    near: float = 0.0,
    far: float = math.inf,
    workspace: Corners | None = None,
    min_pixels: int | None = None,
    sources: DepthSources = DEPTH_SOURCES,
    running: Running = RUNNING,
) -> None:
    """Name the objects in frames of colour and depth. Prints one line of JSON for each frame.

    Args:
        objects: A file that `vitrail teach` wrote.
        inputs: Folders of frames, stereo videos and bags; or a picture with --depth, --right or --disparity.
        out: A folder for the lines, and each frame's picture and labels. A run that was stopped goes on.
        near: The least mean depth of an object, in metres.
        far: The greatest.
        workspace: The box in which objects are: X0 Y0 Z0 X1 Y1 Z1, in metres in the camera's space.
        min_pixels: The least size of an object. By default, a thousandth of the picture.
    """
    from vitrail.batch.hashes import content_hash
    from vitrail.cli.run.job import printable
    from vitrail.cli.run.recordings import job_over_frames, origin_of, place_of_frame
    from vitrail.cli.tasks.robot_tasks import RecogniseTask
    from vitrail.depth.room.limits import ObjectLimits
    from vitrail.formats.results import json_lines
    from vitrail.robot.object_library import ObjectLibrary

    ObjectLimits((near, far), workspace)  # Wrong ones are refused once, and not for each frame.
    options = {"depth_range": (near, far), "workspace": workspace, "min_pixels": min_pixels}
    task = RecogniseTask(ObjectLibrary.load(objects), options, writes=out is not None)
    with job_over_frames(inputs, out, running, sources) as job, ExitStack() as stack:
        stream = sys.stdout
        if job.folder:
            job.folder.protect([objects])
            draft = stack.enter_context(job.folder.writing(RESULTS))
            stream = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        write = stack.enter_context(json_lines(stream))
        for outcome in job.results(job.batch("recognise", task, (content_hash(objects), options))):
            write(origin_of(outcome.item) | ({"stem": outcome.item.stem} if out else {}) | outcome.value)
            if out:
                names = [found["name"] for found in outcome.value["objects"]]
                listed = [*filter(None, names), f"{names.count(None)} unknown"]
                print(f"{place_of_frame(outcome.item)}: {printable(', '.join(listed))}")
