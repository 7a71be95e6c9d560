"""`vitrail learn`."""

from pathlib import Path
from typing import Literal

from vitrail.cli.run.compiling import announce_compilation
from vitrail.core.errors import InputError

MAX_DRAWN = 400  # classes


def learn(
    data: Path,
    /,
    *,
    out: Path,
    synthesis: Literal["auto", "dynamic", "single", "complete"] = "auto",
    threshold: float | None = None,
    faces: Path | None = None,
    draw: Path | None = None,
    y_up: bool = False,
    seed: int = 0,
) -> None:
    """Learn class prototypes, and write a classifier for `vitrail classify`.

    Args:
        data: A folder with a subfolder of pictures or graphs for each class; or graphs with their classes, as
            a .cxl, .gxl or .graphml file or a TUDataset folder.
        out: The file to write.
        synthesis: auto is the most accurate; the others are dynamic and hierarchical clustering.
        threshold: For clustering: higher gives fewer prototypes. By default it is learned.
        faces: dlib's shape_predictor_68_face_landmarks.dat, to take the pictures as photos of faces.
        draw: A .png file in which to draw the largest prototype of each class.
        y_up: Draw with y growing upwards, as in a plot.
        seed: Fixes the order in which auto takes the graphs.
    """
    from vitrail.batch.output.named_files import check_replaceable
    from vitrail.core.suffixes import PICTURE_SUFFIXES
    from vitrail.drawing.graphs import sheet
    from vitrail.formats.graphs.graph_files import holds_graphs
    from vitrail.formats.pictures import save_drawing
    from vitrail.prototypes.classifier import PrototypeClassifier
    from vitrail.prototypes.extract.examples import examples_in

    if out.is_dir() or holds_graphs(out) or out.suffix.lower() in {*PICTURE_SUFFIXES, ".dat"}:
        raise InputError(
            f"--out {out} is a folder, or has the name of an input: give a file such as my.vitrail"
        )
    if draw and (draw.suffix.lower() != ".png" or draw.resolve().is_relative_to(data.resolve())):
        raise InputError(f"--draw {draw} must be a .png file outside {data}")
    check_replaceable(out, "classifier", "--out")
    if draw:
        check_replaceable(draw, "drawing", "--draw")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    announce_compilation()
    graphs, classes = examples_in(data, faces)
    classifier = PrototypeClassifier(synthesis=synthesis, threshold=threshold, random_state=seed)
    classifier.fit(graphs, classes).save(out)
    print(f"Learned {len(classifier.classes_)} classes from {len(graphs)} graphs: {out}")
    if draw:
        drawn = list(classifier.prototypes_.items())[:MAX_DRAWN]
        save_drawing(draw, sheet([own[0].draw(title=name, y_up=y_up) for name, own in drawn]))
