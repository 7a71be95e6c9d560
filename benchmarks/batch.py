"""Throughput on one core, two cores and two Dask workers; memory against the size of a batch; the report.

    python -m benchmarks.batch DATA_FOLDER [cores] [memory] [report] [--share 0.1]

Throughput is wall time, so it needs a quiet machine with two cores or more.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from PIL import Image

from benchmarks.common import peak_mib, print_table

ROUNDS = 2
WARM_UP = 8  # pictures left out of a rate, with the start of the process


def linked(photos, count, folder):
    """A folder of `count` pictures, which repeats these as often as it must."""
    folder.mkdir()
    for number, photo in zip(range(count), itertools.cycle(photos)):
        (folder / f"{number:05}{photo.suffix}").symlink_to(photo.absolute())
    return folder


def timed_find(models, folder, *flags, cores=None):
    """Pictures a second once the command is under way, its whole time, and its results."""
    with tempfile.TemporaryDirectory() as out:
        start, drawn = time.monotonic(), Path(out, "annotated")
        command = [sys.executable, "-m", "vitrail", "find", models, folder, "--out", out, *flags]
        pinned = cores and (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]))
        subprocess.run(command, check=True, capture_output=True, preexec_fn=pinned)
        whole = time.monotonic() - start
        times = sorted(path.stat().st_mtime for path in drawn.iterdir())[WARM_UP:]
        return (len(times) - 1) / (times[-1] - times[0]), whole, Path(out, "detections.jsonl").read_text()


@contextmanager
def two_workers(scratch):
    """The address of a scheduler on loopback, with two workers of one thread each."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments, *local]
            stack.callback(
                stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).terminate
            )

        card = scratch / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", card)
        for _ in range(2):
            start("worker", "--scheduler-file", card, "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=str(card)) as client:
            client.wait_for_workers(2)
        yield json.loads(card.read_text())["address"]


def cores(models, photos, scratch, share):
    folder = linked(photos, WARM_UP + round(96 * share), scratch / "cores")
    with two_workers(scratch) as address:
        ways = {"one core": ([], 1), "two cores": ([], 2), "two Dask workers": (["--scheduler", address], 2)}
        runs = {way: [] for way in ways}
        for _, (way, (flags, count)) in itertools.product(range(ROUNDS), ways.items()):
            runs[way].append(timed_find(models, folder, *flags, cores=count))
    rates = {way: statistics.mean(run[0] for run in done) for way, done in runs.items()}
    first = runs["one core"][0][2]
    print_table(
        ["", "Pictures a second", "Against one core", "Against two", "Whole command, s", "Same output"],
        (
            [
                way,
                rate,
                rate / rates["one core"],
                rate / rates["two cores"],
                runs[way][-1][1],
                all(run[2] == first for run in runs[way]),
            ]
            for way, rate in rates.items()
        ),
    )


def memory(models, photos, scratch, share):
    """On small pictures, which are quick, and beside which anything kept per picture shows the most."""
    small = []
    for photo in photos:
        small.append(scratch / photo.name)
        Image.open(photo).crop((800, 380, 1120, 580)).save(small[-1], quality=90)

    def row(count):
        command = ["find", str(models), str(linked(small, count, scratch / f"in{count}"))]
        command += ["--out", str(scratch / f"out{count}"), "--format", "coco", "--report"]
        program = f"from vitrail.cli.app import app\napp({command!r}, result_action='return_none')"
        peak, start = peak_mib(program), time.monotonic()
        peak_mib(program)
        return count, round(peak), time.monotonic() - start

    print_table(["Pictures", "Peak MiB", "Run again, s"], map(row, (round(200 * share), round(2000 * share))))


def report(models, photos, scratch, share):
    from playwright.sync_api import sync_playwright

    import vitrail
    from vitrail.core.image import as_rgb
    from vitrail.report.evidence import evidence_of
    from vitrail.report.page import reporting

    library, path = vitrail.Library.from_folder(models), scratch / "report.html"
    results = [(library.find(rgb), rgb) for rgb in map(as_rgb, photos[:20])]
    entries = [(found.to_dict(), evidence_of(rgb, found, library.models)) for found, rgb in results if found]
    start, detections, pictures = time.monotonic(), 0, 0
    with reporting(path, library.models) as page:
        while detections < 10_000 * share:
            record, evidence = entries[pictures % len(entries)]
            page.add(record | {"source": f"{pictures}.jpg"}, evidence)
            detections, pictures = detections + len(record["detections"]), pictures + 1
    times = [time.monotonic() - start]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for step in lambda: tab.goto(path.as_uri()), lambda: tab.select_option("#order", "weakest"):
            start = time.monotonic()
            step()
            tab.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            times.append(time.monotonic() - start)
    header = ["Detections", "Pictures", "MiB", "Writing, s", "Opening, s", "Filtering and sorting, s"]
    print_table(header, [[detections, pictures, path.stat().st_size >> 20, *times]])


def main():
    parts = {"cores": cores, "memory": memory, "report": report}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--share", type=float, default=1, help="of the full number of pictures")
    given = parser.parse_args()
    models, photos = given.data / "signs/models", sorted((given.data / "signs/dev/images").iterdir())
    subprocess.run(
        [sys.executable, "-m", "vitrail", "find", models, photos[0]], check=True, capture_output=True
    )
    for part in given.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](models, photos, Path(scratch), given.share)


if __name__ == "__main__":
    main()
