"""The boxes of MP4 and QuickTime files, for what OpenCV neither tells nor sets (ISO/IEC 14496-12)."""

import io
import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"mdat", b"wide", b"free", b"skip")
TICKS_PER_SECOND = 10_000  # in the files that we write

_HEADER = struct.Struct(">I4s")  # a box's size and kind
_LARGE_SIZE = struct.Struct(">Q")  # follows where the size is 1
_MATRIX_FROM_END = 44  # bytes, in a track's header
_HANDLER_KIND = slice(8, 12)
_TRACK_CONTAINERS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
# By a header's version: where the movie's or the medium's timescale is, and where the track's duration is.
_TIMESCALE_AT = (12, 20)
_TRACK_DURATION_AT = (20, 28)
_DURATION = (struct.Struct(">I"), struct.Struct(">Q"))


class Box(NamedTuple):
    """A box, by the offsets of its content."""

    kind: bytes
    start: int
    end: int


class VideoTrack(NamedTuple):
    """What a file's header says of its first video track."""

    mirrored: bool
    seconds: float  # that a player shows; infinite if the header does not say


def is_cut_off(stream: BinaryIO, size: int) -> bool:
    """Whether a box of the movie runs past the file's end. Data that some phones append may seem to."""
    return any(box.end > size and box.kind in (b"mdat", b"moov", b"moof") for box in _boxes(stream, 0, size))


def video_track(stream: BinaryIO, size: int) -> VideoTrack:
    """The first video track's mirror flag and duration."""
    whole = Box(b"", 0, size)
    for track in _below(stream, whole, b"moov", b"trak"):
        if _content(stream, track, b"mdia", b"hdlr")[_HANDLER_KIND] == b"vide":
            movie = _content(stream, whole, b"moov", b"mvhd")
            header = _content(stream, track, b"tkhd")
            (timescale,) = struct.unpack_from(">I", movie, _TIMESCALE_AT[movie[0]])
            (duration,) = _DURATION[header[0]].unpack_from(header, _TRACK_DURATION_AT[header[0]])
            a, b, _, c, d = struct.unpack_from(">5i", header, len(header) - _MATRIX_FROM_END)
            return VideoTrack(a * d - b * c < 0, duration / timescale if duration and timescale else math.inf)
    return VideoTrack(False, math.inf)


def set_durations(path: Path, seconds: Sequence[float]) -> None:
    """Give each frame of a file that OpenCV wrote its own duration. OpenCV knows only one steady rate."""
    ticks = [max(1, round(each * TICKS_PER_SECOND)) for each in seconds]
    with path.open("rb+") as stream:
        *_, movie = _boxes(stream, 0, path.stat().st_size)  # It comes last, so no frame moves.
        rebuilt = _retimed(stream, movie, ticks)
        stream.seek(movie.start - _HEADER.size)
        stream.write(rebuilt)
        stream.truncate()


def _retimed(stream: BinaryIO, box: Box, ticks: Sequence[int]) -> bytes:
    if box.kind == b"edts":  # An edit list would cut the track to its former length.
        return b""
    content = bytearray(_content(stream, box))
    if box.kind in _TRACK_CONTAINERS:
        content[:] = b"".join(_retimed(stream, child, ticks) for child in _boxes(stream, box.start, box.end))
    elif box.kind == b"stts":
        runs = [struct.pack(">II", len(list(run)), each) for each, run in itertools.groupby(ticks)]
        content[:] = struct.pack(">II", 0, len(runs)) + b"".join(runs)
    elif box.kind in (b"mvhd", b"mdhd"):
        start = _TIMESCALE_AT[content[0]]
        fields = struct.pack(">I", TICKS_PER_SECOND) + _duration(content[0], ticks)
        content[start : start + len(fields)] = fields
    elif box.kind == b"tkhd":
        start = _TRACK_DURATION_AT[content[0]]
        fields = _duration(content[0], ticks)
        content[start : start + len(fields)] = fields
    return _HEADER.pack(_HEADER.size + len(content), box.kind) + content


def _duration(version: int, ticks: Sequence[int]) -> bytes:
    unknown = 256 ** _DURATION[version].size - 1
    return _DURATION[version].pack(min(sum(ticks), unknown))


def _boxes(stream: BinaryIO, start: int, end: int) -> Iterator[Box]:
    while start + _HEADER.size <= end:
        stream.seek(start)
        size, kind = _HEADER.unpack(stream.read(_HEADER.size))
        if size == 1:
            size = int.from_bytes(stream.read(_LARGE_SIZE.size))
        size = size or end - start
        if size < _HEADER.size:
            return
        yield Box(kind, stream.tell(), start + size)
        start += size


def _below(stream: BinaryIO, box: Box, *kinds: bytes) -> Iterator[Box]:
    if not kinds:
        yield box
        return
    for child in _boxes(stream, box.start, min(box.end, stream.seek(0, io.SEEK_END))):
        if child.kind == kinds[0]:
            yield from _below(stream, child, *kinds[1:])


def _content(stream: BinaryIO, box: Box, *kinds: bytes) -> bytes:
    for found in _below(stream, box, *kinds):
        stream.seek(found.start)
        return stream.read(found.end - found.start)
    return b""
