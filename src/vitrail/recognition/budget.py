"""How much work a stage passes on to the next."""

from dataclasses import dataclass

from vitrail.core.arrays import Array
from vitrail.regions.pyramid import Pyramid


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
