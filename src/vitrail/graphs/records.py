"""Between columns of attributes and one dictionary per element, which is how other tools hold them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph

Record = Mapping[str, Any]

ARC_ORDER = "arc_order"  # the arc attribute that carries the order where there is no other place for it


def records_of(graph: AttributedGraph) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The plain Python attributes of each vertex and each arc, without those that were not observed."""
    on_arcs = dict(graph.arc_attributes)
    if graph.arc_order is not None:
        on_arcs[ARC_ORDER] = graph.arc_order
    return _records(graph.vertex_attributes, graph.vertex_count), _records(on_arcs, graph.arc_count)


def graph_of(
    vertices: Sequence[Record],
    ends: Sequence[tuple[int, int]],
    arcs: Sequence[Record],
    *,
    directed: bool,
    circular: Mapping[str, float],
    name: str,
) -> AttributedGraph:
    """The inverse of `records_of`. An attribute that an element lacks was not observed there."""
    on_vertices, on_arcs = _columns(vertices), _columns(arcs)
    order = on_arcs.pop(ARC_ORDER, None)
    return AttributedGraph(
        len(vertices),
        ends,
        vertex_attributes=on_vertices,
        arc_attributes=on_arcs,
        directed=directed,
        circular={key: period for key, period in circular.items() if key in on_vertices or key in on_arcs},
        arc_order=order,
        name=name,
    )


def _records(attributes: Mapping[str, Array], count: int) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, values in attributes.items():
        observed = values != "" if values.dtype.kind == "U" else ~np.isnan(values)
        rows = observed.any(axis=1) if observed.ndim == 2 else observed
        for index, value in zip(np.flatnonzero(rows).tolist(), values[rows].tolist(), strict=True):
            records[index][name] = value
    return records


def _columns(records: Sequence[Record]) -> dict[str, Array]:
    names = dict.fromkeys(name for record in records for name in record)
    columns = {str(name): _column(name, [record.get(name) for record in records]) for name in names}
    return {name: column for name, column in columns.items() if column is not None}


def _column(name: str, values: list[Any]) -> Array | None:
    given = [value for value in values if value is not None]
    if not given:
        return None
    if all(isinstance(value, bool | np.bool_) for value in values):
        return np.array(values)
    if all(isinstance(value, Real | list | tuple | np.ndarray) for value in given) and not isinstance(
        given[0], bool
    ):
        try:
            numbers = np.array(given)
            if len(given) == len(values) and numbers.dtype.kind in "iuf":
                return numbers
            column = np.full((len(values), *numbers.shape[1:]), np.nan)
            column[[value is not None for value in values]] = numbers
            return column
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"the attribute {name!r} must hold numbers, as many on each element") from error
    return np.array(["" if value is None else str(value) for value in values])
