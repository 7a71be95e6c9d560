"""Taking over the output folders of version 0.1.0.

That version knew an input by its absolute path alone, kept one result for each stem whatever the command,
and wrote the files of `stereo`, `group`, `explain` and `demo` without a journal.
"""

import glob
import io
import json
import re
import sqlite3
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vitrail.batch.hashes import hash_of
from vitrail.batch.output.journal import COPIES
from vitrail.batch.video.reading import is_video, open_video
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import as_rgb

THUMBNAIL = (128, 128)  # pixels, at which a copy is compared with its source
MAX_COPY_ERROR = 6  # grey levels by which another version of a codec may change a thumbnail
COPY_QUALITY = 95  # of the JPEG copies of frames and of turned photos

_COMMAND_BY_FIELD = {"detections": "find", "regions": "segment", "results": "classify"}
# The endings that a command always wrote together, and those that it sometimes added.
_UNLISTED_SETS = {
    "stereo": (
        ("disparity.npy", "disparity.png", "measured.png"),
        ("rectified.png", "depth.npy", "cloud.ply"),
    ),
    "group": (("objects.png", "objects.npy", "objects.ply", "objects.graphml", "objects.json"), ()),
    "explain": (("explained.png",), ()),
}
_ADD_RESULT = "INSERT OR IGNORE INTO results VALUES (?, ?, ?, NULL, '', 'null', ?)"


def migrate(journal: sqlite3.Connection) -> None:
    """File the results under their commands, so that a later run can tell which files it outdates."""
    slots = journal.execute("SELECT slot, value, files FROM entries WHERE slot NOT LIKE '%/%'")
    rows = [
        (stem, command, stem, files)
        for stem, value, files in slots
        for field, command in _COMMAND_BY_FIELD.items()
        if field in json.loads(value)
    ]
    if not rows:
        return
    videos = journal.execute("SELECT name, stamp FROM files WHERE name GLOB 'annotated/*.mp4'").fetchall()
    for video, video_hash in videos:  # The stills of a video were signed as it was.
        names = [name for (name,) in journal.execute("SELECT name FROM files WHERE stamp = ?", (video_hash,))]
        rows.append((Path(video).stem, "annotate", Path(video).stem, json.dumps(names)))
    with journal:
        journal.executemany(_ADD_RESULT, rows)
        journal.execute("DELETE FROM entries WHERE slot NOT LIKE '%/%'")


def list_unlisted_outputs(journal: sqlite3.Connection, folder: Path, name: str, stem: str) -> None:
    """If a file is of a set that was written without a journal, enter its sets as results of this stem."""
    with journal:
        for command, names in _unlisted_outputs(folder, name).items():
            if not journal.execute("SELECT 1 FROM files WHERE name = ?", (names[0],)).fetchone():
                journal.executemany("INSERT OR IGNORE INTO files VALUES (?, '', NULL)", zip(names))
                journal.execute(_ADD_RESULT, (stem, command, stem, json.dumps(names)))


def is_unlisted_output(path: Path) -> bool:
    """Whether a file is of a set that was written without a journal."""
    sets = _unlisted_outputs(path.parent, path.name) if path.name.count(".") > 1 else {}
    return any(path.name in names for names in sets.values())


def _unlisted_outputs(folder: Path, member: str) -> dict[str, list[str]]:
    """Files are taken for a command's only where its whole set is there. One alone may be anybody's."""
    stem = member.rsplit(".", 2)[0]
    return {
        command: [
            name for ending in (*always, *sometimes) if (folder / (name := f"{stem}.{ending}")).is_file()
        ]
        for command, (always, sometimes) in _UNLISTED_SETS.items()
        if all((folder / f"{stem}.{ending}").is_file() for ending in always)
    }


def take_over_stem(
    journal: sqlite3.Connection, folder: Path, source: Path, plain: str
) -> tuple[str, bool] | None:
    """The stem that version 0.1.0 gave to this input, and whether a data set has a copy of it.

    A copy tells a new photo at the old path from the old one, and finds the old one at a new path.
    """
    own_origin = hash_of(str(source), None)
    for origin, stem in _unconverted(journal, plain, own_origin):
        frames = _frames(journal, stem) if is_video(source) else {}
        copy = _first_copy(journal, folder, frames[min(frames)] if frames else stem)
        if not (_shows(copy, source, min(frames, default=0)) if copy else origin == own_origin):
            continue
        origins = [(f"input/{stem}", stem), *((f"part/{stem}/{n:06}", own) for n, own in frames.items())]
        with journal:
            journal.executemany("UPDATE stems SET origin = ? WHERE stem = ?", origins)
        return stem, copy is not None
    return None


def _unconverted(journal: sqlite3.Connection, plain: str, own_origin: str) -> list[tuple[str, str]]:
    """The origin and stem that this path had, or else those that its file may have had at another."""
    own = journal.execute("SELECT origin, stem FROM stems WHERE origin = ?", (own_origin,)).fetchall()
    pattern = glob.escape(plain.casefold())
    query = "SELECT origin, stem FROM stems WHERE folded GLOB ? AND origin NOT LIKE '%/%'"
    return own or [row for alike in (pattern, f"{pattern}-*") for row in journal.execute(query, (alike,))]


def _frames(journal: sqlite3.Connection, stem: str) -> dict[int, str]:
    query = "SELECT stem FROM stems WHERE folded GLOB ? AND origin NOT LIKE '%/%'"
    stems = [own for (own,) in journal.execute(query, (f"{glob.escape(stem.casefold())}-*",))]
    numbered = (re.fullmatch(rf"{re.escape(stem)}-(\d{{6,}})", own) for own in stems)
    return {int(match[1]): match[0] for match in numbered if match}


def _first_copy(journal: sqlite3.Connection, folder: Path, stem: str) -> Path | None:
    names = journal.execute("SELECT name FROM files WHERE name GLOB ?", (f"{COPIES}{glob.escape(stem)}.*",))
    paths = [folder / name for (name,) in names]
    return next((path for path in paths if path.stem == stem and path.is_file()), None)


def _shows(copy: Path, source: Path, frame: int) -> bool:
    try:
        copied = as_rgb(copy)
        original = _picture_of(source, frame)
    except (InputError, StopIteration):
        return False
    if copied.shape != original.shape:
        return False
    if copy.suffix == ".jpg" and not np.array_equal(copied, original):  # Lose what the copy lost.
        encoded = cv2.imencode(".jpg", original[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, COPY_QUALITY])[1]
        original = as_rgb(Image.open(io.BytesIO(encoded.tobytes())))
    thumbnails = [cv2.resize(each, THUMBNAIL, interpolation=cv2.INTER_AREA) for each in (copied, original)]
    return int(cv2.absdiff(*thumbnails).max()) <= MAX_COPY_ERROR


def _picture_of(source: Path, frame: int) -> Array:
    if is_video(source):
        return next(each.pixels for each in open_video(source).frames() if each.number == frame)
    return as_rgb(source)
