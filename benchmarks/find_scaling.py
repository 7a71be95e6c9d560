"""How `find`'s time and memory grow.

python -m benchmarks.find_scaling DATA_FOLDER [cores] [models] [frames] [start]
"""

import os
import string
import subprocess
import sys
import tempfile
import time

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import vitrail
from benchmarks.common import cpu_time, peak_mib, print_table
from benchmarks.find_sets import load, ours, run, scores
from vitrail.core.image import as_rgb, as_rgba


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


if __name__ == "__main__":
    run({"cores": cores, "models": models, "frames": frames, "start": start})
