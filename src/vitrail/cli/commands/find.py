"""`vitrail find`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from vitrail.cli.options import RUNNING, SEARCHING, Flag, Running, Searching
from vitrail.core.errors import InputError

NOTHING_FOUND = 3  # the exit status; 1 is that of an error


def find(
    models: Path,
    /,
    *inputs: str,
    out: Path | None = None,
    format: Literal["jsonl", "csv", "coco", "yolo", "yolo-obb"] | None = None,
    report: Annotated[list[Path] | None, Parameter(consume_multiple=(0, 1))] = None,
    annotate: bool = True,
    follow: bool = True,
    count: Flag = False,
    fail_if_none: Flag = False,
    box: tuple[float, float, float, float] | None = None,
    page: int | None = None,
    save: Path | None = None,
    searching: Searching = SEARCHING,
    running: Running = RUNNING,
) -> None:
    """Find objects in photos and video, from one picture of each.

    Args:
        models: A folder of model pictures, one picture, a file of annotations, or a saved library.
        inputs: Pictures, PDFs, videos, folders and globs.
        out: The folder for results and annotated pictures. With it, a run that was stopped goes on.
        format: Write this for programs, instead of a table for people. It is printed if there is no --out.
        report: Write an HTML page to check the results in: this file, or report.html under --out.
        annotate: Whether to write annotated pictures and videos under --out.
        follow: Whether to follow objects through a video. Otherwise each frame is searched like a photo.
        count: Print how many of each class every picture, page or video holds, instead of each object.
        fail_if_none: Exit with status 3 if nothing is found in any input.
        box: Cut the model from this box of the MODELS photo: X0 Y0 X1 Y1.
        page: Take the model from this page of MODELS, if that is a PDF or TIFF.
        save: Write the library to this file, which can stand for MODELS later.
    """
    if not inputs and save is None:
        raise InputError("give pictures or videos to search, after the models")
    if format in ("yolo", "yolo-obb") and out is None:
        raise InputError("a YOLO data set is a folder: give --out")
    if count and format not in (None, "csv"):
        raise InputError(
            f"--count prints a table or CSV, not {format}: leave it out, and see counts.csv under --out"
        )
    if report == [] and out is None:
        raise InputError("--report needs a file name, or --out")
    if report and report[0].suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report takes a file that ends in .html, not {report[0]}")

    from vitrail.batch.output.named_files import check_replaceable
    from vitrail.cli.run.job import job_over
    from vitrail.cli.tasks.find_outputs import Wanted, find_in, save_library
    from vitrail.cli.tasks.find_task import checked, library_from

    if save:
        check_replaceable(save, "library", "--save")
    if report:
        check_replaceable(report[0], "report", "--report")
    options = checked(searching)
    if not inputs and save:
        save_library(library_from(models, box, page, running.dpi), save)
        return
    with job_over(inputs, out, running) as job:
        library = library_from(models, box, page, running.dpi)
        if save:
            save_library(library, save)
        wanted = Wanted(format, annotate, report is not None, report[0] if report else None, count, follow)
        total = find_in(job, library, options, wanted)
    if fail_if_none and not total:
        sys.exit(NOTHING_FOUND)
