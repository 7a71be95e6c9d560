"""A searched video, written again with its tracks."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from vitrail.batch.hashes import hash_of
from vitrail.batch.output.folder import Folder, Slot
from vitrail.batch.resuming import Batch
from vitrail.batch.video.reading import open_video
from vitrail.batch.video.writing import MAX_SIDE, writing_video
from vitrail.drawing.detections import annotated
from vitrail.formats.pictures import save_picture
from vitrail.recognition.detections import Detections
from vitrail.recognition.tracking import Track, Tracker


def best_picture(folder: Folder, source: str, frame: int) -> str:
    """The name of the still of a track's best frame."""
    return f"annotated/{folder.stem(source, frame)}.jpg"


def draw_video(folder: Folder, batch: Batch, source: str, last: int, tracks: Sequence[Track]) -> None:
    """Decode the video again, to write the frames that were searched, and each track's best as a picture."""
    searched = batch.result_hash(source)
    slot = _slot(folder, source)
    drawn = hash_of(searched, batch.stride, last)
    if folder.recall(slot, drawn):
        return
    name = f"annotated/{slot.stem}.mp4"
    best = {track.best.frame: best_picture(folder, source, track.best.frame) for track in tracks}
    video = open_video(Path(source))
    tracker = Tracker()
    with folder.writing(name, drawn) as draft, writing_video(draft, batch.jobs) as add:
        for number, time, picture in itertools.islice(video.frames(batch.stride), last // batch.stride + 1):
            record = folder.recall(Slot(batch.command, source, folder.stem(source, number)), searched)
            found = Detections.from_dict(record | {"frame": number, "time": time}) if record else None
            numbers = None if found is None else tracker.update(found)
            add(annotated(picture, found or (), tracks=numbers, longest_side=MAX_SIDE), time)
            if number in best:
                with folder.writing(best[number], drawn) as still:
                    save_picture(still, annotated(picture, found or (), tracks=numbers))
    folder.keep(slot, drawn, True, {}, written=[name, *best.values()])


def retire_video(folder: Folder, source: str) -> None:
    """Move away what an earlier run drew of a video that this run does not draw."""
    folder.keep(_slot(folder, source), "", None, {})


def _slot(folder: Folder, source: str) -> Slot:
    return Slot("annotate", source, folder.stem(source))
