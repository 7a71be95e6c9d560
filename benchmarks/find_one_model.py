"""`find` with one model alone, as most people use it, and where there is nothing to find. All at defaults.

python -m benchmarks.find_one_model DATA_FOLDER [alone] [own_crops] [cases] [drawn] [marks] [alarms]
    [--sets ...] [--every N] [--cases FOLDER] [--seeds N] [--out DIR]
"""

import functools
import json
import math
from collections import Counter

import cv2
import numpy as np

import vitrail
from benchmarks.common import print_table
from benchmarks.find_sets import load, run
from benchmarks.measures import detection_scores, verdicts
from tests.support.cases import KINDS, Case, drawn_case
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb, as_rgba
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.drawing import samples
from vitrail.formats.pictures import save_picture
from vitrail.recognition.geometry import boxes_around, overlaps, posed

ALONE_CLASSES = 12
ALONE_OBJECTS = 300  # at most
# Signs that are one drawing at different angles. A model alone is right to find any of them.
ARROWS = {
    "signs": {"go_straight", "keep_left", "keep_right"},
    "italy": {"go_straight", "go_left", "go_right", "keep_left", "keep_right"},
}
CROP_SIDES = 16, 24, 48, 96
CROP_PICTURES = 40
MARKS = (
    ("Blue disc", lambda pen: pen.ellipse((0, 0, 999, 999), samples.BLUE)),
    ("Green square", lambda pen: pen.rectangle((50, 50, 949, 949), samples.GREEN)),
    ("Red triangle", lambda pen: pen.polygon([(500, 0), (999, 900), (0, 900)], samples.RED)),
    ("Red ring", lambda pen: pen.ellipse((0, 0, 999, 999), None, samples.RED, 140)),
    ("Black tick", lambda pen: pen.polygon([(0, 500), (300, 900), (999, 100), (320, 620)], samples.BLACK)),
)
MARK_SIZES = 24, 40, 100


def alone(data, sets=("signs", "italy", "icons", "pid"), every=1):
    """Each of the commonest classes is a library by itself, and is shown each object with its surroundings.

    Only detections that are centred on that object count, so the figure says whether look-alikes are refused.
    """

    def rows():
        for name in sets:
            found, truth = _alone(load(data, name, every))
            right = int(verdicts(found, truth)[1].sum())
            yield name, detection_scores(found, truth)["F1"], len(truth), right, len(found) - right

    print_table(["Set", "F1", "Objects", "Found", "False"], rows())


def _alone(chosen):
    libraries = functools.cache(lambda name: vitrail.Library({name: chosen.models[name]}))
    found = []
    truth = []
    for index, (view, true_name, box, names) in enumerate(showings(chosen)):
        if true_name in names:
            truth.append((index, true_name, box))
        for name in names:
            hits = libraries(name).find(view, threads=1)
            found += [(index, name, hit.confidence, hit.xyxy) for hit in hits[centred_on(box, hits.xyxy)]]
    return found, truth


def showings(chosen):
    """Each object with its surroundings, its name and its box there, and the classes that are shown it."""
    objects = chosen.truth[:: math.ceil(len(chosen.truth) / ALONE_OBJECTS)]
    commonest = [name for name, _ in Counter(name for _, name, _ in objects).most_common(ALONE_CLASSES)]
    arrows = ARROWS.get(chosen.name.partition("-")[0], set())
    read = functools.lru_cache(1)(as_rgb)
    for path, true_name, (x0, y0, x1, y1) in objects:
        margin = 0.3 * max(x1 - x0, y1 - y0) + 4
        left = int(max(x0 - margin, 0))
        top = int(max(y0 - margin, 0))
        view = read(path)[top : int(y1 + margin), left : int(x1 + margin)]
        names = [name for name in commonest if name == true_name or not {name, true_name} <= arrows]
        yield view, true_name, np.array([x0 - left, y0 - top, x1 - left, y1 - top]), names


def centred_on(box, boxes):
    """Which of some boxes have their middle in one."""
    return ((box[:2] < _middles(boxes)) & (_middles(boxes) < box[2:])).all(axis=1)


def _middles(boxes):
    return np.reshape(boxes, (-1, 2, 2)).mean(axis=1)


def own_crops(data, every=1):
    """Square crops around strong corners of photos: in place, and turned and enlarged up to 1.5 times."""
    random = np.random.default_rng(0)
    in_place = {side: [] for side in CROP_SIDES}
    turned = {side: [] for side in CROP_SIDES}
    for path in sorted((data / "bsds/dev/images").iterdir())[:CROP_PICTURES:every]:
        picture = as_rgb(path)
        size = np.array(picture.shape[1::-1])
        grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (0, 0), 2)
        corners = cv2.goodFeaturesToTrack(grey, 40, 0.05, 20).reshape(-1, 2).astype(int)
        for side in CROP_SIDES:
            inside = [corner for corner in corners if (corner > side).all() and (corner < size - side).all()][
                :10
            ]
            if not inside:
                continue
            centre = inside[random.integers(len(inside))]
            x, y = centre - side // 2
            crop = picture[y : y + side, x : x + side]
            motion = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(0, 360), random.uniform(1, 1.5))
            moved = cv2.warpAffine(picture, motion, size.tolist(), flags=cv2.INTER_CUBIC)
            in_place[side].append(_is_found(crop, picture, centre))
            turned[side].append(_is_found(crop, moved, centre))
    rows = (
        [label, *(f"{np.mean(hits[side]):.0%}" for side in CROP_SIDES)]
        for label, hits in (("In place", in_place), ("Turned and enlarged", turned))
    )
    print_table(["Crop", *(f"{side} px" for side in CROP_SIDES)], rows)


def _is_found(crop, scene, centre):
    try:
        boxes = vitrail.find(crop, scene, threads=1).xyxy
    except vitrail.InputError:  # A crop that is refused counts as missed.
        return False
    return (np.linalg.norm(_middles(boxes) - centre, axis=1) < len(crop) / 4).any()


def stored_cases(data, cases=None, out=None):
    """Each subfolder of `cases` has model.png, scene.png, and truth.json with `centres` and `within_px`."""
    if cases is None:
        print("\nThe part `cases` needs --cases FOLDER.")
        return
    kinds = {}
    for path in sorted(cases.glob("*/truth.json")):
        truth = json.loads(path.read_text())
        model = as_rgba(path.with_name("model.png"))
        scene = as_rgb(path.with_name("scene.png"))
        kinds[path.parent.name] = [Case(model, scene, truth["centres"], truth["within_px"])]
    _print_cases(kinds, out and out / "cases")


def drawn(data, sets=tuple(KINDS), seeds=5, out=None):
    """Variations of ten kinds of case, which need no data."""
    kinds = {kind: [drawn_case(kind, seed) for seed in range(seeds)] for kind in sets}
    _print_cases(kinds, out and out / "drawn")


def _print_cases(kinds, out):
    passed = []

    def rows():
        for kind, variations in kinds.items():
            errors = np.array(
                [_errors(case, out and out / f"{kind}-{n}") for n, case in enumerate(variations)]
            )
            passed.append(~errors.any(axis=1))
            each = ", ".join(f"{missed}/{false}" for missed, false in errors)
            yield kind, f"{passed[-1].sum()} of {len(variations)}", each

    print_table(["Case", "Right", "Missed/false in each"], rows())
    print(f"\n{sum(map(all, passed))} of {len(passed)} kinds are right throughout, ", end="")
    print(f"and {sum(map(sum, passed))} of {sum(map(len, passed))} cases.")


def _errors(case, folder):
    """How many are missed, and how many false. A failed case is written to the folder, if there is one."""
    try:
        found = vitrail.find(case.model, case.scene, threads=1)
    except vitrail.InputError:
        return case.errors([])
    errors = case.errors(found.centre)
    if folder and any(errors):
        for name, picture in ("model", case.model), ("scene", case.scene), ("found", found.draw()):
            save_picture(folder / f"{name}.png", picture)
    return errors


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


def marks(data, every=1):
    photos = files_in(data / "bsds/dev/images", PICTURE_SUFFIXES)[:: 2 * every]
    random = np.random.default_rng(0)

    def found_share(model, size):
        library = vitrail.Library({"mark": model})
        found = 0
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
    run(
        {
            "alone": alone,
            "own_crops": own_crops,
            "cases": stored_cases,
            "drawn": drawn,
            "marks": marks,
            "alarms": alarms,
        }
    )
