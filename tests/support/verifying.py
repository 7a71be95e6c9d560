"""A template laid over a scene, with the workspace as plain pictures."""

from types import SimpleNamespace

import cv2
import numpy as np
from support.finding import MODELS

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.propose.proposals import bare_proposals
from vitrail.recognition.verify.refinement import Levels, refine, unchecked
from vitrail.recognition.verify.workspace import workspace

MARK = samples.drawing(
    lambda pen: pen.polygon([(0, 0), (999, 300), (500, 450), (800, 999), (100, 700)], samples.RED)
)
KINDS = {"sign": MODELS["voltage"], "mark": MARK, "crop": samples.clutter(90, 60, 3)}


def laid(kind, seed, size=44, level=2, rigid=False):
    """Align a model of one of `KINDS` with a noisy copy of it, which the frame may cut."""
    rng = np.random.default_rng(seed)
    model = KINDS[kind]
    library = vitrail.Library({kind: model})
    pose = samples.pose_of(
        model, (rng.uniform(0.3 * size, 60), 60), size, rng.uniform(0, 360), rng.uniform(0, 30)
    )
    picture = samples.pasted(samples.clutter(120, 120, seed), library.models[0].picture, pose, 0.8)
    picture[::3] = cv2.add(picture[::3], rng.integers(0, 12, picture[::3].shape, np.uint8))
    checked = unchecked(bare_proposals([0], [pose]))
    pyramid = pyramid_of(picture)
    refine(checked, library.catalogue.templates, pyramid, Levels(level, level), rigid)
    return SimpleNamespace(
        found=checked[0], pyramid=pyramid, foreground=library.models[0].foreground, **state()
    )


def state():
    """What the last kernel left in this thread's workspace. Rows are copied, as (..., height, width)."""
    (probe,), (work,) = workspace()

    def picture(rows):
        return rows[..., : work["count"]].reshape(*rows.shape[:-1], -1, work["width"]).astype(float)

    names = "planes", "predicted", "prior", "depth", "shown", "visible", "weight", "robust", "u", "v"
    pictures = {name: picture(work[name]) for name in names}
    return pictures | {
        "seen": picture(probe["yuv"]),
        "inside": picture(probe["inside"]),
        "probe": probe,
        "work": work,
    }


def gradients(pictures):
    """The change over two pixels across and down, as the kernels take it: rows run on into each other.

    The first and the last row are left out.
    """
    width = pictures.shape[-1]
    flat = pictures.reshape(*pictures.shape[:-2], -1)
    across = (np.roll(flat, -1, -1) - np.roll(flat, 1, -1))[..., width:-width]
    down = flat[..., 2 * width :] - flat[..., : -2 * width]
    return np.array([across, down]).reshape(2, *pictures.shape[:-2], -1, width)
