"""What each use of Numba's internals earns: python -m benchmarks.numba_internals

Each job runs in processes of its own, with and without one of them. It needs no data.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import print_table

PICTURES = """
import time, numpy as np, vitrail
from vitrail.drawing import samples
random = np.random.default_rng(0)
scene = samples.clutter(1000, 750)
"""
TIMING = """
job()
times = []
for _ in range(5):
    start = time.process_time()
    job()
    times.append(time.process_time() - start)
print(min(times))
"""
DESCRIBE = """
from vitrail.recognition.features import descriptors, outlines, pyramid
regions = outlines.outlines_of_labels(vitrail.segment(scene, method="felzenszwalb").labels)
regions = regions.take(np.arange(20_000) % len(regions))
octaves = pyramid.pyramid_of(scene)
job = lambda: descriptors.describe(regions, octaves)
"""
PARTITION = """
from vitrail.regions import arcs, greedy
picture = scene.repeat(4, 0).repeat(4, 1) // 2 + random.integers(0, 6, (3000, 4000, 3), np.uint8)
keys = arcs.arc_keys(picture, sigma=0.8, metric="rgb", connectivity=4, mask=None)
job = lambda: greedy.partition(greedy.sort_arcs(keys), k=300, min_size=20)
"""
MATCH = """
graphs = [vitrail.AttributedGraph(8, np.argwhere(np.triu(random.random((8, 8)) < 0.4))) for _ in range(20)]
job = lambda: vitrail.edit_distances(graphs, threads=1)
"""
START = """
import time, numpy as np, vitrail
vitrail.segment(np.zeros((30, 40, 3), np.uint8))
print(time.process_time())
"""
READ_ONLY = "import tempfile; tempfile.TemporaryFile = lambda **_: open('no/such/file')\n"

NO_INSTRUCTIONS = "import sys; sys.modules['vitrail.core.jit.instructions'] = None\n"
NO_GUARD = "import sys; sys.modules['vitrail.core.jit.cache_guard'] = None\n"
COUNTED = "import vitrail.core.jit.decorators as jit; jit._without_reference_counts = dict\n"


def seconds(program, cache):
    env = os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", program], env=env))


def rows(cache):
    for name, title, job, loss in (
        ("Vector instructions", "Describing 20,000 regions", DESCRIBE, NO_INSTRUCTIONS),
        ("Prefetching", "Sorting and partitioning the arcs of 4000x3000 pixels", PARTITION, NO_INSTRUCTIONS),
        ("No reference counts", "400 edit distances", MATCH, COUNTED),
    ):
        usual = seconds(PICTURES + job + TIMING, cache)
        with tempfile.TemporaryDirectory() as empty:
            without = seconds(loss + PICTURES + job + TIMING, empty)
        yield name, title, usual, without, without / usual
    seconds(START, cache)
    usual, without = (seconds(loss + READ_ONLY + START, cache) for loss in ("", NO_GUARD))
    yield "Reading a read-only cache", "Start, and `segment` a small picture", usual, without, without / usual


def main():
    with tempfile.TemporaryDirectory() as cache:
        print_table(["Internal", "Job", "With, s", "Without, s", "Ratio"], rows(cache))


if __name__ == "__main__":
    main()
