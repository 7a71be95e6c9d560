"""Which files of a folder belong together, going by the words in their names and in their folders'."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

Role: TypeAlias = Literal["depth", "right", "left", "colour"]

# A name with words of several roles, such as "aligned_depth_to_color", has the first of them.
_WORDS: dict[Role, str] = {"depth": "depths?", "right": "right", "left": "left", "colour": "colou?r|rgb"}
_ANY_WORD = re.compile(rf"(?<![a-z])({'|'.join(_WORDS.values())})(?![a-z])")
_STEMS: dict[str, Role] = {"im0": "left", "im1": "right"}  # Middlebury's
_FOLDERS: dict[str, Role] = {
    **dict.fromkeys(("depth", "depths", "aligned_depth", "aligned_depth_to_color"), "depth"),
    **dict.fromkeys(("right", "image_3", "image_03"), "right"),
    **dict.fromkeys(("left", "image_2", "image_02"), "left"),
    **dict.fromkeys(("colour", "color", "rgb", "gray", "grey", "image", "images"), "colour"),
}


class FrameKey(NamedTuple):
    """What the files of one frame share."""

    folder: Path  # the recording's
    rest: str  # their name, without the words for their roles


def recording_folder(file: Path) -> Path:
    """The folder that a file's partners are in, or in a subfolder of."""
    return file.parent.parent if file.parent.name.lower() in _FOLDERS else file.parent


def rest_of(file: Path) -> str:
    """A file's name without its suffix and its role."""
    stem = file.stem.lower()
    return "" if stem in _STEMS else _ANY_WORD.sub("", stem).strip("_-. ")


def role_of(path: Path) -> Role | None:
    """What a file or folder holds, by its own name or else by that of the folder that it is in."""
    own = _FOLDERS.get(path.name.lower()) or _role_in(path.stem.lower())
    return own or _FOLDERS.get(path.parent.name.lower())


def by_place(files: Iterable[Path]) -> dict[FrameKey, dict[Role, list[Path]]]:
    """The files that have a role, by frame and by role."""
    places: dict[FrameKey, dict[Role, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        if role := role_of(file):
            places[FrameKey(recording_folder(file), rest_of(file))][role].append(file)
    return places


def natural_order(text: str) -> list[tuple[int, str]]:
    """A key by which "frame9" comes before "frame10"."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"([0-9]+)|([^0-9]+)", text)]


def _role_in(stem: str) -> Role | None:
    words = _ANY_WORD.findall(stem)
    roles = (role for role, pattern in _WORDS.items() if any(re.fullmatch(pattern, word) for word in words))
    return next(roles, _STEMS.get(stem))
