"""Disparity and grouping, beside their peers.

    python -m benchmarks.depth DATA_FOLDER [stereo] [rgbd] [rendered] [scaling]

DATA_FOLDER holds `stereo/dev/<scene>/` and `rgbd/dev/<scene>/`.
"""

import json
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import vitrail
from benchmarks.common import cpu_time, print_table
from benchmarks.measures import bad_pixels, object_overlap
from benchmarks.peers.depth import plane_and_clusters, sgbm
from vitrail.depth.rendering import render
from vitrail.depth.stereo.disparity import match_stereo

SEEDS = range(1000, 1010)


def stereo_scenes(folder):
    """Yield left, right (RGB), the disparity range and the true disparity."""
    for scene in sorted(folder.iterdir()):
        info = json.loads((scene / "info.json").read_text())
        left, right, truth = (
            np.asarray(Image.open(scene / name)) for name in ("left.png", "right.png", info["disparity_file"])
        )
        yield left, right, (info["max_disparity"] // 16 + 1) * 16, truth / info["scale"]


def rgbd_scenes(folder):
    """Yield colour, depth in metres, the intrinsics and the true objects."""
    for scene in sorted(folder.iterdir()):
        camera = json.loads((scene / "camera.json").read_text())
        colour, depth, truth = (
            np.asarray(Image.open(scene / name)) for name in ("colour.jpg", "depth.png", "objects.png")
        )
        yield (
            colour,
            (depth / 1000).astype(np.float32),
            {key: camera[key] for key in ("fx", "fy", "cx", "cy")},
            truth,
        )


def compare(methods, scenes, measure):
    """(methods, scenes, 2): score and milliseconds, with the methods taking turns after one warm-up."""
    for method in methods.values():
        method(*scenes[0][:-1])
    results = np.empty((len(methods), len(scenes), 2))
    for column, (*inputs, truth) in enumerate(scenes):
        for row, method in enumerate(methods.values()):
            result, seconds = cpu_time(method, *inputs)
            results[row, column] = measure(result, truth), 1000 * seconds
    return results


def stereo(data):
    scenes = list(stereo_scenes(data / "stereo/dev"))
    methods = {
        "OpenCV SGBM, filled": sgbm,
        "vitrail": vitrail.disparity,
        "vitrail, no range given": lambda left, right, _: vitrail.disparity(left, right),
    }
    rng = np.random.default_rng(0)

    def noisy(picture):
        return (picture + rng.normal(0, 6, picture.shape)).clip(0, 255).astype(np.uint8)

    def darker(picture):
        return (255 * (picture / 255) ** 1.3 * np.linspace(0.65, 0.95, picture.shape[1])[:, None]).astype(
            np.uint8
        )

    versions = [
        scenes * 3,
        [(noisy(left), noisy(right), *rest) for left, right, *rest in scenes],
        [(left, darker(right), *rest) for left, right, *rest in scenes],
    ]
    plain, noise, dark = (compare(methods, version, bad_pixels).mean(axis=1) for version in versions)
    columns = methods, plain[:, 0], plain[:, 1], plain[:, 1] / plain[0, 1], noise[:, 0], dark[:, 0]
    print_table(
        ["Stereo", "Bad-2 %", "ms", "Time / peer's", "With noise", "Right picture darker"],
        zip(*columns, strict=True),
    )


def rgbd(data):
    folder = data / "rgbd/dev"
    scenes = list(rgbd_scenes(folder))
    cluttered = [scene.name.startswith("test") for scene in sorted(folder.iterdir())]

    def ours(method):
        return lambda colour, depth, camera: (
            vitrail.group(colour, depth, vitrail.Camera(**camera), method=method).labels
        )

    def paper_without_table(colour, depth, camera):
        return ours("paper")(colour, depth * (plane_and_clusters(depth, camera) > 0), camera)

    methods = {
        "RANSAC plane, then clusters": lambda _, depth, camera: plane_and_clusters(depth, camera),
        "vitrail": ours("convex"),
        "The paper's steps alone": ours("paper"),
        "The paper's steps, after the peer has removed the table": paper_without_table,
    }
    scores, times = compare(methods, scenes, object_overlap).transpose(2, 0, 1)
    times = times.mean(axis=1)
    columns = methods, scores.mean(axis=1), scores[:, cluttered].mean(axis=1), times, times / times[0]
    print_table(["RGB-D", "Overlap F", "Cluttered scenes", "ms", "Time / peer's"], zip(*columns, strict=True))


def rendered(_):
    def scores(scene):
        camera = scene.camera
        match = match_stereo(scene.left, scene.right, camera=camera)
        depths = match.depth(measured_only=True), match.depth()
        results = [vitrail.group(scene.left, depth, camera).labels for depth in depths]
        results.append(vitrail.group(scene.left, depths[0], camera, method="paper").labels)
        depth = np.nan_to_num(camera.depth(sgbm(scene.left, scene.right, 96)))
        results.append(plane_and_clusters(depth, vars(camera)))
        return [object_overlap(labels, scene.objects + 1) for labels in results]

    rows = (
        [name, noise, *np.mean([scores(render(seed, table=table, noise=noise)) for seed in SEEDS], axis=0)]
        for name, table in (("On a table", True), ("No table", False))
        for noise in (3, 8)
    )
    print_table(
        ["Rendered pairs", "Noise", "vitrail", "From dense depth", "The paper's steps", "Both peers"], rows
    )


def scaling(_):
    def row(size):
        scene = render(SEEDS[0], size=size)
        depth = scene.depth + np.random.default_rng(0).normal(0, 0.002, scene.depth.shape).astype(np.float32)
        cells = [
            "{}x{}".format(*size),
            object_overlap(vitrail.group(scene.left, depth, scene.camera).labels, scene.objects + 1),
        ]
        for call, inputs in ((vitrail.group, (depth, scene.camera)), (vitrail.disparity, (scene.right,))):
            seconds = min(cpu_time(call, scene.left, *inputs)[1] for _ in range(3))
            tracemalloc.start()
            call(scene.left, *inputs)
            cells += [round(1000 * seconds), round(tracemalloc.get_traced_memory()[1] / 2**20)]
            tracemalloc.stop()
        return cells

    header = ["Size", "`group`: F", "ms", "Peak MiB of arrays", "`disparity`: ms", "Peak MiB of arrays"]
    print_table(header, map(row, [(640, 480), (2024, 1518)]))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {part.__name__: part for part in (stereo, rgbd, rendered, scaling)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
