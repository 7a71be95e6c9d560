"""Each job on a tiny input, by every route that has kernels of its own."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import vitrail
from vitrail.core.parallel import usable_cores
from vitrail.depth.rendering import render
from vitrail.drawing import samples
from vitrail.prototypes.distance import METHODS


def warm_up() -> Iterator[str]:
    """Run every job, and yield its name once its kernels are loaded."""
    # Numba compiles one kernel at a time, so a second process fills the cache with those of the later jobs.
    later = f"from {__name__} import _group, _prototypes; _prototypes(); _group()"
    with subprocess.Popen([sys.executable, "-P", "-c", later]) if usable_cores() > 1 else nullcontext():
        yield from _each({"segment": _segment, "find": _find, "stereo": _stereo})
    yield from _each({"group": _group, "learn and classify": _prototypes, "teach and recognise": _robot})


def _each(jobs: dict[str, Callable[[], None]]) -> Iterator[str]:
    for name, run in jobs.items():
        run()
        yield name


def _segment() -> None:
    picture = samples.clutter(96, 64)
    vitrail.segment(picture).graph()
    vitrail.segment(picture, method="energy", temperature=1)
    vitrail.segment(picture, method="felzenszwalb", metric="grey", connectivity=8)


def _find() -> None:
    model = samples.models()["30"]
    scene = samples.pasted(samples.clutter(160, 120), model, samples.pose_of(model, (80, 60), 80, 10, 0), 1)
    library = vitrail.Library({"model": model})
    library.find(scene)
    library.find(scene, regions=vitrail.segment(scene))


def _stereo() -> None:
    vitrail.disparity(*render(size=(240, 180))[:2])


def _group() -> None:
    left, _, depth, _, camera = render(size=(240, 180))
    vitrail.group(left, depth, camera)


def _robot() -> None:
    left, _, depth, objects, camera = render(size=(240, 180))
    library = vitrail.ObjectLibrary()
    library.teach("object", left, depth, camera, objects == 1)
    library.recognise(left, depth, camera)


def _prototypes() -> None:
    graph = vitrail.AttributedGraph(3, [(0, 1), (1, 2)], vertex_attributes={"size": [1, 2, 3]})
    for method in METHODS:
        vitrail.match(graph, vitrail.Prototype([graph]), method=method, costs=vitrail.PAPER_COSTS)
