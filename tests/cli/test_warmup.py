"""After `vitrail warmup`, nothing is left to compile."""

import subprocess
import sys
from pathlib import Path

TOUR = Path(__file__).parents[1] / "support" / "tour.py"


def test_no_command_or_function_needs_a_kernel_that_warmup_left_out(tmp_path):
    # In a process of its own, where no other test has loaded kernels.
    done = subprocess.run([sys.executable, TOUR], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "find: ready" in done.stdout
