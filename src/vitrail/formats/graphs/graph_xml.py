"""What GXL and GraphML have in common: XML, vertices named by id, and vitrail's notes on a graph."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from vitrail.core.errors import InputError
from vitrail.core.files import replacing
from vitrail.graphs.attributed import AttributedGraph, graph_of

MAX_FILE_BYTES = 256 << 20
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Draft:
    """A graph as a file lists it."""

    path: Path
    name: str
    notes: dict[str, Any]  # the graph's own attributes
    directed: bool
    ids: list[str] = field(default_factory=list)
    vertices: list[dict[str, Any]] = field(default_factory=list)
    ends: list[tuple[str, str]] = field(default_factory=list)
    arcs: list[dict[str, Any]] = field(default_factory=list)
    arc_directed: list[bool] = field(default_factory=list)

    @property
    def label(self) -> str:
        return str(self.notes.get("class", ""))

    def graph(self) -> AttributedGraph:
        """The finished graph. Among directed arcs, an undirected one becomes one each way."""
        number = {name: index for index, name in enumerate(self.ids)}
        directed = any(self.arc_directed) if self.arcs else self.directed
        try:
            if len(number) < len(self.ids):
                raise InputError("two vertices have the same id")
            ends = [(number[first], number[second]) for first, second in self.ends]
            arcs = list(self.arcs)
            for (first, second), arc, one_way in list(zip(ends, arcs, self.arc_directed, strict=True)):
                if directed and not one_way and first != second:
                    ends.append((second, first))
                    arcs.append(arc)
            circular = dict(json.loads(self.notes.get("circular", "{}")))
            name = str(self.notes.get("name", self.name))
            return graph_of(self.vertices, ends, arcs, directed=directed, circular=circular, name=name)
        except KeyError as error:
            raise InputError(f"{self.path}: an arc names the vertex {error}, which is not listed") from error
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.path}: {error}") from error


def notes_on(graph: AttributedGraph, label: str) -> dict[str, str]:
    """The graph attributes that carry what neither format has a place for."""
    circular = {"circular": json.dumps(dict(graph.circular))} if graph.circular else {}
    return {"name": graph.name, **({"class": label} if label else {}), **circular}


def literal(value: float) -> str:
    """A number or a boolean as XML Schema and Java spell it."""
    return str(value).lower().replace("nan", "NaN")


def parse(path: Path) -> Element:
    """The root element, with namespaces taken off the tags. No DTD or outside entity is ever fetched."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def graphs_in(root: Element, path: Path, kind: str, refused: Mapping[str, str]) -> list[Element]:
    """The graph elements, unless one uses a feature in `refused`, which maps its path to its name."""
    graphs = root.findall("graph")
    if root.tag != kind:
        raise InputError(f"{path} starts with <{root.tag}>, and not with <{kind}>")
    for inside, feature in refused.items():
        if any(graph.find(inside) is not None for graph in graphs):
            raise InputError(f"{path} has {feature}, which an attributed graph cannot hold")
    return graphs


def write_xml(path: Path, root: Element) -> None:
    """Write a tree atomically."""
    ElementTree.indent(root, " ")
    text = ElementTree.tostring(root, encoding="unicode")
    if found := _NOT_XML.search(text):
        raise InputError(f"{path}: XML cannot hold the character {found.group()!r} of a name or a category")
    with replacing(path) as draft:
        draft.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', encoding="utf-8")
