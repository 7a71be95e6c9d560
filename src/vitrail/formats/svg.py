"""SVG drawings as pixels."""

import io
from pathlib import Path

from PIL import Image

from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.files import PathLike

SVG_SUFFIXES = frozenset({".svg", ".svgz"})
SIDE = 512  # pixels along the longer side, whatever size the file states
CSS_DPI = 96


def render_svg(path: PathLike) -> Image.Image:
    """The drawing on a transparent ground."""
    try:
        import resvg_py
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{path}, as an SVG file,", "svg") from error
    folder = str(Path(path).absolute().parent)
    try:
        png = resvg_py.svg_to_bytes(
            svg_path=str(path), width=SIDE, height=SIDE, dpi=CSS_DPI, resources_dir=folder
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as SVG: {error}") from error
    return Image.open(io.BytesIO(png))
