"""Picture files through Pillow: checked before they are decoded, upright, and with errors that name them."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from vitrail.core.errors import InputError
from vitrail.core.files import PathLike

MAX_PIXELS = 120_000_000
# HEIC and its kin are listed so that, without a decoder, they are reported and not passed over.
PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
_UNDECODED = {
    **dict.fromkeys([".heic", ".heif"], "is HEIC, and no decoder is installed: save it as JPEG"),
    **dict.fromkeys(
        [".tif", ".tiff"], "is cut off, or is no TIFF with channels and bits that Pillow decodes"
    ),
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


def open_upright(path: PathLike, content: bytes | None = None) -> Image.Image:
    """Decode a file, or its `content` if that is at hand. Its values stay as they are stored."""
    # A stream, since Pillow maps a named, uncompressed TIFF to memory, and then scrambles a turned one.
    with (
        naming(str(path)),
        Path(path).open("rb") if content is None else io.BytesIO(content) as stream,
        Image.open(stream) as picture,
    ):
        if picture.format == "EPS":  # Whatever the file is called, Pillow would have Ghostscript run it.
            raise InputError(f"{path} is PostScript, which is a program: save it as SVG or PNG")
        return upright(picture, str(path))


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
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from error
