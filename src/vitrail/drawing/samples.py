"""Models and cluttered scenes that vitrail draws itself, for the demo and for trying things out."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vitrail.core.arrays import Array
from vitrail.core.image import by_pixel_centres

RED = (205, 25, 30)
BLUE = (15, 90, 190)
GREEN = (10, 135, 75)
YELLOW = (250, 200, 20)
BLACK = (20, 20, 20)
WHITE = (250, 250, 250)
SIDE = 256  # pixels in a model
_CANVAS = 1000  # drawn this large, then shrunk, for smooth edges


def drawing(paint: Callable[[ImageDraw.ImageDraw], object]) -> Array:
    """What `paint` draws on a transparent canvas of 1000 by 1000, as an RGBA model."""
    canvas = Image.new("RGBA", (_CANVAS, _CANVAS))
    paint(ImageDraw.Draw(canvas))
    return np.array(canvas.resize((SIDE, SIDE), Image.Resampling.BOX))


def limit_sign(text: str) -> Array:
    """A number in a red ring."""

    def paint(pen: ImageDraw.ImageDraw) -> None:
        pen.ellipse((0, 0, 999, 999), WHITE, RED, 125)
        pen.text((500, 500), text, BLACK, ImageFont.load_default(480), "mm", stroke_width=10)

    return drawing(paint)


def models() -> dict[str, Array]:
    """A few signs and marks, two of them look-alikes."""
    painters = {"no-entry": _no_entry, "ahead": _ahead, "voltage": _voltage, "window": _window, "star": _star}
    return {"30": limit_sign("30"), "80": limit_sign("80")} | {
        name: drawing(p) for name, p in painters.items()
    }


def _no_entry(pen: ImageDraw.ImageDraw) -> None:
    pen.ellipse((0, 0, 999, 999), RED)
    pen.rectangle((130, 410, 869, 589), WHITE)


def _ahead(pen: ImageDraw.ImageDraw) -> None:
    pen.ellipse((0, 0, 999, 999), BLUE)
    pen.polygon([(500, 110), (760, 450), (585, 450), (585, 860), (415, 860), (415, 450), (240, 450)], WHITE)


def _voltage(pen: ImageDraw.ImageDraw) -> None:
    pen.polygon([(500, 60), (999, 930), (0, 930)], YELLOW, BLACK, 65)
    pen.polygon([(550, 330), (375, 630), (490, 630), (440, 830), (635, 545), (520, 545)], BLACK)


def _window(pen: ImageDraw.ImageDraw) -> None:
    pen.rounded_rectangle((130, 0, 869, 999), 370, BLACK, corners=(True, True, False, False))
    pen.pieslice((190, 60, 809, 680), 180, 360, YELLOW)
    pen.ellipse((400, 130, 600, 330), RED, BLACK, 35)
    for box, colour in (
        ((190, 430, 470, 700), BLUE),
        ((530, 430, 809, 560), WHITE),
        ((530, 620, 809, 939), GREEN),
    ):
        pen.rectangle(box, colour)
    pen.rectangle((190, 760, 470, 939), RED)


def _star(pen: ImageDraw.ImageDraw) -> None:
    pen.rounded_rectangle((0, 0, 999, 999), 180, GREEN)
    turns = np.arange(10) * np.pi / 5
    radii = np.tile([420, 170], 5)
    pen.polygon(np.c_[500 + radii * np.sin(turns), 535 - radii * np.cos(turns)].ravel().tolist(), WHITE)


def clutter(width: int, height: int, seed: int = 0) -> Array:
    """An RGB picture of overlapping shapes, lines and letters, with grain."""
    rng = np.random.default_rng(seed)
    sky = rng.integers(70, 200, (3, 4, 3), np.uint8)
    scene = cv2.resize(sky, (width, height), interpolation=cv2.INTER_CUBIC)
    words = []
    for _ in range(width * height // 1800):
        colour = (rng.integers(30, 190) + rng.integers(-30, 60, 3)).tolist()
        centre = rng.uniform(0, (width, height))
        reach = rng.uniform(8, 70)
        kind = rng.integers(4)
        points = (centre + rng.uniform(-reach, reach, (rng.integers(3, 6), 2))).astype(np.int32)
        if kind == 0:
            cv2.ellipse(
                scene,
                (centre.tolist(), rng.uniform(6, reach, 2).tolist(), reach * 5),
                colour,
                -1,
                cv2.LINE_AA,
            )
        elif kind == 1:
            cv2.fillConvexPoly(scene, cv2.convexHull(points), colour, cv2.LINE_AA)
        elif kind == 2:
            cv2.polylines(scene, [points], False, colour, int(rng.integers(1, 5)), cv2.LINE_AA)
        else:
            words.append((points[0].tolist(), "".join(rng.choice(list("ABEHKMRSaegnt"), 3)), colour, reach))
    lettered = Image.fromarray(scene)  # OpenCV's fonts differ from version to version.
    for place, word, colour, reach in words:
        ImageDraw.Draw(lettered).text(
            place, word, tuple(colour), ImageFont.load_default(round(reach / 2) + 4)
        )
    grainy: Array = np.clip(np.asarray(lettered) + rng.normal(0, 2.5, scene.shape), 0, 255)
    return grainy.astype(np.uint8)


def pose_of(
    model: Array, centre: tuple[float, float], size: float, angle: float = 0, slant: float = 0
) -> Array:
    """The pose for a model `size` pixels large, swung `slant` degrees like a door, then turned clockwise."""
    height, width = model.shape[:2]
    side = max(width, height)
    turn = np.radians(angle)
    swing = np.radians(slant)
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, side]])
    swung = np.array(
        [[np.cos(swing), 0, 0], [0, 1, 0], [np.sin(swing) / 6, 0, 1]]
    )  # seen from six sizes away
    cos = size * np.cos(turn)
    sin = size * np.sin(turn)
    pose: Array = np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0, 0, 1]]) @ swung @ centred
    return pose / float(pose[2, 2])


def pasted(scene: Array, model: Array, pose: Array, light: float = 1.0) -> Array:
    """A copy of an RGB scene with an RGBA model drawn into it at this pose and brightness."""
    layer = cv2.cvtColor(model, cv2.COLOR_RGBA2mRGBA)
    shrinking = 1 / np.sqrt(abs(np.linalg.det(pose)))
    if shrinking > 1:
        layer = cv2.GaussianBlur(layer, (0, 0), 0.4 * shrinking, borderType=cv2.BORDER_CONSTANT)
    layer = cv2.warpPerspective(layer, by_pixel_centres(pose), scene.shape[1::-1])
    behind = cv2.multiply(scene, cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)
    return cv2.addWeighted(behind, 1, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), light, 0)


def scene() -> Array:
    """A small RGB picture to try things on: the "star" of `models`, and its "window" turned by 30 degrees."""
    known = models()
    picture = pasted(clutter(320, 200), known["star"], pose_of(known["star"], (70, 100), 64))
    return pasted(picture, known["window"], pose_of(known["window"], (220, 100), 128, -30))
