"""The drawn cases are what they claim to be, and one model alone gets them right."""

import cv2
import numpy as np
import pytest
from support.cases import KINDS, Case, drawn_case

import vitrail


def test_each_object_takes_one_detection_and_the_rest_are_false():
    case = Case(None, None, [(10, 10), (50, 10)])
    assert case.errors([(12, 10), (50, 15)]) == (0, 0)
    assert case.errors([(12, 10), (11, 10), (50, 25)]) == (1, 2)
    assert case.errors([]) == (2, 0)


@pytest.mark.parametrize("kind", ["keypad", "other_label", "block_of_icons", "word_in_text", "one_card"])
def test_a_crop_is_at_its_centres_and_nowhere_else(kind):
    case = drawn_case(kind, 0)
    inner = case.model[2:-2, 2:-2, :3].copy()
    places = np.argwhere(cv2.matchTemplate(case.scene, inner, cv2.TM_CCOEFF_NORMED) > 0.999)
    assert case._replace(within_px=1.5).errors((places + np.divide(inner.shape[:2], 2))[:, ::-1]) == (0, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_one_variation(kind):
    first, again, other = (drawn_case(kind, seed).scene for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


SAME_LAYOUT = pytest.mark.xfail(reason="another block with the same layout scores just over the threshold")


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[SAME_LAYOUT] * (kind == "block_of_icons")) for kind in KINDS]
)
def test_every_object_is_found_and_nothing_else(kind):
    case = drawn_case(kind, 0)
    assert case.errors(vitrail.find(case.model, case.scene).centre) == (0, 0)
