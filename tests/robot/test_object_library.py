import functools
import json
import pickle
import zipfile

import numpy as np
import pytest
from support.depth import COLOURS, named, overlaps, sensed, solid, staged

import vitrail
from vitrail import Camera, InputError, ObjectLibrary
from vitrail.core import store
from vitrail.robot.object_library import KIND
from vitrail.robot.object_models import MAX_VIEWS

TAUGHT = (0, 1, 2, 3, 6)


@functools.cache
def shown():
    return staged(1, "table", TAUGHT)


def library_of(room):
    library = ObjectLibrary()
    for number, name in enumerate(room.names, 1):
        library.teach(name, *room[:3], mask=room.objects == number)
    return library


def frame(solids):
    scene = sensed(solids)
    return (scene.left, scene.depth, scene.camera), scene.objects


def painted(part, colour):
    return part._replace(colours=np.broadcast_to(np.array(colour, float), (6, 3)))


def taught(**solids):
    library = ObjectLibrary()
    for name, part in solids.items():
        library.teach(name, *frame([part])[0])
    return library


def names(library, solids):
    return sorted(str(item.name) for item in library.recognise(*frame(solids)[0]).objects)


@pytest.mark.parametrize("setting", ["two tables", "floor"])
def test_one_view_is_enough_and_what_was_never_taught_has_no_name(setting):
    room = staged(4, setting, (0, 1, 3, 6, 7, 10))
    scene = library_of(shown()).recognise(*room[:3])
    assert named(scene, room) == {name: name if name in shown().names else None for name in room.names}
    assert all((item.confidence >= 0.5) == (item.name is not None) for item in scene.objects)
    assert json.loads(json.dumps(scene.to_dict()))["objects"][0]["name"] == scene.objects[0].name
    assert not np.array_equal(scene.picture(), vitrail.group(*room[:3]).picture())


def test_a_twin_of_another_size_or_another_print_is_not_the_object():
    box = solid(0, 0, 0, (0.14, 0.09, 0.08))
    library = taught(box=box)
    assert names(library, [box._replace(rotation=0.7)]) == ["box"]
    assert names(library, [solid(0, 0, 0, (0.24, 0.15, 0.14))]) == ["None"]
    assert names(library, [solid(0, 0, 0, (0.07, 0.045, 0.04))]) == ["None"]
    assert names(library, [painted(box, COLOURS[0])]) == ["None"]


def test_dimmer_and_warmer_light_changes_no_name():
    room = shown()
    dim = (room.colour * np.array([0.8, 0.72, 0.62])).astype(np.uint8)
    assert named(library_of(room).recognise(dim, room.depth, room.camera), room) == {n: n for n in room.names}


def test_a_partly_hidden_object_is_named():
    box = solid(0, 0.05, 0, (0.2, 0.08, 0.1), rotation=0.1)
    screen = painted(solid(0.07, -0.06, 0, (0.1, 0.02, 0.22), rotation=0), (240, 240, 240))
    assert np.sum(frame([box, screen])[1] == 1) < 0.65 * np.sum(frame([box])[1] == 1)
    assert names(taught(box=box), [box, screen]) == ["None", "box"]


def test_known_things_that_touch_are_split():
    red = painted(solid(0, 0, 0, (0.1, 0.1, 0.08), "can"), COLOURS[0])
    blue = painted(solid(0, 0, 0, (0.1, 0.1, 0.08), "can"), COLOURS[2])
    pile, truth = frame([red, blue._replace(centre=blue.centre + np.array([0, 0, 0.08]))])
    assert len(vitrail.group(*pile).objects) == 1
    scene = taught(red=red, blue=blue).recognise(*pile)
    assert {item.name for item in scene.objects} == {"red", "blue"}
    assert overlaps(scene.labels, truth).min() > 0.85


def test_the_pieces_of_a_known_thing_are_joined():
    base = painted(solid(0, 0, 0, (0.16, 0.12, 0.05)), COLOURS[0])
    top = painted(solid(0, 0, 0.05, (0.07, 0.07, 0.1), "can"), COLOURS[2])
    lamp, truth = frame([base, top])
    assert len(vitrail.group(*lamp).objects) == 2
    library = ObjectLibrary()
    library.teach("lamp", *lamp, mask=truth > 0)
    assert names(library, [part._replace(rotation=0.2) for part in (base, top)]) == ["lamp"]


def test_further_views_add_the_other_sides_to_one_graph():
    box = solid(0, 0, 0, (0.16, 0.05, 0.14), rotation=0)
    back = painted(box, (250, 130, 20))
    library = taught(box=box)
    before = library.models["box"].prototype.vertex_count
    assert names(library, [back]) == ["None"]
    for view in back, box:
        library.teach("box", *frame([view])[0])
    prototype = library.models["box"].prototype
    assert len(prototype.graphs) == 2 and prototype.vertex_count > before
    assert names(library, [back]) == names(library, [box]) == ["box"]


def test_a_long_recording_keeps_a_bounded_number_of_views():
    (view,) = taught(box=solid(0, 0, 0, (0.1, 0.1, 0.1))).models["box"].views
    library = ObjectLibrary()
    for scale in np.linspace(1, 4, MAX_VIEWS + 5, dtype=np.float32):
        library.add("box", type(view)(view.lab, view.points * scale))
    assert len(library.models["box"].views) == MAX_VIEWS


def test_a_mask_a_box_a_point_and_the_middle_say_which_object():
    room = shown()
    for number in 1, 3:
        truth = room.objects == number
        rows, columns = np.nonzero(truth)
        box = columns.min() - 3, rows.min() - 3, columns.max() + 3, rows.max() + 3
        for choice in {"mask": truth}, {"box": box}, {"point": (np.median(columns), np.median(rows))}:
            (item,) = ObjectLibrary().teach("it", *room[:3], **choice).objects
            assert item.name == "it" and overlaps(item.mask.astype(int), truth).min() > 0.8
    three, truth = frame(
        [solid(x, 0, 0, (0.08, 0.08, size)) for x, size in ((-0.2, 0.2), (0, 0.06), (0.2, 0.1))]
    )
    assert overlaps(ObjectLibrary().teach("it", *three).labels, truth == 2).min() > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": " "}, "name must be"),
        ({"name": 3}, "name must be"),
        ({"mask": np.zeros((360, 480))}, "mask is empty"),
        ({"mask": np.ones((10, 10))}, "10x10.*480x360"),
        ({"box": (50, 50, 10, 10)}, "box must be"),
        ({"point": (900, 10)}, "point must be"),
        ({"point": (1, 2), "box": (1, 2, 3, 4)}, "not several"),
        ({"depth": np.zeros((360, 480))}, "no object in the middle"),
        ({"depth": staged(2, "table", ()).depth}, "no object in the middle"),
    ],
)
def test_bad_teaching_is_refused_and_changes_nothing(change, cause):
    library = ObjectLibrary()
    with pytest.raises(InputError, match=cause):
        library.teach(
            **dict(zip(("name", "colour", "depth", "camera"), ("it", *shown()), strict=False)) | change
        )
    assert not library.names


def test_an_empty_library_names_nothing_and_forgetting_removes_a_name():
    room = shown()
    scene = ObjectLibrary().recognise(*room[:3])
    assert scene.objects and {(item.name, item.confidence) for item in scene.objects} == {(None, 0)}
    library = library_of(room)
    assert named(library.recognise(*room[:3]), room)["box 0"] == "box 0"
    library.forget("box 0")
    assert named(library.recognise(*room[:3]), room)["box 0"] is None


def test_a_saved_or_pickled_library_gives_the_same_answers(tmp_path):
    library = library_of(shown())
    room = staged(4, "floor", (0, 1, 3, 6, 7, 10))
    expected = library.recognise(*room[:3]).to_dict()
    library.save(tmp_path / "objects")
    for copy in ObjectLibrary.load(tmp_path / "objects"), pickle.loads(pickle.dumps(library)):
        assert copy.names == library.names and copy.recognise(*room[:3]).to_dict() == expected
    assert json.loads(zipfile.ZipFile(tmp_path / "objects").read("vitrail.json"))["version"] == 1


@pytest.mark.parametrize(
    "view", [np.ones((4, 4, 5)), np.full((4, 4, 6), np.nan), np.full((4, 4, 6), -1), np.ones(3)]
)
def test_a_damaged_file_is_refused(tmp_path, view):
    store.save(tmp_path / "objects", KIND, {"names": ["it"]}, {"view0": view})
    with pytest.raises(InputError, match="damaged"):
        ObjectLibrary.load(tmp_path / "objects")


@pytest.mark.filterwarnings("error")
def test_any_frame_gives_a_consistent_scene():
    rng = np.random.default_rng(0)
    library = library_of(shown())
    for height, width in (1, 1), (3, 9), (1, 300), (300, 1), (20, 31), (61, 83), (120, 160):
        depth = rng.choice([0, 1, 1.01, 1.2], (height // 6 + 1, width // 6 + 1)).repeat(6, 0).repeat(6, 1)
        frame = (
            rng.integers(0, 256, (height, width, 3), np.uint8),
            depth[:height, :width],
            Camera(99, 99, 9, 9),
        )
        if depth[:height, :width].astype(bool).sum() > 100:
            library.teach("noise", *frame, mask=np.ones((height, width)))
        scene = library.recognise(*frame, min_pixels=1)
        assert np.unique(scene.labels[scene.labels > 0]).tolist() == [item.label for item in scene.objects]
        json.dumps(scene.to_dict(), allow_nan=False)
