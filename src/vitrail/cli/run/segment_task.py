"""The work of `vitrail segment` on one picture."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vitrail.batch.inputs import Shot
from vitrail.batch.resuming import Product
from vitrail.batch.stamps import content_stamp
from vitrail.core.errors import InputError
from vitrail.formats.graph_files import write_graphs
from vitrail.formats.labels import write_labels
from vitrail.formats.pictures import encoded
from vitrail.regions.segmenting import segment


@dataclass(frozen=True)
class SegmentTask:
    """Makes a shot's labels, its picture of regions and its graph."""

    options: dict[str, Any]
    labels: str  # the suffixes of those two files
    graph: str
    mask: Path | None  # absolute, for the workers of a cluster

    def recipe(self) -> object:
        """Everything that the product depends on."""
        return "segment", self.options, self.labels, self.graph, self.mask and content_stamp(self.mask)

    def __call__(self, shot: Shot) -> Product:
        found = segment(shot.picture, mask=self.mask, **self.options)
        with tempfile.TemporaryDirectory() as scratch:
            labels, graph = (
                Path(scratch, f"{shot.stem}.{end}") for end in (f"labels.{self.labels}", self.graph)
            )
            try:
                write_labels(labels, found.labels)
            except InputError as error:
                raise InputError(str(error).replace(scratch + os.sep, "")) from error
            write_graphs(graph, found.graph())
            files = {path.name: path.read_bytes() for path in (labels, graph)}
        files[f"{shot.stem}.regions.png"] = encoded(found.picture(), "PNG")
        return Product({"regions": len(found)}, files)
