"""A lesson: some related objects, a model of each of a few, and scenes that show them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from training.drawing import backdrops, chance, families, materials, optics, variants
from training.drawing.chance import log_uniform, one_of
from training.drawing.designs import PADDING, Design, Part
from vitrail.core.image import by_pixel_centres
from vitrail.recognition.geometry import posed

SCENE_SIZE = (520, 400)
SCENES = 3  # in a lesson
OBJECTS = 16  # in a scene, at most
KINDS = 3  # unrelated designs in a lesson
SIBLINGS = 2  # of each
SKY = (600, 630, 680)  # far brighter than an object before it
FINEST = 110  # pixels along a symbol whose lines are one pixel of its design thick, at least


class Topic(NamedTuple):
    """A family of objects in a medium."""

    family: Callable[[np.random.Generator], Design] | None  # None for crops of the scene itself
    medium: Literal["photo", "screen", "paper", "bench"]
    sizes: tuple[float, float]  # pixels: the side of a square as large as an object
    freedom: float  # of its typesetting, at most
    weight: float  # how often it comes


TOPICS = (
    Topic(families.sign, "photo", (17, 110), 0.8, 28),
    Topic(families.placard, "photo", (55, 170), 2.0, 9),
    Topic(families.logo, "photo", (24, 130), 0.9, 8),
    Topic(families.mark, "photo", (20, 110), 0.3, 9),
    Topic(families.pack, "photo", (70, 190), 0.7, 8),
    Topic(families.button, "photo", (28, 100), 0.1, 2),
    Topic(families.sprite, "photo", (24, 100), 0.1, 2),
    Topic(None, "photo", (16, 110), 0, 6),
    Topic(families.icon, "screen", (10, 40), 0, 8),
    Topic(families.button, "screen", (24, 100), 0, 7),
    Topic(families.sprite, "screen", (16, 70), 0, 3),
    Topic(families.panel, "screen", (80, 200), 0, 2),
    Topic(families.word, "screen", (16, 50), 0, 4),
    Topic(families.sign, "screen", (20, 120), 0, 3),
    Topic(families.mark, "screen", (18, 80), 0, 6),
    Topic(families.symbol, "paper", (18, 100), 0.4, 16),
    Topic(families.word, "paper", (18, 50), 0, 2),
    Topic(families.mark, "paper", (16, 80), 0.1, 4),
    Topic(families.logo, "paper", (24, 100), 0.1, 1),
    Topic(families.machine_part, "bench", (30, 130), 0.15, 5),
)


@dataclass(frozen=True, eq=False)
class Subject:
    """One object of a lesson."""

    design: Design
    kin: int  # equal among siblings
    shape: int  # equal among those that differ only in colour


class Shown(NamedTuple):
    """A subject in a scene, or in a model's picture."""

    subject: Subject
    pose: np.ndarray  # from the design's canvas
    recoloured: bool = False


class Lesson(NamedTuple):
    topic: int
    models: list[tuple[np.ndarray, Shown]]
    scenes: list[tuple[np.ndarray, list[Shown]]]


def lesson(seed):
    """The lesson with this seed."""
    rng = np.random.default_rng(seed)
    index = one_of(rng, range(len(TOPICS)), [topic.weight for topic in TOPICS])
    topic = TOPICS[index]
    if topic.family is None:
        return Lesson(index, *_crops(rng, topic))
    subjects = _subjects(rng, topic)
    known = [subject for subject in subjects if rng.random() < 0.6] or subjects[:1]
    size = log_uniform(rng, *topic.sizes)
    if topic.family is families.symbol:  # Nobody draws a fine symbol too small to read.
        size = max(size, FINEST / np.median([subject.design.parts[0].stroke or 9 for subject in subjects]))
    models = [_model(rng, topic, subject, size) for subject in known]
    return Lesson(index, models, [_scene(rng, topic, subjects + known, size) for _ in range(SCENES)])


def _subjects(rng, topic):
    subjects = []
    for kin in range(KINDS):
        design = topic.family(rng)
        if subjects and topic.medium != "photo":
            design = replace(design, background=subjects[0].design.background)
        first = Subject(design, kin, len(subjects))
        subjects.append(first)
        for _ in range(SIBLINGS):
            flavoured = 0.55 if topic.family is families.pack else 0.12
            if not design.ink and topic.medium != "bench" and rng.random() < flavoured:
                subjects.append(replace(first, design=variants.flavour(rng, design)))
            else:
                subjects.append(
                    Subject(variants.sibling(rng, design, topic.medium == "screen"), kin, len(subjects))
                )
    return [subject for subject in subjects if min(subject.design.box[2:]) > 4]


def _model(rng, topic, subject, size):
    """A drawing with alpha, a drawing on a plain background, or a cut from a picture of this medium."""
    design = subject.design
    style = one_of(rng, ["alpha", "plain", "cut"], [5, 3, 2] if topic.medium == "photo" else [2, 2, 6])
    side = np.sqrt(np.prod(design.box[2:]))
    scale = max(size * log_uniform(rng, 0.7, 1.2), 12) / side if style == "cut" else rng.uniform(0.6, 1)
    margin = np.ceil(rng.uniform(0, 0.14) * scale * side) + (style == "cut") * rng.integers(2)
    extent = np.ceil(np.multiply(design.box[2:], scale) + 2 * margin).astype(int)
    shift = margin - scale * np.array(design.box[:2]) + rng.uniform(0, 1, 2) * (style == "cut")
    pose = np.array([[scale, 0, shift[0]], [0, scale, shift[1]], [0, 0, 1]])
    layer = _warped(design.canvas, pose, extent)
    if style == "alpha":
        return cv2.cvtColor(layer, cv2.COLOR_mRGBA2RGBA), Shown(subject, pose)
    picture = np.full((*layer.shape[:2], 3), design.background, np.uint8)
    if style == "cut" and topic.medium == "photo" and not design.ink:
        picture = materials.photo_crop(rng, *extent)
    picture = _over(picture, layer)
    if style == "cut" and topic.medium != "screen":
        return _through(rng, topic.medium, picture, 0.3), Shown(subject, pose)
    return optics.as_bytes(picture), Shown(subject, pose)


def _scene(rng, topic, subjects, size):
    harshness = rng.uniform(0.25, 1) if rng.random() < 0.8 else 0  # A pasted or rendered picture is exact.
    background = _background_colour(rng, topic, subjects[0].design)
    scene = _backdrop(rng, topic, background, size).astype(np.float32)
    taken = np.zeros(SCENE_SIZE[::-1], bool)
    upright = rng.random() < (0.85 if topic.medium == "screen" else 0.65 if topic.medium == "photo" else 0)
    shown = []
    for attempt in range(4 * OBJECTS):
        subject = one_of(rng, subjects)
        own_size = (
            log_uniform(rng, *topic.sizes) if topic.medium == "photo" else size * log_uniform(rng, 0.95, 1.6)
        )
        pose = _pose(rng, topic, subject.design, own_size, upright)
        left, top, right, bottom = _window(subject.design, pose, 0)
        if taken[top:bottom, left:right].mean() > (
            0.45 if topic.medium == "bench" and attempt % 2 == 0 else 0
        ):
            continue
        taken[top:bottom, left:right] = True
        shown.append(_draw(rng, topic, scene, Shown(subject, pose), background, harshness))
        if len(shown) == OBJECTS:
            break
    picture = _through(rng, topic.medium, scene, harshness)
    return (
        optics.without_colour(picture) if topic.medium == "photo" and rng.random() < 0.1 else picture
    ), shown


def _background_colour(rng, topic, design):
    if topic.medium == "screen" and rng.random() < 0.4:
        return one_of(rng, [chance.dark, chance.dark, chance.pale, chance.vivid])(rng)
    if topic.medium == "paper":
        return (int(one_of(rng, [255, rng.integers(170, 255)])),) * 3
    return design.background


def _backdrop(rng, topic, colour, size):
    if topic.medium == "paper":
        return backdrops.sheet(rng, SCENE_SIZE, colour, size / 35)
    if topic.medium == "bench":
        return backdrops.plain(rng, SCENE_SIZE, colour)
    if topic.medium == "screen" and (topic.family is not families.sprite or rng.random() < 0.5):
        return backdrops.screen(rng, SCENE_SIZE, colour)
    return cv2.convertScaleAbs(backdrops.outdoors(rng, SCENE_SIZE), alpha=log_uniform(rng, 0.45, 1.4))


def _pose(rng, topic, design, size, upright):
    left, top, width, height = design.box
    scale = min(size / np.sqrt(width * height), 0.9 * min(SCENE_SIZE) / max(width, height))
    angle = 0.0 if upright else rng.uniform(0, 2 * np.pi)
    if topic.medium in ("paper", "screen") and not upright and rng.random() < 0.65:
        angle = np.pi / 2 * one_of(rng, [0, 0, 1, 2, 3])
    warp = np.eye(3)
    if topic.medium == "photo":
        angle += rng.normal(0, 0.07)
        axis = one_of(rng, [0, 0, rng.uniform(0, np.pi)])
        direction = np.array([np.cos(axis), np.sin(axis)])
        slant = np.radians(min(abs(rng.normal(0, 28)), 68))
        warp[:2, :2] -= (1 - np.cos(slant)) * np.outer(direction, direction)
        warp[2, :2] = (
            direction * np.sin(slant) * rng.uniform(-0.3, 0.3) * min(size / 100, 1) / max(width, height)
        )
    elif topic.family is families.symbol and rng.random() < 0.4:
        warp[0, 0] = np.exp(rng.normal(0, 0.14))
    reach = 0.3 * scale * max(width, height)
    x, y = rng.uniform(reach, np.subtract(SCENE_SIZE, reach))
    cos = scale * np.cos(angle)
    sin = scale * np.sin(angle)
    centred = np.array([[1, 0, -left - width / 2], [0, 1, -top - height / 2], [0, 0, 1]])
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ warp @ centred


def _window(design, pose, margin):
    """The pixels of the scene that a design's box covers, with a margin in the design's pixels."""
    left, top, width, height = design.box
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width + 2 * margin, height + 2 * margin)
    points = posed(corners + np.array([left, top]) - margin, pose)
    return np.clip(np.r_[points.min(0) - 1, points.max(0) + 2], 0, SCENE_SIZE * 2).astype(int)


def _draw(rng, topic, scene, shown, background, harshness):
    """Put one object into a float scene, with what goes behind and in front of it."""
    design = variants.retypeset(
        rng, shown.subject.design, topic.freedom * max(rng.uniform(-0.4, 1), 0) * (harshness > 0)
    )
    if topic.family is families.symbol:
        design = variants.with_line_weight(
            design, log_uniform(rng, 0.5, 2.3), 0.9 / np.linalg.norm(shown.pose[0, :2])
        )
    if topic.family is families.pack and rng.random() < 0.4:
        design = variants.with_banner(rng, design)
    left, top, right, bottom = _window(shown.subject.design, shown.pose, 3 * PADDING)
    window = scene[top:bottom, left:right]
    pose = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ shown.pose
    canvas = (
        optics.bent(rng, design.canvas)
        if topic.medium == "photo" and harshness and rng.random() < 0.2
        else design.canvas
    )
    layer = _warped(canvas, pose, window.shape[1::-1]).astype(np.float32)
    box = np.array(cv2.boundingRect(cv2.inRange(layer[..., 3], 60, 256)))
    if topic.medium == "photo" and (design.ink or topic.family is families.logo or rng.random() < 0.2):
        background = (
            one_of(rng, [design.background, chance.pale(rng), chance.vivid(rng)])
            if rng.random() < (0.4 if topic.family is families.mark else 0.7)
            else None
        )
    elif topic.medium == "photo":
        background = one_of(rng, [None, SKY], [8, 1])
    elif topic.medium == "screen" and rng.random() < 0.25:  # a pressed button, or a board's other square
        background = chance.from_hsv(rng.random(), rng.uniform(0, 0.7), rng.uniform(0.4, 1))
    if design.hollow:  # On a dark background its outline would vanish, and leave the mark in white.
        background = chance.middling(rng)
    behind = background or window.mean(axis=(0, 1))
    faint = abs(chance.brightness(design.parts[0].colour) - chance.brightness(behind)) < 30
    recoloured = design.ink and topic.medium in ("photo", "screen") and (faint or rng.random() < 0.15)
    if recoloured:
        layer[..., :3] = layer[..., 3:] / 255 * np.float32(chance.legible_on(rng, behind, 60))
    if design.ink and rng.random() < 0.15:
        layer *= np.float32(rng.uniform(0.35, 0.8))  # a watermark, or a disabled icon
    if background is not None and topic.medium != "bench":
        layer = _on_patch(rng, layer, box, background, topic.medium)
    if topic.medium in ("photo", "bench"):
        layer = optics.lit(rng, layer, harshness if topic.medium == "photo" else 0.6 * harshness)
    if topic.medium == "bench":
        wear = np.float32(0.3 * rng.random() ** 2) * optics.smooth_noise(
            rng, layer.shape, rng.integers(4, 24)
        )
        layer[..., :3] *= np.exp(wear)[..., None]
        layer[..., :3] = layer[..., :3].mean(2, keepdims=True)
    window[:] = _over(window, layer)
    if topic.medium == "paper":
        _wire(rng, scene, shown, design, 0.05 if topic.family is families.symbol else 0.3)
    elif rng.random() < (0.22 if topic.medium == "photo" else 0.04):
        cover = materials.photo_crop(rng, *window.shape[1::-1]) if rng.random() < 0.7 else chance.vivid(rng)
        share = backdrops.occluder(rng, window.shape, box)[..., None] / np.float32(255)
        window += share * (np.float32(cover) - window)
    return shown._replace(recoloured=recoloured)


def _on_patch(rng, layer, box, colour, medium):
    """The layer on a clear patch of its background, as text and icons mostly are."""
    margin = round(min(box[2:]) * rng.uniform(0.05, 0.5)) + (medium == "screen")
    left, top = np.maximum(box[:2] - margin, 0)
    right, bottom = box[:2] + box[2:] + margin
    patch = layer[top:bottom, left:right]
    patch += (1 - patch[..., 3:] / 255) * np.float32([*colour, 255])
    return layer


def _wire(rng, scene, shown, design, crossed):
    """The wires that run into a symbol, a wall beside it, or a pen stroke across it."""
    left, top, width, height = design.box
    scale = np.sqrt(abs(np.linalg.det(shown.pose)))
    pen = max(1, round(scale * (design.parts[-1].stroke or 4)))
    middle = PADDING + design.parts[-1].box[1]
    lines = []
    if design.parts[-1].role == "frame" or rng.random() < 0.15 * (design.parts[0].kind != "text"):
        lines += [
            ((left + 2, middle), (left - 150, middle), pen),
            ((left + width - 2, middle), (left + width + 150, middle), pen),
        ]
    if design.parts[0].stroke > 1 and design.parts[0].kind != "pictograph" and rng.random() < 0.25:
        wall = rng.uniform(8, 30)
        lines.append(
            ((left - 80, top - wall / 2), (left + width + 80, top - wall / 2), max(1, round(scale * wall)))
        )
    if rng.random() < crossed:
        for _ in range(rng.integers(1, 4)):
            through = (left, top) + rng.uniform(0.2, 0.8, 2) * (width, height)
            angle = rng.uniform(0, np.pi)
            reach = rng.uniform(0.75, 1.3) * max(width, height) * np.array([np.cos(angle), np.sin(angle)])
            lines.append((through - reach, through + reach, max(1, round(scale * rng.uniform(3, 14)))))
    drawn = optics.as_bytes(scene)
    if rng.random() < 0.3:
        right, bottom = _window(shown.subject.design, shown.pose, 0)[2:].tolist()
        caption = f"{chance.word(rng, 2, 3)}-{rng.integers(9999)}".upper()
        drawn = backdrops.captioned(rng, drawn, caption, (right, bottom + rng.uniform(-2, 3)))
    for start, stop, thickness in lines:
        backdrops.line(drawn, *posed(np.array([start, stop], float), shown.pose), chance.BLACK, thickness)
    scene[:] = drawn


def _through(rng, medium, scene, harshness):
    """A float scene as its medium records it."""
    if medium == "photo" and (harshness or rng.random() < 0.5):
        return optics.photographed(rng, scene, harshness)
    if medium in ("screen", "photo"):
        picture = optics.as_bytes(scene)
        return optics.compressed(picture, rng.uniform(60, 95)) if rng.random() < 0.15 else picture
    if medium == "paper" and rng.random() < 0.6:
        hardness = np.float32(
            one_of(rng, [1, 2, 4, 10])
        )  # A scanner or a plotter may know only black and white.
        level = np.float32(rng.uniform(0.35, 0.8) * scene.max())
        return optics.as_bytes(np.minimum((scene - level) * hardness + level, scene.max()))
    return optics.without_colour(optics.photographed(rng, scene, 0.4 * harshness))


def _crops(rng, topic):
    """Crops of a picture as models; that picture, and the same rotated and enlarged, as scenes."""
    picture = (
        materials.photo_crop(rng, *SCENE_SIZE) if rng.random() < 0.7 else backdrops.outdoors(rng, SCENE_SIZE)
    )
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    corners = cv2.goodFeaturesToTrack(grey, 30, 0.03, 30)
    models = []
    for index, corner in enumerate(
        rng.permutation(corners.reshape(-1, 2))[:7] if corners is not None else []
    ):
        extent = np.rint(log_uniform(rng, *topic.sizes) * np.exp(rng.normal(0, 0.15, 2))).astype(int)
        left, top = np.clip(corner - extent / 2, 0, SCENE_SIZE - extent).astype(int)
        crop = picture[top : top + extent[1], left : left + extent[0]]
        design = Design(tuple(extent.tolist()), (Part("picture", crop, (*extent / 2, *extent)),))
        shown = Shown(Subject(design, index, index), _shift(-PADDING, -PADDING))
        models.append((crop, shown, _shift(left, top)))
    scenes = []
    for moved in (rng.random() < 0.4, True):
        warp = np.eye(3)
        if moved:
            warp[:2] = cv2.getRotationMatrix2D(
                np.divide(SCENE_SIZE, 2), rng.uniform(0, 360), rng.uniform(0.85, 1.5)
            )
        scene = cv2.warpPerspective(picture, by_pixel_centres(warp), SCENE_SIZE, flags=cv2.INTER_CUBIC)
        if rng.random() < 0.4:
            scene = optics.photographed(rng, scene.astype(np.float32), rng.uniform(0.1, 0.6))
        scenes.append((scene, [shown._replace(pose=warp @ place @ shown.pose) for _, shown, place in models]))
    return [(crop, shown) for crop, shown, _ in models], scenes


def _shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _warped(canvas, pose, size):
    """A canvas under a pose, averaged over each pixel as a renderer would."""
    scale = np.linalg.norm(pose[:2, :2] / pose[2, 2], 2)
    fine = 3 if scale < 0.5 else 2 if scale < 1 else 1
    sides = np.maximum(np.rint(np.array(canvas.shape[1::-1]) * min(fine * scale, 1)), 1).astype(int)
    reduced = cv2.resize(canvas, sides.tolist(), interpolation=cv2.INTER_AREA)
    warp = np.diag([fine, fine, 1]) @ pose @ np.diag([*(canvas.shape[1::-1] / sides), 1])
    layer = cv2.warpPerspective(reduced, by_pixel_centres(warp), (fine * int(size[0]), fine * int(size[1])))
    return cv2.resize(layer, (int(size[0]), int(size[1])), interpolation=cv2.INTER_AREA)


def _over(picture, layer):
    layer = layer.astype(np.float32, copy=False)
    return picture * (1 - layer[..., 3:] / 255) + layer[..., :3]
