"""The fonts, pictographs and photos that scenes are drawn from. docs/training.md credits them."""

import importlib.resources
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vitrail.core.image import as_rgb, shrunk

DEBIAN_PACKAGES = (
    "fonts-comfortaa fonts-dejavu-core fonts-liberation2 fonts-lobster fonts-noto-color-emoji "
    "fonts-open-sans fonts-roboto-unhinted fonts-symbola lomiri-wallpapers-16.04 lomiri-wallpapers-20.04"
)
SHARE = Path("/usr/share")
SANS_BOLD = [
    "DejaVuSans-Bold", "LiberationSans-Bold", "OpenSans-Bold",
    "OpenSans-CondBold", "OpenSans-Semibold", "Roboto-Medium", "Roboto-Black", "RobotoCondensed-Bold",
    "RobotoCondensed-Medium",
]  # fmt: skip
SANS = [
    "DejaVuSans", "LiberationSans-Regular", "OpenSans-Regular", "Roboto-Regular", "RobotoCondensed-Regular",
]  # fmt: skip
FANCY = [
    "DejaVuSerif", "DejaVuSerif-Bold", "LiberationSerif-Regular", "LiberationSerif-Bold",
    "LiberationMono-Regular", "DejaVuSansMono", "Comfortaa-Bold", "lobster", "OpenSans-ExtraBoldItalic",
    "Roboto-BoldItalic",
]  # fmt: skip
FONTS = SANS_BOLD + SANS + FANCY
WALLPAPERS = [
    "Bridge", "Dragonfly", "Picture_0B", "Picture_1A", "Wine", "aitzgorri", "free", "friends", "greentock",
    "life", "picosdeeuropa", "seeding", "sunset", "umang", "Fossa", "Kleiber", "Painting-Colors",
]  # fmt: skip
SKIMAGE_PHOTOS = [
    "astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "grass.png",
    "gravel.png", "ihc.png", "rocket.jpg",
]  # fmt: skip
# Blocks of Unicode: weather to chess, dingbats, nature to people, and transport.
PICTOGRAPHS = [
    *range(0x2600, 0x2690),
    *range(0x2701, 0x2768),
    *range(0x1F330, 0x1F4FC),
    *range(0x1F680, 0x1F6C5),
]
EMOJI = [
    *range(0x1F330, 0x1F394),
    *range(0x1F3A0, 0x1F3CB),
    *range(0x1F400, 0x1F4FC),
    *range(0x1F600, 0x1F6C5),
]
STAMP_SIZE = 109  # pixels: the one size that the emoji font has
PHOTO_SIDE = 1400  # pixels


def _installed(folder, pattern):
    found = sorted((SHARE / folder).rglob(pattern))
    if not found:
        raise SystemExit(f"{pattern} is not in {SHARE / folder}. Run: apt-get install {DEBIAN_PACKAGES}")
    return found[-1]


@cache
def font(name, size=STAMP_SIZE):
    """A font by the name of its file."""
    return ImageFont.truetype(_font_file(name), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _font_file(name):
    return _installed("fonts", f"{name}.[ot]tf")


@lru_cache(4096)
def lettering(text, font_name):
    """The mask of a text or a pictograph, cut tight. It is a square if the font draws nothing."""
    face = font(font_name)
    left, top, right, bottom = face.getbbox(text)
    canvas = Image.new("L", (right - left + 2, bottom - top + 2))
    ImageDraw.Draw(canvas).text((1 - left, 1 - top), text, 255, face)
    return np.array(canvas.crop(canvas.getbbox())) if canvas.getbbox() else np.full((8, 8), 255, np.uint8)


@cache
def emoji(character):
    """A colour emoji as premultiplied RGBA, cut tight. It is a grey square if the font lacks it."""
    canvas = Image.new("RGBA", (2 * STAMP_SIZE, 2 * STAMP_SIZE))
    ImageDraw.Draw(canvas).text((0, 0), character, font=font("NotoColorEmoji"), embedded_color=True)
    return np.array(canvas.crop(canvas.getbbox())) if canvas.getbbox() else np.full((8, 8, 4), 200, np.uint8)


@cache
def photos():
    """Every photo, as RGB."""
    bundled = importlib.resources.files("skimage") / "data"
    paths = [_installed("backgrounds", f"{name}_by*.jpg") for name in WALLPAPERS]
    paths += [Path(str(bundled / name)) for name in SKIMAGE_PHOTOS]
    return [shrunk(as_rgb(path), PHOTO_SIDE) for path in paths]


def photo_crop(rng, width, height):
    """Some part of some photo, at this size. The busier of two is taken, since wallpapers are calm."""
    crops = [_any_crop(rng, width, height) for _ in range(2)]
    crop = max(crops, key=lambda crop: cv2.norm(crop[1:], crop[:-1], cv2.NORM_L1))
    if rng.random() < 0.3:
        crop = crop[..., rng.permutation(3)]
    return np.ascontiguousarray(crop[:, ::-1] if rng.random() < 0.5 else crop)


def _any_crop(rng, width, height):
    photo = photos()[rng.integers(len(photos()))]
    largest = min(photo.shape[1] / width, photo.shape[0] / height)
    scale = min(largest, rng.uniform(1, 4))
    across = max(1, int(width * scale))
    down = max(1, int(height * scale))
    left = rng.integers(photo.shape[1] - across + 1)
    top = rng.integers(photo.shape[0] - down + 1)
    return cv2.resize(photo[top : top + down, left : left + across], (width, height))
