"""Measures of how well an aligned template agrees with the scene.

The *core* is the inner part of the object. Look-alikes differ there, and nothing behind the object shows.
"""

import numpy as np

from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.verify.workspace import CHROMA_WEIGHT, MASK, dot, slope

EDGE = 50.0  # grey levels over two pixels, at which a template's pixel is half an edge
NEUTRAL = 24.0  # grey levels of chroma
CORE_FROM = 0.3  # of the greatest depth
MEASURES = (
    "edges",  # the length of the template's edges that are in view, in its pixels
    "core_edges",
    "direction",  # how well the scene's edges run along them, whichever side is darker; 0 by chance
    "core_direction",
    "rim",  # the same for the silhouette alone
    "slope",  # the mean cosine between the scene's and the predicted gradients, on those edges
    "core_slope",  # the correlation of those gradients over the core
    "core_error",  # their squared difference there, over the scene's gradient energy
    "clutter",  # the scene's slope where the template is flat, over its slope on the edges
    "blemish",  # the worst spot's squared residual over the mean one
    "light",  # the correlation of brightness between template and scene
    "hue",  # the same for colour
    "chroma",  # the share of colour in the object's contrast, as seen
    "model_chroma",
    "main_colour",  # how much of the model's main colour is seen, against its neutral parts; 1 is all
    "shown",  # the share that was not taken to be hidden
    "visible",  # and is within the frame too
    "one_colour",
)
AGREEMENT = [(name, "f4") for name in MEASURES]

# Rows of the workspace's scratch. They start at the template's second row of pixels.
_ENERGY, _COS, _SIN, _PREDICTED, _PRODUCT, _EDGE, _EDGE_COS, _EDGE_SIN, _WHOLE, _CORE = range(10)


@inline
def measure(probe: Record, work: Record, template: Record, found: Record) -> None:
    """Fill in the measures, from the state that the last `look` left."""
    count = work["count"] - 2 * work["width"]
    _scene_slopes(probe, work, count)
    _template_edges(probe, work, count)
    floor = _compare_edges(work, count, found)
    found["rim"] = _rim(probe, work, count, floor)
    found["blemish"] = _blemish(probe, work, count)
    _compare_colours(probe, work, template["one_colour"], found)
    found["main_colour"] = _main_colour(work)
    found["one_colour"] = template["one_colour"]
    whole = dot(work["prior"], work["planes"][-1], work["count"]) / work["planes"][-1, 0]
    found["shown"] = dot(work["shown"], work["prior"], work["count"]) / whole
    found["visible"] = dot(probe["inside"], work["prior"], work["count"]) / whole


@inline
def _scene_slopes(probe: Record, work: Record, count: int) -> None:
    """Gradient energy and doubled direction, summed over the channels."""
    rows, stride = work["scratch"], np.uint64(work["width"])
    for i in range(count):
        xx = xy = yy = predicted = product = np.float32(0)
        for channel in range(3):
            px, py = slope(work["predicted"][channel], i, stride)
            sx, sy = slope(probe["yuv"][channel], i, stride)
            xx, xy, yy = xx + sx * sx, xy + sx * sy, yy + sy * sy
            predicted, product = predicted + px * px + py * py, product + px * sx + py * sy
        rows[_ENERGY, i], rows[_COS, i], rows[_SIN, i] = xx + yy, xx - yy, xy + xy
        rows[_PREDICTED, i], rows[_PRODUCT, i] = predicted, product


@inline
def _template_edges(probe: Record, work: Record, count: int) -> None:
    rows, stride = work["scratch"], np.uint64(work["width"])
    for i in range(count):
        xx = xy = yy = np.float32(0)
        for plane in range(MASK + 1):
            dx, dy = slope(work["planes"][plane], i, stride)
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        scale = np.float32(1) / (xx + yy + np.float32(EDGE**2))
        rows[_EDGE, i], rows[_EDGE_COS, i], rows[_EDGE_SIN, i] = (
            (xx + yy) * scale,
            (xx - yy) * scale,
            (xy + xy) * scale,
        )
    for i in range(count):
        here = np.uint64(i) + stride
        rows[_WHOLE, i] = weight = work["prior"][here] * probe["inside"][here]
        core = (work["depth"][here] - np.float32(CORE_FROM)) * np.float32(6)
        rows[_CORE, i] = weight * min(max(core, np.float32(0)), np.float32(1))


@inline
def _compare_edges(work: Record, count: int, found: Record) -> Scalar:
    """Returns the gradient energy below which the scene has no direction to speak of."""
    rows, one = work["scratch"], np.float32(1)
    edges = steepness = flats = bumps = energy = np.float32(1e-3)
    for i in range(count):
        weight, edge, size = rows[_WHOLE, i], rows[_EDGE, i], np.sqrt(rows[_ENERGY, i])
        flat = weight * (one - edge) ** 4
        edges, steepness = edges + weight * edge, steepness + weight * edge * size
        flats, bumps, energy = flats + flat, bumps + flat * size, energy + weight * rows[_ENERGY, i]
    floor = (np.float32(0.3) * steepness / edges) ** 2 + one
    along = cosine = core_along = np.float32(0)
    for i in range(count):
        weight, seen = rows[_WHOLE, i], rows[_ENERGY, i] + floor
        aligned = (rows[_COS, i] * rows[_EDGE_COS, i] + rows[_SIN, i] * rows[_EDGE_SIN, i]) / seen
        along, core_along = along + weight * aligned, core_along + rows[_CORE, i] * aligned
        cosine += weight * rows[_EDGE, i] * rows[_PRODUCT, i] / np.sqrt(seen * (rows[_PREDICTED, i] + floor))
    found["edges"], found["direction"], found["slope"] = edges, along / edges, cosine / edges
    found["clutter"] = bumps / (flats + 1) / (steepness / edges + 1)
    found["core_edges"] = dot(rows[_CORE], rows[_EDGE], count)
    found["core_direction"] = core_along / (found["core_edges"] + 1e-3)
    seen, predicted = dot(rows[_CORE], rows[_ENERGY], count), dot(rows[_CORE], rows[_PREDICTED], count)
    product, slack = dot(rows[_CORE], rows[_PRODUCT], count), 0.02 * energy  # Two plain cores agree.
    found["core_slope"] = (product + slack) / np.sqrt((seen + slack) * (predicted + slack))
    found["core_error"] = max(seen + predicted - 2 * product, 0.0) / energy
    return floor


@inline
def _rim(probe: Record, work: Record, count: int, floor: float) -> Scalar:
    rows, stride = work["scratch"], np.uint64(work["width"])
    along = length = np.float32(1)
    for i in range(count):
        dx, dy = slope(work["planes"][MASK], i, stride)
        scale = probe["inside"][np.uint64(i) + stride] / (dx * dx + dy * dy + np.float32(EDGE**2))
        along += (
            scale
            * ((dx * dx - dy * dy) * rows[_COS, i] + (dx + dx) * dy * rows[_SIN, i])
            / (rows[_ENERGY, i] + floor)
        )
        length += scale * (dx * dx + dy * dy)
    return along / length if length > 2 else 0.5  # A crop of a photo has no silhouette.


@inline
def _blemish(probe: Record, work: Record, count: int) -> Scalar:
    """On residuals averaged over 3x3 pixels, so that an edge that is slightly off does not count."""
    rows, stride, errors, columns = work["scratch"], np.uint64(work["width"]), work["weighted"], probe["x"]
    for i in range(work["count"]):
        errors[i] = probe["yuv"][0, i] - work["predicted"][0, i]
    for i in range(count):
        columns[i] = errors[i] + errors[np.uint64(i) + stride] + errors[np.uint64(i) + stride + stride]
    worst = np.int32(0)  # A maximum of integers vectorises.
    squares = weights = slopes = edges = np.float32(1e-3)
    for i in range(count - 2):
        square, weight = (
            ((columns[i] + columns[i + 1] + columns[i + 2]) / np.float32(9)) ** 2,
            rows[_WHOLE, i + 1] ** 3,
        )
        worst = max(worst, np.int32(np.float32(16) * rows[_CORE, i + 1] * square))
        squares, weights = squares + weight * square, weights + weight
        slopes, edges = slopes + weight * rows[_PREDICTED, i + 1], edges + weight * rows[_EDGE, i + 1]
    return worst / 16 / (squares / weights + 0.003 * slopes / edges + 0.1)


@inline
def _compare_colours(probe: Record, work: Record, one_colour: bool, found: Record) -> None:
    """Compare the template with the prediction, which is the scene without its noise."""
    count, weights, total = work["count"], work["weighted"], np.float32(1e-3)
    off_ground = np.float32(
        0 if one_colour else 1 / 30
    )  # Only a bare mark's ground is part of its colouring.
    for i in range(count):
        weights[i] = work["weight"][i] * max(
            np.float32(1) + off_ground * work["planes"][MASK, i], np.float32(0)
        )
        total += weights[i]
    light = known_light = seen_light = colour = known_colour = seen_colour = np.float32(1e-3)
    for channel in range(3):
        known, seen = work["planes"][channel], work["predicted"][channel]
        known_mean, seen_mean = dot(weights, known, count) / total, dot(weights, seen, count) / total
        kk = ks = ss = np.float32(1e-3)
        for i in range(count):
            k, s = known[i] - known_mean, seen[i] - seen_mean
            kk, ks, ss = kk + weights[i] * k * k, ks + weights[i] * k * s, ss + weights[i] * s * s
        ks, ss = ks / work["gains"][channel], ss / work["gains"][channel] ** 2
        if channel:
            colour, known_colour, seen_colour = colour + ks, known_colour + kk, seen_colour + ss
        else:
            light, known_light, seen_light = ks, kk, ss
    found["light"], found["hue"] = (
        light / np.sqrt(known_light * seen_light),
        colour / np.sqrt(known_colour * seen_colour),
    )
    found["chroma"] = np.sqrt(seen_colour / (seen_light + seen_colour))
    found["model_chroma"] = np.sqrt(known_colour / (known_light + known_colour))


@inline
def _main_colour(work: Record) -> Scalar:
    """In chromaticities, whose differences a tinted light leaves alone. Call `_compare_colours` first."""
    count, planes, rows, main_u, main_v = work["count"], work["planes"], work["scratch"], 1e-3, 0.0
    for i in range(count):
        rows[0, i] = np.sqrt(planes[1, i] ** 2 + planes[2, i] ** 2)
        main_u, main_v = (
            main_u + work["weighted"][i] * planes[1, i],
            main_v + work["weighted"][i] * planes[2, i],
        )
    u, v = np.float32(main_u / np.hypot(main_u, main_v)), np.float32(main_v / np.hypot(main_u, main_v))
    for i in range(count):
        rows[1, i] = u * planes[1, i] + v * planes[2, i]
        rows[2, i] = u * work["predicted"][1, i] + v * work["predicted"][2, i]
        rows[3, i] = work["weighted"][i] * (
            (rows[1, i] > np.float32(0.9) * rows[0, i]) & (rows[0, i] > NEUTRAL)
        )
        rows[4, i] = work["weighted"][i] * (rows[0, i] < NEUTRAL / 2)
    known = seen = 0.0
    for part in range(3, 5):
        sign, size = 7 - 2 * part, dot(rows[part], planes[-1], count) / planes[-1, 0]
        if part == 3 and size < 3:
            return 1.0
        known += (
            sign
            * dot(rows[part], rows[1], count)
            / (dot(rows[part], planes[0], count) + (128 + DARK) * size + 1)
        )
        seen += (
            sign
            * dot(rows[part], rows[2], count)
            / (dot(rows[part], work["predicted"][0], count) + DARK * size + 1)
        )
    return seen / CHROMA_WEIGHT / known
