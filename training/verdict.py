"""The last stage: two weighted sums and the weights of rivalry, which are fitted on real pictures too."""

import re

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from benchmarks.common import print_table
from benchmarks.find_sets import reported
from benchmarks.measures import detection_scores
from vitrail.recognition.verify.cascade import settle_exact_copies
from vitrail.recognition.verify.refinement import CHECKED
from vitrail.recognition.verify.scoring import error_terms, pixel_terms, table, verdict_terms
from vitrail.recognition.verify.suppression import contests, rivalry_terms, suppress

MOST_NUMBERS = 40
RIDGE = 7e-4  # towards trusting the network alone
ROUNDS = 2  # Places depend on the weights, so they are drawn up again.


def untuned():
    """The last stage that passes the network's logit on."""
    nothing = np.zeros(0, CHECKED)
    names = list(verdict_terms(nothing, pixel_terms(nothing, True, True) | error_terms(nothing["errors"])))
    weight = 2.0 * np.array([[name == "same"] * 2 for name in names])
    return {"verdict.0.weight": weight, "verdict.0.bias": np.zeros(2), "rivalry": np.zeros(2)}


def _scored(trial, arrays):
    """A trial's poses under some weights, and their terms."""
    terms = table(verdict_terms(trial.checked, trial.terms))
    checked = trial.checked.copy()
    checked["logit"], checked["identity"] = (terms @ arrays["verdict.0.weight"] + arrays["verdict.0.bias"]).T
    settle_exact_copies(checked)
    return checked, terms


def _places(trials, arrays):
    """For each place: its rivals' terms, whether each is right, and the terms of rivalry."""
    places = []
    for trial in trials:
        checked, terms = _scored(trial, arrays)
        for contest in contests(checked, trial.catalogue):
            if checked["exact"][contest.named]:
                continue
            right = trial.right[[contest.named, *contest.rivals[1:]]]
            places.append((terms[contest.rivals], right, rivalry_terms(checked, contest)))
    return places


def _minimum(loss, prior):
    return minimize(lambda weights: loss(weights) + RIDGE * ((weights - prior) ** 2).sum(), prior).x


def _identity(places, shares, prior):
    """Conditional logistic regression, at the places where right and wrong poses meet."""
    met = [index for index, (_, right, _) in enumerate(places) if 0 in right and 1 in right]
    terms = np.zeros((len(met), max(len(places[index][1]) for index in met), len(prior)))
    right = np.full(terms.shape[:2], -1)
    for row, index in enumerate(met):
        own, labels, _ = places[index]
        terms[row, : len(labels)] = own
        right[row, : len(labels)] = labels

    def loss(weights):
        logits = terms @ weights
        return shares[met] @ (logsumexp(logits, 1, right >= 0) - logsumexp(logits, 1, right == 1))

    return _minimum(loss, prior)


def _presence(places, shares, prior):
    """Logistic regression on each place's winner."""
    terms = np.array([[*own[0], 1, *rivalry] for own, _, rivalry in places])
    right = np.array([labels[0] for _, labels, _ in places])
    signs = np.where(right == 1, -1, 1)
    return _minimum(
        lambda weights: (shares * (right >= 0)) @ np.logaddexp(0, signs * (terms @ weights)), prior
    )


def _fitted(places_by_set):
    """Each set counts by the cube root of its number of objects."""
    sizes = np.array([sum(1 in right for _, right, _ in places) + 1 for places in places_by_set])
    shares = np.repeat(
        np.cbrt(sizes) / sizes / np.cbrt(sizes).sum(), [len(places) for places in places_by_set]
    )
    places = [place for own in places_by_set for place in own]
    prior = untuned()["verdict.0.weight"][:, 0]
    identity = _identity(places, shares, prior)
    *presence, bias, alike, beaten = _presence(places, shares, np.r_[prior, 0, 0, 0])
    assert len(identity) + len(presence) + 3 <= MOST_NUMBERS
    return {
        "verdict.0.weight": np.c_[presence, identity],
        "verdict.0.bias": np.array([bias, 0]),
        "rivalry": np.array([alike, beaten]),
    }


def _scores(trials, truth, arrays):
    found = []
    for trial in trials:
        for winner in suppress(_scored(trial, arrays)[0], trial.catalogue, arrays["rivalry"]):
            if trial.right[winner.pose] != -2:
                found.append(
                    (trial.picture, trial.names[winner.pose], expit(winner.logit), trial.boxes[winner.pose])
                )
    return (
        f"{detection_scores(found, truth)['mAP50']:.3f}, {detection_scores(reported(found), truth)['F1']:.3f}"
    )


def fit_verdict(sets):
    """The last stage's arrays, from {name: (trials, truth)}. Prints each set's figures."""
    arrays = untuned()
    for _ in range(ROUNDS):
        places = {name: _places(trials, arrays) for name, (trials, _) in sets.items()}
        arrays = _fitted(list(places.values()))
    groups = {name: re.split("[- ]", name)[0] for name in sets}
    without = {
        group: _fitted([places[name] for name in sets if groups[name] != group])
        for group in set(groups.values()) - {"drawn"}
    }
    rows = (
        [name, *(_scores(trials, truth, own) for own in (arrays, without[groups[name]]))]
        for name, (trials, truth) in sets.items()
        if truth
    )
    print_table(["mAP50, F1", "Fitted on all", "Fitted on the others"], rows)
    return arrays
