"""Timing, peak memory and tables, for every benchmark."""

import subprocess
import sys
import time
from pathlib import Path


def cpu_time(function, *arguments, **options):
    """Call a function. Returns its result and the CPU seconds that it took."""
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def peak_mib(program):
    """The peak resident memory of a Python program run in a process of its own (Linux)."""
    report = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line))"
    done = subprocess.run(
        [sys.executable, "-c", program + report], capture_output=True, text=True, check=True
    )
    return int(done.stdout.split()[-2]) / 1024


def own_peak_mib():
    """The peak resident memory of this process (Linux)."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is known."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
