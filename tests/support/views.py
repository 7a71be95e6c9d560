"""Made-up views of objects, and made-up faces."""

import numpy as np

BANDS = {
    "flag": [(220, 30, 30), (240, 240, 240), (30, 30, 200)],
    "upside down": [(30, 30, 200), (240, 240, 240), (220, 30, 30)],
}


def view(name, seed):
    """Three bands on black. Both objects have the same colour histogram."""
    random = np.random.default_rng(seed)
    picture = np.zeros((64, 64, 3))
    left, top = random.integers(8, 16, 2)
    for band, colour in enumerate(BANDS[name]):
        picture[top + 14 * band : top + 14 * (band + 1), left : 64 - left] = colour
    return (picture + random.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)


def face(person, shot):
    """68 landmarks: a common face, a person's own traits, and a little noise."""
    common, own = (np.random.default_rng(seed).normal(size=(68, 2)) for seed in (0, 1 + person))
    return 40 * common + 3 * own + np.random.default_rng([person, shot]).normal(0, 0.5, (68, 2))
