"""TUDataset: a folder of comma-separated files, NAME_A.txt and its siblings.

The format has only numbers. What it cannot say (names, categories, periods) goes into NAME_vitrail.json,
which other readers pass over.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import replacing, write_json
from vitrail.graphs.attributed import AttributedGraph, is_categorical
from vitrail.graphs.collection import joined, parted
from vitrail.graphs.records import ARC_ORDER

ARCS_FILE = "_A.txt"
MAX_GRAPHS = 10_000_000


def read_tudataset(arcs_file: Path) -> tuple[list[AttributedGraph], list[str]]:
    """The graphs and their classes. They are undirected if every arc is listed both ways alike."""
    prefix = str(arcs_file).removesuffix(ARCS_FILE)
    try:
        legend_file = Path(f"{prefix}_vitrail.json")
        legend = json.loads(legend_file.read_bytes()) if legend_file.exists() else {}
        ends = _table(prefix, "A", int, columns=2) - 1
        owner = _table(prefix, "graph_indicator", int, columns=1)[:, 0] - 1
        classes = _classes(prefix, owner, legend)
        on_arcs = _attributes(prefix, "edge", len(ends), legend)
        order = on_arcs.pop(ARC_ORDER, None)
        once = None if legend.get("directed") else _listed_once(ends, on_arcs)
        kept = slice(None) if once is None else once
        whole = AttributedGraph(
            len(owner),
            ends[kept],
            vertex_attributes=_attributes(prefix, "node", len(owner), legend),
            arc_attributes={name: values[kept] for name, values in on_arcs.items()},
            directed=once is None,
            circular=legend.get("circular"),
            arc_order=None if order is None else order[kept],
        )
        names = legend.get("names") or [str(number + 1) for number in range(len(classes))]
        if len(names) != len(classes):
            raise InputError(f"it names {len(names)} graphs, and has {len(classes)}")
        return parted(whole, owner, names), classes
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"the data set {prefix} cannot be read: {error}") from error


def write_tudataset(folder: Path, graphs: Sequence[AttributedGraph], classes: Sequence[str]) -> None:
    """Write into a new or empty folder, whose name the files take."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: a TUDataset is written to a folder of its own")
    whole, owner = joined(graphs)
    rows = np.arange(whole.arc_count)
    turned = np.zeros(whole.arc_count, bool)
    if not whole.directed:
        rows = np.repeat(rows, 2 - (whole.arcs[:, 0] == whole.arcs[:, 1]))
        turned = np.diff(rows, prepend=-1) == 0

    def both_ways(pairs: Array) -> Array:
        return np.where(turned[:, None], pairs[rows, ::-1], pairs[rows])

    on_arcs = {name: values[rows] for name, values in whole.arc_attributes.items()}
    if whole.arc_order is not None:
        on_arcs[ARC_ORDER] = both_ways(whole.arc_order)
    legend = {
        "directed": whole.directed,
        "circular": dict(whole.circular),
        "names": [graph.name for graph in graphs],
    }
    tables = {"graph_indicator": owner + 1}
    on_graphs = {"class": np.array(classes, str)}
    for element, attributes in {"node": whole.vertex_attributes, "edge": on_arcs, "graph": on_graphs}.items():
        _add_tables(element, attributes, tables, legend)
    tables["A"] = both_ways(whole.arcs) + 1  # Last, so that a folder cut short is not taken for a data set.
    name = folder.resolve().name
    write_json(folder / f"{name}_vitrail.json", legend)
    for part, table in tables.items():
        with replacing(folder / f"{name}_{part}.txt") as draft:
            np.savetxt(draft, table, "%s", ", ")


def _table(prefix: str, part: str, kind: type, columns: int | None = None) -> Array:
    path = Path(f"{prefix}_{part}.txt")
    if not path.stat().st_size:  # as that of the arcs, in a data set that has none
        return np.empty((0, columns or 1), kind)
    try:
        table: Array = np.loadtxt(
            path, comments=None, delimiter=",", ndmin=2, encoding="utf-8-sig", quotechar='"'
        )
    except ValueError as error:
        raise InputError(f"{path.name}: {error}") from error
    if columns and table.size and table.shape[1] != columns:
        raise InputError(f"{path.name} has {table.shape[1]} columns, and must have {columns}")
    if kind is int and not ((table == np.rint(table)) & (np.abs(table) < 2**53)).all():
        raise InputError(f"{path.name} must hold whole numbers")
    return (table.reshape(-1, columns) if columns else table).astype(kind, copy=False)


def _classes(prefix: str, owner: Array, legend: Mapping[str, Any]) -> list[str]:
    if Path(f"{prefix}_graph_labels.txt").exists():
        codes = _table(prefix, "graph_labels", int, columns=1)[:, 0]
        return [str(label) for label in _decoded(codes, legend.get("graph_labels", {}).get("class"))]
    count = int(owner.max(initial=-1)) + 1
    if count > min(MAX_GRAPHS, 2 * len(owner)):
        raise InputError(f"it numbers its graphs up to {count}, with only {len(owner)} vertices")
    return [""] * count


def _attributes(prefix: str, element: str, count: int, legend: Mapping[str, Any]) -> dict[str, Array]:
    attributes = {}
    for part, kind in ((f"{element}_labels", int), (f"{element}_attributes", float)):
        if not count or not Path(f"{prefix}_{part}.txt").exists():
            continue
        table = _table(prefix, part, kind)
        if len(table) != count:
            raise InputError(f"{part} has {len(table)} rows, for {count} {element}s")
        width = table.shape[1]
        if kind is int:
            names = legend.get(part) or dict.fromkeys(f"label{index or ''}" for index in range(width))
            for (name, categories), codes in zip(names.items(), table.T, strict=True):
                attributes[name] = _decoded(codes, categories)
        else:
            columns = legend.get(part) or {"attributes": list(range(width)) if width > 1 else 0}
            attributes |= {name: table[:, where] for name, where in columns.items()}
    return attributes


def _decoded(codes: Array, categories: list[Any] | None) -> Array:
    return np.array(codes.tolist(), str) if categories is None else np.array(categories)[codes]


def _listed_once(ends: Array, attributes: Mapping[str, Array]) -> Array | None:
    """A mask of one direction of each arc, or None if some arc has no twin that runs the other way."""
    forward = np.lexsort(ends.T)
    backward = np.lexsort(ends.T[::-1])
    alike = np.array_equal(ends[forward], ends[backward, ::-1]) and all(
        np.array_equal(values[forward], values[backward], equal_nan=values.dtype.kind == "f")
        for values in attributes.values()
    )
    once = np.zeros(len(ends), bool)
    once[np.minimum(forward, backward)] = True
    return once if alike else None


def _add_tables(
    element: str, attributes: Mapping[str, Array], tables: dict[str, Array], legend: dict[str, Any]
) -> None:
    for name, values in attributes.items():
        part = f"{element}_labels" if is_categorical(values) else f"{element}_attributes"
        earlier = tables.get(part, np.empty((len(values), 0), int if is_categorical(values) else float))
        if is_categorical(values):
            categories, values = np.unique(values, return_inverse=True)
            entry = categories.tolist()
            if all(str(word).removeprefix("-").isdecimal() and str(int(word)) == word for word in entry):
                entry = None
                values = categories.astype(int)[values]
        else:
            first = earlier.shape[1]
            entry = first if values.ndim == 1 else list(range(first, first + values.shape[1]))
        legend.setdefault(part, {})[name] = entry
        tables[part] = np.column_stack([earlier, values])
