"""Following through video, and large libraries.

python -m benchmarks.video DATA_FOLDER [command] [placards] [drawn] [library] [--released SOURCE_FOLDER]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import cv2
from PIL import Image, ImageDraw, ImageFont

import vitrail
from benchmarks.common import print_table
from benchmarks.find_sets import load, run
from vitrail.batch.video.reading import Video
from vitrail.core.image import as_rgba
from vitrail.drawing import samples
from vitrail.drawing.staged_videos import RATE, SCRIPTS, STRANGER, staged_video
from vitrail.recognition.geometry import overlaps
from vitrail.recognition.tracking import Tracker, link

FULL_VIEW = 0.95  # of a sign
HIT = 0.5  # intersection over union


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, of all its processes
    peak: int  # MiB, of its largest process


def cost_of(*arguments, source=None, **environment):
    """Run the command, from another version's `src` folder if that is given."""
    environment = os.environ | environment | ({"PYTHONPATH": str(source)} if source else {})
    start = time.perf_counter()
    line = [sys.executable, "-m", "vitrail", *map(str, arguments)]
    process = subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{line} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def command(data, released=None):
    clips = [Video(path) for path in sorted((data / "video").iterdir())]
    seconds = sum(clip.length / clip.rate for clip in clips)

    def rows():
        for label, source in ("Now", None), *[("Released", released)] * bool(released):
            cost_of(
                "find", data / "hazmat/models", load(data, "hazmat").pictures[0], source=source
            )  # compiles
            for annotating in False, True:
                with tempfile.TemporaryDirectory() as out:
                    options = "--out", out, "--annotate" if annotating else "--no-annotate"
                    cost = cost_of("find", data / "hazmat/models", data / "video", *options, source=source)
                yield label, "Yes" if annotating else "No", *cost, seconds / cost.wall

    print_table(
        ["Version", "Annotated video", "Wall s", "CPU s", "Peak MiB", "Times as fast as it plays"], rows()
    )


def placards(data):
    library = vitrail.Library.from_folder(data / "hazmat/models")

    def rows():
        for path in sorted((data / "video").iterdir()):
            tracks = link(library.find_all(path))
            for name in dict.fromkeys(track.name for track in tracks):
                own = [track for track in tracks if track.name == name]
                first = min(track.first for track in own)
                last = max(track.last for track in own)
                share = sum(track.sightings for track in own) / (last - first + 1)
                yield path.name, name, f"{first} to {last}", f"{share:.1%}", len(own)

    print_table(["Clip", "Placard", "Frames", "With a box", "Tracks"], rows())


def drawn(data, seeds=3):
    """It reads no data. Frames go through a file for all three ways, so that they see the same pixels."""
    library = vitrail.Library(samples.models())

    def live(path):
        follower = vitrail.Follower(library)
        return [follower.update(frame.pixels, frame.time) for frame in Video(path).frames()]

    ways = {
        "File": library.find_all,
        "Live": live,
        "Every frame": lambda path: library.find_all(path, follow=False),
    }

    def rows(path):
        for script in SCRIPTS:
            tallies = {way: Counter() for way in ways}
            for seed in range(1, seeds + 1):
                pictures, truths = zip(*staged_video(script, seed), strict=True)
                writer = cv2.VideoWriter(
                    str(path), cv2.VideoWriter.fourcc(*"FFV1"), RATE, pictures[0].shape[1::-1]
                )
                for picture in pictures:
                    writer.write(picture[..., ::-1].copy())
                writer.release()
                for way, results_of in ways.items():
                    tallies[way].update(_tally(results_of(path), truths))
            yield (
                script,
                *(f"{n['hit'] / n['shown']:.0%}, {n['false']}, {n['extra']}" for n in tallies.values()),
            )

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Video", *(f"{way}: found, false, extra tracks" for way in ways)], rows(Path(folder, "a.avi"))
        )


def _tally(results, truths):
    """Signs in full view, those of them with their box and name, other boxes, and breaks of identity."""
    frames = Counter(sign.role for truth in truths for sign in truth)
    lasting = {role for role in frames if frames[role] > len(truths) / 5}  # A flash is no object.
    tally = Counter()
    tracker = Tracker()
    pairs = set()
    for found, truth in zip(results, truths, strict=True):
        free = dict(zip(found, tracker.update(found), strict=True))
        for sign in sorted(truth, key=lambda sign: -sign.shown):
            if sign.name == STRANGER or sign.role not in lasting:
                continue
            fits = {item: overlaps(sign.xyxy, item.xyxy) for item in free if item.name == sign.name}
            is_hit = max(fits.values(), default=0) > HIT
            if is_hit:
                pairs.add((sign.role, free.pop(max(fits, key=fits.get))))
            if sign.shown > FULL_VIEW:
                tally.update(shown=1, hit=int(is_hit))
        tally.update(false=len(free))
    tally.update(extra=len(pairs) - min(len({role for role, _ in pairs}), len({track for _, track in pairs})))
    return tally


def library(data, models=(1000, 2000)):
    """The signs, and numbers in two of their frames. Each command searches one street scene."""
    chosen = load(data, "signs")

    def rows(folder):
        cache = {"VITRAIL_CACHE_DIR": str(folder / "cache")}
        cost_of("find", data / "signs/models", chosen.pictures[0], **cache)  # compiles
        for count in len(chosen.models), *models:
            _write_models(chosen, folder / str(count), count)
            first, *later = (
                cost_of("find", folder / str(count), chosen.pictures[0], **cache) for _ in range(3)
            )
            yield count, *first, *map(statistics.fmean, zip(*later, strict=True))

    with tempfile.TemporaryDirectory() as folder:
        columns = ["First: wall s", "CPU s", "Peak MiB", "Later: wall s", "CPU s", "Peak MiB"]
        print_table(["Models", *columns], rows(Path(folder)))


def _write_models(chosen, folder, count):
    folder.mkdir()
    for name, path in chosen.models.items():
        (folder / f"{name}.png").write_bytes(Path(path).read_bytes())
    frames = as_rgba(chosen.models["no_traffic_both_ways"]), as_rgba(chosen.models["give_way"])[::-1]
    for index in range(count - len(chosen.models)):
        sign = Image.fromarray(frames[index % 2].copy())
        height, size = ((0.5, 0.32), (0.68, 0.2))[index % 2]
        font = ImageFont.load_default(size * sign.width)
        place = sign.width / 2, height * sign.height
        ImageDraw.Draw(sign).text(place, f"{index // 2:03}", "black", font, "mm", stroke_width=2)
        sign.save(folder / f"number {index}.png", compress_level=1)


if __name__ == "__main__":
    run({"command": command, "placards": placards, "drawn": drawn, "library": library})
