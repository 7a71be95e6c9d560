"""From measures to logits. Every weight is learned by `python -m training`; this names the inputs."""

from typing import TypeAlias

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.geometry import MAX_STRETCH
from vitrail.recognition.options import Limits
from vitrail.recognition.propose.proposals import Source
from vitrail.recognition.verify.refinement import Checked

MAX_PERSPECTIVE = 0.55  # the change of distance from the object's centre to its side
MIN_SIZE = 7.0  # pixels
MAX_TERM = 8.0
ERROR_FLOOR = 0.02
USUAL_CONTRAST = 40  # grey levels
SMALL = 24  # pixels
LARGE = 72
RICH = 200  # template pixels of edge in the core
NEAR_COPY = (0.03, 0.06)  # the usual squared difference: of a near copy at most, and of a loose one
FLATNESS = (0.15, 0.4)  # of a photo at most, and of a screen or a print at least
PLAIN_TERMS = (
    "direction",
    "core_direction",
    "rim",
    "clutter",
    "gradient_cosine",
    "core_correlation",
    "shown",
    "in_frame",
    "flat",
)

Terms: TypeAlias = dict[str, Array]  # each with one value for each pose


def allowed(checked: Checked, limits: Limits) -> Array:
    """Which aligned poses are sound, and within the user's limits."""
    sound: Array = np.isfinite(checked["direction"] + checked["scale"]) & ~checked["mirrored"]
    sound &= (checked["stretch"] < MAX_STRETCH) & (np.abs(checked["perspective"]) < MAX_PERSPECTIVE)
    sound &= checked["upright"] >= limits.min_cosine - 1e-4
    sound &= (max(limits.min_size, MIN_SIZE) <= checked["size"]) & (checked["size"] <= limits.max_size)
    sound &= (limits.min_scale <= checked["scale"]) & (checked["scale"] <= limits.max_scale)
    return sound


def pixel_terms(checked: Checked, colour: bool, polarity: bool) -> Terms:
    """What each pose and the pixels under it say, whatever proposed it.

    Terms of colour, and of which side of an edge is lighter, are 0 when that is right or does not count.
    """
    mark = checked["one_colour"]
    with np.errstate(all="ignore"):
        colours = {
            "hue": colour * (checked["hue"] - 1) * np.minimum(3 * checked["model_chroma"], 1),
            "chroma": colour * np.log((checked["chroma"] + 0.05) / (checked["model_chroma"] + 0.05)),
            "light": polarity * (checked["light"] - 1),
        }
        return {
            **{name: checked[name] for name in PLAIN_TERMS},
            "edges": np.log(checked["edges"] + 3),
            "core_edges": np.log(checked["core_edges"] + 3),
            "core_error": np.log(checked["core_error"] + 0.01),
            "contrast": np.log(checked["contrast"] + 1),
            "residual": np.log(checked["residual"] / (checked["contrast"] + 1) + 0.02),
            "size": np.log(checked["size"]),
            "any_stretch": np.log(checked["stretch"] + 0.01),
            "stretch": checked["stretch"],
            "perspective": checked["perspective"],
            "upright": np.maximum(checked["upright"] - 0.7, 0) / 0.3,  # 1 when it is; 0 from 45 degrees on
            "mark": mark,
            "model_chroma": colour * checked["model_chroma"],
            "main_colour": colour * (1 - mark) * (np.clip(checked["main_colour"], -0.5, 1.5) - 1),
            **{name: term * (1 - mark) for name, term in colours.items()},
            **{f"mark_{name}": term * mark for name, term in colours.items()},
        }


def graph_terms(checked: Checked) -> Terms:
    """What the source of each pose says for it, and how many of the graph's nodes agree. 0 if bare."""
    terms = {"members": np.log1p(checked["count"])}
    for source in Source.REGIONS, Source.PIECES, Source.COPIES, Source.ISLANDS:
        terms[source.name] = checked["source"] == source
        terms[f"{source.name}_score"] = terms[source.name] * checked["score"] / 5
    return terms


def error_terms(errors: Array) -> Terms:
    """From the (poses, 3) `errors` of comparisons. A look-alike fits well but for one spot."""
    peak, mean, usual = np.log(errors + ERROR_FLOOR).T
    return {"peak_residual": peak, "mean_residual": mean, "spot": peak - usual}


def verdict_terms(checked: Checked, terms: Terms) -> Terms:
    """The inputs of the last stage, the only one that is fitted on real pictures, from the head's terms.

    Real objects differ from their models in ways that drawn ones do not, and this stage allows for that. But
    where most of an object is a near copy, the picture shows how close a true match can be, and nothing is
    excused. No term comes from the graph, whose support depends on the other models in the library.
    """
    copy = np.interp(terms["peak_residual"] - terms["spot"], np.log(np.add(NEAR_COPY, ERROR_FLOOR)), (1, 0))
    large = np.clip(terms["size"] - np.log(LARGE), 0, 1) * np.interp(terms["flat"], FLATNESS, (1, 0))
    allowances = {
        **{name: checked[name] / 2 for name in ("kin", "promise")},
        **{name: terms[name] for name in ("clutter", "stretch", "hue", "main_colour", "mark")},
        "contrast": terms["contrast"] - np.log(USUAL_CONTRAST),
        "small": np.maximum(np.log(SMALL) - terms["size"], 0),
        "large": large,
        "large_and_rich": large * np.clip(terms["core_edges"] - np.log(RICH), 0, 1),
    }
    return {
        "same": checked["same"] / 2,
        "upright": terms["upright"],
        "copy": copy,
        "copy_same": copy * checked["same"] / 2,
        "copy_promise": copy * np.minimum(checked["promise"], 0) / 2,
        **{name: (1 - copy) * term for name, term in allowances.items()},
    }


def table(*groups: Terms) -> Array:
    """Terms as the (poses, terms) input of a perceptron."""
    values = np.array([term for group in groups for term in group.values()], np.float32).T
    values[np.isnan(values)] = 0
    return values.clip(-MAX_TERM, MAX_TERM)
