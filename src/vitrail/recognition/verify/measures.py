"""Measures of how well an aligned template agrees with the scene.

The *core* is the inner part of the object. Look-alikes differ there, and nothing behind the object shows.
"""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.geometry import apply
from vitrail.recognition.verify.workspace import (
    BLUENESS,
    CHROMA_WEIGHT,
    LUMA,
    MASK,
    MID_GREY,
    REDNESS,
    clamped,
    dot,
    gradient,
    row_sum,
)

EDGE = 50.0  # grey levels over two pixels, at which a template's pixel is half an edge
FAINT = 0.3  # of the scene's mean gradient on those edges, below which it has no direction to speak of
CORE_FROM = 0.3  # of the greatest depth
CORE_RAMP = 6  # the reciprocal of the depth over which the core's weight then rises
CORE_SLACK = 0.02  # of the scene's gradient energy, so that two plain cores agree
NEUTRAL = 24.0  # grey levels of chroma
SAME_HUE = 0.9  # the cosine to the main colour
FLAT_GRID = 7  # points along each side of the square around a place
FLAT_REACH = 1.3  # half its side, in units of the template
FLAT_STEP = 2  # pixels to the neighbours of a point
BACKGROUND_FADE = 1 / 30  # per level of the mask's plane

MEASURES = (
    "edges",  # the length of the template's edges that are in view, in its pixels
    "core_edges",
    "direction",  # how well the scene's edges run along them, whichever side is darker; 0 by chance
    "core_direction",
    "rim",  # the same for the silhouette alone
    "gradient_cosine",  # the mean cosine between the scene's and the predicted gradients, on those edges
    "core_correlation",  # of those gradients over the core
    "core_error",  # their squared difference there, over the scene's gradient energy
    "clutter",  # the scene's gradient where the template is flat, over that on the edges
    "contrast",  # the standard deviation of the prediction, in grey levels
    "residual",  # that of what it leaves
    "light",  # the correlation of brightness between template and scene
    "hue",  # the same for colour
    "chroma",  # the share of colour in the object's contrast, as seen
    "model_chroma",
    "main_colour",  # how much of the model's main colour is seen, against its neutral parts; 1 is all
    "shown",  # the share that alignment did not leave out
    "in_frame",  # the share within the picture
    "one_colour",
    "flat",  # the share of the place whose pixels equal their neighbours: most of a screen, none of a photo
)

# Rows of the scratch. They start at the template's second row of pixels.
_ENERGY, _COS, _SIN, _PREDICTED, _PRODUCT, _EDGE, _EDGE_COS, _EDGE_SIN, _WHOLE, _CORE = range(10)
# The same rows, once the edges are done with. These start at its first.
_OWN, _KNOWN_MAIN, _SEEN_MAIN, _IN_MAIN, _IN_NEUTRAL = range(5)


@inline
def measure(pyramid: Pyramid, probe: Record, work: Record, found: Record) -> None:
    """Fill in the measures, from the state that the last `warp_and_fit` left."""
    count = work["count"] - 2 * work["width"]
    _scene_gradients(probe, work, count)
    _template_edges(work, count)
    floor = _compare_edges(work, count, found)
    _compare_cores(work, count, found)
    found["rim"] = _rim(work, count, floor)
    _compare_levels(probe, work, found)
    _compare_colours(work, found)
    found["main_colour"] = _main_colour(work)
    found["one_colour"] = work["one_colour"]
    found["flat"] = _flat_share(pyramid, work["warp"])
    whole = row_sum(work["prior"], work["count"])
    found["shown"] = dot(work["shown"], work["prior"], work["count"]) / whole
    found["in_frame"] = dot(probe["inside"], work["prior"], work["count"]) / whole


@inline
def _flat_share(pyramid: Pyramid, warp: Array) -> Scalar:
    width = pyramid.layout[0, 1]
    height = pyramid.layout[0, 2]
    flat = 0
    tried = 0
    for point in range(FLAT_GRID**2):
        u = FLAT_REACH * (2 * (point % FLAT_GRID) / (FLAT_GRID - 1) - 1)
        v = FLAT_REACH * (2 * (point // FLAT_GRID) / (FLAT_GRID - 1) - 1)
        x, y = apply(warp, u, v)
        if 0 <= x < width - FLAT_STEP and 0 <= y < height - FLAT_STEP:
            here = int(y) * width + int(x)
            pixels = pyramid.pixels
            flat += pixels[here] == pixels[here + FLAT_STEP] == pixels[here + FLAT_STEP * width]
            tried += 1
    return flat / max(tried, 1)


@inline
def _scene_gradients(probe: Record, work: Record, count: int) -> None:
    """Gradient energy and doubled direction, summed over the channels."""
    rows = work["scratch"]
    stride = np.uint64(work["width"])
    for i in range(count):
        xx = xy = yy = predicted = product = np.float32(0)
        for channel in range(3):
            predicted_x, predicted_y = gradient(work["predicted"][channel], i, stride)
            seen_x, seen_y = gradient(probe["yuv"][channel], i, stride)
            xx += seen_x * seen_x
            xy += seen_x * seen_y
            yy += seen_y * seen_y
            predicted += predicted_x * predicted_x + predicted_y * predicted_y
            product += predicted_x * seen_x + predicted_y * seen_y
        rows[_ENERGY, i] = xx + yy
        rows[_COS, i] = xx - yy
        rows[_SIN, i] = xy + xy
        rows[_PREDICTED, i] = predicted
        rows[_PRODUCT, i] = product


@inline
def _template_edges(work: Record, count: int) -> None:
    rows = work["scratch"]
    stride = np.uint64(work["width"])
    for i in range(count):
        xx = xy = yy = np.float32(0)
        for plane in range(MASK + 1):
            dx, dy = gradient(work["planes"][plane], i, stride)
            xx += dx * dx
            xy += dx * dy
            yy += dy * dy
        scale = np.float32(1) / (xx + yy + np.float32(EDGE**2))
        rows[_EDGE, i] = (xx + yy) * scale
        rows[_EDGE_COS, i] = (xx - yy) * scale
        rows[_EDGE_SIN, i] = (xy + xy) * scale
    for i in range(count):
        here = np.uint64(i) + stride
        rows[_WHOLE, i] = work["prior"][here] * work["visible"][here]
        core = clamped((work["depth"][here] - np.float32(CORE_FROM)) * np.float32(CORE_RAMP), 0, 1)
        rows[_CORE, i] = rows[_WHOLE, i] * core


@inline
def _compare_edges(work: Record, count: int, found: Record) -> Scalar:
    """Returns the gradient energy below which the scene has no direction to speak of."""
    rows = work["scratch"]
    edges = on_edges = flats = on_flats = np.float32(1e-3)
    for i in range(count):
        length = np.sqrt(rows[_ENERGY, i])
        edge = rows[_WHOLE, i] * rows[_EDGE, i]
        flat = rows[_WHOLE, i] * (np.float32(1) - rows[_EDGE, i]) ** 4
        edges += edge
        on_edges += edge * length
        flats += flat
        on_flats += flat * length
    floor = (np.float32(FAINT) * on_edges / edges) ** 2 + np.float32(1)
    along = core_along = cosine = np.float32(0)
    for i in range(count):
        seen = rows[_ENERGY, i] + floor
        parallel = (rows[_COS, i] * rows[_EDGE_COS, i] + rows[_SIN, i] * rows[_EDGE_SIN, i]) / seen
        along += rows[_WHOLE, i] * parallel
        core_along += rows[_CORE, i] * parallel
        lengths = np.sqrt(seen * (rows[_PREDICTED, i] + floor))
        cosine += rows[_WHOLE, i] * rows[_EDGE, i] * rows[_PRODUCT, i] / lengths
    found["edges"] = edges
    found["direction"] = along / edges
    found["gradient_cosine"] = cosine / edges
    found["clutter"] = on_flats / (flats + 1) / (on_edges / edges + 1)
    found["core_edges"] = dot(rows[_CORE], rows[_EDGE], count)
    found["core_direction"] = core_along / (found["core_edges"] + 1e-3)
    return floor


@inline
def _compare_cores(work: Record, count: int, found: Record) -> None:
    rows = work["scratch"]
    energy = dot(rows[_WHOLE], rows[_ENERGY], count) + 1e-3
    seen = dot(rows[_CORE], rows[_ENERGY], count)
    predicted = dot(rows[_CORE], rows[_PREDICTED], count)
    product = dot(rows[_CORE], rows[_PRODUCT], count)
    slack = CORE_SLACK * energy
    found["core_correlation"] = (product + slack) / np.sqrt((seen + slack) * (predicted + slack))
    found["core_error"] = max(seen + predicted - 2 * product, 0.0) / energy


@inline
def _rim(work: Record, count: int, floor: float) -> Scalar:
    rows = work["scratch"]
    stride = np.uint64(work["width"])
    along = length = np.float32(1)
    for i in range(count):
        dx, dy = gradient(work["planes"][MASK], i, stride)
        scale = work["visible"][np.uint64(i) + stride] / (dx * dx + dy * dy + np.float32(EDGE**2))
        parallel = (dx * dx - dy * dy) * rows[_COS, i] + (dx + dx) * dy * rows[_SIN, i]
        along += scale * parallel / (rows[_ENERGY, i] + floor)
        length += scale * (dx * dx + dy * dy)
    return along / length if length > 2 else 0.5  # A crop of a photo has no silhouette.


@inline
def _compare_levels(probe: Record, work: Record, found: Record) -> None:
    count = work["count"]
    total = row_sum(work["weight"], count) + np.float32(1e-3)
    explained = left = np.float32(0)
    for channel in range(3):
        predicted = work["predicted"][channel]
        mean = dot(work["weight"], predicted, count) / total
        for i in range(count):
            explained += work["weight"][i] * (predicted[i] - mean) ** 2
            left += work["weight"][i] * (probe["yuv"][channel, i] - predicted[i]) ** 2
    found["contrast"] = np.sqrt(explained / total)
    found["residual"] = np.sqrt(left / total)


@inline
def _compare_colours(work: Record, found: Record) -> None:
    """Compare the template with the prediction, which is the scene without its noise."""
    count = work["count"]
    weights = work["scratch"][_OWN]
    # Only a bare mark's background is part of its colouring.
    fade = np.float32(0 if work["one_colour"] else BACKGROUND_FADE)
    for i in range(count):
        weights[i] = work["weight"][i] * clamped(np.float32(1) + fade * work["planes"][MASK, i], 0, 1)
    total = row_sum(weights, count) + np.float32(1e-3)
    light = known_light = seen_light = colour = known_colour = seen_colour = np.float32(1e-3)
    for channel in range(3):
        known = work["planes"][channel]
        seen = work["predicted"][channel]
        known_mean = dot(weights, known, count) / total
        seen_mean = dot(weights, seen, count) / total
        known_squares = products = seen_squares = np.float32(1e-3)
        for i in range(count):
            known_squares += weights[i] * (known[i] - known_mean) ** 2
            products += weights[i] * (known[i] - known_mean) * (seen[i] - seen_mean)
            seen_squares += weights[i] * (seen[i] - seen_mean) ** 2
        products /= work["gains"][channel]
        seen_squares /= work["gains"][channel] ** 2
        if channel:
            colour += products
            known_colour += known_squares
            seen_colour += seen_squares
        else:
            light = products
            known_light = known_squares
            seen_light = seen_squares
    found["light"] = light / np.sqrt(known_light * seen_light)
    found["hue"] = colour / np.sqrt(known_colour * seen_colour)
    found["chroma"] = np.sqrt(seen_colour / (seen_light + seen_colour))
    found["model_chroma"] = np.sqrt(known_colour / (known_light + known_colour))


@inline
def _main_colour(work: Record) -> Scalar:
    """In chromaticities, whose differences a tinted light leaves alone. Call `_compare_colours` first."""
    count = work["count"]
    planes = work["planes"]
    predicted = work["predicted"]
    rows = work["scratch"]
    main_u = dot(rows[_OWN], planes[BLUENESS], count) + 1e-3
    main_v = dot(rows[_OWN], planes[REDNESS], count)
    u = np.float32(main_u / np.hypot(main_u, main_v))
    v = np.float32(main_v / np.hypot(main_u, main_v))
    for i in range(count):
        chroma = np.sqrt(planes[BLUENESS, i] ** 2 + planes[REDNESS, i] ** 2)
        rows[_KNOWN_MAIN, i] = u * planes[BLUENESS, i] + v * planes[REDNESS, i]
        rows[_SEEN_MAIN, i] = u * predicted[BLUENESS, i] + v * predicted[REDNESS, i]
        main = (rows[_KNOWN_MAIN, i] > np.float32(SAME_HUE) * chroma) & (chroma > NEUTRAL)
        rows[_IN_MAIN, i] = rows[_OWN, i] * main
        rows[_IN_NEUTRAL, i] = rows[_OWN, i] * (chroma < NEUTRAL / 2)
    if row_sum(rows[_IN_MAIN], count) < 3:
        return 1.0
    known = seen = 0.0
    for part in range(_IN_MAIN, _IN_NEUTRAL + 1):
        sign = 1 if part == _IN_MAIN else -1
        size = row_sum(rows[part], count)
        known_light = dot(rows[part], planes[LUMA], count) + (MID_GREY + DARK) * size + 1
        seen_light = dot(rows[part], predicted[LUMA], count) + DARK * size + 1
        known += sign * dot(rows[part], rows[_KNOWN_MAIN], count) / known_light
        seen += sign * dot(rows[part], rows[_SEEN_MAIN], count) / seen_light
    return seen / CHROMA_WEIGHT / known
