"""`segment`: from a picture to its regions."""

from vitrail.core.arrays import Array
from vitrail.core.image import ImageLike, as_rgb
from vitrail.regions.arcs import Metric, arc_keys
from vitrail.regions.greedy import partition
from vitrail.regions.segmentation import Segmentation


def segment(
    image: ImageLike,
    *,
    method: str = "felzenszwalb",
    k: float = 300,
    sigma: float = 0.8,
    min_size: int = 20,
    connectivity: int = 4,
    metric: Metric = "rgb",
    mask: Array | None = None,
) -> Segmentation:
    """Split a picture into connected regions."""
    rgb = as_rgb(image)
    keys = arc_keys(rgb, sigma=sigma, metric=metric, connectivity=connectivity, mask=mask)
    return Segmentation(partition(keys, k=float(k), min_size=min_size, mask=mask), rgb)
