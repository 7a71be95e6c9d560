"""Pages, sheets and trays: marks among letters, and objects that are crossed or seen through."""

import cv2
import numpy as np

from vitrail.drawing import samples

from .canvas import CLEAR, INK, Canvas, Case, around, colour, crop, gibberish, photographed

WHITE = (255, 255, 255)
HEADINGS = ["PHOTO TEST", "THE LEFT HALF", "TENTH FORM", "HEALTH SHEET", "FUEL METER"]
# A word, and others of about its length and shape.
WORDS = [
    ["Total", "Hotel", "Table", "Towel", "Local", "Today", "Trial", "Metal", "Tonal"],
    ["Amount", "Account", "Around", "Amend", "Almost", "Mount", "Ascent", "Amoral"],
    ["Date", "Data", "Rate", "Gate", "Dare", "Late", "Dots", "Debt"],
    ["Signed", "Signal", "Singer", "Sighed", "Lined", "Sized", "Dined", "Sinned"],
    ["Price", "Prize", "Pride", "Prime", "Place", "Piece", "Twice", "Print"],
]
FILLERS = ["for", "and", "the", "is", "due", "two", "before", "paid", "with", "of"]


def bars_and_letters(random):
    """Timing bars down the edge of a sheet, whose bold heading has strokes as thick."""
    size = 2 * random.integers((15, 5), (25, 8))
    page = Canvas(640, 640, WHITE)
    page.text((350, 60), random.choice(HEADINGS), random.integers(48, 62), INK, bold=0.045)
    for y in range(130, 620, 22):
        line = " ".join(gibberish(random, random.integers(3, 8)) for _ in range(10))
        page.text((130, y), line, 15, INK, "lm")
    centres = [np.array([50, y]) for y in range(130, 600, random.integers(36, 60))]
    for centre in centres:
        page.box(centre, size, INK)
    model = Canvas(*3 * size + 40, WHITE)
    model.box(1.5 * size + 20, 3 * size, INK)
    return Case(model.pixels(), page.pixels(), centres)


def word_in_text(random):
    """A word that is cut from a page which has it twice, among similar words."""
    target, *others = WORDS[random.integers(len(WORDS))]
    size = random.integers(17, 32)
    page = Canvas(24 * size, 13 * size, WHITE)
    boxes = []
    for row, line in enumerate(random.permutation([target] * 2 + (others * 2)[:10]).reshape(6, 2)):
        x = size
        for word in random.permutation([*line, *random.choice(FILLERS, 3)]):
            box = page.text((x, size * (2 * row + 2)), word, size, INK, "ls")
            x = round(box[2] + 0.5 * size)
            if word == target:
                boxes.append(box)
    scene = page.pixels()
    centres = [(box[:2] + box[2:]) / 2 for box in boxes]
    return Case(crop(scene, centres[0], boxes[0][2:] - boxes[0][:2] + 8), scene, centres)


def overlapping_parts(random):
    """Five black parts on a backlit tray: two pairs that overlap, and one alone."""
    part = _part(random)
    size = random.uniform(120, 170)
    centres = [np.array([400.0, 450.0])]
    for middle in (200, 190), (600, 210):
        apart = around(1, size * random.uniform(0.25, 0.38), random.uniform(0, 2 * np.pi))[0]
        centres += [middle - apart, middle + apart]
    scene = np.full((560, 800, 3), 252, np.uint8)
    x, y, width, height = cv2.boundingRect(part[..., 3])
    part = part[y : y + height, x : x + width]
    for centre in centres:
        scene = samples.pasted(scene, part, samples.pose_of(part, centre, size, random.uniform(0, 360)))
    return Case(part, photographed(scene, random, noise=2), centres, 15)


def _part(random):
    """A clip with lugs, a toothed washer or an angle bracket."""
    canvas = Canvas(300, 300)
    middle = np.array([150, 150])
    kind = random.integers(3)
    if kind == 0:
        canvas.ellipse(middle, (300, 300), CLEAR, INK, random.uniform(32, 46))
        for lug in around(3, 102):
            canvas.ellipse(middle + lug, (56, 56), INK)
        canvas.polygon([middle, (70, 300), (230, 300)], CLEAR)
    elif kind == 1:
        canvas.polygon(middle + around(4 * random.integers(7, 13), [150, 150, 122, 122]), INK)
        canvas.ellipse(middle, (170, 170), CLEAR)
    else:
        arm = random.uniform(60, 85)
        canvas.box((arm / 2, 150), (arm, 300), INK, 20)
        canvas.box((120, 300 - arm / 2), (240, arm), INK, 20)
        for hole in (arm / 2, 40), (arm / 2, 150), (200, 300 - arm / 2):
            canvas.ellipse(np.array(hole), (30, 30), CLEAR)
    return canvas.pixels()


def pen_on_marks(random):
    """A photo of an answer sheet, whose four corner marks are each crossed with a pen."""
    size = random.uniform(24, 34)
    rings = random.choice([3, 5])
    square = random.random() < 0.4

    def mark(canvas, centre, side):
        for ring in range(rings):
            extent = (side * (1 - ring / (rings + 0.5)),) * 2
            (canvas.box if square else canvas.ellipse)(centre, extent, WHITE if ring % 2 else INK)

    page = Canvas(380, 480, (228, 228, 224))
    for y in range(80, 410, 18):
        for left in 80, 215:
            filled = random.integers(5)
            for column in range(5):
                place = np.array([left + 21 * column, y])
                page.ellipse(place, (13, 13), (60, 60, 60) if column == filled else None, (90, 90, 90))
                page.text(place, "ABCDE"[column], 7, (70, 70, 70))
    centres = [np.array([x, y]) for x in (36, 344) for y in (36, 444)]
    pen = colour(0.63, random.uniform(0, 0.8), 0.35)
    for centre in centres:
        mark(page, centre, size)
        ends = centre + around(4, 0.75 * size, random.uniform(0.5, 1.1)) + random.normal(0, 1.5, (4, 2))
        for stroke in ends[::2], ends[1::2]:
            page.line(stroke, pen, random.uniform(1.5, 2.3))
    model = Canvas(200, 200, WHITE)
    mark(model, np.array([100, 100]), 184)
    return Case(model.pixels(), photographed(page.pixels(), random), centres)


def watermark(random):
    """A white logo that is half transparent, on three textured pictures side by side."""
    logo = Canvas(480, 160)
    emblem = np.array([80, 80])
    logo.box(emblem, (150, 150), WHITE, random.choice([20, 74]))
    logo.polygon(emblem + around(*[(3, 48, np.pi / 2), (10, [58, 24]), (4, 52)][random.integers(3)]), CLEAR)
    name = "".join(random.choice(list("BKNRSTVX"), 2)) + str(random.integers(2, 8))
    logo.text((175, 80), name, 130, WHITE, "lm", bold=0.04)
    model = logo.pixels()
    model = model[:, : np.flatnonzero(model[..., 3].any(axis=0))[-1] + 6]
    faint = model.copy()
    faint[..., 3] = model[..., 3] * random.uniform(0.38, 0.52)
    scene = np.hstack([_textured(random) for _ in range(3)])
    size = random.uniform(120, 180)
    place = random.uniform((110, 50), (370, 270))
    centres = [place + np.array([480 * panel, 0]) for panel in range(3)]
    for centre in centres:
        scene = samples.pasted(scene, faint, samples.pose_of(faint, centre, size))
    return Case(model, scene, centres)


def _textured(random):
    """Clutter with a grain at every scale, as in foliage or stone."""
    grain = sum(
        cv2.resize(
            random.normal(0, 0.13, (320 // step, 480 // step)), (480, 320), interpolation=cv2.INTER_CUBIC
        )
        for step in (2, 5, 16, 40)
    )
    shapes = cv2.GaussianBlur(samples.clutter(480, 320, random.integers(1 << 30)), (0, 0), 1.2)
    return np.clip(0.8 * shapes * np.exp(grain)[..., None], 0, 255).astype(np.uint8)
