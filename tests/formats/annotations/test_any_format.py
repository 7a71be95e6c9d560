import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.batch import models_folder, run, saved, scene

from vitrail import InputError, Library
from vitrail.formats.annotations.any_format import annotated_photos, named_as
from vitrail.recognition.sources import models_from_annotations

PICTURE = scene(("flag", 24, 32, 72))
LABEL = "1 0.25 0.425 0.3 0.45\n"
BOX = [24, 32, 96, 104]
VOC = """<annotation><filename>{}</filename><size><width>240</width><height>160</height></size>
<object><name>Flag</name><difficult>{}</difficult>
<part><name>pole</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>
<bndbox><xmin>25</xmin><ymin>33</ymin><xmax>96</xmax><ymax>104</ymax></bndbox></object></annotation>"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lay_out(files):
    for name, content in files.items():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        saved(Path("set", name), PICTURE) if content is None else Path("set", name).write_text(content)


def objects(path):
    return [
        [(item.name, item.xyxy.round(3).tolist()) for item in photo.objects]
        for photo in annotated_photos(path)
    ]


def coco(**entry):
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "flag"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [40, 50, 80, 40], **entry}],
    }
    lay_out({"a.png": None, "a.json": json.dumps(content)})
    return "set/a.json"


ULTRALYTICS = {
    "data.yaml": "path: /elsewhere\ntrain: images/train\nval: images/val\nnames:\n  0: no\n  1: flag\n",
    "images/train/b.png": None,
    "images/val/a.png": None,
    "labels/val/a.txt": LABEL,
}
ROBOFLOW = {
    "data.yaml": "val: ../valid/images\nnames: ['no', 'flag']\n",
    "valid/images/a.png": None,
    "valid/labels/a.txt": LABEL,
}
LABELIMG = {"classes.txt": "no\nflag\n", "a.png": None, "a.txt": LABEL}
DARKNET = {"obj.names": "no\nflag", "obj_train_data/a.png": None, "obj_train_data/a.txt": LABEL}
LISTED = ULTRALYTICS | {"data.yaml": "val: val.txt\nnames: [no, flag]", "val.txt": "./images/val/a.png\n"}


@pytest.mark.parametrize(
    ("files", "given"),
    [
        (ULTRALYTICS, "data.yaml"),
        (ULTRALYTICS, ""),
        (ULTRALYTICS, "labels/val"),
        (ULTRALYTICS, "images/val"),
        (ROBOFLOW, "data.yaml"),
        (ROBOFLOW, "valid"),
        (LABELIMG, ""),
        (LABELIMG, "classes.txt"),
        (DARKNET, ""),
        (LISTED, "data.yaml"),
    ],
)
def test_yolo_is_read_in_each_tools_layout(files, given):
    lay_out(files)
    assert objects(Path("set", given)) == [[("flag", BOX)]]


@pytest.mark.parametrize(
    "line", ["1 .25 .425 .3 .45 0.9", "1 .1 .2 .4 .2 .4 .65 .1 .65", "1 .1 .2 .4 .2 .25 .65"]
)
def test_a_yolo_line_may_hold_a_confidence_corners_or_an_outline(line):
    lay_out(LABELIMG | {"a.txt": line, "b.png": None})
    assert objects("set") == [[("flag", BOX)], []]


def test_yolo_shares_are_of_the_upright_picture():
    lay_out(LABELIMG)
    exif = Image.Exif()
    exif[274] = 6
    saved(Path("set/a.png"), np.rot90(PICTURE), exif=exif)
    assert objects("set") == [[("flag", BOX)]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2 .5 .5 .1 .1", "class 2 has no name"),
        ("1 60 68 72 72", "shares"),
        ("1 .5 .5", "coordinates"),
        ("1 0,5", "0,5"),
    ],
)
def test_a_bad_yolo_line_is_named(line, cause):
    lay_out(LABELIMG | {"a.txt": f"{LABEL}{line}"})
    with pytest.raises(InputError, match=rf"a\.txt is not valid YOLO at line 2: .*{cause}"):
        annotated_photos("set")


@pytest.mark.parametrize("kind", ["yolo", "yolo-obb"])
def test_our_own_yolo_export_scores_full_marks(kind, capsys):
    lay_out({"a.png": None})
    assert run("find", models_folder(Path("models")), "set", "--out", "out", "--format", kind) == 0
    assert run("evaluate", "models", "out") == 0
    assert "mAP50 1.000" in capsys.readouterr().out


@pytest.mark.parametrize("given", ["set", "set/Annotations", "set/Annotations/a.xml"])
def test_voc_is_scored_though_its_class_is_in_another_case(given):
    lay_out({"JPEGImages/a.png": None, "Annotations/a.xml": VOC.format("before renaming.jpg", 0)})
    assert objects(given) == [[("Flag", BOX)]]
    result = Library.from_folder(models_folder(Path("models"))).evaluate(given)
    assert (result.map50, result.classes["flag"].found) == (1, 1)


def test_a_difficult_object_is_not_judged():
    lay_out({"a.png": None, "a.xml": VOC.format("a.png", 1)})
    assert annotated_photos("set")[0].objects[0].crowd


def test_two_spellings_in_one_set_stay_two_classes():
    lay_out(LABELIMG | {"classes.txt": "A\na", "a.txt": f"{LABEL}0{LABEL[1:]}"})
    with pytest.warns(UserWarning, match="both 'A' and 'a'"):
        (photo,) = named_as(annotated_photos("set"), ["a"])
    assert [item.name for item in photo.objects] == ["a", "A"]


@pytest.mark.parametrize(
    ("attributes", "crowd"),
    [({"occluded": False}, False), (None, True), ({"occluded": False, "is_crowd": True}, True)],
)
def test_a_mask_from_cvat_is_no_crowd(attributes, crowd):
    mask = {"size": [160, 240], "counts": [0, 160 * 240]}
    (photo,) = annotated_photos(coco(segmentation=mask, iscrowd=1, attributes=attributes))
    assert photo.objects[0].crowd is crowd


def test_a_box_from_cvat_is_turned_clockwise():
    assert objects(coco(attributes={"rotation": 90})) == [[("flag", [60, 30, 100, 110])]]
    (view,) = models_from_annotations(coco(attributes={"rotation": 45}))["flag"]
    assert view[[20, -20, 20, -20], [20, -20, -20, 20], 3].tolist() == [255, 255, 0, 0]
