"""Run the recogniser's own proposer on drawn scenes, and keep what the learned stages would be shown."""

from itertools import islice

import cv2
import numpy as np

from training.drawing.scenes import lesson
from training.truth import CLUTTER, KIN, SAME, Truth
from vitrail.core.arrays import joined
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgba
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.models.catalogue import catalogue_of
from vitrail.recognition.models.foreground import prepare
from vitrail.recognition.options import Limits
from vitrail.recognition.pipeline import label_regions, propose
from vitrail.recognition.propose.proposals import bare_proposals
from vitrail.recognition.query import Query
from vitrail.recognition.verify import cascade
from vitrail.recognition.verify.comparison import OVERVIEWS
from vitrail.recognition.verify.network import Weights
from vitrail.recognition.verify.refinement import REFINE, SCREEN
from vitrail.recognition.verify.scoring import allowed, error_terms, graph_terms, table
from vitrail.recognition.verify.suppression import shortlist

LEVELS_PER_UNIT = 32  # of a comparison, when it is kept as bytes
BY_SHAPE_ALONE = 0.04  # the share of scenes that are searched with colour=False
MEASURED_POSES = 300  # of a scene, at most
PAIRS = {SAME: 11, KIN: 11, CLUTTER: 22}  # of a scene, at most


def searches(seed):
    """For each scene of a lesson: its topic, query and truth."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, 1])
    topic, pictures, scenes = lesson(seed)
    try:
        models = [
            prepare(str(index), as_rgba(picture), "a model") for index, (picture, _) in enumerate(pictures)
        ]
        catalogue = catalogue_of(models) if models else None
    except InputError:  # One is too faint or too small to be a model.
        return
    for picture, objects in scenes if models else []:
        query = Query(pyramid_of(picture), catalogue, Limits(colour=bool(rng.random() > BY_SHAPE_ALONE)))
        truth = Truth([shown for _, shown in pictures], catalogue, objects, query.in_colour)
        yield topic, query, truth


def _inputs(query, checked):
    return table(cascade.terms_of(query, checked), graph_terms(checked))


def measures_of(seed):
    """The inputs of screening and of triage for a lesson's proposals, and what each pose became."""
    rng = np.random.default_rng([seed, 2])
    rows = []
    for _, query, truth in islice(searches(seed), 1):
        graph = label_regions(query)
        proposals = propose(query, graph)
        chosen = np.sort(rng.permutation(len(proposals))[:MEASURED_POSES])
        screened = cascade.aligned(query, proposals.take(chosen), SCREEN)
        screened = screened.compress(allowed(screened, query.limits))
        refined = cascade.aligned(query, screened, REFINE)
        sound = allowed(refined, query.limits)
        screened = screened.compress(sound)
        refined = refined.compress(sound)
        graph.gather(refined)
        rows.append(
            {
                "screening": _inputs(query, screened),
                "triage": _inputs(query, refined),
                "label": truth.labels(refined),
            }
        )
    return rows


def pairs_of(seed, arrays):
    """The comparisons that the network would be shown in a lesson, under these weights of earlier stages.

    Each model is also laid on each of its kin, so that what the proposer misses today is learned too.
    """
    rng = np.random.default_rng([seed, 3])
    weights = Weights(arrays)
    rows = []
    for index, (topic, query, truth) in enumerate(searches(seed)):
        checked = cascade.aligned(query, bare_proposals(*truth.poses()), REFINE)
        checked["promise"] = np.where(allowed(checked, query.limits), 0, -np.inf)
        if index == 0:  # Proposing costs more than drawing.
            graph = label_regions(query)
            proposed = cascade.refined(query, propose(query, graph), graph, weights)
            checked = joined([proposed.take(np.argsort(-proposed["promise"], kind="stable")), checked])
        checked["promise"] = np.where(np.isfinite(checked["promise"]), 0, -np.inf)  # Only twins are dropped.
        checked = checked.take(shortlist(checked, query.catalogue, len(checked)))
        labels = truth.labels(checked)
        chosen = []
        for label, most in PAIRS.items():
            own = np.flatnonzero(labels == label)  # They come most promising first.
            chosen += list(own[:most] if label == CLUTTER else rng.permutation(own)[:most])
        if not chosen:
            continue
        checked = checked.take(chosen)
        comparisons = [cascade.comparison_of(query, found) for found in checked]
        rows.append(
            {
                "overview": _as_bytes([one.overview.reshape(-1) for one in comparisons]),
                "shape": np.array([OVERVIEWS.index(one.overview.shape[:2]) for one in comparisons], np.int8),
                "close_up": _as_bytes([one.close_up for one in comparisons]),
                "terms": table(
                    cascade.terms_of(query, checked),
                    error_terms(np.array([one.errors for one in comparisons])),
                ),
                "label": labels[chosen],
                "topic": np.full(len(chosen), topic, np.int8),
            }
        )
    return rows


def _as_bytes(pictures):
    return np.rint(np.nan_to_num(np.array(pictures), copy=False) * LEVELS_PER_UNIT).astype(np.int8)
