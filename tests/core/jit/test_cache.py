import os
import subprocess
import sys

import pytest

HELPER = """
from vitrail.core.jit.decorators import inline
SCALE = {scale}

@inline
def shifted(value):
    return value + {shift}
"""
CALLER = """
from helped.helper import SCALE, shifted
from vitrail.core.jit.decorators import kernel

@kernel
def compute(value):
    return SCALE * shifted(value)
"""


def run(folder, scale, shift, first=""):
    """The kernel's result in a new process, and whether it came from the cache."""
    (folder / "helped").mkdir(exist_ok=True)
    (folder / "helped" / "caller.py").write_text(CALLER)
    (folder / "helped" / "helper.py").write_text(HELPER.format(scale=scale, shift=shift))
    program = first + "from helped.caller import compute; print(compute(1), len(compute.stats.cache_hits))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels"), "XDG_CACHE_HOME": str(folder / "home")}
    printed = subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder, env=env)
    return tuple(map(int, printed.split()))


def test_a_cached_kernel_is_reused_until_another_file_that_it_uses_changes(tmp_path):
    results = [run(tmp_path, *numbers) for numbers in ((2, 1), (2, 1), (2, 4), (3, 4))]
    assert results == [(4, 0), (4, 1), (10, 0), (15, 0)]


def test_only_the_current_code_is_kept(tmp_path):
    for shift in 1, 2:
        run(tmp_path, 2, shift)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_a_full_or_read_only_disk_is_still_read(tmp_path):
    full = "import os; os.replace = lambda *_: open('no/such/file'); "
    read_only = "import tempfile; tempfile.TemporaryFile = lambda **_: open('no/such/file'); "
    results = [run(tmp_path, 2, 1, first) for first in (full, read_only, "", full, read_only)]
    assert results == [(4, 0)] * 3 + [(4, 1)] * 2


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
def test_a_cut_off_file_is_compiled_again(tmp_path, pattern):
    run(tmp_path, 2, 1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:99])
    assert [run(tmp_path, 2, 1), run(tmp_path, 2, 1)] == [(4, 0), (4, 1)]


def test_each_signature_has_a_file_of_its_own(tmp_path):
    other = "from helped.caller import compute; assert compute(0.5) == 3; "
    assert [run(tmp_path, 2, 1, first) for first in ("", other, other)] == [(4, 0), (4, 1), (4, 2)]


def test_code_from_before_an_upgrade_is_not_kept_under_the_new_name(tmp_path):
    upgraded = HELPER.format(scale=2, shift=4)
    upgrade = f"import helped.caller, pathlib; pathlib.Path('helped/helper.py').write_text({upgraded!r}); "
    assert [run(tmp_path, 2, 1, upgrade), run(tmp_path, 2, 4)] == [(4, 0), (10, 0)]


def test_an_entry_that_holds_the_code_of_another_signature_is_not_run(tmp_path):
    run(tmp_path, 2, 1, "from helped.caller import compute; compute(0.5); ")
    for_floats, for_integers = sorted(tmp_path.rglob("*.nbc"))
    for_integers.write_bytes(for_floats.read_bytes())
    assert [run(tmp_path, 2, 1), run(tmp_path, 2, 1)] == [(4, 0), (4, 1)]


def test_the_cache_stays_fresh_with_a_numba_that_lacks_the_internals(tmp_path):
    lost = "import numba.core.caching as internals; del internals.CompileResultCacheImpl; "
    results = [run(tmp_path, 2, shift, lost) for shift in (1, 1, 4)]
    assert results == [(4, 0), (4, 1), (10, 0)]
    assert len(list(tmp_path.rglob("*.nbc"))) == 2  # The guard would have deleted one.
