"""Pascal VOC: an XML file for each photo, as LabelImg and CVAT also write it."""

import math
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.formats.annotations.photos import (
    Labelled,
    Photo,
    class_name,
    from_polygon,
    located,
    reading_as,
    rectangle,
    stated_size,
)

MAX_XML_BYTES = 64 << 20
_USUAL_FOLDERS = ("JPEGImages", "images")


def voc_photo(path: Path, images: Path | None = None) -> Photo | None:
    """The photo of a VOC file; None for other XML. An object that is marked difficult is not judged."""
    with reading_as("Pascal VOC", path):
        if path.stat().st_size > MAX_XML_BYTES:
            raise ValueError(f"it is past the limit of {MAX_XML_BYTES >> 20} MiB")
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            return None
        size = (float(root.findtext(f"size/{side}", "").strip() or 0) for side in ("width", "height"))
        objects = [_labelled(element) for element in root.iterfind("object")]
        return Photo(
            _picture(root.findtext("filename", "").strip(), path, images), stated_size(*size), objects
        )


def _picture(stated: str, path: Path, images: Path | None) -> Path:
    """Trainers go by the XML file's own name. The name inside is often left over from a renaming."""
    home = path.absolute().parent
    usual = [place / name for place in (home.parent, home) for name in _USUAL_FOLDERS]
    folders = [images] if images else [path.parent, *usual, home.parent]
    suffixes = [PureWindowsPath(stated).suffix, *sorted(PICTURE_SUFFIXES)]
    own = (
        folder / f"{path.stem}{spelling}"
        for folder in filter(Path.is_dir, folders)
        for suffix in suffixes
        for spelling in (suffix, suffix.upper())
        if suffix.lower() in PICTURE_SUFFIXES
    )
    return next(filter(Path.is_file, own), None) or located(stated or f"{path.stem}.jpg", folders)


def _labelled(element: Element) -> Labelled:
    name = class_name(element.findtext("name"))
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    if element.find("robndbox") is not None:  # roLabelImg's
        x, y, width, height, radians = _numbers(element, "robndbox", "cx cy w h angle")
        return from_polygon(name, rectangle((x, y), (width, height), math.degrees(radians)), crowd=difficult)
    low, high = np.reshape(_numbers(element, "bndbox", "xmin ymin xmax ymax"), (2, 2))
    if np.array_equal(
        np.rint([low, high]), [low, high]
    ):  # Whole pixels count from 1, with both ends included.
        low = np.maximum(low - 1, np.minimum(low, 0))
    degrees = float(element.findtext("attributes/attribute[name='rotation']/value") or 0)  # CVAT's
    return from_polygon(name, rectangle((low + high) / 2, high - low, degrees), crowd=difficult)


def _numbers(element: Element, box: str, names: str) -> list[float]:
    texts = {name: element.findtext(f"{box}/{name}") for name in names.split()}
    for name, text in texts.items():
        if text is None:
            raise KeyError(f"{box}/{name}")
    return [float(text or "") for text in texts.values()]
