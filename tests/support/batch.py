"""Inputs, stand-in tasks and made-up detections for the tests of batches, exports and the report."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from vitrail.batch.resuming import Product
from vitrail.cli.app import main
from vitrail.core.image import as_rgb
from vitrail.recognition.detections import Detection, Detections, RegionMatch

SIDE = 96
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


def model(name):
    """A "flag" or an "arrow": RGBA, filling its square."""
    picture = Image.new("RGBA", (4 * SIDE, 4 * SIDE))
    draw = ImageDraw.Draw(picture)
    if name == "flag":
        draw.rounded_rectangle((0, 0, 383, 383), 40, fill=(200, 20, 30))
        draw.polygon([(90, 50), (330, 130), (140, 200), (140, 330), (90, 330)], fill="white")
        draw.ellipse((220, 230, 320, 330), fill=(250, 220, 0))
    else:
        draw.ellipse((0, 0, 383, 383), fill=(10, 60, 190))
        points = [(192, 40), (300, 180), (225, 180), (225, 330), (159, 330), (159, 180), (84, 180)]
        draw.polygon(points, fill="white")
    return picture.reduce(4)


def scene(*placed, size=(240, 160)):
    """An RGB array with each (name, x, y, side) on a mottled ground."""
    ground = np.random.default_rng(0).integers(150, 190, (6, 8, 3), np.uint8)
    picture = Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC)
    for name, x, y, side in placed:
        sign = model(name).resize((side, side), Image.Resampling.LANCZOS)
        picture.paste(sign, (x, y), sign)
    return np.array(picture)


def saved(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(path, **options)
    return path


def models_folder(folder):
    for name in "arrow", "flag":
        saved(folder / f"{name}.png", model(name))
    return folder


def greys(folder, count):
    """Pictures 000.png and on, each as bright as its number."""
    return [str(saved(folder / f"{n:03}.png", np.full((8, 8), n, np.uint8))) for n in range(count)]


def video(path, frames, rate=10):
    frames, codec = list(frames), "MJPG" if path.suffix in (".avi", ".mkv") else "mp4v"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path


def fade(path, count):
    """A video whose frame n has the brightness 5 n."""
    return video(path, (np.full((32, 48, 3), 5 * n, np.uint8) for n in range(count)))


def detection(name="flag", x=0, y=0, side=20, confidence=0.9, *, angle=0, model=0, runner_up=None):
    """A model's square, turned about its top left corner, with one matched region."""
    cosine, sine = side / SIDE * np.cos(np.radians(angle)), side / SIDE * np.sin(np.radians(angle))
    pose = np.array([[cosine, -sine, x], [sine, cosine, y], [0, 0, 1]])
    region = SIDE * (SQUARE + 0.5) / 2
    corners, seen = (points @ pose[:2, :2].T + (x, y) for points in (SIDE * SQUARE, region))
    xyxy, matches = np.r_[corners.min(0), corners.max(0)], (RegionMatch(region, seen, 0.8),)
    return Detection(name, confidence, xyxy, pose, corners, corners, model, matches, runner_up)


def detections(*items, size=(240, 160), **fields):
    return Detections(items, size, **fields)


@dataclass
class Brightness:
    """A cheap task. With a `log` folder, it notes in a file per process when it runs and is unpickled."""

    log: Path | None = None
    pause: float = 0
    text: bytes = b""

    def __call__(self, item):
        self.note(f"run {Path(item.source).name} {item.frame}")
        time.sleep(self.pause)
        level = round(float(as_rgb(item.picture).mean()))
        return Product({"level": level}, {f"{item.stem}.txt": self.text + b"%d" % level})

    def __setstate__(self, state):
        vars(self).update(state)
        self.note("received")

    def note(self, line):
        if self.log:
            self.log.mkdir(exist_ok=True)
            with (self.log / str(os.getpid())).open("a") as stream:
                print(line, file=stream)


def noted(log, start="run"):
    files = sorted(log.iterdir()) if log.exists() else []
    return [line for file in files for line in file.read_text().splitlines() if line.startswith(start)]


def run(*arguments):
    """A command's exit status, or the message that stands for it."""
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code or 0
    return 0


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def python(program, *arguments, env=(), **options):
    """Start a program in a process of its own, which can import this module."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | dict(env)
    return subprocess.Popen([sys.executable, *program, *map(str, arguments)], env=env, text=True, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def contents(folder):
    """Every file's bytes, hidden ones included, but for the journal's."""
    files = (path for path in folder.rglob("*") if path.is_file() and "journal" not in path.name)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
