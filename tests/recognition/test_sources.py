import base64
import copy
import gzip
import json
import sys

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from support.batch import model, saved, scene

from vitrail import InputError, Library
from vitrail.core.errors import MissingExtraError
from vitrail.formats.pictures import encoded
from vitrail.recognition.sources import cut, models_from_annotations, models_in, read_model

PHOTO = scene(("flag", 20, 30, 64), ("arrow", 130, 40, 96))
DISC = np.pad(np.asarray(model("arrow"))[..., 3] > 127, ((40, 24), (130, 14)))
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="20mm" height="10mm" viewBox="-192 0 768 384">
<circle cx="192" cy="192" r="192" fill="#0a3cbe"/>
<path d="M192 40 300 180H225V330H159V180H84z" fill="white"/></svg>"""


def coco(*annotations, **image):
    return {
        "images": [{"id": 7, "file_name": "photo.png", "width": 240, "height": 160} | image],
        "categories": [{"id": 1, "name": "flag"}, {"id": 2, "name": "arrow"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [20, 30, 64, 64]} | entry for entry in annotations
        ],
    }


def labelme(*shapes, **fields):
    return {"shapes": list(shapes), "imagePath": "photo.png", "imageWidth": 240, "imageHeight": 160} | fields


def shape(kind, points, label="arrow", **fields):
    return {"label": label, "shape_type": kind, "points": points, "group_id": None} | fields


@pytest.fixture
def read(tmp_path):
    saved(tmp_path / "photo.png", PHOTO)

    def read(content, encoding="utf-8", **options):
        (tmp_path / "photo.json").write_text(json.dumps(content), encoding)
        return models_from_annotations(tmp_path / "photo.json", **options)

    return read


@pytest.mark.parametrize("name", ["arrow.SVG", "arrow.svgz"])
def test_an_svg_is_a_model(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(SVG.encode()) if name.endswith("z") else SVG.encode())
    assert read_model(tmp_path / name).shape == (256, 512, 4)
    assert Library.from_folder(tmp_path).find(PHOTO).xyxy[0] == pytest.approx([130, 40, 226, 136], abs=3)


def test_a_bad_svg_or_a_missing_renderer_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.svg").write_text("<svg")
    with pytest.raises(InputError, match=r"a\.svg cannot be read as SVG"):
        read_model(tmp_path / "a.svg")
    monkeypatch.setitem(sys.modules, "resvg_py", None)
    with pytest.raises(MissingExtraError, match=r"a\.svg.*'svg' extra"):
        read_model(tmp_path / "a.svg")


def test_a_box_is_cut_within_the_photo():
    assert np.array_equal(cut(PHOTO, (-5, 30, 84.2, 93.8))[..., :3], PHOTO[30:94, :84])
    for box in (300, 0, 400, 9), (9, 9, 5, 20), (0, 0, np.nan, 9), (1, 2, 3):
        with pytest.raises(InputError, match="240x160"):
            cut(PHOTO, box)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_coco_gives_the_largest_objects_that_are_no_crowd(read, encoding):
    others = (
        {"bbox": [0, 0, 20, 20]},
        {"bbox": [0, 0, 99, 99], "iscrowd": 1},
        {"category_id": 2, "bbox": [0, 0, 3, 3]},
    )
    models = read(coco(*others, {"segmentation": []}), encoding, per_class=1)
    assert list(models) == ["flag"]
    assert np.array_equal(models["flag"], [cut(PHOTO, (20, 30, 84, 94))])


def test_every_kind_of_mask_becomes_alpha(read):
    angles = np.linspace(0, 2 * np.pi, 60)
    ring = np.c_[178 + 48 * np.cos(angles), 88 + 48 * np.sin(angles)]
    packed = coco_mask.encode(np.asfortranarray(DISC, np.uint8))
    runs = np.diff(np.r_[0, np.flatnonzero(np.diff(DISC.ravel("F"))) + 1, DISC.size])
    masks = [packed | {"counts": counts} for counts in (packed["counts"].decode(), runs.tolist())]
    painted = base64.b64encode(
        encoded(np.dstack([DISC[40:136, 130:226]] * 3).astype(np.uint8), "PNG")
    ).decode()
    for content in [
        *(
            coco({"category_id": 2, "bbox": [130, 40, 96, 96], "segmentation": mask})
            for mask in [*masks, [ring.ravel().tolist()]]
        ),
        labelme(shape("circle", [[178, 88], [178, 40]])),
        labelme(shape("polygon", ring.tolist()), shape("point", [[1, 1]])),
        labelme(shape("mask", [[129.7, 39.7], [224.7, 134.7]], mask=painted)),
        labelme(
            shape("polygon", ring[:31].tolist(), group_id=1),
            shape("polygon", [*ring[30:].tolist()], group_id=1),
        ),
        labelme(shape("mask", [[130, 40], [225, 135]], mask=painted)),
    ]:
        (view,) = read(content)["arrow"]
        assert np.array_equal(view[..., :3], PHOTO[40:136, 130:226])
        assert np.mean((view[..., 3] > 127) != DISC[40:136, 130:226]) < 0.015


def test_labelme_may_carry_its_photo_and_a_windows_path(read):
    box = shape("rectangle", [[84, 94], [20, 30]], "cafe\u0301 ")
    embedded = base64.b64encode(encoded(PHOTO, "PNG")).decode()
    for fields in {"imagePath": "gone.png", "imageData": embedded}, {"imagePath": "C:\\Photos\\photo.png"}:
        assert np.array_equal(read(labelme(box, **fields))["café"], [cut(PHOTO, (20, 30, 84, 94))])


def test_labelmes_reserved_labels_are_no_classes(read):
    labels = "__ignore__", "_background_", "flag"
    assert list(read(labelme(*(shape("rectangle", [[20, 30], [84, 94]], name) for name in labels)))) == [
        "flag"
    ]


def test_a_folder_may_mix_drawings_and_labelled_photos(read, tmp_path):
    read(labelme(shape("circle", [[178, 88], [178, 40]])))
    saved(tmp_path / "flag/old.png", model("flag"))
    assert sorted(models_in(tmp_path)) == ["arrow", "flag"]
    assert Library.from_folder(tmp_path).find(scene(("arrow", 50, 60, 56))).names == ["arrow"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco({}, width=480, height=320), "is 240x160 when upright, but was labelled as 480x320"),
        (coco({}, file_name="gone.png"), "gone.png cannot be read"),
        (coco({"category_id": 9}), "category 9"),
        (coco({"bbox": [1, 2, -3, 4]}), "not x, y, width, height"),
        (coco(), "labels no object"),
        ([{"image_id": 1}], "must be an object with images"),
        (labelme(shape("polygon", [[0, 0], [50, 0], [0, 50]], None)), "has no name"),
    ],
)
def test_unfit_annotations_are_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_any_wrong_value_gives_models_or_our_error(read):
    def places(node, path=()):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield (*path, key)
            yield from places(node[key], (*path, key))

    runs = {"size": [160, 240], "counts": [400, 38000]}
    triangle = [[20, 30], [80, 30], [20, 90]]
    refused = 0
    for whole in (
        coco({"segmentation": [[20, 30, 80, 30, 20, 90]], "iscrowd": 0}, {"segmentation": runs}),
        labelme(shape("polygon", triangle), shape("circle", triangle[:2]), imageData=None),
    ):
        for *path, key in places(whole):
            for value in None, "x", "abcd", -1, 1e300, float("nan"), [], [[1]], {"a": 1}:
                node = content = copy.deepcopy(whole)
                for step in path:
                    node = node[step]
                node[key] = value
                try:
                    assert read(content)
                except InputError:
                    refused += 1
    assert refused > 300
