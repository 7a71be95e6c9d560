"""Reading and writing graphs, in the format that a path names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, files_in, is_set_aside
from vitrail.formats.graphs.graph_xml import Draft
from vitrail.formats.graphs.graphml import read_graphml, write_graphml
from vitrail.formats.graphs.gxl import read_cxl, read_gxl, settle_numerals, write_cxl, write_gxl
from vitrail.formats.graphs.tudataset import ARCS_FILE, read_tudataset, write_tudataset
from vitrail.graphs.attributed import AttributedGraph

GRAPH_SUFFIXES = frozenset({".gxl", ".graphml"})
_READERS = {".gxl": read_gxl, ".cxl": read_cxl, ".graphml": read_graphml}
_WRITERS = {".gxl": write_gxl, ".cxl": write_cxl, ".graphml": write_graphml, "": write_tudataset}


@checked_keywords
def read_graphs(path: PathLike) -> tuple[list[AttributedGraph], Array]:
    """Read graphs, and their classes as an array of strings, with "" where none is given.

    Args:
        path: A .gxl, .cxl or .graphml file; a TUDataset's folder or its NAME_A.txt; or a folder of .gxl and
            .graphml files, in which a subfolder's name is the class of the graphs that state none.

    Returns:
        The graphs, in the order of the file or of the files' names, and an array with the class of each.

    >>> write_graphs("pair.gxl", AttributedGraph(2, [(0, 1)]), ["dash"])
    >>> graphs, classes = read_graphs("pair.gxl")
    >>> graphs[0].vertex_count, classes.tolist()
    (2, ['dash'])
    """
    source = Path(path)
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if arcs_file := _tudataset_at(source):
        graphs, classes = read_tudataset(arcs_file)
        return graphs, np.array(classes, str)
    drafts = _read_folder(source) if source.is_dir() else _read_file(source)
    settle_numerals(drafts)
    return [draft.graph() for draft in drafts], np.array([draft.label for draft in drafts], str)


@checked_keywords
def write_graphs(
    path: PathLike,
    graphs: AttributedGraph | Iterable[AttributedGraph],
    classes: Iterable[object] | None = None,
) -> None:
    """Write graphs in the format that the path names.

    Args:
        path: A .gxl, .cxl or .graphml file, or a new folder without a suffix for a TUDataset.
        graphs: One graph, or several.
        classes: The class of each, which is written as text.

    >>> write_graphs("shapes.graphml", [AttributedGraph(1), AttributedGraph(2, [(0, 1)])], ["dot", "dash"])
    """
    target = Path(path)
    listed = [graphs] if isinstance(graphs, AttributedGraph) else list(graphs)
    labels = [""] * len(listed) if classes is None else [str(label) for label in classes]
    if len(labels) != len(listed):
        raise InputError(f"there are {len(listed)} graphs and {len(labels)} classes: give one class each")
    if target.suffix.lower() not in _WRITERS:
        raise InputError(f"{target}: end the name in .gxl, .cxl or .graphml, or in no suffix for a TUDataset")
    _WRITERS[target.suffix.lower()](target, listed, labels)


def holds_graphs(path: PathLike) -> bool:
    """Whether a file or folder is one for `read_graphs`, going by names alone."""
    source = Path(path)
    found = files_in(source, GRAPH_SUFFIXES) if source.is_dir() else source.suffix.lower() in _READERS
    return bool(found or _tudataset_at(source))


def _tudataset_at(source: Path) -> Path | None:
    if not source.is_dir():
        return source if source.name.endswith(ARCS_FILE) else None
    found = [path for place in (source, source / "raw") for path in sorted(place.glob(f"[!.]*{ARCS_FILE}"))]
    if len(found) > 1:
        raise InputError(f"{source} holds several data sets: name one, such as {found[0]}")
    return found[0] if found else None


def _read_file(path: Path) -> list[Draft]:
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path} is not a .gxl, .cxl or .graphml file, nor a TUDataset's NAME{ARCS_FILE}")
    return _READERS[path.suffix.lower()](path)


def _read_folder(folder: Path) -> list[Draft]:
    drafts = []
    for path in files_in(folder, GRAPH_SUFFIXES):
        inside = path.relative_to(folder)
        for draft in [] if is_set_aside(inside) else _read_file(path):
            draft.name = inside.with_suffix("").as_posix()
            if len(inside.parts) > 1:
                draft.notes.setdefault("class", inside.parts[0])
            drafts.append(draft)
    if not drafts:
        raise InputError(f"{folder} holds no .gxl or .graphml file and no TUDataset")
    return drafts
