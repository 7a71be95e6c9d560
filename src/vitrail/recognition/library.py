"""A library of models, and finding them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeAlias, cast

import numpy as np

from vitrail.batch.hashes import content_hash
from vitrail.core import store
from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.files import PathLike
from vitrail.core.image import ImageLike
from vitrail.core.pages import Page
from vitrail.formats.annotations.any_format import ANNOTATION_SUFFIXES
from vitrail.recognition.detections import Detections
from vitrail.recognition.evaluation import Evaluation, photos_for, scored
from vitrail.recognition.explanation import Explanation, explain
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.models.foreground import Model
from vitrail.recognition.options import DEFAULT_CONFIDENCE, Box, Labelling, Method, Options, Scale, Segmenter
from vitrail.recognition.preparing import ModelPictures, content_of
from vitrail.recognition.recogniser import Recogniser
from vitrail.recognition.sources import (
    MODEL_SUFFIXES,
    VIEWS_PER_CLASS,
    models_from_annotations,
    models_in,
    views_in,
)
from vitrail.recognition.streaming import find_all

MAX_MODELS = 20_000
UNNAMED = "model"  # the class of a lone picture that is no file

NamedPictures: TypeAlias = Mapping[str, ImageLike | Sequence[ImageLike]]


class Library:
    """Objects to look for, each known from one picture or a few.

    A picture may have alpha, show the object on a plain background, or be a crop of a photo.

    Args:
        models: Each class's picture, or a list of its pictures: paths, Pillow images or RGB(A) arrays.
        segmenter: Gives the regions of a model's picture, in place of its level sets. It goes with
            the `regions` of `find`.

    >>> from vitrail.drawing import samples
    >>> library = Library(samples.models())
    >>> sorted(library.find(samples.scene()).names)
    ['star', 'window']
    >>> library.save("signs.vitrail")
    >>> Library.load("signs.vitrail")
    <Library: 7 classes, 7 pictures>
    """

    @checked_keywords
    def __init__(self, models: NamedPictures, *, segmenter: Segmenter | None = None) -> None:
        if not isinstance(models, Mapping):
            raise InputError("a Library takes {name: picture}; for a folder, use Library.from_folder")
        pictures: list[tuple[str, Any]] = [
            (str(name), picture)
            for name, given in models.items()
            for entry in (given if isinstance(given, list | tuple) else [given])
            for picture in views_in(cast(ImageLike, entry))
        ]
        if empty := set(map(str, models)) - {name for name, _ in pictures}:
            raise InputError(f"the class {min(empty)!r} has no picture")
        _check_count(len(pictures))
        listed = ModelPictures(
            names=[name for name, _ in pictures],
            sources=[_source_of(*pair) for pair in pictures],
            read=lambda: (picture for _, picture in pictures),
            content=lambda: [content_of(picture) for _, picture in pictures],
        )
        self._recogniser = Recogniser(listed, segmenter)

    @classmethod
    @checked_keywords
    def from_folder(cls, folder: PathLike) -> Self:
        """A library with one class for each picture in `folder`, and one for each subfolder of pictures."""
        return cls(models_in(folder))

    @classmethod
    @checked_keywords
    def from_annotations(
        cls, path: PathLike, *, images: PathLike | None = None, per_class: int = VIEWS_PER_CLASS
    ) -> Self:
        """A library of the largest annotated objects, cut along their masks or else their boxes.

        Args:
            path: A COCO file, YOLO's data.yaml, or a file or folder of LabelMe, VOC or YOLO labels.
            images: The folder of the photos, if they are not found near the annotations.
            per_class: How many objects to take of each class, at most.
        """
        return cls(models_from_annotations(path, images=images, per_class=per_class))

    @property
    def names(self) -> list[str]:
        """The classes, in the order in which they were given."""
        return list(self._recogniser.names)

    @property
    def models(self) -> tuple[Model, ...]:
        """Every picture, with the object that was found in it."""
        return self._recogniser.models

    @property
    def catalogue(self) -> Catalogue:
        """What was worked out from the models, for those who call the stages themselves."""
        return self._recogniser.catalogue

    @property
    def recogniser(self) -> Recogniser:
        """What runs those stages."""
        return self._recogniser

    @checked_keywords
    def find(
        self,
        image: ImageLike,
        *,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        scale: Scale | None = None,
        rigid: bool = False,
        mirror: bool = False,
        area: Box | None = None,
        colour: bool = True,
        threads: int | None = None,
        regions: Labelling | None = None,
        method: Method | None = None,
    ) -> Detections:
        """Find the library's objects in a picture.

        Args:
            image: A path, a Pillow image or an RGB array.
            min_confidence: Leave out weaker detections; 0 keeps all.
            max_angle: Degrees from upright, either way.
            min_size, max_size: Pixels along the object's longer side.
            scale: Scene pixels to one pixel of each model's picture: one number, or the least and the
                greatest. A measured scale may miss them by 5%.
            rigid: Objects face the camera, so a pose is a shift, a rotation and a scale, with no slant.
            mirror: Find mirror images too. They have `mirrored` set.
            area: Search only the box x0, y0, x1, y1.
            colour: False goes by shape alone.
            threads: How many to use; None for all cores.
            regions: A segmentation of the picture, or its labels, to use in place of its level sets.
            method: Variants of the stages, the paper's among them.

        Returns:
            The objects, best first.

        >>> from vitrail.drawing import samples
        >>> Library(samples.models()).find(samples.scene(), scale=(0.4, 0.6)).names
        ['window']
        """
        return self._recogniser.find(image, Options.among(locals()))

    @checked_keywords
    def find_all(
        self,
        pictures: ImageLike | Iterable[ImageLike],
        *,
        stride: int = 1,
        follow: bool = True,
        dpi: float | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        on_error: Callable[[VitrailError], object] | None = None,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        scale: Scale | None = None,
        rigid: bool = False,
        mirror: bool = False,
        area: Box | None = None,
        colour: bool = True,
        threads: int | None = 1,
        regions: Labelling | None = None,
        method: Method | None = None,
    ) -> Iterator[Detections]:
        """Search many pictures, on all cores and in bounded memory.

        Args:
            pictures: Pictures, PDFs, videos, folders and globs: one, or any iterable, even an endless one.
            stride: Take every so many frames of a video.
            follow: Follow objects through each video file, and give each its `track`. Otherwise every frame
                is searched like a photo, as pictures in memory always are.
            dpi: The pixels to an inch at which PDF pages are drawn: 200, or less for a huge page.
            jobs: How many pictures to search at a time; None for one on each core.
            scheduler: The address of a Dask scheduler, whose workers do the work instead.
            on_error: Is given the error of each bad input, and the rest go on. Without it, that is raised.
            threads: How many to use for each picture.
            min_confidence, regions, method: As in `find`.
            max_angle, min_size, max_size, scale, rigid, mirror, area, colour: As in `find`.

        Returns:
            The detections of each picture, page and frame, in order.

        >>> from vitrail.drawing import samples
        >>> results = Library(samples.models()).find_all([samples.scene(), samples.scene()[:, :140]])
        >>> [found.counts.total() for found in results]
        [2, 1]
        """
        options = Options.among(locals())
        return find_all(
            self._recogniser,
            pictures,
            options,
            stride=stride,
            follow=follow,
            dpi=dpi,
            jobs=jobs,
            scheduler=scheduler,
            on_error=on_error,
        )

    @checked_keywords
    def evaluate(
        self,
        annotations: PathLike,
        *,
        images: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        scale: Scale | None = None,
        rigid: bool = False,
        mirror: bool = False,
        area: Box | None = None,
        colour: bool = True,
        threads: int | None = 1,
        regions: Labelling | None = None,
        method: Method | None = None,
    ) -> Evaluation:
        """Find the library's objects in annotated photos, and score the result.

        Args:
            annotations: A COCO file, YOLO's data.yaml, or a file or folder of LabelMe, VOC or YOLO labels.
            images: The folder of the photos, if they are not found near the annotations.
            min_confidence: The threshold at which precision, recall and F1 are given.
            jobs, scheduler, threads: As in `find_all`.
            max_angle, min_size, max_size, scale, rigid, mirror, area, colour, regions, method: As in `find`.

        Returns:
            The scores of each class and of all, and the threshold that suits these photos best.

        >>> import json
        >>> from PIL import Image
        >>> from vitrail.drawing import samples
        >>> Image.fromarray(samples.scene()).save("wall.png")
        >>> star = {"label": "star", "shape_type": "rectangle", "points": [[38, 68], [102, 132]]}
        >>> _ = Path("wall.json").write_text(json.dumps({"imagePath": "wall.png", "shapes": [star]}))
        >>> Library(samples.models()).evaluate("wall.json").classes["star"].recall
        1.0
        """
        keeping_all = replace(Options.among(locals()), min_confidence=0)
        with photos_for(self.names, annotations, images) as photos:
            paths = [photo.path for photo in photos]
            found = find_all(self._recogniser, paths, keeping_all, jobs=jobs, scheduler=scheduler)
            labelled = (each for each in found if each.page in (None, 1))  # Labels belong to a first page.
            return scored(zip(photos, labelled, strict=True), min_confidence)

    @checked_keywords
    def explain(
        self,
        image: ImageLike,
        name: str,
        *,
        box: Box | None = None,
        min_confidence: float = DEFAULT_CONFIDENCE,
        max_angle: float = 180,
        min_size: float = 0,
        max_size: float | None = None,
        scale: Scale | None = None,
        rigid: bool = False,
        mirror: bool = False,
        area: Box | None = None,
        colour: bool = True,
        threads: int | None = None,
        regions: Labelling | None = None,
        method: Method | None = None,
    ) -> Explanation:
        """Follow one class through a search, and say which stage lost it.

        Args:
            image: The picture in which it was missed.
            name: Its class.
            box: Where it is, loosely: x0, y0, x1, y1. The default is the place that looks most like it.
            min_confidence, threads, regions, method: As in `find`.
            max_angle, min_size, max_size, scale, rigid, mirror, area, colour: As in `find`.

        Returns:
            The stage, its reason in words, and a picture.

        >>> from vitrail.drawing import samples
        >>> Library(samples.models()).explain(samples.scene(), "window", max_angle=10).stage
        'limits'
        """
        return explain(self._recogniser, image, name, box, Options.among(locals()))

    @checked_keywords
    def save(self, path: PathLike) -> None:
        """Write the library to the file `path`. It holds the pictures, so any later version can read it."""
        pictures = {f"model{index}": model.picture for index, model in enumerate(self.models)}
        store.save(path, "library", {"names": [model.name for model in self.models]}, pictures)

    @classmethod
    @checked_keywords
    def load(cls, path: PathLike) -> Self:
        """The library that `save` wrote to `path`."""
        with store.opened(path, "library") as (fields, arrays):
            names = [str(name) for name in fields["names"]]
            if missing := {f"model{index}" for index in range(len(names))} - set(arrays):
                raise KeyError(min(missing))
        _check_count(len(names))
        stored = ModelPictures(
            names=names,
            sources=[_source_of(name, None) for name in names],
            read=lambda: _stored_pictures(path),
            content=lambda: content_hash(Path(path)),
        )
        library = cls.__new__(cls)
        library._recogniser = Recogniser(stored)
        return library

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Library: {len(self)} classes, {len(self.models)} pictures>"


@checked_keywords
def find(
    model: ImageLike | NamedPictures | Library,
    picture: ImageLike,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    max_angle: float = 180,
    min_size: float = 0,
    max_size: float | None = None,
    scale: Scale | None = None,
    rigid: bool = False,
    mirror: bool = False,
    area: Box | None = None,
    colour: bool = True,
    threads: int | None = None,
    regions: Labelling | None = None,
    method: Method | None = None,
) -> Detections:
    """Find a model in a picture. To search many pictures, build a `Library` once instead.

    Args:
        model: One picture, a folder of them, a mapping of names to pictures, a file of annotations, or a
            library, saved or not. A lone file gives its name to the class; a lone array is called "model".
        picture: Where to look: a path, a Pillow image or an RGB array.
        min_confidence, threads, regions, method: As in `Library.find`.
        max_angle, min_size, max_size, scale, rigid, mirror, area, colour: As in `Library.find`.

    Returns:
        The objects, best first.

    >>> from vitrail.drawing import samples
    >>> found = find(samples.models()["star"], samples.scene())
    >>> found.names, found.centre.round().tolist()
    (['model'], [[70.0, 100.0]])
    """
    options = Options.among(locals())
    return library_of(model)._recogniser.find(picture, options)


def library_of(models: ImageLike | NamedPictures | Library) -> Library:
    """The library that the `model` of `find` stands for."""
    if isinstance(models, Library):
        return models
    if isinstance(models, Mapping):
        return Library(models)
    if isinstance(models, Page):
        return Library({Path(models.path).stem: models})
    if not isinstance(models, str | os.PathLike):
        return Library({UNNAMED: models})
    path = Path(models)
    if not path.exists():
        raise InputError(f"{path} does not exist: give a folder of model pictures, or one picture")
    if path.is_dir():
        return Library.from_folder(path)
    if path.suffix.lower() in ANNOTATION_SUFFIXES:
        return Library.from_annotations(path)
    if path.suffix.lower() in MODEL_SUFFIXES:
        return Library({path.stem: path})
    return Library.load(path)


def _stored_pictures(path: PathLike) -> Iterator[Array]:
    with store.opened(path, "library") as (fields, arrays):
        for index, name in enumerate(fields["names"]):
            picture = arrays[f"model{index}"]()
            if picture.dtype != np.uint8 or picture.shape[2:] != (4,):
                raise ValueError(f"the picture of {name!r} is not RGBA")
            yield picture


def _check_count(pictures: int) -> None:
    if not 0 < pictures <= MAX_MODELS:
        raise InputError(f"a library holds 1 to {MAX_MODELS:,} pictures, not {pictures:,}")


def _source_of(name: str, picture: ImageLike | None) -> str:
    return str(picture) if isinstance(picture, str | os.PathLike | Page) else f"the picture of {name!r}"
