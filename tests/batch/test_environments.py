"""Where vitrail is run: read-only installs, cold processes side by side, threads, forks and spawns."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.batch import model, python, scene

import vitrail

SEGMENT = """
import zlib, vitrail, numpy
picture = numpy.random.default_rng(0).integers(0, 255, (30, 40, 3), numpy.uint8)
print(vitrail.__file__, zlib.crc32(vitrail.segment(picture, method="felzenszwalb", min_size=5).labels))
"""

PROCESSES = """
import multiprocessing, sys, vitrail
from support.batch import model, scene

library = vitrail.Library({name: model(name) for name in ("arrow", "flag")})
pictures = [scene(("flag", 20 + 9 * n, 30, 64)) for n in range(2)]
serial = [library.find(picture).to_dict() for picture in pictures]  # Any threads start before the fork.
assert all(record["detections"] for record in serial)
with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
    assert [found.to_dict() for found in pool.map_async(library.find, pictures).get(200)] == serial
"""


def outputs(processes):
    printed = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes)
    return printed


def test_cold_processes_agree_with_and_without_a_place_for_the_cache(tmp_path):
    install, blocked = tmp_path / "install", tmp_path / "blocked"
    shutil.copytree(
        Path(vitrail.__file__).parent, install / "vitrail", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not bind root, but nobody can make a folder in the place of a file.
    for path in [blocked, *(init.with_name("__pycache__") for init in install.rglob("__init__.py"))]:
        path.touch()

    def start(cache):
        homeless = {"HOME": str(blocked / "home"), "XDG_CACHE_HOME": str(blocked / "cache")}
        env = homeless | {"PYTHONPATH": str(install), "NUMBA_CACHE_DIR": cache}
        return python(["-c", SEGMENT], env=env, stdout=subprocess.PIPE)

    shared = str(tmp_path / "cache")
    printed = outputs([start(cache) for cache in ["", shared, shared, shared, shared]])
    printed += outputs([start(shared)])  # reads what the four wrote over each other
    assert len(set(printed)) == 1
    assert printed[0].startswith(str(install))
    assert list(Path(shared).rglob("*.nbc"))
    assert not list(install.rglob("*.nbc"))


def test_threads_give_the_serial_result():
    library = vitrail.Library({name: model(name) for name in ("arrow", "flag")})
    pictures = [scene(("flag", 10 + 3 * n, 30, 64), ("arrow", 150, 20 + n, 50)) for n in range(12)]
    serial = [library.find(picture, threads=1).to_dict() for picture in pictures]
    with ThreadPoolExecutor(4) as pool:
        assert [found.to_dict() for found in pool.map(library.find, pictures)] == serial
    assert all(record["detections"] for record in serial)


@pytest.mark.parametrize("method", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
def test_other_processes_give_the_serial_result(method):
    outputs([python(["-c", PROCESSES], method)])
