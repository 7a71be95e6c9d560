"""A library of models, and finding them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vitrail.core import store
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike, as_rgb
from vitrail.core.parallel import thread_map
from vitrail.recognition.detections import Detections
from vitrail.recognition.features.outlines import outlines_of_labels
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.models.catalogue import catalogue_of
from vitrail.recognition.models.foreground import Model, prepare
from vitrail.recognition.options import DEFAULT_CONFIDENCE, Method, Segmenter, limits_of, window_of
from vitrail.recognition.pipeline import search
from vitrail.recognition.query import Query
from vitrail.recognition.results import detections_of
from vitrail.recognition.sources import models_from_annotations, models_in, read_model

if TYPE_CHECKING:
    from vitrail.recognition.evaluation import Evaluation
    from vitrail.recognition.explanation import Explanation

MAX_MODELS = 20_000


class Library:
    """Objects to look for, each known from one picture or a few.

    >>> library = Library({"stop": "stop.png", "yield": ["new.png", "old.png"]})  # doctest: +SKIP
    >>> library.find("street.jpg").names  # doctest: +SKIP
    ['stop']

    A picture may have alpha, show the object on a plain ground, or be a crop of a photo.
    """

    def __init__(
        self, models: Mapping[str, ImageLike | Sequence[ImageLike]], *, segmenter: Segmenter | None = None
    ) -> None:
        if not isinstance(models, Mapping):
            raise InputError("a Library takes {name: picture}; for a folder, use Library.from_folder")
        pictures: list[tuple[str, Any]] = [
            (str(name), picture)
            for name, given in models.items()
            for picture in (given if isinstance(given, list | tuple) else [given])
        ]
        if empty := set(map(str, models)) - {name for name, _ in pictures}:
            raise InputError(f"the class {min(empty)!r} has no picture")
        if not 0 < len(pictures) <= MAX_MODELS:
            raise InputError(f"a library holds 1 to {MAX_MODELS:,} pictures, not {len(pictures):,}")
        with thread_map(None) as parallel_map:
            self.models = tuple(parallel_map(lambda pair: _model(*pair), pictures))
            self.catalogue = catalogue_of(self.models, segmenter, parallel_map)

    @classmethod
    def from_folder(cls, folder: PathLike) -> Self:
        """One class for each picture in a folder, and one for each subfolder of pictures."""
        return cls(models_in(folder))

    @classmethod
    def from_annotations(cls, path: PathLike, **options: Any) -> Self:
        """Models cut from COCO or LabelMe annotations. See `recognition.sources.models_from_annotations`."""
        return cls(models_from_annotations(path, **options))

    @property
    def names(self) -> list[str]:
        """The classes, in the order in which they were given."""
        return list(dict.fromkeys(model.name for model in self.models))

    def find(
        self,
        image: ImageLike,
        *,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        area: Sequence[float] | None = None,
        colour: bool = True,
        threads: int | None = None,
        regions: Any = None,
        method: Method | None = None,
    ) -> Detections:
        """Find the library's objects in a picture.

        Args:
            min_confidence: Leave out weaker detections; 0 keeps all.
            max_angle: Degrees from upright, either way.
            min_size, max_size: Pixels along the object's longer side.
            area: Search only the box x0, y0, x1, y1.
            colour: False goes by shape alone.
            threads: How many to use; all cores by default.
            regions: A segmentation of the picture, or its labels, to use in place of its level sets.
            method: Variants of the stages, the paper's among them.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence is {min_confidence}: give a number from 0 to 1")
        picture, limits = as_rgb(image), limits_of(max_angle, min_size, max_size, colour)
        window = window_of(area, picture)
        outlines = None if regions is None else _outlines_of(regions, picture, window)
        with thread_map(threads) as parallel_map:
            query = Query(
                pyramid_of(picture[window]), self.catalogue, limits, method or Method(), parallel_map
            )
            outcome = search(query, outlines)
        origin = window[1].start, window[0].start
        items = detections_of(outcome, self.models, self.catalogue, origin, picture, min_confidence)
        kept = image if isinstance(image, str | os.PathLike) else picture.copy()  # The caller may reuse it.
        return Detections(items, (picture.shape[1], picture.shape[0]), picture=kept, classes=self.names)

    def find_all(self, pictures: ImageLike | Iterable[ImageLike], **options: Any) -> Iterator[Detections]:
        """`find` in pictures, folders, globs and videos, on all cores. See `recognition.many.find_all`."""
        from vitrail.recognition.streaming import find_all

        return find_all(self, pictures, **options)

    def evaluate(self, annotations: PathLike, **options: Any) -> "Evaluation":
        """Score the library on annotated photos. See `recognition.evaluation.evaluate`."""
        from vitrail.recognition.evaluation import evaluate

        return evaluate(self, annotations, **options)

    def explain(self, image: ImageLike, name: str, **options: Any) -> "Explanation":
        """Which stage lost an object, in words and a picture. See `recognition.explanation.explain`."""
        from vitrail.recognition.explanation import explain

        return explain(self, image, name, **options)

    def save(self, path: PathLike) -> None:
        """Write the library to one file. It holds the pictures, so any later version can read it."""
        pictures = {f"model{index}": model.picture for index, model in enumerate(self.models)}
        store.save(path, "library", {"names": [model.name for model in self.models]}, pictures)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        return cls(store.load(path, "library", _stored_models))

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Library: {len(self)} classes, {len(self.models)} pictures>"


def _stored_models(fields: dict[str, Any], arrays: dict[str, Array]) -> dict[str, list[Array]]:
    models: dict[str, list[Array]] = {}
    for index, name in enumerate(fields["names"]):
        picture = arrays[f"model{index}"]
        if picture.dtype != np.uint8 or picture.shape[2:] != (4,):
            raise ValueError(f"the picture of {name!r} is not RGBA")
        models.setdefault(name, []).append(picture)
    return models


def _outlines_of(regions: Any, picture: Array, window: tuple[slice, slice]) -> Array:
    labels = np.asarray(getattr(regions, "labels", regions))
    if labels.shape != picture.shape[:2]:
        raise InputError(f"the regions have shape {labels.shape}, but the picture has {picture.shape[:2]}")
    return outlines_of_labels(labels[window])


def _model(name: str, picture: ImageLike) -> Model:
    source = str(picture) if isinstance(picture, str | os.PathLike) else f"the picture of {name!r}"
    return prepare(name, read_model(picture), source)
