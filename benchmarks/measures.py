"""The measures that every figure is stated in. Needs numpy, scipy and Pillow."""

from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment


def overlaps(box, boxes, by_smaller=False):
    """IoU of one x0, y0, x1, y1 box with many; or the intersection over the smaller area."""
    box = np.asarray(box, float)
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = np.clip(sides, 0, None).prod(1)
    a = (box[2:] - box[:2]).prod()
    b = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared / np.maximum(np.minimum(a, b) if by_smaller else a + b - shared, 1e-9)


def verdicts(found, truth):
    """The scores of the detections, falling, and whether each is right. Each object counts once."""
    free = {}
    for image, name, box in truth:
        free.setdefault((image, name), []).append(box)
    ranked = sorted(found, key=lambda d: -d[2])
    hits = []
    for image, name, _, box in ranked:
        boxes = free.get((image, name), [])
        iou = overlaps(box, boxes)
        hits.append(len(iou) > 0 and iou.max() >= 0.5)
        if hits[-1]:
            boxes.pop(int(iou.argmax()))
    return np.array([d[2] for d in ranked], float), np.array(hits, bool)


def misnamed(found, truth):
    """How many true boxes hold a detection that has the name of no object there."""
    count = 0
    for image, _, box in truth:
        there = {t[1] for t in truth if t[0] == image and overlaps(box, t[2])[0] >= 0.5}
        count += any(d[0] == image and d[1] not in there and overlaps(box, d[3])[0] >= 0.5 for d in found)
    return count


def _precision_recall(found, truth):
    right = np.cumsum(verdicts(found, truth)[1])
    return right / np.arange(1, len(right) + 1), right / len(truth)


def _average_precision(found, truth):
    precision, recall = _precision_recall(found, truth)
    return float(np.diff(np.r_[0, recall]) @ np.maximum.accumulate(precision[::-1])[::-1])


def detection_scores(found, truth):
    """found: [(image, class, score, xyxy)]; truth: [(image, class, xyxy)]. IoU 0.5, all-point AP.

    F1 counts every detection given; best_F1 is at the best score threshold.
    """
    per_class = [
        _average_precision([d for d in found if d[1] == name], [t for t in truth if t[1] == name])
        for name in sorted({t[1] for t in truth})
    ]
    precision, recall = _precision_recall(found, truth)
    f1 = np.r_[0, 2 * precision * recall / np.maximum(precision + recall, 1e-9)]
    return {
        "mAP50": round(float(np.mean(per_class)), 3),
        "F1": round(float(f1[-1]), 3),
        "best_F1": round(float(f1.max()), 3),
    }


def _joint(a, b):
    a, b = (np.unique(x, return_inverse=True)[1].ravel() for x in (a, b))
    shape = a.max() + 1, b.max() + 1
    return np.bincount(a * shape[1] + b, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def segmentation_scores(results, truth_folder):
    """BSDS region measures (Arbelaez et al. 2011) of {image id: labels}, at one setting."""
    covering = []
    rand = []
    variation = []
    for name, labels in results.items():
        rows = []
        for path in sorted(Path(truth_folder).glob(f"{name}_*.png")):
            joint = _joint(np.asarray(Image.open(path)), labels)
            a = joint.sum(1)
            b = joint.sum(0)
            n = labels.size
            covering.append((joint / (a[:, None] + b - joint)).max(1) @ a / n)
            j = joint[joint > 0]
            rows.append(
                (
                    1 - (a @ a + b @ b - 2 * j @ j) / (n * (n - 1)),
                    (a @ np.log2(a) + b @ np.log2(b) - 2 * j @ np.log2(j)) / n,
                )
            )
        rand.append(np.mean(rows, 0)[0])
        variation.append(np.mean(rows, 0)[1])
    return {
        key: round(float(np.mean(values)), 3)
        for key, values in (("covering", covering), ("PRI", rand), ("VI", variation))
    }


def bad_pixels(disparity, truth, limit=2.0):
    """Percent of the pixels with truth that are off by more than `limit`. A hole counts as bad."""
    known = np.isfinite(truth) & (truth > 0)
    return float(100 * np.mean(~(np.abs(disparity[known] - truth[known]) <= limit)))


def object_overlap(labels, truth):
    """Overlap F in percent, objects matched one to one.

    labels: 0 is background. truth: 0 is unlabelled and ignored, 1 the table, 2 and up objects.
    """
    known = truth > 0
    joint = _joint(np.r_[1, truth[known]], np.r_[0, labels[known]])
    a = joint.sum(1)[1:]
    b = joint.sum(0)[1:]
    joint = joint[1:, 1:]
    if not b.size:
        return 0.0
    rows, columns = linear_sum_assignment(-joint / (a[:, None] + b))
    return float(200 * joint[rows, columns].sum() / (a.sum() + b.sum()))


def named_scores(frames, taught):
    """How well objects are named. One is found where a mask has an IoU above 0.5 with it.

    frames: [(labels, {label: name or None}, truth, {label: name})]. Recall is the share of taught objects
    that are found and rightly named, and precision the share of all names given that are right. The counts
    come too: "new right" of "new found" is how many untaught objects were refused.
    """
    counts = Counter({"new right": 0, "new found": 0})
    for labels, said, truth, names in frames:
        counts["said"] += sum(name is not None for name in said.values())
        for label, name in names.items():
            mask = truth == label
            kind = "known" if name in taught else "new"
            counts[kind] += 1
            likeliest = np.bincount(labels[mask]).argmax()
            found = labels == likeliest
            if likeliest and 2 * (mask & found).sum() > (mask | found).sum():
                counts[f"{kind} found"] += 1
                counts[f"{kind} right"] += said[likeliest] == (name if name in taught else None)
    right = counts["known right"]
    return {
        "recall": right / counts["known"],
        "precision": right / max(counts["said"], 1),
        "F1": 2 * right / (counts["known"] + counts["said"]),
        **counts,
    }
