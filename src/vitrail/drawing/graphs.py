"""Pictures of graphs and prototypes."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy.sparse import coo_array, csgraph

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.graphs.attributed import AttributedGraph, is_categorical

PLACES = ("centroid", "position", "pos", "geometry")  # vector attributes that begin with x and y
MAX_LAID_OUT = 2_000  # vertices, where their places have to be worked out
LAYOUT_STEPS = 60
MAX_WORDS = 40  # vertices, up to which each is captioned with its category
INK = (24, 24, 28)
PANE = (60, 120, 216)
_FINE = 3  # Pillow draws no smooth lines, so the picture is drawn this much larger


@checked_keywords
def draw_graph(
    graph: AttributedGraph,
    *,
    size: int = 320,
    title: str = "",
    y_up: bool = False,
    vertex_strength: ArrayLike = 1.0,
    arc_strength: ArrayLike = 1.0,
) -> Array:
    """Draw a graph. Vertices lie at their `x` and `y`, or the like, in their `colour` or `lab`.

    Args:
        graph: What to draw. Vertices that have no place are laid out by the lengths of their paths.
        size: Pixels along each side.
        title: A line of text for the top left corner.
        y_up: Whether y grows upwards, as in a plot, and not downwards, as in a picture.
        vertex_strength: In 0..1, for all or for each: a weak vertex is small and pale.
        arc_strength: The same for arcs, which get thin and pale.

    Returns:
        The picture, as (size, size, 3) uint8.

    >>> import vitrail
    >>> from vitrail.drawing import samples
    >>> picture = samples.scene()
    >>> draw_graph(vitrail.region_graph(vitrail.segment(picture).labels, picture), size=200).shape
    (200, 200, 3)
    """
    side = _FINE * size
    points = _fitted(_places(graph) * (1, -1 if y_up else 1)) * side
    strengths = np.broadcast_to(vertex_strength, graph.vertex_count).astype(float)
    radii = side * min(0.025, 0.2 / math.sqrt(graph.vertex_count + 1)) * (0.35 + 0.65 * np.sqrt(strengths))
    picture = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(picture, "RGBA")
    font = ImageFont.load_default(max(side // 26, 1))
    for (i, j), strength in zip(
        graph.arcs.tolist(), np.broadcast_to(arc_strength, graph.arc_count).tolist(), strict=True
    ):
        ink = (*INK, round(25 + 230 * strength))
        width = math.ceil(radii.max() * (0.1 + 0.25 * strength))
        if i == j:
            pen.circle((points[i] - radii[i]).tolist(), 1.3 * radii[i], outline=ink, width=width)
            continue
        pen.line(points[[i, j]].ravel().tolist(), ink, width)
        if graph.directed:
            heading = np.exp(1j * np.angle(complex(*(points[j] - points[i]))))
            head = complex(*points[j]) - heading * (
                radii[j] + radii.max() * np.array([0, 1.6 + 0.6j, 1.6 - 0.6j])
            )
            pen.polygon([(corner.real, corner.imag) for corner in head], ink)
    for point, radius, colour, strength in zip(
        points.tolist(), radii, _colours(graph).tolist(), strengths, strict=True
    ):
        opacity = round(70 + 185 * strength)
        pen.circle(point, radius, (*colour, opacity), (*INK, opacity), _FINE)
    words = next(
        (values for values in graph.vertex_attributes.values() if is_categorical(values)), np.empty(0)
    )
    for (x, y), radius, word in zip(
        points, radii, words if graph.vertex_count <= MAX_WORDS else [], strict=False
    ):
        pen.text(
            (x, y - 1.2 * radius),
            " ".join(str(word).split()),
            INK,
            font,
            "md",
            stroke_width=_FINE,
            stroke_fill="white",
        )
    pen.text((side // 50, side // 50), title, INK, font)
    return np.array(picture.reduce(_FINE))


def sheet(pictures: Sequence[Array]) -> Array:
    """Pictures of one size in a grid that is about square, with a grey line between them."""
    columns = math.ceil(math.sqrt(len(pictures)))
    cells = [*pictures, *[np.full_like(pictures[0], 255)] * (-len(pictures) % columns)]
    framed = [np.pad(cell, ((0, 1), (0, 1), (0, 0)), constant_values=200) for cell in cells]
    return np.vstack([np.hstack(framed[start : start + columns]) for start in range(0, len(framed), columns)])


def _places(graph: AttributedGraph) -> Array:
    numeric = {name: values for name, values in graph.vertex_attributes.items() if not is_categorical(values)}
    candidates = [np.column_stack([numeric["x"], numeric["y"]])] if {"x", "y"} <= numeric.keys() else []
    for places in candidates + [numeric[name] for name in PLACES if name in numeric]:
        if places.ndim == 2 and places.shape[1] >= 2 and not np.isnan(places[:, :2]).any():
            return places[:, :2].astype(float)
    return _laid_out(graph)


def _laid_out(graph: AttributedGraph) -> Array:
    """Places whose distances follow those along the arcs, by stress majorisation from a circle."""
    count = graph.vertex_count
    if count > MAX_LAID_OUT:
        raise InputError(f"a graph of more than {MAX_LAID_OUT:,} vertices is drawn only if they have x and y")
    points = np.exp(2j * np.pi * np.arange(count) / max(count, 1))
    if graph.arc_count:
        adjacency = coo_array((np.ones(graph.arc_count), graph.arcs.T), (count, count)).tocsr()
        steps = csgraph.shortest_path(adjacency, directed=False, unweighted=True)
        steps = np.minimum(steps, steps[np.isfinite(steps)].max() + 1)
        for _ in range(LAYOUT_STEPS):
            offsets = points[:, None] - points
            points = (steps * offsets / np.maximum(np.abs(offsets), 1e-9)).mean(axis=1)
    return np.column_stack([points.real, points.imag])


def _fitted(places: Array) -> Array:
    """The places in the unit square, with a margin."""
    if not len(places):
        return places
    low = places.min(axis=0)
    high = places.max(axis=0)
    fitted: Array = 0.52 + 0.76 * (places - (low + high) / 2) / ((high - low).max() or 1)
    return fitted


def _colours(graph: AttributedGraph) -> Array:
    colours = graph.vertex_attributes.get("colour", np.empty(0))
    if (lab := graph.vertex_attributes.get("lab", np.empty(0))).shape[1:] == (3,) and len(lab):
        colours = 255 * cv2.cvtColor(np.nan_to_num(lab[None]).astype(np.float32), cv2.COLOR_Lab2RGB)[0]
    if colours.shape != (graph.vertex_count, 3):
        return np.tile(PANE, (graph.vertex_count, 1))
    bytes_: Array = np.nan_to_num(colours).clip(0, 255).round().astype(int)
    return bytes_
