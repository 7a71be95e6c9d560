"""`segment`: from a picture to its regions."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.regions.arcs import METRICS, Metric, arc_keys
from vitrail.regions.fictitious import without_fictitious
from vitrail.regions.greedy import partition, sort_arcs
from vitrail.regions.hierarchy import check_cut
from vitrail.regions.masks import Mask, as_mask, filled_from_inside, window_around
from vitrail.regions.merging import build_hierarchy
from vitrail.regions.result import Segmentation

Method: TypeAlias = Literal["hierarchy", "felzenszwalb", "energy"]

MAX_SIGMA = 100  # pixels
# The options that each method takes, beside those that all do, with their defaults.
DEFAULTS: dict[str, dict[str, Any]] = {
    "hierarchy": {"sigma": 0, "regions": None, "level": None},
    "felzenszwalb": {"sigma": 0.8, "metric": "rgb", "k": 300},
    "energy": {"sigma": 0.8, "metric": "rgb", "k": 0, "threshold": 7, "temperature": 0, "border_limit": 0.5},
}


@checked_keywords
def segment(
    image: ImageLike,
    *,
    method: Method = "hierarchy",
    regions: int | None = None,
    level: float | None = None,
    k: float | None = None,
    sigma: float | None = None,
    metric: Metric | None = None,
    threshold: float | None = None,
    temperature: float | None = None,
    border_limit: float | None = None,
    min_size: int = 20,
    connectivity: Literal[4, 8] = 4,
    seed: int = 0,
    mask: Mask | None = None,
) -> Segmentation:
    """Split a picture into connected regions.

    >>> picture = np.zeros((40, 60, 3), np.uint8)
    >>> picture[10:30, 20:40] = 200, 30, 30
    >>> segment(picture)
    Segmentation(2 regions, 60x40)

    Args:
        image: A path, a Pillow image or an RGB array.
        method: "hierarchy" gives the best regions, and can be cut again. "felzenszwalb" is the classic rule
            (Felzenszwalb and Huttenlocher 2004), and "energy" its generalisation (Sanfeliu et al. 2002).
        regions: How many regions to cut the hierarchy into.
        level: Where to cut it instead. The default is 1, and lower is finer.
        k: The size correction, in colour distance times pixels; larger gives larger regions. It is 300 for
            "felzenszwalb" and 0 for "energy".
        sigma: The Gaussian blur before colours are compared, in pixels: 0.8, or 0 for "hierarchy".
        metric: The colour distance of the two greedy methods: "rgb" (the default), "grey", "hsi" or "lab".
        threshold: For "energy", the colour distance up to which neighbours always merge.
        temperature: For "energy": a merge that adds dU is made with probability exp(-dU / temperature).
        border_limit: For "energy": regions whose compactness * heaviest arc / area is higher are shared out
            among their neighbours. `math.inf` keeps them all.
        min_size: The least area of a region in pixels, unless the picture or a piece of the mask is smaller.
        connectivity: Whether a pixel has 4 neighbours or 8.
        seed: Fixes the random choices of "energy".
        mask: An (h, w) array or a picture. Pixels where it is zero are ignored, and labelled -1.

    Returns:
        The regions, with the picture and, for "hierarchy", all coarser and finer partitions.
    """
    given = {"regions": regions, "level": level, "k": k, "sigma": sigma, "metric": metric}
    given |= {"threshold": threshold, "temperature": temperature, "border_limit": border_limit}
    options = checked_options(method, min_size=min_size, connectivity=connectivity, seed=seed, **given)
    rgb = as_rgb(image)
    if mask is None:
        found = _segment(rgb, None, method, options)
    else:
        inside = as_mask(mask, rgb.shape[:2])
        window = window_around(inside)
        part = inside[window].copy()
        found = _placed(_segment(filled_from_inside(rgb[window], part), part, method, options), window, rgb)
    borrowed = isinstance(image, np.ndarray) and np.may_share_memory(rgb, image)
    return replace(found, image=rgb.copy() if borrowed else rgb)  # Video readers reuse their arrays.


def checked_options(method: str, **given: Any) -> dict[str, Any]:
    """A method's options with defaults in place of None, or an error that names the one at fault."""
    check_choice("method", method, DEFAULTS)
    options = {"min_size": 20, "connectivity": 4, "seed": 0, **DEFAULTS[method]}
    for name, value in given.items():
        if value is not None and name not in options:
            takers = " or ".join(other for other, known in DEFAULTS.items() if name in known)
            raise InputError(
                f"{name} is an option of the method {takers}, not of {method}: choose that method"
            )
        if value is not None:
            options[name] = value
    check_cut(options.get("regions"), options.get("level"))
    for name in ("min_size", "seed"):
        if not isinstance(options[name], Integral) or options[name] < 0:
            raise InputError(f"{name} must be a whole number from 0 up, not {options[name]!r}")
    for name in ("k", "sigma", "threshold", "temperature", "border_limit"):
        value = options.get(name, 0)
        most = MAX_SIGMA if name == "sigma" else math.inf
        if not isinstance(value, Real) or not 0 <= float(value) <= most:
            raise InputError(f"{name} must be a number from 0 to {most}, not {value!r}")
    if not isinstance(options["connectivity"], Integral) or options["connectivity"] not in (4, 8):
        raise InputError(f"connectivity must be 4 or 8, not {options['connectivity']!r}")
    check_choice("metric", options.get("metric", "rgb"), METRICS)
    return options


def _segment(rgb: Array, mask: Array | None, method: str, options: dict[str, Any]) -> Segmentation:
    def chosen(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    if method == "hierarchy":
        hierarchy = build_hierarchy(rgb, mask=mask, **chosen("sigma", "min_size", "connectivity"))
        return Segmentation(hierarchy.labels(**chosen("regions", "level")), rgb, hierarchy)
    weights = chosen("sigma", "metric", "connectivity")
    rule = chosen("k", "threshold", "temperature", "min_size", "seed")
    labels = partition(sort_arcs(arc_keys(rgb, mask=mask, **weights)), mask=mask, **rule)
    if options.get("border_limit", math.inf) < math.inf:
        keys = arc_keys(rgb, mask=mask, **weights)  # Weighing again is cheap, and lowers the peak of memory.
        labels = without_fictitious(labels, keys, options["border_limit"], options["seed"])
    return Segmentation(labels, rgb)


def _placed(found: Segmentation, window: tuple[slice, slice], rgb: Array) -> Segmentation:
    """The result for a window of a picture, as one for the whole."""

    def whole(part: Array) -> Array:
        labels = np.full(rgb.shape[:2], -1, np.int32)
        labels[window] = part
        return labels

    hierarchy = found.hierarchy and replace(found.hierarchy, leaves=whole(found.hierarchy.leaves))
    return Segmentation(whole(found.labels), rgb, hierarchy)
