"""`vitrail evaluate`."""

import json
from pathlib import Path
from typing import Literal

from vitrail.cli.options import RUNNING, SEARCHING, Running, Searching


def evaluate(
    models: Path,
    annotations: Path,
    /,
    *,
    images: Path | None = None,
    out: Path | None = None,
    format: Literal["table", "json"] = "table",
    searching: Searching = SEARCHING,
    running: Running = RUNNING,
) -> None:
    """Score a library of models against annotations: mAP50, each class's results, and the best threshold.

    Args:
        models: A folder of model pictures, one picture, a file of annotations, or a saved library.
        annotations: A COCO file, YOLO's data.yaml, or a file or folder of LabelMe, VOC or YOLO labels.
        images: The folder of the photos, if they are not found near the annotations.
        out: A folder for evaluation.json. With it, a run that was stopped goes on.
        format: What to print.
    """
    from vitrail.cli.run.job import job_over, printable
    from vitrail.cli.tasks.find_task import FindTask, checked, detections_for, library_from
    from vitrail.recognition.evaluation import COLUMNS, photos_for, scored
    from vitrail.recognition.options import DEFAULT_CONFIDENCE

    options = checked(searching)
    library = library_from(models)
    with (
        photos_for(library.names, annotations, images) as photos,
        job_over([photo.path for photo in photos], out, running) as job,
    ):
        task = FindTask(library=library, threads=job.threads, options=options | {"min_confidence": 0})
        result = scored(detections_for(photos, job, task), options.get("min_confidence", DEFAULT_CONFIDENCE))
        text = json.dumps(result.to_dict(), indent=1)
        if job.folder:
            with job.folder.writing("evaluation.json") as draft:
                draft.write_text(text)
        rows = [[printable(name), *cells] for name, *cells in [COLUMNS, *result.rows()]]
        width = max(len(row[0]) for row in rows)
        table = "".join(
            f"{name:{width}}{''.join(f'{cell:>11}' for cell in cells)}\n" for name, *cells in rows
        )
        print(text if format == "json" else f"{table}\n{result}")
