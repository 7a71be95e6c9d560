"""What a video's container tells, and OpenCV does not: whether it is whole, and whether it is mirrored.

FFmpeg ends quietly at a cut, and skips quietly over a broken stretch. A container is a chain of parts that
state their lengths, so following the chain finds both.
"""

import math
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from vitrail.batch.video import mp4

CUT_OFF = "is cut off"
DAMAGED = "is damaged"

_EBML = bytes.fromhex("1a45dfa3")
_EBML_SEGMENT = 0x18538067
_EBML_CLUSTER = 0x1F43B675
_EBML_PROJECTION_PATH = (0x1654AE6B, 0xAE, 0xE0, 0x7670)  # Tracks, TrackEntry, Video, Projection
_EBML_YAW = 0x7673  # degrees; half a turn is a mirror image
_EBML_MAX_BYTES = 8
_MXF_KEY = bytes.fromhex("060e2b34")
_MXF_KEY_BYTES = 16
_BER_LONG_FORM = 0x80
_FLV_FIRST_TAG = 13
_FLV_TAG_OVERHEAD = 15  # its header, and the size that follows it
_TS_SYNC = 0x47
_TS_LAYOUTS = ((188, 0), (192, 4), (204, 0))  # a packet's bytes, and where its sync byte is
_TS_PROBED_PACKETS = 5
_TS_PACKETS_AT_ONCE = 1 << 14
_RIFF_OPEN_ENDED = (0, 0xFFFFFFFF)  # sizes in a file that was written to a pipe


class Container(NamedTuple):
    """What is known of a video file without decoding it."""

    fault: str | None = None  # CUT_OFF or DAMAGED
    mirrored: bool = False
    seconds: float = math.inf  # that a player shows of the video track


def inspect(path: Path) -> Container:
    """Follow a file's structure to its end. One of a kind that cannot tell counts as whole."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(_TS_PROBED_PACKETS * max(_TS_LAYOUTS)[0])
        try:
            return _inspected(stream, head, size)
        except (IndexError, struct.error):
            return Container(DAMAGED)


def _inspected(stream: BinaryIO, head: bytes, size: int) -> Container:
    if head[4:8] in mp4.FIRST_BOXES:
        return Container(CUT_OFF if mp4.is_cut_off(stream, size) else None, *mp4.video_track(stream, size))
    if head.startswith(_EBML):
        return _matroska(stream, size)
    for mark, end_of in (b"RIFF", _riff_end), (b"FLV", _flv_end), (_MXF_KEY, _mxf_end):
        if head.startswith(mark):
            return Container(CUT_OFF if end_of(stream, size) > size else None)
    for packet, sync in _TS_LAYOUTS:
        if head[sync::packet].startswith(bytes([_TS_SYNC]) * _TS_PROBED_PACKETS):
            return Container(_transport_stream(stream, size, packet, sync))
    return Container()


def _matroska(stream: BinaryIO, size: int) -> Container:
    """A live recording states no size for its segment and clusters, so those are entered, not skipped."""
    mirrored = False
    end = size
    position = 0
    while position < end:
        stream.seek(position)
        kind, kind_bytes = _ebml_number(stream)
        marked, length_bytes = _ebml_number(stream)
        if max(kind_bytes, length_bytes) > _EBML_MAX_BYTES:
            return Container(CUT_OFF if stream.tell() >= size else DAMAGED, mirrored)
        unknown = (1 << 7 * length_bytes) - 1
        length = marked & unknown
        position += kind_bytes + length_bytes
        if length != unknown and position + length > size:
            return Container(CUT_OFF, mirrored)
        if kind == _EBML_SEGMENT and length not in (0, unknown):
            end = position + length
        if kind == _EBML_YAW and length in (4, 8):
            mirrored = abs(struct.unpack(">f" if length == 4 else ">d", stream.read(length))[0]) == 180
        if kind not in (_EBML_SEGMENT, _EBML_CLUSTER, *_EBML_PROJECTION_PATH):
            position += length
    return Container(None, mirrored)


def _ebml_number(stream: BinaryIO) -> tuple[int, int]:
    """A number with its marker bit, and how many bytes it has, which its leading zeros say."""
    first = stream.read(1)
    length = _EBML_MAX_BYTES + 1 - int.from_bytes(first).bit_length()
    return int.from_bytes(first + stream.read(length - 1)), length


def _riff_end(stream: BinaryIO, size: int) -> int:
    position = 0
    while position < size:
        stream.seek(position)
        mark = stream.read(4)
        length = int.from_bytes(stream.read(4), "little")
        if mark != b"RIFF" or length in _RIFF_OPEN_ENDED:
            break
        position = stream.tell() + length
    return position


def _flv_end(stream: BinaryIO, size: int) -> int:
    position = _FLV_FIRST_TAG
    while position < size:
        stream.seek(position + 1)
        length = int.from_bytes(stream.read(3))
        if not length:  # padding
            break
        position += _FLV_TAG_OVERHEAD + length
    return position


def _mxf_end(stream: BinaryIO, size: int) -> int:
    position = 0
    while position < size:
        stream.seek(position)
        if not stream.read(_MXF_KEY_BYTES).startswith(_MXF_KEY):
            break
        length = int.from_bytes(stream.read(1))
        if length & _BER_LONG_FORM:
            length = int.from_bytes(stream.read(length - _BER_LONG_FORM))
        position = stream.tell() + length
    return position


def _transport_stream(stream: BinaryIO, size: int, packet: int, sync: int) -> str | None:
    stream.seek(0)
    while block := stream.read(packet * _TS_PACKETS_AT_ONCE):
        if (np.frombuffer(block, np.uint8)[sync::packet] != _TS_SYNC).any():
            return DAMAGED
    return CUT_OFF if size % packet else None
