"""`disparity`: from a stereo pair to a dense map."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.image import ImageLike, as_rgb
from vitrail.depth.camera import Camera
from vitrail.depth.rectification import rectify
from vitrail.depth.stereo.checks import CornerMatches, match_corners
from vitrail.depth.stereo.densifying import densify
from vitrail.depth.stereo.range_search import match_coarsely
from vitrail.depth.stereo.sgbm import denoised, measure
from vitrail.formats.cameras.calibration import View
from vitrail.regions.segmenting import segment

MAX_DISPARITY = 2000  # The matcher keeps sixteenths of a pixel in 16 bits.
MAX_SIDE = 16_000  # Pixels.
TINY = 16  # Pixels: a pair with a shorter side is not refused for having no matches.
MIN_MEASURED = 0.05  # The share of pixels below which a pair is taken not to show one scene.


@dataclass(frozen=True, eq=False, repr=False)
class StereoMatch:
    """A matched pair. Every array belongs to the rectified left picture.

    Attributes:
        left: The rectified left picture, (h, w, 3) uint8.
        right: The rectified right picture.
        disparity: (h, w) float32 pixels, with no holes.
        measured: Where both views agreed. Elsewhere the disparity was filled in.
        covered: Where the raw left picture reaches: everywhere, unless the pair had to be rectified.
        searched: The least and the greatest disparity that were tried.
        camera: The calibration, if one was given.
    """

    left: Array
    right: Array
    disparity: Array
    measured: Array
    covered: Array
    searched: tuple[int, int]
    camera: Camera | None

    @checked_keywords
    def depth(self, *, measured_only: bool = False) -> Array:
        """The distance of each pixel along the optical axis.

        Args:
            measured_only: Leave the pixels whose disparity was filled in unknown.

        Returns:
            (h, w) float32 metres, NaN where unknown.

        Raises:
            InputError: If the pair was matched without a camera that has a baseline.
        """
        if self.camera is None:
            raise InputError("depth needs a camera with a baseline: pass camera= when matching the pair")
        known = self.measured if measured_only else self.covered
        return self.camera.depth(np.where(known, self.disparity, np.nan))

    def __repr__(self) -> str:
        height, width = self.disparity.shape
        span = f"{self.disparity.min():.1f} to {self.disparity.max():.1f} px"
        return f"StereoMatch({width}x{height}, {span}, {self.measured.mean():.0%} measured)"


@checked_keywords
def disparity(
    left: ImageLike,
    right: ImageLike,
    max_disparity: int | None = None,
    *,
    min_disparity: int | None = None,
    camera: Camera | None = None,
) -> Array:
    """How far each pixel of the left picture moves to the left in the right one.

    `match_stereo` also gives the mask of measured pixels and the depth.

    >>> from vitrail.depth.rendering import render
    >>> pair = render(size=(320, 240))
    >>> disparity(pair.left, pair.right).shape
    (240, 320)

    Args:
        left: The left camera's picture, as an array or a file.
        right: The right camera's, of the same size.
        max_disparity: The greatest disparity in pixels. By default it is found from the pair.
        min_disparity: The least, 0 by default. Give a negative one for cameras that converge.
        camera: The calibration. A raw pair is rectified from it.

    Returns:
        (h, w) float32 pixels, with no holes.

    Raises:
        InputError: If the pictures differ in size, are swapped, or are not rectified and cannot be.
    """
    return match_stereo(left, right, max_disparity, min_disparity=min_disparity, camera=camera).disparity


@checked_keywords
def match_stereo(
    left: ImageLike,
    right: ImageLike,
    max_disparity: int | None = None,
    *,
    min_disparity: int | None = None,
    camera: Camera | None = None,
) -> StereoMatch:
    """Match a pair with a left-right check, then fill and correct the result by colour regions.

    >>> from vitrail.depth.rendering import render
    >>> pair = render(size=(320, 240))
    >>> depth = match_stereo(pair.left, pair.right, camera=pair.camera).depth()
    >>> bool(np.median(np.abs(depth - pair.depth)) < 0.01)
    True

    Args:
        left: The left camera's picture, as an array or a file.
        right: The right camera's, of the same size.
        max_disparity: The greatest disparity in pixels. By default it is found from the pair.
        min_disparity: The least, 0 by default. Give a negative one for cameras that converge.
        camera: The calibration. A raw pair is rectified from it.

    Returns:
        The rectified pair, its dense disparities, and which of them were measured.

    Raises:
        InputError: If the pictures differ in size, are swapped, or are not rectified and cannot be.
    """
    first = as_rgb(left)
    second = as_rgb(right)
    camera = camera and camera.as_pair()
    _check_sizes(first, second, camera)
    first, second, covered, corners, infinity = _lined_up(first, second, camera)
    low = infinity if min_disparity is None else min_disparity
    if corners.mostly_below(low):
        raise _swapped(f"most disparities are below {low}")
    greys = denoised(_grey(first), _grey(second))
    low, high = _range(low, MAX_DISPARITY if max_disparity is None else max_disparity)
    if corners.mostly_above(high):
        raise InputError(f"most disparities are above max_disparity={high}: raise it, or leave it out")
    coarse = match_coarsely(*greys, low, high)
    if max_disparity is None:
        high = min(coarse.largest_disparity(low, corners.disparities), high)
    searched = low, max(min(high, first.shape[1]), low + 1)
    measured = measure(greys[0], coarse.exposed_like_left(greys[1]), *searched)
    measured[~covered] = np.nan
    known = np.isfinite(measured)
    if known.sum() <= MIN_MEASURED * covered.sum() or not all(map(np.ptp, greys)):
        if min(known.shape) >= TINY:
            raise InputError(
                "almost no pixel of the pair matches: "
                "the pictures are blank, swapped, not rectified, or not of one scene"
            )
        measured = np.where(known, measured, np.float32(searched[0]))
    regions = segment(first, method="felzenszwalb", k=50, sigma=0.6, min_size=30).labels
    dense = densify(measured, first, regions).clip(*searched)
    agreed = known & (np.abs(dense - measured) <= 1)
    return StereoMatch(first, second, dense, agreed, covered, searched, camera)


def _lined_up(
    left: Array, right: Array, camera: Camera | None
) -> tuple[Array, Array, Array, CornerMatches, int]:
    """The rectified pair, the mask that it covers, its matched corners, and the least disparity to expect."""
    everywhere = np.ones(left.shape[:2], bool)
    if camera is None or camera.views is None:
        corners = match_corners(_grey(left), _grey(right))
        if not corners.rectified:
            raise InputError(
                f"the pair is not rectified: its rows are {corners.row_error:.1f} px apart. "
                "Give a stereo calibration of the raw cameras, or rectify the pictures"
            )
        return left, right, everywhere, corners, 0

    def rectified(views: tuple[View, View], *pair: Array) -> tuple[Array, Array, Array, CornerMatches]:
        (first, covered), (second, _) = map(rectify, pair, views)
        return first, second, covered, match_corners(_grey(first), _grey(second))

    result = rectified(camera.views, left, right)
    infinity = math.floor(-camera.doffs)
    if result[3].rectified:
        return *result, infinity
    as_given = match_corners(_grey(left), _grey(right))
    if as_given.known and as_given.rectified:  # A driver has rectified them already.
        return left, right, everywhere, as_given, infinity
    exchanged = rectified(camera.views, right, left)[3]
    if exchanged.known and exchanged.rectified:
        raise _swapped("the calibration fits them the other way round")
    raise InputError(
        f"the pair is not rectified by {camera.source or 'its calibration'}: "
        f"its rows stay {result[3].row_error:.1f} px apart. Calibrate these cameras again"
    )


def _check_sizes(left: Array, right: Array, camera: Camera | None) -> None:
    sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (left, right)]
    if left.shape != right.shape:
        raise InputError(
            f"the left picture is {sizes[0]} and the right one {sizes[1]}: they must be one size"
        )
    if max(left.shape) > MAX_SIDE:
        raise InputError(
            f"the pair is {sizes[0]}, past the limit of {MAX_SIDE:,} pixels a side: scale it down"
        )
    if camera:
        camera.check_size(left)


def _range(low: float, high: float) -> tuple[int, int]:
    if not -MAX_DISPARITY <= low < high <= MAX_DISPARITY:
        raise InputError(
            f"disparities from {low} to {high} cannot be searched: "
            f"max_disparity must be above min_disparity, and both within {MAX_DISPARITY} of zero"
        )
    return math.floor(low), math.ceil(high)


def _swapped(sign: str) -> InputError:
    return InputError(
        f"left and right seem to be swapped: {sign}. Give the left camera's picture first, "
        "or a negative min_disparity if the cameras converge"
    )


def _grey(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
