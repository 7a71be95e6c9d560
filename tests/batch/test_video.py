import struct

import numpy as np
import pytest
from support.batch import fade, video

from vitrail import InputError, VitrailError
from vitrail.batch.video import Video, writing_video

RED_ON_TOP = np.zeros((32, 48, 3), np.uint8)
RED_ON_TOP[:16] = 220, 0, 0


def test_what_is_written_is_read_in_rgb_even_at_an_odd_size(tmp_path):
    with writing_video(tmp_path / "é %d.mp4", 12.5) as add:
        for _ in range(5):
            add(RED_ON_TOP[:31, :47])
    clip = Video(tmp_path / "é %d.mp4")
    frames = list(clip.frames())
    assert (clip.rate, clip.length, frames[-1].number, frames[-1].time) == (12.5, 5, 4, 0.32)
    assert frames[-1].pixels[4, 4] == pytest.approx((220, 0, 0), abs=10)


@pytest.mark.parametrize(("rate", "width"), [(119.877, 48), (211.222, 48), (0.5, 48), (25, 8400)])
def test_any_rate_and_width_can_be_written(tmp_path, rate, width):
    with writing_video(tmp_path / "a.mp4", rate) as add:
        for _ in range(3):
            add(np.zeros((32, width, 3), np.uint8))
    clip = Video(tmp_path / "a.mp4")
    assert (clip.rate, len(list(clip.frames()))) == (pytest.approx(rate, rel=1e-3), 3)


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


def test_a_failure_to_write_is_an_error(tmp_path):
    with (
        pytest.raises(VitrailError, match="could not be written"),
        writing_video(tmp_path / "no/a.mp4", 9) as add,
    ):
        add(RED_ON_TOP)
