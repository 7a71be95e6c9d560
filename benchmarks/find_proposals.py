"""How many true objects are proposed, and what each kind of node earns. No score of the verifier counts.

    python -m benchmarks.find_proposals DATA_FOLDER [recall] [nodes]

An object is proposed if a pose of its model, as it is or aligned, overlaps its box by half and is at the
right rotation: no quarter turn of that pose, nor the true pose where it is known, fits clearly better.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

import vitrail
from benchmarks.common import cpu_time, print_table
from benchmarks.find_sets import load, run
from vitrail.core.image import as_rgb
from vitrail.drawing import samples
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import boxes_around, overlaps, posed
from vitrail.recognition.options import Method
from vitrail.recognition.pipeline import propose
from vitrail.recognition.propose.proposals import bare_proposals
from vitrail.recognition.propose.region_source import label_regions
from vitrail.recognition.query import Query
from vitrail.recognition.verify import cascade
from vitrail.recognition.verify.refinement import REFINE, SCREEN

NEAR = 0.25  # overlap from which a pose is worth aligning
CLEARLY_BETTER = 0.08  # correlation
TELLING = 0.5  # correlation under which a rival says nothing of the rotation
SAME_ROTATION = 15  # degrees
NODE_TRIALS = 30  # pictures of each kind, in the table of nodes
TICK = [(0, 500), (300, 900), (999, 100), (320, 620)]


class Truth(NamedTuple):
    model: int
    box: np.ndarray
    pose: np.ndarray | None = None


@dataclass
class Trial:
    library: vitrail.Library
    picture: np.ndarray
    truths: list
    uncovered: np.ndarray | None = None  # the picture to judge rotations on, if the objects are hidden


def truth_at(library, model, pose):
    return Truth(model, boxes_around(posed(library.models[model].hull, pose)), pose)


def annotated(data, name, every=1, alone=False):
    """A set's pictures, with the whole library, or with each of the commonest models there by itself."""
    chosen = load(data, name, every)
    whole = None if alone else vitrail.Library(chosen.models)
    for path in chosen.pictures:
        objects = [(kind, np.array(box)) for picture, kind, box in chosen.truth if picture == path]
        kinds = [kind for kind, _ in objects]
        libraries = [whole]
        if alone:
            commonest = sorted(sorted(set(kinds)), key=kinds.count)[-4:]
            libraries = [vitrail.Library({kind: chosen.models[kind]}) for kind in commonest]
        for library in libraries:
            names = library.names
            yield Trial(
                library, as_rgb(path), [Truth(names.index(k), box) for k, box in objects if k in names]
            )


def photos(data, count):
    return map(as_rgb, sorted((data / "bsds/dev/images").iterdir())[:count])


def ticks(data, size, count=50):
    """A black tick on photos, at any angle and up to 30 degrees of slant."""
    model = samples.drawing(lambda pen: pen.polygon(TICK, samples.BLACK))
    library = vitrail.Library({"tick": model})
    random = np.random.default_rng(size)
    for photo in photos(data, count):
        pose = samples.pose_of(model, (160, 160), size, random.uniform(0, 360), random.uniform(0, 30))
        yield Trial(library, samples.pasted(photo, model, pose), [truth_at(library, 0, pose)])


def own_crops(data, side, turned, count=40):
    """A crop around a strong corner, in its own photo: as it is, or turned and enlarged up to 1.5 times."""
    random = np.random.default_rng(side)
    for photo in photos(data, count):
        size = np.array(photo.shape[1::-1])
        grey = cv2.GaussianBlur(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (0, 0), 2)
        corners = cv2.goodFeaturesToTrack(grey, 40, 0.05, 20).reshape(-1, 2).astype(int)
        corners = corners[((corners > side) & (corners < size - side)).all(1)][:10]
        if not len(corners):
            continue
        centre = random.choice(corners)
        x, y = centre - side // 2
        library = vitrail.Library({"crop": photo[y : y + side, x : x + side]})
        angle, zoom = (random.uniform(0, 360), random.uniform(1, 1.5)) if turned else (0, 1)
        turn = cv2.getRotationMatrix2D(centre.tolist(), angle, zoom)
        pose = np.vstack([turn, [0, 0, 1]]) @ [[1, 0, x], [0, 1, y], [0, 0, 1]]
        scene = cv2.warpAffine(photo, turn, size.tolist(), flags=cv2.INTER_CUBIC)
        yield Trial(library, scene, [truth_at(library, 0, pose)])


def hidden(data, name, every=1):
    """A set with a fifth of each object under a blob, a bar or a corner."""
    for trial, plain in zip(
        annotated(data, f"{name}-covered", every), annotated(data, name, every), strict=True
    ):
        yield Trial(trial.library, trial.picture, trial.truths, plain.picture)


def shrunken(data, name, factor):
    """A set's pictures at a smaller size."""
    for trial in annotated(data, name):
        picture = cv2.resize(trial.picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        yield Trial(trial.library, picture, [Truth(model, factor * box) for model, box, _ in trial.truths])


def trials_of(data):
    """Each row's name, and a function that makes its trials."""
    rows = {}
    for name, every in ("icons", 1), ("pid", 1), ("plans", 1), ("parts", 1), ("shelves", 1), ("hazmat", 1):
        rows[name] = lambda name=name, every=every: annotated(data, name, every)
    for name, every in ("signs", 2), ("italy", 1), ("logos", 1):
        rows[name] = lambda name=name, every=every: annotated(data, name, every)
    for name, every in ("icons", 2), ("pid", 2), ("plans", 2), ("parts", 1), ("signs", 4), ("italy", 2):
        rows[f"{name} alone"] = lambda name=name, every=every: annotated(data, name, every, alone=True)
    for name, every in ("signs", 3), ("icons", 2), ("parts", 1):
        rows[f"{name} hidden"] = lambda name=name, every=every: hidden(data, name, every)
    rows["icons small"] = lambda: shrunken(data, "icons", 0.65)
    for size in 40, 100:
        rows[f"tick {size}"] = lambda size=size: ticks(data, size)
    for side in 16, 24, 48, 96:
        rows[f"crop {side}"] = lambda side=side: own_crops(data, side, False)
    for side in 24, 48, 96:
        rows[f"turned {side}"] = lambda side=side: own_crops(data, side, True)
    return rows


def aligned(query, model, poses):
    records = bare_proposals(np.full(len(poses), model), np.reshape(poses, (-1, 3, 3)))
    for levels in SCREEN, REFINE:
        records = cascade.aligned(query, records, levels)
    return records["pose"]


def correlation(query, model, pose):
    """How well a model's brightness follows the scene's under a pose, in either polarity."""
    foreground = model.foreground
    sides = foreground.fitted(24, 64)
    view = foreground.view(sides, 1)
    step = foreground.extent / sides
    grid = (np.dstack(np.meshgrid(*map(np.arange, sides + 2))) - 0.5) * step + foreground.box[:2]
    points = posed(grid.reshape(-1, 2), pose).reshape(grid.shape)
    if not np.isfinite(points).all():
        return 0.0
    octave = int(
        np.clip(np.log2(np.linalg.norm(points[0, 1] - points[0, 0]) + 1e-6), 0, len(query.pyramid.layout) - 1)
    )
    seen = cv2.remap(
        query.pyramid.octave(octave),
        np.float32(points / 2**octave - 0.5),
        None,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    counted = cv2.dilate(view[..., 3], np.ones((5, 5) if foreground.one_colour else (1, 1))) > 127
    light = [cv2.GaussianBlur(picture[..., :3].mean(2), (0, 0), 0.7)[counted] for picture in (view, seen)]
    return abs(np.corrcoef(light)[0, 1]) if min(map(np.std, light)) > 0 else 0.0


def is_proposed(query, library, proposals, truth):
    model = library.models[truth.model]
    size = query.pyramid.layout[0, 1:]

    def overlap(poses):
        return overlaps(truth.box, boxes_around(posed(model.hull, poses)).clip(0, [*size, *size]))

    poses = proposals["pose"][proposals["model"] == truth.model]
    poses = poses[overlap(poses) > NEAR]
    poses = np.concatenate([poses, aligned(query, truth.model, poses)])
    poses = poses[overlap(poses) >= 0.5]
    if not len(poses):
        return False
    fits = [correlation(query, model, pose) for pose in poses]
    if truth.pose is None:
        x, y = np.reshape(model.foreground.box, (2, 2)).mean(0)
        turns = [[*cv2.getRotationMatrix2D((x, y), angle, 1), (0, 0, 1)] for angle in (90, 180, 270)]
        corners = np.array([[0, 1], [2, 1], [0, 3]])
        upright = cv2.getAffineTransform(np.float32(model.box)[corners], np.float32(truth.box)[corners])
        rivals = aligned(query, truth.model, [*(poses[np.argmax(fits)] @ turns), [*upright, (0, 0, 1)]])
        rivals = rivals[overlap(rivals) >= 0.5]
    else:
        rivals = [truth.pose]
    rival_fits = [correlation(query, model, pose) for pose in rivals]
    if max(rival_fits, default=0) < max(max(fits) + CLEARLY_BETTER, TELLING):
        return True
    between = np.linalg.inv(rivals[np.argmax(rival_fits)]) @ poses
    angles = np.arctan2(between[:, 1, 0] - between[:, 0, 1], between[:, 0, 0] + between[:, 1, 1])
    return bool((np.abs(angles) < np.radians(SAME_ROTATION)).any())


def proposals_of(query):
    return propose(query, label_regions(query))


def measured(trials, method, missed=None):
    """The percentage of objects proposed; poses and CPU milliseconds a picture."""
    hits = []
    work = []
    for trial in trials:
        query = Query(pyramid_of(trial.picture), trial.library.catalogue, method=method)
        if not work:
            proposals_of(query)  # so that no time includes loading kernels
        proposals, seconds = cpu_time(proposals_of, query)
        work.append((len(proposals), 1000 * seconds))
        if trial.uncovered is not None:
            query = Query(pyramid_of(trial.uncovered), trial.library.catalogue)
        for truth in trial.truths:
            hits.append(is_proposed(query, trial.library, proposals, truth))
            if missed is not None and not hits[-1]:
                missed.append((trial, truth))
    return (100 * float(np.mean(hits)), *np.rint(np.mean(work, 0)).astype(int))


def recall(data):
    rows = ((name, *measured(trials(), Method())) for name, trials in trials_of(data).items())
    print_table(["Objects", "Proposed, %", "Poses", "ms"], rows)


VARIANTS = {
    "All": Method(),
    "All, no relaxation": Method(relaxation=False),
    "No islands, no copies": Method(islands=False, copies=False),
    "Regions": Method(pieces=False, copies=False),
    "Regions, no relaxation": Method(pieces=False, copies=False, relaxation=False),
    "Pieces": Method(regions=False, islands=False, copies=False),
    "Pieces, no relaxation": Method(regions=False, islands=False, copies=False, relaxation=False),
}


def nodes(data):
    """The percentage proposed by each variant, with the poses a picture in brackets."""

    def rows():
        for name in "icons small", "pid", "parts", "logos", "signs hidden", "tick 40", "crop 16", "turned 24":
            trials = list(trials_of(data)[name]())[:NODE_TRIALS]
            results = (measured(trials, method) for method in VARIANTS.values())
            yield name, *(f"{share:.1f} ({poses})" for share, poses, _ in results)

    print_table(["Objects", *VARIANTS], rows())


if __name__ == "__main__":
    run({"recall": recall, "nodes": nodes})
