"""Files that people name themselves, as with `--save`. Only an earlier output of that kind is replaced."""

import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from vitrail.core.decoding import SOFTWARE
from vitrail.core.errors import InputError
from vitrail.core.store import kind_of

REPORT_TITLE = b"<title>vitrail report</title>"
REPORT_HEAD_BYTES = 2048


def check_replaceable(path: Path, kind: str, option: str) -> None:
    """Refuse a path at which there is anything but an empty file, or an earlier output of this kind.

    Args:
        path: Where the output is to go.
        kind: "report", "drawing", or a kind of `core.store`, such as "library".
        option: The option that named the path, for the message.
    """
    if not os.path.lexists(path):
        if not next(parent for parent in path.absolute().parents if parent.exists()).is_dir():
            raise InputError(f"{option} {path} lies below a file, where a folder is needed")
        return
    is_of_kind = _TESTS.get(kind, lambda file: kind_of(file) == kind)
    if not (path.is_file() and (path.stat().st_size == 0 or is_of_kind(path))):
        raise InputError(f"{path} exists and is no saved {kind}: move it, or give {option} another name")


def _is_report(path: Path) -> bool:
    with path.open("rb") as stream:
        return REPORT_TITLE in stream.read(REPORT_HEAD_BYTES)


def _is_drawing(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            return picture.info.get("Software") == SOFTWARE
    except (OSError, Image.DecompressionBombError):
        return False


_TESTS: dict[str, Callable[[Path], bool]] = {"report": _is_report, "drawing": _is_drawing}
