"""`vitrail classify`."""

import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from vitrail.cli.options import RUNNING, Running


def classify(
    file: Path,
    inputs: list[str],
    /,
    *,
    faces: Path | None = None,
    unknown: bool | None = None,
    out: Path | None = None,
    running: Running = RUNNING,
) -> None:
    """Classify graphs or pictures. Prints one line of JSON for each, with its class and probability.

    Args:
        file: A classifier that `vitrail learn` wrote.
        inputs: Pictures, videos, graph files, folders and globs.
        faces: dlib's shape_predictor_68_face_landmarks.dat, to take the pictures as photos of faces.
        unknown: Whether the class may be null, for none of those learned. By default it may for pictures,
            and not for the graphs of a file.
        out: A folder in which to write the lines, as classes.jsonl. With it, a run that was stopped goes on.
    """
    from vitrail.batch.hashes import content_hash
    from vitrail.cli.run.job import job_over
    from vitrail.cli.tasks.classify_task import ClassifyTask
    from vitrail.formats.results import json_lines
    from vitrail.prototypes.classifier import PrototypeClassifier
    from vitrail.prototypes.extract.examples import is_graph_set

    with job_over(inputs, out, running, is_graph_set) as job, ExitStack() as stack:
        task = ClassifyTask(PrototypeClassifier.load(file), faces and faces.absolute(), unknown)
        recipe = "classify", content_hash(file), faces and content_hash(faces), unknown
        stream = sys.stdout
        agreed = Counter[bool]()
        if job.folder:
            draft = stack.enter_context(job.folder.writing("classes.jsonl"))
            stream = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        write = stack.enter_context(json_lines(stream))
        for outcome in job.results(job.batch("classify", task, recipe)):
            for record in outcome.value["results"]:
                write(outcome.item.origin | record)
                if "stated" in record:
                    agreed[record["class"] is not None and str(record["class"]) == record["stated"]] += 1
        if agreed:
            print(
                f"{agreed[True]} of {agreed.total()} got the class that their file states.", file=sys.stderr
            )
