"""Relaxation over the scene graph, which decides what poses are worth checking."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.graphs.relaxation import LabellingProblem, Schedule, relax
from vitrail.recognition.features.nodes import Nodes
from vitrail.recognition.options import Method
from vitrail.recognition.propose.candidates import Candidates
from vitrail.recognition.propose.relations import Links

NULL_WEIGHT = 20.0  # the null label's prior over that of one model region (eq. 11)
ITERATIONS = 5
PRUNE_BELOW = 1e-5
LONE_SUPPORT = 0.5  # below the null label's, so a region that nothing supports fades, but can still propose
SUPPORT_WEIGHT = 1.5
SHARE_WEIGHT = 1.5  # a large part of an object tells more of its pose
MAX_SETBACK = 3.0  # log odds lost to a likelier label of the same region; pixels may yet reverse them


class Ranking(NamedTuple):
    """What relaxation made of the candidates."""

    probability: Array
    score: Array  # how worth checking its pose is, about as log odds
    order: Array  # the candidates that are left, best first


def label_scene(candidates: Candidates, links: Links, labels: Nodes, method: Method) -> Ranking:
    """Relax the label lists, and rank what is left of them."""
    _, firsts, owners = np.unique(candidates["region"], return_index=True, return_inverse=True)
    weights = np.exp(candidates["log_ratio"], dtype=np.float64)
    null = np.full(len(firsts), NULL_WEIGHT)
    schedule = Schedule(
        iterations=ITERATIONS if method.relaxation else 0,
        prune_below=PRUNE_BELOW if method.pruning else 0.0,
        base_support=LONE_SUPPORT,
        squared=bool(method.squared),
    )
    labelling = relax(LabellingProblem(np.r_[firsts, len(candidates)], weights, null, *links), schedule)
    score = candidates["log_ratio"] + SHARE_WEIGHT * np.log(
        labels["share"][candidates["label"]], dtype=np.float64
    )
    left = np.flatnonzero(labelling.probability)
    if method.relaxation and len(left):
        leading = np.maximum.reduceat(labelling.probability, firsts)[owners[left]]
        score[left] += SUPPORT_WEIGHT * np.log1p(labelling.support[left] / 3)
        score[left] += np.maximum(np.log(labelling.probability[left] / leading), -MAX_SETBACK)
    return Ranking(labelling.probability, score, left[np.argsort(-score[left])])
