"""Fit every learned score of the recogniser, and write the weights that ship. See docs/training.md."""

import argparse
import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # so that a run repeats exactly

SHIPPED = Path(__file__).parent.parent / "src/vitrail/recognition/verify/weights.npz"
MAX_BYTES = 500_000


def main():
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="where the stages keep their files; a run goes on from them"
    )
    parser.add_argument("--data", type=Path, help="the folder of the benchmark sets, for the last stage")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work, for experiments")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="processes that draw and search")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="the weights file")
    given = parser.parse_args()

    import numpy as np

    from training import stages

    effort = stages.QUICK if given.quick else stages.FULL
    folder = given.folder / ("quick" if given.quick else "full")
    folder.mkdir(parents=True, exist_ok=True)
    arrays = stages.perceptrons(folder, effort, given.workers)
    arrays = stages.as_shipped(arrays | stages.network(folder, effort, given.workers, arrays))
    arrays = stages.as_shipped(arrays | stages.verdict(folder, given.data, given.workers, arrays))
    np.savez_compressed(given.out, **arrays)
    size = given.out.stat().st_size
    print(f"wrote {given.out}: {size:,} bytes")
    if size > MAX_BYTES:
        raise SystemExit(f"that is more than the limit of {MAX_BYTES:,}")


if __name__ == "__main__":
    main()
