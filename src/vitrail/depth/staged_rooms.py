"""Seeded rooms with furniture and household objects, as a depth camera sees them, with their truth."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from vitrail.core.arguments import check_choice, checked_keywords
from vitrail.core.arrays import Array
from vitrail.depth.camera import Camera
from vitrail.depth.rendering import Solid, random_texture, trace

Setting: TypeAlias = Literal["table", "two tables", "shelf", "bin", "floor"]
Position: TypeAlias = tuple[float, float, float]  # Metres, with z up from the floor.

SHAPES = ("box", "can", "mug", "bowl", "bottle", "drill", "ball")
SPACING = 0.21  # Metres between the places of objects.

# The sensor, after an active stereo camera with a short baseline.
BASELINE = 0.055  # Metres.
WAVE_HEIGHT = 0.0025  # The deviation of inverse depth at 1 m. It grows as the projected pattern fades.
WAVE_LENGTH = 0.008  # The deviation of the blur that makes the waves, over the picture's width.
BLEED = 0.005  # How far near things spread over what is behind them, over the picture's width.
DARK = 35  # The grey level below which parts of a surface return nothing.


class StagedRoom(NamedTuple):
    """One frame. `objects` is 0 for the room, and i for the object whose name is `names[i - 1]`."""

    colour: Array
    depth: Array
    camera: Camera
    objects: Array
    names: list[str]


class Stage(NamedTuple):
    """Furniture, the places on it, and how a camera would look at them."""

    furniture: list[Solid]
    places: list[Position]
    target: Position
    distance: float  # Metres.
    tilt: float  # Degrees below the horizontal.


@checked_keywords
def stage_room(
    seed: int = 0,
    *,
    setting: Setting = "table",
    items: list[int] | None = None,
    size: tuple[int, int] = (640, 480),
) -> StagedRoom:
    """Trace a room, and measure it with the faults of a stereo depth camera.

    >>> stage_room(items=[2, 3], size=(64, 48)).names
    ['mug 2', 'bowl 3']

    Args:
        seed: Chooses the furniture, the point of view, the objects' places and the noise.
        setting: What the objects stand on or in.
        items: The objects' numbers in an endless catalogue. By default, a few at random.
        size: The picture's width and height in pixels.

    Returns:
        Colour, depth in metres (0 where unknown), the camera, and the true objects with their names.
    """
    check_choice("setting", setting, STAGES)
    rng = np.random.default_rng([seed, list(STAGES).index(setting)])
    stage = STAGES[setting](rng)
    places = rng.permutation(stage.places)
    if items is None:
        items = rng.choice(1000, rng.integers(len(places) // 2, len(places)) + 1, replace=False).tolist()
    items = items[: len(places)]
    solids = stage.furniture + _surroundings(rng)
    owners = [0] * (len(solids) + 1)
    for number, (item, place) in enumerate(zip(items, places, strict=False), 1):
        parts = _placed(_item(item), place + np.append(rng.uniform(-0.025, 0.025, 2), 0), rng.uniform(0, 6.3))
        solids += parts
        owners += [number] * len(parts)
    width, height = size
    camera = Camera(0.96 * width, 0.96 * width, (width - 1) / 2, (height - 1) / 2)
    axes = _camera_axes(math.radians(stage.tilt), rng.uniform(-0.3, 0.3), rng.uniform(-0.08, 0.08))
    x, y = camera.rays(np.arange(width), np.arange(height)[:, None])
    rays = (np.stack([x, y, np.ones_like(x)], axis=-1) @ axes).reshape(-1, 3)
    eye = stage.target - stage.distance * axes[2]
    floor = np.array([0, 0, 1.0]), 0.0
    grain = 1 + (random_texture(rng) - 1) / 2
    picture, depth, hit = trace(eye, rays, solids, floor, grain, size, _muted(rng))
    lit = cv2.GaussianBlur(picture, (0, 0), 0.7) * rng.uniform(0.75, 1.05) * rng.uniform(0.96, 1.04, 3)
    colour = np.rint(lit + rng.normal(0, 2, lit.shape)).clip(0, 255).astype(np.uint8)
    names = [f"{SHAPES[item % len(SHAPES)]} {item}" for item in items]
    return StagedRoom(colour, _sensed(depth, colour, camera, rng), camera, np.take(owners, hit), names)


def _camera_axes(tilt: float, pan: float, roll: float) -> Array:
    """Rows: the camera's x, y and z in the room."""
    level = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    rolled, tilted, panned = (
        cv2.Rodrigues(np.array(v, float))[0] for v in ([0, 0, roll], [tilt, 0, 0], [0, pan, 0])
    )
    axes: Array = rolled @ tilted @ panned @ level
    return axes


def _sensed(depth: Array, colour: Array, camera: Camera, rng: np.random.Generator) -> Array:
    """Depth with waves, fat and soft edges, the second camera's shadows, and holes where it is dark."""
    width = depth.shape[1]

    def waves() -> Array:
        field = cv2.GaussianBlur(rng.normal(size=depth.shape).astype(np.float32), (0, 0), WAVE_LENGTH * width)
        scaled: Array = field / field.std()
        return scaled

    true = 1 / depth
    side = 2 * round(BLEED * width) + 1
    fattened = cv2.dilate(true, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    bleeds = (fattened > 1.03 * true) & (waves() > -0.7)
    w = cv2.GaussianBlur(np.where(bleeds, fattened, true), (0, 0), BLEED * width / 2)
    w = np.where(np.abs(w - true) > 0.15 * true, np.where(bleeds, fattened, true), w)
    w = w + WAVE_HEIGHT * np.sqrt(np.minimum(depth, 10)) * waves()
    # The second camera sees a point unless a nearer one further right lands on or before its column.
    column = np.arange(width) - camera.fx * BASELINE * np.where(bleeds, fattened, true)
    seen = (column >= 0) & (column < np.minimum.accumulate(column[:, ::-1], axis=1)[:, ::-1] + 1)
    seen &= (colour.max(axis=2) > DARK) | (waves() > 0.3)
    return np.where(seen & (w > 0.1), 1 / w.clip(0.1), 0).astype(np.float32)


def _solid(shape: str, base: Position, sides: Position, colours: Array) -> Solid:
    half = np.array(sides) / 2
    return Solid(shape, np.add(base, [0, 0, half[2]]), half, 0, np.broadcast_to(colours, (6, 3)))


def _placed(parts: list[Solid], place: Array, rotation: float) -> list[Solid]:
    matrix = cv2.Rodrigues(np.array([0, 0, rotation], float))[0]
    return [part._replace(centre=place + matrix @ part.centre, rotation=rotation) for part in parts]


def _muted(rng: np.random.Generator) -> Array:
    colour: Array = rng.uniform(80, 200) * rng.uniform([0.9, 0.85, 0.7], [1.15, 1.05, 1.05])
    return colour


def _item(number: int) -> list[Solid]:
    """The catalogue's object of that number, standing at the origin."""
    rng = np.random.default_rng([number, len(STAGES)])
    paint, other = rng.uniform(20, 245, (2, 3))
    printed = np.stack([paint] * 3 + [other] * 3)
    scale = rng.uniform(0.8, 1.2)
    tall = rng.uniform(0.08, 0.17)
    wide = 0.08 * scale
    origin = 0, 0, 0
    shapes = {
        "box": [_solid("box", origin, (0.14 * scale, rng.uniform(0.04, 0.08), tall), printed)],
        "can": [_solid("can", origin, (wide, wide, tall), printed)],
        "mug": [
            _solid("cup", origin, (wide, wide, 0.09), paint),
            _solid("box", (wide / 2 + 0.012, 0, 0.065), (0.03, 0.012, 0.01), paint),
            _solid("box", (wide / 2 + 0.012, 0, 0.02), (0.03, 0.012, 0.01), paint),
            _solid("box", (wide / 2 + 0.027, 0, 0.02), (0.01, 0.012, 0.055), paint),
        ],
        "bowl": [_solid("bowl", origin, (1.7 * wide, 1.7 * wide, 0.06), paint)],
        "bottle": [
            _solid("can", origin, (wide, 0.7 * wide, tall), printed),
            _solid("can", (0, 0, tall), (0.03, 0.03, 0.035), other),
        ],
        "drill": [
            _solid("box", origin, (0.08, 0.06, 0.03), paint),
            _solid("can", (-0.015, 0, 0.03), (0.04, 0.035, 0.08), np.full(3, 35.0)),
            _solid("box", (0.01, 0, 0.11), (0.14 * scale, 0.045, 0.05), paint),
        ],
        "ball": [_solid("ball", origin, (wide, wide, wide), paint)],
    }
    return shapes[SHAPES[number % len(SHAPES)]]


def _grid(centre: Position, columns: int, rows: int) -> list[Position]:
    x, y, z = centre
    return [
        (x + (column - (columns - 1) / 2) * SPACING, y + (row - (rows - 1) / 2) * SPACING, z)
        for column in range(columns)
        for row in range(rows)
    ]


def _table(top: Position, length: float, width: float, colour: Array) -> list[Solid]:
    x, y, z = top
    corners = [(x + i * (length / 2 - 0.05), y + j * (width / 2 - 0.05), 0) for i in (-1, 1) for j in (-1, 1)]
    legs = [_solid("box", corner, (0.05, 0.05, z - 0.03), 0.8 * colour) for corner in corners]
    return [_solid("box", (x, y, z - 0.03), (length, width, 0.03), colour), *legs]


def _surroundings(rng: np.random.Generator) -> list[Solid]:
    """A wall, a cupboard and a chair, behind the stage."""
    wall = rng.uniform(1.5, 2.5)
    x = rng.uniform(-0.8, 0.8)
    y = rng.uniform(0.85, 1.1)
    cloth = rng.uniform(30, 200, 3)
    return [
        _solid("box", (0, wall + 0.1, 0), (9, 0.2, 3), _muted(rng)),
        _solid("box", (rng.uniform(-1.5, 1.5), wall - 0.2, 0), (0.8, 0.4, 1.1), _muted(rng)),
        *_table((x, y, 0.45), 0.42, 0.42, cloth),
        _solid("box", (x, y + 0.19, 0.45), (0.42, 0.04, 0.4), cloth),
    ]


def _one_table(rng: np.random.Generator) -> Stage:
    top = 0, 0, rng.uniform(0.4, 0.8)
    furniture = _table(top, rng.uniform(0.85, 1.4), rng.uniform(0.5, 0.8), _muted(rng))
    return Stage(furniture, _grid(top, 4, 2), top, rng.uniform(0.9, 1.3), rng.uniform(25, 55))


def _two_tables(rng: np.random.Generator) -> Stage:
    low = -0.32, 0, rng.uniform(0.35, 0.5)
    high = 0.32, 0, rng.uniform(0.65, 0.75)
    furniture = _table(low, 0.55, 0.5, _muted(rng)) + _table(high, 0.55, 0.5, _muted(rng))
    places = _grid(low, 2, 2) + _grid(high, 2, 2)
    return Stage(furniture, places, (0, 0, 0.6), rng.uniform(1.25, 1.45), rng.uniform(30, 50))


def _shelf(rng: np.random.Generator) -> Stage:
    wood = _muted(rng)
    levels = 0.5, 0.88, 1.26
    furniture = [
        *(_solid("box", (0, 0, z - 0.02), (0.8, 0.3, 0.02), wood) for z in levels),
        *(_solid("box", (x, 0, 0), (0.02, 0.3, levels[-1]), wood) for x in (-0.41, 0.41)),
        _solid("box", (0, 0.16, 0), (0.84, 0.02, levels[-1]), wood),
    ]
    places = [place for z in levels[:2] for place in _grid((0, -0.02, z), 3, 1)]
    return Stage(furniture, places, (0, 0, 0.8), rng.uniform(1.0, 1.25), rng.uniform(15, 28))


def _bin(rng: np.random.Generator) -> Stage:
    plastic = rng.uniform(50, 220, 3)
    top = 0, 0, 0.6
    deep = rng.uniform(0.15, 0.22)
    furniture = [
        *_table(top, 1.1, 0.8, _muted(rng)),
        _solid("box", top, (0.68, 0.48, 0.005), plastic),
        *(_solid("box", (x, 0, 0.6), (0.012, 0.48, deep), plastic) for x in (-0.34, 0.34)),
        *(_solid("box", (0, y, 0.6), (0.68, 0.012, deep), plastic) for y in (-0.24, 0.24)),
    ]
    return Stage(furniture, _grid((0, 0, 0.605), 3, 2), top, rng.uniform(0.75, 1.1), rng.uniform(60, 90))


def _floor(rng: np.random.Generator) -> Stage:
    return Stage([], _grid((0, 0, 0), 4, 2), (0, 0, 0), rng.uniform(0.9, 1.3), rng.uniform(35, 65))


STAGES: dict[str, Callable[[np.random.Generator], Stage]] = {
    "table": _one_table,
    "two tables": _two_tables,
    "shelf": _shelf,
    "bin": _bin,
    "floor": _floor,
}
