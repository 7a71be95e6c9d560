"""Objects in whole rooms, and their names, beside the peers.

    python -m benchmarks.robot DATA_FOLDER [rooms] [staged] [named]

DATA_FOLDER holds `robot/dev/<frame>/`, `named/dev/teach/<frame>/` and `named/dev/test/<frame>/`.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import vitrail
from benchmarks.common import cpu_time, print_table
from benchmarks.depth import rgbd_scenes
from benchmarks.measures import named_scores, object_overlap
from benchmarks.peers.depth import HistogramNamer, plane_and_clusters
from vitrail.depth.staged_rooms import STAGES, stage_room

SEEDS = range(1000, 1005)
TAUGHT = 20  # Of the staged objects.
CATALOGUE = range(2000, 2030)
LEAST_SEEN = 300  # Pixels: a staged object of which less is seen is not counted.


class LabelledFrame(NamedTuple):
    """`truth` is 1 for the room, and `names` has the label of each object."""

    colour: np.ndarray
    depth: np.ndarray
    camera: vitrail.Camera
    truth: np.ndarray
    names: dict


def frames_in(folder):
    """The frames of a folder, by name."""
    frames = {}
    for path, (colour, depth, camera, truth) in zip(
        sorted(folder.iterdir()), rgbd_scenes(folder), strict=True
    ):
        names = {int(label): name for label, name in json.loads((path / "names.json").read_text()).items()}
        frames[path.name] = LabelledFrame(colour, depth, vitrail.Camera(**camera), truth, names)
    return frames


def staged_frame(seed, setting, items=None):
    room = stage_room(seed, setting=setting, items=items)
    seen = np.bincount(room.objects.ravel(), minlength=len(room.names) + 1)
    names = {number + 1: name for number, name in enumerate(room.names, 1) if seen[number] >= LEAST_SEEN}
    return LabelledFrame(room.colour, room.depth, room.camera, room.objects + 1, names)


def grouping_rows(sets):
    """For each set of frames and each method: overlap F, objects reported over those there are, and ms."""
    methods = {
        "RANSAC plane, then clusters": lambda frame: plane_and_clusters(frame.depth, vars(frame.camera)),
        "vitrail": lambda frame: vitrail.group(*frame[:3]).labels,
    }
    for title, frames in sets:
        for name, method in methods.items():
            method(frames[0])
            results, seconds = zip(*(cpu_time(method, frame) for frame in frames), strict=True)
            scores = [
                object_overlap(labels, frame.truth) for labels, frame in zip(results, frames, strict=True)
            ]
            reported = sum(len(np.unique(labels[labels > 0])) for labels in results)
            there = sum(len(frame.names) for frame in frames)
            yield title, name, np.mean(scores), f"{reported} / {there}", 1000 * np.mean(seconds)


GROUPING = ["Frames", "Method", "Overlap F", "Objects reported / there", "ms"]


def rooms(data):
    frames = frames_in(data / "robot/dev")
    shelves = [frame for name, frame in frames.items() if name.startswith("shelf")]
    tables = [frame for name, frame in frames.items() if not name.startswith("shelf")]
    print_table(GROUPING, grouping_rows([("Tables", tables), ("A shelf", shelves)]))


def staged(_):
    sets = ((setting, [staged_frame(seed, setting) for seed in SEEDS]) for setting in STAGES)
    print_table(GROUPING, grouping_rows(sets))


def naming_rows(title, lessons, tests):
    library = vitrail.ObjectLibrary()
    peer = HistogramNamer()
    for frame in lessons:
        for label, name in frame.names.items():
            library.teach(name, *frame[:3], mask=frame.truth == label)
            peer.teach(name, frame.colour, frame.truth == label)

    def row(method, answers, time=""):
        frames = [(*answer, frame.truth, frame.names) for answer, frame in zip(answers, tests, strict=True)]
        scores = named_scores(frames, set(library.names))
        refused = f"{scores['new right']} of {scores['new found']}"
        return title, method, scores["F1"], scores["precision"], scores["recall"], refused, time

    def best_of_peer(method, label_maps):
        """The peer gets the threshold that is best afterwards."""
        nearest = [
            peer.nearest(frame.colour, labels) for frame, labels in zip(tests, label_maps, strict=True)
        ]
        rows = []
        for threshold in np.linspace(0, 1, 21):
            said = [
                {k: name if alike >= threshold else None for k, (name, alike) in each.items()}
                for each in nearest
            ]
            rows.append(row(method, zip(label_maps, said, strict=True)))
        return max(rows, key=lambda cells: cells[2])

    for frame in tests:  # Each model's graph is synthesised when it is first needed.
        library.recognise(*frame[:3])
    timed = [
        (cpu_time(vitrail.group, *frame[:3]), cpu_time(library.recognise, *frame[:3])) for frame in tests
    ]
    clusters = [plane_and_clusters(frame.depth, vars(frame.camera)) for frame in tests]
    yield best_of_peer("Plane and clusters, then a histogram", clusters)
    yield best_of_peer("`group`, then a histogram", [grouped.labels for (grouped, _), _ in timed])
    answers = [(scene.labels, {item.label: item.name for item in scene.objects}) for _, (scene, _) in timed]
    yield row("vitrail", answers, sum(ours[1] for _, ours in timed) / sum(plain[1] for plain, _ in timed))


def named(data):
    lessons, tests = (list(frames_in(data / "named/dev" / part).values()) for part in ("teach", "test"))
    rng = np.random.default_rng(0)
    shown = np.reshape(CATALOGUE[:TAUGHT], (4, -1)).tolist()
    staged_lessons = [staged_frame(seed, "table", items) for seed, items in enumerate(shown, SEEDS.stop)]
    staged_tests = [
        staged_frame(seed, setting, rng.choice(CATALOGUE, 7, replace=False).tolist())
        for setting in STAGES
        for seed in SEEDS[:2]
    ]
    print_table(
        ["Frames", "Method", "F1", "Precision", "Recall", "Untaught objects refused", "Time / `group`'s"],
        [*naming_rows("Real", lessons, tests), *naming_rows("Staged", staged_lessons, staged_tests)],
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {part.__name__: part for part in (rooms, staged, named)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
