"""The work of `vitrail segment` on one picture."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vitrail.batch.hashes import content_hash
from vitrail.batch.inputs import WorkItem
from vitrail.batch.resuming import Product
from vitrail.core.errors import InputError
from vitrail.formats.graphs.graph_files import write_graphs
from vitrail.formats.label_maps import write_labels
from vitrail.formats.pictures import encoded
from vitrail.regions.segmenting import segment


@dataclass(frozen=True)
class SegmentTask:
    """Makes a work item's labels, its picture of regions and its graph."""

    options: dict[str, Any]
    labels: str  # the suffixes of those two files
    graph: str
    mask: Path | None  # absolute, for the workers of a cluster

    def recipe(self) -> object:
        """Everything that the product depends on."""
        return "segment", self.options, self.labels, self.graph, self.mask and content_hash(self.mask)

    def __call__(self, item: WorkItem) -> Product:
        found = segment(item.picture, mask=self.mask, **self.options)
        with tempfile.TemporaryDirectory() as scratch:
            labels, graph = (
                Path(scratch, f"{item.stem}.{end}") for end in (f"labels.{self.labels}", self.graph)
            )
            try:
                write_labels(labels, found.labels)
            except InputError as error:
                raise InputError(str(error).replace(scratch + os.sep, "")) from error
            write_graphs(graph, found.graph())
            files = {path.name: path.read_bytes() for path in (labels, graph)}
        files[f"{item.stem}.regions.png"] = encoded(found.picture(), "PNG")
        return Product({"regions": len(found)}, files)
