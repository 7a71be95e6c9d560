"""The boxes of MP4 and QuickTime files, for what OpenCV neither tells nor writes (ISO/IEC 14496-12)."""

import io
import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"mdat", b"wide", b"free", b"skip")
TICKS_PER_SECOND = 10_000  # in the files that we write

_HEADER = struct.Struct(">I4s")  # a box's size and kind
_LARGE_SIZE = struct.Struct(">Q")  # follows where the size is 1
_MATRIX_FROM_END = 44  # bytes, in a track's header
_HANDLER_KIND = slice(8, 12)
_FRAME_SIZES = slice(12, None)
_FIRST_CHUNK = slice(8, 12)
_VERSION_1 = bytes([1, 0, 0, 0])  # of a header, whose times then have 64 bits
_VERSION_1_SHOWN = bytes([1, 0, 0, 3])  # with the flags of a track that is enabled and in the movie
_NO_LANGUAGE = bytes.fromhex("55c40000")  # "und"
_UNIT_MATRIX = (1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
# By a header's version: where the movie's timescale is, and where the track's duration is.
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


class Samples(NamedTuple):
    """Encoded frames."""

    description: bytes  # of their codec and its settings
    frames: list[bytes]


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


def samples_of(stream: BinaryIO) -> Samples:
    """The frames of a file with one track in one chunk, as libavif writes an animation."""
    whole = Box(b"", 0, stream.seek(0, io.SEEK_END))
    (table,) = _below(stream, whole, b"moov", b"trak", b"mdia", b"minf", b"stbl")
    sizes = _content(stream, table, b"stsz")[_FRAME_SIZES]
    description = _content(stream, table, b"stsd")
    stream.seek(int.from_bytes(_content(stream, table, b"stco")[_FIRST_CHUNK]))
    return Samples(description, [stream.read(size) for (size,) in struct.iter_unpack(">I", sizes)])


class Mp4Writer:
    """Writes one video track, in which each frame has its own duration."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._description = b""
        self._sizes: list[int] = []
        self._key_frames: list[int] = []  # from 1
        stream.write(_box(b"ftyp", b"isom", bytes(4), b"isomiso2av01mp41"))
        stream.write(_HEADER.pack(1, b"mdat") + _LARGE_SIZE.pack(0))
        self._start = stream.tell()

    def add(self, samples: Samples) -> None:
        """Append frames that start with a key frame. All must have one description."""
        self._description = samples.description
        self._key_frames.append(len(self._sizes) + 1)
        self._sizes += map(len, samples.frames)
        self._stream.writelines(samples.frames)

    def finish(self, size: tuple[int, int], seconds: Sequence[float]) -> None:
        """Write the header, from the frames' width and height and each one's duration."""
        ticks = [max(1, round(each * TICKS_PER_SECOND)) for each in seconds]
        clock = _VERSION_1 + struct.pack(">16xIQ", TICKS_PER_SECOND, sum(ticks))
        place = struct.pack(">9i2I", *_UNIT_MATRIX, size[0] << 16, size[1] << 16)
        in_this_file = _box(b"dinf", _box(b"dref", _numbers(0, 1), _box(b"url ", _numbers(1))))
        medium = _box(
            b"mdia",
            _box(b"mdhd", clock, _NO_LANGUAGE),
            _box(b"hdlr", bytes(8), b"vide", bytes(13)),
            _box(b"minf", _box(b"vmhd", _numbers(1, 0, 0)), in_this_file, self._table(ticks)),
        )
        track = _box(b"tkhd", _VERSION_1_SHOWN, struct.pack(">16xI4xQ16x", 1, sum(ticks)), place)
        movie = _box(b"mvhd", clock, struct.pack(">IH10x9i24xI", 1 << 16, 1 << 8, *_UNIT_MATRIX, 2))
        self._stream.write(_box(b"moov", movie, _box(b"trak", track, medium)))
        self._stream.seek(self._start - _LARGE_SIZE.size)
        self._stream.write(_LARGE_SIZE.pack(_HEADER.size + _LARGE_SIZE.size + sum(self._sizes)))

    def _table(self, ticks: Sequence[int]) -> bytes:
        """Each frame's duration, size and offset. It is a chunk of its own."""
        runs = [_numbers(len(list(run)), each) for each, run in itertools.groupby(ticks)]
        offsets = list(itertools.accumulate(self._sizes, initial=self._start))[:-1]
        return _box(
            b"stbl",
            _box(b"stsd", self._description),
            _box(b"stts", _numbers(0, len(runs)), *runs),
            _box(b"stss", _numbers(0, len(self._key_frames), *self._key_frames)),
            _box(b"stsc", _numbers(0, 1, 1, 1, 1)),
            _box(b"stsz", _numbers(0, 0, len(self._sizes), *self._sizes)),
            _box(b"co64", _numbers(0, len(offsets)), *map(_LARGE_SIZE.pack, offsets)),
        )


def _box(kind: bytes, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return _HEADER.pack(_HEADER.size + len(content), kind) + content


def _numbers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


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
