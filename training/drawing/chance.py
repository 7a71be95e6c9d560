"""Random choices that all the drawing shares."""

import colorsys
from bisect import bisect
from itertools import accumulate

import numpy as np

from training.drawing.materials import EMOJI, PICTOGRAPHS

CONSONANTS = "bcddfghkllmnnprrssttvwxz"
VOWELS = "aaeeeiioouy"
BLACK = (15, 15, 15)
WHITE = (250, 250, 250)


def one_of(rng, choices, weights=None):
    """One of some choices, of any type."""
    if weights is None:
        return choices[int(rng.random() * len(choices))]
    return choices[bisect(list(accumulate(weights)), rng.random() * sum(weights))]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def vivid(rng):
    """A saturated colour."""
    return from_hsv(rng.random(), rng.uniform(0.65, 1), rng.uniform(0.55, 1))


def pale(rng):
    return from_hsv(rng.random(), rng.uniform(0, 0.45) ** 2, rng.uniform(0.82, 1))


def middling(rng):
    """A colour on which both black and white show."""
    return from_hsv(rng.random(), rng.uniform(0, 0.55), rng.uniform(0.6, 0.92))


def dark(rng):
    return from_hsv(rng.random(), rng.uniform(0, 0.5), rng.uniform(0, 0.3))


def from_hsv(hue, saturation, value):
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def brightness(colour):
    return (colour[0] + 2 * colour[1] + colour[2]) / 4


def legible_on(rng, background, contrast=70):
    """A colour that stands out from a background, mostly near black or white."""
    while True:
        colour = one_of(rng, [dark, pale, vivid], [2, 2, 1])(rng)
        if abs(brightness(colour) - brightness(background)) > contrast:
            return colour


def other_hue(rng, colour):
    """A colour that nobody would call by the same name."""
    hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(colour, 255))
    if saturation < 0.3 or value < 0.3:
        return vivid(rng)
    if rng.random() < 0.2:
        return (round(brightness(colour)),) * 3
    return from_hsv(hue + rng.uniform(0.16, 0.84), saturation, value)


def word(rng, shortest=3, longest=8):
    letters = [CONSONANTS, VOWELS, CONSONANTS + VOWELS]
    return "".join(one_of(rng, letters[index % 3]) for index in range(rng.integers(shortest, longest + 1)))


def number(rng):
    return str(rng.integers(1, 14)) + one_of(rng, ["0", "0", "0", "5", "", str(rng.integers(10))])


def pictograph(rng):
    return chr(one_of(rng, PICTOGRAPHS))


def emoji_character(rng):
    return chr(one_of(rng, EMOJI))
