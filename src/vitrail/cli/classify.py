"""`vitrail classify`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vitrail.cli.compiling import announce_compilation
from vitrail.core.errors import InputError

if TYPE_CHECKING:
    from vitrail.prototypes.classifier import PrototypeClassifier


def classify(file: Path, inputs: list[Path], /, *, faces: Path | None = None) -> None:
    """Classify graphs or pictures. Prints one line of JSON for each, with its class and probability.

    Args:
        file: A classifier that `vitrail learn` wrote.
        inputs: Pictures, graph files, or folders of either.
        faces: dlib's shape_predictor_68_face_landmarks.dat, to take the pictures as photos of faces.
    """
    from vitrail.core.image import files_in
    from vitrail.formats.graph_files import holds_graphs
    from vitrail.prototypes.classifier import PrototypeClassifier

    announce_compilation()
    classifier, failed, checked = PrototypeClassifier.load(file), False, []
    sources = [
        path
        for source in inputs
        for path in (files_in(source) if source.is_dir() and not holds_graphs(source) else [source])
    ]
    if not sources:
        raise InputError(f"there are no pictures or graphs in {', '.join(map(str, inputs))}")
    for source in sources:
        try:
            for record in records_for(source, classifier, faces):
                print(json.dumps(record), flush=True)
                checked += [str(record["class"]) == record["stated"]] if "stated" in record else []
        except InputError as error:
            failed = True
            print(f"vitrail: {error}", file=sys.stderr)
    if checked:
        print(f"{sum(checked)} of {len(checked)} got the class that their file states.", file=sys.stderr)
    if failed:
        sys.exit(1)


def records_for(
    source: Path, classifier: "PrototypeClassifier", faces: Path | None
) -> Iterator[dict[str, Any]]:
    """The result for a picture, or for each graph of a file or folder."""
    from vitrail.formats.graph_files import holds_graphs, read_graphs
    from vitrail.prototypes.pictures import picture_graph

    if holds_graphs(source):
        graphs, stated = read_graphs(source)
        notes = [
            {"graph": graph.name} | ({"stated": label} if label else {})
            for graph, label in zip(graphs, stated.tolist(), strict=True)
        ]
    else:
        graphs, notes = [picture_graph(source, faces)], [{}]
    for note, probabilities in zip(notes, classifier.predict_proba(graphs), strict=True):
        label, probability = (
            classifier.classes_[probabilities.argmax()].item(),
            round(float(probabilities.max()), 4),
        )
        yield {"source": str(source), **note, "class": label, "probability": probability}
