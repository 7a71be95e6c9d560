"""Telling what vitrail wrote from what people put beside it."""

import functools
from collections.abc import Sequence
from pathlib import Path

from vitrail.batch.output.journal import JOURNAL, written_names
from vitrail.batch.output.migration import is_unlisted_output
from vitrail.core.files import is_set_aside


def without_outputs(root: Path, files: Sequence[Path]) -> list[Path]:
    """The files below a named folder, less those that any command wrote in it or in a folder inside it.

    If `root` is an output folder that holds nothing else, its outputs are what was asked for, and they stay.
    """

    @functools.cache
    def listed_in(folder: Path) -> set[str] | None:
        return written_names(folder) if (folder / JOURNAL).is_file() else None

    @functools.cache
    def output_folders(parent: Path) -> list[Path]:
        within = [each for each in (parent, *parent.parents) if each.is_relative_to(root)]
        return [folder for folder in within if listed_in(folder) is not None]

    def written_in(file: Path) -> Path | None:
        for folder in output_folders(file.parent):
            name = file.relative_to(folder)
            if name.as_posix() in (listed_in(folder) or ()) or is_set_aside(name):
                return folder
        return file.parent if is_unlisted_output(file) else None

    owners = {file: written_in(file) for file in files}
    others = [file for file, owner in owners.items() if owner is None]
    return others or [file for file, owner in owners.items() if owner == root]
