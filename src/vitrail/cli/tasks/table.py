"""Detections, or their counts, as a table for people."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from vitrail.cli.run.job import printable
from vitrail.formats.results import Record


class Table:
    """A row for each object, printed as it is found, and then how many there are of each class."""

    def __init__(self, names: Sequence[str]) -> None:
        self.width = max(len(printable(name)) for name in ["name", *names])
        self.rows = 0
        self.totals: Counter[str] = Counter()

    def add(self, found: Record, place: str) -> None:
        box = "".join(f"{value:6.0f}" for value in found["xyxy"])
        pose = f"{found['angle']:z7.1f}{found['scale']:7.2f}"
        cells = f"{found['confidence']:10.2f}{box}{pose}  {printable(place)}"
        mirrored = " (mirrored)" if found["mirrored"] else ""
        self._print(
            "confidence    x0    y0    x1    y1  angle  scale  source", found["name"], cells + mirrored
        )

    def add_counts(self, counts: Counter[str], place: str) -> None:
        """Take the number of each class in one picture, page or video."""
        self.totals.update(counts)

    def _print(self, header: str, name: str, cells: str) -> None:
        if not self.rows:
            print(f"{'name':{self.width}}  {header}")
        self.rows += 1
        print(f"{printable(name):{self.width}}  {cells}", flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            each = ", ".join(f"{printable(name)}: {count:,}" for name, count in sorted(self.totals.items()))
            print(f"Found {self.totals.total():,} ({each})." if each else "Nothing was found.")


class CountTable(Table):
    """A row for each class in each picture, page or video, and then the same totals."""

    def add(self, found: Record, place: str) -> None:
        """Objects have no rows of their own."""

    def add_counts(self, counts: Counter[str], place: str) -> None:
        super().add_counts(counts, place)
        for name, count in counts.items() or [("-", 0)]:
            self._print(" count  source", name, f"{count:6}  {printable(place)}")
