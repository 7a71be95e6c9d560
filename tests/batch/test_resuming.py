import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.batch import Brightness, contents, fade, greys, noted, python, saved, wait_for

from vitrail.batch import inputs, resuming
from vitrail.batch.output.folder import output_folder
from vitrail.batch.output.journal import JOURNAL
from vitrail.batch.resuming import Batch
from vitrail.core.errors import VitrailError

PROGRAM = """
import sys
from pathlib import Path
from support.batch import Brightness
from vitrail.batch.output.folder import output_folder
from vitrail.batch.resuming import Batch

out, log, limit, *files = sys.argv[1:]
if int(limit):
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit),) * 2)
with output_folder(Path(out)) as folder, folder.writing("all.txt") as draft, draft.open("w") as stream:
    for outcome in Batch("test", Brightness(Path(log), pause=0.02), "", folder, jobs=2).run(files):
        print(outcome.value, file=stream)
"""


def batch(out, files, recipe="", stride=1, **task):
    with output_folder(out) as folder:
        return list(Batch("test", Brightness(**task), recipe, folder, stride).run(list(map(str, files))))


def reused(outcomes):
    return [outcome.reused for outcome in outcomes]


def test_only_what_changed_is_done_again(tmp_path):
    files, out = greys(tmp_path / "in", 4), tmp_path / "out"
    assert not any(reused(batch(out, files[:3])))
    saved(Path(files[0]), np.full((8, 8), 99, np.uint8))
    (out / "001.txt").unlink()
    again = batch(out, files)
    assert reused(again) == [False, False, True, False]
    assert [outcome.value["level"] for outcome in again] == [99, 1, 2, 3]
    assert contents(out) == {"000.txt": b"99", "001.txt": b"1", "002.txt": b"2", "003.txt": b"3"}


def test_another_recipe_or_version_reuses_nothing(tmp_path, monkeypatch):
    files, out = greys(tmp_path / "in", 2), tmp_path / "out"
    for recipe in "aba":
        assert not any(reused(batch(out, files, recipe, text=recipe.encode())))
        assert (out / "001.txt").read_text() == f"{recipe}1"
    assert all(reused(batch(out, files, "a")))
    monkeypatch.setattr(resuming, "code_hash", lambda: "the next version")
    assert not any(reused(batch(out, files, "a")))


def test_a_video_goes_on_at_its_frame_and_is_not_decoded_once_done(tmp_path, monkeypatch):
    clip, out = fade(tmp_path / "clip.avi", 6), tmp_path / "out"
    batch(out, [clip], stride=2)
    first = batch(out, [clip])
    assert reused(first) == [True, False] * 3
    monkeypatch.delattr(inputs, "open_video")
    again = batch(out, [clip])
    assert [(item.item.origin, item.value) for item in again] == [
        (item.item.origin, item.value) for item in first
    ]


def test_a_bad_file_fails_alone_and_every_time(tmp_path):
    files = greys(tmp_path / "in", 3)
    Path(files[1]).write_text("notes")
    for _ in range(2):
        errors = [outcome.error for outcome in batch(tmp_path / "out", files)]
        assert errors[0] is errors[2] is None
        assert "001.png" in str(errors[1])


def test_inputs_with_one_name_keep_their_own_files_across_runs(tmp_path):
    names = ["x/a.png", "y/a.png", "y/A.bmp", "z/y/a.png", "x/a-y.png", "c-000000.png", "é" * 125 + ".png"]
    files = [saved(tmp_path / name, np.full((4, 4), 1 + n, np.uint8)) for n, name in enumerate(names)]
    batch(tmp_path / "out", files[1:])
    batch(tmp_path / "out", [files[0], fade(tmp_path / "c.avi", 1)])
    written = contents(tmp_path / "out")
    assert sorted(map(int, written.values())) == list(range(8))
    assert len({name.casefold() for name in written}) == 8


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    files = greys(tmp_path, 2)
    (tmp_path / "000.txt").write_text("mine")
    outcomes = batch(tmp_path, files)
    assert "000.txt exists" in str(outcomes[0].error)
    assert [(tmp_path / name).read_text() for name in ("000.txt", "001.txt")] == ["mine", "1"]


def test_a_result_that_was_corrected_by_hand_is_kept(tmp_path):
    files, out = greys(tmp_path / "in", 1), tmp_path / "out"
    batch(out, files)
    (out / "000.txt").write_text("corrected")
    batch(out, files)
    assert contents(out) == {"000.txt": b"corrected"}
    batch(out, files, "other options")
    assert (out / "000.txt").read_text() == "0"
    assert [path.read_text() for path in (out / "edited").iterdir()] == ["corrected"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with output_folder(tmp_path), pytest.raises(VitrailError, match="another vitrail"):
        batch(tmp_path, [])


def test_a_damaged_journal_is_named(tmp_path):
    (tmp_path / JOURNAL).write_bytes(b"x" * 5000)
    with pytest.raises(VitrailError, match=JOURNAL):
        batch(tmp_path, [])


@pytest.mark.parametrize("mishap", ["kill", "full disk"])
def test_a_stopped_batch_loses_nothing_and_doubles_nothing(tmp_path, mishap):
    if mishap == "full disk" and sys.platform == "win32":
        pytest.skip("needs a limit on the size of files")
    files, out = greys(tmp_path / "in", 60), tmp_path / "out"

    def start(log, files, limit=0):
        return python(["-c", PROGRAM], out, tmp_path / log, limit, *files, stderr=subprocess.PIPE)

    with start("earlier", files[:2]) as process:
        assert process.wait() == 0
    earlier = (out / "all.txt").read_text()
    with start("stopped", files, 400_000 * (mishap == "full disk")) as process:
        if mishap == "kill":
            wait_for((out / "010.txt").exists)
            process.kill()
        else:
            assert "check the disk" in process.stderr.read()
    assert process.returncode != 0
    assert (out / "all.txt").read_text() == earlier
    done = len(list(out.glob("0*.txt")))
    with start("resumed", files) as process:
        assert process.wait() == 0
    assert done > 2
    assert len(noted(tmp_path / "resumed")) in (60 - done, 61 - done)
    whole = {f"{n:03}.txt": b"%d" % n for n in range(60)}
    assert contents(out) == whole | {"all.txt": "".join(f"{{'level': {n}}}\n" for n in range(60)).encode()}
