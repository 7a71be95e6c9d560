"""From measures of agreement to log odds: that an object is there, and that it is this one and no rival.

Each is a weighted sum of named terms. The weights are rounded from logistic fits, which
`benchmarks/find_weights.py` repeats, and they are the same for every library.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.geometry import MAX_STRETCH
from vitrail.recognition.options import Limits

MAX_PERSPECTIVE = 0.55  # the change of distance from the object's centre to its side
MIN_SIZE = 11.0  # pixels
# Past these, an object is a look-alike of the model and not the model.
MAX_BLEMISH = 20.0, 42.0  # Blur softens the spot on a small object, so the limit follows its size.
MIN_DIRECTION = 0.39, 0.26  # for a mark of one colour, which has nothing else to go by; for the rest
MIN_CORE_DIRECTION = 0.08
MIN_HUE = 0.68
MIN_MAIN_COLOUR = 0.07
COLOURED = 0.2  # the share of colour in a model's contrast above which those two limits apply

# fmt: off
SCREENING = {
    "direction": 12, "slope": 6, "rim": 3, "core_edges": 3.2, "size": 1.1, "cut": -2,
    "score": 0.5, "hue": 4, "stretch": -11, "upright": 3, "constant": -32,
}
PRESENCE = {
    "direction_over_edges": 1.35, "slope": 5, "rim": 3.5, "clutter": -3, "core_edges": 2.4,
    "flawless": 8, "members": 3, "score": 0.3, "one_colour": -3.3, "hidden": -1, "cut": -2,
    "hue": 7, "chroma": -2.7, "light": 0.8, "mark_hue": 2.5, "mark_chroma": -0.3, "mark_light": 0.4,
    "stretch": -10, "upright": 3.5, "constant": -23.4,
}
IDENTITY = {
    "core_error": -3, "core_slope": 7, "direction": 12, "clutter": -3, "blemish": -6, "core_edges": 1,
    "members": 1.5, "score": 0.35, "hidden": -2, "upright": 4,
    "hue": 2, "chroma": -1.5, "light": 1.5, "mark_hue": 3, "mark_chroma": -1, "mark_light": 2,
}
# fmt: on


def terms_of(checked: Array, colour: bool = True) -> dict[str, Array]:
    """The terms of each verified proposal. Those of colour are 0 when it is right, or ignored."""
    terms = {
        name: checked[name] for name in ("direction", "slope", "rim", "clutter", "core_slope", "stretch")
    }
    terms |= {
        "direction_over_edges": checked["direction"] * np.log(checked["edges"] + 3),  # Chance agrees briefly.
        "core_edges": np.log(checked["core_edges"] * np.clip(checked["core_direction"] / 0.2, 0, 1) + 3),
        "core_error": np.log(checked["core_error"] + 0.01),
        "blemish": np.log(np.maximum((checked["blemish"] + 1) / 15, 1)),
        "members": np.log1p(checked["count"]),
        "score": checked["score"],
        "size": np.log(checked["size"]),
        "upright": np.maximum(checked["upright"] - 0.7, 0) / 0.3,  # 1 when it is; 0 from 45 degrees on
        "hidden": checked["shown"] < 0.99,
        "cut": 1 - checked["visible"] / checked["shown"],
        "one_colour": checked["one_colour"],
        "constant": np.ones(checked.shape),
    }
    colours = {
        "hue": (checked["hue"] - 1) * np.minimum(3 * checked["model_chroma"], 1),
        "chroma": np.abs(np.log((checked["chroma"] + 0.05) / (checked["model_chroma"] + 0.05))),
        "light": checked["light"] - 1,
    }
    for name, term in colours.items():
        terms[name] = colour * term * (1 - checked["one_colour"])
        terms[f"mark_{name}"] = colour * term * checked["one_colour"]
    # A plain shape can show no more than a flawless fit, which means less if it is tiny or recoloured.
    purity = np.minimum(checked["direction"], checked["slope"]) - checked["clutter"]
    own_colour = np.clip(1 + terms["mark_hue"] - terms["mark_chroma"] / 3, 0.5, 1)
    terms["flawless"] = (
        np.clip((purity - 0.57) / 0.12, 0, 1) * np.clip(checked["size"] / 10 - 1.3, 0, 1) * own_colour
    )
    return terms


def rate(checked: Array, limits: Limits, weights: dict[str, float]) -> None:
    """Fill in the odds and fit of verified proposals, in place."""
    with np.errstate(all="ignore"):
        terms = terms_of(checked, limits.colour)
        checked["odds"], checked["fit"] = (
            sum(w * terms[name] for name, w in ws.items()) for ws in (weights, IDENTITY)
        )
        sound = np.isfinite(checked["odds"] + checked["fit"]) & (checked["size"] > MIN_SIZE)
    sound &= (checked["stretch"] < MAX_STRETCH) & (np.abs(checked["perspective"]) < MAX_PERSPECTIVE)
    sound &= checked["upright"] >= limits.min_cosine - 1e-4
    sound &= (limits.min_size <= checked["size"]) & (checked["size"] <= limits.max_size)
    checked["odds"][~sound] = -np.inf


def likeness(checked: Array) -> Array:
    """The part of `IDENTITY` that looks at pixels alone, for poses that no region proposed."""
    with np.errstate(all="ignore"):
        terms = terms_of(checked)
        total = sum(
            IDENTITY[name] * terms[name] for name in ("core_error", "core_slope", "direction", "hidden")
        )
    return np.nan_to_num(total, nan=-np.inf)


def objections(checked: Array, colour: bool) -> Array:
    """From 0 to 1: how plainly each proposal is contradicted, however much of it agrees.

    Each ground is 0.8 at its limit, which is about enough to overrule the surest detection.
    """
    grounds = [
        0.8 + np.log2((checked["blemish"] + 1) / np.clip(checked["size"] - 3, *MAX_BLEMISH)),
        0.8 + (np.where(checked["one_colour"], *MIN_DIRECTION) - checked["direction"]) / 0.05,
        (checked["core_edges"] > 6) & (checked["core_direction"] < MIN_CORE_DIRECTION),
    ]
    if colour:
        fixed, coloured = checked["one_colour"] == 0, checked["model_chroma"] > COLOURED
        grounds += [
            (fixed & coloured) * (0.8 + (MIN_HUE - checked["hue"]) / 0.15),
            (fixed & coloured) * (0.8 + (MIN_MAIN_COLOUR - checked["main_colour"]) / 0.05),
            fixed & ~coloured & (checked["light"] < -0.5),  # a negative
        ]
    worst: Array = np.clip(np.max(grounds, axis=0), 0, 1)
    return worst


def overruled(odds: float, objection: float) -> float:
    """Under a full objection the odds stay below even, but keep their order."""
    ceiling = -2.0 + 1.5 * np.tanh(max(odds + 2, 0) / 15)
    return float(odds - objection * max(odds - ceiling, 0))


def rate_unverified(proposals: Array) -> Array:
    """Odds from the graph alone."""
    rated = proposals.copy()
    rated["odds"] = rated["fit"] = rated["score"] - 5
    rated["centroid"] = np.nan
    return rated
