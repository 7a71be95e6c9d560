"""Whether a confidence means what it says. `judged` maps each set to its `measures.verdicts`."""

from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import print_table
from vitrail.drawing.graphs import sheet
from vitrail.formats.pictures import save_picture

SURE = 0.9
EDGES = 0, 0.1, 0.3, 0.5, 0.7, SURE, 1
PLOT = 220  # pixels along each side of one set's plot
MARGIN = 44  # pixels
BAR_COLOUR = 120, 165, 225


def bins(confidence, right):
    """For each range of confidence: its ends, how many detections it holds, and the share that are right."""
    places = np.digitize(confidence, EDGES[1:-1], right=True)
    for index, (low, high) in enumerate(pairwise(EDGES)):
        held = right[places == index]
        yield low, high, len(held), held.mean() if len(held) else 0.0


def print_reliability(judged):
    rows = (
        [name, *(f"{share:.0%} of {count}" if count else "-" for *_, count, share in bins(*verdicts))]
        for name, verdicts in judged.items()
    )
    print_table(["Right, by confidence", *(f"{low} to {high}" for low, high in pairwise(EDGES))], rows)


def save_diagram(judged, path):
    """One plot for each set. Honest bars reach the diagonal, and each has its number of detections."""
    save_picture(path, sheet([_plot(name, *verdicts) for name, verdicts in judged.items()]))


def _plot(name, confidence, right):
    picture = Image.new("RGB", (PLOT + 2 * MARGIN,) * 2, "white")
    pen = ImageDraw.Draw(picture)

    def at(x, y):
        return MARGIN + PLOT * x, MARGIN + PLOT * (1 - y)

    def write(x, y, text, anchor, size=11):
        pen.text(at(x, y), text, "black", ImageFont.load_default(size), anchor)

    for low, high, count, share in bins(confidence, right):
        if count:
            pen.rectangle([at(low, share), at(high, 0)], BAR_COLOUR, "white")
            write((low + high) / 2, share + 0.01, str(count), "md")
    pen.line([at(0, 1), at(0, 0), at(1, 0)], "black")
    pen.line([at(0, 0), at(1, 1)], "grey")
    for tick in 0, 0.5, 1:
        write(tick, -0.02, f"{tick:g}", "ma")
        write(-0.02, tick, f"{tick:.0%}", "rm")
    write(0.5, -0.1, "Share that is right, by confidence", "ma")
    write(0.5, 1.09, name, "md", 15)
    return np.array(picture)
