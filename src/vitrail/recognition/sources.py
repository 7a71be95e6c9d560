"""Where model pictures come from."""

from pathlib import Path

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike, as_rgba, files_in


def models_in(folder: PathLike) -> dict[str, list[Path]]:
    """The pictures of each class: `folder/stop.png`, or any in `folder/stop/`."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder of model pictures")
    classes: dict[str, list[Path]] = {}
    for path in files_in(folder):
        parts = path.relative_to(folder).parts
        classes.setdefault(parts[0] if len(parts) > 1 else path.stem, []).append(path)
    if not classes:
        raise InputError(f"{folder} holds no pictures")
    return classes


def read_model(picture: ImageLike) -> Array:
    """A model's picture as RGBA."""
    return as_rgba(picture)
