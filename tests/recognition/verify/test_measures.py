"""Every measure, against its definition on whole pictures."""

import numpy as np
import pytest
from support.verifying import KINDS, gradients, laid

from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.geometry import posed
from vitrail.recognition.verify import measures
from vitrail.recognition.verify.workspace import CHROMA_WEIGHT, MASK, MID_GREY


def doubled(pictures):
    """Gradient energy, and the gradient's direction with its angle doubled, summed over the channels."""
    across, down = gradients(pictures)
    return (across**2 + down**2).sum(0), ((across + 1j * down) ** 2).sum(0)


def edge_measures(at):
    energy, direction = doubled(at.seen)
    predicted, _ = doubled(at.predicted)
    product = (gradients(at.seen) * gradients(at.predicted)).sum(axis=(0, 1))
    strength, known_direction = doubled(at.planes[: MASK + 1])
    edge = strength / (strength + measures.EDGE**2)
    whole = (at.prior * at.visible)[1:-1]
    core = whole * np.clip((at.depth[1:-1] - measures.CORE_FROM) * measures.CORE_RAMP, 0, 1)
    on_edges = np.average(np.sqrt(energy), weights=whole * edge)
    floor = (measures.FAINT * on_edges) ** 2 + 1
    parallel = (direction * known_direction.conj()).real / (strength + measures.EDGE**2) / (energy + floor)
    flat = whole * (1 - edge) ** 4
    slack = measures.CORE_SLACK * (whole * energy).sum()
    rim_strength, rim_direction = doubled(at.planes[MASK : MASK + 1])
    rim_weight = at.visible[1:-1] / (rim_strength + measures.EDGE**2)
    rim_along = 1 + (rim_weight * (direction * rim_direction.conj()).real / (energy + floor)).sum()
    rim_length = 1 + (rim_weight * rim_strength).sum()
    return {
        "edges": (whole * edge).sum(),
        "core_edges": (core * edge).sum(),
        "direction": (whole * parallel).sum() / (whole * edge).sum(),
        "core_direction": (core * parallel).sum() / (core * edge).sum(),
        "rim": rim_along / rim_length if rim_length > 2 else 0.5,
        "gradient_cosine": np.average(
            product / np.sqrt((energy + floor) * (predicted + floor)), weights=whole * edge
        ),
        "core_correlation": ((core * product).sum() + slack)
        / np.sqrt(((core * energy).sum() + slack) * ((core * predicted).sum() + slack)),
        "core_error": (core * (energy + predicted - 2 * product)).sum() / (whole * energy).sum(),
        "clutter": (flat * np.sqrt(energy)).sum() / (flat.sum() + 1) / (on_edges + 1),
    }


def colour_measures(at):
    fade = 0 if at.work["one_colour"] else measures.BACKGROUND_FADE
    own = (at.weight * np.clip(1 + fade * at.planes[MASK], 0, 1)).ravel()
    known = at.planes[:3].reshape(3, -1)
    predicted = at.predicted.reshape(3, -1)
    covariance = np.cov(known, predicted / at.work["gains"][:, None], aweights=own, bias=True)
    known_variance, seen_variance = np.diag(covariance).reshape(2, 3)
    products = np.diag(covariance[:3, 3:])
    main = known[1:] @ own / np.linalg.norm(known[1:] @ own)
    chroma = np.hypot(*known[1:])
    in_main = own * ((main @ known[1:] > measures.SAME_HUE * chroma) & (chroma > measures.NEUTRAL))
    in_neutral = own * (chroma < measures.NEUTRAL / 2)

    def excess(colours, offset):
        shares = [
            main @ colours[1:] @ part / ((colours[0] + offset) @ part + 1) for part in (in_main, in_neutral)
        ]
        return shares[0] - shares[1]

    seen_main = excess(predicted, DARK) / CHROMA_WEIGHT / excess(known, MID_GREY + DARK)
    return {
        "light": products[0] / np.sqrt(known_variance[0] * seen_variance[0]),
        "hue": products[1:].sum() / np.sqrt(known_variance[1:].sum() * seen_variance[1:].sum()),
        "chroma": np.sqrt(seen_variance[1:].sum() / seen_variance.sum()),
        "model_chroma": np.sqrt(known_variance[1:].sum() / known_variance.sum()),
        "main_colour": seen_main if in_main.sum() >= 3 else 1,
    }


def flat_share(at):
    picture = at.pyramid.octave(0)
    same = ((picture[:-2, :-2] == picture[2:, :-2]) & (picture[:-2, :-2] == picture[:-2, 2:])).all(2)
    side = np.linspace(-measures.FLAT_REACH, measures.FLAT_REACH, measures.FLAT_GRID)
    points = posed(np.dstack(np.meshgrid(side, side)).reshape(-1, 2), at.work["warp"])
    x, y = points[((points >= 0) & (points < len(same))).all(1)].T.astype(int)
    return same[y, x].mean()


def other_measures(at):
    return {
        "flat": flat_share(at),
        "contrast": np.sqrt(
            np.trace(np.cov(at.predicted.reshape(3, -1), aweights=at.weight.ravel(), bias=True))
        ),
        "residual": np.sqrt(np.average(((at.seen - at.predicted) ** 2).sum(0), weights=at.weight)),
        "shown": np.average(at.shown, weights=at.prior),
        "in_frame": np.average(at.inside, weights=at.prior),
        "one_colour": float(at.foreground.one_colour),
    }


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_each_measure_is_its_definition(kind, seed):
    at = laid(kind, seed)
    expected = edge_measures(at) | colour_measures(at) | other_measures(at)
    assert {name: at.found[name] for name in measures.MEASURES} == pytest.approx(expected, rel=3e-3, abs=3e-3)
