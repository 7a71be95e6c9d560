"""The result of segmenting a picture."""

from dataclasses import dataclass, replace

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.drawing.regions import region_picture
from vitrail.formats.pictures import for_notebook
from vitrail.graphs.attributed import AttributedGraph
from vitrail.regions.adjacency import region_graph
from vitrail.regions.hierarchy import Hierarchy


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """A picture's connected regions. Its length is their number.

    Attributes:
        labels: (h, w) int32, from 0 up in reading order, and -1 outside the mask.
        image: The picture, as (h, w, 3) upright 8-bit RGB.
        hierarchy: All coarser and finer partitions, if the method makes them.

    >>> import numpy as np, vitrail
    >>> stripes = np.repeat([0, 90, 250], 20).astype(np.uint8) * np.ones((30, 1), np.uint8)
    >>> found = vitrail.segment(stripes)
    >>> len(found), len(found.cut(2)), found.graph().arcs.tolist()
    (3, 2, [[0, 1], [1, 2]])
    """

    labels: Array
    image: Array
    hierarchy: Hierarchy | None = None

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    @checked_keywords
    def cut(self, regions: int | None = None, *, level: float | None = None) -> "Segmentation":
        """Cut the same hierarchy elsewhere.

        Args:
            regions: How many regions there should be, or as near to that as the hierarchy allows.
            level: The level up to which regions merge instead. The default is 1, and lower is finer.

        Returns:
            A new segmentation of the same picture.
        """
        if self.hierarchy is None:
            raise InputError('only method="hierarchy", the default, gives a result that can be cut')
        return replace(self, labels=self.hierarchy.labels(regions=regions, level=level))

    def graph(self) -> AttributedGraph:
        """The regions' adjacency graph: vertex i is region i. `region_graph` lists its attributes."""
        return region_graph(self.labels, self.image)

    def picture(self) -> Array:
        """(h, w, 3) uint8: each region in its mean colour, with dark lines between them."""
        return region_picture(self.labels, self.image)

    def __repr__(self) -> str:
        return f"Segmentation({len(self)} regions, {self.labels.shape[1]}x{self.labels.shape[0]})"

    def _repr_png_(self) -> bytes:
        return for_notebook(self.picture())
