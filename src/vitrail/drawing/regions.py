"""Pictures of label maps. Negative labels belong to no region."""

import cv2
import numpy as np

from vitrail.core.arrays import Array

LEAD = (24, 24, 28)  # the lines between regions
OUTSIDE = (0, 0, 0)
_PIXELS_PER_LINE_WIDTH = 900  # along the longer side
_BAND_PIXELS = 100_000


def palette(count: int) -> Array:
    """(count, 3) uint8 RGB. Colour i is the same for any count, and far from those of the next few."""
    number = np.arange(max(count, 1))
    hue = (0.58 + number * 0.6180339887) % 1 * 360  # The golden ratio spreads any run of hues evenly.
    hsv = np.stack(
        [hue, np.array([0.75, 0.55, 0.9])[number % 3], np.array([0.95, 0.75])[number // 3 % 2]], axis=1
    )
    colours: Array = np.rint(255 * cv2.cvtColor(hsv[None].astype(np.float32), cv2.COLOR_HSV2RGB)[0, :count])
    return colours.astype(np.uint8)


def label_picture(labels: Array, image: Array | None = None, *, opacity: float = 0.5) -> Array:
    """Each region in its `palette` colour, or an RGB `image` tinted with it; outside, the image stays."""
    picture = _painted(labels, palette(int(labels.max()) + 1))
    if image is not None:
        picture = cv2.addWeighted(picture, opacity, image, 1 - opacity, 0)
        np.copyto(picture, image, where=labels[..., None] < 0)
    return picture


def region_picture(labels: Array, image: Array) -> Array:
    """Each region in its mean colour in an RGB image, with dark lines between them."""
    count = max(int(labels.max()), -1) + 2
    sums = np.zeros((count, 3))
    areas = np.zeros(count)
    for band in _bands(labels, count):
        shifted = np.maximum(labels[band], -1).ravel().astype(np.intp) + 1
        areas += np.bincount(shifted, minlength=count)
        for channel in range(3):
            sums[:, channel] += np.bincount(shifted, image[band, :, channel].ravel(), count)
    picture = _painted(labels, np.rint(sums / np.maximum(areas, 1)[:, None])[1:])
    picture.reshape(-1, 3)[np.flatnonzero(borders(labels))] = LEAD
    return picture


def borders(labels: Array) -> Array:
    """(h, w) booleans: lines where labels change, wider in larger pictures so that they show on a screen."""
    lines = np.zeros(labels.shape, bool)
    lines[:-1] = labels[:-1] != labels[1:]
    lines[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    width = max(max(labels.shape) // _PIXELS_PER_LINE_WIDTH, 1)
    return cv2.dilate(lines.view(np.uint8), np.ones((width, width), np.uint8)).view(bool)


def _painted(labels: Array, colours: Array) -> Array:
    table = np.vstack([colours, OUTSIDE]).astype(np.uint8)
    picture = np.empty((*labels.shape, 3), np.uint8)
    for band in _bands(labels):
        picture[band] = table.take(np.maximum(labels[band], -1), axis=0)
    return picture


def _bands(labels: Array, least_pixels: int = 0) -> list[slice]:
    """Runs of rows. NumPy widens indices and weights to 8 bytes, which is dear for a whole picture."""
    rows = 1 + max(_BAND_PIXELS, least_pixels) // labels.shape[1]
    return [slice(top, top + rows) for top in range(0, len(labels), rows)]
