"""Every public function and command, on a small and a large input that are made here (Linux).

python -m benchmarks.everything [functions] [commands] [cold] [faces]

`faces` needs dlib, Debian's libdlib-data, and scikit-image for NASA's portrait of Eileen Collins.
"""

import ctypes
import json
import os
import shlex
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import vitrail
from benchmarks.common import peak_mib, print_table
from vitrail.core.image import as_rgb
from vitrail.depth.rendering import render
from vitrail.drawing import samples
from vitrail.formats.pictures import save_picture


class Size(NamedTuple):
    photo: tuple[int, int]
    pair: tuple[int, int]
    models: int
    graphs: int
    vertices: int  # of each of those
    matched: int  # vertices of the two graphs for `match`


SIZES = {
    "small": Size((480, 360), (320, 240), 3, 30, 5, 8),
    "large": Size((4000, 3000), (1600, 1200), 100, 600, 12, 1000),
}
COMMANDS = [
    "find models photo.jpg",
    "find models photo.jpg --out OUT --report",
    "evaluate models truth.json",
    "explain models photo.jpg --name 0",
    "segment photo.jpg --out OUT",
    "stereo left.png right.png --camera camera.json --out OUT",
    "group left.png --depth depth.npy --camera camera.json --out OUT",
    "group left.png --right right.png --camera camera.json --out OUT",
    "learn graphs.graphml --out classifier",
    "classify classifier graphs.graphml",
]
WITHOUT_INPUT = ["--help", "find --help", "demo --out OUT", "demo --stereo --out OUT", "warmup"]
COLD = [*(COMMANDS[index] for index in (0, 4, 5, 7, 8, 9)), "warmup"]


def noisy_graphs(count, vertices, random):
    """Copies of ten random drawings, with their vertices moved and shuffled, and their classes."""
    places, graphs = random.random((10, vertices, 2)), []
    arcs = [np.unique(np.sort(random.integers(vertices, size=(2 * vertices, 2))), axis=0) for _ in places]
    for kind in np.arange(count) % 10:
        order = random.permutation(vertices)
        moved = {"place": random.normal(places[kind], 0.05)[np.argsort(order)]}
        graphs.append(vitrail.AttributedGraph(vertices, order[arcs[kind]], vertex_attributes=moved))
    return graphs, np.arange(count) % 10


def badge(random):
    """A model: coloured blocks within a frame."""
    blocks = random.integers(0, 2, (4, 4, 3)) * 200 + 30
    return np.pad(blocks.repeat(24, 0).repeat(24, 1), ((8, 8), (8, 8), (0, 0))).astype(np.uint8)


def make_inputs(size):
    """Write one size's files into the current folder."""
    random, (width, height) = np.random.default_rng(7), size.photo
    models = [np.dstack([badge(random), np.full((112, 112), 255, np.uint8)]) for _ in range(size.models)]
    for number, model in enumerate(models):
        save_picture(f"models/{number}.png", model)
    side, x, y = height // 5, width // 3, height // 2
    pose = samples.pose_of(models[0], (x, y), side, 0, 0)
    save_picture("photo.jpg", samples.pasted(samples.clutter(width, height), models[0], pose, 0.9))
    box = [x - side / 2, y - side / 2, side, side]
    truth = {
        "images": [{"id": 1, "file_name": "photo.jpg"}],
        "categories": [{"id": 1, "name": "0"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": box}],
    }
    Path("truth.json").write_text(json.dumps(truth))
    left, right, _, _, camera = render(7007, size=size.pair)
    save_picture("left.png", left)
    save_picture("right.png", right)
    np.save("depth.npy", vitrail.match_stereo(left, right, camera=camera).depth(measured_only=True))
    calibration = {name: getattr(camera, name) for name in ("fx", "fy", "cx", "cy")}
    Path("camera.json").write_text(json.dumps(calibration | {"baseline_m": camera.baseline}))
    vitrail.write_graphs("graphs.graphml", *noisy_graphs(size.graphs, size.vertices, random))


def calls(size):
    """Yield the name of each public function, and a call of it on the files of the current folder."""
    photo, left, right = map(as_rgb, ("photo.jpg", "left.png", "right.png"))
    library, one = vitrail.Library.from_folder("models"), vitrail.Library({"0": "models/0.png"})
    yield "Library.from_folder", lambda: vitrail.Library.from_folder("models")
    yield "Library.save", lambda: library.save("library")
    yield "Library.load", lambda: vitrail.Library.load("library")
    yield "Library.from_annotations", lambda: vitrail.Library.from_annotations("truth.json")
    yield "Library.find", lambda: library.find(photo)
    yield "Library.find, one model", lambda: one.find(photo)
    yield "Library.find_all", lambda: list(library.find_all(["photo.jpg"]))
    yield "Library.evaluate", lambda: library.evaluate("truth.json")
    yield "Library.explain", lambda: library.explain(photo, "0")
    yield "Detections.draw", library.find(photo).draw

    regions = vitrail.segment(photo)
    for method in ("hierarchy", "felzenszwalb", "energy"):
        yield f"segment, {method}", lambda method=method: vitrail.segment(photo, method=method)
    yield "Segmentation.cut", lambda: regions.cut(50)
    yield "Segmentation.picture", regions.picture
    yield "region_graph", lambda: vitrail.region_graph(regions.labels, photo)
    yield "write_labels", lambda: vitrail.write_labels("labels.png", regions.labels)
    yield "read_labels", lambda: vitrail.read_labels("labels.png")

    camera, depth = vitrail.Camera.from_file("camera.json"), np.load("depth.npy")
    yield "Camera.from_file", lambda: vitrail.Camera.from_file("camera.json")
    yield "disparity", lambda: vitrail.disparity(left, right)
    yield "match_stereo", lambda: vitrail.match_stereo(left, right, camera=camera)
    yield "group", lambda: vitrail.group(left, depth, camera)

    random, (graphs, classes) = np.random.default_rng(8), vitrail.read_graphs("graphs.graphml")
    pair, landmarks = noisy_graphs(2, size.matched, random)[0], random.uniform(0, 200, (68, 2))
    costs = vitrail.EditCosts(vertex_substitution={"place": 1})
    yield "view_graph", lambda: vitrail.view_graph(photo)
    yield "face_graph", lambda: vitrail.face_graph(landmarks)
    yield "write_graphs", lambda: vitrail.write_graphs("copy.graphml", graphs, classes)
    yield "read_graphs", lambda: vitrail.read_graphs("graphs.graphml")
    yield "match, within 2 s", lambda: vitrail.match(*pair, costs=costs, time_limit=2)
    yield "edit_distances, to ten graphs", lambda: vitrail.edit_distances(graphs, graphs[:10], costs=costs)
    yield "Prototype, of one class", lambda: vitrail.Prototype(graphs[::10])
    yield "cluster_graphs", lambda: vitrail.cluster_graphs(graphs)
    for classifier in (vitrail.NeighbourClassifier(), prototypes := vitrail.PrototypeClassifier()):
        yield f"{type(classifier).__name__}.fit", lambda own=classifier: own.fit(graphs, classes)
        yield f"{type(classifier).__name__}.predict", lambda own=classifier: own.predict(graphs)
    yield "PrototypeClassifier.partial_fit", lambda: prototypes.partial_fit(graphs[:1], classes[:1])
    yield "PrototypeClassifier.save", lambda: prototypes.save("classifier")
    yield "PrototypeClassifier.load", lambda: vitrail.PrototypeClassifier.load("classifier")


def resident_peak():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure_call(call):
    """Milliseconds, at best of three if it is quick, and the MiB that the first call adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from what is resident.
    before, times, added = resident_peak(), [], None
    while len(times) < 3 and sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        added = resident_peak() - before if added is None else added
    return f"{1000 * min(times):,.{2 if min(times) < 1e-3 else 1}f}", round(added)


def measure_command(line):
    """The seconds and peak MiB of a whole process."""
    with tempfile.TemporaryDirectory() as out:
        arguments = [out if word == "OUT" else word for word in shlex.split(line)]
        program = f"from vitrail.cli.app import main\ntry: main({arguments})\n"
        start, peak = time.perf_counter(), peak_mib(program + "except SystemExit as end: assert not end.code")
        return f"{time.perf_counter() - start:.2f}", round(peak)


def shown(line):
    return f"`{line.replace(' --out OUT', ' --out')}`"


def functions():
    rows = {}
    for folder, size in SIZES.items():
        with chdir(folder):
            for name, call in calls(size):
                rows.setdefault(name, [f"`{name}`"]).extend(measure_call(call))
    print_table(["Function", "Small, ms", "MiB added", "Large, ms", "MiB added"], rows.values())


def faces():
    from skimage.data import astronaut

    model, rows = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat", []
    start = time.perf_counter()
    vitrail.face_landmarks(astronaut(), model)
    print(f"The first call, which loads the model, takes {time.perf_counter() - start:.1f} s.\n")
    for side in 512, 3500:
        photo = cv2.resize(astronaut(), (side, side))
        rows.append([f"{side}x{side}", *measure_call(lambda own=photo: vitrail.face_landmarks(own, model))])
    print_table(["`face_landmarks`", "ms", "MiB added"], rows)


def commands():
    def row(line):
        with chdir("small"):
            measure_command(line)  # This one writes the bytecode.
            small = measure_command(line)
        with chdir("large"):
            return shown(line), *small, *(measure_command(line) if line in COMMANDS else ("", ""))

    print_table(
        ["Command", "Small, s", "Peak MiB", "Large, s", "Peak MiB"], map(row, COMMANDS + WITHOUT_INPUT)
    )


def cold():
    def row(line):
        with chdir("small"), tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            return shown(line), *measure_command(line)

    print_table(["First run", "Seconds", "Peak MiB"], map(row, COLD))
    del os.environ["NUMBA_CACHE_DIR"]


def main(tables):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        # Python's bytecode is kept, as it is after `pip install`.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        measure_command("warmup")
        for folder, size in SIZES.items():
            Path(folder).mkdir()
            with chdir(folder):
                make_inputs(size)
        for table in tables:
            {"functions": functions, "commands": commands, "cold": cold, "faces": faces}[table]()


if __name__ == "__main__":
    main(sys.argv[1:] or ["functions", "commands"])
