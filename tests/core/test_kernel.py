import subprocess
import sys

HELPER = """
from vitrail.core.kernel import inline
SCALE = {scale}

@inline
def shifted(value):
    return value + {shift}
"""
CALLER = """
from helped.helper import SCALE, shifted
from vitrail.core.kernel import kernel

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
    return tuple(map(int, subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder).split()))


def test_a_cached_kernel_is_reused_until_another_file_that_it_uses_changes(tmp_path):
    results = [run(tmp_path, *numbers) for numbers in ((2, 1), (2, 1), (2, 4), (3, 4))]
    assert results == [(4, 0), (4, 1), (10, 0), (15, 0)]


def test_a_cache_that_cannot_be_written_to_is_still_read(tmp_path):
    # Permissions do not bind root, so the file with which Numba probes a folder is refused instead.
    read_only = "import tempfile; tempfile.TemporaryFile = lambda **_: open('no/such/file'); "
    assert [run(tmp_path, 2, 1, first) for first in (read_only, read_only, "", read_only)] == [(4, 0)] * 3 + [
        (4, 1)
    ]
