"""One picture under search, and how much work its stages may spend on it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2

from vitrail.core.arrays import Array
from vitrail.core.parallel import ParallelMap, serially
from vitrail.recognition.features.pyramid import Pyramid, pyramid_of
from vitrail.recognition.models.catalogue import Catalogue
from vitrail.recognition.options import Limits, Method

TASKS = 8  # into which a stage is dealt, so that no thread waits long for another


@dataclass(frozen=True, eq=False)
class Query:
    """What every stage needs."""

    pyramid: Pyramid
    catalogue: Catalogue
    limits: Limits = field(default_factory=Limits)
    method: Method = field(default_factory=Method)
    parallel_map: ParallelMap = serially

    @cached_property
    def in_colour(self) -> bool:
        """Whether colour counts. A picture without any cannot contradict a model's."""
        return self.limits.colour and self.pyramid.has_colour

    @cached_property
    def grey_pyramid(self) -> Pyramid:
        """The picture as a monochrome camera would see it, for judging by shape alone."""
        grey = cv2.cvtColor(self.pyramid.octave(0), cv2.COLOR_RGBA2GRAY)
        return pyramid_of(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


@dataclass(frozen=True)
class Budget:
    """A few at any rate, and more as long as they are promising."""

    least: int
    bar: float  # the score above which they are promising
    per_megapixel: int  # at most, so that a page of text or a checkerboard takes bounded time

    def most(self, pyramid: Pyramid) -> int:
        return self.least + round(self.per_megapixel * max(pyramid.megapixels, 1))

    def count(self, scores: Array, pyramid: Pyramid) -> int:
        return min(max(self.least, int((scores > self.bar).sum())), self.most(pyramid))
