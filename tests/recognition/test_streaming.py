import itertools

import numpy as np
import pytest
from PIL import Image
from support.batch import model, saved, scene, video

from vitrail import InputError, Library

PICTURE = scene(("flag", 20, 30, 64))


@pytest.fixture(scope="module")
def library():
    return Library({name: model(name) for name in ("arrow", "flag")})


def test_any_mix_of_pictures_comes_back_in_order(library, tmp_path):
    path = saved(tmp_path / "in/a.png", PICTURE)
    clip = video(tmp_path / "clip.avi", [PICTURE] * 3)
    results = list(library.find_all(iter([PICTURE, path.parent, clip, Image.fromarray(PICTURE)]), stride=2))
    origins = [(None, None), (str(path), None), (str(clip), 0), (str(clip), 2), (None, None)]
    assert [(found.source, found.frame) for found in results] == origins
    assert [found.names for found in results] == [["flag"]] * 5
    assert np.array_equal(results[1].pose, library.find(PICTURE).pose)
    assert not any(isinstance(found.picture, np.ndarray) for found in results)


def test_one_picture_is_not_taken_for_its_rows(library):
    assert len(list(library.find_all(PICTURE))) == 1
    assert len(list(library.find_all(np.stack([PICTURE] * 2)))) == 2


def test_an_endless_camera_may_reuse_its_array(library):
    def camera():
        buffer = PICTURE.copy()
        for x in itertools.cycle(range(10, 170, 20)):
            buffer[:] = scene(("flag", x, 30, 64))
            yield buffer

    lefts = [found.xyxy[0, 0] for found in itertools.islice(library.find_all(camera()), 8)]
    assert lefts == pytest.approx(range(10, 170, 20), abs=3)


def test_a_bad_picture_is_raised_in_its_turn_or_handed_over(library, tmp_path):
    pictures = [PICTURE, tmp_path / "gone.png", np.zeros((3, 9, 9)), PICTURE]
    errors = []
    results = library.find_all(pictures)
    assert next(results)
    with pytest.raises(InputError, match=r"gone\.png"):
        next(results)
    assert len(list(library.find_all(pictures, on_error=errors.append))) == len(errors) == 2
