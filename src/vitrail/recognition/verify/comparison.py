"""A model and the scene under it, aligned part by part, as the pictures that the network reads.

The *overview* shows the whole object and its surroundings. The *close-up* shows the spot that differs most,
at as much of the scene's resolution as the model can match.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import Record, Scalar, inline, vector_kernel
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.features.pyramid import Pyramid
from vitrail.recognition.models.foreground import Foreground
from vitrail.recognition.models.templates import CAPACITY, Templates, template_of
from vitrail.recognition.verify.alignment import displace, step_parts
from vitrail.recognition.verify.photometry import warp_and_fit
from vitrail.recognition.verify.workspace import (
    BLUENESS,
    LUMA,
    MASK,
    MID_GREY,
    PLANES,
    REDNESS,
    SHADE_ACROSS,
    SHADE_DOWN,
    THICKNESS,
    clamped,
    dot,
    gradient,
    row_sum,
    unpack,
    workspace,
)

OVERVIEWS = ((48, 48), (32, 72), (24, 96))  # height and width, with the margin; a tall model is transposed
ELONGATIONS = (1.6, 3.6)  # of a model, from which it gets the second and the third
MARGIN = 4  # pixels
CELL = 4  # pixels of the overview along a part
CLOSE_UP = 32  # pixels along each side
DETAIL_SIZES = (56, 72, 96, 128)  # pixels: the side of a square as large as the box
OVERVIEW_STEPS = 3  # of the parts
DETAIL_STEPS = 1
LENS = 0.5  # scene pixels of blur that any picture has
SPOT = 7  # pixels over which differences are summed, to find the worst
USUAL = 0.75  # the quantile of the spots that stands for those of a good fit
NOISE = 2.0  # grey levels that are added to the contrast
LIMIT = 3.9  # of any channel

# The channels. The first five are in units of the object's contrast in the scene, along its main axis of
# colour or off it. Chromaticities are 0 where colour does not count.
(
    EXPECTED,
    SEEN,
    DIFFERENCE,
    EXPECTED_OFF_AXIS,
    DIFFERENCE_OFF_AXIS,
    MODEL_LIGHT,
    COVER,  # 1 on the object, 0 within its hull, and -1 beyond
    SHIFT,  # how far its part has moved; -1 outside the picture
    MODEL_BLUENESS,
    MODEL_REDNESS,
    SEEN_BLUENESS,
    SEEN_REDNESS,
) = range(12)
CHANNELS = 12
WITHIN_HULL = -0.3  # cover


class Comparison(NamedTuple):
    """What is seen of one pose. Pictures are (height, width, CHANNELS) float32."""

    overview: Array
    close_up: Array
    detail: Array  # all that the close-up was cut from, never transposed
    to_model: Array  # (3, 3), from its pixels to those of the model's picture
    errors: tuple[
        float, float, float
    ]  # squared, in the detail: the worst spot's, the mean, and the usual one


def compare(foreground: Foreground, found: Record, pyramid: Pyramid, colour: bool) -> Comparison:
    """Lay a model over the scene at an aligned pose."""
    width, height = foreground.extent.tolist()
    tall = height > width
    shape = OVERVIEWS[sum(max(width, height) > limit * min(width, height) for limit in ELONGATIONS)]
    shape = shape[::-1] if tall else shape
    shifts = np.zeros((shape[0] // CELL, shape[1] // CELL, 2), np.float32)
    size = float(found["scale"]) * (width * height) ** 0.5
    colour = colour and not foreground.one_colour

    def compared(sides: tuple[int, int], steps: int) -> tuple[Array, Templates]:
        blur = LENS * max((sides[0] * sides[1]) ** 0.5 / size, 1)
        template = template_of(foreground, sides, MARGIN, min(round(4 * blur) / 4, 2))
        picture = np.empty((sides[1] + 2 * MARGIN, sides[0] + 2 * MARGIN, CHANNELS), np.float32)
        _compare(template, found["pose"], pyramid, shifts, steps, colour, picture, *workspace())
        return picture, template

    overview, template = compared((shape[1] - 2 * MARGIN, shape[0] - 2 * MARGIN), OVERVIEW_STEPS)
    detail = overview
    if sides := detail_sides(foreground, size):
        detail, template = compared(sides, DETAIL_STEPS)
    overview = np.ascontiguousarray(overview.transpose(1, 0, 2)) if tall else overview
    worst, errors = _worst_spot(detail)
    return Comparison(overview, _close_up(detail, worst), detail, _from_pixels(template.table[0, 0]), errors)


def detail_sides(foreground: Foreground, size: float) -> tuple[int, int] | None:
    """The largest template that an object of this size and its model both fill, if it beats the overview."""
    usable = 1.15 * min(size, 1.3 * (foreground.cutout.size / 4) ** 0.5)
    for side in DETAIL_SIZES[::-1]:
        if side <= usable:
            width, height = foreground.fitted(side, 2.5 * side).tolist()
            if (width + 2 * MARGIN) * (height + 2 * MARGIN) <= CAPACITY:
                return width, height
    return None


def _from_pixels(template: Record) -> Array:
    centred = np.array(
        [[1, 0, -template["width"] / 2], [0, 1, -template["height"] / 2], [0, 0, template["unit"]]]
    )
    to_model: Array = template["to_model"] @ centred / template["unit"]
    return to_model


def _worst_spot(detail: Array) -> tuple[Sequence[int], tuple[float, float, float]]:
    """Where the difference within the hull is greatest, and the `errors` of a comparison."""
    within = detail[..., COVER] > WITHIN_HULL
    squares = (detail[..., DIFFERENCE] ** 2 + detail[..., DIFFERENCE_OFF_AXIS] ** 2) * within
    spots = cv2.GaussianBlur(squares, (SPOT, SPOT), SPOT / 3)
    _, peak, _, worst = cv2.minMaxLoc(spots)
    some = np.sort(np.append(spots[::2, ::2][within[::2, ::2]], 0))
    return worst, (peak, float(some.mean()), float(some[int(USUAL * len(some))]))


def _close_up(detail: Array, worst: Sequence[int]) -> Array:
    left = max(min(worst[0] - CLOSE_UP // 2, detail.shape[1] - CLOSE_UP), 0)
    top = max(min(worst[1] - CLOSE_UP // 2, detail.shape[0] - CLOSE_UP), 0)
    window = detail[top : top + CLOSE_UP, left : left + CLOSE_UP]
    close_up = np.zeros((CLOSE_UP, CLOSE_UP, CHANNELS), np.float32)
    close_up[: window.shape[0], : window.shape[1]] = window
    return close_up


@vector_kernel
def _compare(
    template: Templates,
    pose: Array,
    pyramid: Pyramid,
    shifts: Array,
    steps: int,
    colour: bool,
    picture: Array,
    probes: Array,
    works: Array,
) -> None:
    probe = probes[0]
    work = works[0]
    unpack(template, template.table[0, 0], pose, work)
    _allow_for_print_and_light(work)
    for step in range(steps + 1):
        displace(work, shifts)
        warp_and_fit(pyramid, probe, work, step == 0)
        if step < steps:
            step_parts(probe, work, shifts)
    _contrast_channels(probe, work, picture.reshape(-1, CHANNELS))
    _other_channels(probe, work, colour, picture.reshape(-1, CHANNELS))


@inline
def _allow_for_print_and_light(work: Record) -> None:
    planes = work["planes"]
    stride = np.uint64(work["width"])
    work["plane_count"] = PLANES
    for i in range(work["count"]):
        light = planes[LUMA, i] + np.float32(MID_GREY + DARK)
        planes[THICKNESS, i] = 0
        planes[SHADE_ACROSS, i] = np.float32(0.25) * light * work["u"][i]
        planes[SHADE_DOWN, i] = np.float32(0.25) * light * work["v"][i]
    for i in range(work["count"] - 2 * work["width"]):
        dx, dy = gradient(planes[LUMA], i, stride)
        planes[THICKNESS, np.uint64(i) + stride] = np.float32(0.25) * np.sqrt(dx * dx + dy * dy)


@inline
def _contrast_channels(probe: Record, work: Record, pixels: Array) -> None:
    count = work["count"]
    weight = work["weight"]
    centred = work["scratch"]
    along = work["weighted"]
    total = row_sum(weight, count) + np.float32(1e-3)
    for channel in range(3):
        mean = dot(weight, work["predicted"][channel], count) / total
        for i in range(count):
            centred[channel, i] = work["predicted"][channel, i] - mean
    for i in range(count):
        along[i] = weight[i] * work["planes"][LUMA, i]
    y = u = v = np.float32(0)
    for _ in range(3):  # Power iteration, from the model's brightness, which so gives the axis its sign.
        y = dot(along, centred[0], count) + np.float32(1e-3)
        u = dot(along, centred[1], count)
        v = dot(along, centred[2], count)
        scale = np.float32(1) / np.sqrt(y * y + u * u + v * v)
        y *= scale
        u *= scale
        v *= scale
        for i in range(count):
            along[i] = weight[i] * (y * centred[0, i] + u * centred[1, i] + v * centred[2, i])
    squares = fourths = np.float32(1e-3)
    for i in range(count):
        square = (y * centred[0, i] + u * centred[1, i] + v * centred[2, i]) ** 2
        squares += weight[i] * square
        fourths += weight[i] * square * square
    scale = np.float32(1) / (np.sqrt(fourths / squares) + np.float32(NOISE))  # Thin lines count in full.
    for i in range(count):
        expected, expected_off = _split(centred[0, i], centred[1, i], centred[2, i], (y, u, v))
        difference, difference_off = _split(
            probe["yuv"][0, i] - work["predicted"][0, i],
            probe["yuv"][1, i] - work["predicted"][1, i],
            probe["yuv"][2, i] - work["predicted"][2, i],
            (y, u, v),
        )
        seen = scale * probe["inside"][i]
        pixels[i, EXPECTED] = _limited(scale * expected)
        pixels[i, SEEN] = _limited(scale * expected + seen * difference)
        pixels[i, DIFFERENCE] = _limited(np.float32(2) * seen * difference)
        pixels[i, EXPECTED_OFF_AXIS] = _limited(np.float32(2) * scale * expected_off)
        pixels[i, DIFFERENCE_OFF_AXIS] = _limited(np.float32(2) * seen * difference_off)


@inline
def _split(y: Scalar, u: Scalar, v: Scalar, axis: tuple[Scalar, Scalar, Scalar]) -> tuple[Scalar, Scalar]:
    """A colour's part along an axis, and the length of the rest."""
    along = y * axis[0] + u * axis[1] + v * axis[2]
    return along, np.sqrt(abs(y * y + u * u + v * v - along * along))


@inline
def _other_channels(probe: Record, work: Record, colour: bool, pixels: Array) -> None:
    planes = work["planes"]
    width = work["width"]
    height = work["count"] // width
    unit = np.float32(work["unit"])
    per_cell = np.float32(24 / np.sqrt(work["count"]))
    colourful = np.float32(2.5 * colour)
    seen_colourful = colourful / work["gains"][1]
    for y in range(height):
        for x in range(width):
            i = np.uint64(y * width + x)
            inside = probe["inside"][i]
            across = work["u"][i] * unit - np.float32(x - (width - 1) / 2)
            down = work["v"][i] * unit - np.float32(y - (height - 1) / 2)
            mask = np.float32(1) + planes[MASK, i] * np.float32(2 / 255)
            known = colourful * mask / (planes[LUMA, i] + np.float32(MID_GREY + 2 * DARK))
            seen = seen_colourful * mask * inside / (probe["yuv"][0, i] + np.float32(DARK))
            pixels[i, MODEL_LIGHT] = planes[LUMA, i] * np.float32(1 / MID_GREY)
            pixels[i, COVER] = mask - np.float32(work["depth"][i] == 0) * (np.float32(1) - mask)
            pixels[i, SHIFT] = _limited(per_cell * np.sqrt(across**2 + down**2)) if inside else np.float32(-1)
            pixels[i, MODEL_BLUENESS] = _limited(known * planes[BLUENESS, i])
            pixels[i, MODEL_REDNESS] = _limited(known * planes[REDNESS, i])
            pixels[i, SEEN_BLUENESS] = _limited(seen * probe["yuv"][1, i])
            pixels[i, SEEN_REDNESS] = _limited(seen * probe["yuv"][2, i])


@inline
def _limited(value: Scalar) -> Scalar:
    return clamped(value, -LIMIT, LIMIT)
