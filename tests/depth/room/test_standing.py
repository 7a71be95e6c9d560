"""Objects, and not the room."""

import numpy as np
import pytest
from support.depth import COLOURS, overlaps, sensed, solid, staged

from vitrail import Camera, InputError, group
from vitrail.depth.rendering import random_texture, trace


def grouped(room, **options):
    return group(room.colour, room.depth, room.camera, **options)


@pytest.mark.parametrize("setting", ["table", "two tables", "shelf", "bin", "floor"])
def test_the_objects_are_found_and_the_room_is_left_out(setting):
    room = staged(1, setting, (0, 1, 2, 3, 6))
    scene = grouped(room)
    assert overlaps(scene.labels, room.objects).min() > 0.7
    assert len(scene.objects) <= len(room.names) + 1
    assert np.mean(room.objects[scene.labels > 0] == 0) < 0.08


def test_two_tables_are_two_supports_over_the_floor():
    planes = grouped(staged(1, "two tables", (0, 1, 2, 3, 6))).planes
    heights = np.sort(planes[planes[:, 1] < -0.5, 3])
    assert np.sum(np.diff(heights) > 0.12) >= 2


def test_an_empty_table_has_no_objects():
    assert not grouped(staged(2, "table", ())).objects


def test_a_box_that_fills_most_of_the_view_is_no_floor():
    scene = sensed([solid(0, 0, 0, (0.5, 0.35, 0.2), rotation=0.2)])
    assert overlaps(group(scene.left, scene.depth, scene.camera).labels, scene.objects).tolist() > [0.95]


def test_a_solid_cabinet_carries_objects_and_is_none():
    scene = sensed([solid(0, 0.05, 0, (0.6, 0.3, 0.26), rotation=0), solid(0, 0, 0.26, (0.06, 0.05, 0.05))])
    found = group(scene.left, scene.depth, scene.camera)
    assert len(found.objects) == 1 and overlaps(found.labels, scene.objects == 2).min() > 0.9


def test_a_compartment_whose_floor_is_a_mirror_gives_its_objects_without_their_reflections():
    def painted(part, colour):
        return part._replace(colours=np.tile(colour, (6, 1)))

    cardboard = [150.0, 105, 70]
    # Solids go on under the floor, z = 0, as their reflections do. The front one has no room for that.
    solids = [
        painted(solid(0, 0.42, -0.2, (0.6, 0.01, 0.45), rotation=0), cardboard),
        *(painted(solid(x, 0.21, -0.2, (0.01, 0.42, 0.45), rotation=0), cardboard) for x in (-0.16, 0.16)),
        painted(solid(-0.05, 0.3, -0.1, (0.1, 0.08, 0.2), rotation=0.3), COLOURS[2]),
        painted(solid(0.07, 0.04, 0, (0.06, 0.05, 0.06), rotation=0.4), COLOURS[1]),
    ]
    camera = Camera(300, 300, 159.5, 119.5)
    x, y = camera.rays(np.arange(320), np.arange(240)[:, None])
    rays = np.stack([x, np.ones_like(x), -y], axis=-1).reshape(-1, 3)
    far = np.array([0, -1.0, 0]), -50.0
    texture = random_texture(np.random.default_rng(0))
    colour, depth, hit = trace(np.array([0, -0.3, 0.1]), rays, solids, far, texture, (320, 240))
    real = 0.1 - y * depth > 0
    scene = group(colour.clip(0, 255).astype(np.uint8), depth * (hit > 0), camera)
    assert len(scene.objects) == 2 and overlaps(scene.labels, hit * (hit > 3) * real).min() > 0.85


def test_a_white_thing_near_a_white_wall_is_an_object():
    wall = solid(0, 0.2, 0, (3, 0.02, 1), rotation=0)
    scene = sensed(
        [
            part._replace(colours=np.full((6, 3), 235.0))
            for part in (wall, solid(0, 0.12, 0, (0.08, 0.08, 0.1), "can"))
        ]
    )
    found = group(scene.left, scene.depth, scene.camera)
    assert len(found.objects) == 1 and overlaps(found.labels, scene.objects == 2).min() > 0.9


@pytest.mark.parametrize("quarters", [1, 2])
def test_the_camera_may_be_on_its_side_or_upside_down(quarters):
    room = staged(1, "table", (0, 1, 2, 3, 6))
    colour, depth, truth = (np.rot90(array, quarters) for array in (room.colour, room.depth, room.objects))
    height, width = depth.shape
    scene = group(colour, depth, Camera(room.camera.fx, room.camera.fy, (width - 1) / 2, (height - 1) / 2))
    assert overlaps(scene.labels, truth).min() > 0.7 and np.mean(truth[scene.labels > 0] == 0) < 0.08


def test_a_workspace_chooses_the_objects_in_it():
    room = staged(1, "table", (0, 1, 2, 3, 6))
    for item in grouped(room).objects[:2]:
        (chosen,) = grouped(room, workspace=[item.position - 0.1, item.position + 0.1]).objects
        assert overlaps(chosen.mask.astype(int), item.mask).min() > 0.9


@pytest.mark.parametrize("workspace", [(0, 0, 0), (1, 1, 1, 0, 0, 0), "table", [[0, 0, np.nan], [1, 1, 1]]])
def test_a_workspace_that_is_no_box_is_refused(workspace):
    with pytest.raises(InputError, match="workspace must be"):
        grouped(staged(2, "table", ()), workspace=workspace)
