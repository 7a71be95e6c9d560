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


def test_a_cached_kernel_is_reused_until_another_file_that_it_uses_changes(tmp_path):
    (tmp_path / "helped").mkdir()
    (tmp_path / "helped" / "caller.py").write_text(CALLER)

    def run(scale, shift):
        (tmp_path / "helped" / "helper.py").write_text(HELPER.format(scale=scale, shift=shift))
        program = "from helped.caller import compute; print(compute(1), len(compute.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, text=True).split()

    assert [run(2, 1), run(2, 1), run(2, 4), run(3, 4)] == [["4", "0"], ["4", "1"], ["10", "0"], ["15", "0"]]
