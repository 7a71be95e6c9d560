"""Picture files through Pillow: checked before they are decoded, upright, and with errors that name them."""

import io
import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError, MissingExtraError
from vitrail.core.files import PathLike
from vitrail.core.suffixes import HEIC_SUFFIXES, RAW_SUFFIXES, TIFF_SUFFIXES

MAX_PIXELS = 120_000_000
DEEP_COLOUR = "deep_colour"  # the key in a decoded picture's `info` of its 16-bit colours, if it has them
SOFTWARE = "vitrail"  # as a picture names its maker

_NEW_SUBFILE_TYPE = 254  # a TIFF tag
_NO_PAGE = 0b101  # its bits for a reduced copy and for a mask
_SUB_IFDS = 330
_DNG_VERSION = 50706
_CANON_RAW = slice(8, 10), b"CR"  # where it is in the header, and the mark
_RAW_ADVICE = "is a raw photo, of which only the small preview could be read: develop it as JPEG or TIFF"
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_BRAND = slice(8, 12)
_UNDECODED = {
    **dict.fromkeys(HEIC_SUFFIXES, "is cut off, or is no HEIC picture"),
    **dict.fromkeys(TIFF_SUFFIXES, "is cut off, or is no TIFF with channels and bits that Pillow decodes"),
}
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
QUARTER_TURNS = tuple(_TURNS[orientation] for orientation in (5, 6, 7, 8))  # which swap width and height


def open_upright(path: PathLike, content: bytes | None = None, *, page: int = 1) -> Image.Image:
    """Decode a page of a file, or of its `content` if that is at hand. Values stay as they are stored."""
    with _opened(path, content) as picture:
        pages = _pages_in(picture)
        if page > len(pages):
            raise InputError(f"{path} has no page {page}: its pages run from 1 to {len(pages)}")
        if picture.format == "TIFF":
            picture.seek(pages[page - 1])
        if not has_deep_colour(picture):
            return upright(picture, str(path))
        decoded = upright(picture, str(path))
        deep = _deep_colour(Path(path).read_bytes() if content is None else content, pages[page - 1], picture)
        if deep is not None and deep.shape[1::-1] == decoded.size:
            decoded.info[DEEP_COLOUR] = deep
        return decoded


def stored_turn(path: PathLike) -> Image.Transpose | None:
    """What makes a file's picture upright, without decoding it."""
    with _opened(path) as picture:
        return turn_of(picture)


def upright_size(path: PathLike) -> tuple[int, int]:
    """The width and height of a file's upright picture, without decoding it."""
    with _opened(path) as picture:
        is_turned = (
            picture.format != "TIFF" and turn_of(picture) in QUARTER_TURNS
        )  # Pillow sizes a TIFF upright.
        return picture.size[::-1] if is_turned else picture.size


def tiff_pages(path: PathLike) -> list[int]:
    """Which of a TIFF's pictures are pages, and not thumbnails, overviews or masks. None is decoded."""
    with _opened(path) as picture:
        return _pages_in(picture)


@contextmanager
def _opened(path: PathLike, content: bytes | None = None) -> Iterator[Image.Image]:
    # A stream, since Pillow maps a named, uncompressed TIFF to memory, and then scrambles a turned one.
    with naming(str(path)), Path(path).open("rb") if content is None else io.BytesIO(content) as stream:
        header = stream.read(16)
        is_canon_raw = header.startswith(b"II*\0") and header[_CANON_RAW[0]] == _CANON_RAW[1]
        if is_canon_raw or Path(path).suffix.lower() in RAW_SUFFIXES:
            raise InputError(f"{path} {_RAW_ADVICE}")
        if header[_BRAND] in _HEIC_BRANDS:  # Phones also write it under the name .jpg.
            _register_heic(path)
        with Image.open(stream) as picture:
            if picture.format == "EPS":  # Whatever the file is called, Pillow would have Ghostscript run it.
                raise InputError(f"{path} is PostScript, which is a program: save it as PDF, SVG or PNG")
            if isinstance(picture, TiffImageFile) and _is_raw(picture):
                raise InputError(f"{path} {_RAW_ADVICE}")
            yield picture


def has_deep_colour(picture: Image.Image) -> bool:
    """Whether a file that is not yet decoded has 16 bits in each colour, of which Pillow keeps the high 8."""
    if picture.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(picture, TiffImageFile):
        return 16 in picture.tag_v2.get(BITSPERSAMPLE, ())
    return isinstance(picture, PngImageFile) and any(";16" in str(tile.args) for tile in picture.tile)


def _deep_colour(content: bytes, index: int, picture: Image.Image) -> Array | None:
    """Such a picture's upright RGB or RGBA values, through OpenCV, which turns a TIFF but not a PNG."""
    _, pages = cv2.imdecodemulti(
        np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED, None, (index, index + 1)
    )
    if not pages or pages[0].dtype != np.uint16 or pages[0].ndim != 3:
        return None
    channels = [Image.fromarray(pages[0][..., each]) for each in (2, 1, 0, 3)[: len(picture.mode)]]
    turn = turn_of(picture)
    return np.dstack([np.asarray(each if turn is None else each.transpose(turn)) for each in channels])


def _is_raw(tiff: TiffImageFile) -> bool:
    """A camera's TIFF starts with a preview, and keeps the sensor's data in a directory below that."""
    is_preview = tiff.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & 1
    return _DNG_VERSION in tiff.tag_v2 or bool(is_preview and _SUB_IFDS in tiff.tag_v2)


def _pages_in(picture: Image.Image) -> list[int]:
    if not isinstance(picture, TiffImageFile):
        return [0]
    pages = []
    with suppress(EOFError):
        for index in itertools.count():
            with suppress(SyntaxError):  # Pillow reads the tags even of a picture that it cannot decode.
                picture.seek(index)
            if not picture.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & _NO_PAGE:
                pages.append(index)
    picture.seek(0)
    return pages or [0]


def _register_heic(path: PathLike) -> None:
    try:
        import pi_heif
    except ModuleNotFoundError as error:
        if "HEIF" in Image.OPEN or Path(path).suffix.lower() == ".avif":  # Another decoder may read it.
            return
        raise InputError(
            str(MissingExtraError(f"{path} is HEIC, and no decoder is installed. It", "heic"))
        ) from error
    if "HEIF" not in Image.OPEN:
        pi_heif.register_heif_opener()


def upright(picture: Image.Image, name: str) -> Image.Image:
    """The picture, decoded and turned as its EXIF says. Call it within `naming`.

    `ImageOps.exif_transpose` would also write the other tags anew, and fails on the odd ones of some cameras.
    """
    check_size(*picture.size, name=name)
    picture.load()  # This turns a TIFF, and takes its tag away.
    if (turn := turn_of(picture)) is None:
        return picture
    turned = picture.transpose(turn)
    turned.info = {
        key: value for key, value in picture.info.items() if key in ("icc_profile", "transparency")
    }
    turned.format = picture.format
    return turned


def turn_of(picture: Image.Image) -> Image.Transpose | None:
    """What makes a picture upright. As in viewers, EXIF that cannot be read asks for nothing."""
    with suppress(SyntaxError, ValueError, struct.error):
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def in_srgb(picture: Image.Image) -> Image.Image:
    """An 8-bit picture of any mode as RGB, through its colour profile."""
    profile = picture.info.get("icc_profile")
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(picture.mode, "RGB")
    if picture.mode == "P":
        picture = picture.convert("RGBA")
    if picture.mode != mode:
        picture = picture.convert(mode)
    if profile:
        # Viewers too show a picture whose profile is broken or left over from another mode as sRGB.
        with suppress(ImageCms.PyCMSError):
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            picture = converted or picture
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def check_size(width: int, height: int, name: str) -> None:
    """Refuse a picture that is empty or past the limit of pixels."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels: scale it down"
        )
    if width * height == 0:
        raise InputError(f"{name} is {width}x{height}: it has no pixels")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn a decoder's errors into ones that name the picture and the cause."""
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than the limit of {MAX_PIXELS:,} pixels: scale it down") from error
    except UnidentifiedImageError as error:
        cause = _UNDECODED.get(Path(name).suffix.lower(), "is not a known picture format")
        raise InputError(f"{name} {cause}") from error
    except (OSError, ValueError, TypeError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from error
