"""Harder copies of a recognition set.

tilted: stretched by 1.2 to 1.7 along a random axis, and turned by up to 30 degrees.
turned: turned by any angle. occluded: one side of each box, a fifth of it, hidden by clutter.
covered: a fifth of each object hidden by a blob, a bar or a corner of clutter, anywhere on it.
dim: 0.4 of the brightness, with noise. blurred: a Gaussian of 1.2 px. jpeg: quality 25, half chroma.
"""

import json
import shutil

import cv2
import numpy as np

KINDS = "tilted", "turned", "occluded", "covered", "dim", "blurred", "jpeg"
HIDDEN_SHARE = 0.2
OVERHANG = 0.25  # of an object's size, by which what covers it may stick out


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def unit_outline(model):
    alpha = model[..., 3] > 127 if model.shape[2] == 4 else np.ones(model.shape[:2], bool)
    hull = cv2.convexHull(cv2.findNonZero(alpha.astype(np.uint8))).reshape(-1, 2).astype(float)
    return (hull - hull.min(0)) / np.ptp(hull, axis=0)


def warp(image, objects, outlines, matrix):
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * image.shape[1::-1] @ matrix.T
    shift = -corners.min(0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    for item in objects:
        points = (outlines[item["category_id"]] * item["bbox"][2:] + item["bbox"][:2]) @ matrix.T + shift
        item["bbox"] = np.r_[points.min(0), np.ptp(points, axis=0)].round(1).tolist()
        item["area"] = round(item["bbox"][2] * item["bbox"][3], 1)
    centred = np.c_[matrix, shift + matrix.sum(1) / 2 - 0.5]  # OpenCV counts from pixel centres
    return cv2.warpAffine(image, centred, size, flags=cv2.INTER_CUBIC, borderValue=(110, 110, 110))


def occlude(image, objects, rng):
    out = image.copy()
    for item in objects:
        x, y, w, h = item["bbox"]
        sides = [(x, y, w / 5, h), (x + 0.8 * w, y, w / 5, h), (x, y, w, h / 5), (x, y + 0.8 * h, w, h / 5)]
        x, y, w, h = (max(0, round(v)) for v in sides[rng.integers(4)])
        target = out[y : y + h, x : x + w]
        h, w = target.shape[:2]
        top = rng.integers(image.shape[0] - h + 1)
        left = rng.integers(image.shape[1] - w + 1)
        target[:] = image[top : top + h, left : left + w]
    return out


def cover(image, objects, outlines, rng):
    out = image.copy()
    size = np.array(image.shape[1::-1])
    for item in objects:
        corner, extent = np.reshape(item["bbox"], (2, 2))
        left, top = np.maximum(corner - OVERHANG * extent, 0).astype(int)
        right, bottom = np.minimum(corner + (1 + OVERHANG) * extent, size).astype(int)
        target = out[top:bottom, left:right]
        inside = np.zeros(target.shape[:2], np.uint8)
        outline = outlines[item["category_id"]] * extent + corner - (left, top)
        cv2.fillConvexPoly(inside, np.rint(outline - 0.5).astype(np.int32), 1)
        y, x = np.mgrid[top:bottom, left:right] + 0.5
        distance = occluder_distance((x - corner[0]) / extent[0], (y - corner[1]) / extent[1], rng)
        hidden = distance <= np.quantile(distance[inside > 0], HIDDEN_SHARE)
        x0, y0 = rng.integers(size - target.shape[1::-1] + 1)
        target[hidden] = image[y0:, x0:][: bottom - top, : right - left][hidden]
    return out


def occluder_distance(x, y, rng):
    """How far points of the unit box are from the middle of a random blob, bar or corner."""
    kind = rng.choice(["blob", "bar", "corner"])
    if kind == "corner":
        corner_x, corner_y = rng.integers(2, size=2)
        return np.maximum(np.abs(x - corner_x), np.abs(y - corner_y))
    offset = x + 1j * y - complex(*rng.uniform(0.15, 0.85, 2))
    offset *= np.exp(1j * rng.uniform(0, 2 * np.pi))
    if kind == "bar":
        return np.abs(offset.imag)
    wobble = sum(rng.uniform(0, 0.2) * np.cos(lobes * np.angle(offset) + lobes) for lobes in (2, 3, 5))
    return np.abs(offset) / (1 + wobble)


def distort(source_set, out_set, kind, seed=0):
    """Write a harder copy of a set."""
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is no kind of harder copy: choose from {', '.join(KINDS)}")
    rng = np.random.default_rng(seed)
    source = source_set / "dev"
    out = out_set / "dev"
    coco = json.loads((source / "annotations.json").read_text())
    (out / "images").mkdir(parents=True, exist_ok=True)
    (out_set / "models").mkdir(exist_ok=True)
    outlines = {}
    for category in coco["categories"]:
        name = f"models/{category['name']}.png"
        shutil.copyfile(source_set / name, out_set / name)
        outlines[category["id"]] = unit_outline(cv2.imread(str(source_set / name), cv2.IMREAD_UNCHANGED))
    for entry in coco["images"]:
        image = cv2.imread(str(source / "images" / entry["file_name"]))
        objects = [a for a in coco["annotations"] if a["image_id"] == entry["id"]]
        if kind == "occluded":
            image = occlude(image, objects, rng)
        elif kind == "covered":
            image = cover(image, objects, outlines, rng)
        elif kind == "dim":
            image = np.clip(0.4 * image + rng.normal(0.5, 1.5, image.shape), 0, 255).astype(np.uint8)
        elif kind == "blurred":
            image = cv2.GaussianBlur(image, (0, 0), 1.2)
        elif kind == "jpeg":
            image = cv2.imdecode(
                cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], cv2.IMREAD_COLOR
            )
        elif kind == "turned":
            image = warp(image, objects, outlines, rotation(rng.uniform(0, 2 * np.pi)))
        else:
            axis = rotation(rng.uniform(0, np.pi))
            stretch = axis @ np.diag([rng.uniform(1.2, 1.7), 1]) @ axis.T
            image = warp(image, objects, outlines, rotation(np.radians(rng.uniform(-30, 30))) @ stretch)
        entry["height"], entry["width"] = image.shape[:2]
        cv2.imwrite(
            str(out / "images" / entry["file_name"]),
            image,
            [
                cv2.IMWRITE_JPEG_QUALITY,
                95,
                cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
                cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
            ],
        )
    (out / "annotations.json").write_text(json.dumps(coco))
