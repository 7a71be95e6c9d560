"""Each stage alone, against its definition."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.finding import MODELS, library, pose_error, scene_with

from vitrail.recognition.features.descriptors import SURROUND, describe
from vitrail.recognition.features.outlines import SAMPLES, outline_of, polygons_of
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.models.index import DESCRIPTOR_NOISE, shortlists
from vitrail.recognition.options import Method
from vitrail.recognition.propose import representations as frames
from vitrail.recognition.propose.poses import gather_members, grouped_proposals, lone_proposals
from vitrail.recognition.propose.relations import PERFECT, _disagreement, links_between, no_links
from vitrail.recognition.propose.relaxation import label_scene
from vitrail.recognition.propose.scene_graph import find_outlines, list_labels
from vitrail.recognition.query import Query
from vitrail.recognition.verify.refinement import CHECKED, REFINE, SCREEN, refine, unchecked
from vitrail.recognition.verify.suppression import shortlist

quick = settings(deadline=None, derandomize=True, max_examples=20)
seeds = st.integers(0, 10**6)
PICTURE, (POSE,) = scene_with(("window", (200, 150), 130, 40, 15))


@pytest.fixture(scope="module")
def graph():
    scene = Query(pyramid_of(PICTURE), library().catalogue)
    regions, candidates = list_labels(scene, find_outlines(scene))
    return regions, candidates, scene.catalogue.regions


def shape_and_its_image(seed):
    """A polygon, a random affine map, and the two outlines, which start at the same corner."""
    rng = np.random.default_rng(seed)
    turns, angle = (np.arange(5) + rng.uniform(0, 0.6, 5)) * 2 * np.pi / 5, rng.uniform(0, 7)
    polygon = rng.uniform(20, 40, (5, 1)) * np.c_[np.cos(turns), np.sin(turns)]
    warp = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ np.diag(
        rng.uniform(0.6, 1.5, 2)
    )
    return polygon, warp, outline_of(polygon + 150), outline_of(polygon @ warp.T + 150)


@quick
@given(seeds, st.integers(0, SAMPLES - 1))
def test_the_basis_meets_the_papers_constraints(seed, point):
    polygon, _, outlines, _ = shape_and_its_image(seed)
    matrix = outlines["axes"][0] @ np.reshape(frames.basis(outlines[0], point), (2, 2))
    normalised = np.linalg.solve(matrix, (polygon + 150 - outlines["centre"]).T).T
    moments = cv2.moments(np.float32(normalised).copy())
    np.testing.assert_allclose(
        [moments[descriptor] for descriptor in ("m00", "m10", "m01", "mu11")], [1, 0, 0, 0], atol=1e-4
    )
    reference = polygons_of(outlines)[0, point] - outlines["centre"][0]
    np.testing.assert_allclose(np.linalg.solve(matrix, reference), [1, 0], atol=1e-4)


@quick
@given(seeds, st.sampled_from([0, 1, 9]))
def test_the_best_representation_recovers_an_affine_map(seed, corners):
    _, warp, model, scene = shape_and_its_image(seed)
    pyramid, found, pose = pyramid_of(PICTURE), np.zeros(1, frames.COMPARISON)[0], np.zeros((2, 3))
    if corners:
        frames.compare_at_corners(scene[0], model[0], corners, found)
        assert np.isfinite(found["shape_error"]).sum() == corners
    else:
        frames.compare_everywhere(*(describe(one, pyramid).attributes[0] for one in (scene, model)), found)
    frames.lay(scene[0], model[0], found, found["shape_error"].argmin(), corners > 0, pose)
    np.testing.assert_allclose(pose, np.c_[warp, 150 - warp @ (150, 150)], atol=0.01, rtol=0.01)


@quick
@given(seeds)
def test_harmonics_give_the_error_and_correlation_of_samples(seed):
    pyramid, found = pyramid_of(PICTURE), np.zeros(1, frames.COMPARISON)[0]
    (one, seen), (other, known) = (describe(shape_and_its_image(seed + k)[3], pyramid) for k in (0, 1))
    frames.compare_everywhere(seen[0], known[0], found)
    frames.compare_patterns(seen[0], known[0], 1e-4, found)
    z, m = (outline["x"][0] + 1j * outline["y"][0] for outline in (one, other))
    a, b = (x["pattern"][0, :, :12] + 1j * x["pattern"][0, :, 16:28] for x in (seen, known))
    for point in range(SAMPLES):
        rotation = found["cos"][2 * point] + 1j * found["sin"][2 * point]
        errors = [
            np.mean(np.abs(np.roll(z, -point) - t * m) ** 2)
            for t in (rotation, rotation * 1.0j**0.1, rotation / 1.0j**0.1)
        ]
        assert found["shape_error"][2 * point] == pytest.approx(errors[0], abs=0.004)
        assert errors[0] == min(errors)
        correlation = 1e-4 * (a * np.conj(b) * rotation ** np.arange(12)).real.sum()
        assert found["correlation"][2 * point] == pytest.approx(correlation, abs=1e-3)


def test_keys_do_not_change_when_the_picture_turns():
    polygon = shape_and_its_image(3)[0] + (200, 150)
    upright = describe(outline_of(polygon), pyramid_of(PICTURE))
    turned = describe(
        outline_of(np.c_[polygon[:, 1], 400 - polygon[:, 0]]), pyramid_of(np.rot90(PICTURE).copy())
    )
    np.testing.assert_allclose(upright.attributes["descriptor"], turned.attributes["descriptor"], atol=0.01)
    assert np.linalg.norm(upright.attributes["descriptor"][0, SURROUND, :26]) == pytest.approx(1, abs=0.01)


def test_the_index_visited_whole_equals_a_plain_search(graph):
    index, regions = (
        library().catalogue.label_index,
        describe(graph[0].outlines[::10].copy(), pyramid_of(PICTURE)),
    )
    found = shortlists(index, regions, 5, len(index.leaves), 1e9)
    for descriptor, radius, listed in zip(
        regions.attributes["descriptor"], regions.outlines["radius"], found, strict=True
    ):
        costs = {
            block["items"][i]: (
                ((descriptor[block["zone"][0]] - block["descriptors"][:, i]) ** 2).sum() + DESCRIPTOR_NOISE
            )
            * block["factor"][i]
            for block in index.leaves
            for i in np.flatnonzero(block["least_radius"] < radius)
        }
        np.testing.assert_allclose([costs[label] for label in listed], sorted(costs.values())[:5], rtol=1e-3)


def test_the_sweep_links_what_a_search_of_all_pairs_does(graph):
    regions, candidates, labels = graph
    candidates = candidates[candidates["log_ratio"] > 0]
    links, outlines = links_between(candidates, regions, labels), regions.outlines[candidates["region"]]
    table = np.zeros((len(candidates),) * 2)
    table[np.repeat(np.arange(len(table)), np.diff(links.starts)), links.other] = links.compatibility
    models, expected = labels.facts["model"][candidates["label"]], np.zeros_like(table)
    scales = outlines["radius"] / labels.outlines["radius"][candidates["label"]]
    near = (
        np.abs(outlines["centre"][:, None] - outlines["centre"]).max(2) <= 4.5 * outlines["radius"][:, None]
    )
    near &= (0.6 * scales[:, None] < scales) & (scales < 1.65 * scales[:, None])
    for i, j in np.argwhere(
        near & (models[:, None] == models) & (outlines["radius"][:, None] > outlines["radius"])
    ):
        disagreement = _disagreement(candidates[i], candidates[j], regions, labels)
        expected[i, j] = expected[j, i] = PERFECT * np.exp(-disagreement / 2) * (disagreement < 11)
    assert np.count_nonzero(expected) > 100
    np.testing.assert_allclose(table, expected, atol=0.05)


def test_members_are_those_that_a_search_of_all_candidates_finds(graph):
    regions, candidates, labels = graph
    near = lone_proposals(candidates[np.argsort(-candidates["log_ratio"])[:200]], labels)
    everywhere = near.copy()
    gather_members(near, library().catalogue.boxes_of(near), candidates, regions.outlines, labels)
    gather_members(
        everywhere, np.tile([-1e4, -1e4, 1e4, 1e4], (200, 1)), candidates, regions.outlines, labels
    )
    assert near["count"].max() >= 6
    assert np.array_equal(near["members"], everywhere["members"])


def test_the_shortlist_is_what_comparing_all_poses_gives(graph):
    _, candidates, labels = graph
    proposals, catalogue, kept = unchecked(lone_proposals(candidates, labels)), library().catalogue, []
    proposals["odds"] = proposals["score"]
    hulls, boxes = catalogue.hulls_of(proposals), catalogue.boxes_of(proposals)
    for i in np.argsort(-proposals["odds"]):
        size = (boxes[i, 2:] - boxes[i, :2]).max()
        here = np.array(kept, int)[np.abs(boxes[kept] - boxes[i]).max(1) < 0.25 * size]
        alike = np.abs(hulls[here] - hulls[i]).max((1, 2)) < 0.08 * size
        if len(here) < 3 and not (alike & (proposals["model"][here] == proposals["model"][i])).any():
            kept.append(i)
    assert 0 < len(kept) < len(proposals)
    assert shortlist(proposals, catalogue, 3).tolist() == kept


def test_relaxation_labels_the_object_nulls_the_clutter_and_proposes_its_pose_first(graph):
    regions, candidates, labels = graph
    links = links_between(candidates, regions, labels)
    ranking = label_scene(candidates, links, labels, Method())
    sure = candidates[ranking.probability > 0.5]
    expected = posed(labels.outlines["centre"][sure["label"]], POSE)
    right = np.linalg.norm(expected - regions.outlines["centre"][sure["region"]], axis=1) < 5
    assert right.sum() >= 6
    assert (~right).sum() < 0.03 * len(regions.outlines)
    best = grouped_proposals(candidates, ranking, links, labels, 5)[0]
    assert (library().models[best["model"]].name, best["count"] >= 6) == ("window", True)
    assert pose_error(best["pose"], POSE) < 2
    unrelaxed = label_scene(candidates, no_links(candidates), labels, Method(relaxation=False))
    assert len(ranking.order) < len(unrelaxed.order) == len(candidates)


@quick
@given(seeds)
def test_alignment_pulls_a_rough_pose_in(seed):
    proposals, catalogue = np.zeros(1, CHECKED), library().catalogue
    corners = np.float32([[0, 0], [256, 0], [0, 256]])
    rough = np.float32(posed(corners, POSE) + np.random.default_rng(seed).uniform(-6, 6, (3, 2)))
    proposals["model"], proposals["pose"] = (
        list(MODELS).index("window"),
        [*cv2.getAffineTransform(corners, rough), (0, 0, 1)],
    )
    for rungs in SCREEN, REFINE:
        refine(proposals, catalogue.templates, pyramid_of(PICTURE), rungs)
    assert pose_error(proposals["pose"][0], POSE) < 0.3
    assert (
        min(proposals["core_slope"][0], proposals["hue"][0], proposals["light"][0], proposals["visible"][0])
        > 0.95
    )
