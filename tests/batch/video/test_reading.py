import struct

import cv2
import numpy as np
import pytest
from PIL import Image
from support.batch import fade, video

from vitrail import InputError
from vitrail.batch.inputs import listed, work_items_of
from vitrail.batch.video.reading import Video, is_video, open_video
from vitrail.formats.pictures import encoded

RED_ON_TOP = np.zeros((32, 48, 3), np.uint8)
RED_ON_TOP[:16] = 220, 0, 0
RED_CORNER = RED_ON_TOP * (np.arange(48) < 16)[:, None]
SOUND = 0.002  # seconds in a packet


def element(kind, *parts):
    content = b"".join(part.to_bytes(4) if isinstance(part, int) else part for part in parts)
    return bytes.fromhex(kind) + (1 << 56 | len(content)).to_bytes(8) + content


def jpeg(rgb):
    return encoded(rgb, "JPEG")


def matroska(path, frames, sound=0, details=b""):
    """JPEG packets by their times, beside so many seconds of silence."""
    picture = element("e0", element("b0", 48), element("ba", 32), details)
    audio = element("e1", element("b5", struct.pack(">d", 8000)), element("9f", 1), element("6264", 16))
    tracks = [
        element("ae", element("d7", number), element("83", number), element("86", codec), settings)
        for number, codec, settings in [(1, b"V_MJPEG", picture), (2, b"A_PCM/INT/LIT", audio)][
            : 1 + bool(sound)
        ]
    ]
    packets = [(time, 1, content) for time, content in frames.items()]
    packets += [(time, 2, bytes(32)) for time in np.arange(0, sound, SOUND)]
    clusters = [
        element(
            "1f43b675",
            element("e7", round(1000 * time)),
            element("a3", bytes([0x80 | track, 0, 0, 0x80]), data),
        )
        for time, track, data in sorted(packets)
    ]
    info = element("1549a966", element("2ad7b1", 1_000_000))
    head = element("1a45dfa3", element("4282", b"matroska"))
    path.write_bytes(head + element("18538067", info, element("1654ae6b", *tracks), *clusters))
    return path


def read(path):
    """The frames, and the error that followed them."""
    frames = []
    try:
        for frame in open_video(path).frames():
            frames.append(frame)
    except InputError as error:
        return frames, str(error)
    return frames, None


def test_frames_after_a_bad_packet_are_read_and_the_file_is_named(tmp_path):
    packets = {number / 10: jpeg(RED_ON_TOP) for number in range(20)} | {0.5: b"rubbish" * 50}
    frames, error = read(matroska(tmp_path / "a.mkv", packets))
    assert [frame.time for frame in frames] == [number / 10 for number in range(20) if number != 5]
    assert "a.mkv is damaged: 19 of" in error


@pytest.mark.parametrize(("suffix", "start"), [(".mp4", 0.4), (".mp4", 0.7), (".mkv", 0.4), (".ts", 0.4)])
def test_a_stretch_of_zeros_is_noticed_wherever_it_is(tmp_path, suffix, start):
    path = video(
        tmp_path / f"a{suffix}", np.random.default_rng(0).integers(0, 255, (60, 64, 64, 3), np.uint8)
    )
    content = bytearray(path.read_bytes())
    end = content.rindex(b"moov") - 4 if suffix == ".mp4" else len(content)
    spoilt = slice(int(start * end), int((start + 0.3) * end))
    content[spoilt] = bytes(len(content[spoilt]))
    path.write_bytes(content)
    frames, error = read(path)
    assert 30 < len(frames) < 50
    assert "is damaged" in error


def test_a_long_pause_with_sound_ends_nothing_and_is_no_damage(tmp_path):
    times = [0, 0.1, 0.2, 20, 20.1]
    frames, error = read(matroska(tmp_path / "a.mkv", dict.fromkeys(times, jpeg(RED_ON_TOP)), sound=30))
    assert ([frame.time for frame in frames], error) == (times, None)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda stored: stored.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda stored: stored.swapaxes(0, 1)[::-1, ::-1]),
    ],
)
def test_a_mirrored_video_is_read_as_a_player_shows_it(tmp_path, matrix, shown):
    path = video(tmp_path / "a.mp4", [RED_CORNER])
    content = bytearray(path.read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 20] = struct.pack(">2i4x2i", *(value << 16 for value in matrix))
    path.write_bytes(content)
    (frame,) = Video(path).frames()
    assert np.abs(frame.pixels.astype(int) - shown(RED_CORNER)).mean() < 5


def test_a_mirrored_matroska_file_with_wide_pixels_is_read_as_a_player_shows_it(tmp_path):
    projection = element("7670", element("7671", 0), element("7673", struct.pack(">d", 180)))
    details = element("54b0", 96) + element("54ba", 32) + projection
    (frame,) = Video(matroska(tmp_path / "a.mkv", {0: jpeg(RED_CORNER)}, details=details)).frames()
    assert np.abs(frame.pixels.astype(int) - np.fliplr(RED_CORNER).repeat(2, 1)).mean() < 5


def test_interlaced_video_is_neither_black_nor_combed_and_keeps_its_still_detail(tmp_path):
    luma = np.full((480, 640), 60, np.uint8)
    luma[100:200:2, 100:200] = 200
    luma[101:200:2, 120:220] = 200  # The second field, a moment later.
    luma[401, 300:400] = 200
    header = b"YUV4MPEG2 W640 H480 F30:1 It A1:1 C420jpeg\nFRAME\n"
    (tmp_path / "a.y4m").write_bytes(header + luma.tobytes() + b"\x80" * (luma.size // 2))
    (frame,) = Video(tmp_path / "a.y4m").frames()
    bright = frame.pixels[..., 1] > 128
    assert bright[100:198, 100:200].all()
    assert not bright[100:198, 200:].any()
    assert bright[401, 300:400].all()


def test_a_thermal_video_keeps_its_contrast(tmp_path):
    values = np.tile(np.linspace(7000, 7255, 48).astype("<u2"), (32, 1))
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W48 H32 F9:1 Ip A1:1 Cmono16\nFRAME\n" + values.tobytes())
    (frame,) = Video(tmp_path / "a.y4m").frames()
    assert np.array_equal(frame.pixels[..., 0], values - 7000)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation_is_a_video_and_a_still_is_none(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (8, 8), (level,) * 3) for level in (0, 100, 200))
    first.save(tmp_path / f"still{suffix}")
    first.save(
        tmp_path / f"a{suffix}", save_all=True, append_images=rest, duration=[50, 200, 50], lossless=True
    )
    assert not is_video(tmp_path / f"still{suffix}")
    items = list(work_items_of(str(tmp_path / f"a{suffix}")))
    assert [(item.time, item.picture[0, 0, 0]) for item in items] == [(0, 0), (0.05, 100), (0.25, 200)]


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [(".mxf", "mpg2"), (".vob", "mpg2"), (".asf", "WMV2"), (".flv", "FLV1"), (".m2ts", "mpg2")],
)
def test_a_folder_gives_other_containers_whole_and_most_tell_a_cut(tmp_path, suffix, codec):
    path = tmp_path / f"a{suffix}"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (64, 64))
    for frame in np.random.default_rng(0).integers(0, 255, (20, 64, 64, 3), np.uint8):
        writer.write(frame)
    writer.release()
    assert listed([tmp_path]) == [str(path)]
    frames, error = read(path)
    assert (len(frames), error) == (20, None)
    if suffix not in (".vob", ".asf"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
        assert "is cut off" in read(path)[1]


def test_a_phones_turned_video_is_upright(tmp_path):
    path = video(tmp_path / "a.mp4", [RED_ON_TOP])
    content, one = bytearray(path.read_bytes()), 1 << 16
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = struct.pack(">5i", 0, one, 0, -one, 0)  # a quarter turn clockwise
    path.write_bytes(content)
    (frame,) = Video(path).frames()
    assert frame.pixels.shape == (48, 32, 3)
    assert frame.pixels[24, 28, 0] > 200 > 20 > frame.pixels[24, 4, 0]


@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_a_cut_off_video_gives_its_frames_and_then_an_error(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (40, 64, 64, 3), np.uint8)
    path, frames = video(tmp_path / f"a{suffix}", noise), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"a\{suffix} is cut off"):
        for frame in Video(path).frames():
            frames.append(frame)
    assert 10 < len(frames) <= 21


def test_a_whole_video_that_lasts_longer_than_its_frames_is_no_error(tmp_path):
    path = fade(tmp_path / "a.mkv", 20)
    path.write_bytes(path.read_bytes().replace(struct.pack(">d", 2000), struct.pack(">d", 9000)))
    assert Video(path).length == 90
    assert len(list(Video(path).frames())) == 20


@pytest.mark.parametrize("content", [b"", b"notes" * 99])
def test_what_is_no_video_is_named(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mp4 is not a known video"):
        Video(tmp_path / "a.mp4")
