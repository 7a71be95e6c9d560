"""Fit the weights of `vitrail.recognition.verify.scoring` again, and print them beside those in use.

python -m benchmarks.find_weights DATA_FOLDER

The weights in use are rounder, and depart from the fit where the sets mislead it: nearly all their objects
stand upright, and few have a rival that differs in colour alone.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.common import print_table
from benchmarks.find_sets import load, run
from benchmarks.measures import overlaps
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.pipeline import search
from vitrail.recognition.query import Query
from vitrail.recognition.verify.scoring import IDENTITY, PRESENCE, terms_of

SETS = {"signs": 1, "signs-tilted": 3, "signs-occluded": 3, "ghs-turned": 1, "logos": 1}
RIDGE = 0.01


def examples(data):
    """All checked poses; which are clutter; for each object, the poses at its place and the right ones."""
    parts, clutter, objects = [], [], []
    for name, every in SETS.items():
        chosen = load(data, name, every)
        library = chosen.library()
        names = np.array([model.name for model in library.models])
        for path in chosen.pictures + files_in(data / "bsds/dev/images", PICTURE_SUFFIXES)[::5]:
            checked = search(Query(pyramid_of(as_rgb(path)), library.catalogue)).checked
            checked, first = checked[np.isfinite(checked["odds"])], len(clutter)
            boxes = library.catalogue.boxes_of(checked)
            apart = np.ones(len(checked), bool)
            for _, true_name, box in (row for row in chosen.truth if row[0] == path):
                here, named = overlaps(box, boxes) > 0.5, names[checked["model"]] == true_name
                apart &= (overlaps(box, boxes, by_smaller=True) < 0.5) & ~named
                if (here & named).any():
                    objects.append((first + np.flatnonzero(here), first + np.flatnonzero(here & named)))
            parts.append(checked)
            clutter += list(apart)
    return np.concatenate(parts), np.array(clutter), objects


def weights(data):
    checked, clutter, objects = examples(data)
    terms, width = terms_of(checked), max(len(here) for here, _ in objects)
    here, right = (
        np.array([np.pad(o[k], (0, width - len(o[k])), constant_values=-1) for o in objects]) for k in (0, 1)
    )

    def best(scores, groups):
        return logsumexp(np.r_[scores, -np.inf][groups], axis=1)

    def presence(scores):
        """Each object wants one sure pose, but a few are hopeless."""
        found = np.exp(-np.logaddexp(0, -best(scores, right)))
        return np.logaddexp(0, scores[clutter]).sum() - np.log(found + 0.02).sum()

    def identity(scores):
        return -np.log(np.exp(best(scores, right) - best(scores, here)) + 0.01).sum()

    for used, loss in (PRESENCE, presence), (IDENTITY, identity):
        table, start = np.array([terms[name] for name in used], float).T, np.array(list(used.values()), float)
        fit = minimize(
            lambda w, loss=loss, table=table: loss(table @ w) + RIDGE * w @ w, start, method="L-BFGS-B"
        )
        print_table([loss.__name__.title(), "In use", "Fitted"], zip(used, start, fit.x, strict=True))


if __name__ == "__main__":
    run({"weights": weights})
