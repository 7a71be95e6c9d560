"""A searched video, written again with its tracks."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from vitrail.batch.folder import Folder
from vitrail.batch.hashes import hash_of
from vitrail.batch.resuming import Batch
from vitrail.batch.video import Video, writing_video
from vitrail.drawing.detections import annotated
from vitrail.formats.pictures import save_picture
from vitrail.recognition.detections import Detections
from vitrail.recognition.tracking import Track, Tracker


def best_picture(folder: Folder, source: str, frame: int) -> str:
    """The name of the still of a track's best frame."""
    return f"annotated/{folder.stem(source, frame)}.jpg"


def draw_video(folder: Folder, batch: Batch, source: str, last: int, tracks: Sequence[Track]) -> None:
    """Decode the video again, to write the frames that were searched, and each track's best as a picture."""
    searched = batch.input_hash(source)
    name = f"annotated/{folder.stem(source)}.mp4"
    input_hash = hash_of(searched, batch.stride, last)
    best = {track.best.frame: best_picture(folder, source, track.best.frame) for track in tracks}
    if all(folder.is_current(file, input_hash) for file in (name, *best.values())):
        return
    video = Video(Path(source))
    tracker = Tracker()
    with folder.writing(name, input_hash) as draft, writing_video(draft, video.rate / batch.stride) as add:
        for number, time, picture in itertools.islice(video.frames(batch.stride), last // batch.stride + 1):
            if record := folder.recall(folder.stem(source, number), searched):
                found = Detections.from_dict(record | {"frame": number, "time": time})
                picture = annotated(picture, found, tracks=tracker.update(found))
            add(picture)
            if number in best:
                with folder.writing(best[number], input_hash) as still:
                    save_picture(still, picture)
