"""From agreement to log odds."""

import numpy as np

from vitrail.core.arrays import Array


def log_odds(a: Array, colour: bool) -> Array:
    return np.nan_to_num(12 * (a["orient"] * a["grad"] * a["edges"] ** 0.15 - 1.1), nan=-99)
