"""Scenes with objects at known poses."""

import functools

import numpy as np

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.geometry import boxes_around, overlaps, posed

MODELS = samples.models()


@functools.cache
def library(*names):
    return vitrail.Library({name: MODELS[name] for name in names or MODELS})


def scene_with(*placed, size=(400, 300), seed=0, light=1.0):
    """Clutter with each (model, centre, size, angle, slant) in it. Returns the scene and the poses."""
    scene, poses = samples.clutter(*size, seed), []
    for model, *where in placed:
        model = MODELS[model] if isinstance(model, str) else model
        poses.append(samples.pose_of(model, *where))
        scene = samples.pasted(scene, model, poses[-1])
    return (scene * light).astype(np.uint8), poses


def true_box(model, pose):
    rows, columns = np.nonzero(model[..., 3] > 127)
    return boxes_around(posed(np.c_[columns, rows] + 0.5, pose))


def overlap(detection, model, pose):
    return overlaps(detection.xyxy, true_box(MODELS[model] if isinstance(model, str) else model, pose))


def pose_error(found, true):
    """The mean distance, in scene pixels, between where two poses put points inside a 256 px model."""
    points = np.array([[64, 64], [192, 64], [192, 192], [64, 192]])
    return np.linalg.norm(posed(points, found) - posed(points, true), axis=1).mean()


def icon(body):
    """A many-coloured icon whose body has this colour."""

    def paint(pen):
        pen.rounded_rectangle((0, 0, 999, 999), 200, body)
        pen.polygon([(500, 130), (880, 480), (120, 480)], samples.WHITE)
        pen.rectangle((250, 480, 750, 850), samples.WHITE)
        pen.rectangle((330, 600, 480, 850), samples.BLACK)
        pen.ellipse((550, 560, 700, 710), samples.YELLOW)

    return samples.drawing(paint)
