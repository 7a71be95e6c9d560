"""The result of segmenting a picture."""

from dataclasses import dataclass

from vitrail.core.arrays import Array
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.adjacency import region_graph


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """A picture's regions. `labels` is (h, w) int32, from 0 to `len(self) - 1`, and -1 outside the mask."""

    labels: Array
    image: Array

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def graph(self) -> AttributedGraph:
        """The regions' adjacency graph: vertex i is region i. `region_graph` lists its attributes."""
        return region_graph(self.labels, self.image)
