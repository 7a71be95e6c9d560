"""A classifier's file: the graphs that it learned and how it grouped them.

Everything that kernels see is derived from those again on loading, through the same checks as when learning.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from vitrail.core import store
from vitrail.core.arrays import Array, starts_of
from vitrail.core.files import PathLike
from vitrail.graphs.attributed import AttributedGraph
from vitrail.graphs.collection import joined, parted
from vitrail.prototypes.learning.ensemble import Member
from vitrail.prototypes.learning.membership import Membership
from vitrail.prototypes.matching.packing import checked_graphs
from vitrail.prototypes.prototype import checked_labellings

KIND = "classifier"
MAX_WEIGHT = 1e6  # of a member: learning gives far less

Built = TypeVar("Built")


@dataclass(frozen=True, eq=False)
class Learned:
    """All that a classifier knows."""

    graphs: list[AttributedGraph]
    labels: Array  # (graphs,) their classes
    anchor: Membership  # the prototypes from which the scales come
    members: list[Member]
    threshold: float  # beyond which a new graph starts a prototype
    fitted: int  # the graphs of the last whole fit; 0 if it took the user's labellings, which must be kept
    rejection: Array | None = None  # (classes,) the thresholds of `recognise`, where they are known already


def save_learned(path: PathLike, options: dict[str, Any], learned: Learned) -> None:
    """Write a classifier's options and what it learned."""
    whole, owner = joined(learned.graphs)
    memberships = [learned.anchor, *(member.membership for member in learned.members)]
    fields = {
        "options": {
            name: np.asarray(value).tolist() for name, value in options.items() if name != "random_state"
        },
        "seed": int(seed) if isinstance(seed := options["random_state"], int | np.integer) else None,
        "directed": whole.directed,
        "circular": dict(whole.circular),
        "vertex_attributes": list(whole.vertex_attributes),
        "arc_attributes": list(whole.arc_attributes),
        "voters": [  # the file's word for the members of the ensemble
            {"weight": member.weight, "grows": member.grows, "rare": member.membership.rare}
            for member in learned.members
        ],
        "threshold": float(learned.threshold) if learned.threshold < math.inf else None,
        "fitted": learned.fitted,
    }
    arrays = {
        "classes": learned.labels,
        "owner": owner,
        "arcs": whole.arcs,
        "prototype_of": np.stack([membership.prototype_of for membership in memberships]),
        "labels": np.stack([membership.labels for membership in memberships]),
        **{f"vertex_{place}": values for place, values in enumerate(whole.vertex_attributes.values())},
        **{f"arc_{place}": values for place, values in enumerate(whole.arc_attributes.values())},
        **({} if whole.arc_order is None else {"order": whole.arc_order}),
        **({} if learned.rejection is None else {"rejection": learned.rejection}),
    }
    store.save(path, KIND, fields, arrays)


def load_learned(path: PathLike, build: Callable[[dict[str, Any], Learned], Built]) -> Built:
    """Read a file, and return `build(options, learned)`."""

    def read(fields: dict[str, Any], arrays: dict[str, Array]) -> Built:
        try:
            options = fields["options"] | {
                "weights": tuple(fields["options"]["weights"]),
                "random_state": fields["seed"],
            }
            return build(options, _learned(fields, arrays))
        except ValueError as error:  # Ours too: the file is at fault, and not the caller's graphs.
            raise ValueError(error) from error

    return store.load(path, KIND, read)


def _learned(fields: dict[str, Any], arrays: dict[str, Array]) -> Learned:
    whole = AttributedGraph(
        len(arrays["owner"]),
        arrays["arcs"],
        vertex_attributes={
            name: arrays[f"vertex_{place}"] for place, name in enumerate(fields["vertex_attributes"])
        },
        arc_attributes={name: arrays[f"arc_{place}"] for place, name in enumerate(fields["arc_attributes"])},
        directed=fields["directed"],
        circular=fields["circular"],
        arc_order=arrays.get("order"),
    )
    labels = arrays["classes"]
    if labels.ndim != 1 or not len(labels) or not fields["voters"]:
        raise ValueError("it holds no classes or no prototypes")
    graphs = checked_graphs(parted(whole, arrays["owner"], [""] * len(labels)))
    anchor, *memberships = (
        _membership(graphs, labels, *rows)
        for rows in zip(arrays["prototype_of"], arrays["labels"], strict=True)
    )
    members = []
    for membership, entry in zip(memberships, fields["voters"], strict=True):
        membership.rare = float(entry["rare"])
        members.append(Member(membership, float(entry["weight"]), bool(entry["grows"])))
        if not (0 <= membership.rare <= 1 and 0 < members[-1].weight <= MAX_WEIGHT):
            raise ValueError("a weight is out of range")
    threshold = math.inf if fields["threshold"] is None else float(fields["threshold"])
    rejection = arrays["rejection"].astype(float) if "rejection" in arrays else None  # 0.1.0 wrote none.
    if rejection is not None and not (rejection.shape == np.unique(labels).shape and (rejection > 0).all()):
        raise ValueError("a threshold is out of range")
    return Learned(graphs, labels, anchor, members, threshold, int(fields["fitted"]), rejection)


def _membership(
    graphs: list[AttributedGraph], classes: Array, prototype_of: Array, labels: Array
) -> Membership:
    runs = np.split(labels, starts_of([graph.vertex_count for graph in graphs])[1:-1])
    _, first, number = np.unique(prototype_of, return_index=True, return_inverse=True)
    if prototype_of.shape != classes.shape or (classes[first][number] != classes).any():
        raise ValueError("a prototype holds graphs of several classes")
    return Membership(number, np.concatenate(checked_labellings(graphs, runs)))
