"""Short videos that vitrail draws itself, with the exact place of every sign. They are hard to follow."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.drawing import samples

RATE = 30  # frames a second
SIZE = (400, 240)  # of a frame
SIGN = 64  # pixels along a sign's side, at a scale of 1
NOISE = 2.0  # grey levels
STRANGER = "90"  # looks like two of `samples.models`, and is none of them
_WALL = 1024  # pixels along the side of the background, which repeats


class Actor(NamedTuple):
    """A sign at one instant. The same `role` is the same object."""

    role: int
    name: str
    x: float  # on the wall
    y: float
    scale: float = 1.0
    angle: float = 0.0  # degrees anticlockwise


class Instant(NamedTuple):
    """All that is on the stage. Later actors hide earlier ones."""

    actors: list[Actor]
    camera: float = 0.0  # the x on the wall of the frame's left side
    exposure: float = 0.0  # frames for which the shutter is open
    post: tuple[int, int] | None = None  # the columns of the frame that something in front hides
    wall: int = 0  # which background


class Truth(NamedTuple):
    """A sign in one frame."""

    role: int
    name: str
    xyxy: Array
    shown: float  # the share of it that is in the frame and not hidden


def _pan(frame: float) -> Instant:
    camera = 140 * np.sin(frame / 4)  # up to 35 pixels a frame, and back
    return Instant([Actor(0, "ahead", 200, 80), Actor(1, "voltage", 220, 170)], camera, exposure=0.15)


def _blur(frame: float) -> Instant:
    exposure = 2.0 if 14 <= frame < 30 else 0.0
    return Instant([Actor(0, "30", 200, 120)], 70 * np.sin(frame / 7), exposure)


def _occlusion(frame: float) -> Instant:
    return Instant([Actor(0, "window", 50 + 6.5 * frame, 120)], post=(160, 270))


def _crossing(frame: float) -> Instant:
    return Instant([Actor(0, "ahead", 60 + 6 * frame, 116), Actor(1, "ahead", 340 - 6 * frame, 124)])


def _look_alike(frame: float) -> Instant:
    scale = 0.45 + frame / 50
    return Instant([Actor(0, STRANGER, 110, 120, scale), Actor(1, "80", 290, 120, scale)], np.sin(frame))


def _spin(frame: float) -> Instant:
    return Instant([Actor(0, "window", 100 + 4 * frame, 120, 1.7 - frame / 45, 7 * frame)])


def _cut(frame: float) -> Instant:
    if frame < 23:
        return Instant([Actor(0, "ahead", 180, 120)], frame)
    return Instant([Actor(1, "ahead", 250, 130)], frame, wall=1)


def _swap(frame: float) -> Instant:
    role = int(frame // 16)
    return Instant([Actor(role, ("30", "80", STRANGER)[role], 200, 120)])


def _flash(frame: float) -> Instant:
    flash = [Actor(1, "voltage", 300, 120)] * (frame % 10 == 0)  # in the key frames, as it happens
    return Instant([*flash, *[Actor(0, "ahead", 100, 120)] * (frame >= 11)], frame / 2)


SCRIPTS: dict[str, Callable[[float], Instant]] = {
    "fast pan": _pan,
    "blur": _blur,
    "occlusion": _occlusion,
    "crossing": _crossing,
    "look-alike": _look_alike,
    "spin": _spin,
    "cut": _cut,
    "swap": _swap,
    "flash": _flash,
}


def staged_video(script: str, seed: int = 0, length: int = 46) -> Iterator[tuple[Array, list[Truth]]]:
    """The RGB frames of one of `SCRIPTS`, each with its truth. The seed gives the backgrounds and noise."""
    random = np.random.default_rng(seed)
    walls = [_wall(random), _wall(random)]
    signs = samples.models() | {STRANGER: samples.limit_sign(STRANGER)}
    layers = {
        name: cv2.resize(
            cv2.cvtColor(sign, cv2.COLOR_RGBA2mRGBA), (2 * SIGN,) * 2, None, 0, 0, cv2.INTER_AREA
        )
        for name, sign in signs.items()
    }
    for frame in range(length):
        instant = SCRIPTS[script](frame)
        picture, truth = _drawn(instant, walls[instant.wall], layers)
        if instant.exposure:
            ends = (SCRIPTS[script](frame + side * instant.exposure / 2).camera for side in (-1, 1))
            picture = cv2.blur(picture, (2 * round(np.ptp(list(ends)) / 2) + 1, 1))
        noise = NOISE * random.standard_normal((*SIZE[::-1], 1), np.float32)
        yield (cv2.GaussianBlur(picture, (0, 0), 0.6) + noise).clip(0, 255).astype(np.uint8), truth


def _wall(random: np.random.Generator) -> Array:
    wall = cv2.resize(random.integers(70, 200, (4, 12, 3), np.uint8), (_WALL, SIZE[1]))
    for x, y, width, height in random.integers(0, (_WALL, SIZE[1], 70, 70), (50, 4)).tolist():
        cv2.rectangle(wall, (x, y, width, height), random.integers(50, 220, 3).tolist(), cv2.FILLED)
    return wall.astype(np.float32)


def _drawn(instant: Instant, wall: Array, layers: dict[str, Array]) -> tuple[Array, list[Truth]]:
    shift = np.array([[1.0, 0, -instant.camera], [0, 1, 0]])
    picture = cv2.warpAffine(wall, shift, SIZE, borderMode=cv2.BORDER_WRAP)
    owners = np.full(SIZE[::-1], -1)
    placed = []
    for actor in instant.actors:
        pose = cv2.getRotationMatrix2D((SIGN - 0.5, SIGN - 0.5), actor.angle, actor.scale / 2)
        pose[:, 2] = pose[:, 2] + (actor.x - instant.camera - SIGN, actor.y - SIGN)
        layer = cv2.warpAffine(layers[actor.name], pose, SIZE)
        opacity = layer[..., 3:] / np.float32(255)
        picture = picture * (1 - opacity) + layer[..., :3]
        solid = layer[..., 3] > 127
        owners[solid] = actor.role
        x, y, width, height = cv2.boundingRect(solid.view(np.uint8))
        area = np.count_nonzero(layers[actor.name][..., 3] > 127) * (actor.scale / 2) ** 2
        placed.append((actor, np.array([x, y, x + width, y + height], float), area))
    if instant.post:
        picture[:, slice(*instant.post)] = (90, 70, 50)
        owners[:, slice(*instant.post)] = -1
    return picture, [
        Truth(actor.role, actor.name, box, float(np.count_nonzero(owners == actor.role) / area))
        for actor, box, area in placed
    ]
