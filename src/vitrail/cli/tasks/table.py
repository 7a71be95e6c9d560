"""Detections as a table for people."""

from collections.abc import Sequence

from vitrail.cli.run.job import printable
from vitrail.formats.results import Record


class Table:
    """A table for people, printed a row at a time."""

    def __init__(self, names: Sequence[str]) -> None:
        self.width = max(len(printable(name)) for name in ["name", *names])
        self.rows = 0

    def add(self, found: Record, place: str) -> None:
        if not self.rows:
            print(f"{'name':{self.width}}  confidence    x0    y0    x1    y1  source")
        self.rows += 1
        name = printable(found["name"])
        box = "".join(f"{value:6.0f}" for value in found["xyxy"])
        print(f"{name:{self.width}}  {found['confidence']:10.2f}{box}  {printable(place)}", flush=True)

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None and not self.rows:
            print("Nothing was found.")
