"""`vitrail segment`."""

from pathlib import Path
from typing import Any, Literal

from vitrail.cli.options import RUNNING, Running


def segment(
    inputs: list[str],
    /,
    *,
    out: Path,
    method: Literal["hierarchy", "felzenszwalb", "energy"] = "hierarchy",
    regions: int | None = None,
    level: float | None = None,
    k: float | None = None,
    sigma: float | None = None,
    metric: Literal["grey", "rgb", "hsi", "lab"] | None = None,
    threshold: float | None = None,
    temperature: float | None = None,
    border_limit: float | None = None,
    min_size: int = 20,
    connectivity: Literal[4, 8] = 4,
    seed: int = 0,
    mask: Path | None = None,
    labels: Literal["png", "tiff", "npy"] = "png",
    graph: Literal["graphml", "gxl"] = "graphml",
    running: Running = RUNNING,
) -> None:
    """Split pictures into regions. Writes NAME.labels.png, NAME.regions.png and NAME.graphml for each.

    Args:
        inputs: Pictures, videos, folders and globs.
        out: The folder to write to. A run that was stopped goes on.
        method: hierarchy gives the best regions; felzenszwalb is the classic rule, energy its generalisation.
        regions: For hierarchy: how many regions to make.
        level: For hierarchy: where to cut it instead. The default is 1, and lower is finer.
        k: The size correction; larger gives larger regions. 300 for felzenszwalb, 0 for energy.
        sigma: The blur before colours are compared, in pixels. 0.8, or 0 for hierarchy.
        metric: For felzenszwalb and energy: the colour distance. The default is rgb.
        threshold: For energy: the colour distance up to which neighbours always merge. The default is 7.
        temperature: For energy: above 0, merges that add energy are made by chance.
        border_limit: For energy: lower removes more thin regions, and inf none. The default is 0.5.
        min_size: The least area of a region, in pixels.
        connectivity: How many neighbours a pixel has.
        seed: Fixes the random choices of energy.
        mask: A picture of the same size, black or transparent where pixels are to be left out.
        labels: The format of the labels. png holds 65,535 regions.
        graph: The format of the graph.
    """
    from vitrail.cli.run.job import counted, job_over, place_of
    from vitrail.cli.tasks.segment_task import SegmentTask
    from vitrail.regions.segmenting import checked_options

    given: dict[str, Any] = {"regions": regions, "level": level, "k": k, "sigma": sigma, "metric": metric}
    given |= {"threshold": threshold, "temperature": temperature, "border_limit": border_limit}
    options = checked_options(method, min_size=min_size, connectivity=connectivity, seed=seed, **given)
    task = SegmentTask({"method": method, **options}, labels, graph, mask and mask.absolute())
    with job_over(inputs, out, running) as job:
        for outcome in job.results(job.batch("segment", task, task.recipe())):
            print(f"{place_of(outcome.item)}: {counted(outcome.value['regions'], 'region')}")
