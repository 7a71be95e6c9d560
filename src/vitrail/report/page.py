"""One self-contained HTML page of a batch's results."""

import base64
import io
import json
import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from vitrail.core.arguments import checked_keywords
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike, replacing
from vitrail.core.image import as_rgb
from vitrail.drawing.detections import colour_of
from vitrail.formats.results import Record
from vitrail.recognition.detections import Detections
from vitrail.recognition.library import Library
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.tracking import Track
from vitrail.report.evidence import PREVIEW_SIDE, TILE, evidence_of, model_tile, preview_of

# What a browser holds with ease. Past these, results are counted and not shown.
MAX_DETECTIONS = 20_000
MAX_EMPTY_PICTURES = 1_000
MAX_FAILURES = 1_000
PREVIEW_BYTES = 32 << 20  # for all pictures together; they are scaled down to about this
MIN_PREVIEW_SIDE = 200


@checked_keywords
def write_report(path: PathLike, library: Library, results: Iterable[Detections]) -> None:
    """Write one HTML page to check results in.

    Args:
        path: The file to write.
        library: The library that found them.
        results: Detections that hold their pictures, as those of `find` and of picture files do.

    >>> from vitrail.drawing import samples
    >>> library = Library(samples.models())
    >>> write_report("report.html", library, [library.find(samples.scene())])
    >>> Path("report.html").is_file()
    True
    """
    with replacing(path) as draft, reporting(draft, library.models) as report:
        for number, found in enumerate(results, 1):
            if found.picture is None:
                raise InputError("these detections do not hold their picture: use `find` on each array")
            record = found.to_dict() | {"source": found.source or f"picture {number}"}
            report.add(record, evidence_of(as_rgb(found.picture), found, library.models))


class Report:
    """Collects results on disk, and renders them."""

    def __init__(self, models: Sequence[Model], spool: IO[str]) -> None:
        self._models = models
        self._spool = spool
        self._counts: Counter[str] = Counter()
        self._totals: Counter[str] = Counter()
        self._pictured = {model.name: index for index, model in reversed(list(enumerate(models)))}
        self._tiles: set[int] = set()
        self._failures: list[str] = []
        self._best: list[tuple[str, int, int]] = []

    def add(self, record: Record, evidence: Record) -> None:
        """Take one picture's record and its `evidence_of`."""
        found = record["detections"]
        totals = self._totals
        self._counts.update(item["name"] for item in found)
        totals.update(pictures=1, empty=int(not found), detections=len(found))
        if totals["detections"] > MAX_DETECTIONS if found else totals["empty"] > MAX_EMPTY_PICTURES:
            totals.update(omitted=1)
            return
        totals.update(preview_bytes=len(evidence["preview"]))
        shown = [self._shown(item) | detail for item, detail in zip(found, evidence["details"], strict=True)]
        print(json.dumps(record | {"detections": shown, "preview": evidence["preview"]}), file=self._spool)

    def add_tracks(self, source: str, tracks: Iterable[Track]) -> None:
        """Take a video's objects, so that each can be shown once."""
        self._best += [(source, track.best.frame, track.number) for track in tracks]

    def add_failure(self, message: str) -> None:
        """Take the error of an input that could not be used."""
        self._totals.update(failures=1)
        self._failures += [message][: MAX_FAILURES - len(self._failures)]

    def render(self) -> Iterator[str]:
        """The page, piece by piece."""
        classes = [
            {"name": name, "count": count, "model": self._pictured[name], "colour": colour_of(name)}
            for name, count in self._counts.most_common()
        ]
        tiles = {
            index: model_tile(self._models[index])
            for index in self._tiles | {self._pictured[name] for name in self._counts}
        }
        summary = {"classes": classes, "tiles": tiles, "tile": TILE, "totals": self._totals}
        summary |= {"failures": self._failures, "best": self._best}
        summary |= {"unseen": sorted(set(self._pictured) - set(self._counts))}
        import jinja2  # Most searches write no page, and start sooner without it.

        templates = jinja2.Environment(loader=jinja2.PackageLoader("vitrail.report", ""), autoescape=True)
        return templates.get_template("page.html").generate(summary=summary, pictures=self._pictures())

    def _shown(self, found: Record) -> Record:
        rival = found["runner_up"] and [*found["runner_up"], self._pictured[found["runner_up"][0]]]
        self._tiles.update([found["model"], *(rival or [])[2:]])
        outline = " ".join(f"{value:.1f}" for point in found["outline"] for value in point)
        kept = {key: found.get(key) for key in ("name", "confidence", "model", "track")}
        return kept | {"xyxy": [round(value) for value in found["xyxy"]], "outline": outline, "rival": rival}

    def _pictures(self) -> Iterator[Record]:
        scale = math.sqrt(PREVIEW_BYTES / max(self._totals["preview_bytes"], 1))
        side = max(MIN_PREVIEW_SIDE, round(PREVIEW_SIDE * scale))
        self._spool.seek(0)
        for picture in map(json.loads, self._spool):
            if scale < 1:
                preview = Image.open(io.BytesIO(base64.b64decode(picture["preview"])))
                preview.thumbnail((side, side), reducing_gap=1)
                picture["preview"] = preview_of(np.asarray(preview), side)
            yield picture


@contextmanager
def reporting(path: Path, models: Sequence[Model]) -> Iterator[Report]:
    """Yield a report to fill, and write it when the block ends."""
    with path.open("w", encoding="utf-8") as page, tempfile.TemporaryFile("w+", dir=path.parent) as spool:
        report = Report(models, spool)
        yield report
        page.writelines(report.render())
