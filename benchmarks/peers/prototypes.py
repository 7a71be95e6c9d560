"""What users would otherwise classify and compare graphs and views with."""

import math

import networkx
import numpy as np

from vitrail.core.image import as_rgb


def networkx_distance(graph, other, costs):
    """networkx's exact edit distance between two of its graphs, with the `EditCosts` of Letter's x and y."""
    weight = costs.vertex_substitution["x"]
    return networkx.graph_edit_distance(
        graph,
        other,
        node_subst_cost=lambda a, b: weight * math.hypot(a["x"] - b["x"], a["y"] - b["y"]),
        node_ins_cost=lambda _: costs.vertex,
        node_del_cost=lambda _: costs.vertex,
        edge_ins_cost=lambda _: costs.arc,
        edge_del_cost=lambda _: costs.arc,
    )


def nearest_histogram(train, classes, test, bins):
    """The class of the picture with the nearest RGB histogram, and its Hellinger distance."""

    def roots(path):
        cells = as_rgb(path).reshape(-1, 3).astype(int) * bins // 256 @ [bins**2, bins, 1]
        return np.sqrt(np.bincount(cells, minlength=bins**3) / len(cells))

    known, asked = (np.array([roots(path) for path in paths]) for paths in (train, test))
    overlap = asked @ known.T
    return np.asarray(classes)[overlap.argmax(axis=1)], np.sqrt(np.maximum(1 - overlap.max(axis=1), 0))
