"""A real scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.batch import (
    Brightness,
    contents,
    fade,
    greys,
    models_folder,
    noted,
    python,
    run,
    saved,
    scene,
    wait_for,
)

from vitrail.batch.output.folder import output_folder
from vitrail.batch.resuming import Batch
from vitrail.core.errors import VitrailError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, its process and its workers' processes."""
    with ExitStack() as stack:

        def start(*arguments):
            env = {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = python(["-m", "dask"], *arguments, *LOOPBACK, env=env, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        card = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", card)
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        workers = [start("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


def batch(out, files, task, scheduler=None):
    with output_folder(out) as folder:
        outcomes = Batch("test", task, "", folder, scheduler=scheduler).run(files)
        return [(outcome.item.origin, outcome.value, str(outcome.error)) for outcome in outcomes]


def test_the_output_is_the_local_one_though_a_worker_is_killed(cluster, tmp_path, capsys):
    address, scheduler, workers = cluster
    (tmp_path / "bad.png").write_text("notes")
    files = [*greys(tmp_path / "in", 30), str(tmp_path / "bad.png"), str(fade(tmp_path / "clip.avi", 20))]
    log = tmp_path / "log"
    with ThreadPoolExecutor(1) as pool:
        remote = pool.submit(batch, tmp_path / "remote", files, Brightness(log, pause=0.03), address)
        victim = log / str(workers[0].pid)
        wait_for(lambda: remote.done() or (victim.exists() and victim.read_text().count("run") >= 3))
        workers[0].kill()
        assert not remote.done()
        assert remote.result(120) == batch(tmp_path / "local", files, Brightness())
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")
    assert len(noted(log, "received")) == 2

    # The real command, on the worker that is left.
    models, photo = models_folder(tmp_path / "models"), saved(tmp_path / "a.png", scene(("flag", 20, 30, 64)))
    for out, flags in ("here", []), ("there", ["--scheduler", address]):
        assert run("find", models, photo, "--out", tmp_path / out, "--format=yolo", "--report", *flags) == 0
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert (tmp_path / "there/labels/a.txt").read_text().startswith("1 ")

    with ThreadPoolExecutor(1) as pool, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        doomed = pool.submit(batch, tmp_path / "lost", files, Brightness(pause=0.1), address)
        wait_for((tmp_path / "lost/001.txt").exists)
        workers[1].kill()
        wait_for(lambda: "waiting for a worker to join" in capsys.readouterr().err)
        scheduler.kill()
        with pytest.raises(VitrailError, match="was lost"):
            doomed.result(120)


def test_a_scheduler_that_does_not_answer_is_named(tmp_path):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(VitrailError, match=f"no Dask scheduler answers at {address}"):
            batch(tmp_path, [], Brightness(), address)
