"""A program that warms up, uses all of vitrail, and fails if it then has to compile or load a kernel."""

import json
import shutil
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

import vitrail
from vitrail.cli.app import COMMANDS, app
from vitrail.core.image import as_rgb

LINES = """
demo --out d
demo --stereo --out s
find d/models d/scene.jpg --out found --report --format coco --save library
evaluate library found/annotations.json --no-colour
explain d/models d/scene.jpg --name star --out explained
segment d/scene.jpg --out regions --mask d/scene.jpg
segment s/left.png --out regions --method energy --metric lab
stereo s/left.png s/right.png --out pair
group s/left.png --depth s/left.depth.npy --camera s/camera.json --out objects --method paper
group s/left.png --disparity s/left.disparity.npy --camera s/camera.json --out objects
teach things box s/left.png --right s/right.png --camera s/camera.json
recognise things s/left.png --depth s/left.depth.npy --camera s/camera.json --out named
learn views --out classifier --draw drawn.png
classify classifier views
"""


def run(line):
    app(line.split(), result_action="return_value")


def use_commands():
    lines = LINES.strip().splitlines()
    assert {line.split()[0] for line in lines} | {"warmup"} == set(COMMANDS)
    run(lines[0])
    for number, model in enumerate(sorted(Path("d/models").iterdir())):
        Path(f"views/{number % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(model, f"views/{number % 2}")
    for line in lines[1:]:
        run(line)
    assert json.loads(Path("found/annotations.json").read_text())["annotations"]


def use_pictures():
    strided = as_rgb("d/scene.jpg")[:300:2, :300:2]
    strided.flags.writeable = False
    for method in ("hierarchy", "felzenszwalb", "energy"):
        regions = vitrail.segment(strided, method=method, connectivity=8)
    vitrail.region_graph(np.asfortranarray(regions.labels, np.uint16), strided)
    library = vitrail.Library({"30": "d/models/30.png"}, segmenter=vitrail.segment)
    library.find(strided, regions=regions)
    library.find(strided, method=vitrail.Method(representations=3, relaxation=False, verification=False))
    vitrail.disparity("s/left.png", "s/right.png", 96)
    camera, depth = vitrail.Camera.from_file("s/camera.json"), np.load("s/left.depth.npy").astype(float)
    vitrail.group("s/left.png", depth, camera, regions=vitrail.segment("s/left.png"))


def use_graphs():
    random = np.random.default_rng(0)
    graphs, classes = [vitrail.face_graph(random.uniform(0, 99, (68, 2))) for _ in range(4)], [0, 1] * 2
    for method in ("exact", "expanded", "relaxation", "expanded_relaxation"):
        vitrail.match(*graphs[:2], method=method, costs=vitrail.EditCosts(vertex=1, arc=2))
        paper = {"weights": vitrail.PAPER_COSTS.weights, "floor": vitrail.PAPER_COSTS.floor}
        classifier = vitrail.PrototypeClassifier(synthesis="single", method=method, **paper)
        classifier.fit(graphs, classes).partial_fit(graphs[:1], [2]).predict(graphs)
    vitrail.match(graphs[0], vitrail.Prototype(graphs[:2]).merge(vitrail.Prototype(graphs[2:])))
    vitrail.edit_distances(graphs)
    vitrail.cluster_graphs(graphs)
    vitrail.NeighbourClassifier().fit(graphs, classes).predict(graphs)


def refuse(kernel, signature):
    raise SystemExit(f"warmup left out {kernel.py_func.__name__}{signature}")


if __name__ == "__main__":
    run("warmup")
    Dispatcher.compile = refuse
    use_commands()
    use_pictures()
    use_graphs()
