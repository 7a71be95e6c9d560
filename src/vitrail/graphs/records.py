"""Between columns of attributes and one dictionary per element, which is how other tools hold them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError

Attributes: TypeAlias = Mapping[str, Any]  # of one vertex or arc

ARC_ORDER = "arc_order"  # the arc attribute that carries the order where there is no other place for it


def to_records(attributes: Mapping[str, Array], count: int) -> list[dict[str, Any]]:
    """A dictionary for each of `count` elements, without the values that were not observed."""
    records: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, values in attributes.items():
        observed = values != "" if values.dtype.kind == "U" else ~np.isnan(values)
        rows = observed.any(axis=1) if observed.ndim == 2 else observed
        for index, value in zip(np.flatnonzero(rows).tolist(), values[rows].tolist(), strict=True):
            records[index][name] = value
    return records


def to_columns(records: Sequence[Attributes]) -> dict[str, Array]:
    """The inverse of `to_records`."""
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
