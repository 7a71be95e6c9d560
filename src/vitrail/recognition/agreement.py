"""How well an aligned template agrees with the scene."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.kernel import inline
from vitrail.recognition.alignment import CHROMA_WEIGHT, dot

NAMES = "edges orient signed grad r2 core_grad core_orient core_edges cross flat light hue sat chroma contrast one_colour rim visible shown blemish noise core_r2 core_signed".split()
AGREEMENT = [(name, "f4") for name in NAMES]


@inline
def measure(probe: Array, work: Array, template: Array, found: Array) -> None:
    _edges(probe, work, found)
    found["one_colour"] = template["one_colour"]
    _colours(probe, work, template, found)
    found["blemish"] = _blemish(probe, work)


@inline
def _blemish(probe: Array, work: Array) -> float:
    """How far the worst spot inside the object stands out from an otherwise good fit."""
    stride, count, errors = np.uint64(work["width"]), work["count"] - 2 * work["width"], work["weighted"]
    for i in range(work["count"]):
        errors[i] = probe["yuv"][0, i] - work["predicted"][0, i]
    for i in range(count):
        probe["x"][i] = errors[i] + errors[np.uint64(i) + stride] + errors[np.uint64(i) + stride + stride]
    worst, squares, weights, slopes, edges = np.int32(0), np.float32(0), np.float32(1e-3), np.float32(0), np.float32(1e-3)
    for i in range(count - 2):
        error = (probe["x"][i] + probe["x"][i + 1] + probe["x"][i + 2]) / np.float32(9)
        weight, core = work["descent"][8, i + 1], work["descent"][9, i + 1]
        worst = max(worst, np.int32(np.float32(16) * core * error * error))
        weight *= weight * weight
        squares, weights = squares + weight * error * error, weights + weight
        slopes, edges = slopes + weight * work["descent"][3, i + 1], edges + weight * work["descent"][5, i + 1]
    return worst / 16 / (squares / weights + 0.003 * slopes / edges + 0.1)


@inline
def _edges(probe: Array, work: Array, found: Array) -> None:
    stride, one, count = np.uint64(work["width"]), np.uint64(1), work["count"] - 2 * work["width"]
    out, zero = work["descent"], np.float32(0)
    for i in range(count):
        here = np.uint64(i) + stride
        sxx = sxy = syy = pp = ps = zero
        for channel in range(3):
            px = work["predicted"][channel, here + one] - work["predicted"][channel, here - one]
            py = work["predicted"][channel, here + stride] - work["predicted"][channel, np.uint64(i)]
            sx = probe["yuv"][channel, here + one] - probe["yuv"][channel, here - one]
            sy = probe["yuv"][channel, here + stride] - probe["yuv"][channel, np.uint64(i)]
            sxx, sxy, syy = sxx + sx * sx, sxy + sx * sy, syy + sy * sy
            pp, ps = pp + px * px + py * py, ps + px * sx + py * sy
        work["descent"][0, i], work["descent"][1, i], work["descent"][2, i] = sxx + syy, sxx - syy, sxy + sxy
        work["descent"][3, i], work["descent"][4, i] = pp, ps
    for i in range(count):
        here = np.uint64(i) + stride
        xx = xy = yy = zero
        for channel in range(4):
            dx = work["planes"][channel, here + one] - work["planes"][channel, here - one]
            dy = work["planes"][channel, here + stride] - work["planes"][channel, np.uint64(i)]
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        scale = np.float32(1) / (xx + yy + np.float32(50**2))
        work["descent"][5, i], work["descent"][6, i], work["descent"][7, i] = (xx + yy) * scale, (xx - yy) * scale, (xy + xy) * scale
    for i in range(count):
        here = np.uint64(i) + stride
        weight = work["prior"][here] * probe["inside"][here]
        work["descent"][8, i] = weight
        work["descent"][9, i] = weight * min(max((work["depth"][here] - np.float32(0.3)) * np.float32(6), zero), np.float32(1))
    edges = energy = np.float32(1e-3)
    for i in range(count):
        edges += out[8, i] * out[5, i]
        energy += out[8, i] * out[5, i] * np.sqrt(out[0, i])
    floor = (np.float32(0.3) * energy / edges) ** 2 + np.float32(1)
    rim = rims = np.float32(1)
    for i in range(count):
        here = np.uint64(i) + stride
        dx = work["planes"][3, here + one] - work["planes"][3, here - one]
        dy = work["planes"][3, here + stride] - work["planes"][3, np.uint64(i)]
        scale = probe["inside"][here] / (dx * dx + dy * dy + np.float32(50**2))
        rim += scale * ((dx * dx - dy * dy) * out[1, i] + (dx + dx) * dy * out[2, i]) / (out[0, i] + floor)
        rims += scale * (dx * dx + dy * dy)
    found["rim"] = rim / rims if rims > 2 else 0.5
    for zone in range(2):
        total = orient = signed = ss = pp = ps = a = b = flat = flats = np.float32(1e-3)
        for i in range(count):
            w, e = out[8 + zone, i], out[5, i]
            agree = w * (out[1, i] * out[6, i] + out[2, i] * out[7, i]) / (out[0, i] + floor)
            total, orient = total + w * e, orient + agree
            signed += w * e * out[4, i] / np.sqrt((out[0, i] + floor) * (out[3, i] + floor))
            ss, pp, ps = ss + w * out[0, i], pp + w * out[3, i], ps + w * out[4, i]
            a, b = a + agree * out[6, i], b + agree * out[7, i]
            calm = w * (np.float32(1) - e) ** 4
            flat, flats = flat + calm * np.sqrt(out[0, i]), flats + calm
        if zone:
            found["core_edges"], found["core_orient"], found["core_signed"] = total, orient / total, signed / total
            slack = 0.02 * found["r2"]
            found["core_grad"] = (ps + slack) / np.sqrt((ss + slack) * (pp + slack))
            found["core_r2"] = (ss + pp - 2 * ps) / found["r2"]
        else:
            found["edges"], found["orient"], found["signed"] = total, orient / total, signed / total
            found["grad"], found["r2"] = ps / np.sqrt(ss * pp), ss
            found["cross"] = np.sqrt(a * a + b * b) / max(orient, 1.0)
            found["flat"] = flat / (flats + 1) / (energy / edges + 1)


@inline
def _colours(probe: Array, work: Array, template: Array, found: Array) -> None:
    count, weights = work["count"], work["weighted"]
    total = seen = whole = np.float32(1e-3)
    solid = np.float32(0 if template["one_colour"] else 1)
    for i in range(count):
        whole, seen = whole + work["prior"][i], seen + work["prior"][i] * probe["inside"][i]
        weights[i] = work["weight"][i] * max(np.float32(1) + solid * work["planes"][3, i] / np.float32(30), np.float32(0))
        total += weights[i]
    found["visible"] = seen / whole
    found["shown"] = dot(work["shown"], work["prior"], count) / whole
    light = light_norm = scene_norm = chroma = chroma_norm = scene_chroma = level = 1e-3
    for channel in range(3):
        known, shown = work["planes"][channel], probe["yuv"][channel]
        known_mean, shown_mean = dot(weights, known, count) / total, dot(weights, shown, count) / total
        kk = ks = ss = np.float32(0)
        for i in range(count):
            k, s = known[i] - known_mean, shown[i] - shown_mean
            kk, ks, ss = kk + weights[i] * k * k, ks + weights[i] * k * s, ss + weights[i] * s * s
        if channel == 0:
            light, light_norm, scene_norm, level = ks + 1e-3, kk + 1e-3, ss + 1e-3, shown_mean
        else:
            chroma, chroma_norm = chroma + ks / CHROMA_WEIGHT, chroma_norm + kk
            scene_chroma += ss / CHROMA_WEIGHT**2
    found["light"] = light / np.sqrt(light_norm * scene_norm)
    found["hue"] = chroma / np.sqrt(chroma_norm * scene_chroma)
    found["sat"] = np.sqrt(scene_chroma / (scene_norm + scene_chroma))
    found["chroma"] = np.sqrt(chroma_norm / (light_norm + chroma_norm))
    found["contrast"] = np.sqrt((scene_norm + scene_chroma) / total) / (level + 10)
    found["r2"] = work["noise"] / ((scene_norm + scene_chroma * CHROMA_WEIGHT**2) / total + 0.1)
    found["noise"] = work["noise"]
