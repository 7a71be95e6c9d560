"""`vitrail stereo`."""

from dataclasses import replace
from pathlib import Path

from vitrail.cli.options import RUNNING, STEREO_SOURCES, Running, StereoSources


def stereo(
    *inputs: str,
    out: Path,
    clouds: bool | None = None,
    sources: StereoSources = STEREO_SOURCES,
    running: Running = RUNNING,
) -> None:
    """Compute dense disparity from stereo pairs and, with a calibration, depth and point clouds.

    Args:
        inputs: A left and a right picture, folder or video; or folders of pairs, stereo videos and ROS bags.
        out: The folder to write to. A run that was stopped goes on.
        clouds: Whether to write point clouds. By default one pair gets one, and a sequence's frames do not.
    """
    from vitrail.cli.run.recordings import is_one_frame, job_over_frames, report_frames
    from vitrail.cli.tasks.depth_tasks import StereoTask
    from vitrail.robot.recordings.reading import are_left_and_right, is_calibration

    if len(inputs) > 1 and not (sources.right or sources.side_by_side):
        first, second, *rest = sorted(inputs, key=lambda name: is_calibration(Path(name)))
        if are_left_and_right(Path(first), Path(second)):
            inputs = (first, *rest)
            sources = replace(sources, right=Path(second))
    with job_over_frames(inputs, out, running, sources) as job:
        task = StereoTask(is_one_frame(job) if clouds is None else clouds)
        report_frames(job, job.results(job.batch("stereo", task, task.recipe())), "disparity.jsonl")
