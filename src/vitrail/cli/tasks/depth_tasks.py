"""The work of `vitrail stereo` and `vitrail group` on one frame."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.batch.hashes import content_hash
from vitrail.batch.inputs import WorkItem
from vitrail.batch.resuming import Product
from vitrail.cli.run.job import contents_of
from vitrail.cli.run.recordings import frame_of
from vitrail.core.files import write_json
from vitrail.depth.objects.group import group
from vitrail.depth.objects.scene import Scene
from vitrail.depth.stereo.disparity import StereoMatch
from vitrail.drawing.depth import draw_nearness
from vitrail.formats.graphs.graph_files import write_graphs
from vitrail.formats.maps import write_map
from vitrail.formats.pictures import save_picture
from vitrail.formats.ply import write_ply
from vitrail.robot.recordings.frames import Rgbd

RANGE_QUANTILES = (0.002, 0.998)  # of the disparities that are printed as the least and the greatest


@dataclass(frozen=True)
class StereoTask:
    """Makes a pair's disparity and, if the camera has a baseline, its depth and its points."""

    clouds: bool

    def recipe(self) -> object:
        """Everything that the product depends on, but the frame."""
        return "stereo", self.clouds

    def __call__(self, item: WorkItem) -> Product:
        match = frame_of(item).match()
        with tempfile.TemporaryDirectory() as scratch:
            _write_match(match, Path(scratch, item.stem), self.clouds)
            files = contents_of(Path(scratch))
        return Product(
            {"measured": round(float(match.measured.mean()), 4), "summary": _about_match(match)}, files
        )


@dataclass(frozen=True)
class GroupTask:
    """Makes a frame's objects, as a picture, labels, points, graphs and JSON."""

    options: dict[str, Any]  # of `group`
    regions: Path | None  # absolute, for the workers of a cluster
    clouds: bool

    def recipe(self) -> object:
        """Everything that the product depends on, but the frame."""
        return "group", self.options, self.regions and content_hash(self.regions), self.clouds

    def __call__(self, item: WorkItem) -> Product:
        frame = frame_of(item)
        match = frame.match(needs_depth=True) if frame.is_stereo else None
        rgbd = Rgbd.of_match(match) if match else frame.rgbd()
        scene = group(*rgbd, depth_unit="m", regions=self.regions, **self.options)
        with tempfile.TemporaryDirectory() as scratch:
            if match:
                _write_match(match, Path(scratch, item.stem), self.clouds)
            _write_scene(scene, Path(scratch, item.stem), self.clouds)
            files = contents_of(Path(scratch))
        record = scene.to_dict()
        for found in record["objects"]:
            del found["graph"]
        return Product(
            record | {"summary": _about_scene(scene) + (_about_match(match) if match else [])}, files
        )


def _write_match(match: StereoMatch, stem: Path, clouds: bool) -> None:
    camera = match.camera
    write_map(f"{stem}.disparity.npy", match.disparity)
    save_picture(f"{stem}.disparity.png", draw_nearness(np.where(match.covered, match.disparity, np.nan)))
    save_picture(f"{stem}.measured.png", match.measured * np.uint8(255))
    if camera and camera.views:
        save_picture(f"{stem}.rectified.png", match.left)
    if camera and camera.baseline:
        depth = match.depth()
        known = np.isfinite(depth)
        write_map(f"{stem}.depth.npy", depth)
        if clouds:
            write_ply(f"{stem}.cloud.ply", camera.points(depth, known), match.left[known])


def _write_scene(scene: Scene, stem: Path, clouds: bool) -> None:
    save_picture(f"{stem}.objects.png", scene.picture())
    write_map(f"{stem}.objects.npy", scene.labels)
    write_graphs(f"{stem}.objects.graphml", [item.graph for item in scene.objects])
    write_json(f"{stem}.objects.json", scene.to_dict())
    if clouds:
        known = np.isfinite(scene.depth)
        points = scene.camera.points(scene.depth, known)
        write_ply(f"{stem}.objects.ply", points, scene.colour[known], scene.labels[known])


def _about_match(match: StereoMatch) -> list[str]:
    camera = match.camera
    low, high = np.quantile(match.disparity[match.covered], RANGE_QUANTILES)
    lines = [
        f"Disparity from {low:.1f} to {high:.1f} px, measured at {match.measured.mean():.0%} of the pixels."
    ]
    if camera and camera.baseline:
        far, near = np.nan_to_num(camera.depth([low, high]), nan=np.inf)
        lines.append(
            f"Depth from {near:.2f} to {far:.2f} m, with a baseline of {camera.baseline * 1000:.1f} mm."
        )
    elif camera:
        lines.append(f"No depth: {camera.source} gives no baseline.")
    return lines


def _about_scene(scene: Scene) -> list[str]:
    lines = [f"Objects: {len(scene.objects)}. Supporting planes: {len(scene.planes)}."]
    if scene.objects:
        lines.append(f"{'object':>6}  {'position (m)':^23}  {'extent (m)':^20}  surfaces")
    for item in scene.objects:
        position = " ".join(f"{x:7.3f}" for x in item.position)
        extent = " ".join(f"{x:6.3f}" for x in item.extent)
        lines.append(f"{item.label:6}  {position}  {extent}  {item.graph.vertex_count:8}")
    return lines
