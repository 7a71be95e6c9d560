"""`find` with a whole library on each set: alone, against the best peer, and the exactness of its poses.

python -m benchmarks.find DATA_FOLDER [ours] [peers] [harder] [graf] [turns]
    [--sets ...] [--every N] [--seeds N] [--out DIR]
"""

import json

import numpy as np

from benchmarks import find_sets
from benchmarks.common import print_table
from benchmarks.distort import rotation
from benchmarks.find_sets import detections, load, measured, reported, run, scores
from benchmarks.measures import misnamed, verdicts
from benchmarks.peers.find import peer
from benchmarks.peers.match_template import told
from benchmarks.reliability import SURE, print_reliability, save_diagram
from vitrail.recognition.geometry import posed

LINE_2D = "LINE-2D + NCC"
MATCH_TEMPLATE = "matchTemplate"
# The best peer on each set. Where it needs seconds a picture, it gets one picture in so many.
RIVALS = {
    "signs": (LINE_2D, 1),
    "signs-tilted": (LINE_2D, 6),
    "signs-occluded": (LINE_2D, 1),
    "signs-covered": (LINE_2D, 1),
    "ghs": ("SIFT", 1),
    "ghs-turned": ("SIFT", 1),
    "logos": ("SIFT", 1),
    "italy": (LINE_2D, 1),
    "hazmat": (LINE_2D, 1),
    "shelves": ("SIFT", 1),
    "icons": (MATCH_TEMPLATE, 1),
    "pid": (MATCH_TEMPLATE, 1),
    "plans": (MATCH_TEMPLATE, 1),
    "parts": (MATCH_TEMPLATE, 1),
}
# How many seeds each harder copy gets.
HARDER = {
    "signs-tilted": 3,
    "signs-occluded": 3,
    "signs-covered": 3,
    "ghs-turned": 3,
    "signs-dim": 1,
    "signs-blurred": 1,
    "signs-jpeg": 1,
    "logos-turned": 1,
}
SAME_PART = 0.25  # of its size, between the centres of one part in a picture and in its turned copy
SAME_POSE = 5  # degrees, beyond which a nearly symmetric part was matched in another of its poses


def ours(data, sets=tuple(RIVALS), every=1, out=None):
    """vitrail alone: accuracy, time, wrong names, and whether its confidences mean what they say."""
    judged = {}

    def rows():
        for name in sets:
            chosen = load(data, name, every)
            ((found, milliseconds),) = detections(chosen, find_sets.ours(chosen.library()))
            result = measured(chosen, found, milliseconds)
            judged[name] = verdicts(found, chosen.truth)
            confidence, right = judged[name]
            sure = right[confidence > SURE]
            share = f"{sure.mean():.1%} of {len(sure)}" if len(sure) else "none"
            wrong_names = misnamed(reported(found), chosen.truth)
            yield (
                _label(name, every),
                *(result[key] for key in ("mAP50", "F1", "best_F1", "ms")),
                wrong_names,
                share,
            )

    print_table(
        ["Set", "mAP50", "F1", "Best F1", "ms", "Boxes given another name", f"Right above {SURE}"], rows()
    )
    print_reliability(judged)
    if out:
        save_diagram(judged, out / "reliability.png")


def peers(data, sets=tuple(RIVALS), every=1):
    def rows():
        for name in sets:
            method, sparsest = RIVALS[name]
            step = max(every, sparsest)
            chosen = load(data, name, step)
            library = chosen.library()
            rival = (
                told(chosen, library, load(data, name))
                if method == MATCH_TEMPLATE
                else _rival(method, chosen)
            )
            we, they = scores(chosen, find_sets.ours(library), rival)
            our_figures = we["mAP50"], we["F1"], we["ms"]
            their_figures = they["mAP50"], they["best_F1"], they["ms"]
            yield _label(name, step), *our_figures, method, *their_figures, they["ms"] / we["ms"]

    print_table(["Set", "mAP50", "F1", "ms", "Peer", "mAP50", "Best F1", "ms", "Times as fast"], rows())


def _rival(method, chosen):
    names = list(chosen.models)
    find = peer(method, chosen.name, chosen.models.values())
    return lambda rgb: [
        (names[row[0]], row[1], row[2:]) for row in find(np.ascontiguousarray(rgb[..., ::-1]))
    ]


def _label(name, every):
    return name if every == 1 else f"{name}, 1 in {every}"


def harder(data, sets=tuple(HARDER), every=1, seeds=None):
    def rows():
        for name in (name for name in sets if "-" in name):
            copies = [load(data, name, every, seed) for seed in range(seeds or HARDER.get(name, 1))]
            results = [scores(chosen, find_sets.ours(chosen.library()))[0] for chosen in copies]
            figures = (", ".join(f"{result[key]:.3f}" for result in results) for key in ("mAP50", "F1"))
            yield _label(name, every), *figures

    print_table(["Set", "mAP50 for each seed", "F1"], rows())


def graf(data):
    library = load(data, "graf").library()
    height, width = library.models[0].picture.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])

    def rows():
        for name, truth in json.loads((data / "graf/dev/homographies.json").read_text()).items():
            found = library.find(data / "graf/dev/images" / name)
            errors = np.linalg.norm(posed(corners, found.pose) - posed(corners, np.array(truth)), axis=-1)
            yield name, len(found), *((errors[0].mean(), found.confidence[0]) if found else ("-", "-"))

    print_table(["View", "Detections", "Mean corner error, px", "Confidence"], rows())


def turns(data):
    """How well the poses in a picture of `parts` agree with those in its copy, which is turned exactly."""
    chosen = load(data, "parts")
    library = chosen.library()

    def rows():
        for label, options in ("The default", {}), ("`rigid=True`", {"rigid": True}):
            errors = []
            objects = 0
            for path in chosen.pictures:
                stem, _, degrees = path.stem.rpartition("-")
                if float(degrees):
                    before = library.find(path.with_stem(f"{stem}-0"), **options)
                    errors += _pose_errors(before, library.find(path, **options), float(degrees))
                    objects += sum(row[0] == path for row in chosen.truth)
            centres = [centre for centre, *_ in errors]
            alike = np.array([error[1:] for error in errors if error[2] <= SAME_POSE]).reshape(-1, 2)
            figures = (np.percentile(column, 95) if len(column) else "-" for column in (centres, *alike.T))
            yield label, f"{len(errors)} of {objects}", len(errors) - len(alike), *figures

    header = [
        "Options",
        "Found in both",
        "In another pose",
        "95th percentile: centre, px",
        "Worst corner, px",
    ]
    print_table([*header, "Degrees"], rows())


def _pose_errors(before, after, degrees):
    """Between each detection, turned with its picture, and its partner: centre, worst corner and angle."""

    def turned(points):
        offsets = points - np.divide(before.size, 2)
        return offsets @ rotation(-np.radians(degrees)).T + np.divide(after.size, 2)

    for item in before:
        for other in after:
            distance = np.linalg.norm(other.centre - turned(item.centre))
            if other.name == item.name and distance < SAME_PART * np.ptp(item.corners, axis=0).max():
                corner = np.linalg.norm(other.corners - turned(item.corners), axis=1).max()
                yield distance, corner, abs((other.angle - item.angle - degrees + 180) % 360 - 180)
                break


if __name__ == "__main__":
    run({"ours": ours, "peers": peers, "harder": harder, "graf": graf, "turns": turns})
