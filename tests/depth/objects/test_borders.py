"""Whole objects with clean borders, from a sensor that gives neither."""

import cv2
import numpy as np
import pytest
from support.depth import overlaps, sensed, solid, staged

from vitrail import group


@pytest.mark.parametrize("item", [2, 3, 5, 4], ids=["mug", "bowl", "drill", "bottle"])
def test_a_thing_that_is_not_convex_is_one_object(item):
    room = staged(3, "table", (item,))
    scene = group(room.colour, room.depth, room.camera)
    assert len(scene.objects) == 1 and overlaps(scene.labels, room.objects).min() > 0.8


def test_fat_edges_do_not_leak_onto_the_table():
    room = staged(1, "table", (0, 1, 2, 3, 6))
    labels = group(room.colour, room.depth, room.camera).labels
    beyond = cv2.dilate((room.objects > 0).view(np.uint8), np.ones((3, 3), np.uint8)) == 0
    assert labels.any() and np.mean(beyond[labels > 0]) < 0.02


def test_a_dark_part_without_depth_belongs_to_its_object():
    scene = sensed([solid(0, 0, 0, (0.12, 0.12, 0.16), "can"), solid(0, 0, 0.16, (0.12, 0.12, 0.01), "can")])
    lid = scene.objects == 2
    found = group(np.where(lid[..., None], np.uint8(15), scene.left), scene.depth * ~lid, scene.camera)
    assert len(found.objects) == 1 and overlaps(found.labels, scene.objects > 0).min() > 0.93
    assert np.isfinite(found.objects[0].points).all()


@pytest.mark.parametrize(
    "pile",
    [
        [solid(0, 0, 0.06 * level, (0.14, 0.1, 0.06), rotation=0.6 * level) for level in range(3)],
        [solid(x, y, 0, (0.1,) * 3, "ball") for x, y in ((-0.05, 0), (0.05, 0), (0, -0.087))],
    ],
    ids=["cartons", "oranges"],
)
def test_things_of_one_colour_in_a_pile_stay_apart(pile):
    scene = sensed([part._replace(colours=np.tile([230.0, 120, 30], (6, 1))) for part in pile])
    assert overlaps(group(scene.left, scene.depth, scene.camera).labels, scene.objects).min() > 0.8
