"""GXL graphs, and the CXL lists of them that the IAM graph database uses."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from vitrail.core.errors import InputError
from vitrail.formats.graphs.graph_xml import Draft, graphs_in, literal, notes_on, parse, write_xml
from vitrail.graphs.attributed import AttributedGraph, records_of

_JAVA_NAN = "\ufffd"  # as Java's DecimalFormat prints it
_NUMBER = re.compile(rf"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?|NaN|nan|{_JAVA_NAN}")


class _Numeral(str):
    """A string that reads as a number. It becomes one if the attribute's other values all do."""


def read_gxl(path: Path) -> list[Draft]:
    """Every graph of one file."""
    drafts = []
    for graph in graphs_in(parse(path), path, "gxl", {"rel": "hyperedges", "*/graph": "nested graphs"}):
        directed = not graph.get("edgemode", "directed").strip().endswith("undirected")
        draft = Draft(path, graph.get("id", path.stem), _attributes(graph, path), directed)
        for node in graph.iterfind("node"):
            draft.ids.append(node.get("id", "").strip())
            draft.vertices.append(_attributes(node, path))
        for edge in graph.iterfind("edge"):
            draft.ends.append((edge.get("from", "").strip(), edge.get("to", "").strip()))
            draft.arcs.append(_attributes(edge, path))
            draft.arc_directed.append(
                {"true": True, "false": False}.get(edge.get("isdirected", ""), directed)
            )
        drafts.append(draft)
    return drafts


def read_cxl(path: Path) -> list[Draft]:
    """The graphs of every file that a collection lists, with the classes that it gives them."""
    root = parse(path)
    drafts = []
    if root.tag != "GraphCollection":
        raise InputError(f"{path} starts with <{root.tag}>, and not with <GraphCollection>")
    for entry in root.iterfind(".//*[@file]"):
        listed = Path(entry.attrib["file"].strip().replace("\\", "/"))
        for draft in read_gxl(path.parent / listed):
            draft.notes["class"] = entry.get("class", draft.label).strip()
            draft.name = listed.stem  # The ids inside are often the same in every file.
            drafts.append(draft)
    return drafts


def settle_numerals(drafts: Sequence[Draft]) -> None:
    """Turn numbers kept in strings into numbers, deciding for each attribute over all the graphs."""
    vertices = [vertex for draft in drafts for vertex in draft.vertices]
    for records in (vertices, [arc for draft in drafts for arc in draft.arcs]):
        worded = {name for record in records for name, value in record.items() if type(value) is str}
        for record in records:
            for name, value in record.items():
                if type(value) is _Numeral and name not in worded:
                    record[name] = _number(value)


def write_gxl(path: Path, graphs: Sequence[AttributedGraph], classes: Sequence[str]) -> None:
    """All graphs in one file."""
    root = Element("gxl")
    for index, (graph, label) in enumerate(zip(graphs, classes, strict=True)):
        mode = "directed" if graph.directed else "undirected"
        element = SubElement(root, "graph", id=f"g{index}", edgeids="false", edgemode=mode)
        _add_attributes(element, notes_on(graph, label))
        vertices, arcs = records_of(graph)
        for number, vertex in enumerate(vertices):
            _add_attributes(SubElement(element, "node", id=f"g{index}_{number}"), vertex)
        for (first, second), arc in zip(graph.arcs.tolist(), arcs, strict=True):
            ends = {"from": f"g{index}_{first}", "to": f"g{index}_{second}"}
            _add_attributes(SubElement(element, "edge", ends), arc)
    write_xml(path, root)


def write_cxl(path: Path, graphs: Sequence[AttributedGraph], classes: Sequence[str]) -> None:
    """One GXL file per graph in a new folder beside the list, so that an earlier collection stays whole."""
    folder = path.with_name(f"{path.stem}_graphs")
    attempt = 1
    while folder.exists():
        attempt += 1
        folder = path.with_name(f"{path.stem}_graphs_{attempt}")
    root = Element("GraphCollection")
    listing = SubElement(root, "graphs", count=str(len(graphs)))
    for index, (graph, label) in enumerate(zip(graphs, classes, strict=True)):
        write_gxl(folder / f"{index}.gxl", [graph], [label])
        SubElement(listing, "print", {"file": f"{folder.name}/{index}.gxl", "class": label})
    write_xml(path, root)


def _attributes(element: Element, path: Path) -> dict[str, Any]:
    record = {}
    for attribute in element.iterfind("attr"):
        name = attribute.get("name", "").strip()
        for holder in attribute:
            try:
                if holder.tag not in {"attr", "type"} and (value := _value(holder)) != "":
                    record[name] = value
            except ValueError as error:
                raise InputError(f"{path}: the <{holder.tag}> of {name!r} cannot be read: {error}") from error
    return record


def _value(holder: Element) -> Any:
    kind = holder.tag.lower()
    text = (holder.text or "").strip()
    if kind in {"seq", "tup", "bag", "set"}:
        items = [(item.text or "").strip() for item in holder]
        numeric = all(_NUMBER.fullmatch(item) for item in items)
        numeric |= all(item.tag.lower() in {"float", "double"} for item in holder)
        return [_number(item) for item in items] if numeric and items else " ".join(items)
    if kind in {"int", "integer", "long"} and text:
        return text if text.isalpha() else int(text)  # IAM's Protein keeps its sequences in <int>.
    if kind in {"float", "double"} and text:
        return float(text)
    if kind in {"bool", "boolean"} and text:
        return text.lower() in {"true", "1"}
    return _Numeral(text) if kind != "enum" and _NUMBER.fullmatch(text) else text


def _number(text: str) -> float:
    return float(text.replace(_JAVA_NAN, "nan"))


def _add_attributes(element: Element, record: dict[str, Any]) -> None:
    for name, value in record.items():
        _add_value(SubElement(element, "attr", name=name), value)


def _add_value(parent: Element, value: Any) -> None:
    if isinstance(value, list):
        sequence = SubElement(parent, "seq")
        for item in value:
            _add_value(sequence, item)
    elif isinstance(value, str):
        SubElement(parent, "enum" if _NUMBER.fullmatch(value.strip()) else "string").text = value
    else:
        SubElement(parent, type(value).__name__).text = literal(value)
