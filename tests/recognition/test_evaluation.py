import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from support.batch import detection, detections, models_folder, saved, scene

from vitrail import InputError, Library
from vitrail.formats.annotations.photos import Labelled, Photo
from vitrail.recognition.evaluation import scored

detection_scores = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/measures.py"))[
    "detection_scores"
]


def photo(*objects):
    return Photo(Path("a.png"), None, [Labelled(item.name, item.xyxy) for item in objects])


@pytest.mark.parametrize("seed", range(20))
def test_the_measures_are_those_of_the_benchmarks(seed):
    random = np.random.default_rng(seed)

    def some(names, most):
        count = random.integers(most)
        return [
            detection(str(random.choice(names)), *random.uniform(0, 14, 2), 20, random.random())
            for _ in range(count)
        ]

    results = [(photo(*some(["a", "b", "c"], 5)), detections(*some(["a", "b", "d"], 9))) for _ in range(12)]
    truth = [
        (n, item.name, item.xyxy) for n, (labelled, _) in enumerate(results) for item in labelled.objects
    ]
    found = [
        (n, item.name, item.confidence, item.xyxy) for n, (_, items) in enumerate(results) for item in items
    ]
    ours = scored(results, 0.5)
    expected = detection_scores(found, truth)
    expected["F1"] = detection_scores([entry for entry in found if entry[2] >= 0.5], truth)["F1"]
    assert [ours.map50, ours.f1, ours.best_f1] == pytest.approx(list(expected.values()), abs=0.00051)
    assert scored(results, ours.suggested_threshold).f1 == pytest.approx(ours.best_f1)


def test_each_class_is_counted_and_the_threshold_lies_in_the_gap():
    found = detections(
        detection("a", confidence=0.9), detection("a", confidence=0.7), detection("<b>", confidence=0.6)
    )
    result = scored([(photo(detection("a"), detection("c")), found)])
    assert result.suggested_threshold == 0.8
    assert result.rows() == [
        ["<b>", "0", "0", "1", "0.000", "0.000", "0.000", "-"],
        ["a", "1", "1", "1", "0.500", "1.000", "0.667", "1.000"],
        ["c", "1", "0", "0", "0.000", "0.000", "0.000", "0.000"],
        ["all", "2", "1", "2", "0.333", "0.500", "0.400", "0.500"],
    ]
    assert "&lt;b&gt;" in result._repr_html_()


def test_finding_nothing_scores_zero():
    result = scored([(photo(detection()), detections())])
    assert (result.map50, result.f1, result.best_f1, result.suggested_threshold) == (0, 0, 0, 0.5)


def test_detections_in_a_crowd_are_not_judged():
    labelled = photo(detection())
    labelled.objects.append(Labelled("flag", np.array([0, 0, 200, 100]), crowd=True))
    result = scored([(labelled, detections(detection(), detection(x=50), detection(x=90)))])
    assert (result.overall.objects, result.overall.false, result.map50) == (1, 0, 1)


def test_a_library_is_scored_on_a_data_set_in_cocos_layout(tmp_path):
    library = Library.from_folder(models_folder(tmp_path / "models"))
    path = tmp_path / "notes/instances_val.json"
    path.parent.mkdir()

    def write(name):
        entries = [{"image_id": 1, "category_id": 1, "bbox": [x, 30, 64, 64]} for x in (20, 150)]
        images = [{"id": 1, "file_name": "a.png"}]
        categories = [{"id": 1, "name": name}]
        path.write_text(json.dumps({"images": images, "categories": categories, "annotations": entries}))

    write("flag")
    with pytest.raises(InputError, match="give their folder"):
        library.evaluate(path)
    saved(tmp_path / "val/a.png", scene(("flag", 20, 30, 64)))
    assert library.evaluate(path).classes["flag"].recall == 0.5
    write("banner")
    with pytest.raises(InputError, match="name each model as its category"):
        library.evaluate(path)
