"""Results as JSON Lines and CSV, written one picture at a time."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TextIO, TypeAlias

Record: TypeAlias = dict[str, Any]  # what `json` can write
Writer: TypeAlias = Callable[[Record], None]
CountWriter: TypeAlias = Callable[[Record, Mapping[str, int]], None]  # takes an origin and its counts

DETECTION_COLUMNS = (
    *("source", "frame", "time", "track", "name", "confidence", "x0", "y0", "x1", "y1", "page"),
    *("centre_x", "centre_y", "angle", "scale", "mirrored"),
)
COUNT_COLUMNS = ("source", "page", "name", "count")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@contextmanager
def json_lines(stream: TextIO) -> Iterator[Writer]:
    """Write each record as one line."""
    yield lambda record: print(json.dumps(record), file=stream, flush=True)


@contextmanager
def detection_csv(stream: TextIO) -> Iterator[Writer]:
    """Write one row for each detection in a picture's record."""
    write_row = csv_rows(stream, DETECTION_COLUMNS)

    def write(record: Record) -> None:
        for found in record["detections"]:
            place = record["source"], record.get("frame"), record.get("time"), found.get("track")
            box = rounded(found["confidence"], found["xyxy"])
            pose = [round(value, 2) for value in (*found["centre"], found["angle"])]
            pose += round(found["scale"], 4), int(found["mirrored"])
            write_row([*place, found["name"], *box, record.get("page"), *pose])

    yield write


def count_csv(stream: TextIO) -> CountWriter:
    """Write one row for each class in a picture, page or video. An empty one gets a row with no name."""
    write_row = csv_rows(stream, COUNT_COLUMNS)

    def write(origin: Record, counts: Mapping[str, int]) -> None:
        for name, count in counts.items() or [("", 0)]:
            write_row([origin["source"], origin.get("page"), name, count])

    return write


def rounded(confidence: float, xyxy: Iterable[float]) -> list[float]:
    """A confidence and a box, with the digits that a table needs."""
    return [round(confidence, 4), *(round(float(value), 2) for value in xyxy)]


def csv_rows(stream: TextIO, header: Sequence[str]) -> Callable[[Iterable[object]], None]:
    """Write a header, and return what writes a row. Text that looks like a formula gets an apostrophe."""
    # Before Python 3.13, a writer with another line end would leave a carriage return in a cell unquoted.
    writer = csv.writer(SimpleNamespace(write=lambda line: stream.write(line.removesuffix("\r\n") + "\n")))
    writer.writerow(header)
    return lambda row: writer.writerow(map(_inert, row))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
