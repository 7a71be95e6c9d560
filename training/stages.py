"""The stages of training. Each leaves files in a folder, and is skipped if they are there."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from training import harvest, trials
from training.verdict import fit_verdict, untuned

LESSONS_PER_FILE = 50
FIRST_PAIR_SEED = 1_000_000  # so that the network's lessons are not those of the perceptrons


class Effort(NamedTuple):
    measure_lessons: int
    perceptron_steps: int
    pair_lessons: int
    network_steps: int


FULL = Effort(600, 8000, 3000, 14000)
QUICK = Effort(100, 1500, 300, 1000)


def _write(path, arrays):
    draft = path.with_suffix(".draft.npz")
    np.savez(draft, **arrays)
    draft.replace(path)


def _harvest_file(function, job):
    path, seeds = job
    rows = [row for seed in seeds for row in function(seed)]
    _write(path, {name: np.concatenate([row[name] for row in rows]) for name in rows[0]})
    print(f"wrote {path.name}", flush=True)


def harvested(folder, name, function, seeds, workers):
    """The rows that a function gives for some seeds, as one table. Files that are there are kept."""
    jobs = [
        (folder / f"{name}-{start}.npz", range(start, start + LESSONS_PER_FILE))
        for start in seeds[::LESSONS_PER_FILE]
    ]
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        list(pool.map(partial(_harvest_file, function), [job for job in jobs if not job[0].exists()]))
    files = [np.load(path) for path, _ in jobs]
    starts = np.cumsum([0] + [len(file["label"]) for file in files])
    table = {key: np.empty((starts[-1], *values.shape[1:]), values.dtype) for key, values in files[0].items()}
    for file, start in zip(files, starts, strict=False):
        for key, values in file.items():
            table[key][start : start + len(values)] = values
    return table


def resumed(path, fit):
    """The arrays in a file, which `fit` makes if it is not there."""
    if not path.exists():
        _write(path, fit())
    return dict(np.load(path))


def perceptrons(folder, effort, workers):
    """Screening and triage."""

    def fit():
        from training.fitting import fit_perceptron

        table = harvested(folder, "measures", harvest.measures_of, range(effort.measure_lessons), workers)
        arrays = {}
        for name in ("screening", "triage"):
            arrays |= fit_perceptron(name, table[name], table["label"], effort.perceptron_steps)
        return arrays

    return resumed(folder / "perceptrons.npz", fit)


def network(folder, effort, workers, earlier):
    """The trunk and the head, on what the earlier stages let through."""

    def fit():
        from training.fitting import fit_network

        seeds = range(FIRST_PAIR_SEED, FIRST_PAIR_SEED + effort.pair_lessons)
        pairs = harvested(folder, "pairs", partial(harvest.pairs_of, arrays=earlier), seeds, workers)
        return fit_network(pairs, effort.network_steps)

    return resumed(folder / "network.npz", fit)


def _try_set(folder, data, arrays, name):
    path = folder / f"trials-{name}.pickle"
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(trials.trials_of(name, data, arrays)))
        draft.replace(path)
        print(f"wrote {path.name}", flush=True)
    return path


def verdict(folder, data, workers, earlier):
    """The last stage. Without data sets, it is fitted on drawn scenes alone."""

    def fit():
        names = trials.NAMES if data else list(trials.DRAWN)
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            paths = list(pool.map(partial(_try_set, folder, data, earlier | untuned()), names))
        return fit_verdict(
            {name: pickle.loads(path.read_bytes()) for name, path in zip(names, paths, strict=True)}
        )

    return resumed(folder / "verdict.npz", fit)


def as_shipped(arrays):
    """The convolutions in half precision, which keeps the file small."""
    return {
        name: values.astype("f2" if name.startswith("trunk") else "f4") for name, values in arrays.items()
    }
