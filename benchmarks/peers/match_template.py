"""What a user of OpenCV would write: grey TM_CCOEFF_NORMED at every scale and angle that it is told."""

import functools
import itertools
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.measures import overlaps

PEAKS = 40  # taken from one view of one model
PID_WIDTH = 3300  # pixels across the sheet that the models were cut from
PID_STRETCHES = 0.8, 0.9, 1, 1.12, 1.25
MODEL_MARGIN = 2  # pixels around the object, in the models of `icons` and `pid`
COARSE_SIDE = 24  # pixels that a part keeps in the smaller copy which is searched first
ANGLE_STEP = 5  # degrees


class View(NamedTuple):
    """One way in which a model may appear."""

    name: str
    scale: float = 1
    angle: float = 0  # degrees anticlockwise
    stretch: float = 1  # along the model's x axis
    shrink: int = 1  # A copy this much smaller is searched, and its peaks are scored again at full size.


def find(rgb, models, outlines, views, *, blur=0, absolute=False, floor=0.5, limit=0.4):
    """(name, score, xyxy) rows, after suppression at an overlap of `limit`.

    A box is that of `outlines[name]`, so that a crop's margin is not counted. `absolute` also accepts the
    negative, as in a dark theme.
    """
    grey = _blurred(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), blur) + _dither(rgb.shape[:2])
    smaller = {
        shrink: cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        for shrink in {view.shrink for view in views}
    }
    found = []
    for view in views:
        coarse = _rendered(models[view.name], view._replace(scale=view.scale / view.shrink))
        score = _correlation(smaller[view.shrink], *coarse[:2], absolute)
        if score.max() <= floor:
            continue
        template, mask, motion = _rendered(models[view.name], view)
        points = outlines[view.name] @ motion[:, :2].T + motion[:, 2]
        peaks = np.argwhere((score > floor) & (score == cv2.dilate(score, np.ones((7, 7), np.uint8))))
        for y, x in peaks[np.argsort(-score[tuple(peaks.T)])[:PEAKS]]:
            best = score[y, x]
            place = np.array([x, y])
            if view.shrink > 1:
                place = np.maximum(place - 1, 0) * view.shrink
                height, width = np.add(template.shape, 2 * view.shrink)
                near = grey[place[1] :, place[0] :][:height, :width]
                _, best, _, shift = cv2.minMaxLoc(_correlation(near, template, mask, absolute))
                place += shift
            found.append((view.name, best, np.r_[points.min(0) + place, points.max(0) + place]))
    return _suppressed(found, limit)


@functools.lru_cache(1)
def _dither(shape):
    """Faint noise, so that a flat background gives no 0/0."""
    return np.random.default_rng(0).normal(0, 0.5, shape).astype(np.float32)


def _blurred(grey, sigma):
    return cv2.GaussianBlur(grey, (0, 0), sigma) if sigma else grey


def _rendered(model, view):
    """The model resized and turned: its picture, its mask or None, and the 2x3 map of its points."""
    height, width = model.shape
    size = max(3, round(width * view.scale * view.stretch)), max(3, round(height * view.scale))
    picture = cv2.resize(model, size, interpolation=cv2.INTER_AREA if view.scale < 1 else cv2.INTER_CUBIC)
    rotation = _rotation(view.angle)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size @ rotation.T
    shape = np.ceil(np.ptp(corners, axis=0) - 1e-6).astype(int).tolist()
    by_centres = np.c_[rotation, rotation.sum(1) / 2 - corners.min(0) - 0.5]
    mask = None
    if view.angle % 90:
        mask = cv2.warpAffine(np.ones_like(picture), by_centres, shape, flags=cv2.INTER_NEAREST)
    template = cv2.warpAffine(picture, by_centres, shape, borderMode=cv2.BORDER_REPLICATE)
    return template, mask, np.c_[rotation * np.divide(size, (width, height)), -corners.min(0)]


def _rotation(degrees):
    return cv2.getRotationMatrix2D((0, 0), float(degrees), 1)[:, :2]


def _correlation(grey, template, mask, absolute):
    if template.shape[0] > grey.shape[0] or template.shape[1] > grey.shape[1]:
        return np.zeros((1, 1), np.float32)
    score = cv2.matchTemplate(grey, template, cv2.TM_CCOEFF_NORMED, mask=mask)
    score[~(np.abs(score) <= 1.001)] = 0
    return np.abs(score) if absolute else score


def _suppressed(found, limit):
    ranked = sorted(found, key=lambda row: -row[1])
    boxes = np.array([row[2] for row in ranked]).reshape(-1, 4)
    rest = np.arange(len(ranked))
    kept = []
    while len(rest):
        kept.append(ranked[rest[0]])
        rest = rest[1:][overlaps(boxes[rest[0]], boxes[rest[1:]]) < limit]
    return kept


def told(chosen, library, whole):
    """For each picture of a set, a finder that is told about it. `whole` is the set with all its pictures."""
    models = {name: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for name, path in chosen.models.items()}
    if chosen.name in ("icons", "pid"):
        outlines = {
            name: np.array(
                list(itertools.product(*((MODEL_MARGIN, side - MODEL_MARGIN) for side in model.shape[::-1])))
            )
            for name, model in models.items()
        }
    else:
        outlines = {model.name: model.hull for model in library.models}
    tell = {"icons": _screens, "pid": _sheets, "plans": _plans, "parts": _parts}[chosen.name]
    model_blur, settings = tell(chosen, whole, models, outlines)
    models = {name: _blurred(model, model_blur).astype(np.float32) for name, model in models.items()}
    return {
        path: functools.partial(find, models=models, outlines=outlines, **setting)
        for path, setting in zip(chosen.pictures, settings, strict=True)
    }


def _screens(chosen, whole, models, outlines):
    """Each screen's zoom; upright; light or dark."""
    views = ([View(name, chosen.zooms[path]) for name in models] for path in chosen.pictures)
    return 0, [{"views": each, "absolute": True, "floor": 0.6} for each in views]


def _sheets(chosen, whole, models, outlines):
    """Each sheet's scale; right angles; five lengths of each symbol."""
    blur = 1.2
    settings = []
    for path in chosen.pictures:
        scale = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).shape[1] / PID_WIDTH
        ways = itertools.product(models, [scale], range(0, 360, 90), PID_STRETCHES, [round(3 * scale)])
        settings.append(
            {"views": [View(*way) for way in ways], "blur": blur * scale, "floor": 0.6, "limit": 0.2}
        )
    return blur, settings


def _plans(chosen, whole, models, outlines):
    """The classes in each picture, with their true sizes and angles."""
    true = _true_views(chosen, models, outlines)
    views = ({view._replace(shrink=2) for view in true[path]} for path in chosen.pictures)
    return 3, [{"views": sorted(each), "blur": 1.3} for each in views]


def _parts(chosen, whole, models, outlines):
    """The classes in each picture, at their own size, within the range of angles that each has in the set."""
    true = _true_views(whole, models, outlines, scale=1)
    settings = []
    for path in chosen.pictures:
        views = []
        for name in sorted({view.name for view in true[path]}):
            angles = _arc([view.angle for each in true.values() for view in each if view.name == name])
            shrink = max(1, min(models[name].shape) // COARSE_SIDE)
            views += [View(name, 1, angle, 1, shrink) for angle in angles]
        settings.append({"views": views, "absolute": True, "floor": 0.4})
    return 0, settings


def _arc(angles):
    """Even steps along the shortest arc that holds these angles."""
    angles = np.sort(angles)
    gaps = np.diff(angles, append=angles[0] + 360)
    start = angles[(gaps.argmax() + 1) % len(angles)]
    length = 360 - gaps.max()
    return start + np.linspace(0, length, int(np.ceil(length / ANGLE_STEP)) + 1)


def _true_views(chosen, models, outlines, scale=None):
    """Each picture's objects, with the scale that fills the true box and the angle that fits best there."""
    views = {path: [] for path in chosen.pictures}
    read = functools.lru_cache(1)(lambda path: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    for path, name, box in chosen.truth:
        views[path].append(View(name, *_true_pose(read(path), box, models[name], outlines[name], scale)))
    return views


def _true_pose(grey, box, model, outline, known_scale):
    low, high = np.reshape(box, (2, 2))
    step = max(model.shape) / 64  # model pixels to one that is compared
    small = _blurred(cv2.resize(model, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA), 1)
    left, top = np.maximum(low - (high - low) / 2, 0).astype(int)
    right, bottom = (high + (high - low) / 2).astype(int)
    near = _blurred(grey[top:bottom, left:right], (high - low).max() / 64)
    poses = []
    for angle in range(360):
        points = outline @ _rotation(angle).T
        ratios = (high - low) / np.ptp(points, axis=0)
        scale = known_scale or ratios[np.argmax(high - low)]
        shift = (low + high - scale * (points.min(0) + points.max(0))) / 2 - (left, top)
        linear = scale * step * _rotation(angle)
        seen = cv2.warpAffine(
            near,
            np.c_[linear, shift + linear.sum(1) / 2 - 0.5],
            small.shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        fit = abs(cv2.matchTemplate(seen, small, cv2.TM_CCOEFF_NORMED)[0, 0]) - abs(
            np.log(ratios[0] / ratios[1])
        )
        # Among the equal fits of a symmetric object, the least turned.
        poses.append((fit + 0.02 * np.cos(np.radians(angle)), round(float(scale), 2), angle))
    return max(poses)[1:]
