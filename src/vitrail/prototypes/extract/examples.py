"""From files to graphs: those of a data set, or one for each picture."""

from contextlib import closing
from pathlib import Path

from vitrail.batch.inputs import SUFFIXES, WorkItem, pictures_in
from vitrail.batch.output.earlier_outputs import without_outputs
from vitrail.batch.scheduling import in_order
from vitrail.core.errors import InputError
from vitrail.core.files import files_in
from vitrail.core.image import ImageLike
from vitrail.core.pages import pages_of
from vitrail.core.suffixes import PDF_SUFFIXES, PICTURE_SUFFIXES
from vitrail.formats.graphs.graph_files import GRAPH_SUFFIXES, holds_graphs, read_graphs
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.extract.faces import face_graph
from vitrail.prototypes.extract.landmarks import face_landmarks
from vitrail.prototypes.extract.views import view_graph


def picture_graph(picture: ImageLike, face_model: Path | None = None) -> AttributedGraph:
    """A view of an object or, given dlib's landmark model, the largest face."""
    return face_graph(face_landmarks(picture, face_model)) if face_model else view_graph(picture)


def is_graph_set(path: Path) -> bool:
    """Whether a path stands for graphs. A folder of photos does not, for those that a command wrote in it."""
    if not (path.is_dir() and (graphs := files_in(path, GRAPH_SUFFIXES))):
        return holds_graphs(path)
    given = without_outputs(path, graphs + files_in(path, SUFFIXES))
    return not given or not set(given).isdisjoint(graphs)


def examples_in(data: Path, face_model: Path | None = None) -> tuple[list[AttributedGraph], list[str]]:
    """Graphs and their classes, from what `read_graphs` takes or a subfolder of pictures for each class."""
    if not data.is_dir() or is_graph_set(data):
        graphs, classes = read_graphs(data)
        return graphs, classes.tolist()
    pictures = pictures_in(data, PICTURE_SUFFIXES | PDF_SUFFIXES)
    if not pictures:
        raise InputError(f"{data} holds no pictures and no graphs")
    loose = [picture for picture in pictures if picture.parent == data]
    if loose == pictures:
        raise InputError(f"{data} has no subfolders: put the pictures of each class in a folder of its name")
    if loose:
        raise InputError(f"{loose[0]} has no class: move it into a class's folder, or out of {data}")
    items = []
    for path in pictures:
        items += [WorkItem(str(path), page) for page in pages_of(path)] or [WorkItem(str(path), path)]
    graphs = []
    with closing(in_order(lambda item: picture_graph(item.picture, face_model), items)) as outcomes:
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
            graphs.append(outcome.value)
    return graphs, [Path(item.source).relative_to(data).parts[0] for item in items]
