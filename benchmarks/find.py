"""`find` against its peers.

python -m benchmarks.find DATA_FOLDER [peers] [harder] [graf] [alarms] [marks]
"""

import json

import numpy as np

import vitrail
from benchmarks.common import print_table
from benchmarks.find_sets import load, ours, run, scores
from benchmarks.peers.find import peer
from vitrail.core.decoding import PICTURE_SUFFIXES
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb
from vitrail.drawing import samples
from vitrail.recognition.geometry import boxes_around, overlaps, posed

# The best peer on each set. On tilted signs it needs seconds a picture, and gets every sixth.
RIVALS = (
    ("signs", "LINE-2D + NCC", 1),
    ("signs-tilted", "LINE-2D + NCC", 6),
    ("signs-occluded", "LINE-2D + NCC", 1),
    ("ghs", "SIFT", 1),
    ("ghs-turned", "SIFT", 1),
    ("logos", "SIFT", 1),
)
HARDER = (
    ("signs-tilted", 3),
    ("signs-occluded", 3),
    ("ghs-turned", 3),
    ("signs-dim", 1),
    ("signs-blurred", 1),
    ("signs-jpeg", 1),
    ("logos-turned", 1),
)
MARKS = (
    ("Blue disc", lambda pen: pen.ellipse((0, 0, 999, 999), samples.BLUE)),
    ("Green square", lambda pen: pen.rectangle((50, 50, 949, 949), samples.GREEN)),
    ("Red triangle", lambda pen: pen.polygon([(500, 0), (999, 900), (0, 900)], samples.RED)),
    ("Red ring", lambda pen: pen.ellipse((0, 0, 999, 999), None, samples.RED, 140)),
    ("Black tick", lambda pen: pen.polygon([(0, 500), (300, 900), (999, 100), (320, 620)], samples.BLACK)),
)
MARK_SIZES = 24, 40, 100


def theirs(method, chosen):
    names, find = list(chosen.models), peer(method, chosen.name, chosen.models.values())
    return lambda rgb: [
        (names[row[0]], row[1], row[2:]) for row in find(np.ascontiguousarray(rgb[..., ::-1]))
    ]


def peers(data):
    def rows():
        for name, method, every in RIVALS:
            chosen = load(data, name, every)
            we, they = scores(chosen, ours(chosen.library()), theirs(method, chosen))
            label = name if every == 1 else f"{name}, 1 in {every}"
            ratio = they["ms"] / we["ms"]
            yield (
                label,
                we["mAP50"],
                we["F1"],
                we["ms"],
                method,
                they["mAP50"],
                they["best_F1"],
                they["ms"],
                ratio,
            )

    print_table(["Set", "mAP50", "F1", "ms", "Peer", "mAP50", "Best F1", "ms", "Times as fast"], rows())


def harder(data):
    def rows():
        for name, seeds in HARDER:
            sets = [load(data, name, seed=seed) for seed in range(seeds)]
            results = [scores(chosen, ours(chosen.library()))[0] for chosen in sets]
            yield name, *(", ".join(f"{result[key]:.3f}" for result in results) for key in ("mAP50", "F1"))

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


def alarms(data):
    def rows():
        for name, others in ("signs", "logos"), ("ghs", "logos"), ("logos", "signs"):
            library = load(data, name).library()
            folders = (
                files_in(data / folder / "dev/images", PICTURE_SUFFIXES) for folder in ("bsds", others)
            )
            nature, other = ([len(library.find(path)) for path in paths] for paths in folders)
            yield name, sum(nature), f"{sum(other)} in {len(other)} of `{others}`"

    print_table(["Library", "Detections in the 100 `bsds` photos", "In another set's photos"], rows())


def marks(data):
    photos, random = files_in(data / "bsds/dev/images", PICTURE_SUFFIXES)[::2], np.random.default_rng(0)

    def found_share(model, size):
        library, found = vitrail.Library({"mark": model}), 0
        for photo in photos:
            pose = samples.pose_of(model, (160, 160), size, random.uniform(0, 360), random.uniform(0, 30))
            boxes = library.find(samples.pasted(as_rgb(photo), model, pose)).xyxy
            found += (overlaps(boxes_around(posed(library.models[0].hull, pose)), boxes) > 0.5).any()
        return f"{found / len(photos):.0%}"

    rows = (
        [name, *(found_share(samples.drawing(paint), size) for size in MARK_SIZES)] for name, paint in MARKS
    )
    print_table(["Mark", *(f"{size} px" for size in MARK_SIZES)], rows)


if __name__ == "__main__":
    run({"peers": peers, "harder": harder, "graf": graf, "alarms": alarms, "marks": marks})
