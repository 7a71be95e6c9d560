import functools

import numpy as np
import pytest
from support.batch import video

from vitrail import Detections, Follower, InputError, Library
from vitrail.drawing import samples
from vitrail.drawing.staged_videos import RATE, STRANGER, staged_video
from vitrail.recognition.geometry import overlaps
from vitrail.recognition.tracking import link


@pytest.fixture(scope="module")
def library():
    return Library(samples.models())


@functools.cache
def staged(script):
    return tuple(zip(*staged_video(script), strict=True))


@pytest.fixture
def from_file(library, tmp_path):
    def followed(pictures, rate=RATE, **options):
        return list(library.find_all(video(tmp_path / "clip.avi", pictures, rate), **options))

    return followed


def live(library, pictures, **options):
    follower = Follower(library, **options)
    return [follower.update(picture, number / RATE) for number, picture in enumerate(pictures)]


def tracks_of(role, results, truths):
    """In each frame that shows all of a sign, the track that has its name and box, or None."""
    return [
        next(
            (item.track for item in found if item.name == sign.name and overlaps(sign.xyxy, item.xyxy) > 0.7),
            None,
        )
        for found, truth in zip(results, truths, strict=True)
        for sign in truth
        if sign.role == role and sign.shown > 0.95
    ]


@pytest.mark.parametrize(
    ("script", "signs"),
    [("fast pan", 2), ("blur", 1), ("occlusion", 1), ("crossing", 2), ("spin", 1), ("cut", 2)],
)
def test_each_sign_has_one_track_and_a_box_whenever_it_is_in_full_view(library, from_file, script, signs):
    pictures, truths = staged(script)
    for results, delay in (from_file(pictures), 0), (live(library, pictures), 2):
        numbers = [set(tracks_of(role, results, truths)[delay:]) for role in range(signs)]
        assert sorted(numbers, key=str) == [{number + 1} for number in range(signs)]
        assert len(link(results)) == signs


def test_a_hidden_sign_has_no_box(from_file):
    pictures, truths = staged("occlusion")
    hidden = [
        len(found) for found, (sign,) in zip(from_file(pictures), truths, strict=True) if not sign.shown
    ]
    assert len(hidden) > 5
    assert not any(hidden)


def test_a_new_sign_is_picked_up_soon_and_one_lucky_frame_starts_nothing(library, from_file):
    pictures, _ = staged("flash")
    assert "voltage" in library.find(pictures[10]).names
    (track,) = link(from_file(pictures))
    assert (track.name, track.first) == ("ahead", 11)
    (track,) = link(live(library, pictures))
    assert track.name == "ahead"
    assert track.first - 11 < RATE / 3


def test_a_look_alike_in_the_place_of_a_sign_is_another_object(from_file):
    tracks = link(from_file(staged("swap")[0][:32]))
    assert [(track.name, track.first, track.last) for track in tracks] == [("30", 0, 15), ("80", 16, 31)]


def test_a_look_alike_outside_the_library_gains_nothing_from_being_followed(library, from_file):
    pictures, truths = staged("look-alike")
    assert truths[0][0].name == STRANGER
    stills = [library.find(picture[:, :200], min_confidence=0).confidence[0] for picture in pictures[::3]]
    results = from_file(pictures, min_confidence=max(0.5, (max(stills) + 1) / 2))
    assert [track.name for track in link(results)] == ["80"]


def test_a_name_firms_up_on_one_track(library):
    """A "30" turns into an "80" so slowly that nothing tells of a new object."""
    pictures, _ = staged("swap")
    shares = np.clip(np.arange(60) / 20 - 0.3, 0, 1)
    results = live(
        library, [((1 - share) * pictures[0] + share * pictures[16]).astype(np.uint8) for share in shares]
    )
    assert (results[3].names, results[-1].names) == (["30"], ["80"])
    assert [track.name for track in link(results)] == ["80"]


@pytest.mark.parametrize(("count", "rate"), [(1, 30), (3, 1)])
def test_a_frame_that_stands_alone_counts_as_a_photo_does(from_file, count, rate):
    results = from_file(staged("flash")[0][:count], rate)
    assert [found.names for found in results] == [["voltage"], [], []][:count]


def test_limits_and_mirror_images_are_followed_as_they_are_found(library):
    pictures = [picture[:, ::-1] for picture in staged("fast pan")[0][:5]]
    options = {"mirror": True, "area": (120, 125, 400, 240)}
    (followed,) = live(library, pictures, **options)[-1]
    (found,) = library.find(pictures[-1], **options)
    assert (followed.name, followed.mirrored) == ("voltage", True)
    assert followed.corners == pytest.approx(found.corners, abs=1)
    assert [len(found) for found in live(library, staged("spin")[0][:25], max_angle=30)][4::20] == [1, 0]


def test_a_crowd_is_followed_alike_on_any_number_of_threads(library):
    pictures = [np.vstack([picture] * 3) for picture in staged("crossing")[0][:5]]
    one, many = (live(library, pictures, threads=threads)[-1] for threads in (1, 3))
    assert len(one) == 6
    assert one.to_dict() == many.to_dict()
    assert [item.track for item in Detections.from_dict(one.to_dict())] == [item.track for item in one]


def test_a_camera_may_reuse_its_array_and_give_no_times(library):
    follower = Follower(library)
    buffer = np.empty_like(staged("spin")[0][0])
    for picture in staged("spin")[0][:4]:
        buffer[:] = picture
        found = follower.update(buffer)
    assert (found.frame, found.names, len(follower.tracks)) == (3, ["window"], 1)
    assert not np.shares_memory(found.picture, buffer)


def test_bad_input_is_refused_and_leaves_no_trace(library):
    with pytest.raises(InputError, match="following needs"):
        Follower(library, min_confidence=0)
    with pytest.raises(InputError, match=r"takes a vitrail\.Library"):
        Follower("models")
    follower = Follower(library)
    picture = staged("spin")[0][0]
    follower.update(picture, 5)
    for time in 5, np.nan, "now":
        with pytest.raises(InputError, match="later than"):
            follower.update(picture, time)
    assert follower.update(picture, 6).frame == 1
