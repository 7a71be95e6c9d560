"""Each job on a tiny input, by every route that has kernels of its own."""

from collections.abc import Callable

import vitrail
from vitrail.depth.rendering import render
from vitrail.prototypes.matching import METHODS
from vitrail.recognition import drawn


def _segment() -> None:
    picture = drawn.clutter(96, 64)
    vitrail.segment(picture).graph()
    vitrail.segment(picture, method="energy", temperature=1)
    vitrail.segment(picture, method="felzenszwalb", metric="grey", connectivity=8)


def _find() -> None:
    model = drawn.models()["30"]
    scene = drawn.pasted(drawn.clutter(160, 120), model, drawn.pose_of(model, (80, 60), 80, 10, 0), 1)
    library = vitrail.Library({"model": model})
    library.find(scene)
    library.find(scene, regions=vitrail.segment(scene))


def _depth() -> None:
    left, right, _, _, camera = render(size=(240, 180))
    vitrail.group(left, vitrail.match_stereo(left, right, camera=camera).depth(measured_only=True), camera)


def _prototypes() -> None:
    graph = vitrail.AttributedGraph(3, [(0, 1), (1, 2)], vertex_attributes={"size": [1, 2, 3]})
    for method in METHODS:
        vitrail.match(graph, vitrail.Prototype([graph]), method=method, costs=vitrail.PAPER_COSTS)


REHEARSALS: dict[str, Callable[[], None]] = {
    "segment": _segment,
    "find": _find,
    "stereo and group": _depth,
    "learn and classify": _prototypes,
}
