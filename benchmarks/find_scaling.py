"""How `find`'s time and memory grow.

python -m benchmarks.find_scaling DATA_FOLDER [cores] [models] [frames] [start] [icon] [sheet]
    [--megapixels ...]
"""

import multiprocessing
import os
import string
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import vitrail
from benchmarks.common import cpu_time, own_peak_mib, peak_mib, print_table
from benchmarks.find_sets import load, ours, run, scores
from benchmarks.measures import verdicts
from tests.support.cases.sheets import symbol_sheet
from vitrail.core.image import as_rgb, as_rgba
from vitrail.report.page import write_report

SCREEN = 1920, 1080
ICONS = 5  # each is timed by itself


def wall_time(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def cores(data):
    def rows():
        for chosen in load(data, "signs", 4), load(data, "logos", 3):
            library = chosen.library()
            pictures = map(as_rgb, chosen.pictures)
            times = [
                [min(wall_time(library.find, p, threads=n) for _ in range(2)) for n in (1, 2)]
                for p in pictures
            ]
            one, two = 1000 * np.mean(times, 0)
            yield chosen.name, one, two, one / two

    print_table(["Set", "Wall ms on one core", "On two", "Ratio"], rows())


def glyph_signs(chosen, count):
    """Pairs of letters in the signs' empty ring and triangle."""
    ring = as_rgba(chosen.models["no_traffic_both_ways"])
    triangle = as_rgba(chosen.models["give_way"])[::-1]
    pairs = [a + b for a in string.ascii_uppercase for b in string.ascii_lowercase]
    for index in range(count):
        frame, height, size = (triangle, 0.64, 0.27) if index % 2 else (ring, 0.5, 0.42)
        sign = Image.fromarray(frame.copy())
        font = ImageFont.load_default(size * sign.width)
        place = (sign.width / 2, height * sign.height)
        ImageDraw.Draw(sign).text(place, pairs[index // 2], "black", font, "mm", stroke_width=2)
        yield f"glyph {index}", np.array(sign)


def models(data):
    chosen = load(data, "signs", 2)
    small = chosen.library()
    glyphs = dict(glyph_signs(chosen, 1000 - len(chosen.models)))
    built = [cpu_time(vitrail.Library, given) for given in (chosen.models, chosen.models | glyphs)]
    results = scores(chosen, ours(small), ours(built[1][0]))
    rows = [
        (len(library), seconds, r["ms"], r["mAP50"])
        for (library, seconds), r in zip(built, results, strict=True)
    ]
    print_table(["Models", "Seconds to build", "ms a picture", "mAP50 on signs, 1 in 2"], rows)


def frames(data):
    chosen = load(data, "signs", 16)
    rng = np.random.default_rng(0)
    library = chosen.library()
    streets = [as_rgb(path) for path in chosen.pictures[:10]]
    page = Image.new("RGB", (1360, 800), "white")
    lines = (
        "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 9), 150)) for _ in range(40)
    )
    ImageDraw.Draw(page).multiline_text((4, 4), "\n".join(lines), "black", ImageFont.load_default(20))
    squares = (np.indices((800, 1360)) // 12).sum(0) % 2
    kinds = {
        "Street scene, 1360x800": streets,
        "The same ten as one picture": [np.vstack([np.hstack(streets[i : i + 2]) for i in range(0, 10, 2)])],
        "Each enlarged to ten times the pixels": [
            cv2.resize(s, None, fx=10**0.5, fy=10**0.5) for s in streets[:3]
        ],
        "Noise": [rng.integers(256, size=(800, 1360, 3), dtype=np.uint8)],
        "Text": [np.array(page)],
        "Checkerboard": [as_rgb(np.uint8(255 * squares))],
    }
    found = {
        kind: [cpu_time(library.find, p, threads=1) for p in pictures] for kind, pictures in kinds.items()
    }
    times = {kind: 1000 * np.mean([seconds for _, seconds in results]) for kind, results in found.items()}
    street = next(iter(times.values()))
    rows = ((kind, round(ms), ms / street, sum(len(d) for d, _ in found[kind])) for kind, ms in times.items())
    print_table(["Frame", "ms", "Times a street scene's", "Detections"], rows)


def start(data):
    chosen = load(data, "signs")
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments):
            line = [sys.executable, "-m", "vitrail", *arguments]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            return wall_time(
                subprocess.run, line, cwd=folder, env=environment, check=True, capture_output=True
            )

        streets = [as_rgb(path) for path in chosen.pictures[:12]]
        mosaic = np.vstack([np.hstack(streets[i : i + 3]) for i in range(0, 12, 3)])
        Image.fromarray(mosaic[:3000, :4000]).save(f"{folder}/large.jpg", quality=92)
        models = str((data / "signs/models").resolve())
        rows = [
            ("First `vitrail demo`, s", command("demo")),
            ("Later ones, s", min(command("demo") for _ in range(3))),
            (
                "`vitrail find`, 43 models, one photo, s",
                min(command("find", models, chosen.pictures[0].resolve()) for _ in range(3)),
            ),
            ("`vitrail --help`, s", min(command("--help") for _ in range(3))),
            (
                "Peak MiB, 12 megapixels",
                peak_mib(
                    f"import vitrail; vitrail.Library.from_folder({models!r}).find({folder + '/large.jpg'!r})"
                ),
            ),
        ]
    print_table(["Whole process", "Measured"], rows)


def icon(data):
    """One icon on a 1080p screen, against one colour matchTemplate at the icon's own size and angle."""
    chosen = load(data, "icons")
    window = as_rgb(chosen.pictures[0])  # light, at the models' own size
    copies = np.ceil(np.divide(SCREEN, window.shape[1::-1])).astype(int)
    screen = np.tile(window, (copies[1], copies[0], 1))[: SCREEN[1], : SCREEN[0]].copy()
    targets = [(name, box) for path, name, box in chosen.truth if path == chosen.pictures[0]][:ICONS]

    def match_template(model, library):
        x, y = cv2.minMaxLoc(cv2.matchTemplate(screen, model, cv2.TM_CCOEFF_NORMED))[3]
        return np.array([[x + model.shape[1] / 2, y + model.shape[0] / 2]])

    calls = {
        "One `cv2.matchTemplate`": match_template,
        "`vitrail.find`": lambda model, library: vitrail.find(model, screen, threads=1).centre,
        "`Library.find`": lambda model, library: library.find(screen, threads=1).centre,
        "With `scale=1, max_angle=5, rigid=True`": lambda model, library: (
            library.find(screen, threads=1, scale=1, max_angle=5, rigid=True).centre
        ),
    }
    seconds = {label: [] for label in calls}
    hits = dict.fromkeys(calls, 0)
    for name, box in targets:
        model = as_rgb(chosen.models[name])
        library = vitrail.Library({name: model})
        for label, call in calls.items():
            results = [cpu_time(call, model, library) for _ in range(3)]
            seconds[label].append(min(spent for _, spent in results))
            centres = results[0][0] % window.shape[1::-1]
            hits[label] += bool(((box[:2] < centres) & (centres < box[2:])).all(axis=1).any())
    times = {label: 1000 * np.mean(spent) for label, spent in seconds.items()}
    theirs = next(iter(times.values()))
    rows = ((label, f"{hits[label]} of {len(targets)}", ms, theirs / ms) for label, ms in times.items())
    print_table(["Call", "Icons found", "ms", "Times as fast"], rows)


def sheet(data, megapixels=(6.25, 25, 100)):
    """A drawn schematic with four kinds of symbol, each size in a process of its own."""
    header = ["Megapixels", "Symbols", "Found", "False", "Seconds", "To draw", "To report", "Peak MiB"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(header, pool.map(_sheet, megapixels))


def _sheet(megapixels):
    symbols, picture, truth = symbol_sheet(round(1000 * megapixels**0.5))
    library = vitrail.Library(symbols)
    library.find(picture[:500, :500])  # so that no time includes loading kernels
    found, finding = cpu_time(library.find, picture, threads=1)
    peak = own_peak_mib()
    drawing = cpu_time(found.draw)[1]
    with tempfile.TemporaryDirectory() as folder:
        reporting = cpu_time(write_report, f"{folder}/report.html", library, [found])[1]
    rows = [(0, item.name, item.confidence, item.xyxy) for item in found]
    right = int(verdicts(rows, [(0, *symbol) for symbol in truth])[1].sum())
    return f"{megapixels:g}", len(truth), right, len(found) - right, finding, drawing, reporting, round(peak)


if __name__ == "__main__":
    run({"cores": cores, "models": models, "frames": frames, "start": start, "icon": icon, "sheet": sheet})
