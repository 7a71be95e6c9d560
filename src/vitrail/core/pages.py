"""Files that hold pages: PDF, and TIFF with more than one."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from PIL import Image

from vitrail.core.arguments import checked_keywords
from vitrail.core.decoding import open_upright, tiff_pages
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.pdf import fitted_dpi, is_pdf, page_sizes, render_page
from vitrail.core.suffixes import TIFF_SUFFIXES


@checked_keywords
@dataclass(frozen=True)
class Page:
    """One page of a PDF or TIFF file. It serves wherever a picture does, and is decoded when it is used.

    >>> import vitrail
    >>> white, black = Image.new("RGB", (72, 72), "white"), Image.new("RGB", (144, 72))
    >>> white.save("two.pdf", save_all=True, append_images=[black])
    >>> vitrail.Page("two.pdf", 2, dpi=100).decoded().size
    (200, 100)

    Attributes:
        path: The file.
        number: The page, from 1.
        dpi: The pixels to an inch at which a PDF is drawn. The default is 200, or less for a page that
            would pass the limit of pixels. A TIFF keeps its own pixels.
    """

    path: PathLike
    number: int
    dpi: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.number, Integral) or self.number < 1:
            raise InputError(f"the page is {self.number!r}: pages count from 1")
        check_dpi(self.dpi)

    def decoded(self) -> Image.Image:
        """The page as an upright Pillow image."""
        if is_pdf(Path(self.path)):
            return render_page(Path(self.path), self.number, self.dpi)
        return open_upright(self.path, page=self.number)

    def __str__(self) -> str:
        return f"{self.path} page {self.number}"


def pages_of(path: Path, dpi: float | None = None) -> list[Page]:
    """The pages of a PDF, each with its resolution, or of a TIFF that has several. Other files have none."""
    if is_pdf(path):
        return [
            Page(path, number, dpi or fitted_dpi(size)) for number, size in enumerate(page_sizes(path), 1)
        ]
    count = len(tiff_pages(path)) if path.suffix.lower() in TIFF_SUFFIXES else 0
    return [Page(path, number) for number in range(1, count + 1)] if count > 1 else []


def one_picture(path: Path, number: int | None = None, dpi: float | None = None) -> Page | Path:
    """The stated page of a file, or its only picture. Of several pages, none is taken unasked."""
    if number is not None:
        return Page(path, number, dpi)
    pages = pages_of(path, dpi)
    if len(pages) > 1:
        raise InputError(
            f"{path} has {len(pages)} pages, where one picture is needed: "
            "name one with vitrail.Page(path, number) or --page, or search them all with find_all"
        )
    return pages[0] if pages else path


def check_dpi(dpi: float | None) -> None:
    """Refuse a resolution that gives no pixels."""
    if dpi is not None and not (isinstance(dpi, Real) and 0 < dpi < math.inf):
        raise InputError(f"dpi is {dpi!r}: give the pixels to an inch, such as 300")
