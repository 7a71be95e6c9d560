"""PDF pages as pixels, through PDFium."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vitrail.core.decoding import MAX_PIXELS
from vitrail.core.errors import InputError
from vitrail.core.suffixes import PDF_SUFFIXES

POINTS_PER_INCH = 72
DEFAULT_DPI = 200  # A symbol of 3 mm gets 24 pixels, and an A0 sheet is within the limit of pixels.
MIN_FITTED_DPI = 72  # A page that passes the limit even at this is refused.
MODEL_SIDE = 512  # pixels along the longer side of what a model's page shows
SURVEY_SIDE = 2048  # pixels along a page, while we look for what it shows
MODEL_MARGIN = 0.06  # of that, on each side, so that the background is seen

_PDFIUM = threading.Lock()  # No two threads may be in it at once, even with different documents.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_PDFIUM.acquire, after_in_parent=_PDFIUM.release, after_in_child=_PDFIUM.release
    )


def is_pdf(path: Path) -> bool:
    """Whether a file's name says that it is a PDF."""
    return path.suffix.lower() in PDF_SUFFIXES


def page_sizes(path: Path) -> list[tuple[float, float]]:
    """Each page's width and height in points, as a viewer turns it. A damaged page has no size."""
    import pypdfium2

    sizes = []
    with _document(path) as document:
        for index in range(len(document)):
            try:
                sizes.append(document.get_page_size(index))
            except pypdfium2.PdfiumError:
                sizes.append((0.0, 0.0))
    return sizes


def fitted_dpi(size: tuple[float, float]) -> int:
    """The default resolution, or the highest below it at which a page is within the limit of pixels."""
    fitting = (dpi for dpi in range(DEFAULT_DPI, MIN_FITTED_DPI, -1) if _pixels(size, dpi) <= MAX_PIXELS)
    return next(fitting, MIN_FITTED_DPI)


def render_page(path: Path, number: int, dpi: float | None) -> Image.Image:
    """A page, from 1, on white paper, with its annotations and filled-in forms."""
    with _page(path, number) as page:
        size = page.get_size()
        dpi = dpi or fitted_dpi(size)
        if _pixels(size, dpi) > MAX_PIXELS:
            width, height = (round(side / POINTS_PER_INCH) for side in size)
            raise InputError(
                f"{path} page {number} is {width}x{height} inches, "
                f"past the limit of {MAX_PIXELS:,} pixels at {dpi:g} dpi: give a lower dpi (--dpi)"
            )
        # PDFium's helper rounds sizes up, and 792 * (200 / 72) is a hair over 2200.
        return _rendered(page, dpi / POINTS_PER_INCH * (1 - 1e-9))


def render_drawing(path: Path, number: int) -> Image.Image:
    """What a page shows, without the empty paper around it, on a transparent background."""
    clear = (255, 255, 255, 0)
    with _page(path, number) as page:
        width, height = page.get_size()
        survey_scale = SURVEY_SIDE / max(width, height)
        survey = np.asarray(_rendered(page, survey_scale, fill_color=clear).convert("RGBA"))
        shown = survey[..., 3] > 0
        if shown.all():  # The paper itself is painted.
            shown = survey[..., :3].min(axis=2) < 255
        box = Image.fromarray(shown).getbbox()
        if box is None:
            raise InputError(f"{path} page {number} is blank: a model needs something to look for")
        x0, y0, x1, y1 = (side / survey_scale for side in box)
        extent = max(x1 - x0, y1 - y0)
        crop = [max(0, side - MODEL_MARGIN * extent) for side in (x0, height - y1, width - x1, y0)]
        return _rendered(page, MODEL_SIDE / extent, crop=crop, fill_color=clear)


def _pixels(size: tuple[float, float], dpi: float) -> int:
    return math.prod(math.ceil(side * dpi / POINTS_PER_INCH) for side in size)


def _rendered(page: Any, scale: float, **options: Any) -> Image.Image:
    with closing(page.render(scale=scale, **options)) as bitmap:
        picture: Image.Image = bitmap.to_pil().copy()  # It may share PDFium's memory.
    return picture


@contextmanager
def _page(path: Path, number: int) -> Iterator[Any]:
    with _document(path) as document:
        if not 1 <= number <= len(document):
            raise InputError(f"{path} has no page {number}: its pages run from 1 to {len(document)}")
        document.init_forms()
        with closing(document[number - 1]) as page:
            yield page


@contextmanager
def _document(path: Path) -> Iterator[Any]:
    """An open document, and the sole use of PDFium. All is closed here, not by a collector in any thread."""
    import pypdfium2

    try:
        with path.open("rb") as stream, _PDFIUM, closing(pypdfium2.PdfDocument(stream)) as document:
            yield document
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except pypdfium2.PdfiumError as error:
        if getattr(error, "err_code", None) == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError(f"{path} needs a password: save a copy without one") from error
        raise InputError(f"{path} is no PDF, or is cut off or damaged: {error}") from error
