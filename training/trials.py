"""Searches of annotated pictures, kept as far as the last stage, which can then be fitted and tried."""

import functools
from typing import Any, NamedTuple

import numpy as np

import vitrail
from benchmarks.find_one_model import centred_on, showings
from benchmarks.find_sets import load
from training import harvest
from training.truth import SAME, UNSURE
from vitrail.core.image import as_rgb
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import boxes_around, overlaps, posed
from vitrail.recognition.pipeline import search
from vitrail.recognition.query import Query
from vitrail.recognition.verify import cascade
from vitrail.recognition.verify.network import Weights
from vitrail.recognition.verify.scoring import error_terms

# Each set, and one picture in how many. A name's first word is its group, which is left out as a whole.
WHOLE = {
    "signs": 1, "signs-tilted": 4, "signs-covered": 3, "italy": 1, "ghs": 1, "ghs-turned": 2, "hazmat": 1,
    "logos": 1, "shelves": 1, "icons": 1, "pid": 1, "plans": 1, "parts": 1,
}  # fmt: skip
ALONE = {"signs": 2, "italy": 2, "icons": 2, "pid": 2}
DRAWN = {
    f"drawn {part}": range(start, start + 45) for part, start in enumerate(range(2_000_000, 2_000_180, 45))
}
NAMES = [*WHOLE, *(f"{name} alone" for name in ALONE), *DRAWN]
RIGHT_BOX = 0.5  # intersection over union
ROUGH_BOX = 0.3


class Trial(NamedTuple):
    """One search."""

    picture: Any  # what names it in the truth
    catalogue: Any
    checked: np.ndarray
    terms: dict  # those of the network's head
    names: list  # of each pose
    boxes: np.ndarray
    right: np.ndarray  # 1 or 0, or -1 for a pose that does not count


def trials_of(name, data, arrays):
    """The trials of one of `NAMES`, and its truth as `detection_scores` takes it; drawn scenes have none."""
    weights = Weights(arrays)
    if name in DRAWN:
        return [
            _drawn(query, truth, weights)
            for seed in DRAWN[name]
            for _, query, truth in harvest.searches(seed)
        ], []
    if name in WHOLE:
        chosen = load(data, name, WHOLE[name])
        library = vitrail.Library(chosen.models)
        return [
            _trial(library, as_rgb(path), path, chosen.truth, weights) for path in chosen.pictures
        ], chosen.truth
    chosen = load(data, name.split()[0], ALONE[name.split()[0]])
    libraries = functools.cache(lambda one: vitrail.Library({one: chosen.models[one]}))
    trials = []
    truth = []
    for index, (view, true_name, box, shown_to) in enumerate(showings(chosen)):
        truth += [(index, true_name, box)] * (true_name in shown_to)
        for one in shown_to:
            trial = _trial(libraries(one), view, index, truth, weights)
            trial.right[~centred_on(box, trial.boxes)] = -2
            trials.append(trial)
    return trials, truth


def _trial(library, picture, key, truth, weights):
    query = Query(pyramid_of(picture), library.catalogue)
    checked = search(query, weights=weights).checked
    models = [library.models[index] for index in checked["model"]]
    boxes = [
        boxes_around(posed(model.hull, pose)) for model, pose in zip(models, checked["pose"], strict=True)
    ]
    boxes = np.reshape(boxes, (-1, 4)).clip(0, picture.shape[1::-1] * 2)
    names = [model.name for model in models]
    best = np.zeros(len(checked))
    for _, name, box in (row for row in truth if row[0] == key):
        best = np.maximum(
            best, overlaps(np.array(box), boxes) * np.array([own == name for own in names], bool)
        )
    right = np.select([best >= RIGHT_BOX, best >= ROUGH_BOX], [1, -1], 0)
    return Trial(
        key,
        _places_only(query.catalogue),
        checked,
        cascade.terms_of(query, checked) | error_terms(checked["errors"]),
        names,
        boxes,
        right,
    )


def _drawn(query, truth, weights):
    checked = search(query, weights=weights).checked
    labels = truth.labels(checked)
    right = np.select([labels == SAME, labels == UNSURE], [1, -1], 0)
    return Trial(
        None,
        _places_only(query.catalogue),
        checked,
        cascade.terms_of(query, checked) | error_terms(checked["errors"]),
        [],
        np.zeros((0, 4)),
        right,
    )


def _places_only(catalogue):
    """A catalogue with only what suppression reads, so that trials are small."""
    return catalogue._replace(**dict.fromkeys(set(catalogue._fields) - {"classes", "hulls", "foregrounds"}))
