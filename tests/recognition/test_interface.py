"""The public calls: their names, their signatures and their errors."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest
from support.finding import MODELS, library

import vitrail
from vitrail.drawing import samples
from vitrail.formats.pictures import save_picture
from vitrail.recognition.options import Options

Library = vitrail.Library
SEARCHES = [vitrail.find, Library.find, Library.find_all, Library.evaluate, Library.explain]


@pytest.mark.parametrize("function", SEARCHES)
def test_every_search_takes_every_option_and_describes_every_parameter(function):
    parameters = inspect.signature(function).parameters
    for option in dataclasses.fields(Options):
        assert option.name == "threads" or parameters[option.name].default == option.default
    described = re.findall(r"^ +([\w, ]+):", function.__doc__, re.MULTILINE)
    assert set(parameters) - {"self"} <= set(", ".join(described).split(", "))


@pytest.mark.parametrize("function", [*SEARCHES, Library, Library.from_annotations, vitrail.Method])
def test_a_wrong_keyword_is_refused_when_called(function):
    with pytest.raises(vitrail.KeywordError, match="no keyword 'color'"):
        function(color=False)


def test_find_all_refuses_a_bad_option_before_any_picture():
    with pytest.raises(vitrail.InputError, match="max_angle"):
        library().find_all([], max_angle=-1)


def test_find_takes_a_model_in_any_form(tmp_path):
    scene = samples.scene()
    for name in "star", "30":
        save_picture(tmp_path / f"{name}.png", MODELS[name])
    library("star").save(tmp_path / "stars.vitrail")
    for model in tmp_path, str(tmp_path / "star.png"), tmp_path / "stars.vitrail", library("star"):
        assert vitrail.find(model, scene).names == ["star"]
    assert vitrail.find(MODELS["star"], scene).names == ["model"]
    assert vitrail.find(MODELS, scene, min_size=100).names == ["window"]
    with pytest.raises(vitrail.InputError, match=r"gone\.png does not exist"):
        vitrail.find(tmp_path / "gone.png", scene)


def test_a_plain_import_is_light_and_reaches_the_manuals_deep_names():
    program = """
import sys, vitrail
assert vitrail.__version__[0].isdigit() and not {"numba", "sklearn"} & set(sys.modules)
vitrail.recognition.sources.cut, vitrail.recognition.tracking.link, vitrail.report.page.write_report
vitrail.depth.rendering.render, vitrail.drawing.graphs.draw_graph
vitrail.Explanation, vitrail.Evaluation, vitrail.Score, vitrail.Track, vitrail.Sighting, vitrail.RegionMatch
"""
    subprocess.run([sys.executable, "-c", program], check=True)
