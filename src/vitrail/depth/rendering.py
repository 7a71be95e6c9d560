"""Seeded scenes of boxes, cans and balls, ray-traced for a stereo camera, with their truth."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.depth.camera import Camera

LIGHT = np.array([-0.35, -0.45, 0.82])  # The world's z is up, and the table is z = 0.
TEXEL = 0.0016  # Metres.
BASELINE = 0.08  # Metres.
TABLE_COLOUR = (190.0, 165.0, 130.0)
CAVITY = 0.92  # The size of the hollow in a cup or a bowl, over that of the whole.
BOWL_DEPTH = 2.2  # The vertical radius of a bowl's ellipsoid, in half heights: its base is flat.


class Solid(NamedTuple):
    """A "box", "can", "ball", "cup" or "bowl": centre, half sides, rotation about z, and six colours."""

    shape: str
    centre: Array
    half: Array
    rotation: float
    colours: Array


class Rendering(NamedTuple):
    """A rectified pair. `depth` and `objects` (0 for background) belong to the left picture."""

    left: Array
    right: Array
    depth: Array
    objects: Array
    camera: Camera


def random_solids(rng: np.random.Generator, floating: bool = False) -> list[Solid]:
    """Four to six things side by side, some with another on top. Floating ones are at any height."""
    places = [(x, y) for x in (-0.19, 0, 0.19) for y in (-0.09, 0.11)]
    solids = []
    for place in rng.permutation(places)[: rng.integers(4, 7)]:
        x, y = place + rng.uniform(-0.02, 0.02, 2)
        base = rng.uniform(-0.04, 0.06) * floating
        half = rng.uniform([0.04, 0.035, 0.02], [0.065, 0.055, 0.055])
        for _ in range(2):
            shape = str(rng.choice(["box", "box", "box", "can", "ball"]))
            half = {"box": half, "can": half[[1, 1, 2]], "ball": half[[1, 1, 1]]}[shape]
            colours = rng.uniform(50, 235, (6, 3))
            solids.append(
                Solid(shape, np.array([x, y, base + half[2]]), half, rng.uniform(0, math.pi), colours)
            )
            if shape == "ball" or rng.random() < 0.6:
                break
            base += 2 * half[2]
            half = np.append(0.62 * half[:2], rng.uniform(0.02, 0.04))
    return solids


@checked_keywords
def render(
    seed: int = 0,
    *,
    table: bool = True,
    noise: float = 3.0,
    size: tuple[int, int] = (640, 480),
    solids: list[Solid] | None = None,
) -> Rendering:
    """Trace a scene for a stereo camera.

    >>> render(seed=1, size=(64, 48)).depth.shape
    (48, 64)

    Args:
        seed: Chooses the solids, the point of view, the texture and the noise.
        table: Whether the solids stand on a table, or float before a wall.
        noise: The pictures' noise, in grey levels.
        size: Their width and height in pixels.
        solids: Your own solids, in place of random ones.

    Returns:
        The left and right pictures, the left one's true depth and objects, and the camera.
    """
    rng = np.random.default_rng(seed)
    solids = random_solids(rng, floating=not table) if solids is None else solids
    width, height = size
    focal = 0.94 * width
    camera = Camera(
        focal, focal, (width - 1) / 2, (height - 1) / 2, baseline=BASELINE, width=width, height=height
    )
    tilt = math.radians(rng.uniform(32, 48))
    axes = np.array([[1, 0, 0], [0, -math.sin(tilt), -math.cos(tilt)], [0, math.cos(tilt), -math.sin(tilt)]])
    eye = np.array([0, 0, 0.04]) - rng.uniform(0.72, 0.85) * axes[2]
    x, y = camera.rays(np.arange(width), np.arange(height)[:, None])
    rays = (np.stack([x, y, np.ones_like(x)], axis=-1) @ axes).reshape(-1, 3)
    background = (np.array([0, 0, 1.0]), 0.0) if table else (-axes[2], -0.6)
    texture = random_texture(rng)
    views = [trace(eye + shift * axes[0], rays, solids, background, texture, size) for shift in (0, BASELINE)]
    left, right = (
        np.rint(cv2.GaussianBlur(view[0], (0, 0), 0.6) + rng.normal(0, noise, view[0].shape))
        .clip(0, 255)
        .astype(np.uint8)
        for view in views
    )
    return Rendering(left, right, views[0][1], views[0][2], camera)


def random_texture(rng: np.random.Generator) -> Array:
    """Brightness around 1, with blotches of several sizes."""
    layers = (rng.normal(size=(side, side)).astype(np.float32) for side in (512, 256, 96))
    texture: Array = 1 + 0.07 * np.sum(
        [cv2.resize(layer, (1024, 1024), interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0
    )
    return texture


def trace(
    eye: Array,
    rays: Array,
    solids: list[Solid],
    background: tuple[Array, float],
    texture: Array,
    size: tuple[int, int],
    background_colour: ArrayLike = TABLE_COLOUR,
) -> tuple[Array, Array, Array]:
    """Each ray's colour, depth and object. Rays have a z of 1 in the camera, so distance is depth."""
    normal, offset = background
    depth = (offset - eye @ normal) / (rays @ normal)
    depth[depth < 0] = np.inf
    normals = np.tile(normal, (len(rays), 1))
    colours = np.tile(background_colour, (len(rays), 1))
    objects = np.zeros(len(rays), np.int32)
    lengths = (rays**2).sum(axis=1)
    for number, solid in enumerate(solids, 1):
        towards = solid.centre - eye
        near = np.flatnonzero(towards @ towards - (rays @ towards) ** 2 / lengths < solid.half @ solid.half)
        cos = math.cos(solid.rotation)
        sin = math.sin(solid.rotation)
        to_unit = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) / solid.half
        hit = _hit_hollow if solid.shape in {"cup", "bowl"} else _hit
        distance, outward = hit(solid.shape, -towards @ to_unit, rays[near] @ to_unit)
        seen = (distance < depth[near]) & (distance > 0)
        near = near[seen]
        outward = outward[seen]
        depth[near] = distance[seen]
        objects[near] = number
        normals[near] = outward @ to_unit.T
        band = (eye[2] + depth[near] * rays[near, 2]) > solid.centre[2] + 0.3 * solid.half[2]
        colours[near] = solid.colours[np.abs(outward).argmax(axis=1) + 3 * band]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    points = (eye + np.nan_to_num(depth, posinf=0)[:, None] * rays) / TEXEL
    shape = size[::-1]
    # Each surface is textured from the axis that it faces most.
    others = (np.abs(normals).argmax(axis=1)[:, None] + [1, 2]) % 3
    places = (np.take_along_axis(points, others, axis=1) % 1024).astype(np.float32).reshape(*shape, 2)
    grain = cv2.remap(texture, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    shade = grain * (0.6 + 0.4 * (normals @ LIGHT).clip(0)).reshape(shape)
    picture = colours.reshape(*shape, 3) * shade[..., None]
    return picture.astype(np.float32), depth.reshape(shape).astype(np.float32), objects.reshape(shape)


def _hit(shape: str, origin: Array, rays: Array) -> tuple[Array, Array]:
    """Where lines enter a solid of unit half sides (inf if they miss), and its outward direction there.

    A cup or a bowl is taken to be full.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = (-1 - origin) / rays, (1 - origin) / rays
        enter = np.minimum(*ends)
        distance = enter.max(axis=1)
        outward = -np.sign(rays) * np.eye(3)[enter.argmax(axis=1)]
        last = np.maximum(*ends).min(axis=1)
        if shape != "box":
            # The round surface is where the weighted squares of the offset from its centre sum to 1.
            weights = np.array([1, 1, {"ball": 1, "bowl": BOWL_DEPTH**-2}.get(shape, 0)])
            offset = origin - [0, 0, shape == "bowl"]
            a = (rays**2) @ weights
            b = rays @ (offset * weights)
            c = offset**2 @ weights - 1
            root = np.sqrt(b * b - a * c)
            first = (-b - root) / a
            last = np.minimum(last, (root - b) / a)
            outward = np.where(
                (first > distance)[:, None], (offset + first[:, None] * rays) * weights, outward
            )
            distance = np.maximum(distance, first)
    return np.where(distance < last, distance, np.inf), outward


def _hit_hollow(shape: str, origin: Array, rays: Array) -> tuple[Array, Array]:
    """`_hit` for an open cup or bowl: what enters through the opening meets the far side of the cavity."""
    distance, outward = _hit(shape, origin, rays)
    inner_origin = (origin - [0, 0, 1 - CAVITY]) / CAVITY
    opening = np.isclose(_hit(shape, inner_origin, rays / CAVITY)[0], distance) & np.isfinite(distance)
    backwards, inward = _hit(shape, inner_origin, -rays / CAVITY)
    return np.where(opening, -backwards, distance), np.where(opening[:, None], -inward, outward)
