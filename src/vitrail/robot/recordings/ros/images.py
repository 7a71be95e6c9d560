"""The pixels of `sensor_msgs/Image` and `sensor_msgs/CompressedImage` messages."""

import struct
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.decoding import check_size, naming, open_upright
from vitrail.core.errors import InputError
from vitrail.robot.recordings.ros.rvl import decode_rvl

DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}

# OpenCV names a Bayer pattern by the second and third cells of its second row.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_ORDERS = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),  # Cameras leave the fourth channel at any value.
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# The type of a value, the values of a pixel, and OpenCV's conversion to RGB.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{f"{order}{8 * size}": (f"u{size}", *rest) for order, rest in _ORDERS.items() for size in (1, 2)},
    **{name: (kind, 1, None) for name, kind in DEPTH_ENCODINGS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "8UC1": ("u1", 1, None),
    "8UC3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8UC4": ("u1", 4, cv2.COLOR_BGRA2RGB),
}
_DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a format, and the two numbers of inverse depth
_PNG_SIGNATURE = b"\x89PNG"


@dataclass(frozen=True)
class RawImage:
    """An `Image`. Calling it gives RGB, grey, or depth as it is stored."""

    topic: str
    encoding: str
    width: int
    height: int
    step: int  # bytes from one row to the next, with any padding
    is_bigendian: bool
    data: bytes = field(repr=False)

    def __call__(self) -> Array:
        if self.encoding not in _ENCODINGS:
            raise InputError(f"{self.topic} has the encoding {self.encoding!r}: record rgb8, bgr8 or 16UC1")
        check_size(self.width, self.height, self.topic)
        kind, channels, conversion = _ENCODINGS[self.encoding]
        stored = np.dtype((">" if self.is_bigendian else "<") + kind)
        row = self.width * channels * stored.itemsize
        if not 0 < row <= self.step or not 0 < self.height * self.step <= len(self.data):
            raise InputError(
                f"{self.topic} has a message of {len(self.data):,} bytes with a step of {self.step:,}, "
                f"which is no {self.width}x{self.height} picture in {self.encoding}"
            )
        rows = np.frombuffer(self.data, np.uint8, self.height * self.step).reshape(self.height, self.step)
        values = rows[:, :row].copy().view(stored).astype(kind, copy=False)
        return _converted(values.reshape(self.height, self.width, channels), conversion, self.topic)


@dataclass(frozen=True)
class CompressedImage:
    """A `CompressedImage` of either transport, `compressed` or `compressedDepth`. Calling it decodes it."""

    topic: str
    format: str  # such as "rgb8; jpeg compressed bgr8", "16UC1; compressedDepth png" or "jpeg"
    data: bytes = field(repr=False)

    @property
    def encoding(self) -> str:
        """That of the picture before it was compressed, if the format states it."""
        return self.format.partition(";")[0].strip()

    def __call__(self) -> Array:
        with naming(self.topic):
            if "compressedDepth" in self.format or self.topic.endswith("/compressedDepth"):
                return self._depth()
            pixels = self._picture(self.data)
        if self.encoding.startswith("bayer_") and self.encoding in _ENCODINGS and pixels.ndim == 2:
            return _converted(pixels[..., None], _ENCODINGS[self.encoding][2], self.topic)
        if pixels.ndim == 2:
            return pixels
        # OpenCV takes what it compresses for BGR, so a file that it made from RGB has red and blue swapped.
        is_swapped = self.format.partition(" compressed ")[2].startswith("rgb")
        return pixels[..., 2::-1] if is_swapped else pixels[..., :3]

    def _depth(self) -> Array:
        if self.data.startswith(_PNG_SIGNATURE) and self.encoding != "32FC1":  # Some drivers write no header.
            return self._picture(self.data)
        _, scale, offset = _DEPTH_HEADER.unpack_from(self.data)
        content = self.data[_DEPTH_HEADER.size :]
        values = decode_rvl(content, self.topic) if self.format.endswith("rvl") else self._picture(content)
        if self.encoding != "32FC1":
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(values > 0, scale / (values - offset), np.nan).astype(np.float32)

    def _picture(self, content: bytes) -> Array:
        picture = open_upright(self.topic, content)
        return np.asarray(picture.convert("RGB") if picture.mode == "P" else picture)


def image_of(topic: str, message: Any) -> RawImage | CompressedImage:
    """A message of rosbags as something light that any worker can decode."""
    data = message.data.tobytes()
    if hasattr(message, "format"):
        return CompressedImage(topic, message.format, data)
    size = message.width, message.height, message.step
    return RawImage(topic, message.encoding, *size, bool(message.is_bigendian), data)


def _converted(values: Array, conversion: int | None, topic: str) -> Array:
    if conversion is None:
        return values[..., 0] if values.shape[2] == 1 else values
    try:
        return cv2.cvtColor(values, conversion)
    except cv2.error as error:
        raise InputError(f"{topic} has a picture whose size does not suit its encoding") from error
