"""What `vitrail stereo`, `vitrail group` and the stereo demo write and print."""

from pathlib import Path

import numpy as np

from vitrail.core.errors import InputError
from vitrail.core.files import write_json
from vitrail.depth.camera import METRES, metres_in
from vitrail.depth.objects.scene import Scene
from vitrail.depth.stereo.disparity import StereoMatch
from vitrail.drawing.depth import draw_nearness
from vitrail.formats.graphs.graph_files import write_graphs
from vitrail.formats.maps import write_map
from vitrail.formats.pictures import save_picture
from vitrail.formats.ply import write_ply

MATCH_FILES = "disparity.npy", "disparity.png", "measured.png", "rectified.png", "depth.npy", "cloud.ply"
SCENE_FILES = "objects.png", "objects.npy", "objects.ply", "objects.graphml", "objects.json"


def unit_in(text: str | None) -> float | None:
    """The metres in a unit that was typed as a name or a number."""
    if text is None:
        return None
    try:
        return metres_in(METRES.get(text) or float(text))
    except ValueError as error:
        raise InputError(f"a unit is m, cm, mm or a positive number of metres, not {text!r}") from error


def targets(scratch: Path, stem: str) -> dict[str, Path]:
    """The path of each file that may be written, by its ending."""
    return {ending: scratch / f"{stem}.{ending}" for ending in (*MATCH_FILES, *SCENE_FILES)}


def write_match(match: StereoMatch, paths: dict[str, Path]) -> None:
    """Write the disparity and, if the camera has a baseline, the depth and the points."""
    camera = match.camera
    write_map(paths["disparity.npy"], match.disparity)
    save_picture(paths["disparity.png"], draw_nearness(np.where(match.covered, match.disparity, np.nan)))
    save_picture(paths["measured.png"], match.measured * np.uint8(255))
    if camera and camera.views:
        save_picture(paths["rectified.png"], match.left)
    low, high = np.quantile(match.disparity[match.covered], [0.002, 0.998])
    print(
        f"Disparity from {low:.1f} to {high:.1f} px, measured at {match.measured.mean():.0%} of the pixels."
    )
    if camera and camera.baseline:
        depth = match.depth()
        known = np.isfinite(depth)
        write_map(paths["depth.npy"], depth)
        write_ply(paths["cloud.ply"], camera.points(depth, known), match.left[known])
        far, near = np.nan_to_num(camera.depth([low, high]), nan=np.inf)
        print(f"Depth from {near:.2f} to {far:.2f} m, with a baseline of {camera.baseline * 1000:.1f} mm.")
    elif camera:
        print(f"No depth: {camera.source} gives no baseline.")


def write_scene(scene: Scene, paths: dict[str, Path]) -> None:
    """Write the objects as a picture, labels, points, graphs and JSON, and list them."""
    known = np.isfinite(scene.depth)
    save_picture(paths["objects.png"], scene.picture())
    write_map(paths["objects.npy"], scene.labels)
    write_ply(
        paths["objects.ply"],
        scene.camera.points(scene.depth, known),
        scene.colour[known],
        scene.labels[known],
    )
    write_graphs(paths["objects.graphml"], [item.graph for item in scene.objects])
    write_json(paths["objects.json"], scene.to_dict())
    print(f"Objects: {len(scene.objects)}. Supporting planes: {len(scene.planes)}.")
    if scene.objects:
        print(f"{'object':>6}  {'position (m)':^23}  {'extent (m)':^20}  surfaces")
    for item in scene.objects:
        position = " ".join(f"{x:7.3f}" for x in item.position)
        extent = " ".join(f"{x:6.3f}" for x in item.extent)
        print(f"{item.label:6}  {position}  {extent}  {item.graph.vertex_count:8}")
