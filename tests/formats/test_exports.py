"""Each export, read by the tool that users would read it with."""

import csv
import io
import json

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from support.batch import detection, detections, saved, scene

from vitrail.core.image import as_rgb
from vitrail.formats.annotations.coco import coco_writer
from vitrail.formats.annotations.yolo import data_yaml, yolo_labels
from vitrail.formats.pictures import plain_copy
from vitrail.formats.results import detection_csv

CLASSES = ["arrow", "flag"]
FOUND = detections(
    detection("flag", 10, 20, 30), detection("arrow", 120, 40, 50, 0.6, angle=30), source="a.png"
)
NOTHING = detections(source="b.png")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_loads_coco(tmp_path):
    with (tmp_path / "a.json").open("w") as stream, coco_writer(stream, CLASSES) as write:
        for found in NOTHING, FOUND:
            write(found.to_dict())
    coco = COCO(tmp_path / "a.json")
    assert [image["file_name"] for image in coco.loadImgs(coco.getImgIds())] == ["b.png", "a.png"]
    flag, arrow = entries = coco.loadAnns(coco.getAnnIds(imgIds=[2]))
    assert [coco.cats[entry["category_id"]]["name"] for entry in entries] == ["flag", "arrow"]
    assert (flag["bbox"], flag["area"], flag["score"]) == ([10, 20, 30, 30], 900, 0.9)
    assert int(coco.annToMask(arrow).sum()) == pytest.approx(2500, rel=0.02)
    assert len(coco.loadRes(entries).anns) == 2


def test_coco_of_no_pictures_is_valid():
    with coco_writer(stream := io.StringIO(), CLASSES):
        pass
    assert json.loads(stream.getvalue())["images"] == []


@pytest.mark.parametrize("oriented", [False, True])
def test_supervision_loads_yolo(tmp_path, oriented):
    supervision = pytest.importorskip("supervision")
    (tmp_path / "labels").mkdir()
    (tmp_path / "data.yaml").write_text(data_yaml(CLASSES))
    for stem, found in ("a", FOUND), ("b", NOTHING):
        saved(tmp_path / f"images/{stem}.png", scene())
        (tmp_path / f"labels/{stem}.txt").write_text(yolo_labels(found.to_dict(), CLASSES, oriented=oriented))
    paths = (str(tmp_path / name) for name in ("images", "labels", "data.yaml"))
    data = supervision.DetectionDataset.from_yolo(*paths, is_obb=oriented)
    read, empty = (data.annotations[path] for path in sorted(data.image_paths))
    assert (data.classes, read.class_id.tolist(), len(empty)) == (CLASSES, [1, 0], 0)
    assert read.xyxy == pytest.approx(FOUND.xyxy, abs=0.01)
    if oriented:
        assert read.data["xyxyxyxy"] == pytest.approx(np.array([item.corners for item in FOUND]), abs=0.01)


def test_an_oriented_box_cut_by_the_frame_stays_in_range():
    line = yolo_labels(detections(detection(x=5, y=-9, angle=40)).to_dict(), CLASSES, oriented=True)
    assert all(0 <= float(share) <= 1 for share in line.split()[1:])


def test_any_name_stays_text_in_data_yaml():
    names = ["no", "30", "a: b # c", '"\\', "é 🚦", "line\nbreak", "!!python/none"]
    assert yaml.safe_load(data_yaml(names))["names"] == dict(enumerate(names))


def test_csv_has_a_row_per_detection_and_no_formulas():
    names = ["=1+1", "@x", " -2", 'a,"b"\nc', "<b>x"]
    with detection_csv(stream := io.StringIO(newline="")) as write:
        write(detections(*(detection(name, -1) for name in names), source="+a.png").to_dict())
    rows = list(csv.DictReader(io.StringIO(stream.getvalue(), newline="")))
    assert [row["name"] for row in rows] == ["'=1+1", "'@x", "' -2", *names[3:]]
    box = ["'+a.png", "", "", "", "<b>x", "0.9", "-1.0", "0.0", "19.0", "20.0", ""]
    assert list(rows[4].values()) == [*box, "9.0", "10.0", "0.0", "0.2083", "0"]


@pytest.mark.parametrize("name", ["plain.jpg", "turned.jpg", "turned.png", "a.tiff", "a.webp"])
def test_a_data_sets_picture_is_upright_for_any_reader(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6 if "turned" in name else 1
    path = saved(tmp_path / name, scene(("flag", 9, 9, 60)), exif=exif)
    _, content = plain_copy(path, as_rgb(path))
    copy = Image.open(io.BytesIO(content))
    assert copy.getexif().get(274, 1) == 1
    assert np.abs(np.asarray(copy, int) - as_rgb(path)).mean() < 1
    assert (content == path.read_bytes()) == ("plain" in name)
