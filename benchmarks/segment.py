"""Segmentation against OpenCV, scikit-image and Higra.

    python -m benchmarks.segment BSDS_FOLDER [quality | higra | speed | large]

The folder holds images/ID.jpg and truth/ID_N.png. Each part takes up to two minutes.
"""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import vitrail
from benchmarks.common import cpu_time, peak_mib, print_table
from benchmarks.measures import segmentation_scores
from benchmarks.peers import segment as peers
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb
from vitrail.core.suffixes import PICTURE_SUFFIXES

QUALITY = ["Method", "Covering", "PRI", "VI", "Regions", "ms"]
HIGRA_LEVELS = (1000, 1500, 2200, 3300, 5000)


def ours(**options):
    return lambda image: vitrail.segment(image, **options).labels


def quality_row(name, results, seconds, truth):
    regions = np.mean([len(np.unique(labels)) for labels in results.values()])
    scores = (f"{score:.3f}" for score in segmentation_scores(results, truth).values())
    return name, *scores, round(regions), round(1000 * seconds / len(results))


def measured(name, method, photos, truth):
    method(next(iter(photos.values())))
    results, seconds = cpu_time(lambda: {key: method(photo) for key, photo in photos.items()})
    return quality_row(name, results, seconds, truth)


def quality(photos, truth):
    energy = partial(ours, method="energy")
    methods = {
        "vitrail, default": ours(),
        "vitrail, default, photos mirrored": lambda image: ours()(image[:, ::-1])[:, ::-1],
        "vitrail, energy": energy(),
        "vitrail, energy, no border removal": energy(border_limit=math.inf),
        "vitrail, energy, temperature 1": energy(temperature=1),
        "vitrail, energy, the paper's threshold of 2, temperature 1": energy(threshold=2, temperature=1),
        "vitrail, felzenszwalb (k 700, min 1000)": ours(method="felzenszwalb", k=700, min_size=1000),
        "OpenCV (k 700, min 1000)": partial(peers.opencv, k=700, min_size=1000),
        "scikit-image (sigma 1, scale 550, min 1000)": partial(
            peers.scikit_image, sigma=1, k=550, min_size=1000
        ),
    }
    print_table(QUALITY, (measured(name, method, photos, truth) for name, method in methods.items()))


def higra(photos, truth):
    cuts, seconds = cpu_time(
        lambda: {key: peers.mumford_shah(photo, HIGRA_LEVELS) for key, photo in photos.items()}
    )
    rows = [measured("vitrail, default", ours(), photos, truth)]
    for place, level in enumerate(HIGRA_LEVELS):
        results = {key: labels[place] for key, labels in cuts.items()}
        rows.append(quality_row(f"Higra, level {level}", results, seconds, truth))
    print_table(QUALITY, rows)


def mosaic(photos, width, height):
    """A large picture with a photo's detail everywhere."""
    tiles = [photo if photo.shape[0] < photo.shape[1] else np.rot90(photo) for photo in photos.values()]
    down = -(-height // tiles[0].shape[0])
    across = -(-width // tiles[0].shape[1])
    rows = [np.hstack([tiles[(y * across + x) % len(tiles)] for x in range(across)]) for y in range(down)]
    return np.vstack(rows)[:height, :width].copy()


def race(name, mine, peer, theirs, image, rounds):
    """Median times of runs in turn, after one to load our kernels. Ours, being short, runs thrice a round."""
    mine(image)
    times = [[cpu_time(method, image)[1] for method in (mine, mine, theirs, mine)] for _ in range(rounds)]
    a = np.median(np.delete(times, 2, axis=1))
    b = np.median(times, axis=0)[2]
    return (
        name,
        f"{image.shape[1]}x{image.shape[0]}",
        f"{1000 * a:.1f}",
        peer,
        f"{1000 * b:.0f}",
        f"{b / a:.1f}",
    )


def races(image, rounds):
    for neighbours, peer, theirs in ((4, "OpenCV", peers.opencv), (8, "scikit-image", peers.scikit_image)):
        mine = ours(method="felzenszwalb", connectivity=neighbours)
        yield race(f"Classic, {neighbours} neighbours", mine, peer, theirs, image, rounds)
    yield race("Default", ours(), "OpenCV", peers.opencv, image, rounds)


def print_races(rows):
    print_table(["Job", "Picture", "vitrail, ms", "Peer", "Peer, ms", "Ratio"], rows)


def speed(photos, _):
    small = mosaic(photos, 481, 321)
    found = vitrail.segment(small, method="felzenszwalb")
    theirs = partial(peers.region_graph, labels=found.labels)
    graphs = race(
        f"Graph of {len(found)} regions", lambda _: found.graph(), "rag_mean_color", theirs, small, 5
    )
    print_races([*races(small, 9), *races(mosaic(photos, 1920, 1080), 5), graphs])


def large(photos, _):
    image = mosaic(photos, 4000, 3000)
    print_races(races(image, 1))
    calls = {
        "Classic, 4 neighbours": "import vitrail; vitrail.segment(x, method='felzenszwalb')",
        "Classic, 8 neighbours": "import vitrail; vitrail.segment(x, method='felzenszwalb', connectivity=8)",
        "Default": "import vitrail; vitrail.segment(x)",
        "OpenCV": "import cv2; cv2.ximgproc.segmentation.createGraphSegmentation(0.8).processImage(x)",
    }
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/picture.npy", image)
        load = f"import numpy; x = numpy.load({path!r}); "
        print_table(
            ["Whole process", "Peak MiB"],
            ((name, round(peak_mib(load + call))) for name, call in calls.items()),
        )


def main():
    parts = {part.__name__: part for part in (quality, higra, speed, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", nargs="?", choices=parts, default="quality")
    arguments = parser.parse_args()
    photos = {path.stem: as_rgb(path) for path in files_in(arguments.folder / "images", PICTURE_SUFFIXES)}
    parts[arguments.part](photos, arguments.folder / "truth")


if __name__ == "__main__":
    main()
