import base64

import numpy as np
import pytest

from vitrail import VitrailError
from vitrail.batch.video.reading import Video
from vitrail.batch.video.writing import MAX_SIDE, RUN_FRAMES, writing_video

RED = np.full((31, 47, 3), (220, 0, 0), np.uint8)
PLAY = """async () => {
  const video = document.querySelector("video");
  video.muted = true;
  video.currentTime = 0;
  await video.play();
  await new Promise((resolve) => video.addEventListener("ended", resolve));
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(video, 0, 0, 1, 1);
  return [video.duration, video.videoWidth, [...context.getImageData(0, 0, 1, 1).data]];
}"""


def written(path, times, frame=RED):
    with writing_video(path) as add:
        for time in times:
            add(frame, time)
    return path


@pytest.mark.parametrize("times", [[0], [0, 0.0083, 0.0167], [0, 2, 4], [0, 0.1, 0.2, 100, 100.1]])
def test_frames_keep_their_times_and_colours_even_at_an_odd_size(tmp_path, times):
    frames = list(Video(written(tmp_path / "é %d.mp4", times)).frames())
    assert [frame.time for frame in frames] == times
    assert frames[-1].pixels[4, 4] == pytest.approx((220, 0, 0), abs=10)


def test_a_long_video_is_whole_and_the_same_on_any_number_of_threads(tmp_path):
    count = 2 * RUN_FRAMES + 1
    for threads in 1, 3:
        with writing_video(tmp_path / f"{threads}.mp4", threads) as add:
            for number in range(count):
                add(np.full((32, 48, 3), 4 * number, np.uint8), number / 25)
    assert (tmp_path / "1.mp4").read_bytes() == (tmp_path / "3.mp4").read_bytes()
    levels = [frame.pixels.mean() for frame in Video(tmp_path / "1.mp4").frames()]
    assert levels == pytest.approx(range(0, 4 * count, 4), abs=5)


def test_a_wide_video_is_scaled_down(tmp_path):
    (frame,) = Video(written(tmp_path / "a.mp4", [0], np.zeros((32, 8400, 3), np.uint8))).frames()
    assert frame.pixels.shape[1] == MAX_SIDE


def test_it_plays_to_its_end_in_a_browser(tmp_path, browser):
    content = written(tmp_path / "a.mp4", [*np.arange(RUN_FRAMES + 5) / 100, 0.69]).read_bytes()
    page = browser.new_page()
    page.set_content(f'<video src="data:video/mp4;base64,{base64.b64encode(content).decode()}"></video>')
    duration, width, colour = page.evaluate(PLAY)
    assert (duration, width) == (pytest.approx(0.7), 48)
    assert colour == pytest.approx([220, 0, 0, 255], abs=25)


def test_a_failure_to_write_is_an_error(tmp_path):
    with pytest.raises(VitrailError, match="could not be written"):
        written(tmp_path / "no/a.mp4", [0])
