"""Coloured point clouds as binary PLY."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.files import PathLike, replacing

TYPES = {"float": "<f4", "uchar": "u1", "int": "<i4"}


def write_ply(path: PathLike, points: Array, colours: Array, labels: Array | None = None) -> None:
    """Write (n, 3) points with their (n, 3) RGB and, if given, a `label` property."""
    columns = [("float", name, points[:, axis]) for axis, name in enumerate("xyz")]
    columns += [("uchar", name, colours[:, axis]) for axis, name in enumerate(("red", "green", "blue"))]
    if labels is not None:
        columns.append(("int", "label", labels))
    rows = np.empty(len(points), [(name, TYPES[kind]) for kind, name, _ in columns])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    for kind, name, values in columns:
        rows[name] = values
        header.append(f"property {kind} {name}")
    with replacing(path) as draft, draft.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode("ascii"))
        file.write(rows.data)
