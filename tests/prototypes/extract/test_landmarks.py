import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.views import view

from vitrail.core.errors import MissingExtraError
from vitrail.prototypes.extract.landmarks import face_landmarks


def test_landmarks_from_a_photo_name_the_extra_that_they_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(MissingExtraError, match="'faces' extra"):
        face_landmarks(view("flag", 0), "model.dat")


def test_dlibs_detector_is_used_by_one_thread_at_a_time(monkeypatch):
    inside = []
    crowds = []

    def detector(*_):
        inside.append(None)
        time.sleep(0.005)
        crowds.append(len(inside))
        inside.pop()
        return []

    monkeypatch.setattr("vitrail.prototypes.extract.landmarks._dlib", lambda model: (None, detector, None))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(face_landmarks, np.zeros((9, 9), np.uint8), "model.dat") for _ in range(8)]
    assert all("no face was found" in str(call.exception()) for call in calls)
    assert set(crowds) == {1}
