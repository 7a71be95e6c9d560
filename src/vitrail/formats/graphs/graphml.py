"""GraphML. It has no lists, so a vector `size` is held as the attributes `size:0`, `size:1` and so on."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from vitrail.core.errors import InputError
from vitrail.formats.graphs.graph_xml import Draft, graphs_in, literal, notes_on, parse, write_xml
from vitrail.graphs.attributed import AttributedGraph, records_of

_COMPONENT = re.compile(r"(.+):(\d{1,4})")  # The schema allows no brackets in a name.
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_TYPE_NAMES = {bool: "boolean", int: "long", float: "double", str: "string"}
_READERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _TRUTHS.get(text.lower(), False),
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
}


class _Key(NamedTuple):
    name: str | None  # None for an editor's drawing data
    owner: str
    read: Callable[[str], Any]
    default: str | None


def read_graphml(path: Path) -> list[Draft]:
    """Every graph of one file."""
    root = parse(path)
    drafts = []
    keys = {key.get("id", ""): _key(key) for key in root.iterfind("key")}
    for graph in graphs_in(root, path, "graphml", {"hyperedge": "hyperedges", "*/graph": "nested graphs"}):
        directed = graph.get("edgedefault") == "directed"
        draft = Draft(path, graph.get("id", path.stem), _attributes(graph, keys, path), directed)
        for node in graph.iterfind("node"):
            draft.ids.append(node.get("id", ""))
            draft.vertices.append(_attributes(node, keys, path))
        for edge in graph.iterfind("edge"):
            draft.ends.append((edge.get("source", ""), edge.get("target", "")))
            draft.arcs.append(_attributes(edge, keys, path))
            draft.arc_directed.append(_TRUTHS.get(edge.get("directed", ""), directed))
        drafts.append(draft)
    return drafts


def write_graphml(path: Path, graphs: Sequence[AttributedGraph], classes: Sequence[str]) -> None:
    """All graphs in one file."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    keys: dict[tuple[str, str, str], str] = {}
    for index, (graph, label) in enumerate(zip(graphs, classes, strict=True)):
        mode = "directed" if graph.directed else "undirected"
        element = SubElement(root, "graph", id=f"g{index}", edgedefault=mode)
        _add_attributes(element, notes_on(graph, label), keys)
        prefix = f"g{index}n" if len(graphs) > 1 else "n"
        vertices, arcs = records_of(graph)
        for number, vertex in enumerate(vertices):
            _add_attributes(SubElement(element, "node", id=f"{prefix}{number}"), vertex, keys)
        for (first, second), arc in zip(graph.arcs.tolist(), arcs, strict=True):
            edge = SubElement(element, "edge", source=f"{prefix}{first}", target=f"{prefix}{second}")
            _add_attributes(edge, arc, keys)
    root[:0] = [
        Element("key", {"id": key, "for": owner, "attr.name": name, "attr.type": kind})
        for (owner, name, kind), key in keys.items()
    ]
    write_xml(path, root)


def _key(key: Element) -> _Key:
    name = None if "yfiles.type" in key.attrib else key.get("attr.name", key.get("id"))
    return _Key(
        name, key.get("for", "all"), _READERS.get(key.get("attr.type", ""), str), key.findtext("default")
    )


def _attributes(element: Element, keys: dict[str, _Key], path: Path) -> dict[str, Any]:
    texts = {
        name: key.default for name, key in keys.items() if key.default and key.owner in {element.tag, "all"}
    }
    texts |= {data.get("key", ""): data.text or "" for data in element.iterfind("data")}
    record: dict[str, Any] = {}
    vectors: dict[str, dict[int, Any]] = {}
    for identifier, text in texts.items():
        if identifier not in keys:
            raise InputError(f"{path} uses the key {identifier!r} without declaring it")
        name, _, read, _ = keys[identifier]
        if name is None or not (text.strip() or element.tag == "graph"):
            continue
        try:
            value = read(text.strip())
        except ValueError as error:
            raise InputError(f"{path}: a value of {name!r} cannot be read: {error}") from error
        if (component := _COMPONENT.fullmatch(name)) and read is not str:
            vectors.setdefault(component[1], {})[int(component[2])] = value
        else:
            record[name] = value
    for name, items in vectors.items():
        record[name] = [items.get(index, math.nan) for index in range(max(items) + 1)]
    return record


def _add_attributes(element: Element, record: dict[str, Any], keys: dict[tuple[str, str, str], str]) -> None:
    for name, value in record.items():
        if isinstance(value, list):
            _add_attributes(element, {f"{name}:{index}": item for index, item in enumerate(value)}, keys)
        else:
            key = keys.setdefault((element.tag, name, _TYPE_NAMES[type(value)]), f"d{len(keys)}")
            SubElement(element, "data", key=key).text = value if isinstance(value, str) else literal(value)
