"""`vitrail segment`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from vitrail.cli.compiling import announce_compilation
from vitrail.core.errors import InputError


def segment(
    inputs: list[Path],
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
) -> None:
    """Split pictures into regions. Writes NAME.labels.png, NAME.regions.png and NAME.graphml for each.

    Args:
        inputs: Pictures, or folders of them.
        out: The folder to write to.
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
    from vitrail.core.image import files_in
    from vitrail.regions.segmenting import checked_options

    given: dict[str, Any] = {"regions": regions, "level": level, "k": k, "sigma": sigma, "metric": metric}
    given |= {"threshold": threshold, "temperature": temperature, "border_limit": border_limit}
    options = checked_options(method, min_size=min_size, connectivity=connectivity, seed=seed, **given)
    pictures = [path for source in inputs for path in (files_in(source) if source.is_dir() else [source])]
    if not pictures:
        raise InputError(f"there are no pictures in {', '.join(map(str, inputs))}")
    announce_compilation()
    seen, failed = Counter[str](), False
    for picture in pictures:
        seen[picture.stem.casefold()] += 1
        repeat = seen[picture.stem.casefold()]
        stem = out / (picture.stem if repeat == 1 else f"{picture.stem}~{repeat}")
        try:
            count = segment_picture(picture, stem, labels, graph, method=method, mask=mask, **options)
            print(f"{picture}: {count} region{'s' * (count != 1)}")
        except InputError as error:
            failed = True
            print(
                f"vitrail: {error}" if str(picture) in str(error) else f"vitrail: {picture}: {error}",
                file=sys.stderr,
            )
    if failed:
        sys.exit(1)


def segment_picture(picture: Any, stem: Path, labels: str, graph: str, **options: Any) -> int:
    """Segment a path or an array into three files whose names start with `stem`. Returns the count."""
    from vitrail.core.image import save_picture
    from vitrail.formats.graph_files import write_graphs
    from vitrail.formats.labels import write_labels
    from vitrail.regions import segmenting

    found = segmenting.segment(picture, **options)
    write_labels(f"{stem}.labels.{labels}", found.labels)
    save_picture(f"{stem}.regions.png", found.picture())
    write_graphs(f"{stem}.{graph}", found.graph())
    return len(found)
