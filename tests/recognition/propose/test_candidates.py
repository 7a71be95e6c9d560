"""Label lists, against trying every label at every boundary point."""

import numpy as np
from support.finding import library
from support.stages import PICTURE, POSE, scene_outlines

from vitrail.core.arrays import joined
from vitrail.recognition.features.descriptors import describe
from vitrail.recognition.features.outlines import SAMPLES, outline_of, polygons_of, separation
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Limits, Method
from vitrail.recognition.propose.candidates import MAX_SHAPE_ERROR, Effort, label_lists


def least_error(outline, shape):
    """The paper's E at its best reference point, from the boundary samples."""
    seen = outline["x"] + 1j * outline["y"]
    known = shape["x"] + 1j * shape["y"]
    products = np.array([np.mean(np.roll(seen, -point) * known.conj()) for point in range(SAMPLES)])
    return np.mean(np.abs(seen) ** 2 + np.abs(known) ** 2) - 2 * np.abs(products).max()


def test_label_lists_hold_the_labels_under_the_threshold_in_frames_that_fit():
    catalogue = library("window").catalogue
    labels = catalogue.regions
    outlines = scene_outlines()
    regions = describe(
        outlines[np.argsort(-outlines["contrast"] * outlines["radius"])[:60]], pyramid_of(PICTURE)
    )
    everything = Effort(visits=len(catalogue.label_index.leaves), max_cost=1e9, compared=200, kept=600)
    found = label_lists(regions, labels, catalogue.label_index, Limits(), Method(), everything)
    errors = np.array([[least_error(one, shape) for shape in labels.outlines] for one in regions.outlines])
    assert (errors[found["region"], found["label"]] < MAX_SHAPE_ERROR + 0.03).all()
    assert (errors > MAX_SHAPE_ERROR + 0.03).sum() > 20
    for candidate in found:
        outline = regions.outlines[candidate["region"]]
        shape = labels.outlines[candidate["label"]]
        np.testing.assert_allclose(candidate["pose"] @ [*shape["centre"], 1], outline["centre"], atol=0.01)
        axes = candidate["pose"][:, :2] @ shape["axes"]
        np.testing.assert_allclose(axes @ axes.T, outline["axes"] @ outline["axes"].T, rtol=0.01, atol=0.05)
    expected = joined([outline_of(polygon) for polygon in posed(polygons_of(labels.outlines), POSE)])
    assert len(expected) == len(labels.outlines)
    true_labels = {
        (region, label)
        for region, label in np.argwhere(errors < 0.01).tolist()
        if separation(regions.outlines[region], expected[label]) < 0.05
    }
    assert len(true_labels) >= 4
    assert true_labels <= set(found[["region", "label"]].tolist())
    short = label_lists(
        regions, labels, catalogue.label_index, Limits(), Method(), everything._replace(kept=3)
    )
    for region in range(len(regions.outlines)):
        best = np.sort(found["log_ratio"][found["region"] == region])[-3:]
        assert np.sort(short["log_ratio"][short["region"] == region]).tolist() == best.tolist()
